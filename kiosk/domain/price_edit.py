"""Merging an edit into a stored product row without changing the meaning of either's prices."""

from dataclasses import dataclass, field
from datetime import date
from decimal import Decimal, InvalidOperation
from fractions import Fraction

from kiosk.domain.catalogue import UNIT_GRAMS, Unit
from kiosk.domain.money import Currency, round_half_up
from kiosk.domain.offer_period import has_ended
from kiosk.domain.price_row import CLEARED_KIND, MAX_PRICE, RawRow, format_canonical_decimal
from kiosk.util.message import Message

# Well below 100, because a price typed without its decimal point has usually also changed.
PRICE_JUMP_RATIO = 20
_DATE_COLUMNS = ("offer_from", "offer_until")


@dataclass(frozen=True, slots=True)
class MergeResult:
    row: dict[str, str | None]
    errors: dict[str, str] = field(default_factory=dict)
    """Error messages by column. `row` must not be saved unless this is empty."""


def merge_edit(
    base_row: RawRow, edited_row: RawRow, offer_unit: Unit | None, currency: Currency, today: date
) -> MergeResult:
    """Return `base_row` updated with the columns of `edited_row`, ready for `PriceRow.parse`.

    `offer_unit` is the unit stated for the edit's `offer_price`; None means the product's unit.
    An offer in another unit, stated or inherited, is converted. An expired offer's dates are
    not inherited by a new offer.
    """
    result = MergeResult({**base_row, **edited_row})
    if result.row.get("kind") is None and base_row.get("kind") is not None:
        # NULL would let the kind be matched from the name again.
        result.row["kind"] = CLEARED_KIND
    has_expired = has_ended(base_row.get("offer_until"), today)
    old_unit, unit = get_unit(base_row), get_unit(result.row)
    # From `each` to `punnet`, say, the amounts are kept, and `describe_suspect_price` asks.
    is_renamed_unit = bool(old_unit and unit and old_unit.is_by_piece and unit.is_by_piece)
    if old_unit and old_unit is not unit and not is_renamed_unit:
        result.row["cost_price"] = edited_row.get("cost_price")
    if "offer_price" in edited_row:
        _merge_offer_dates(result, base_row, edited_row, has_expired)
    else:
        offer_unit = None if is_renamed_unit else old_unit
    amount = _parse_amount(result.row.get("offer_price"))
    if amount and unit and offer_unit and offer_unit is not unit:
        try:
            result.row["offer_price"] = _convert_price(amount, offer_unit, unit, currency)
        except ValueError as error:
            if has_expired and "offer_price" not in edited_row:
                result.row.update(dict.fromkeys(("offer_price", *_DATE_COLUMNS)))
            else:
                result.errors["offer_price"] = str(error)
    return result


def describe_suspect_price(
    old_row: RawRow | None, new_row: RawRow, edited_row: RawRow
) -> str | None:
    """Return a warning if the valid `new_row` needs confirmation, otherwise None.

    It does if a price changes by a factor of PRICE_JUMP_RATIO, or keeps its amount in a new unit.
    """
    label = f"{new_row['plu']} {new_row['name']}"
    price, unit, offer_price = new_row["unit_price"], new_row["unit"], new_row["offer_price"]
    if old_row:
        old_price, old_unit = old_row["unit_price"], get_unit(old_row)
        is_reinterpreted = old_unit != unit and "unit_price" not in edited_row
        if is_reinterpreted or _is_price_jump(old_price, old_unit, price, get_unit(new_row)):
            return Message("{label}: {old_price}/{old_unit} becomes {price}/{unit}").format(
                label=label, old_price=old_price, old_unit=old_unit, price=price, unit=unit
            )
        if columns := list_reinterpreted_columns(old_row, new_row):
            offer = new_row[columns[0]]
            return Message("{label}: an offer of {offer}/{old_unit} becomes {offer}/{unit}").format(
                label=label, offer=offer, old_unit=old_unit, unit=unit
            )
    is_new_offer = offer_price and offer_price != (old_row or {}).get("offer_price")
    if is_new_offer and _is_price_jump(price, None, offer_price, None):
        return Message(
            "{label}: an offer of {offer_price} against the usual {price}/{unit}"
        ).format(label=label, offer_price=offer_price, price=price, unit=unit)
    return None


def list_reinterpreted_columns(old_row: RawRow, new_row: RawRow) -> list[str]:
    """Return the promotion columns that keep their value although the unit changes."""
    if get_unit(old_row) is get_unit(new_row):
        return []
    columns = ("offer_price", "multi_buy")
    return [column for column in columns if new_row[column] and new_row[column] == old_row[column]]


def get_unit(row: RawRow) -> Unit | None:
    """Return the unit of an unvalidated `row`, or None if it is missing or invalid."""
    try:
        # MySQL's CHECK constraint on `unit` ignores case and trailing spaces.
        return Unit(str(row.get("unit")).strip().lower())
    except ValueError:
        return None


def _merge_offer_dates(
    result: MergeResult, base_row: RawRow, edited_row: RawRow, has_expired: bool
) -> None:
    new_amount = _parse_amount(edited_row["offer_price"])
    old_amount = _parse_amount(base_row.get("offer_price"))
    is_removed = old_amount and not new_amount
    if is_removed or (new_amount and has_expired):
        result.row.update({column: edited_row.get(column) for column in _DATE_COLUMNS})
    old_until = base_row.get("offer_until")
    is_new_offer = new_amount and new_amount != old_amount
    if is_new_offer and has_expired and result.row["offer_until"] == old_until:
        result.errors["offer_until"] = Message(
            "the previous offer ended on {until}, so the new one would never apply; "
            "change or clear its dates"
        ).format(until=old_until)


def _parse_amount(text: str | None) -> Decimal | None:
    """Return None for a missing or invalid price, which `PriceRow.parse` reports."""
    try:
        amount = Decimal(text or "")
        return amount if 0 < amount < MAX_PRICE else None
    except InvalidOperation:
        return None


def _convert_price(amount: Decimal, from_unit: Unit, to_unit: Unit, currency: Currency) -> str:
    """Return `amount` per `to_unit`. Raises ValueError unless the conversion is exact."""
    values = {"amount": format_canonical_decimal(amount), "old_unit": from_unit, "unit": to_unit}
    if from_unit not in UNIT_GRAMS or to_unit not in UNIT_GRAMS:
        message = Message(
            "the offer of {amount} per {old_unit} does not convert to the unit {unit}; "
            "give it in that unit, or clear it"
        )
        raise ValueError(message.format(**values))
    ratio = Fraction(UNIT_GRAMS[to_unit]) / Fraction(UNIT_GRAMS[from_unit])
    minor_units = Fraction(amount) * ratio * 10**currency.digits
    converted_text = currency.to_decimal_string(round_half_up(minor_units))
    if minor_units.denominator != 1:
        message = Message(
            "the offer of {amount} per {old_unit} is not an exact {currency} price per {unit}; "
            "give it per {unit}, such as {example}, or clear it"
        )
        raise ValueError(message.format(currency=currency.code, example=converted_text, **values))
    return converted_text


def _is_price_jump(
    old_price: str | None, old_unit: Unit | None, new_price: str | None, new_unit: Unit | None
) -> bool:
    ratio = Decimal(str(new_price)) / Decimal(str(old_price))
    if old_unit in UNIT_GRAMS and new_unit in UNIT_GRAMS:
        ratio *= UNIT_GRAMS[old_unit] / UNIT_GRAMS[new_unit]
    return max(ratio, 1 / ratio) >= PRICE_JUMP_RATIO
