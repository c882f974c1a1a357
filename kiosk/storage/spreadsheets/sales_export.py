"""Exporting sales as CSV for accounting."""

from collections.abc import Iterable, Iterator
from datetime import tzinfo
from itertools import chain

from kiosk.config.schema import get_currency
from kiosk.domain.order import Order
from kiosk.domain.review_flag import serialize_flag
from kiosk.domain.sale import Sale
from kiosk.storage.spreadsheets.io import OutputCell, iter_csv_chunks

_HEADINGS = (
    *("day", "sold_at", "plu", "name", "net_g", "tare_g", "count", "unit", "unit_price"),
    *("total", "currency", "on_offer", "flag", "kiosk", "sequence", "id", "voids", "time_in_doubt"),
    *("order", "order_status", "payment_method", "vat_rate", "saving", "takings"),
)


def export_sales_csv(
    sales: Iterable[tuple[Sale, Order | None]], zone: tzinfo | None
) -> Iterator[bytes]:
    """Return CSV chunks, with money in major units and times in `zone` (None: the system's)."""
    return iter_csv_chunks(chain([_HEADINGS], (_build_row(*entry, zone) for entry in sales)))


def _build_row(sale: Sale, order: Order | None, zone: tzinfo | None) -> tuple[OutputCell, ...]:
    line, currency = sale.line, get_currency(sale.line.currency)
    status, method = (order.status.value, order.method) if order else (None, None)
    takings = 0 if order and not order.is_takings else sale.amount
    return (
        *(sale.day, sale.sold_at.astimezone(zone).isoformat(" ", "seconds"), line.plu, line.name),
        *(line.net_g, line.tare_g, line.count, line.unit.value),
        *(currency.to_major_units(line.unit_price), currency.to_major_units(line.total)),
        *(line.currency, int(line.on_offer), serialize_flag(line.flag)),
        *(sale.kiosk, sale.sequence, sale.id, sale.voids, int(sale.time_in_doubt)),
        *(sale.order_code, status, method),
        *(line.vat_rate, currency.to_major_units(sale.saving), currency.to_major_units(takings)),
    )
