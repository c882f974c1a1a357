"""Assigns incoming records to a day and hour in the shop's time zone."""

from collections.abc import Sequence
from datetime import date, datetime, tzinfo
from typing import Any

from sqlalchemy import Connection, select

from kiosk.domain.sale_record import MIN_DAY, SaleRecord
from kiosk.storage.shop.tables import sales


def compute_booking(sold_at: datetime, zone: tzinfo) -> dict[str, Any]:
    """Return the `day` and `hour` fields for `sold_at` in `zone`."""
    local_time = sold_at.astimezone(zone)
    return {"day": max(local_time.date(), MIN_DAY), "hour": local_time.hour}


def book_sales(
    connection: Connection, new_sales: Sequence[SaleRecord], zone: tzinfo | None
) -> list[SaleRecord]:
    """Return `new_sales` with `day` and `hour` in `zone`; None keeps the sender's.

    A sale and its void share the booking of whichever arrives first, so that they always net out.
    """
    query = select(sales.c.id, sales.c.voids, sales.c.day, sales.c.hour)
    ids_by_column = {
        "voids": [sale.id for sale in new_sales if not sale.voids],
        "id": [sale.voids for sale in new_sales if sale.voids],
    }
    bookings: dict[str, dict[str, date | int]] = {
        row.voids or row.id: {"day": row.day, "hour": row.hour}
        for column, ids in ids_by_column.items()
        if ids
        for row in connection.execute(query.where(sales.c[column].in_(ids)))
    }
    booked_sales = []
    for sale in new_sales:
        sent_booking: dict[str, date | int] = {"day": sale.day, "hour": sale.hour}
        booking = compute_booking(sale.sold_at, zone) if zone and not sale.voids else sent_booking
        booking = bookings.setdefault(sale.voids or sale.id, booking)
        booked_sales.append(sale if booking == sent_booking else sale.model_copy(update=booking))
    return booked_sales
