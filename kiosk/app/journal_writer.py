"""Writes the checkout's sales, voids and order events to the journal on a dedicated thread."""

import logging

from kiosk.app.controller import CheckoutController
from kiosk.app.recognition.worker import RecognitionWorker
from kiosk.app.shop.sales_service import SalesService
from kiosk.domain.checkout import events
from kiosk.domain.checkout.effects import RecordOrderEvent
from kiosk.domain.examples import Approval
from kiosk.domain.order_code import generate_order_code
from kiosk.domain.review_flag import FlagCode
from kiosk.domain.sale import Line, Sale
from kiosk.storage.local.examples import ExampleStore
from kiosk.util.errors import KioskError
from kiosk.util.serial_executor import SerialExecutor
from kiosk.vision.images import RgbImage

logger = logging.getLogger(__name__)


class JournalWriter:
    """Posts `OrdersRestored` to `controller`, then each write's result in submission order."""

    def __init__(
        self,
        sales: SalesService,
        examples: ExampleStore,
        controller: CheckoutController,
        recognition: RecognitionWorker,
        background_executor: SerialExecutor,
    ) -> None:
        self._sales, self._examples, self._controller = sales, examples, controller
        self._recognition, self._background_executor = recognition, background_executor
        self._executor = SerialExecutor("journal")
        self.error_message: str | None = None
        """The last write error; cleared when a sale is recorded."""
        self._executor.submit(self._restore_orders)

    @property
    def is_alive(self) -> bool:
        return self._executor.is_alive

    def submit_sale(
        self, line: Line, order_code: str | None, example_image: RgbImage | None
    ) -> None:
        """Record `line`, then offer `example_image` to the recognizer as an example of it."""
        self._executor.submit(self._record_sale, line, order_code, example_image)

    def submit_void(self, sale_id: str) -> None:
        self._executor.submit(self._void_sale, sale_id)

    def submit_order_event(self, effect: RecordOrderEvent) -> None:
        self._executor.submit(self._record_order_event, effect)

    def close(self) -> None:
        """Complete the pending writes."""
        self._executor.close(drain=True)

    def _restore_orders(self) -> None:
        max_age_s = self._controller.state.config.hold_timeout_s
        recent_orders, expired_orders = self._sales.list_latest_orders(max_age_s)
        if recent_orders or expired_orders:
            event = events.OrdersRestored(tuple(recent_orders), tuple(expired_orders))
            self._controller.post_event(event)

    def _record_order_event(self, effect: RecordOrderEvent) -> None:
        try:
            order = self._sales.record_order_event(
                effect.order_code, effect.status, effect.method, effect.tendered
            )
        except Exception as error:
            self._report_failure(error, events.OrderUpdateFailed(effect.order_code))
        else:
            self._controller.post_event(events.OrderUpdated(order))

    def _record_sale(
        self, line: Line, order_code: str | None, example_image: RgbImage | None
    ) -> None:
        try:
            sale = self._sales.record_sale(line, order_code or generate_order_code())
        except Exception as error:
            self._report_failure(error, events.RecordFailed())
            return
        self.error_message = None
        self._controller.post_event(events.SaleRecorded(sale))
        if example_image is not None:
            self._submit_example(sale, example_image)

    def _submit_example(self, sale: Sale, image: RgbImage) -> None:
        recognizer = self._recognition.recognizer
        product = self._controller.state.catalogue.by_plu.get(sale.line.plu)
        if recognizer and product:
            # A disputed count says nothing about what the image shows.
            flag = sale.line.flag
            is_flagged = flag is not None and flag.code is not FlagCode.IMPLAUSIBLE_COUNT
            self._background_executor.submit(
                recognizer.learn_from_choice, image, product, sale.id, is_flagged
            )

    def _void_sale(self, sale_id: str) -> None:
        try:
            self._sales.void_sale(sale_id)
        except Exception as error:
            self._report_failure(error, events.VoidFailed(sale_id))
        else:
            self._controller.post_event(events.SaleVoided(sale_id))
            self._background_executor.submit(self._withdraw_examples, sale_id)

    def _withdraw_examples(self, sale_id: str) -> None:
        """An undone selection was probably a mistake. A flagged one remains for review."""
        example_ids = [
            example.id
            for example in self._examples.list_examples()
            if example.sale_id == sale_id and example.approval is Approval.UNREVIEWED
        ]
        if example_ids:
            self._examples.set_approval(example_ids, Approval.WITHDRAWN)

    def _report_failure(self, error: Exception, event: events.SystemEvent) -> None:
        logger.error("journal: %s", error, exc_info=not isinstance(error, KioskError))
        self.error_message = str(error)
        self._controller.post_event(event)
