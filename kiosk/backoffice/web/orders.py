"""Routes of the Find a sale page, an order's payment, and the day's summary."""

from dataclasses import replace
from datetime import date, timedelta
from typing import Annotated

from fastapi import APIRouter, Query, Response

from kiosk.backoffice.web.context import AuthenticatedContext, VerifiedForm, build_redirect
from kiosk.config.schema import get_currency
from kiosk.domain.order import Order
from kiosk.domain.order_code import format_order_code
from kiosk.domain.payment import PaymentMethod
from kiosk.i18n import orders
from kiosk.i18n.statements import format_order_status, format_vat_rate, iter_day_rows
from kiosk.i18n.translator import Translator
from kiosk.storage.shop.fleet import list_kiosks
from kiosk.storage.shop.order_payments import mark_order_paid, reject_payment
from kiosk.storage.shop.orders import build_day_summary, list_declared_orders
from kiosk.storage.shop.sale_search import search_sales

MAX_QUERY_LENGTH = 100
MAX_DECLARED_ORDERS = 50
DECLARED_ORDER_DAYS = 31

router = APIRouter()

# A browser submits an empty date field as an empty string, which FastAPI reads as absent.
Day = Annotated[date | None, Query(ge=date(1970, 1, 1), lt=date(9000, 1, 1))]


@router.get("/find")
def find_sale(
    context: AuthenticatedContext,
    text: Annotated[str, Query(alias="q", max_length=MAX_QUERY_LENGTH)] = "",
    day: Day = None,
    before_number: Annotated[int | None, Query(alias="before", ge=1, lt=2**62)] = None,
) -> Response:
    text, today = text.strip(), context.formatter.get_today()
    day = day or (None if text else today)
    first_day = today - timedelta(DECLARED_ORDER_DAYS)
    with context.database.connect() as connection:
        page = search_sales(connection, text, day, before_number)
        declared_orders = (
            [] if text else list_declared_orders(connection, first_day, MAX_DECLARED_ORDERS)
        )
        kiosk_names = {kiosk.id: kiosk.name for kiosk in list_kiosks(connection)}
    distinct_orders = {order.code or sale.id: order for sale, order in page.entries}
    is_single_order = bool(text) and len(distinct_orders) == 1 and not page.next_number

    def get_translator(order: Order) -> Translator:
        translator: Translator = context.translator
        return replace(translator, currency=get_currency(order.currency))

    return context.render_page(
        "order" if is_single_order else "find",
        query_text=text,
        day=day,
        page=page,
        order=next(iter(distinct_orders.values()), None),
        declared_orders=declared_orders,
        kiosk_names=kiosk_names,
        messages=orders,
        get_translator=get_translator,
        format_order_code=format_order_code,
        format_order_status=format_order_status,
        format_vat_rate=format_vat_rate,
    )


@router.post("/find/payment")
def resolve_payment(context: AuthenticatedContext, form: VerifiedForm) -> Response:
    """Confirm an order's payment by the method that the page showed, or reject it."""
    code, now = str(form.get("order", "")), context.formatter.get_now()
    if "reject" in form:
        reject_payment(context.database, code, now)
    else:
        method = next((item for item in PaymentMethod if item == form.get("method")), None)
        mark_order_paid(context.database, code, None, now, method or PaymentMethod.TILL)
    return build_redirect("/find", q=code if "stay" in form else "")


@router.get("/find/day")
def show_day_summary(context: AuthenticatedContext, day: Day = None) -> Response:
    formatter = context.formatter
    day = day or formatter.get_today()
    summary = build_day_summary(context.database, day, formatter.currency.code, formatter.zone)
    rows = list(iter_day_rows(context.translator, summary))
    return context.render_page("day_summary", summary=summary, rows=rows)
