"""Parsing price lists and form fields into product edits, and exporting the price list."""

import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from kiosk.config.schema import ShopSettings
from kiosk.domain.catalogue import Unit
from kiosk.domain.money import Currency
from kiosk.domain.offer_period import format_offer_bound
from kiosk.domain.price_row import CLEARED_KIND, COLUMNS, PriceRow, RawRow, format_multi_buy
from kiosk.domain.row_faults import InvalidRowError
from kiosk.i18n.formatting import COLUMN_LABELS
from kiosk.storage.shop.price_changes import ProductEdit
from kiosk.storage.spreadsheets import parsers
from kiosk.storage.spreadsheets.fields import TARGET_COLUMNS
from kiosk.storage.spreadsheets.headings import find_heading_unit
from kiosk.storage.spreadsheets.io import Cell, OutputCell, build_workbook, iter_csv_chunks
from kiosk.storage.spreadsheets.layout import ChoiceLoader, ImportOptions, Layout, read_layout
from kiosk.storage.spreadsheets.records import Record, RecordReader
from kiosk.storage.spreadsheets.row_parser import CLEARED_KIND_CELL, RowParser
from kiosk.storage.spreadsheets.table import Row
from kiosk.util.errors import KioskError
from kiosk.util.message import Message

MAX_LISTED_COLUMNS = 50
MAX_NOTE_CELLS = 3
MAX_NOTE_LENGTH = 80
_EXPORT_COLUMN_WIDTHS = (10, 30, 16, 16, 7, 11, 8, 7, 11, 16, 16, *[14] * 14)


@dataclass(frozen=True, slots=True)
class PriceList:
    edits: list[ProductEdit]
    warnings: list[str]
    """Messages for the merchant about skipped rows and ignored columns."""
    is_by_weight_by_line: Mapping[int | None, bool] = field(default_factory=dict)
    """For the rows that say whether a product is weighed, but name no unit."""
    headings_by_column: Mapping[str, str] = field(default_factory=dict)
    """The file's heading for each product column that it sets."""
    choices_by_key: Mapping[str, str | None] = field(default_factory=dict)
    """See `Layout.choices_by_key`."""
    notes_by_unit: Mapping[Unit, str] = field(default_factory=dict)
    """The titles and section headings that name a unit, such as `All prices per lb`."""


def read_price_list(
    content: bytes,
    file_name: str,
    shop: ShopSettings,
    options: ImportOptions | None = None,
    load_choices: ChoiceLoader = lambda _: {},
) -> PriceList:
    """Parse a CSV or XLSX price list.

    Raises KioskError, naming `file_name`, if the file is unreadable or has no products, or if its
    layout needs a choice. Errors in individual cells are returned in each edit's `parse_errors`.
    """
    try:
        layout = read_layout(content, shop, options or ImportOptions(), load_choices)
        if questions := layout.mapping.list_questions():
            raise KioskError(_describe_questions(layout, questions))
        return parse_price_list(layout, shop)
    except KioskError as error:
        raise KioskError(f"cannot import {file_name}: {error}") from error


def parse_price_list(layout: Layout, shop: ShopSettings) -> PriceList:
    """Parse the rows of a `layout` that has no questions. Raises KioskError if it has no rows."""
    records, other_rows = RecordReader(layout.table, layout.mapping, shop).read_records()
    if not records:
        message = Message("it has no product below its headings; check that it was saved")
        raise KioskError(message.format())
    row_parser = RowParser(records, shop, is_file=True)
    parsed_rows = [row_parser.parse_record(record) for record in records]
    columns = layout.mapping.columns
    return PriceList(
        [parsed_row.edit for parsed_row in parsed_rows],
        _build_layout_warnings(layout) + [_describe_other_row(*row) for row in other_rows],
        {edit.line_number: flag for edit, flag in parsed_rows if flag is not None},
        _collect_headings([(column.field_name, column.heading) for column in columns]),
        layout.choices_by_key,
        _find_unit_notes([*layout.table.title_rows, *other_rows], shop),
    )


def parse_product_edit(fields: Mapping[str, str], shop: ShopSettings) -> ProductEdit:
    """Parse form or command-line `fields`, keyed by column, in the same formats as a file."""
    record = Record(None, {column: text.strip() for column, text in fields.items()})
    if "kind" in record.cells and parsers.is_null(record.cells["kind"]):
        record.cells["kind"] = CLEARED_KIND_CELL
    return RowParser([record], shop, is_file=False).parse_record(record).edit


def _collect_headings(fields_and_headings: Sequence[tuple[str | None, str]]) -> dict[str, str]:
    """Return the heading of each field, and of each product column that derives from one."""
    headings_by_field: dict[str, list[str]] = {}
    for name, heading in fields_and_headings:
        if name and heading:
            headings_by_field.setdefault(name, []).append(heading)
    headings = {name: " / ".join(texts) for name, texts in headings_by_field.items()}
    if "compare_at_price" in headings:
        # With an offer, the price column holds the offer, so neither heading fits every row.
        headings.pop("unit_price", None)
    for name, column in TARGET_COLUMNS.items():
        if name in headings and column not in headings:
            message = Message("{label}, from {heading}")
            headings[column] = message.format(label=COLUMN_LABELS[column], heading=headings[name])
    return headings


def _build_layout_warnings(layout: Layout) -> list[str]:
    warnings: list[str] = []
    if layout.is_remembered:
        warnings.append(Message("The choices that you made for such a file before apply.").format())
    if layout.sheet_names[1:]:
        message = Message("Only the sheet {name!r} is read.")
        warnings.append(message.format(name=layout.sheet_name))
    labels = [
        repr(column.label)
        for column in layout.mapping.columns
        if not column.field_name and (column.heading or column.texts_by_line)
    ]
    if labels:
        message = Message(
            "The column {headings} is not used.", "The columns {headings} are not used."
        )
        warnings.append(message.format(count=len(labels), headings=", ".join(labels)))
    return warnings


def _describe_other_row(line_number: int, cells: list[Cell]) -> str:
    first_text = next(parsers.format_cell(cell) for cell in cells if cell != "")
    message = Message("Line {line} is not a product with a price: {text!r}.")
    return message.format(line=line_number, text=first_text[:MAX_NOTE_LENGTH])


def _find_unit_notes(rows: Sequence[Row], shop: ShopSettings) -> dict[Unit, str]:
    return {
        unit: cell
        for _, cells in rows
        if len(cells) - cells.count("") <= MAX_NOTE_CELLS
        for cell in cells
        if isinstance(cell, str)
        and 0 < len(cell) <= MAX_NOTE_LENGTH
        and (unit := find_heading_unit(cell, shop))
    }


def _describe_questions(layout: Layout, questions: Sequence[str]) -> str:
    """Return `questions` and the command-line options that answer them."""
    columns = layout.mapping.columns
    open_columns = [column for column in columns if column.question] or [
        column for column in columns if not column.field_name and column.values
    ]
    return "\n".join(
        [
            "; ".join(questions),
            *(
                f"  --column {shlex.quote(f'{column.label}=FIELD')}  "
                f"(it has {', '.join(repr(text[:30]) for text in column.values[:3])})"
                for column in open_columns[:MAX_LISTED_COLUMNS]
            ),
            "A FIELD is ignore, plu, name, unit, price, offer, active or another that "
            "`kiosk prices import --help` lists. It is remembered for files with these headings.",
        ]
    )


def export_price_list(rows: Sequence[RawRow], currency: Currency, as_workbook: bool) -> bytes:
    """Return `rows` as an XLSX file if `as_workbook`, otherwise as a CSV file."""
    table = [COLUMNS, *(_build_export_row(row, currency) for row in rows)]
    if as_workbook:
        return build_workbook("Prices", table, _EXPORT_COLUMN_WIDTHS)
    return b"".join(iter_csv_chunks(table))


def _build_export_row(row: RawRow, currency: Currency) -> Sequence[OutputCell]:
    """Return typed cells for a valid `row`, and the stored text for an invalid one."""
    try:
        price_row = PriceRow.parse(row, currency)
    except InvalidRowError:
        return [row[column] for column in COLUMNS]
    cells: dict[str, Any] = {column: getattr(price_row, column) for column in COLUMNS} | {
        "kind": CLEARED_KIND_CELL if price_row.kind == CLEARED_KIND else price_row.kind,
        "unit": price_row.unit.value,
        "unit_price": currency.to_major_units(price_row.unit_price),
        "active": int(price_row.active),
        "offer_price": price_row.offer_price and currency.to_major_units(price_row.offer_price),
        "multi_buy": price_row.multi_buy and format_multi_buy(price_row.multi_buy, currency),
        "vat_rate": None if price_row.vat_rate is None else f"{price_row.vat_rate}%",
    }
    return [
        format_offer_bound(cell) if isinstance(cell, datetime) else cell for cell in cells.values()
    ]
