"""Payments that a till or the merchant reports to the back office."""

import uuid
from datetime import datetime

from kiosk.config.schema import get_currency
from kiosk.domain.order import Order
from kiosk.domain.order_code import format_order_code
from kiosk.domain.order_event import OFFICE_ID, OrderEvent, OrderStatus
from kiosk.domain.payment import PaymentMethod
from kiosk.storage.shop.database import ShopDatabase
from kiosk.storage.shop.ingest import SalesBatch, ingest_sales
from kiosk.storage.shop.orders import find_order
from kiosk.util.errors import KioskError
from kiosk.util.message import Message


class OrderNotFoundError(KioskError):
    pass


class OrderConflictError(KioskError):
    """The order's status or total does not allow the change."""


def mark_order_paid(
    database: ShopDatabase,
    code_text: str,
    amount: int | None,
    now: datetime,
    method: PaymentMethod = PaymentMethod.TILL,
) -> Order:
    """Record that the order was paid by `method`, and return it. A paid order is left unchanged.

    `amount`, in minor units, must equal the order's total unless it is None. `now` must be in the
    shop's time zone.
    """
    order = _require_order(database, code_text)
    name, event = format_order_code(order.code), order.deciding_event
    if event is None:
        message = Message("order {code} is still open; tap Finish at the kiosk")
        raise OrderConflictError(message.format(code=name))
    is_paid = event.status is OrderStatus.PAID
    if amount not in (None, order.total, event.amount if is_paid else None):
        format_amount = get_currency(order.currency).to_decimal_string
        raise OrderConflictError(
            f"order {name} totals {format_amount(order.total)}, not "
            f"{format_amount(amount or 0)}; fetch it again"
        )
    return order if is_paid else _record_event(database, order, OrderStatus.PAID, method, now)


def reject_payment(database: ShopDatabase, code_text: str, now: datetime) -> Order:
    """Record that the order's declared payment did not arrive, and return the order."""
    order = _require_order(database, code_text)
    if order.status not in (OrderStatus.DECLARED, OrderStatus.REJECTED):
        message = Message("order {code} has changed; only a declared payment can be rejected")
        raise OrderConflictError(message.format(code=format_order_code(order.code)))
    return _record_event(database, order, OrderStatus.REJECTED, order.method, now)


def _require_order(database: ShopDatabase, code_text: str) -> Order:
    with database.connect() as connection:
        if order := find_order(connection, code_text):
            return order
    message = Message("no order has the code {code}; check it, and that its kiosk is in touch")
    raise OrderNotFoundError(message.format(code=code_text[:40]))


def _record_event(
    database: ShopDatabase,
    order: Order,
    status: OrderStatus,
    method: PaymentMethod | None,
    now: datetime,
) -> Order:
    event = OrderEvent(
        # Deterministic, so that concurrent or repeated requests store one event.
        id=str(uuid.uuid5(uuid.NAMESPACE_OID, f"{order.code}/{status}")),
        kiosk=OFFICE_ID,
        sequence=0,
        order_code=order.code,
        status=status,
        method=method,
        amount=order.total,
        occurred_at=now,
        day=now.date(),
    )
    ingest_sales(database, [SalesBatch(OFFICE_ID, None, [event.model_dump(mode="json")])])
    return _require_order(database, order.code)
