"""Idempotent insertion of a journal's records into the shop database."""

import hashlib
import json
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime, tzinfo
from enum import StrEnum
from typing import Any

from pydantic import ValidationError
from sqlalchemy import Connection, select

from kiosk.domain.order_event import OrderEvent
from kiosk.domain.sale_record import ID_PATTERN, SaleRecord
from kiosk.domain.time_correction import TimeCorrection
from kiosk.storage.shop.booking import book_sales, compute_booking
from kiosk.storage.shop.corrections import find_correction_ids, insert_corrections
from kiosk.storage.shop.database import ShopDatabase
from kiosk.storage.shop.order_events import find_event_ids
from kiosk.storage.shop.order_totals import add_sales_to_totals, insert_order_events
from kiosk.storage.shop.retry import retry_transient_errors
from kiosk.storage.shop.sales import row_to_record
from kiosk.storage.shop.sales_feed import insert_sale_rows, lock_sales
from kiosk.storage.shop.tables import rejected_sales, reviews, sales
from kiosk.storage.shop.upsert import upsert_rows


class IngestStatus(StrEnum):
    """Every status means that the record is persisted, so the kiosk need not resend it."""

    STORED = "stored"
    DUPLICATE = "duplicate"
    CONFLICT = "conflict"
    REJECTED = "rejected"


@dataclass(frozen=True, slots=True)
class SalesBatch:
    sent_by: str
    previous_id: str | None
    """ID of the last record acknowledged to the kiosk `sent_by`."""
    records: Sequence[Any]


@dataclass(slots=True)
class IngestResult:
    has_gap: bool = False
    """True if the database lacks `previous_id`: it has lost records, and the batch was skipped."""
    statuses: list[IngestStatus] = field(default_factory=list)
    stored_records: list[SaleRecord] = field(default_factory=list)


@dataclass(frozen=True, slots=True)
class _ParsedRecord:
    raw_record: Any
    id: str | None
    digest: str
    sale: SaleRecord | None
    """None if `raw_record` is invalid, or is a correction or an order event."""
    rejection_reason: str = "another sale already has this id"
    correction: TimeCorrection | None = None
    order_event: OrderEvent | None = None


@retry_transient_errors
def ingest_sales(
    database: ShopDatabase, batches: Sequence[SalesBatch], zone: tzinfo | None = None
) -> list[IngestResult]:
    """Store `batches` in one transaction, and return one result per batch after it commits.

    `zone` is the shop's time zone, which decides each sale's day and hour; None keeps the sender's.
    """
    parsed_batches = [[_parse_record(record) for record in batch.records] for batch in batches]
    with database.begin_transaction() as connection:
        if any(parsed_batches):
            lock_sales(connection)
        return _store_batches(connection, batches, parsed_batches, zone)


def restore_sale_rows(connection: Connection, rows: Sequence[dict[str, Any]]) -> None:
    """Insert the missing `rows` of a backup's `sales` table, preserving their digests."""
    lock_sales(connection)
    sale_ids = [row["id"] for row in rows]
    existing_ids = set(connection.scalars(select(sales.c.id).where(sales.c.id.in_(sale_ids))))
    if missing_rows := [row for row in rows if row["id"] not in existing_ids]:
        insert_sale_rows(connection, missing_rows)
        _update_derived_tables(connection, [row_to_record(row) for row in missing_rows])


def _parse_record(raw_record: Any) -> _ParsedRecord:
    try:
        if isinstance(raw_record, dict) and "corrects" in raw_record:
            correction = TimeCorrection.model_validate(raw_record)
            return _ParsedRecord(raw_record, correction.id, "", None, correction=correction)
        if isinstance(raw_record, dict) and "status" in raw_record:
            event = OrderEvent.model_validate(raw_record)
            return _ParsedRecord(raw_record, event.id, "", None, order_event=event)
        sale = SaleRecord.model_validate(raw_record)
    except ValidationError as error:
        raw_id = raw_record.get("id") if isinstance(raw_record, dict) else None
        is_valid_id = isinstance(raw_id, str) and re.fullmatch(ID_PATTERN, raw_id)
        reason = "; ".join(
            f"{'.'.join(map(str, details['loc'])) or 'record'}: {details['msg']}"
            for details in error.errors()
        )
        digest = _compute_digest(json.dumps(raw_record, sort_keys=True))
        sale_id = raw_id if is_valid_id else None
        return _ParsedRecord(raw_record, sale_id, digest, None, reason[:500])
    # Hash the parsed values, so that the digest does not depend on the sender's serialisation.
    # Digests are stored: changing this tuple would turn resent sales into conflicts.
    values = (
        *(sale.id, sale.kiosk, sale.sequence, sale.sold_at.timestamp(), sale.day.toordinal()),
        *(sale.hour, sale.plu, sale.name, sale.unit, sale.unit_price, float(sale.net_g)),
        *(float(sale.tare_g), sale.count, sale.total, sale.currency, sale.on_offer),
        *(sale.model, sale.flag, sale.voids),
    )
    return _ParsedRecord(raw_record, sale.id, _compute_digest(json.dumps(values)), sale)


def _compute_digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()


def _store_batches(
    connection: Connection,
    batches: Sequence[SalesBatch],
    parsed_batches: list[list[_ParsedRecord]],
    zone: tzinfo | None,
) -> list[IngestResult]:
    previous_ids = {batch.previous_id for batch in batches if batch.previous_id}
    record_ids = {record.id for records in parsed_batches for record in records if record.id}
    query = select(sales.c.id, sales.c.digest).where(sales.c.id.in_(previous_ids | record_ids))
    digests_by_id = {row.id: row.digest for row in connection.execute(query)}
    correction_ids = find_correction_ids(
        connection,
        {
            record.correction.id
            for records in parsed_batches
            for record in records
            if record.correction
        }
        | (previous_ids - digests_by_id.keys()),
    )
    event_ids = find_event_ids(
        connection,
        {
            record.order_event.id
            for records in parsed_batches
            for record in records
            if record.order_event
        }
        | (previous_ids - digests_by_id.keys()),
    )
    if missing_ids := previous_ids - digests_by_id.keys() - correction_ids - event_ids:
        id_column = rejected_sales.c.sale_id
        missing_ids -= set(connection.scalars(select(id_column).where(id_column.in_(missing_ids))))

    results, senders, rejection_rows, new_corrections, new_events = [], [], [], [], []
    for batch, records in zip(batches, parsed_batches, strict=True):
        results.append(result := IngestResult(has_gap=batch.previous_id in missing_ids))
        if result.has_gap:
            continue
        for record in records:
            sale, correction, event = record.sale, record.correction, record.order_event
            if (correction and correction.id in correction_ids) or (
                event and event.id in event_ids
            ):
                result.statuses.append(IngestStatus.DUPLICATE)
            elif event:
                event_ids.add(event.id)
                new_events.append(event)
                result.statuses.append(IngestStatus.STORED)
            elif correction:
                correction_ids.add(correction.id)
                booking = compute_booking(correction.sold_at, zone) if zone else {}
                new_corrections.append(correction.model_copy(update=booking))
                result.statuses.append(IngestStatus.STORED)
            elif sale and sale.id not in digests_by_id:
                digests_by_id[sale.id] = record.digest
                senders.append(batch.sent_by)
                result.stored_records.append(sale)
                result.statuses.append(IngestStatus.STORED)
            elif sale and digests_by_id[sale.id] == record.digest:
                result.statuses.append(IngestStatus.DUPLICATE)
            else:
                rejection_rows.append(_build_rejection_row(record, batch.sent_by))
                result.statuses.append(IngestStatus.CONFLICT if sale else IngestStatus.REJECTED)

    upsert_rows(connection, rejected_sales, rejection_rows, replace_columns=["reason"])
    insert_corrections(connection, new_corrections)
    insert_order_events(connection, new_events)
    if new_sales := [sale for result in results for sale in result.stored_records]:
        new_sales = book_sales(connection, new_sales, zone)
        sale_rows = [
            _build_sale_row(sale, sent_by, digests_by_id[sale.id])
            for sale, sent_by in zip(new_sales, senders, strict=True)
        ]
        insert_sale_rows(connection, sale_rows)
        _update_derived_tables(connection, new_sales)
    return results


def _build_sale_row(sale: SaleRecord, sent_by: str, digest: str) -> dict[str, Any]:
    row = dict(vars(sale), unit=sale.unit.value, sent_by=sent_by, digest=digest)
    row["unit_price_minor"], row["total_minor"] = row.pop("unit_price"), row.pop("total")
    row["saving_minor"], row["multi_buy_price_minor"] = (
        row.pop("saving"),
        row.pop("multi_buy_price"),
    )
    # Round to the column's scale: the driver would expand 1e-9999 to 9,999 digits of SQL.
    row["net_g"], row["tare_g"] = round(sale.net_g, 8), round(sale.tare_g, 8)
    return row


def _build_rejection_row(record: _ParsedRecord, sent_by: str) -> dict[str, Any]:
    return {
        "digest": record.digest,
        "sale_id": record.id,
        "sent_by": sent_by,
        "received_at": datetime.now(UTC),
        "reason": record.rejection_reason,
        "record": json.dumps(record.raw_record),
    }


def _update_derived_tables(connection: Connection, new_sales: list[SaleRecord]) -> None:
    """Add `new_sales` to the review queue and to the running totals that reports read."""
    review_rows = [{"sale_id": sale.id, "sold_at": sale.sold_at} for sale in new_sales if sale.flag]
    upsert_rows(connection, reviews, review_rows, replace_columns=["sold_at"])
    add_sales_to_totals(connection, new_sales)
