"""The rows of a receipt and of a day's summary, shared by the screen, the printer and the web."""

from collections.abc import Iterable, Iterator
from decimal import Decimal
from typing import NamedTuple

from babel.numbers import format_percent

from kiosk.domain.catalogue import Catalogue
from kiosk.domain.day_summary import DaySummary
from kiosk.domain.order import Order, VatTotal
from kiosk.domain.order_event import OrderStatus
from kiosk.i18n import customer, orders
from kiosk.i18n.translator import Translator


class StatementRow(NamedTuple):
    label: str
    amount: str
    detail: str = ""
    is_total: bool = False


def format_vat_rate(rate: Decimal, locale: str) -> str:
    return format_percent(rate / 100, locale=locale, decimal_quantization=False)


def format_order_status(translator: Translator, order: Order) -> str:
    """Return the status and method, or the method alone for an order that was sent to the till."""
    method = [orders.METHODS[order.method]] if order.method else []
    is_sent_to_till = order.status is OrderStatus.FINISHED and order.is_takings
    messages = method if is_sent_to_till else [orders.STATUSES[order.status], *method]
    return " · ".join(map(translator.translate, messages))


def iter_receipt_rows(
    translator: Translator, order: Order, catalogue: Catalogue
) -> Iterator[StatementRow]:
    """Yield rows whose amounts add up to the total row, followed by the payment and the VAT."""
    translate, format_money = translator.translate, translator.format_money
    for sale, void, is_refunded in order.lines:
        name, total = translator.get_line_name(sale.line, catalogue), sale.line.total
        if is_refunded or not void:
            yield StatementRow(name, format_money(total), translator.format_calculation(sale.line))
        if is_refunded:
            yield StatementRow(translate(orders.REFUNDED_LINE, name=name), format_money(-total))
    if order.saving:
        yield StatementRow(translate(orders.MULTI_BUY_SAVING), format_money(-order.saving))
    yield StatementRow(translate(customer.TOTAL), format_money(order.total), is_total=True)
    if (event := order.deciding_event) and event.tendered is not None:
        yield StatementRow(translate(orders.CASH_GIVEN), format_money(event.tendered))
        yield StatementRow(translate(orders.CHANGE), format_money(event.change))
    yield from _iter_vat_rows(translator, order.vat_totals)


def iter_day_rows(translator: Translator, summary: DaySummary) -> Iterator[StatementRow]:
    translate, format_money = translator.translate, translator.format_money
    for method, amount in summary.by_method.items():
        yield StatementRow(translate(orders.METHODS[method]), format_money(amount))
    yield StatementRow(translate(orders.TAKINGS), format_money(summary.takings), is_total=True)
    yield from _iter_vat_rows(translator, summary.vat_totals)
    for message, amount in (
        (orders.REFUNDS, summary.refunds),
        (orders.UNCONFIRMED, summary.unconfirmed),
        (orders.UNPAID, summary.unpaid),
    ):
        if amount:
            yield StatementRow(translate(message), format_money(amount))


def _iter_vat_rows(translator: Translator, totals: Iterable[VatTotal]) -> Iterator[StatementRow]:
    """Yield nothing for a shop that has set no rate."""
    has_rate = False
    for total in totals:
        gross = translator.format_money(total.gross)
        if total.rate is not None:
            has_rate, rate = True, format_vat_rate(total.rate, translator.locale)
            label = translator.translate(orders.VAT_INCLUDED, rate=rate, gross=gross)
            yield StatementRow(label, translator.format_money(total.vat))
        elif has_rate:
            yield StatementRow(translator.translate(orders.NO_VAT_RATE), gross)
