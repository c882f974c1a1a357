"""User and system inputs of the state machine. Scale events are in `weighing.events`."""

from dataclasses import dataclass
from enum import Enum, auto

from kiosk.domain.catalogue import Catalogue
from kiosk.domain.checkout.state import Container, Page
from kiosk.domain.language import Language
from kiosk.domain.order import Order
from kiosk.domain.payment import PaymentMethod
from kiosk.domain.recognition import Recognition, SalesCounts
from kiosk.domain.sale import Line, Sale
from kiosk.domain.weighing.events import ScaleEvent
from kiosk.domain.weighing.limits import WeighingLimits


@dataclass(frozen=True, slots=True)
class SelectProduct:
    plu: str


@dataclass(frozen=True, slots=True)
class SellProduct:
    """Sells the `line` that a tile showed; ignored unless the load still prices to exactly that."""

    weighing_id: int
    line: Line


@dataclass(frozen=True, slots=True)
class SetTare:
    """Tares the load of the weighing `weighing_id`; ignored if the weight has changed since."""

    weighing_id: int


@dataclass(frozen=True, slots=True)
class ClearTare:
    pass


@dataclass(frozen=True, slots=True)
class SetCount:
    """Sets the count of the load, for whichever counted product is then sold."""

    count: int


@dataclass(frozen=True, slots=True)
class AdjustCount:
    delta: int


@dataclass(frozen=True, slots=True)
class SelectContainer:
    container: Container | None


@dataclass(frozen=True, slots=True)
class ConfirmCount:
    """Confirms the count of the quote `quote_id`, although the weight contradicts it."""

    quote_id: int


@dataclass(frozen=True, slots=True)
class ConfirmQuote:
    quote_id: int


@dataclass(frozen=True, slots=True)
class RemoveSale:
    sale_id: str


@dataclass(frozen=True, slots=True)
class OpenPage:
    page: Page


@dataclass(frozen=True, slots=True)
class SetLanguage:
    language: Language


@dataclass(frozen=True, slots=True)
class EndSession:
    """Closes the order, and restores the default language for the next customer."""


@dataclass(frozen=True, slots=True)
class FinishOrder:
    """Opens the payment page of `method`, or switches to it."""

    method: PaymentMethod


@dataclass(frozen=True, slots=True)
class DeclarePayment:
    order_code: str


@dataclass(frozen=True, slots=True)
class PayCash:
    total: int
    """The displayed total; the event is ignored if the order's differs."""
    tendered: int


@dataclass(frozen=True, slots=True)
class ResumeOrder:
    order_code: str


@dataclass(frozen=True, slots=True)
class HoldOrder:
    """Empties the basket without losing it, in case the tap was a mistake or it is another's."""


OrderRequest = FinishOrder | DeclarePayment | PayCash | HoldOrder | ResumeOrder


@dataclass(frozen=True, slots=True)
class DismissNotice:
    pass


@dataclass(frozen=True, slots=True)
class UserActivity:
    """Any other input, such as a key press. It only restarts the inactivity timer."""


UserEvent = (
    SelectProduct
    | SellProduct
    | SetTare
    | ClearTare
    | SetCount
    | AdjustCount
    | SelectContainer
    | ConfirmCount
    | ConfirmQuote
    | RemoveSale
    | OpenPage
    | SetLanguage
    | EndSession
    | OrderRequest
    | DismissNotice
    | UserActivity
)


@dataclass(frozen=True, slots=True)
class Recognized:
    weighing_id: int
    recognition: Recognition | None
    """None if the camera or the model is unavailable."""


@dataclass(frozen=True, slots=True)
class CatalogueUpdated:
    catalogue: Catalogue


@dataclass(frozen=True, slots=True)
class SalesCountsUpdated:
    sales_counts: SalesCounts


@dataclass(frozen=True, slots=True)
class StaffUnlocked:
    """The staff PIN was accepted."""


@dataclass(frozen=True, slots=True)
class Recalibrated:
    limits: WeighingLimits


@dataclass(frozen=True, slots=True)
class SaleRecorded:
    sale: Sale


@dataclass(frozen=True, slots=True)
class RecordFailed:
    pass


@dataclass(frozen=True, slots=True)
class SaleVoided:
    sale_id: str


@dataclass(frozen=True, slots=True)
class VoidFailed:
    sale_id: str


@dataclass(frozen=True, slots=True)
class PrintFailed:
    sale_id: str


@dataclass(frozen=True, slots=True)
class OrderUpdated:
    order: Order


@dataclass(frozen=True, slots=True)
class OrderUpdateFailed:
    order_code: str


@dataclass(frozen=True, slots=True)
class OrdersRestored:
    """The journal's last orders at start-up, oldest first, split at `hold_timeout_s`."""

    recent_orders: tuple[Order, ...]
    expired_orders: tuple[Order, ...]


OrderResult = OrderUpdated | OrderUpdateFailed | OrdersRestored


class Timer(Enum):
    RECOGNITION = auto()
    COUNTDOWN = auto()
    INACTIVITY = auto()
    HANDOVER = auto()
    HOLD = auto()


@dataclass(frozen=True, slots=True)
class TimerExpired:
    timer: Timer
    token: int
    """The `weighing_id`, `quote_id` or `activity_id` at the timer's start; ignored if stale."""


SystemEvent = (
    Recognized
    | CatalogueUpdated
    | SalesCountsUpdated
    | StaffUnlocked
    | Recalibrated
    | SaleRecorded
    | RecordFailed
    | SaleVoided
    | VoidFailed
    | PrintFailed
    | OrderResult
    | TimerExpired
)

Event = ScaleEvent | UserEvent | SystemEvent
