"""Queries for orders in the shop database."""

from collections.abc import Collection, Iterator
from datetime import date, datetime, time, timedelta, tzinfo
from itertools import islice

from sqlalchemy import Connection, exists, func, select

from kiosk.domain.day_summary import DaySummary, summarize_day
from kiosk.domain.order import Order, group_orders
from kiosk.domain.order_code import CODE_LENGTH, parse_code_prefix
from kiosk.domain.order_event import OrderStatus
from kiosk.domain.sale import Sale
from kiosk.storage.shop.database import ShopDatabase
from kiosk.storage.shop.order_events import list_order_events
from kiosk.storage.shop.sales import iter_sales, load_corrected_sales
from kiosk.storage.shop.tables import order_events, sales, unpaid_totals

CODES_PER_QUERY = 500


def find_order(connection: Connection, code_text: str) -> Order | None:
    """Return the order whose whole code is `code_text`, as scanned or typed."""
    code = parse_code_prefix(code_text)
    return load_orders(connection, [code]).get(code) if code and len(code) == CODE_LENGTH else None


def list_declared_orders(connection: Connection, first_day: date, limit: int) -> list[Order]:
    """Return the last `limit` orders since `first_day` that await confirmation, newest first."""
    event, other = order_events.c, order_events.alias("other").c
    is_resolved = exists().where(
        other.order_code == event.order_code,
        other.status.in_([OrderStatus.PAID.value, OrderStatus.REJECTED.value]),
    )
    query = (
        select(event.order_code)
        .where(event.status == OrderStatus.DECLARED.value, event.day >= first_day, ~is_resolved)
        .order_by(event.day.desc())
        .limit(limit)
    )
    orders = load_orders(connection, list(connection.scalars(query))).values()
    return sorted(orders, key=lambda order: order.sales[0].sold_at, reverse=True)


def load_orders(connection: Connection, codes: Collection[str]) -> dict[str, Order]:
    """Return the orders in `codes` that have a sale, by code."""
    rows = connection.execute(select(sales).where(sales.c.order_code.in_(codes))).all()
    return group_orders(
        load_corrected_sales(connection, rows), list_order_events(connection, codes)
    )


def sum_unpaid(connection: Connection, first_day: date, last_day: date, currency: str) -> int:
    """Return the value, in minor units, of what was weighed in the date range and not paid."""
    columns = unpaid_totals.c
    query = select(func.sum(columns.total_minor)).where(
        columns.day.between(first_day, last_day), columns.currency == currency
    )
    return int(connection.scalar(query) or 0)


def iter_sales_with_orders(
    database: ShopDatabase, first_day: date, last_day: date
) -> Iterator[tuple[Sale, Order | None]]:
    """Like `iter_sales`, with each sale's order, which has every event but may lack sales."""
    sales_iterator = iter_sales(database, first_day, last_day)
    while page := list(islice(sales_iterator, CODES_PER_QUERY)):
        with database.connect() as connection:
            codes = {sale.order_code for sale in page if sale.order_code}
            orders = group_orders(page, list_order_events(connection, codes))
        yield from ((sale, orders.get(sale.order_code or "")) for sale in page)


def build_day_summary(
    database: ShopDatabase, day: date, currency: str, zone: tzinfo | None
) -> DaySummary:
    """Total the whole shop's sales in `currency`. `zone` is the shop's time zone."""
    sales_by_id = {sale.id: sale for sale in iter_sales(database, day, day)}
    start, end = (datetime.combine(day + timedelta(offset), time(), zone) for offset in (0, 1))
    # A range of `voids`, unlike IS NOT NULL, makes both databases use that column's index.
    voids_query = select(sales).where(sales.c.voids > "", sales.c.sold_at.between(start, end))
    with database.connect() as connection:
        voids = load_corrected_sales(connection, connection.execute(voids_query).all())
        sales_by_id |= {void.id: void for void in voids}
        day_sales = [sale for sale in sales_by_id.values() if sale.line.currency == currency]
        codes = list({sale.order_code for sale in day_sales if sale.order_code})
        events = [
            event
            for index in range(0, len(codes), CODES_PER_QUERY)
            for event in list_order_events(connection, codes[index : index + CODES_PER_QUERY])
        ]
    return summarize_day(day, day_sales, events, zone)
