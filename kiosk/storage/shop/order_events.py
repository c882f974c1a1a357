"""Stores and reads orders' status events, and decides from them which sales are takings."""

from collections.abc import Collection, Sequence
from typing import Any

from sqlalchemy import ColumnElement, Connection, case, func, insert, or_, select

from kiosk.domain.order_event import (
    SENT_TO_TILL_RANK,
    STATUS_RANKS,
    TAKINGS_RANKS,
    OrderEvent,
    OrderStatus,
)
from kiosk.domain.payment import PaymentMethod
from kiosk.storage.shop.tables import order_events, sales

_COLUMNS = order_events.c
RANK = case(
    (
        (_COLUMNS.status == OrderStatus.FINISHED.value)
        & (_COLUMNS.method == PaymentMethod.TILL.value),
        SENT_TO_TILL_RANK,
    ),
    *((_COLUMNS.status == status.value, rank) for status, rank in STATUS_RANKS.items()),
)
"""The SQL form of `OrderEvent.rank`."""


def is_counted_as_takings() -> ColumnElement[bool]:
    """Return the condition on a row of `sales` that it has no order, or one that is takings."""
    rank = select(func.max(RANK)).where(_COLUMNS.order_code == sales.c.order_code)
    rank_or_zero = func.coalesce(rank.correlate(sales).scalar_subquery(), 0)
    return or_(sales.c.order_code.is_(None), rank_or_zero.in_(TAKINGS_RANKS))


def find_takings_codes(connection: Connection, order_codes: Collection[str]) -> set[str]:
    """Return those of `order_codes` whose orders count as takings."""
    if not order_codes:
        return set()
    query = (
        select(_COLUMNS.order_code, func.max(RANK))
        .where(_COLUMNS.order_code.in_(order_codes))
        .group_by(_COLUMNS.order_code)
    )
    return {code for code, rank in connection.execute(query) if rank in TAKINGS_RANKS}


def list_order_events(connection: Connection, order_codes: Collection[str]) -> list[OrderEvent]:
    query = select(order_events).where(_COLUMNS.order_code.in_(order_codes))
    return [row_to_event(row) for row in connection.execute(query).mappings()]


def find_event_ids(connection: Connection, record_ids: Collection[str]) -> set[str]:
    """Return those of `record_ids` that are IDs of stored order events."""
    if not record_ids:
        return set()
    return set(connection.scalars(select(_COLUMNS.id).where(_COLUMNS.id.in_(record_ids))))


def insert_event_rows(connection: Connection, events: Sequence[OrderEvent]) -> None:
    rows = [
        {
            **event.model_dump(exclude={"amount", "tendered"}),
            "status": event.status.value,
            "method": event.method and event.method.value,
            "amount_minor": event.amount,
            "tendered_minor": event.tendered,
        }
        for event in events
    ]
    connection.execute(insert(order_events), rows)


def row_to_event(row: Any) -> OrderEvent:
    amounts = {"amount": row["amount_minor"], "tendered": row["tendered_minor"]}
    return OrderEvent.model_validate({**row, **amounts})
