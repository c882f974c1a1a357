"""Dispatches the state machine's effects to the workers that execute them."""

from dataclasses import dataclass
from functools import partial

from kiosk.app.camera.worker import CameraWorker
from kiosk.app.catalogue_publisher import CataloguePublisher
from kiosk.app.controller import CheckoutController
from kiosk.app.journal_writer import JournalWriter
from kiosk.app.print_queue import PrintQueue
from kiosk.app.recognition.thumbnail_cache import ThumbnailCache
from kiosk.app.recognition.worker import RecognitionWorker
from kiosk.app.timers import TimerScheduler
from kiosk.domain.checkout import effects, events


@dataclass(frozen=True)
class EffectRunner:
    """No effect blocks: workers report their results by posting events to `controller`."""

    controller: CheckoutController
    camera: CameraWorker
    recognition: RecognitionWorker
    catalogue_publisher: CataloguePublisher
    thumbnails: ThumbnailCache
    journal_writer: JournalWriter
    print_queue: PrintQueue
    timers: TimerScheduler

    def run_effect(self, effect: effects.Effect) -> None:
        match effect:
            case effects.WakeCamera():
                self.camera.request_streaming()
            case effects.SleepCamera():
                self.recognition.cancel_request()
                self.camera.release_streaming()
            case effects.RefreshPrices():
                self.catalogue_publisher.request_refresh()
                self.thumbnails.request_refresh()
            case effects.PrefetchRecognition():
                self.recognition.start_prefetch()
            case effects.Recognize(weighing_id, captured_after):
                self.recognition.request_recognition(weighing_id, captured_after)
            case effects.RecordSale(line, weighing_id, order_code):
                image = None if weighing_id is None else self.recognition.get_image(weighing_id)
                self.journal_writer.submit_sale(line, order_code, image)
            case effects.RecordOrderEvent():
                self.journal_writer.submit_order_event(effect)
            case effects.VoidSale(sale):
                self.journal_writer.submit_void(sale.id)
            case effects.PrintLabel(sale, language) if self.print_queue.has_printer:
                on_done = partial(self._on_print_done, sale.id)
                render = partial(self.print_queue.render_label, sale)
                self.print_queue.submit_job(render, self.controller.state, language, on_done)
            case effects.PrintReceipt(order, language) if self.print_queue.prints_receipts:
                render = partial(self.print_queue.render_receipt, order)
                self.print_queue.submit_job(render, self.controller.state, language)
            case effects.StartTimer(event, delay_s):
                self.timers.schedule_event(event, delay_s)

    def _on_print_done(self, sale_id: str, is_printed: bool) -> None:
        if not is_printed:
            self.controller.post_event(events.PrintFailed(sale_id))
