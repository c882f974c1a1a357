"""Queries for individual sales in the shop database."""

from collections.abc import Iterator, Mapping, Sequence
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from itertools import chain
from typing import Any

from sqlalchemy import Connection, Table, exists, func, select, true

from kiosk.domain.catalogue import Unit
from kiosk.domain.multi_buy import MultiBuy
from kiosk.domain.price_row import format_canonical_decimal
from kiosk.domain.review_flag import parse_flag
from kiosk.domain.sale import Line, Sale
from kiosk.domain.sale_record import SaleRecord
from kiosk.domain.time_correction import apply_corrections
from kiosk.storage.shop.corrections import find_sales_and_voids, list_corrections
from kiosk.storage.shop.database import ShopDatabase
from kiosk.storage.shop.tables import sales, time_corrections
from kiosk.storage.shop.totals import find_next_day

CORRECTED_PAGE_SIZE = 500
MAX_CLOCK_SKEW = timedelta(hours=1)


def list_latest_sales(
    connection: Connection, limit: int, now: datetime | None = None
) -> list[Sale]:
    """Return the `limit` latest sales and voids by corrected time, newest first.

    A sale dated more than MAX_CLOCK_SKEW after `now` is omitted, or it would stay first.
    """
    cutoff = (now or datetime.now(UTC)) + MAX_CLOCK_SKEW
    # A void is stored under its sale's day, so the latest insertions are candidates too.
    inserted_query = select(sales.c.id).order_by(sales.c.number.desc()).limit(limit)
    sale_ids = {
        *connection.scalars(inserted_query),
        *_list_latest_ids(connection, sales, "id", cutoff, 2 * limit),
        *_list_latest_ids(connection, time_corrections, "corrects", cutoff, limit),
    }
    rows = connection.execute(select(sales).where(sales.c.id.in_(sale_ids))).all()
    rows = sorted(rows, key=lambda row: -row.number)
    candidates = [sale for sale in load_corrected_sales(connection, rows) if sale.sold_at <= cutoff]
    return sorted(candidates, key=lambda sale: sale.sold_at, reverse=True)[:limit]


def _list_latest_ids(
    connection: Connection, table: Table, id_column: str, cutoff: datetime, limit: int
) -> list[str]:
    """Read one day at a time, newest first, because `day` is indexed and `sold_at` is not."""
    sale_ids: list[str] = []
    day = cutoff.date() + timedelta(2)
    for _ in range(limit):
        day = connection.scalar(select(func.max(table.c.day)).where(table.c.day < day))
        if day is None or len(sale_ids) >= limit:
            break
        query = select(table.c[id_column]).where(table.c.day == day, table.c.sold_at <= cutoff)
        sale_ids += connection.scalars(query.order_by(table.c.sold_at.desc()).limit(limit))
    return sale_ids


def iter_sales(
    database: ShopDatabase, first_day: date, last_day: date, page_size: int = 5000
) -> Iterator[Sale]:
    """Yield the sales from `first_day` to `last_day` inclusive, by corrected day.

    Reads `page_size` rows per query to bound memory, and holds no connection while yielding.
    """
    day = first_day
    while day <= last_day:
        with database.connect() as connection:
            next_day = find_next_day(connection, day, last_day)
        if next_day is None:
            return
        for page in chain(
            _iter_stored_pages(database, next_day, page_size),
            _iter_corrected_pages(database, next_day),
        ):
            yield from (sale for sale in page if sale.day == next_day)
        day = next_day + timedelta(1)


def count_sales_in_doubt(connection: Connection, first_day: date, last_day: date) -> int:
    """Return the number of sales in the date range that have an untrusted, uncorrected time."""
    query = select(func.count()).where(
        sales.c.time_in_doubt == true(),
        sales.c.day.between(first_day, last_day),
        sales.c.voids.is_(None),
        ~exists().where(time_corrections.c.corrects == sales.c.id),
    )
    return connection.scalar(query) or 0


def load_corrected_sales(connection: Connection, rows: Sequence[Any]) -> list[Sale]:
    """Convert `rows` of the `sales` table, and apply their time corrections."""
    sale_ids = {sale_id for row in rows for sale_id in (row.id, row.voids) if sale_id}
    return apply_corrections(map(row_to_sale, rows), list_corrections(connection, sale_ids))


def _iter_stored_pages(database: ShopDatabase, day: date, page_size: int) -> Iterator[list[Sale]]:
    """Yield the records that are stored under `day`, in insertion order."""
    query = select(sales).where(sales.c.day == day).order_by(sales.c.number).limit(page_size)
    last_number = 0
    while True:
        with database.connect() as connection:
            rows = connection.execute(query.where(sales.c.number > last_number)).all()
            page = load_corrected_sales(connection, rows)
        yield page
        if len(rows) < page_size:
            return
        last_number = rows[-1].number


def _iter_corrected_pages(database: ShopDatabase, day: date) -> Iterator[list[Sale]]:
    """Yield the sales and voids that are stored under another day and corrected to `day`."""
    query = select(time_corrections.c.corrects).where(time_corrections.c.day == day)
    with database.connect() as connection:
        sale_ids = list(
            dict.fromkeys(connection.scalars(query.order_by(time_corrections.c.sold_at)))
        )
    for start in range(0, len(sale_ids), CORRECTED_PAGE_SIZE):
        with database.connect() as connection:
            rows = find_sales_and_voids(connection, sale_ids[start : start + CORRECTED_PAGE_SIZE])
            page = load_corrected_sales(connection, [row for row in rows if row.day != day])
        yield page


def row_to_sale(row: Any) -> Sale:
    values = row._asdict()
    line = Line(
        plu=values["plu"],
        name=values["name"],
        unit=Unit(values["unit"]),
        unit_price=values["unit_price_minor"],
        net_g=Decimal(format_canonical_decimal(values["net_g"])),
        tare_g=Decimal(format_canonical_decimal(values["tare_g"])),
        count=values["count"],
        total=values["total_minor"],
        currency=values["currency"],
        on_offer=values["on_offer"],
        model=values["model"],
        flag=parse_flag(values["flag"]),
        vat_rate=None if row.vat_rate is None else Decimal(format_canonical_decimal(row.vat_rate)),
        multi_buy=row.multi_buy_count and MultiBuy(row.multi_buy_count, row.multi_buy_price_minor),
    )
    header = (row.id, row.kiosk, row.sequence, row.sold_at, row.day, row.hour)
    return Sale(*header, line, row.voids, row.time_in_doubt, row.order_code, row.saving_minor)


def row_to_record(row: Mapping[Any, Any]) -> SaleRecord:
    names = ("unit_price", "total", "saving", "multi_buy_price")
    return SaleRecord.model_validate({**row, **{name: row[f"{name}_minor"] for name in names}})
