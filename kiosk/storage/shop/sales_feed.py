"""Numbers sales in commit order, so that a reader who resumes after a number never skips one.

AUTO_INCREMENT does not: a transaction can commit after another that took a higher number.
"""

import hashlib
import secrets
from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Any

from sqlalchemy import Connection, func, insert, select

from kiosk.domain.sale import Sale
from kiosk.storage.shop.sales import load_corrected_sales
from kiosk.storage.shop.shop_settings import save_setting
from kiosk.storage.shop.tables import sales
from kiosk.util.errors import KioskError

START_CURSOR = "0-0"
CURSOR_PATTERN = "^[0-9]{1,18}-[0-9a-f]{1,16}$"


class InvalidCursorError(KioskError):
    """The database no longer has the row that a cursor refers to."""


def lock_sales(connection: Connection) -> None:
    """Serialise this transaction with every other that stores sales. Call it before any read.

    The row is changed and not merely locked, because Galera detects conflicts only between writes.
    """
    save_setting(connection, "sales_lock", secrets.token_hex(8))


def insert_sale_rows(connection: Connection, rows: Sequence[dict[str, Any]]) -> None:
    """Insert `rows` with the next numbers. Requires `lock_sales`."""
    last_number = connection.scalar(select(func.max(sales.c.number))) or 0
    received_at = datetime.now(UTC)
    numbered_rows = [
        row | {"number": number, "received_at": received_at}
        for number, row in enumerate(rows, last_number + 1)
    ]
    connection.execute(insert(sales), numbered_rows)


def read_sales_after(
    connection: Connection, cursor: str, limit: int
) -> tuple[list[Sale], str, bool]:
    """Return up to `limit` sales after `cursor`, the next cursor, and whether more are stored.

    `cursor` must match CURSOR_PATTERN. Raises InvalidCursorError if its row has been lost.
    """
    number = int(cursor.partition("-")[0])
    # One statement, so that the cursor's row and the page come from one snapshot.
    query = select(sales).where(sales.c.number >= number).order_by(sales.c.number)
    rows = list(connection.execute(query.limit(limit + 2)))
    if cursor != START_CURSOR and not (rows and _build_cursor(rows.pop(0)) == cursor):
        raise InvalidCursorError(
            f"the sale at cursor {cursor} is not in this database, which may have been restored "
            "from a backup; start again without a cursor, and skip the ids that you have"
        )
    page = rows[:limit]
    next_cursor = _build_cursor(page[-1]) if page else cursor
    return load_corrected_sales(connection, page), next_cursor, len(rows) > limit


def _build_cursor(row: Any) -> str:
    """After a restore, a resent sale can get its old number with other sales before it.

    It cannot get its old `received_at`, so the digest identifies the row and all that precede it.
    """
    digest = hashlib.sha256(f"{row.id} {row.received_at}".encode()).hexdigest()
    return f"{row.number}-{digest[:16]}"
