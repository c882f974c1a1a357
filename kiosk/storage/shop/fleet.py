"""The registry of the shop's kiosks: authentication keys and heartbeats."""

import json
import secrets
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Any

from sqlalchemy import Connection, select, update

from kiosk.storage.shop.credentials import hash_token
from kiosk.storage.shop.database import ShopDatabase
from kiosk.storage.shop.kiosk_names import choose_distinct_name, list_kiosk_names
from kiosk.storage.shop.tables import kiosks
from kiosk.storage.shop.upsert import upsert_rows

# An unchanged heartbeat is written at most once per interval, to reduce SD card wear.
HEARTBEAT_WRITE_INTERVAL = timedelta(minutes=3)
HEARTBEAT_TIMEOUT = timedelta(minutes=5)


@dataclass(frozen=True, slots=True)
class KioskRecord:
    id: str
    name: str
    is_paired: bool
    is_revoked: bool
    last_seen_at: datetime | None
    software_version: str
    pending_sale_count: int
    devices: Mapping[str, str]
    """`ok` or an error message, by device name."""

    @property
    def faults(self) -> dict[str, str]:
        return {device: status for device, status in self.devices.items() if status != "ok"}

    def get_status(self, now: datetime) -> str:
        """Return `revoked`, `silent` (no heartbeat in HEARTBEAT_TIMEOUT), `faulty` or `working`."""
        if self.is_revoked:
            return "revoked"
        if not self.last_seen_at or now - self.last_seen_at > HEARTBEAT_TIMEOUT:
            return "silent"
        return "faulty" if self.faults else "working"


def register_kiosk(connection: Connection, kiosk_id: str, name: str) -> str:
    """Return a new key for `kiosk_id`, replacing any existing key and clearing a revocation."""
    key = secrets.token_hex(32)
    name = choose_distinct_name(connection, kiosk_id, name)
    row = {"id": kiosk_id, "name": name, "key_digest": hash_token(key), "revoked": False}
    upsert_rows(connection, kiosks, [row], replace_columns=["name", "key_digest", "revoked"])
    return key


def revoke_kiosk(connection: Connection, kiosk_id: str) -> None:
    connection.execute(update(kiosks).where(kiosks.c.id == kiosk_id).values(revoked=True))


def verify_keys(
    connection: Connection, credentials: Collection[tuple[str, str]]
) -> set[tuple[str, str]]:
    """Return the (kiosk ID, key) pairs in `credentials` that are valid and not revoked."""
    query = select(kiosks.c.id, kiosks.c.key_digest).where(
        kiosks.c.id.in_({kiosk_id for kiosk_id, _ in credentials}), ~kiosks.c.revoked
    )
    digests_by_id = {row.id: row.key_digest for row in connection.execute(query)}
    return {
        (kiosk_id, key)
        for kiosk_id, key in credentials
        if secrets.compare_digest(digests_by_id.get(kiosk_id) or "", hash_token(key))
    }


def record_heartbeats(
    database: ShopDatabase, health_by_kiosk: Mapping[str, Mapping[str, Any]]
) -> None:
    now = datetime.now(UTC)
    query = select(kiosks.c.id, kiosks.c.seen_at, kiosks.c.health)
    with database.connect() as connection:
        recent_health = {
            row.id: row.health
            for row in connection.execute(query.where(kiosks.c.id.in_(health_by_kiosk)))
            if row.seen_at and abs(now - row.seen_at) < HEARTBEAT_WRITE_INTERVAL
        }
    # The default name applies only to an unpaired kiosk that writes directly to the database.
    rows = [
        {"id": kiosk_id, "name": f"Kiosk {kiosk_id[:4]}", "seen_at": now, "health": health_json}
        for kiosk_id, health in sorted(health_by_kiosk.items())
        if (health_json := json.dumps(health, sort_keys=True)) != recent_health.get(kiosk_id)
    ]
    if rows:
        with database.begin_transaction() as connection:
            upsert_rows(connection, kiosks, rows, replace_columns=["seen_at", "health"])


def list_kiosks(connection: Connection) -> list[KioskRecord]:
    """Return all kiosks sorted by name, with revoked kiosks last."""
    rows = connection.execute(select(kiosks)).all()
    names = list_kiosk_names(connection)
    records = (_row_to_record(row, names.get(row.id, row.name)) for row in rows)
    return sorted(records, key=lambda record: (record.is_revoked, record.name.casefold()))


def _row_to_record(row: Any, name: str) -> KioskRecord:
    health = json.loads(row.health or "{}")
    return KioskRecord(
        id=row.id,
        name=name,
        is_paired=row.key_digest is not None,
        is_revoked=row.revoked,
        last_seen_at=row.seen_at,
        software_version=health.get("software", ""),
        pending_sale_count=health.get("sales_waiting", 0),
        devices=health.get("devices", {}),
    )
