"""The merchant's review queue: flagged sales, and sale records rejected on ingest."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from sqlalchemy import Connection, func, select, update

from kiosk.domain.examples import Approval
from kiosk.domain.sale import Sale
from kiosk.storage.shop.examples import reopen_examples_by_sale, set_approval_by_sale
from kiosk.storage.shop.sales import load_corrected_sales
from kiosk.storage.shop.tables import examples, kiosks, rejected_sales, reviews, sales

_IS_PENDING_REVIEW = reviews.c.outcome.is_(None)
_IS_PENDING_REJECTION = ~rejected_sales.c.dismissed


@dataclass(frozen=True, slots=True)
class FlaggedSale:
    sale: Sale
    kiosk_name: str
    example_id: str | None
    """The example that has this sale's image, if one was uploaded."""
    outcome: Approval | None
    """The merchant's decision; None while the review is pending."""
    example_approval: Approval | None
    """Differs from FLAGGED in a pending review if staff have decided at the kiosk."""
    is_voided: bool

    @property
    def version(self) -> str:
        """Changes with everything on which a decision depends."""
        return f"{self.outcome}/{self.example_approval}/{self.is_voided}"


@dataclass(frozen=True, slots=True)
class Rejection:
    digest: str
    kiosk_name: str
    received_at: datetime
    reason: str
    record: str


def count_pending(connection: Connection, limit: int) -> int:
    """Return the number of pending reviews and rejections, capped at `limit`."""
    subqueries = (
        select(reviews.c.sale_id).where(_IS_PENDING_REVIEW).limit(limit).subquery(),
        select(rejected_sales.c.digest).where(_IS_PENDING_REJECTION).limit(limit).subquery(),
    )
    row_count = sum(
        connection.scalar(select(func.count()).select_from(subquery)) or 0
        for subquery in subqueries
    )
    return min(limit, row_count)


def list_flagged_sales(connection: Connection, limit: int) -> list[FlaggedSale]:
    """Return up to `limit` sales that are pending review, newest first."""
    id_query = select(reviews.c.sale_id).where(_IS_PENDING_REVIEW)
    sale_ids = connection.scalars(id_query.order_by(reviews.c.sold_at.desc()).limit(limit)).all()
    return load_flagged_sales(connection, sale_ids)


def load_flagged_sales(connection: Connection, sale_ids: Sequence[str]) -> list[FlaggedSale]:
    """Return those of `sale_ids` that have a review, pending or not, newest first."""
    review_query = select(reviews.c.sale_id, reviews.c.outcome)
    outcomes = {
        sale_id: Approval(outcome) if outcome else None
        for sale_id, outcome in connection.execute(
            review_query.where(reviews.c.sale_id.in_(sale_ids))
        )
    }
    example_query = select(
        examples.c.sale_id, examples.c.id, examples.c.approval, examples.c.jpeg.is_not(None)
    ).where(examples.c.sale_id.in_(sale_ids))
    example_ids, approvals = {}, {}
    for sale_id, example_id, approval, has_image in connection.execute(example_query):
        example_ids[sale_id] = example_id if has_image else None
        approvals[sale_id] = Approval(approval)
    voided_ids = set(connection.scalars(select(sales.c.voids).where(sales.c.voids.in_(sale_ids))))
    query = select(sales, kiosks.c.name.label("kiosk_name")).where(sales.c.id.in_(outcomes))
    query = query.outerjoin(kiosks, kiosks.c.id == sales.c.kiosk).order_by(sales.c.sold_at.desc())
    rows = connection.execute(query).all()
    return [
        FlaggedSale(
            sale,
            row.kiosk_name or row.kiosk,
            example_ids.get(row.id),
            outcomes[row.id],
            approvals.get(row.id),
            row.id in voided_ids,
        )
        for row, sale in zip(rows, load_corrected_sales(connection, rows), strict=True)
    ]


def resolve_review(connection: Connection, sale_id: str, approval: Approval) -> bool:
    """Record `approval` as the outcome of a review, or return False if it is not pending.

    APPROVED replicates the sale's example to every kiosk; WITHDRAWN deletes its image. The sale
    itself is not modified.
    """
    statement = update(reviews).where(reviews.c.sale_id == sale_id, _IS_PENDING_REVIEW)
    is_pending = bool(connection.execute(statement.values(outcome=approval.value)).rowcount)
    if is_pending:
        set_approval_by_sale(connection, sale_id, approval)
    return is_pending


def reopen_review(connection: Connection, sale_id: str) -> bool:
    """Undo `resolve_review`, so that every kiosk forgets the example; False if it is pending."""
    statement = update(reviews).where(reviews.c.sale_id == sale_id, ~_IS_PENDING_REVIEW)
    is_resolved = bool(connection.execute(statement.values(outcome=None)).rowcount)
    if is_resolved:
        reopen_examples_by_sale(connection, sale_id)
    return is_resolved


def list_rejections(connection: Connection, limit: int) -> list[Rejection]:
    """Return up to `limit` pending rejections, newest first, with `record` truncated."""
    columns = rejected_sales.c
    query = select(
        *(columns.digest, func.coalesce(kiosks.c.name, columns.sent_by), columns.received_at),
        *(columns.reason, func.substr(columns.record, 1, 2000)),
    )
    query = query.outerjoin(kiosks, kiosks.c.id == columns.sent_by).where(_IS_PENDING_REJECTION)
    rows = connection.execute(query.order_by(columns.received_at.desc()).limit(limit))
    return [Rejection(*row) for row in rows]


def set_rejection_dismissed(connection: Connection, digest: str, is_dismissed: bool) -> None:
    """Remove a rejection from the review queue without deleting its row, or restore it."""
    statement = update(rejected_sales).where(rejected_sales.c.digest == digest)
    connection.execute(statement.values(dismissed=is_dismissed))
