"""Whether a product's offer or multi-buy has any effect, now or later."""

from collections.abc import Collection
from datetime import date
from enum import StrEnum

from kiosk.domain.offer_period import format_offer_bound, get_period_end, get_period_start
from kiosk.domain.price_row import PriceRow
from kiosk.util.message import Message

OFFER_COLUMNS = ("offer_price", "offer_from", "offer_until")


class OfferStatus(StrEnum):
    NONE = "none"
    FUTURE = "future"
    CURRENT = "current"
    ENDED = "ended"
    NOT_LOWER = "not-lower"
    """The regular price has since been reduced to the offer's or below."""


def get_offer_status(row: PriceRow, now: date) -> OfferStatus:
    moment = get_period_start(now)
    if not row.offer_price:
        return OfferStatus.NONE
    if get_period_end(row.offer_until) <= moment:
        return OfferStatus.ENDED
    if row.offer_price >= row.unit_price:
        return OfferStatus.NOT_LOWER
    return OfferStatus.FUTURE if moment < get_period_start(row.offer_from) else OfferStatus.CURRENT


def find_ineffective_offers(
    row: PriceRow, edited_columns: Collection[str], now: date | None
) -> dict[str, str]:
    """Return error messages by column for an edited offer or multi-buy that can never apply.

    If `now` is None, only the prices are checked, and not the offer's period.
    """
    errors: dict[str, str] = {}
    multi_buy = row.multi_buy
    if (
        "multi_buy" in edited_columns
        and multi_buy
        and multi_buy.price >= multi_buy.count * row.unit_price
    ):
        message = Message("{count} at the usual price would cost no more; lower it or clear it")
        errors["multi_buy"] = message.format(count=multi_buy.count)
    if not any(column in edited_columns for column in OFFER_COLUMNS):
        return errors
    status = get_offer_status(row, now) if now else None
    if row.offer_price and row.offer_price >= row.unit_price:
        errors["offer_price"] = Message("an offer must be lower than the usual price").format()
    elif status is OfferStatus.ENDED and row.offer_until:
        message = Message("{until} has passed, so the offer would never apply")
        errors["offer_until"] = message.format(until=format_offer_bound(row.offer_until))
    elif status is OfferStatus.NONE and (row.offer_from or row.offer_until):
        errors["offer_price"] = Message("the offer has dates, and needs a price").format()
    return errors
