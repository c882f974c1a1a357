"""Parsing records into product edits."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from decimal import Decimal
from functools import cache
from typing import NamedTuple

from kiosk.config.schema import ShopSettings
from kiosk.domain.catalogue import UNIT_GRAMS, Unit
from kiosk.domain.price_row import CLEARED_KIND, format_canonical_decimal
from kiosk.storage.shop.price_changes import ProductEdit
from kiosk.storage.spreadsheets import parsers
from kiosk.storage.spreadsheets.fields import BOOLEAN_FIELDS, PRICE_FIELDS, TARGET_COLUMNS
from kiosk.storage.spreadsheets.io import Cell
from kiosk.storage.spreadsheets.records import Record
from kiosk.storage.spreadsheets.vocabulary import find_unit, is_value
from kiosk.util.message import Message

CLEARED_KIND_CELL = "none"
_NUMBER_FIELDS = (*PRICE_FIELDS, "tare_g")
_DATE_FIELDS = ("offer_from", "offer_until", "markdown_day")
_OFFER_COLUMNS = ("offer_price", "offer_from", "offer_until")
# A blank cell leaves these unchanged, and sets any other field to NULL.
_RETAINED_FIELDS = ("name", "unit", "currency", *BOOLEAN_FIELDS)
# Shop software exports 0 in these where it has no value.
_ZERO_AS_NULL_FIELDS = ("compare_at_price", "shelf_life_days", "markdown_percent")

_Row = dict[str, str | None]


class ParsedRow(NamedTuple):
    edit: ProductEdit
    is_by_weight: bool | None
    """Set if the row says whether the product is weighed, but names no unit."""


class RowParser:
    """Parses records into edits, inferring number and date formats from all of `records`."""

    def __init__(self, records: Sequence[Record], shop: ShopSettings, is_file: bool) -> None:
        self._currency, self._is_file = shop.currency_spec, is_file

        def iter_cells(names: Sequence[str]) -> Iterator[Cell]:
            return (item.cells[name] for item in records for name in names if name in item.cells)

        number_parser = parsers.NumberParser(
            iter_cells(_NUMBER_FIELDS), shop.currency_spec, shop.locale
        )
        date_parser = parsers.DateParser(iter_cells(_DATE_FIELDS), is_midnight_a_date=is_file)
        self._parsers_by_field: dict[str, Callable[[Cell], str]] = {
            "plu": parsers.parse_plu,
            "unit": cache(parsers.parse_unit),
            "quantity": cache(number_parser.parse_grams),
            "tare_g": cache(number_parser.parse_grams),
            "multi_buy": cache(number_parser.parse_multi_buy),
            "cost_price": cache(number_parser.parse_cost),
            "vat_rate": cache(parsers.parse_percent),
            "markdown_percent": parsers.parse_percent,
            "shelf_life_days": parsers.parse_day_count,
            "category_path": parsers.parse_category_path,
            **dict.fromkeys(BOOLEAN_FIELDS, cache(parsers.parse_boolean)),
            **dict.fromkeys(PRICE_FIELDS, cache(number_parser.parse_price)),
            **dict.fromkeys(_DATE_FIELDS, cache(date_parser.parse_date)),
        }

    def parse_record(self, record: Record) -> ParsedRow:
        errors = dict(record.errors)
        row, price_units = self._parse_cells(record, errors)
        if (code := row.pop("currency", None)) and code.upper() != self._currency.code:
            errors["currency"] = Message(
                "{text!r} is not {currency}; convert the prices, or correct shop.currency"
            ).format(text=code, currency=self._currency.code)
        if "category_path" in row:
            row.setdefault("category", row.pop("category_path"))
        if (is_inactive := row.pop("inactive", None)) and row.get("active") != "0":
            row["active"] = "0" if is_inactive == "1" else "1"
        if self._is_file:
            _derive_offer(row, errors)
            if is_value(row.get("unit") or "", "by_weight"):
                del row["unit"]
                row["sold_by_weight"] = row.get("sold_by_weight") or "1"
        self._derive_unit(row, errors)
        if (unit := price_units.get("unit_price")) and row.setdefault("unit", unit.value) != unit:
            errors["unit_price"] = Message(
                "it is per {unit}, and the unit column says {other_unit}; give only one of them"
            ).format(unit=unit, other_unit=row["unit"])
        is_by_weight = _pop_sold_by_weight(row, errors)
        # A blank cell in a unit column is probably an omission, so the default unit is not applied.
        has_unit_column = "unit" in record.cells or "sold_by_weight" in record.cells
        edit = ProductEdit(
            row,
            record.line_number,
            errors,
            use_defaults=not has_unit_column or "unit" in row or is_by_weight is not None,
            offer_unit=price_units.get("offer_price"),
        )
        return ParsedRow(edit, is_by_weight)

    def _parse_cells(
        self, record: Record, errors: dict[str, str]
    ) -> tuple[_Row, dict[str, Unit | None]]:
        """Return the canonical text of each field, and the unit stated for each price."""
        row: _Row = {}
        price_units: dict[str, Unit | None] = {}
        for name, cell in record.cells.items():
            if name == "kind" and str(cell).lower() == CLEARED_KIND_CELL:
                row[name] = CLEARED_KIND
            elif cell == "" or (name != "name" and parsers.is_null(cell)):
                if name not in _RETAINED_FIELDS:
                    row[name] = None
            else:
                try:
                    parsers.verify_computed(cell)
                    if name in PRICE_FIELDS:
                        cell, price_units[name] = _split_unit(cell, record.heading_units.get(name))
                    row[name] = self._parsers_by_field.get(name, parsers.format_cell)(cell)
                except ValueError as error:
                    errors[TARGET_COLUMNS.get(name, name)] = str(error)
        return row, price_units

    def _derive_unit(self, row: _Row, errors: dict[str, str]) -> None:
        """Replace `pack_unit` and `quantity` in `row` with a unit that the kiosk sells by.

        A price for 250 g becomes a price per kg if that is exact. Anything else is a pack.
        """
        pack_name, quantity = row.pop("pack_unit", None), row.pop("quantity", None) or "1"
        unit_text = row.get("unit")
        if not unit_text and pack_name:
            unit_text = row["unit"] = find_unit(pack_name) or Unit.EACH.value
        if quantity == "1" and (unit_text or "").lower() not in ("l", "gal"):
            return
        if (unit := find_unit(f"{quantity}{unit_text}")) and unit is not Unit.JIN:
            row["unit"] = unit.value
            return
        is_grams = (unit_text or "").lower() == "g"
        unit = Unit.KG if is_grams else find_unit(unit_text or "")
        if unit in UNIT_GRAMS and (price := row.get("unit_price")) and not row.get("offer_price"):
            with suppress(ValueError, ArithmeticError):
                unit_price = Decimal(price) * (1000 if is_grams else 1) / Decimal(quantity)
                self._currency.to_minor_units(unit_price)
                row.update(unit=str(unit), unit_price=format_canonical_decimal(unit_price))
                return
        if row.get("name") and unit_text:
            row.update(unit=Unit.PACK.value, name=f"{row['name']} {quantity} {unit_text}")
        else:
            errors["unit"] = Message(
                "the price is for {quantity} units; give the product's name and its unit too"
            ).format(quantity=quantity)


def _derive_offer(row: _Row, errors: dict[str, str]) -> None:
    """Express an exported offer, or the lack of one, in `row`'s offer columns."""
    for name in _ZERO_AS_NULL_FIELDS:
        if row.get(name) == "0":
            row[name] = None
    if row.pop("has_offer", None) == "0" or row.get("offer_price") == "0":
        row.update(dict.fromkeys(_OFFER_COLUMNS))
    if "compare_at_price" not in row:
        return
    regular_price, price = row.pop("compare_at_price"), row.get("unit_price")
    if regular_price and (row.get("offer_price") or not price):
        errors["compare_at_price"] = Message(
            "it needs a current price beside it, and no other offer"
        ).format()
    elif regular_price and price and Decimal(regular_price) > Decimal(price):
        row.update(dict.fromkeys(_OFFER_COLUMNS), unit_price=regular_price, offer_price=price)
    else:
        row.setdefault("offer_price", None)


def _pop_sold_by_weight(row: _Row, errors: dict[str, str]) -> bool | None:
    """Return the flag if `row` has no unit. If it has one, verify that the two agree."""
    if (flag := row.pop("sold_by_weight", None)) is None:
        return None
    if "unit" not in row:
        return flag == "1"
    if (unit := find_unit(row["unit"] or "")) and unit.is_by_piece == (flag == "1"):
        errors["unit"] = Message(
            "the unit is {unit}, and the column for sale by weight disagrees; correct one of them"
        ).format(unit=unit)
    return None


def _split_unit(cell: Cell, heading_unit: Unit | None) -> tuple[Cell, Unit | None]:
    """Return a price cell's amount, and the unit that the cell or its heading states."""
    amount, cell_unit = parsers.split_price_unit(cell)
    if cell_unit and heading_unit and cell_unit is not heading_unit:
        message = Message(
            "{text!r} is per {unit}, and its heading says {other_unit}; give only one of them"
        )
        raise ValueError(message.format(text=cell, unit=cell_unit, other_unit=heading_unit))
    return amount, cell_unit or heading_unit
