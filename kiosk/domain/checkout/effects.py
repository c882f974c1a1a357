"""Side effects that the state machine requests and the controller executes."""

from dataclasses import dataclass

from kiosk.domain.checkout.events import TimerExpired
from kiosk.domain.language import Language
from kiosk.domain.order import Order
from kiosk.domain.order_event import OrderStatus
from kiosk.domain.payment import PaymentMethod
from kiosk.domain.sale import Line, Sale


@dataclass(frozen=True, slots=True)
class WakeCamera:
    pass


@dataclass(frozen=True, slots=True)
class SleepCamera:
    pass


@dataclass(frozen=True, slots=True)
class RefreshPrices:
    pass


@dataclass(frozen=True, slots=True)
class PrefetchRecognition:
    """Start inference while the load settles. No event is posted."""


@dataclass(frozen=True, slots=True)
class Recognize:
    """Recognise a frame of the stable load, and post `Recognized`."""

    weighing_id: int
    captured_after: float | None
    """Earliest usable capture time, on the monotonic clock; None requires a new frame."""


@dataclass(frozen=True, slots=True)
class RecordSale:
    """Write `line` to the journal, and post `SaleRecorded` or `RecordFailed`."""

    line: Line
    example_weighing_id: int | None
    """The weighing whose image becomes an example; None unless the customer selected it."""
    order_code: str | None
    """None starts a new order."""


@dataclass(frozen=True, slots=True)
class RecordOrderEvent:
    """Write a change of status to the journal, and post `OrderUpdated` or `OrderUpdateFailed`."""

    order_code: str
    status: OrderStatus
    method: PaymentMethod | None = None
    tendered: int | None = None


@dataclass(frozen=True, slots=True)
class VoidSale:
    """Write a void of `sale` to the journal, and post `SaleVoided` or `VoidFailed`."""

    sale: Sale


@dataclass(frozen=True, slots=True)
class PrintLabel:
    sale: Sale
    language: Language


@dataclass(frozen=True, slots=True)
class PrintReceipt:
    order: Order
    language: Language


@dataclass(frozen=True, slots=True)
class StartTimer:
    """Post `event` after `delay_s`, replacing any pending event of the same `event.timer`."""

    event: TimerExpired
    delay_s: float


Effect = (
    WakeCamera
    | SleepCamera
    | RefreshPrices
    | PrefetchRecognition
    | Recognize
    | RecordSale
    | VoidSale
    | RecordOrderEvent
    | PrintLabel
    | PrintReceipt
    | StartTimer
)
