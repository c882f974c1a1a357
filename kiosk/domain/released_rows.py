"""Price rows for a kiosk of the first release, which ignores columns that it does not know."""

from collections.abc import Iterable
from datetime import datetime

from kiosk.domain.catalogue import Unit
from kiosk.domain.money import Currency
from kiosk.domain.offer_period import get_period_start
from kiosk.domain.price_row import COLUMNS, PriceRow, RawRow, list_price_boundaries
from kiosk.domain.row_faults import InvalidRowError

_RELEASED_COLUMNS = COLUMNS[: COLUMNS.index("offer_until") + 1]
_RELEASED_UNITS = (Unit.KG, Unit.HUNDRED_G, Unit.LB, Unit.JIN, Unit.EACH)
_OUNCES_PER_POUND = 16


def downgrade_row(row: RawRow, currency: Currency, now: datetime) -> RawRow:
    """Return `row` in a form that the first release charges correctly at `now`, or else off sale.

    The result is valid until the next of `list_price_boundaries`.
    """
    released_row = {column: row[column] for column in _RELEASED_COLUMNS}
    try:
        price_row = PriceRow.parse(row, currency)
    except InvalidRowError:
        return released_row | {"active": "0"}
    offer_price = price_row.offer_price
    has_times = any(
        isinstance(bound, datetime) for bound in (price_row.offer_from, price_row.offer_until)
    )
    if has_times or price_row.markdown_day == now.date():
        # Limited to today, so that it expires on a kiosk that has lost its connection.
        product = price_row.to_product(now)
        offer_price = product.unit_price if product.on_offer else None
        released_row["offer_from"] = released_row["offer_until"] = now.date().isoformat()
    factor = 1
    if price_row.unit is Unit.OZ:
        factor, released_row["unit"] = _OUNCES_PER_POUND, Unit.LB.value
        released_row["unit_price"] = currency.to_decimal_string(price_row.unit_price * factor)
    if factor != 1 or offer_price != price_row.offer_price:
        released_row["offer_price"] = (
            currency.to_decimal_string(offer_price * factor) if offer_price else None
        )
    if price_row.multi_buy or price_row.unit not in (*_RELEASED_UNITS, Unit.OZ):
        # It would ignore the multi-buy, or count a punnet's berries.
        released_row |= {"unit": Unit.EACH.value, "active": "0"}
    return released_row


def get_validity_key(rows: Iterable[RawRow], now: datetime) -> str:
    """Return text that changes whenever `downgrade_row` may change for one of `rows`."""
    boundaries = list_price_boundaries(rows)
    passed_count = sum(boundary <= get_period_start(now) for boundary in boundaries)
    return f"{now.date() if boundaries else ''}/{passed_count}"
