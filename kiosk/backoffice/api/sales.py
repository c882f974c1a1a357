"""The feed of sales."""

from datetime import date, datetime, tzinfo
from typing import Annotated

from fastapi import APIRouter, Query
from pydantic import BaseModel, Field

from kiosk.backoffice.api.auth import SalesContext
from kiosk.backoffice.api.errors import ApiError, describe_errors
from kiosk.backoffice.api.fields import DEFAULT_PAGE_SIZE, CurrencyCode, Money, PageSize
from kiosk.config.schema import get_currency
from kiosk.domain.catalogue import Unit
from kiosk.domain.price_row import format_canonical_decimal
from kiosk.domain.sale import Sale
from kiosk.storage.shop.sales_feed import (
    CURSOR_PATTERN,
    START_CURSOR,
    InvalidCursorError,
    read_sales_after,
)

router = APIRouter(tags=["Sales"])


class SaleBody(BaseModel):
    """A sale, or a void: a second record whose `net_g`, `count` and amounts are negated."""

    id: str
    kiosk: str
    order: str | None = Field(description="The code of its order.")
    voids: str | None = Field(description="In a void, the `id` of the sale that it cancels.")
    sold_at: datetime
    day: date = Field(description="The day on which it is booked, in the shop's time zone.")
    time_in_doubt: bool = Field(description="Whether the kiosk's clock was unset.")
    plu: str
    name: str
    unit: Unit
    unit_price: Money
    on_offer: bool
    net_g: str = Field(examples=["250"])
    tare_g: str = Field(examples=["0"])
    count: int = Field(description="Pieces, for a unit that is not a weight.")
    total: Money = Field(description="As shown on the screen and the label.")
    amount: Money = Field(description="What is charged: `total`, less any multi-buy across lines.")
    vat_rate: str | None = Field(description="In percent. Amounts include it.", examples=["7"])
    currency: CurrencyCode


class SalesPage(BaseModel):
    sales: list[SaleBody]
    cursor: str = Field(description="Save it after processing `sales`, and send it next time.")
    more: bool = Field(description="Whether another page is ready now.")


@router.get(
    "/sales",
    responses=describe_errors(
        {
            410: "`cursor-lost`: the database was restored from a backup. Start again without "
            "a cursor, and skip the ids that you have."
        }
    ),
)
def list_sales(
    context: SalesContext,
    cursor: Annotated[
        str, Query(pattern=CURSOR_PATTERN, description="From the previous page.")
    ] = START_CURSOR,
    limit: PageSize = DEFAULT_PAGE_SIZE,
) -> SalesPage:
    """Sales and voids in the order in which the back office stored them. None is ever skipped,
    even if its kiosk sends it days late. Needs `read` or `full` access.
    """
    try:
        with context.database.connect() as connection:
            sales, next_cursor, has_more = read_sales_after(connection, cursor, limit)
    except InvalidCursorError as error:
        raise ApiError(410, "cursor-lost", str(error)) from error
    bodies = [build_sale_body(sale, context.formatter.zone) for sale in sales]
    return SalesPage(sales=bodies, cursor=next_cursor, more=has_more)


def build_sale_body(sale: Sale, zone: tzinfo | None) -> SaleBody:
    line = sale.line
    format_money = get_currency(line.currency).to_decimal_string
    return SaleBody(
        id=sale.id,
        kiosk=sale.kiosk,
        order=sale.order_code,
        voids=sale.voids,
        sold_at=sale.sold_at.astimezone(zone),
        day=sale.day,
        time_in_doubt=sale.time_in_doubt,
        plu=line.plu,
        name=line.name,
        unit=line.unit,
        unit_price=format_money(line.unit_price),
        on_offer=line.on_offer,
        net_g=format_canonical_decimal(line.net_g),
        tare_g=format_canonical_decimal(line.tare_g),
        count=line.count,
        total=format_money(line.total),
        amount=format_money(sale.amount),
        vat_rate=None if line.vat_rate is None else format_canonical_decimal(line.vat_rate),
        currency=line.currency,
    )
