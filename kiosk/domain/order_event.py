"""The immutable record of a change to an order's status, and which of several decides it."""

from collections.abc import Iterable
from datetime import date
from enum import StrEnum
from typing import Annotated, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

from kiosk.domain.payment import PaymentMethod
from kiosk.domain.sale_record import MIN_DAY, OrderCode, RecordId, Timestamp

OFFICE_ID = "office"
"""The `kiosk` of an event that the back office created."""

_Amount = Annotated[int, Field(strict=True, ge=0, lt=10**15)]


class OrderStatus(StrEnum):
    OPEN = "open"
    """The status of an order with no event."""
    FINISHED = "finished"
    ABANDONED = "abandoned"
    DECLARED = "declared"
    """The customer says that a QR payment was made, and staff have not confirmed it."""
    REJECTED = "rejected"
    """Staff found that a declared payment did not arrive."""
    PAID = "paid"


# The event with the highest rank decides, so the result does not depend on the order of arrival,
# and a kiosk that was restored from a backup cannot abandon an order that has since been paid.
STATUS_RANKS = {
    OrderStatus.FINISHED: 1,
    OrderStatus.ABANDONED: 2,
    OrderStatus.DECLARED: 4,
    OrderStatus.REJECTED: 5,
    OrderStatus.PAID: 6,
}
SENT_TO_TILL_RANK = 3
"""Of a finished order whose method is the till, which need not report the payment."""
TAKINGS_RANKS = (
    SENT_TO_TILL_RANK,
    STATUS_RANKS[OrderStatus.DECLARED],
    STATUS_RANKS[OrderStatus.PAID],
)


class OrderEvent(BaseModel):
    """Field names are journal and protocol keys. Amounts are in minor units."""

    model_config = ConfigDict(defer_build=True, from_attributes=True, frozen=True)

    id: RecordId
    kiosk: RecordId
    sequence: int = Field(strict=True, ge=0, lt=10**12)
    order_code: OrderCode
    status: OrderStatus
    method: PaymentMethod | None = None
    amount: _Amount
    """The order's total at the time."""
    tendered: _Amount | None = None
    """The cash handed over, of which the excess was given as change."""
    occurred_at: Timestamp
    day: date = Field(ge=MIN_DAY)

    @model_validator(mode="after")
    def _validate_fields(self) -> Self:
        if self.status is OrderStatus.OPEN:
            raise ValueError("status must not be open: an order is open until its first event")
        if self.method is None and self.status is not OrderStatus.ABANDONED:
            raise ValueError(f"status={self.status} needs a method")
        if self.tendered is not None and self.tendered < self.amount:
            raise ValueError(f"tendered={self.tendered} is less than amount={self.amount}")
        return self

    @property
    def rank(self) -> int:
        is_sent_to_till = (self.status, self.method) == (OrderStatus.FINISHED, PaymentMethod.TILL)
        return SENT_TO_TILL_RANK if is_sent_to_till else STATUS_RANKS[self.status]

    @property
    def is_takings(self) -> bool:
        return self.rank in TAKINGS_RANKS

    @property
    def change(self) -> int:
        return 0 if self.tendered is None else self.tendered - self.amount


def select_deciding_event(events: Iterable[OrderEvent]) -> OrderEvent | None:
    return max(events, key=lambda event: (event.rank, event.sequence, event.id), default=None)
