"""In-store barcode layouts and their field limits. `kiosk.labels.barcode` encodes the fields."""

import re
from dataclasses import dataclass
from enum import StrEnum
from fractions import Fraction

from kiosk.domain.catalogue import Unit
from kiosk.domain.sale import Line

TILL_DECIMAL_PLACES = 2
"""The decimals with which a till reads a price field, whatever the currency."""
_METRIC_UNITS = (Unit.KG, Unit.HUNDRED_G, Unit.JIN)


class BarcodeLayout(StrEnum):
    ODOO_PRICE = "odoo-price"
    ODOO_PRICE_MINOR = "odoo-price-minor"
    """For a till whose price rule has as many decimals as the currency."""
    ODOO_WEIGHT = "odoo-weight"
    SWEDISH_PRICE = "swedish-price"
    SWEDISH_WEIGHT = "swedish-weight"
    UK_PRICE = "uk-price"
    GERMAN_PRICE = "german-price"
    US_UPC = "us-upc"
    NONE = "none"


@dataclass(frozen=True, slots=True)
class BarcodeFields:
    """A barcode's zero-padded fields, without check digits."""

    prefix: str
    item: str
    value: str
    has_price_check_digit: bool
    """Whether a GS1 price check digit goes between `item` and `value`."""
    is_weight: bool


@dataclass(frozen=True, slots=True)
class BarcodeContent:
    plu_codes: tuple[str, ...]
    """The item field with each number of leading zeros."""
    amount: int
    """Grams if `is_weight`, and otherwise minor units."""
    is_weight: bool


@dataclass(frozen=True, slots=True)
class _Format:
    prefix: str
    item_digits: int
    value_digits: int
    has_price_check_digit: bool = False
    multiplier: int = 1
    """Grams or minor units per unit of the value field."""
    is_weight: bool = False

    def build_fields(self, plu: str, amount: int | Fraction) -> BarcodeFields | None:
        value, remainder = divmod(amount, self.multiplier)
        item = plu.lstrip("0").zfill(self.item_digits)
        is_numeric = item.isascii() and item.isdigit()
        if not is_numeric or len(item) > self.item_digits:
            return None
        if remainder or value >= 10**self.value_digits:
            return None
        value_text = str(value).zfill(self.value_digits)
        return BarcodeFields(
            self.prefix, item, value_text, self.has_price_check_digit, self.is_weight
        )

    def decode_digits(self, digits: str, is_weight: bool) -> BarcodeContent | None:
        check_pattern = r"\d" if self.has_price_check_digit else ""
        item_pattern, value_pattern = (
            rf"(\d{{{self.item_digits}}})",
            rf"(\d{{{self.value_digits}}})",
        )
        # A scanner may report UPC-A as EAN-13, with a leading zero.
        pattern = rf"0?{self.prefix}{item_pattern}{check_pattern}{value_pattern}\d"
        if not (match := re.fullmatch(pattern, digits, re.ASCII)):
            return None
        plu = str(int(match[1]))
        plu_codes = tuple(plu.zfill(width) for width in range(len(plu), self.item_digits + 1))
        return BarcodeContent(plu_codes, int(match[2]) * self.multiplier, is_weight)


_ODOO_PRICE = (_Format("23", 5, 5),)
# The Swedish prefix selects the decimal point, so a round price above 99.99 is still encodable.
_SWEDISH_PRICE = (
    _Format("20", 6, 4),
    _Format("21", 6, 4, multiplier=10),
    _Format("22", 6, 4, multiplier=100),
)

_PRICE_FORMATS = {
    BarcodeLayout.ODOO_PRICE: _ODOO_PRICE,
    BarcodeLayout.ODOO_PRICE_MINOR: _ODOO_PRICE,
    BarcodeLayout.ODOO_WEIGHT: _ODOO_PRICE,
    BarcodeLayout.SWEDISH_PRICE: _SWEDISH_PRICE,
    BarcodeLayout.SWEDISH_WEIGHT: _SWEDISH_PRICE,
    BarcodeLayout.UK_PRICE: (_Format("20", 5, 4, has_price_check_digit=True),),
    BarcodeLayout.GERMAN_PRICE: (_Format("22", 4, 5, has_price_check_digit=True),),
    BarcodeLayout.US_UPC: (_Format("2", 5, 4, has_price_check_digit=True),),
}
_WEIGHT_FORMATS = {
    BarcodeLayout.ODOO_WEIGHT: _Format("21", 5, 5, is_weight=True),
    BarcodeLayout.SWEDISH_WEIGHT: _Format("23", 6, 4, is_weight=True),
}


def build_barcode_fields(
    line: Line, layout: BarcodeLayout, currency_digits: int = TILL_DECIMAL_PLACES
) -> BarcodeFields | None:
    """Return None if `layout` is NONE, or the PLU or value does not fit; nothing is truncated.

    `currency_digits` converts the total to the till's decimals, so that 498 yen is 498.00.
    """
    if _has_weight_format(line.unit, layout) and _can_encode_weight(line):
        return _WEIGHT_FORMATS[layout].build_fields(line.plu, int(line.net_g))
    amount = Fraction(line.total)
    if layout is not BarcodeLayout.ODOO_PRICE_MINOR:
        amount *= Fraction(10**TILL_DECIMAL_PLACES, 10**currency_digits)
    for price_format in _PRICE_FORMATS.get(layout, ()):
        if fields := price_format.build_fields(line.plu, amount):
            return fields
    return None


def list_base_fields(plu: str, unit: Unit, layout: BarcodeLayout) -> list[BarcodeFields]:
    """Return the fields, with a zero value, of every format that the product's labels can have."""
    weight_formats = [_WEIGHT_FORMATS[layout]] if _has_weight_format(unit, layout) else []
    formats = (*weight_formats, *_PRICE_FORMATS.get(layout, ()))
    return [fields for item in formats if (fields := item.build_fields(plu, 0))]


def decode_barcode(digits: str) -> set[BarcodeContent]:
    """Return what `digits` means in each layout, since kiosks differ and layouts change."""
    price_formats = {item for formats in _PRICE_FORMATS.values() for item in formats}
    contents = (
        *(item.decode_digits(digits, is_weight=False) for item in price_formats),
        *(item.decode_digits(digits, is_weight=True) for item in _WEIGHT_FORMATS.values()),
    )
    return set(filter(None, contents))


def is_plu_encodable(plu: str, layout: BarcodeLayout) -> bool:
    if layout is BarcodeLayout.NONE:
        return True
    return _PRICE_FORMATS[layout][0].build_fields(plu, 0) is not None


def _has_weight_format(unit: Unit, layout: BarcodeLayout) -> bool:
    # A till would multiply its price per pound by the barcode's kilograms.
    return layout in _WEIGHT_FORMATS and unit in _METRIC_UNITS


def _can_encode_weight(line: Line) -> bool:
    # The till does not have the kiosk's offer prices, and the field holds only whole grams.
    return not line.on_offer and line.net_g % 1 == 0
