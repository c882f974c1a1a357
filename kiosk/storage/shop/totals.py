"""Maintains the running totals that reports read, and verifies them against `sales`.

`unpaid_totals` sums the sales whose order is not takings, and the other tables sum the rest.
"""

import logging
from collections.abc import Callable, Iterable
from datetime import UTC, date, datetime, timedelta
from typing import Any

from sqlalchemy import (
    ColumnElement,
    Connection,
    Select,
    Table,
    case,
    delete,
    exists,
    func,
    or_,
    select,
    tuple_,
    union_all,
)

from kiosk.config.schema import get_currency
from kiosk.domain.catalogue import Unit
from kiosk.domain.sale_record import SaleRecord
from kiosk.storage.shop.database import ShopDatabase
from kiosk.storage.shop.order_events import is_counted_as_takings
from kiosk.storage.shop.shop_settings import save_setting
from kiosk.storage.shop.tables import (
    TOTAL_COLUMNS,
    hour_totals,
    product_totals,
    sales,
    time_corrections,
    unpaid_totals,
)
from kiosk.storage.shop.upsert import upsert_rows

DAYS_PER_QUERY = 7
"""Bounds the duration of a verification query, and of the lock that a repair holds."""

_KEY_COLUMNS = {
    hour_totals: ("day", "hour", "currency"),
    product_totals: ("day", "plu", "currency"),
    unpaid_totals: ("day", "currency"),
}

logger = logging.getLogger(__name__)


def add_to_totals(
    connection: Connection, new_sales: list[SaleRecord], is_takings: bool, sign: int = 1
) -> None:
    """Add `new_sales` to the totals of their `day` and `hour`, or subtract them if `sign` is -1."""
    for table, key_columns in _KEY_COLUMNS.items():
        if (table is unpaid_totals) == is_takings:
            continue
        rows_by_key: dict[tuple[Any, ...], dict[str, Any]] = {}
        for sale in new_sales:
            key = tuple(getattr(sale, column) for column in key_columns)
            if not (row := rows_by_key.get(key)):
                row = rows_by_key[key] = dict.fromkeys(TOTAL_COLUMNS, 0)
                row |= dict(zip(key_columns, key, strict=True), name=sale.name)
            row["items"] += -sign if sale.voids else sign
            row["total_minor"] += sign * (sale.total - sale.saving)
            if sale.unit.is_by_piece:
                row["pieces"] += sign * sale.count
            else:
                row["net_mg"] += sign * round(sale.net_g * 1000)
        _increment_rows(connection, table, rows_by_key.values())


def rebuild_totals(connection: Connection, first_day: date, last_day: date) -> None:
    """Make the totals of an inclusive date range equal to its sales, within a transaction.

    The differences come from one snapshot and are applied as increments, so they commute with
    concurrent inserts of sales.
    """
    # The row lock serialises rebuilds, which would otherwise each apply the same difference.
    save_setting(connection, "totals_rebuilt_at", datetime.now(UTC).isoformat())
    for table in _KEY_COLUMNS:
        if differences := _find_differences(connection, table, first_day, last_day):
            _increment_rows(connection, table, differences)
            is_empty = [table.c[column] == 0 for column in TOTAL_COLUMNS]
            is_in_range = table.c.day.between(first_day, last_day)
            connection.execute(delete(table).where(is_in_range, *is_empty))


def verify_totals(
    database: ShopDatabase,
    first_day: date = date.min,
    last_day: date = date.max,
    is_cancelled: Callable[[], bool] = bool,
) -> bool:
    """Compare the totals of an inclusive date range with its sales; return True after a repair."""
    is_repaired = False
    start_day: date | None = first_day
    while start_day and not is_cancelled():
        with database.connect() as connection:
            start_day = find_next_day(connection, start_day, last_day)
            if start_day is None:
                break
            end_day = start_day + min(last_day - start_day, timedelta(DAYS_PER_QUERY - 1))
            has_difference = any(
                _find_differences(connection, table, start_day, end_day) for table in _KEY_COLUMNS
            )
        if has_difference:
            with database.begin_transaction() as connection:
                rebuild_totals(connection, start_day, end_day)
            is_repaired = True
            logger.warning("rebuilt the totals of %s to %s from the sales", start_day, end_day)
        start_day = end_day + timedelta(1) if end_day < last_day else None
    return is_repaired


def sum_products_until(
    connection: Connection, cutoff: datetime, currency: str
) -> dict[str, tuple[int, ...]]:
    """Return TOTAL_COLUMNS by PLU for the day of the local time `cutoff`, up to that time."""
    day = cutoff.date()
    terms = union_all(*_select_sale_terms(product_totals, day, day, cutoff)).subquery().c
    query = select(terms.plu, *(func.sum(terms[column]) for column in TOTAL_COLUMNS))
    rows = connection.execute(query.where(terms.currency == currency).group_by(terms.plu))
    return {plu: tuple(map(int, sums)) for plu, *sums in rows}


def get_table_creation_times(connection: Connection) -> set[tuple[Any, ...]]:
    """Return a value that changes when a MySQL dump is loaded, since that recreates each table."""
    if connection.dialect.name == "sqlite":
        return set()
    query = (
        "SELECT table_name, create_time FROM information_schema.tables "
        "WHERE table_schema = DATABASE() AND table_type = 'BASE TABLE'"
    )
    return set(map(tuple, connection.exec_driver_sql(query)))


def find_next_day(connection: Connection, first_day: date, last_day: date) -> date | None:
    """Return the first day in the inclusive range that has a sale, a correction or a total."""
    days = (
        connection.scalar(
            select(func.min(table.c.day)).where(table.c.day.between(first_day, last_day))
        )
        for table in (sales, time_corrections, *_KEY_COLUMNS)
    )
    return min(filter(None, days), default=None)


def _increment_rows(connection: Connection, table: Table, rows: Iterable[dict[str, Any]]) -> None:
    # Every server locks these rows in key order, which prevents deadlocks.
    sorted_rows = sorted(rows, key=lambda row: [row[column] for column in _KEY_COLUMNS[table]])
    for row in sorted_rows:
        row["minor_per_major"] = 10 ** get_currency(row["currency"]).digits
        if "name" not in table.c:
            del row["name"]
    upsert_rows(
        connection,
        table,
        sorted_rows,
        replace_columns=["name"] if "name" in table.c else [],
        increment_columns=TOTAL_COLUMNS,
    )


def _find_differences(
    connection: Connection, table: Table, first_day: date, last_day: date
) -> list[dict[str, Any]]:
    """Return the increments that would make `table` equal to the sales of the date range."""
    key_columns = _KEY_COLUMNS[table]
    negated_totals = select(
        *(table.c[column] for column in key_columns),
        table.c.get("name", table.c.currency),
        *(-table.c[column] for column in TOTAL_COLUMNS),
    ).where(table.c.day.between(first_day, last_day))
    sale_terms = _select_sale_terms(table, first_day, last_day)
    columns = union_all(*sale_terms, negated_totals).subquery().c
    keys = [columns[column] for column in key_columns]
    sums = [func.sum(columns[column]) for column in TOTAL_COLUMNS]
    query = (
        select(*keys, func.max(columns.name), *sums)
        .group_by(*keys)
        .having(or_(*(total != 0 for total in sums)))
    )
    return [
        dict(zip((*key_columns, "name"), row, strict=False))
        | dict(zip(TOTAL_COLUMNS, map(int, row[-len(TOTAL_COLUMNS) :]), strict=True))
        for row in connection.execute(query)
    ]


def _select_sale_terms(
    table: Table, first_day: date, last_day: date, cutoff: datetime | None = None
) -> list[Select[Any]]:
    """Return queries for what each sale booked to the date range contributes to `table`.

    This is the SQL form of `add_to_totals` after `apply_corrections`. With a `cutoff`, a local
    time, only the earlier part of the day counts.
    """
    is_by_piece = sales.c.unit.in_([unit.value for unit in Unit if unit.is_by_piece])
    amounts: list[ColumnElement[Any]] = [
        case((sales.c.voids.is_(None), 1), else_=-1).label("items"),
        case((is_by_piece, sales.c["count"]), else_=0).label("pieces"),
        case((is_by_piece, 0), else_=func.round(sales.c.net_g * 1000)).label("net_mg"),
        (sales.c.total_minor - sales.c.saving_minor).label("total_minor"),
    ]
    key_columns = _KEY_COLUMNS[table]
    is_counted = ~is_counted_as_takings() if table is unpaid_totals else is_counted_as_takings()

    def select_terms(booking: Table) -> Select[Any]:
        keys = ((booking if name in ("day", "hour") else sales).c[name] for name in key_columns)
        is_in_range: ColumnElement[bool] = booking.c.day.between(first_day, last_day)
        if cutoff:
            hour = booking.c.hour
            is_in_range &= (hour <= cutoff.hour) & (
                (hour < cutoff.hour) | (booking.c.sold_at <= cutoff)
            )
        return select(*keys, sales.c.name, *amounts).where(is_in_range, is_counted)

    correction, other = time_corrections.c, time_corrections.alias("other").c
    is_superseded = exists().where(
        other.corrects == correction.corrects,
        tuple_(other.uptime_ms, other.id) > tuple_(correction.uptime_ms, correction.id),
    )
    is_corrected = exists().where(other.corrects == func.coalesce(sales.c.voids, sales.c.id))
    corrected_terms = select_terms(time_corrections).where(~is_superseded)
    return [
        select_terms(sales).where(~is_corrected),
        corrected_terms.where(sales.c.id == correction.corrects, sales.c.voids.is_(None)),
        corrected_terms.where(sales.c.voids == correction.corrects),
    ]
