"""Reading and writing CSV and XLSX files as rows of cells."""

import csv
import io
import re
import warnings
import zipfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import date, datetime, time
from decimal import Decimal
from functools import partial
from itertools import chain, islice
from typing import Any

from kiosk.domain.price_row import float_to_decimal
from kiosk.util.errors import KioskError
from kiosk.util.message import Message
from kiosk.util.text_encoding import DecodingError, decode_text

MAX_FILE_BYTES = 20 * 1024 * 1024
MAX_UNCOMPRESSED_BYTES = 200 * 1024 * 1024
MAX_ROWS = 200_000
MAX_COLUMNS = 200
"""Number of a worksheet's columns that are read."""
MAX_CSV_COLUMNS = 16_384
MAX_SHEETS = 1000
SHEET_CHUNK_ROWS = 100
CSV_CHUNK_ROWS = 1000

Cell = str | Decimal | date
"""An input cell. Workbook cells may be numbers or dates; CSV cells are always strings."""
NumberedRows = Iterator[tuple[int, list[Cell]]]
"""Pairs of a 1-based line number and that row's cells. A sheet's has no trailing empty ones."""
OutputCell = Cell | int | None
UNCOMPUTED_FORMULA = "#UNCOMPUTED!"
"""The cell for a formula that was saved without its result."""

_ZIP_SIGNATURE = b"PK"
_OLE2_SIGNATURE = b"\xd0\xcf\x11\xe0"
_FORMULA_ELEMENT_PATTERN = re.compile(rb"<(\w+:)?f[ >/]")
_RECALCULATION_FLAG_PATTERN = re.compile(rb'fullCalcOnLoad="(1|true)"')
_END_MARKER = "\x1e"
# Text that a spreadsheet would evaluate as a formula unless it is escaped with an apostrophe.
_FORMULA_PREFIX_PATTERN = re.compile(r"'*[=+\-@\t\r]")


def is_workbook(content: bytes) -> bool:
    return content.startswith(_ZIP_SIGNATURE)


def read_candidate_tables(
    content: bytes, locale: str, encoding: str | None = None
) -> dict[str, NumberedRows]:
    """Return a workbook's visible sheets by title, or a CSV file's rows by candidate delimiter.

    Raises KioskError, possibly during iteration, if `content` is malformed or exceeds a limit.
    """
    if len(content) > MAX_FILE_BYTES:
        message = Message("it is over {megabytes} MB; split it into smaller lists")
        raise KioskError(message.format(megabytes=MAX_FILE_BYTES >> 20))
    if content.startswith(_OLE2_SIGNATURE):
        message = Message("it is an old or password-protected Excel file; save it as .xlsx or .csv")
        raise KioskError(message.format())
    if is_workbook(content):
        return _read_sheets(content)
    try:
        text = decode_text(content, locale, encoding)
    except DecodingError as error:
        message = Message("{cause}; save it as .xlsx or CSV UTF-8, or name its encoding")
        raise KioskError(message.format(cause=error)) from error
    return {
        delimiter: _enforce_row_limit(_read_csv_rows(text, delimiter))
        for delimiter in ",;\t|"
        if delimiter in text
    }


def _read_csv_rows(text: str, delimiter: str) -> NumberedRows:
    # A quote that is never closed takes every later line into its cell, including the marker.
    lines = chain(io.StringIO(text, newline=""), [_END_MARKER])
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    enclosed_row_pattern = re.compile(rf"[\r\n]\d{{3,}}[{delimiter}].*[{delimiter}]|{_END_MARKER}$")
    line_number = 1
    with suppress(csv.Error):
        for row in reader:
            if row == [_END_MARKER]:
                return
            if reader.line_num > line_number and any(map(enclosed_row_pattern.search, row)):
                break
            if any(row[MAX_CSV_COLUMNS:]):
                message = Message("line {line} has over {limit:,} columns; delete the unused ones")
                raise KioskError(message.format(line=line_number, limit=MAX_CSV_COLUMNS))
            yield line_number, [_unescape_formula(cell.strip()) for cell in row[:MAX_CSV_COLUMNS]]
            line_number = reader.line_num + 1
    message = Message("line {line} has a quote that is not closed, or a cell that is too long")
    raise KioskError(message.format(line=line_number))


def _unescape_formula(text: str) -> str:
    return text[1:] if text.startswith("'") and _FORMULA_PREFIX_PATTERN.match(text) else text


def _trim_row(cells: list[Cell]) -> list[Cell]:
    while cells and cells[-1] == "":
        cells.pop()
    return cells


def _read_sheets(content: bytes) -> dict[str, NumberedRows]:
    """Return lazy iterators, so that a sheet costs only as many rows as the caller reads."""
    from openpyxl import load_workbook

    with _translate_workbook_errors():
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            if sum(member.file_size for member in archive.infolist()) > MAX_UNCOMPRESSED_BYTES:
                message = Message("it is too large once unpacked; save only the price list's sheet")
                raise KioskError(message.format())
            has_formulas = _search_members(archive, "xl/worksheets/", _FORMULA_ELEMENT_PATTERN)
            is_uncalculated = _search_members(archive, "xl/workbook", _RECALCULATION_FLAG_PATTERN)
        load = partial(load_workbook, read_only=True)
        sheets = load(io.BytesIO(content), data_only=True).worksheets
        # openpyxl gives either the results or the formulas, so finding both takes two passes.
        formula_workbook = load(io.BytesIO(content)) if has_formulas else None
    if len(sheets) > MAX_SHEETS:
        message = Message("it has over {limit:,} sheets; save only the price list's sheet")
        raise KioskError(message.format(limit=MAX_SHEETS))

    def iter_values(sheet: Any) -> Iterator[Sequence[object]]:
        if formula_workbook is None:
            return _iter_rows(sheet, values_only=True)
        return _iter_results(sheet, formula_workbook[sheet.title], is_uncalculated)

    return {
        sheet.title: _enforce_row_limit(enumerate(_convert_rows(iter_values(sheet)), 1))
        for sheet in sheets
        if sheet.sheet_state == "visible"
    }


def _search_members(archive: zipfile.ZipFile, prefix: str, pattern: re.Pattern[bytes]) -> bool:
    names = (name for name in archive.namelist() if name.startswith(prefix))
    return any(pattern.search(archive.read(name)) for name in names)


def _iter_rows(sheet: Any, values_only: bool) -> Iterator[Sequence[Any]]:
    # Some programs write wrong dimensions, and openpyxl skips cells outside them.
    sheet.reset_dimensions()
    yield from sheet.iter_rows(max_col=MAX_COLUMNS, values_only=values_only)


def _iter_results(sheet: Any, formula_sheet: Any, is_uncalculated: bool) -> Iterator[list[object]]:
    """Yield each row's values, with `UNCOMPUTED_FORMULA` for a formula that has no result.

    An empty result has the type `str`. A library that cannot calculate may store 0 as a result.
    """
    rows = zip(_iter_rows(sheet, False), _iter_rows(formula_sheet, False), strict=True)
    for cells, formula_cells in rows:
        yield [
            UNCOMPUTED_FORMULA
            if formula_cell.data_type == "f"
            and cell.data_type != "str"
            and (cell.value is None or (is_uncalculated and cell.value == 0))
            else cell.value
            for cell, formula_cell in zip(cells, formula_cells, strict=True)
        ]


def _convert_rows(rows: Iterator[Sequence[object]]) -> Iterator[list[Cell]]:
    while True:
        # In chunks, because the warning filter is process-wide and must not span a `yield`.
        with _translate_workbook_errors():
            chunk = [_convert_row(row) for row in islice(rows, SHEET_CHUNK_ROWS)]
        if not chunk:
            return
        yield from chunk


@contextmanager
def _translate_workbook_errors() -> Iterator[None]:
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    except KioskError:
        raise
    except Exception as error:  # openpyxl propagates arbitrary parser errors for a corrupt file.
        message = Message("it is damaged, or not an .xlsx file; save it as .xlsx or .csv")
        raise KioskError(message.format()) from error


def _convert_row(values: Sequence[object]) -> list[Cell]:
    """Convert `values` up to the last one that is not None."""
    remaining_count = len(values) - values.count(None)
    cells: list[Cell] = []
    for value in values:
        if not remaining_count:
            break
        remaining_count -= value is not None
        cells.append(_convert_cell(value))
    return _trim_row(cells)


def _convert_cell(value: object) -> Cell:
    match value:
        case None:
            return ""
        case bool():
            return str(int(value))
        case int() | float():
            return float_to_decimal(value)
        case datetime():
            return value.date() if value.time() == time.min else value.isoformat(" ")
    return str(value).strip()


def _enforce_row_limit(rows: NumberedRows) -> NumberedRows:
    for line_number, cells in rows:
        if line_number > MAX_ROWS:
            message = Message("it has over {limit:,} rows; split it, or delete the empty ones")
            raise KioskError(message.format(limit=MAX_ROWS))
        yield line_number, cells


def iter_csv_chunks(rows: Iterable[Sequence[OutputCell]]) -> Iterator[bytes]:
    """Yield `rows` as UTF-8 CSV with formulas escaped, after the byte order mark Excel needs."""
    yield "\ufeff".encode()
    row_iterator = iter(rows)
    while chunk_rows := list(islice(row_iterator, CSV_CHUNK_ROWS)):
        buffer = io.StringIO()
        csv.writer(buffer).writerows(map(_format_csv_cell, row) for row in chunk_rows)
        yield buffer.getvalue().encode()


def _format_csv_cell(value: OutputCell) -> OutputCell:
    if isinstance(value, Decimal):
        return f"{value:f}"
    return f"'{value}" if isinstance(value, str) and _FORMULA_PREFIX_PATTERN.match(value) else value


def build_workbook(
    title: str, rows: Iterable[Sequence[OutputCell]], column_widths: Sequence[int]
) -> bytes:
    """Return a one-sheet XLSX file. Strings are stored as text, never as formulas."""
    from openpyxl import Workbook
    from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE, WriteOnlyCell
    from openpyxl.utils import get_column_letter

    workbook = Workbook(write_only=True)
    sheet = workbook.create_sheet(title)
    sheet.freeze_panes = "A2"
    for column_number, width in enumerate(column_widths, 1):
        sheet.column_dimensions[get_column_letter(column_number)].width = width

    def build_cell(value: OutputCell) -> object:
        if not isinstance(value, str):
            return value
        cell = WriteOnlyCell(sheet, ILLEGAL_CHARACTERS_RE.sub("", value))
        cell.data_type = "s"
        return cell

    for row in rows:
        sheet.append([build_cell(value) for value in row])
    buffer = io.BytesIO()
    workbook.save(buffer)
    return buffer.getvalue()
