"""Taught examples in the shop database, through which they replicate between kiosks."""

import time
import uuid
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

from sqlalchemy import ColumnElement, Connection, func, select, update

from kiosk.domain.examples import Approval, Example, Origin
from kiosk.domain.product_identity import ProductIdentity, is_newer_identity
from kiosk.storage.local.examples import ExampleWithJpeg, is_later_approval
from kiosk.storage.shop.database import mark_erasure
from kiosk.storage.shop.tables import examples, reviews, revisions
from kiosk.storage.shop.upsert import upsert_rows


def merge_examples(connection: Connection, incoming_examples: Iterable[ExampleWithJpeg]) -> None:
    """Insert new examples and advance the approval and identity of existing ones.

    A new example with no JPEG image is ignored unless it is withdrawn.
    """
    revision_numbers = _allocate_revisions(connection)
    for example, jpeg in incoming_examples:
        # The sale's review may have been resolved before its example was uploaded.
        outcome_query = select(reviews.c.outcome).where(reviews.c.sale_id == example.sale_id)
        if example.approval is Approval.FLAGGED and (outcome := connection.scalar(outcome_query)):
            example = replace(example, approval=Approval(outcome))
        identity_json = example.identity and example.identity.to_json()
        stored_query = select(examples.c.approval, examples.c.product)
        if stored := connection.execute(stored_query.where(examples.c.id == example.id)).first():
            if is_later_approval(example.approval, Approval(stored.approval)):
                _update_approval(connection, example.id, example.approval, next(revision_numbers))
            if is_newer_identity(example.identity, ProductIdentity.from_json(stored.product)):
                values = {"product": identity_json, "revision": next(revision_numbers)}
                connection.execute(
                    update(examples).where(examples.c.id == example.id).values(values)
                )
        elif jpeg or example.approval is Approval.WITHDRAWN:
            row = {
                "id": example.id,
                "plu": example.plu,
                "taught_at": example.taught_at,
                "sale_id": example.sale_id,
                "product": identity_json,
                "origin": example.origin.value,
                "approval": example.approval.value,
                "revision": next(revision_numbers),
                "jpeg": None if example.approval is Approval.WITHDRAWN else jpeg,
            }
            upsert_rows(connection, examples, [row], replace_columns=["revision"])


def set_approval_by_sale(connection: Connection, sale_id: str, approval: Approval) -> None:
    """Advance every example captured during the sale `sale_id` to `approval`."""
    revision_numbers = _allocate_revisions(connection)
    query = select(examples.c.id, examples.c.approval).where(examples.c.sale_id == sale_id)
    for example_id, stored_approval in connection.execute(query).all():
        if is_later_approval(approval, Approval(stored_approval)):
            _update_approval(connection, example_id, approval, next(revision_numbers))


def reopen_examples_by_sale(connection: Connection, sale_id: str) -> None:
    """Return the examples of the sale `sale_id` to FLAGGED. An erased image stays erased."""
    _replace_examples(connection, examples.c.sale_id == sale_id, approval=Approval.FLAGGED)


def move_examples(connection: Connection, old_plu: str, new_plu: str) -> None:
    """Assign the approved examples of `old_plu` to `new_plu`."""
    is_approved = examples.c.approval == Approval.APPROVED.value
    _replace_examples(connection, (examples.c.plu == old_plu) & is_approved, plu=new_plu)


def _replace_examples(
    connection: Connection, condition: ColumnElement[bool], **changes: Any
) -> None:
    """Withdraw the matching examples and insert changed copies, since kiosks accept no edits."""
    revision_numbers = _allocate_revisions(connection)
    copies: list[ExampleWithJpeg] = []
    for row in connection.execute(select(examples).where(condition)).all():
        _update_approval(connection, row.id, Approval.WITHDRAWN, next(revision_numbers))
        connection.execute(update(examples).where(examples.c.id == row.id).values(sale_id=None))
        if row.jpeg:
            copies.append((replace(_row_to_example(row), id=uuid.uuid4().hex, **changes), row.jpeg))
    merge_examples(connection, copies)


def get_latest_revision(connection: Connection) -> int:
    return int(connection.scalar(select(func.max(examples.c.revision))) or 0)


def list_changes_since(
    connection: Connection, revision: int, limit: int
) -> list[tuple[int, ExampleWithJpeg]]:
    """Return up to `limit` approved or withdrawn examples newer than `revision`, oldest first.

    Each is paired with its revision number.
    """
    is_resolved = examples.c.approval.in_([Approval.APPROVED.value, Approval.WITHDRAWN.value])
    query = select(examples).where(examples.c.revision > revision, is_resolved)
    rows = connection.execute(query.order_by(examples.c.revision).limit(limit))
    return [(row.revision, (_row_to_example(row), row.jpeg)) for row in rows]


def iter_examples(connection: Connection) -> Iterator[ExampleWithJpeg]:
    for row in connection.execute(select(examples).order_by(examples.c.revision)):
        yield _row_to_example(row), row.jpeg


def get_jpeg(connection: Connection, example_id: str) -> bytes | None:
    return connection.execute(select(examples.c.jpeg).where(examples.c.id == example_id)).scalar()


def _row_to_example(row: Any) -> Example:
    origin, approval = Origin(row.origin), Approval(row.approval)
    identity = ProductIdentity.from_json(row.product)
    return Example(row.id, row.plu, origin, approval, row.taught_at, row.sale_id, identity)


def _update_approval(
    connection: Connection, example_id: str, approval: Approval, revision: int
) -> None:
    statement = update(examples).values(approval=approval.value, revision=revision)
    if approval is Approval.WITHDRAWN:
        statement = statement.values(jpeg=None)
        mark_erasure(connection)
    connection.execute(statement.where(examples.c.id == example_id))


def _allocate_revisions(connection: Connection) -> Iterator[int]:
    """Lock the revision counter until commit, and return an iterator of new revision numbers.

    The lock makes revisions visible in ascending order. Numbers start no lower than the Unix time
    in milliseconds, so that after a restore they still exceed every kiosk's synced revision.
    """
    last_revision = connection.execute(select(revisions.c.examples).with_for_update()).scalar_one()

    def generate_revisions(revision: int) -> Iterator[int]:
        while True:
            revision += 1
            connection.execute(update(revisions).values(examples=revision))
            yield revision

    return generate_revisions(max(last_revision, time.time_ns() // 1_000_000))
