"""The UI's interface to the checkout: immutable snapshots out, user events in."""

from collections.abc import Callable
from dataclasses import dataclass

from kiosk.app.camera.worker import CameraWorker
from kiosk.app.catalogue_publisher import CataloguePublisher
from kiosk.app.change_notifier import ChangeNotifier
from kiosk.app.configuration import build_translator
from kiosk.app.controller import CheckoutController
from kiosk.app.print_queue import PrintQueue
from kiosk.app.recognition.thumbnail_cache import ThumbnailCache
from kiosk.app.shop.price_service import PriceService
from kiosk.config.settings import Settings
from kiosk.devices.camera.validation import Frame
from kiosk.domain.checkout.events import UserEvent
from kiosk.domain.checkout.state import CheckoutState
from kiosk.domain.language import Language
from kiosk.domain.search import ProductSearch
from kiosk.i18n.translator import Translator


@dataclass(frozen=True, slots=True)
class Snapshot:
    state: CheckoutState
    event_sequence: int
    """Sequence number of the last event applied to `state`."""
    translator: Translator
    search: ProductSearch
    live_frame: Frame | None
    """None unless `state.needs_camera` and the camera is streaming."""
    shop_name: str
    has_printer: bool
    offers_withheld: bool
    is_clock_in_doubt: bool
    """True while dated offers are suspended because the system clock is untrusted."""


class CheckoutClient:
    """Thread-safe. Only `wait_until_drained` blocks."""

    def __init__(
        self,
        *,
        settings: Settings,
        controller: CheckoutController,
        notifier: ChangeNotifier,
        catalogue_publisher: CataloguePublisher,
        prices: PriceService,
        camera: CameraWorker,
        thumbnails: ThumbnailCache,
        print_queue: PrintQueue,
    ) -> None:
        self._settings = settings
        self._controller = controller
        self._notifier = notifier
        self._catalogue_publisher = catalogue_publisher
        self._prices = prices
        self._camera = camera
        self._thumbnails = thumbnails
        self._print_queue = print_queue

    def get_snapshot(self) -> Snapshot:
        """Return the data to draw. Has no side effects."""
        state, event_sequence = self._controller.versioned_state
        return Snapshot(
            state=state,
            event_sequence=event_sequence,
            translator=build_translator(
                self._settings, state.config.pricing.limits, state.language
            ),
            search=self._catalogue_publisher.search,
            live_frame=self._camera.get_latest_frame() if state.needs_camera else None,
            shop_name=self._settings.shop.name,
            has_printer=self._print_queue.has_printer,
            offers_withheld=self._prices.is_withholding_offers(),
            is_clock_in_doubt=self._prices.is_clock_in_doubt(),
        )

    def post_event(self, event: UserEvent) -> int:
        """Enqueue `event`, and return the `event_sequence` of the first snapshot to include it."""
        return self._controller.post_event(event)

    def wait_until_drained(self, timeout_s: float = 10.0) -> None:
        """Block until each event posted so far is applied; raise TimeoutError after `timeout_s`."""
        self._controller.wait_until_drained(timeout_s)

    def add_listener(self, listener: Callable[[], None]) -> None:
        """Call `listener`, on any thread, when a snapshot or thumbnail may have changed.

        `listener` must not block.
        """
        self._notifier.add_listener(listener)

    def remove_listener(self, listener: Callable[[], None]) -> None:
        self._notifier.remove_listener(listener)

    def get_thumbnail(self, plu: str) -> bytes | None:
        """Return the product's JPEG thumbnail; None if it has none or it is still loading."""
        return self._thumbnails.get_thumbnail(plu)

    def get_translator(self, language: Language) -> Translator:
        limits = self._controller.state.config.pricing.limits
        return build_translator(self._settings, limits, language)
