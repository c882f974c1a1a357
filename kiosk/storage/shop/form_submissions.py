"""Idempotency records of web forms, shared by every server that uses the shop database."""

from datetime import UTC, datetime, timedelta
from typing import NamedTuple

from sqlalchemy import Connection, delete, insert, select, update

from kiosk.storage.shop.tables import form_submissions

LIFETIME = timedelta(days=1)


class SubmissionRecord(NamedTuple):
    attempt: str
    """ID of the attempt that committed the submission."""
    response: bytes | None
    """None until that attempt has responded."""


def find_submission(connection: Connection, digest: str) -> SubmissionRecord | None:
    columns = form_submissions.c
    query = select(columns.attempt, columns.response).where(columns.digest == digest)
    row = connection.execute(query).first()
    return SubmissionRecord(*row) if row else None


def claim_submission(connection: Connection, digest: str, attempt: str) -> bool:
    """Record `attempt` in this transaction; return False if another attempt has committed.

    A concurrent attempt waits on the primary key, and then fails.
    """
    if record := find_submission(connection, digest):
        return record.attempt == attempt
    row = {"digest": digest, "attempt": attempt, "expires_at": datetime.now(UTC) + LIFETIME}
    connection.execute(insert(form_submissions).values(row))
    return True


def save_response(connection: Connection, digest: str, response: bytes) -> None:
    """Store `response`, and delete expired records."""
    columns = form_submissions.c
    connection.execute(
        update(form_submissions).where(columns.digest == digest).values(response=response)
    )
    connection.execute(delete(form_submissions).where(columns.expires_at < datetime.now(UTC)))
