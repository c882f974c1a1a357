"""Finds sales by what a label or a receipt shows. Every query is a range of one index."""

import re
from dataclasses import dataclass
from datetime import date

from sqlalchemy import ColumnElement, Connection, select

from kiosk.domain.barcodes import decode_barcode
from kiosk.domain.order import Order
from kiosk.domain.order_code import get_code_range, parse_code_prefix
from kiosk.domain.sale import Sale
from kiosk.storage.shop.corrections import find_sales_and_voids
from kiosk.storage.shop.orders import load_orders
from kiosk.storage.shop.sales import load_corrected_sales
from kiosk.storage.shop.tables import sales, time_corrections

PAGE_SIZE = 50
_ID_PREFIX_PATTERN = re.compile(r"[0-9a-f][0-9a-f-]{5,35}")


@dataclass(frozen=True, slots=True)
class SalePage:
    entries: list[tuple[Sale, Order]]
    """Each sale with its order. A sale that has none gets one with an empty code."""
    next_number: int | None
    """The `before_number` of the next page; None on the last."""


def search_sales(
    connection: Connection, text: str, day: date | None, before_number: int | None
) -> SalePage:
    """Return the sales that match `text` and `day`, newest first. Either can be empty."""
    common_conditions = [sales.c.day == day] if day else []
    # `+ 0` keeps the optimiser from scanning the primary key in order to avoid a sort.
    number = sales.c.number + 0 if text else sales.c.number
    if before_number:
        common_conditions.append(number < before_number)
    numbers: set[int] = set()
    for conditions in _list_conditions(text) if text else [[]]:
        query = select(sales.c.number).where(*conditions, *common_conditions)
        numbers.update(connection.scalars(query.order_by(number.desc()).limit(PAGE_SIZE + 1)))
    page_numbers = sorted(numbers, reverse=True)[:PAGE_SIZE]
    rows = connection.execute(select(sales).where(sales.c.number.in_(page_numbers))).all()
    if day and not text and not before_number:
        # The first page also has the sales whose time was corrected to this day.
        corrected_ids = select(time_corrections.c.corrects).where(time_corrections.c.day == day)
        query = select(sales).where(sales.c.id.in_(corrected_ids), sales.c.day != day)
        rows = [*rows, *connection.execute(query.limit(10 * PAGE_SIZE))]
    matches = [
        sale
        for sale in load_corrected_sales(connection, rows)
        if not sale.voids and day in (None, sale.day)
    ]
    matches.sort(key=lambda sale: (sale.sold_at, sale.sequence), reverse=True)
    next_number = page_numbers[-1] if len(numbers) > PAGE_SIZE else None
    return SalePage(_attach_orders(connection, matches), next_number)


def _list_conditions(text: str) -> list[list[ColumnElement[bool]]]:
    """Return the conditions for each thing that `text` may be: order code, sale ID or barcode."""
    alternatives: list[list[ColumnElement[bool]]] = []
    if code_prefix := parse_code_prefix(text):
        alternatives.append([sales.c.order_code.between(*get_code_range(code_prefix))])
    compact_text = "".join(text.split()).lower()
    if _ID_PREFIX_PATTERN.fullmatch(compact_text):
        alternatives.append([sales.c.id.between(compact_text, f"{compact_text}z")])
    for content in decode_barcode(compact_text):
        column = sales.c.net_g if content.is_weight else sales.c.total_minor
        alternatives.append([sales.c.plu.in_(content.plu_codes), column == content.amount])
    return alternatives


def _attach_orders(connection: Connection, matches: list[Sale]) -> list[tuple[Sale, Order]]:
    orders = load_orders(connection, {sale.order_code for sale in matches if sale.order_code})
    rows = find_sales_and_voids(connection, [sale.id for sale in matches if not sale.order_code])
    records = load_corrected_sales(connection, rows)

    def get_order(sale: Sale) -> Order:
        if sale.order_code:
            return orders[sale.order_code]
        return Order("", (sale, *(record for record in records if record.voids == sale.id)))

    return [(sale, get_order(sale)) for sale in matches]
