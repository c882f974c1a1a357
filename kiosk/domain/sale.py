"""A priced line, and the sale that records it."""

import uuid
from dataclasses import dataclass, replace
from datetime import date, datetime
from decimal import Decimal

from kiosk.domain.catalogue import Unit
from kiosk.domain.multi_buy import MultiBuy
from kiosk.domain.review_flag import ReviewFlag


@dataclass(frozen=True, slots=True)
class Line:
    """One priced item, exactly as displayed. Money is in minor units."""

    plu: str
    name: str
    unit: Unit
    unit_price: int
    net_g: Decimal
    tare_g: Decimal
    count: int
    total: int
    currency: str
    on_offer: bool = False
    model: str = ""
    """Checksum of the recognition model, or an empty string if none ran."""
    flag: ReviewFlag | None = None
    vat_rate: Decimal | None = None
    """In percent. `total` includes the tax."""
    multi_buy: MultiBuy | None = None
    """The terms on which this line is bundled with others of its order."""


@dataclass(frozen=True, slots=True)
class Sale:
    """An immutable record. A void is a second sale whose `voids` is the original's `id`."""

    id: str
    kiosk: str
    sequence: int
    sold_at: datetime
    day: date
    hour: int
    """`day` and `hour` are in the shop's time zone."""
    line: Line
    voids: str | None = None
    time_in_doubt: bool = False
    """True if `sold_at` was read from an untrusted clock, and has not been corrected."""
    order_code: str | None = None
    """None for a sale of an earlier release, which always counts as takings."""
    saving: int = 0
    """The change that this record made to its order's multi-buy saving across lines."""

    @property
    def amount(self) -> int:
        """The change that this record made to its order's total."""
        return self.line.total - self.saving

    def create_void(self, kiosk: str, sequence: int, voided_at: datetime) -> "Sale":
        """Return the void of this sale: negated amounts, with the same `day` and `hour`."""
        line = self.line
        void_line = replace(
            line, net_g=-line.net_g, count=-line.count, total=-line.total, flag=None
        )
        header = (derive_void_id(self.id), kiosk, sequence, voided_at, self.day, self.hour)
        return Sale(*header, void_line, self.id, order_code=self.order_code, saving=-self.saving)


def derive_void_id(sale_id: str) -> str:
    """The ID is deterministic, so that a kiosk restored from a backup cannot void a sale twice."""
    return str(uuid.uuid5(uuid.NAMESPACE_OID, sale_id))
