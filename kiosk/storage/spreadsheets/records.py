"""Converting a table's rows to records, which hold one cell for each mapped field."""

import re
from collections import defaultdict
from dataclasses import dataclass, field

from babel.numbers import get_decimal_symbol

from kiosk.config.schema import ShopSettings
from kiosk.domain.catalogue import Unit
from kiosk.domain.price_row import PLU_PATTERN
from kiosk.storage.spreadsheets import parsers
from kiosk.storage.spreadsheets.columns import Column, ColumnMapping
from kiosk.storage.spreadsheets.fields import AMOUNT_FIELDS, BOOLEAN_FIELDS, PRICE_FIELDS
from kiosk.storage.spreadsheets.headings import find_heading_unit
from kiosk.storage.spreadsheets.io import Cell
from kiosk.storage.spreadsheets.table import Row, Table
from kiosk.storage.spreadsheets.vocabulary import build_key, fold_text, has_keyword, is_value
from kiosk.util.message import Message

# A variation's row leaves these blank, and takes them from the first row with its handle.
_INHERITED_FIELDS = ("name", "category", "category_path", "active", "inactive", "sold_by_weight")
_NUMERIC_FIELDS = (*AMOUNT_FIELDS, "plu", "tare_g", "vat_rate", "shelf_life_days", "quantity")
_UNIT_LABEL_PATTERN = re.compile(r"\W+|\W*(g|[A-Z]{3})\W*")
_INTEGER_PATTERN = re.compile(r"[^\d.,]{0,4}\d+")
_FRACTION_PATTERN = re.compile(
    r"(\d{1,3})((?<=\d{3})\.\d\d)?(?: ?[^\w\s%.,:-]\D{0,8}| (?:kr|zł|[A-Z]{3}|each))?"
)


@dataclass(slots=True)
class Record:
    line_number: int | None
    cells: dict[str, Cell]
    """By field."""
    heading_units: dict[str, Unit] = field(default_factory=dict)
    """By price field, the unit that its heading states."""
    errors: dict[str, str] = field(default_factory=dict)


class RecordReader:
    def __init__(self, table: Table, mapping: ColumnMapping, shop: ShopSettings) -> None:
        self._table, self._shop = table, shop
        self._columns = mapping.columns
        self._columns_by_field: dict[str, list[Column]] = defaultdict(list)
        for column in mapping.columns:
            if column.field_name:
                self._columns_by_field[column.field_name].append(column)
        self._heading_units = {
            column.index: unit
            for column in mapping.columns
            if column.field_name in PRICE_FIELDS
            and (unit := find_heading_unit(column.heading, shop))
        }
        indices = {build_key(column.heading): column.index for column in mapping.columns}
        self._blank_values = {
            indices[key]: value
            for key, value in mapping.profile.blank_values.items()
            if key in indices
        }
        self._skipped_values = {
            indices[key]: values
            for key, values in mapping.profile.skipped_rows.items()
            if key in indices
        }
        used_indices = [column.index for column in mapping.columns if column.field_name]
        self._used_width = max(0, *used_indices, *self._blank_values, *self._skipped_values) + 1
        self._first_rows_by_handle: dict[Cell, list[Cell]] = {}
        self._splittable_columns = self._list_splittable_columns()
        self._min_row_width = min((len(row) for _, row in table.rows if row[1:]), default=0)

    def read_records(self) -> tuple[list[Record], list[Row]]:
        """Return a record for each product row, and the other rows."""
        records: list[Record] = []
        other_rows: list[Row] = []
        for line_number, row_cells in self._table.rows:
            cells = self._fill_cells(row_cells)
            if self._is_product_row(row_cells, cells):
                record = self._build_record(line_number, cells)
                if error_message := self._describe_split_value(row_cells):
                    record.errors["row"] = error_message
                records.append(record)
            else:
                other_rows.append((line_number, row_cells))
        return records, other_rows

    def _fill_cells(self, row_cells: list[Cell]) -> list[Cell]:
        """Return a cell for each used column, with inherited and implied values in blank ones."""
        cells = row_cells + [""] * (self._used_width - len(row_cells))
        for index, value in self._blank_values.items():
            cells[index] = cells[index] or value
        if (handle := self._get_cell(cells, "handle")) != "":
            first_row = self._first_rows_by_handle.setdefault(handle, cells)
            for name in _INHERITED_FIELDS:
                for column in self._columns_by_field.get(name, ()):
                    if cells[column.index] == "":
                        cells[column.index] = first_row[column.index]
        return cells

    def _get_cell(self, cells: list[Cell], field_name: str) -> Cell:
        columns = self._columns_by_field.get(field_name, ())
        return next((cells[c.index] for c in columns if cells[c.index] != ""), "")

    def _is_product_row(self, row_cells: list[Cell], cells: list[Cell]) -> bool:
        """Return False for a section heading, a total, a parent product or an open price."""
        texts = (parsers.format_cell(cell) for cell in row_cells if cell != "")
        first_text = next(texts)
        is_possible_plu = PLU_PATTERN.fullmatch(first_text) and re.search(r"\d", first_text)
        if not is_possible_plu and (
            len(row_cells) - row_cells.count("") == 1
            or is_value(first_text, "total")
            or all(map(_UNIT_LABEL_PATTERN.fullmatch, (first_text, *texts)))
        ):
            return False
        price = self._get_cell(cells, "unit_price")
        if isinstance(price, str) and is_value(price, "open_price"):
            return False
        if "handle" in self._columns_by_field and price == "" == self._get_cell(cells, "plu"):
            return False
        return not any(
            fold_text(parsers.format_cell(cells[index])) in values
            for index, values in self._skipped_values.items()
        )

    def _build_record(self, line_number: int, cells: list[Cell]) -> Record:
        record = Record(line_number, {})
        for name, columns in self._columns_by_field.items():
            column = columns[0]
            if len(columns) > 1:
                # The first column that has a value, unless a later one takes the product off sale.
                filled_columns = [c for c in columns if cells[c.index] != ""] or columns
                column = next(
                    (c for c in filled_columns if not _is_on_sale(name, cells[c.index])),
                    filled_columns[0],
                )
            record.cells[name] = cells[column.index]
            if unit := self._heading_units.get(column.index):
                record.heading_units[name] = unit
        record.cells.pop("handle", None)
        if record.cells.pop("variation", None) is not None and record.cells.get("name"):
            variations = [cells[column.index] for column in self._columns_by_field["variation"]]
            record.cells["name"] = _append_variations(record.cells["name"], variations)
        return record

    def _list_splittable_columns(self) -> list[Column]:
        """Return the price columns in which `1,79` may have been typed without quotes.

        A row with a decimal price and a number after it shows that the next column is numeric.
        """
        if self._table.delimiter != ",":
            return []
        return [
            column
            for column, next_column in zip(self._columns, self._columns[1:], strict=False)
            if column.field_name in PRICE_FIELDS
            and not any(
                re.search(r"[.,]\d", text) and next_column.texts_by_line.get(line, "").isdigit()
                for line, text in column.texts_by_line.items()
            )
        ]

    def _describe_split_value(self, cells: list[Cell]) -> str | None:
        """Return an error message if an unquoted comma may have split one of `cells` in two."""
        if self._table.delimiter is None and not all(isinstance(cell, str) for cell in cells):
            return None
        if extra_cell := next((cell for cell in cells[len(self._columns) :] if cell), None):
            return Message(
                "{text!r} is under no heading; put quotes round a value that has a comma"
            ).format(text=extra_cell)
        if self._table.delimiter != ",":
            return None
        is_too_wide = len(cells) > self._table.header_width
        for column in self._columns[:-1] if is_too_wide else self._splittable_columns:
            integer, fraction = (*map(str, cells[column.index : column.index + 2]), "", "")[:2]
            if (
                column.field_name in AMOUNT_FIELDS
                and _INTEGER_PATTERN.fullmatch(integer)
                and (match := _FRACTION_PATTERN.fullmatch(fraction))
                and (
                    is_too_wide
                    or self._is_plausible_fraction(column, integer, match[1], len(cells))
                )
            ):
                return Message(
                    "{integer},{fraction} may be one price, split by its comma; put quotes round "
                    "it, or write the price with a decimal point, as in {integer}.00"
                ).format(integer=integer, fraction=fraction)
        return None

    def _is_plausible_fraction(
        self, column: Column, integer: str, digits: str, row_width: int
    ) -> bool:
        """Return whether `digits`, in the column after `column`, may be the rest of its price."""
        next_column = self._columns[column.index + 1]
        currency_digits = self._shop.currency_spec.digits
        if digits == "0" or (len(digits) != 3 and not currency_digits):
            return False
        if next_column.field_name == "offer_price":
            return int(digits) > int(re.sub(r"\D", "", integer)[:9])
        if next_column.field_name in _NUMERIC_FIELDS or any(
            has_keyword(next_column.heading, group) for group in ("count", "price")
        ):
            is_comma_usual = get_decimal_symbol(self._shop.locale) == ","
            return len(digits) == currency_digits and (
                is_comma_usual or digits.startswith("0") or row_width > self._min_row_width
            )
        return len(digits) > 1 or next_column.field_name not in BOOLEAN_FIELDS


def _is_on_sale(field_name: str, cell: Cell) -> bool:
    return is_value(parsers.format_cell(cell), "true" if field_name == "active" else "false")


def _append_variations(name: Cell, variations: list[Cell]) -> str:
    """Return `Apple (Gala)`, leaving out placeholders such as `Regular`."""
    name_text = parsers.format_cell(name)
    texts = [
        text
        for text in map(parsers.format_cell, variations)
        if text and text != name_text and not is_value(text, "default_variation")
    ]
    return f"{name_text} ({', '.join(texts)})" if texts else name_text
