"""The back office's secrets, and expiring tickets for pairing and web sessions.

They are stored in the shop database, so that all servers that use it share them.
"""

import hashlib
import secrets
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from typing import Literal

from sqlalchemy import ColumnElement, Connection, delete, insert, select

from kiosk.storage.shop.database import ShopDatabase
from kiosk.storage.shop.retry import retry_transient_errors
from kiosk.storage.shop.tables import office_secrets, tickets
from kiosk.storage.shop.upsert import upsert_rows

Purpose = Literal["pairing", "session"]
SecretName = Literal["certificate", "password"]


def hash_token(token: str) -> str:
    """Return the hexadecimal SHA-256 of `token`. Tokens are long and random, so need no salt."""
    return hashlib.sha256(token.encode()).hexdigest()


def get_secret(connection: Connection, name: SecretName) -> str | None:
    query = select(office_secrets.c.value).where(office_secrets.c.name == name)
    return connection.execute(query).scalar()


def save_secret(connection: Connection, name: SecretName, value: str) -> None:
    row = {"name": name, "value": value}
    upsert_rows(connection, office_secrets, [row], replace_columns=["value"])


@retry_transient_errors
def get_or_create_secret(
    database: ShopDatabase, name: SecretName, factory: Callable[[], str]
) -> str:
    """Return the secret `name`, storing `factory()` if it is missing. The first insert wins."""
    with database.begin_transaction() as connection:
        if not get_secret(connection, name):
            row = {"name": name, "value": factory()}
            upsert_rows(connection, office_secrets, [row], replace_columns=["name"])
        return str(get_secret(connection, name))


def issue_ticket(
    connection: Connection, purpose: Purpose, size_bytes: int, lifetime: timedelta
) -> str:
    """Return a new hexadecimal token of `size_bytes` random bytes, and delete expired tickets."""
    token, now = secrets.token_hex(size_bytes), datetime.now(UTC)
    connection.execute(delete(tickets).where(tickets.c.expires_at < now))
    connection.execute(
        insert(tickets).values(digest=hash_token(token), purpose=purpose, expires_at=now + lifetime)
    )
    return token


def is_ticket_valid(connection: Connection, purpose: Purpose, token: str) -> bool:
    query = select(tickets).where(_build_ticket_filter(purpose, token))
    return connection.execute(query).first() is not None


def consume_ticket(connection: Connection, purpose: Purpose, token: str) -> bool:
    """Atomically delete the ticket; return True if it existed and had not expired."""
    statement = delete(tickets).where(_build_ticket_filter(purpose, token))
    return connection.execute(statement).rowcount == 1


def revoke_tickets(connection: Connection, purpose: Purpose) -> None:
    connection.execute(delete(tickets).where(tickets.c.purpose == purpose))


def _build_ticket_filter(purpose: Purpose, token: str) -> ColumnElement[bool]:
    return (
        (tickets.c.digest == hash_token(token))
        & (tickets.c.purpose == purpose)
        & (tickets.c.expires_at > datetime.now(UTC))
    )
