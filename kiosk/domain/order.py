"""An order: the sales, voids and status events that share a code. Money is in minor units."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from decimal import Decimal
from fractions import Fraction
from typing import NamedTuple

from kiosk.domain.money import round_half_up
from kiosk.domain.multi_buy import compute_order_savings
from kiosk.domain.order_event import OFFICE_ID, OrderEvent, OrderStatus, select_deciding_event
from kiosk.domain.payment import PaymentMethod
from kiosk.domain.sale import Line, Sale


class VatTotal(NamedTuple):
    rate: Decimal | None
    """In percent; None for products that have no rate."""
    gross: int

    @property
    def vat(self) -> int:
        """The tax that `gross` includes."""
        rate = Fraction(self.rate or 0)
        return round_half_up(self.gross * rate / (100 + rate))

    @property
    def net(self) -> int:
        return self.gross - self.vat


class OrderLine(NamedTuple):
    sale: Sale
    void: Sale | None
    is_refunded: bool
    """True if `void` was made after payment, and False if the line was never paid for."""


@dataclass(frozen=True, slots=True)
class Order:
    code: str
    sales: tuple[Sale, ...]
    """Sales and voids, oldest first."""
    events: tuple[OrderEvent, ...] = ()

    @property
    def deciding_event(self) -> OrderEvent | None:
        return select_deciding_event(self.events)

    @property
    def status(self) -> OrderStatus:
        return event.status if (event := self.deciding_event) else OrderStatus.OPEN

    @property
    def method(self) -> PaymentMethod | None:
        return event.method if (event := self.deciding_event) else None

    @property
    def last_method(self) -> PaymentMethod | None:
        """Like `method`, but an abandoned order keeps the one whose code the customer saw."""
        event = select_deciding_event(event for event in self.events if event.method)
        return event.method if event else None

    @property
    def is_takings(self) -> bool:
        return event.is_takings if (event := self.deciding_event) else False

    @property
    def currency(self) -> str:
        return self.sales[0].line.currency

    @property
    def total(self) -> int:
        """Net of multi-buy savings, voids and refunds."""
        return sum(sale.amount for sale in self.sales)

    @property
    def saving(self) -> int:
        """The amount by which `total` is below the sum of the totals of `remaining_sales`."""
        return sum(sale.saving for sale in self.sales)

    @property
    def remaining_sales(self) -> tuple[Sale, ...]:
        """The sales that have not been voided."""
        voided_ids = {sale.voids for sale in self.sales}
        return tuple(sale for sale in self.sales if not sale.voids and sale.id not in voided_ids)

    @property
    def lines(self) -> list[OrderLine]:
        voids = {sale.voids: sale for sale in self.sales if sale.voids}
        return [
            OrderLine(sale, void := voids.get(sale.id), void is not None and self.is_refund(void))
            for sale in self.sales
            if not sale.voids
        ]

    @property
    def vat_totals(self) -> list[VatTotal]:
        return compute_vat_totals(self.sales)

    def is_refund(self, void: Sale) -> bool:
        """Return whether `void` follows an event that made this order count as takings."""
        return self.is_takings and any(
            void.sold_at > event.occurred_at
            if event.kiosk == OFFICE_ID
            else void.sequence > event.sequence
            for event in self.events
            if event.is_takings
        )

    def compute_added_saving(self, line: Line) -> int:
        """Return the `saving` of a sale that adds `line` to this order."""
        lines = [sale.line for sale in self.remaining_sales]
        return sum(allocate_savings([*lines, line])) - self.saving

    def compute_removed_saving(self, sale_id: str) -> int:
        """Return the `saving` of the void of `sale_id`, which is negative if it breaks a bundle."""
        lines = [sale.line for sale in self.remaining_sales if sale.id != sale_id]
        return sum(allocate_savings(lines)) - self.saving

    def compute_refund(self, sale: Sale) -> int:
        """Return the amount by which voiding `sale` would reduce `total`."""
        return sale.line.total + self.compute_removed_saving(sale.id)


def allocate_savings(lines: Sequence[Line]) -> list[int]:
    """Return each line's multi-buy saving. Lines bundle only if sold on the same terms."""
    indices_by_terms = defaultdict(list)
    for index, line in enumerate(lines):
        if line.multi_buy:
            indices_by_terms[line.plu, line.multi_buy, line.vat_rate].append(index)
    savings = [0] * len(lines)
    for (plu, multi_buy, _), indices in indices_by_terms.items():
        group_savings = compute_order_savings([lines[index] for index in indices], {plu: multi_buy})
        for index, saving in zip(indices, group_savings, strict=True):
            savings[index] = saving
    return savings


def compute_basket_total(sales: Sequence[Sale]) -> int:
    """Return the total of an order whose remaining sales are `sales`."""
    lines = [sale.line for sale in sales]
    return sum(line.total for line in lines) - sum(allocate_savings(lines))


def compute_vat_totals(sales: Iterable[Sale]) -> list[VatTotal]:
    """Return the non-zero sums of `sales` and voids by VAT rate, lowest rate first."""
    gross_by_rate: defaultdict[Decimal | None, int] = defaultdict(int)
    for sale in sales:
        gross_by_rate[sale.line.vat_rate] += sale.amount
    totals = (VatTotal(rate, gross) for rate, gross in gross_by_rate.items() if gross)
    return sorted(totals, key=lambda total: (total.rate is None, total.rate))


def group_orders(sales: Iterable[Sale], events: Iterable[OrderEvent]) -> dict[str, Order]:
    """Return the orders of `sales` by code, omitting sales that have no order."""
    sales_by_code, events_by_code = defaultdict(list), defaultdict(list)
    for sale in sales:
        if sale.order_code:
            sales_by_code[sale.order_code].append(sale)
    for event in sorted(events, key=lambda event: (event.rank, event.sequence, event.id)):
        events_by_code[event.order_code].append(event)
    return {
        code: Order(
            code,
            tuple(sorted(order_sales, key=lambda sale: sale.sequence)),
            tuple(events_by_code[code]),
        )
        for code, order_sales in sales_by_code.items()
    }
