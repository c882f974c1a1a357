"""Fetching an order by its code, and marking it paid."""

from decimal import Decimal
from typing import Annotated

from fastapi import APIRouter, Path
from pydantic import BaseModel, ConfigDict, Field

from kiosk.backoffice.api.auth import AnyContext, TillContext
from kiosk.backoffice.api.errors import ApiError, build_validation_error, describe_errors
from kiosk.backoffice.api.fields import CurrencyCode, Money
from kiosk.backoffice.api.sales import SaleBody, build_sale_body
from kiosk.backoffice.web.context import AppContext
from kiosk.config.schema import get_currency
from kiosk.domain.order import Order
from kiosk.domain.order_event import OrderStatus
from kiosk.domain.payment import PaymentMethod
from kiosk.storage.shop.order_payments import mark_order_paid
from kiosk.storage.shop.orders import find_order

router = APIRouter(tags=["Orders"])

OrderCode = Annotated[str, Path(max_length=100, description="As scanned or typed.")]
_NOT_FOUND = {404: "`not-found`: no order has this code, or its kiosk has not sent it yet."}


class OrderBody(BaseModel):
    code: str
    status: OrderStatus
    method: PaymentMethod | None
    total: Money = Field(description="What is due: the sum of every `amount` in `sales`.")
    currency: CurrencyCode
    sales: list[SaleBody] = Field(description="Its sales and voids, oldest first.")


class PaymentBody(BaseModel):
    model_config = ConfigDict(extra="forbid")

    amount: Money = Field(description="What the till took. It must equal the order's `total`.")


@router.get("/orders/{code}", responses=describe_errors(_NOT_FOUND))
def get_order(context: AnyContext, code: OrderCode) -> OrderBody:
    """The order whose code the kiosk showed to the customer."""
    return _build_order_body(context, _require_order(context, code))


@router.put(
    "/orders/{code}/payment",
    responses=describe_errors(
        _NOT_FOUND | {409: "`conflict`: the order is still open, or has another total."}
    ),
)
def pay_order(context: TillContext, code: OrderCode, payment: PaymentBody) -> OrderBody:
    """Mark the order paid. A paid order is left as it is. Needs `till` or `full` access."""
    currency = get_currency(_require_order(context, code).currency)
    try:
        amount = currency.to_minor_units(Decimal(payment.amount))
    except ValueError:
        message = f"{currency.code} has {currency.digits} decimal places, not {payment.amount}"
        raise build_validation_error({"amount": message}) from None
    order = mark_order_paid(context.database, code, amount, context.formatter.get_now())
    return _build_order_body(context, order)


def _require_order(context: AppContext, code: str) -> Order:
    with context.database.connect() as connection:
        if order := find_order(connection, code):
            return order
    message = f"no order has the code {code!r}; check it, and that its kiosk is in touch"
    raise ApiError(404, "not-found", message)


def _build_order_body(context: AppContext, order: Order) -> OrderBody:
    return OrderBody(
        code=order.code,
        status=order.status,
        method=order.method,
        total=get_currency(order.currency).to_decimal_string(order.total),
        currency=order.currency,
        sales=[build_sale_body(sale, context.formatter.zone) for sale in order.sales],
    )
