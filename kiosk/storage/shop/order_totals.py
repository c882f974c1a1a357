"""Books sales to the takings or to the unpaid totals, and moves them as their orders change."""

from collections.abc import Sequence
from contextlib import closing

from sqlalchemy import Connection, select

from kiosk.domain.order_event import OrderEvent
from kiosk.domain.sale_record import SaleRecord
from kiosk.domain.time_correction import select_latest_corrections
from kiosk.storage.shop.corrections import RESTORE_BATCH_SIZE, list_corrections
from kiosk.storage.shop.order_events import (
    find_event_ids,
    find_takings_codes,
    insert_event_rows,
    row_to_event,
)
from kiosk.storage.shop.sales import row_to_record
from kiosk.storage.shop.tables import order_events, sales
from kiosk.storage.shop.totals import add_to_totals


def add_sales_to_totals(connection: Connection, records: list[SaleRecord], sign: int = 1) -> None:
    """Add `records`, or subtract them if `sign` is -1, by their orders' stored statuses."""
    # After a restore, a correction or an order event can arrive before its sale.
    sale_ids = {sale.voids or sale.id for sale in records}
    corrections = select_latest_corrections(list_corrections(connection, sale_ids))
    order_codes = {sale.order_code for sale in records if sale.order_code}
    takings_codes = {None, *find_takings_codes(connection, order_codes)}
    booked_sales = [
        sale.model_copy(update={"day": correction.day, "hour": correction.hour})
        if (correction := corrections.get(sale.voids or sale.id))
        else sale
        for sale in records
    ]
    for is_takings in (True, False):
        group = [sale for sale in booked_sales if (sale.order_code in takings_codes) == is_takings]
        add_to_totals(connection, group, is_takings, sign)


def insert_order_events(connection: Connection, events: Sequence[OrderEvent]) -> None:
    """Insert `events`, which must be new, and book their orders' stored sales again."""
    if not events:
        return
    query = select(sales).where(sales.c.order_code.in_({event.order_code for event in events}))
    records = [row_to_record(row) for row in connection.execute(query).mappings()]
    add_sales_to_totals(connection, records, sign=-1)
    insert_event_rows(connection, events)
    add_sales_to_totals(connection, records)


def restore_order_events(source: Connection, target: Connection) -> None:
    """Insert the order events of the backup `source` that `target` lacks."""
    with closing(source.execute(select(order_events))) as result:
        for rows in result.mappings().partitions(RESTORE_BATCH_SIZE):
            stored_ids = find_event_ids(target, [row["id"] for row in rows])
            events = [row_to_event(row) for row in rows if row["id"] not in stored_ids]
            insert_order_events(target, events)
