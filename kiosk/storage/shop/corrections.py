"""Stores and reads the records that correct the times of sales."""

from collections.abc import Collection, Sequence
from contextlib import closing
from datetime import date
from typing import Any

from sqlalchemy import Connection, insert, select

from kiosk.domain.time_correction import TimeCorrection
from kiosk.storage.shop.tables import sales, time_corrections
from kiosk.storage.shop.totals import rebuild_totals

RESTORE_BATCH_SIZE = 500


def list_corrections(connection: Connection, sale_ids: Collection[str]) -> list[TimeCorrection]:
    """Return every correction of the sales and voids in `sale_ids`."""
    if not sale_ids:
        return []
    query = select(time_corrections).where(time_corrections.c.corrects.in_(sale_ids))
    return [TimeCorrection.model_validate(row) for row in connection.execute(query)]


def find_sales_and_voids(connection: Connection, sale_ids: Collection[str]) -> list[Any]:
    """Return the rows of the sales in `sale_ids` and of their voids, in insertion order."""
    # Separate, simple conditions, so that MySQL uses an index for each.
    sale_rows = connection.execute(select(sales).where(sales.c.id.in_(sale_ids))).all()
    void_rows = connection.execute(select(sales).where(sales.c.voids.in_(sale_ids))).all()
    rows = [*(row for row in sale_rows if not row.voids), *void_rows]
    return sorted(rows, key=lambda row: row.number)


def find_correction_ids(connection: Connection, record_ids: Collection[str]) -> set[str]:
    """Return those of `record_ids` that are IDs of stored corrections."""
    if not record_ids:
        return set()
    id_column = time_corrections.c.id
    return set(connection.scalars(select(id_column).where(id_column.in_(record_ids))))


def restore_corrections(source: Connection, target: Connection) -> None:
    """Insert the corrections of the backup `source` that `target` lacks."""
    with closing(source.execute(select(time_corrections))) as result:
        for rows in result.partitions(RESTORE_BATCH_SIZE):
            stored_ids = find_correction_ids(target, [row.id for row in rows])
            missing_rows = (row for row in rows if row.id not in stored_ids)
            insert_corrections(target, [TimeCorrection.model_validate(row) for row in missing_rows])


def insert_corrections(connection: Connection, corrections: Sequence[TimeCorrection]) -> None:
    """Insert `corrections`, which must be new, and move their sales' amounts in the totals."""
    if not corrections:
        return
    connection.execute(insert(time_corrections), [dict(correction) for correction in corrections])
    sale_ids = {correction.corrects for correction in corrections}
    days: set[date] = {row.day for row in find_sales_and_voids(connection, sale_ids)}
    days.update(correction.day for correction in list_corrections(connection, sale_ids))
    for day in sorted(days):
        rebuild_totals(connection, day, day)
