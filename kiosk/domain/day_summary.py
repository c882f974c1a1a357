"""The totals with which a day is closed. Money is in minor units."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import date, tzinfo

from kiosk.domain.order import VatTotal, compute_vat_totals, group_orders
from kiosk.domain.order_event import OrderEvent, OrderStatus
from kiosk.domain.payment import PaymentMethod
from kiosk.domain.sale import Sale


@dataclass(frozen=True, slots=True)
class DaySummary:
    day: date
    by_method: dict[PaymentMethod, int]
    """Takings, net of `refunds`."""
    vat_totals: list[VatTotal]
    refunds: int
    unconfirmed: int
    """The part of the takings that customers have declared paid and staff have not confirmed."""
    unpaid: int
    """Weighed, but not takings: open, abandoned and rejected orders, and unpaid QR codes."""

    @property
    def takings(self) -> int:
        return sum(self.by_method.values())


def summarize_day(
    day: date, sales: Sequence[Sale], events: Iterable[OrderEvent], zone: tzinfo | None
) -> DaySummary:
    """Total `sales`, which must include those of `day` and the voids made on `day` in `zone`.

    A refund counts on the day that it is paid out, so it never changes a closed day. A sale with
    no order was made by an earlier release, and counts as paid at the till.
    """
    orders = group_orders(sales, events)
    by_method: Counter[PaymentMethod] = Counter()
    counted_sales, refunds, unconfirmed, unpaid = [], 0, 0, 0
    for sale in sales:
        order = orders.get(sale.order_code or "")
        is_refund = bool(sale.voids and order and order.is_refund(sale))
        if day != (sale.sold_at.astimezone(zone).date() if is_refund else sale.day):
            continue
        if order and not order.is_takings:
            unpaid += sale.amount
            continue
        counted_sales.append(sale)
        by_method[(order and order.method) or PaymentMethod.TILL] += sale.amount
        refunds -= sale.amount if is_refund else 0
        unconfirmed += sale.amount if order and order.status is OrderStatus.DECLARED else 0
    return DaySummary(
        day,
        {method: by_method[method] for method in PaymentMethod if method in by_method},
        compute_vat_totals(counted_sales),
        refunds,
        unconfirmed,
        unpaid,
    )
