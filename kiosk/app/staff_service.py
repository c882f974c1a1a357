"""The operations behind the staff panel."""

import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, tzinfo
from enum import Enum, auto
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

from kiosk.app.camera.worker import CameraWorker
from kiosk.app.controller import CheckoutController
from kiosk.app.health import HealthFault, HealthMonitor
from kiosk.app.print_queue import PrintQueue
from kiosk.app.recognition.thumbnail_cache import ThumbnailCache
from kiosk.app.recognition.worker import RecognitionWorker
from kiosk.app.shop import host_clock
from kiosk.app.shop.kind_report import list_taught_plu_codes
from kiosk.app.shop.services import ShopServices, ShopStatus
from kiosk.app.shop.teaching import SuspendedTeaching
from kiosk.app.staff_orders import StaffOrders
from kiosk.app.staff_pin import StaffPin
from kiosk.app.system_command import run_system_command
from kiosk.config.settings import Settings
from kiosk.devices.scale.base import Scale
from kiosk.domain.barcodes import is_plu_encodable
from kiosk.domain.catalogue import Catalogue, Product
from kiosk.domain.checkout.events import StaffUnlocked
from kiosk.domain.examples import Approval, Example, TeachingAdvice
from kiosk.domain.free_plu import find_free_plu
from kiosk.domain.kind_matching import KindMatcher
from kiosk.domain.product_identity import ProductIdentity
from kiosk.domain.recognition import CONFIDENT_SCORE
from kiosk.domain.sale import Line, Sale
from kiosk.domain.unidentified import find_unidentified_products
from kiosk.labels.renderer import create_unrecorded_sale
from kiosk.util.errors import KioskError
from kiosk.util.message import Message
from kiosk.vision.images import RgbImage

if TYPE_CHECKING:
    from kiosk.app.recognition.recognizer import Recognizer


class PinResult(NamedTuple):
    is_accepted: bool
    lockout_s: int


class PluError(Enum):
    IN_USE = auto()
    EXCEEDS_BARCODE = auto()


@dataclass(frozen=True, slots=True)
class PluValidation:
    plu: str
    """The input without leading zeros."""
    error: PluError | None = None
    conflicting_product: Product | None = None
    """Set when `error` is `IN_USE`."""


@dataclass(frozen=True, slots=True)
class Overview:
    day_total: int
    """Today's takings in minor units."""
    faults: Mapping[str, HealthFault | None]
    shop_status: ShopStatus
    calibration_count: int
    flagged_count: int
    """Number of flagged examples plus suspended teachings."""


@dataclass(frozen=True, slots=True)
class PendingReview:
    example: Example
    jpeg: bytes | None
    pending_count: int
    """Number of examples awaiting review, including this one."""
    teaching: SuspendedTeaching | None = None
    """Set if `example` represents suspended examples, which are reviewed together."""


class StaffService:
    """Methods may block and raise KioskError, so the UI calls them on a worker thread.

    The properties, `is_clock_synchronized`, `suggest_plu` and `validate_plu` do not block.
    """

    def __init__(
        self,
        *,
        settings: Settings,
        pin: StaffPin,
        shop: ShopServices,
        controller: CheckoutController,
        scale: Scale,
        camera: CameraWorker,
        recognition: RecognitionWorker,
        thumbnails: ThumbnailCache,
        print_queue: PrintQueue,
        health: HealthMonitor,
        shut_down: Callable[[], None],
    ) -> None:
        self._settings = settings
        self._pin = pin
        self._shop = shop
        self._controller = controller
        self._scale = scale
        self._camera = camera
        self._recognition = recognition
        self._thumbnails = thumbnails
        self._print_queue = print_queue
        self._health = health
        self._shut_down = shut_down
        self.orders = StaffOrders(shop.sales, controller, print_queue)
        self._flagged_count = 0
        self._flagged_count_revision: int | None = None

    @property
    def zone_info(self) -> tzinfo | None:
        """The shop's time zone; None means the system's."""
        return self._shop.clock.zone

    @property
    def has_pin(self) -> bool:
        return self._pin.is_set

    def verify_pin(self, pin: str) -> PinResult:
        if is_accepted := self._pin.verify_pin(pin):
            self._controller.post_event(StaffUnlocked())
        return PinResult(is_accepted, self._pin.get_lockout_s())

    def get_overview(self) -> Overview:
        return Overview(
            day_total=self._shop.sales.get_today_total(),
            faults=self._health.get_faults(),
            shop_status=self._shop.get_status(),
            calibration_count=self._scale.get_status().calibration_count,
            flagged_count=self._count_flagged_examples(),
        )

    def is_clock_synchronized(self) -> bool:
        return host_clock.is_ntp_synchronized()

    def set_clock(self, timestamp: datetime) -> None:
        run_system_command(host_clock.build_set_clock_command(timestamp))
        self._shop.sync.request_sync()

    def zero_scale(self) -> None:
        self._scale.set_zero()

    def shut_down(self) -> None:
        self._shut_down()

    def list_sales(self) -> list[tuple[Sale, bool]]:
        """Return (sale, is_voided) for today's sales, newest first."""
        records = self._shop.sales.list_today_sales()
        voided_ids = {record.voids for record in records}
        return [(sale, sale.id in voided_ids) for sale in reversed(records) if not sale.voids]

    def reprint_label(self, sale: Sale) -> None:
        """Block until the printer accepts the label; raise KioskError if it does not."""
        render = partial(self._print_queue.render_label, sale)
        self._print_queue.print_now(render, self._controller.state)

    def print_prepack_label(self, line: Line) -> None:
        """Like `reprint_label`, for a pack that is not being sold. Nothing is recorded."""
        if not self._shop.clock.is_trusted():
            raise KioskError(Message("set the clock first, or the dates may be wrong").format())
        self.reprint_label(create_unrecorded_sale(line, self._shop.clock.get_now()))

    def get_next_review(self) -> PendingReview | None:
        """Return suspended teaching first, then the newest flagged or unreviewed example."""
        store = self._shop.examples
        teachings = store.list_suspended()
        examples = self._list_examples(Approval.UNREVIEWED) + self._list_examples(Approval.FLAGGED)
        if teachings:
            teaching = teachings[0]
            example = max(teaching.examples, key=lambda item: item.approval is Approval.APPROVED)
        elif examples:
            teaching, example = None, examples[-1]
        else:
            return None
        pending_count = len(teachings) + len(examples)
        return PendingReview(example, store.get_jpeg(example.id), pending_count, teaching)

    def resolve_review(self, review: PendingReview, is_correct: bool) -> None:
        if review.teaching:
            self._shop.examples.resolve_teaching(review.teaching, is_correct)
            self._thumbnails.request_refresh()
            return
        approval = Approval.APPROVED if is_correct else Approval.WITHDRAWN
        self._shop.examples.set_approval([review.example.id], approval)

    def suggest_plu(self) -> str:
        return find_free_plu(self._shop.prices.get_catalogue())

    def validate_plu(self, digits: str) -> PluValidation:
        """Check the non-empty digit string `digits` as the PLU of a new product."""
        plu = str(int(digits))
        if product := self._shop.prices.get_catalogue().find_by_plu(plu):
            return PluValidation(plu, PluError.IN_USE, product)
        if not is_plu_encodable(plu, self._settings.label.barcode):
            return PluValidation(plu, PluError.EXCEEDS_BARCODE)
        return PluValidation(plu)

    def add_product(self, product: Product) -> None:
        """Save `product`; raise KioskError if its PLU was assigned since `validate_plu`."""
        prices = self._shop.prices
        prices.refresh_prices()
        if conflicting_product := prices.get_catalogue().find_by_plu(product.plu):
            raise KioskError(
                Message("the PLU {plu} now belongs to {name}; choose another").format(
                    plu=product.plu, name=conflicting_product.name
                )
            )
        prices.save_product(product)

    def set_price(self, plu: str, unit_price: int, is_confirmed: bool = False) -> bool:
        """Return False, saving nothing, if the change needs confirmation and has none."""
        from kiosk.storage.shop.price_changes import PriceJumpError

        try:
            self._shop.prices.set_price(plu, unit_price, allow_jump=is_confirmed)
        except PriceJumpError:
            return False
        return True

    def set_markdown(self, plu_codes: list[str], percent: int | None) -> None:
        self._shop.prices.set_markdown(plu_codes, percent)

    def set_sold_out(self, plu: str, is_sold_out: bool) -> None:
        self._shop.prices.set_sold_out(plu, is_sold_out)

    def capture_example(self) -> RgbImage | None:
        """Return the next frame with settled exposure, or None if it is unusable for teaching.

        Raises KioskError if there is no such frame within `screen.look_s`.
        """
        timeout_s = self._settings.screen.look_s
        if frame := self._camera.wait_for_settled_frame(time.monotonic(), timeout_s):
            recognizer = self._recognition.recognizer
            return frame.image if not recognizer or recognizer.can_teach_from(frame.image) else None
        fault = self._camera.get_status().fault
        raise KioskError(
            str(fault) if fault else Message("the camera gave no picture; try again").format()
        )

    def suggest_kinds(self, product: Product, images: Sequence[RgbImage]) -> list[str]:
        """Return the kind that matches `product`'s name or PLU, then the one that `images` show."""
        products = (product, *self._shop.prices.get_catalogue().by_plu.values())
        rows = [{"plu": item.plu, "name": item.name} for item in products]
        kinds = (KindMatcher(rows).match_row(rows[0]), self._recognize_kind(images))
        return list(dict.fromkeys(filter(None, kinds)))

    def is_identifiable(self, product: Product) -> bool:
        """Return whether the model or a taught example describes `product`."""
        recognizer = self._recognition.recognizer
        products = (product, *self._shop.prices.get_catalogue().on_sale)
        unidentified_products = find_unidentified_products(
            products,
            recognizer.kinds if recognizer else (),
            list_taught_plu_codes(self._shop.examples),
        )
        return all(item.plu != product.plu for item in unidentified_products)

    def _recognize_kind(self, images: Sequence[RgbImage]) -> str | None:
        """Return the kind recognised in most of `images`, or None."""
        if not (recognizer := self._recognition.recognizer):
            return None
        confident_kinds = [
            candidate.kind
            for image in images
            for candidate in recognizer.recognize_image(image, Catalogue()).candidates[:1]
            if candidate.score >= CONFIDENT_SCORE
        ]
        for kind in confident_kinds:
            if 2 * confident_kinds.count(kind) > len(images):
                return kind
        return None

    def teach_product(self, product: Product, images: Sequence[RgbImage]) -> int:
        """Store `images` as examples of `product`, and return the number stored."""
        current_product = self._shop.prices.get_catalogue().by_plu.get(product.plu, product)
        identity = ProductIdentity.from_product(product)
        if not identity.is_same_product(ProductIdentity.from_product(current_product)):
            raise KioskError(
                Message("PLU {plu} has just become {name}; choose it again").format(
                    plu=product.plu, name=current_product.name
                )
            )
        examples = self._require_recognizer().teach_product(product, images)
        self._thumbnails.request_refresh()
        return len(examples)

    def list_teaching_advice(self) -> list[TeachingAdvice]:
        return self._require_recognizer().list_teaching_advice(self._controller.state.catalogue)

    def undo_teaching(self, product: Product) -> int:
        """Withdraw the latest examples of `product`, and return the number withdrawn."""
        examples = self._require_recognizer().undo_teaching(product.plu)
        self._thumbnails.request_refresh()
        return len(examples)

    def _require_recognizer(self) -> "Recognizer":
        if recognizer := self._recognition.recognizer:
            return recognizer
        raise KioskError(
            Message("the kiosk cannot learn: {error_message}").format(
                error_message=self._recognition.error_message
            )
        )

    def _count_flagged_examples(self) -> int:
        """Cached by store revision, because the panel polls the overview every second."""
        if (revision := self._shop.examples.get_revision()) != self._flagged_count_revision:
            suspended_count = len(self._shop.examples.list_suspended())
            self._flagged_count = len(self._list_examples(Approval.FLAGGED)) + suspended_count
            self._flagged_count_revision = revision
        return self._flagged_count

    def _list_examples(self, approval: Approval) -> list[Example]:
        examples = self._shop.examples.list_examples()
        return [example for example in examples if example.approval is approval]
