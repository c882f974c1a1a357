"""The append-only journal of this kiosk's sales and orders, and the shop database's outbox."""

import json
import re
import sqlite3
import uuid
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from datetime import date, datetime, timedelta
from typing import Any, NamedTuple

from kiosk.domain.order import Order, group_orders
from kiosk.domain.order_code import CODE_PATTERN, format_order_code, get_code_range
from kiosk.domain.order_event import OrderEvent, OrderStatus
from kiosk.domain.payment import PaymentMethod
from kiosk.domain.sale import Line, Sale, derive_void_id
from kiosk.domain.sale_record import SaleRecord, to_record
from kiosk.domain.time_correction import ClockStamp, TimeCorrection, apply_corrections
from kiosk.storage.local.database import LocalDatabase
from kiosk.util.errors import KioskError
from kiosk.util.message import Message

JournalEntry = tuple[str, str, int, str]
"""A journal row: sale ID, ISO date, total in minor units and JSON record."""

_JSON_ARRAY = "(SELECT value FROM json_each(?))"
_SELECT_ORDER_RECORDS = f"SELECT record FROM journal_orders WHERE order_code IN {_JSON_ARRAY}"


class StampedSale(NamedTuple):
    journal_sequence: int
    sale: Sale | None
    """None if the record is corrupt."""
    uptime_ms: int


@dataclass(frozen=True, slots=True)
class JournalBatch:
    previous_id: str | None
    """ID of the record that precedes `records`, which the shop database should already contain."""
    records: list[Any]
    last_sequence: int


class Journal:
    def __init__(self, database: LocalDatabase, kiosk_id: str) -> None:
        self._database = database
        self._kiosk_id = kiosk_id

    def record_sale(
        self,
        line: Line,
        now: datetime,
        stamp: ClockStamp | None = None,
        is_in_doubt: bool = False,
        order_code: str | None = None,
    ) -> Sale:
        """Commit a sale of `line` and return it. `now` must be in the shop's time zone.

        `stamp` allows a later correction of `now`, and `is_in_doubt` marks `now` as untrusted.
        Raises KioskError unless the order `order_code` is new or open.
        """
        with self._database.begin_transaction() as cursor:
            header = (str(uuid.uuid4()), self._kiosk_id, _get_last_sequence(cursor) + 1)
            sale = Sale(*header, now, now.date(), now.hour, line, time_in_doubt=is_in_doubt)
            sale = replace(sale, order_code=order_code)
            if order := _find_order(cursor, order_code):
                if order.events:
                    raise KioskError(f"order {order.code} is {order.status}; start a new one")
                sale = replace(sale, saving=order.compute_added_saving(line))
            _append_sale(cursor, sale, stamp)
        return sale

    def void_sale(
        self,
        sale_id: str,
        now: datetime,
        stamp: ClockStamp | None = None,
        is_in_doubt: bool = False,
    ) -> Sale:
        """Commit and return the void of `sale_id`; raise KioskError if it is unknown or voided."""
        with self._database.begin_transaction() as cursor:
            sale = _find_sale(cursor, sale_id)
            if sale is None or sale.voids:
                raise KioskError(
                    Message("this kiosk made no sale {sale_id}; choose one from its list").format(
                        sale_id=sale_id
                    )
                )
            void = sale.create_void(self._kiosk_id, _get_last_sequence(cursor) + 1, now)
            if _find_sale(cursor, void.id):
                raise KioskError(
                    Message("that sale has already been voided; nothing more is needed").format()
                )
            void = replace(void, time_in_doubt=is_in_doubt)
            if order := _find_order(cursor, sale.order_code):
                void = replace(void, saving=order.compute_removed_saving(sale_id))
            _append_sale(cursor, void, stamp)
        return void

    def record_order_event(
        self,
        order_code: str,
        status: OrderStatus,
        method: PaymentMethod | None,
        tendered: int | None,
        now: datetime,
    ) -> Order:
        """Commit an event unless the order is paid, and return the order.

        Raises KioskError if it is unknown, or would be paid twice.
        """
        with self._database.begin_transaction() as cursor:
            order, code = _find_order(cursor, order_code), format_order_code(order_code)
            if order is None:
                raise KioskError(Message("this kiosk has no order {code}").format(code=code))
            if order.status is OrderStatus.PAID:
                if status is not OrderStatus.PAID:
                    return order
                message = Message("order {code} is already paid; nothing more is needed")
                raise KioskError(message.format(code=code))
            event = OrderEvent(
                id=str(uuid.uuid4()),
                kiosk=self._kiosk_id,
                sequence=_get_last_sequence(cursor) + 1,
                order_code=order_code,
                status=status,
                method=method,
                amount=order.total,
                tendered=tendered,
                occurred_at=now,
                day=now.date(),
            )
            _append_record(cursor, event.model_dump(mode="json"))
        return replace(order, events=(*order.events, event))

    def record_corrections(self, true_times: Mapping[str, datetime], stamp: ClockStamp) -> None:
        """Commit a correction for each sale ID in `true_times`, which are in the shop's zone."""
        with self._database.begin_transaction() as cursor:
            for sale_id, sold_at in true_times.items():
                correction = TimeCorrection(
                    id=str(uuid.uuid4()),
                    kiosk=self._kiosk_id,
                    sequence=_get_last_sequence(cursor) + 1,
                    corrects=sale_id,
                    uptime_ms=stamp.uptime_ms,
                    sold_at=sold_at,
                    day=sold_at.date(),
                    hour=sold_at.hour,
                )
                _append_record(cursor, correction.model_dump(mode="json"))

    def list_sales(self, day: date) -> list[Sale]:
        """Return the corrected sales and voids of `day` in order, omitting corrupt records."""
        with self._database.connect() as cursor:
            query = "SELECT sequence, record, corrects FROM journal_fields WHERE day = ?"
            rows = cursor.execute(query, (day.isoformat(),)).fetchall()
            corrected_ids = [str(corrects) for _, _, corrects in rows if corrects]
            query = f"SELECT sequence, record, NULL FROM journal WHERE id IN {_JSON_ARRAY}"
            record_ids = [*corrected_ids, *map(derive_void_id, corrected_ids)]
            rows += cursor.execute(query, (json.dumps(record_ids),))
            records = {sequence: record for sequence, record, corrects in rows if not corrects}
            parsed_sales = (_parse_sale(records[sequence]) for sequence in sorted(records))
            sales = _correct_sales(cursor, list(filter(None, parsed_sales)))
        return [sale for sale in sales if sale.day == day]

    def list_voids_around(self, day: date) -> list[Sale]:
        """Return the voids that were made on `day` in any time zone, whichever day they net."""
        query = "SELECT record FROM journal_orders WHERE total < 0 AND sold_at BETWEEN ? AND ?"
        bounds = [(day + timedelta(offset)).isoformat() for offset in (-1, 2)]
        with self._database.connect() as cursor:
            return _load_sales(cursor, query, *bounds)

    def list_order_events(self, order_codes: Collection[str | None]) -> list[OrderEvent]:
        with self._database.connect() as cursor:
            return _load_order_events(cursor, order_codes)

    def find_orders(self, code_prefix: str) -> list[Order]:
        """Return the orders whose code starts with `code_prefix`, newest first."""
        return self._query_orders("order_code BETWEEN ? AND ?", *get_code_range(code_prefix))

    def list_orders(self, day: date, first_declared_day: date) -> list[Order]:
        """Return the orders of `day`, and those since `first_declared_day` that are declared."""
        condition = """day >= ? AND (day = ? OR status = 'declared' AND NOT EXISTS (
            SELECT 1 FROM journal_orders AS other
            WHERE other.order_code = journal_orders.order_code
                AND other.status IN ('paid', 'rejected')))"""
        return self._query_orders(condition, first_declared_day.isoformat(), day.isoformat())

    def list_unpaid_codes(self, record_count: int, limit: int) -> list[str]:
        """Return the codes of unpaid orders with an event in the last `record_count` records.

        Declared orders come first, so that `limit` omits the oldest of the others.
        """
        query = """SELECT order_code FROM journal_orders
            WHERE sequence > (SELECT MAX(sequence) FROM journal) - ? AND total = 0 AND status > ''
            GROUP BY +order_code HAVING NOT MAX(status = 'paid')
            ORDER BY MAX(status = 'declared') DESC, MAX(sequence) DESC LIMIT ?"""
        with self._database.connect() as cursor:
            codes = cursor.execute(query, (record_count, limit)).fetchall()
        return [code for (code,) in codes if re.fullmatch(CODE_PATTERN, str(code))]

    def list_latest_orders(self, record_count: int) -> list[Order]:
        """Return this kiosk's orders that have one of the last `record_count` records."""
        condition = "sequence > (SELECT MAX(sequence) FROM journal) - ?"
        orders = self._query_orders(condition, record_count)
        return [order for order in orders if order.sales[0].kiosk == self._kiosk_id]

    def _query_orders(self, condition: str, *parameters: object) -> list[Order]:
        """Return the orders that have a record that satisfies the SQL `condition`."""
        query = f"SELECT order_code FROM journal_orders WHERE {condition}"
        with self._database.connect() as cursor:
            return _load_orders(cursor, {code for (code,) in cursor.execute(query, parameters)})

    def list_stamped_sales(
        self, boot_id: str, after_sequence: int, limit: int
    ) -> list[StampedSale]:
        """Return up to `limit` corrected sales and voids that have a clock stamp from `boot_id`."""
        query = (
            "SELECT sequence, record, CAST(json_extract(record, '$.uptime_ms') AS INTEGER) "
            "FROM journal_fields WHERE boot_id = ? AND sequence > ? ORDER BY sequence LIMIT ?"
        )
        with self._database.connect() as cursor:
            rows = cursor.execute(query, (boot_id, after_sequence, limit)).fetchall()
            sales = {
                row[0]: sale for row in rows if row[2] is not None and (sale := _parse_sale(row[1]))
            }
            sales = dict(zip(sales, _correct_sales(cursor, list(sales.values())), strict=True))
        return [
            StampedSale(sequence, sales.get(sequence), uptime_ms) for sequence, _, uptime_ms in rows
        ]

    @property
    def final_time_sequence(self) -> int:
        """The sequence number up to which times have been checked against network time."""
        return int(self._database.get_metadata("times_final") or 0)

    def mark_times_final(self, sequence: int) -> None:
        self._database.set_metadata(times_final=str(sequence))

    @property
    def delivered_sequence(self) -> int:
        """The sequence number up to which the shop database has acknowledged every record."""
        return int(self._database.get_metadata("delivered") or 0)

    def mark_delivered(self, sequence: int) -> None:
        self._database.set_metadata(delivered=str(sequence))

    def count_pending(self) -> int:
        """Return the number of records that have not been acknowledged."""
        with self._database.connect() as cursor:
            return max(0, _get_last_sequence(cursor) - self.delivered_sequence)

    def read_batch(self, after_sequence: int, limit: int) -> JournalBatch:
        """Return up to `limit` records whose sequence numbers exceed `after_sequence`."""
        with self._database.connect() as cursor:
            query = "SELECT id FROM journal WHERE sequence <= ? ORDER BY sequence DESC LIMIT 1"
            previous_row = cursor.execute(query, (after_sequence,)).fetchone()
            query = "SELECT sequence, id, record FROM journal WHERE sequence > ? ORDER BY 1 LIMIT ?"
            rows = cursor.execute(query, (after_sequence, limit)).fetchall()
        return JournalBatch(
            previous_id=previous_row[0] if previous_row else None,
            records=[decode_record(sale_id, record_json) for _, sale_id, record_json in rows],
            last_sequence=rows[-1][0] if rows else after_sequence,
        )


def import_entries(database: LocalDatabase, entries: Iterable[JournalEntry]) -> None:
    """Append the `entries` that are missing from the journal, and mark every record undelivered."""
    with database.begin_transaction() as cursor:
        cursor.executemany("INSERT OR IGNORE INTO journal VALUES (NULL, ?, ?, ?, ?)", entries)
        cursor.execute("DELETE FROM notes WHERE name IN ('delivered', 'times_final')")


def _get_last_sequence(cursor: sqlite3.Cursor) -> int:
    return int(cursor.execute("SELECT COALESCE(MAX(sequence), 0) FROM journal").fetchone()[0])


def _append_sale(cursor: sqlite3.Cursor, sale: Sale, stamp: ClockStamp | None) -> None:
    _append_record(cursor, to_record(sale) | (asdict(stamp) if stamp else {}))


def _append_record(cursor: sqlite3.Cursor, record: dict[str, Any]) -> None:
    record_json = json.dumps(record, separators=(",", ":"))
    cursor.execute(
        "INSERT INTO journal VALUES (?, ?, ?, ?, ?)",
        (record["sequence"], record["id"], record["day"], record.get("total", 0), record_json),
    )


def _correct_sales(cursor: sqlite3.Cursor, sales: list[Sale]) -> list[Sale]:
    sale_ids = [sale_id for sale in sales for sale_id in (sale.id, sale.voids) if sale_id]
    query = f"SELECT record FROM journal_fields WHERE corrects IN {_JSON_ARRAY}"
    corrections = []
    for (record_json,) in cursor.execute(query, (json.dumps(sale_ids),)).fetchall():
        with suppress(ValueError):
            corrections.append(TimeCorrection.model_validate_json(record_json))
    return apply_corrections(sales, corrections)


def _find_sale(cursor: sqlite3.Cursor, sale_id: str) -> Sale | None:
    row = cursor.execute("SELECT record FROM journal WHERE id = ?", (sale_id,)).fetchone()
    return _parse_sale(row[0]) if row else None


def _find_order(cursor: sqlite3.Cursor, order_code: str | None) -> Order | None:
    return next(iter(_load_orders(cursor, [order_code])), None) if order_code else None


def _load_orders(cursor: sqlite3.Cursor, order_codes: Collection[str]) -> list[Order]:
    """Return the orders in `order_codes`, newest first, omitting corrupt records."""
    query = f"{_SELECT_ORDER_RECORDS} AND status IS NULL ORDER BY +sequence"
    sales = _load_sales(cursor, query, json.dumps([*order_codes]))
    return list(reversed(group_orders(sales, _load_order_events(cursor, order_codes)).values()))


def _load_order_events(
    cursor: sqlite3.Cursor, order_codes: Collection[str | None]
) -> list[OrderEvent]:
    query = f"{_SELECT_ORDER_RECORDS} AND status IS NOT NULL"
    events = []
    for (record_json,) in cursor.execute(query, (json.dumps([*order_codes]),)).fetchall():
        with suppress(ValueError):
            events.append(OrderEvent.model_validate_json(record_json))
    return events


def _load_sales(cursor: sqlite3.Cursor, query: str, *parameters: object) -> list[Sale]:
    """Return the corrected sales and voids among the records that `query` selects."""
    rows = cursor.execute(query, parameters).fetchall()
    return _correct_sales(cursor, [sale for (record,) in rows if (sale := _parse_sale(record))])


def _parse_sale(record_json: str) -> Sale | None:
    """Return None for a corrupt record; the back office's review queue reports it."""
    try:
        return SaleRecord.model_validate_json(record_json).to_sale()
    except ValueError:
        return None


def decode_record(sale_id: str, record_json: str) -> Any:
    """Return the JSON object to send for a record.

    A corrupt record is wrapped and still sent, so that it is stored as rejected and does not
    block later records.
    """
    try:
        return {**json.loads(record_json), "id": sale_id}
    except (ValueError, TypeError):
        return {"id": sale_id, "damaged": str(record_json)[:1000]}
