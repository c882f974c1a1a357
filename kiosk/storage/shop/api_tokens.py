"""The bearer tokens of the HTTP API. Only the digest of a token's secret is stored."""

import secrets
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

from sqlalchemy import Connection, select, update

from kiosk.domain.api_access import ApiAccess
from kiosk.storage.shop.credentials import hash_token
from kiosk.storage.shop.database import ShopDatabase
from kiosk.storage.shop.retry import retry_transient_errors
from kiosk.storage.shop.tables import api_tokens
from kiosk.storage.shop.upsert import upsert_rows
from kiosk.util.errors import KioskError
from kiosk.util.message import Message

SECRET_PREFIX = "kiosk_"
SECRET_BYTES = 32
ID_LENGTH = 12
MAX_NAME_LENGTH = 60
USAGE_WRITE_INTERVAL = timedelta(minutes=5)
"""The resolution of `used_at`, which limits SD card wear."""

_INVALID_NAME = Message("a token's name must be 1 to {max_length} printable characters")


@dataclass(frozen=True, slots=True)
class ApiToken:
    id: str
    """A prefix of the digest."""
    name: str
    access: ApiAccess
    created_at: datetime
    used_at: datetime | None
    is_revoked: bool


def create_token(
    database: ShopDatabase, name: str, access: ApiAccess, now: datetime
) -> tuple[ApiToken, str]:
    """Return a new token and its secret. Raises KioskError if `name` is invalid."""
    name, secret = " ".join(name.split()), SECRET_PREFIX + secrets.token_hex(SECRET_BYTES)
    if not (0 < len(name) <= MAX_NAME_LENGTH and name.isprintable()):
        raise KioskError(_INVALID_NAME.format(max_length=MAX_NAME_LENGTH))
    digest = hash_token(secret)
    row = {"digest": digest, "name": name, "access": access.value, "created_at": now}
    _save_row(database, row)
    return ApiToken(digest[:ID_LENGTH], name, access, now, None, False), secret


def authenticate_token(database: ShopDatabase, secret: str, now: datetime) -> ApiToken | None:
    """Return the unrevoked token of `secret` and record its use, or return None."""
    is_match = (api_tokens.c.digest == hash_token(secret)) & ~api_tokens.c.revoked
    with database.connect() as connection:
        row = connection.execute(select(api_tokens).where(is_match)).first()
    if row and (not row.used_at or abs(now - row.used_at) >= USAGE_WRITE_INTERVAL):
        with database.begin_transaction() as connection:
            connection.execute(update(api_tokens).where(is_match).values(used_at=now))
    return _row_to_token(row) if row else None


def list_tokens(connection: Connection) -> list[ApiToken]:
    """Return every token, newest first, with revoked tokens last."""
    query = select(api_tokens).order_by(api_tokens.c.revoked, api_tokens.c.created_at.desc())
    return [_row_to_token(row) for row in connection.execute(query)]


@retry_transient_errors
def revoke_token(database: ShopDatabase, token_id: str) -> None:
    if len(token_id) == ID_LENGTH:
        is_match = api_tokens.c.digest.startswith(token_id, autoescape=True)
        with database.begin_transaction() as connection:
            connection.execute(update(api_tokens).where(is_match).values(revoked=True))


@retry_transient_errors
def _save_row(database: ShopDatabase, row: dict[str, Any]) -> None:
    with database.begin_transaction() as connection:
        upsert_rows(connection, api_tokens, [row], replace_columns=["digest"])


def _row_to_token(row: Any) -> ApiToken:
    access = ApiAccess(row.access)
    return ApiToken(
        row.digest[:ID_LENGTH], row.name, access, row.created_at, row.used_at, row.revoked
    )
