"""Locating the table in a file: its sheet or delimiter, its header row and the rows below it."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import chain, islice
from typing import NamedTuple

from kiosk.config.schema import ShopSettings
from kiosk.storage.spreadsheets.headings import match_heading
from kiosk.storage.spreadsheets.io import Cell, NumberedRows, is_workbook, read_candidate_tables
from kiosk.storage.spreadsheets.parsers import format_cell
from kiosk.storage.spreadsheets.vocabulary import build_key
from kiosk.util.errors import KioskError
from kiosk.util.message import Message

HEADER_SEARCH_ROWS = 50
MAX_HEADER_SEARCH_COLUMNS = 500

Row = tuple[int, list[Cell]]
"""A 1-based line number and its cells."""


@dataclass(frozen=True, slots=True)
class Table:
    headings: list[str]
    """One for each column. All are empty if the file has no header row."""
    rows: list[Row]
    """The non-blank rows below the header. A CSV row keeps its trailing empty cells."""
    header_width: int
    """The number of cells in the header row, including trailing empty ones."""
    delimiter: str | None
    """None for a worksheet."""
    title_rows: list[Row]
    """The rows above the header."""


class _Candidate(NamedTuple):
    title_rows: list[Row]
    header: list[Cell]
    rows: NumberedRows
    score: tuple[int, int]
    """The number of known fields in `header`, and then the table's size. Higher is better."""
    is_price_list: bool
    """Whether `header` names the PLU and another field."""


class TableFinder:
    """Reads the first rows of every sheet in `content`. Raises KioskError if it has no table.

    A row that has one of `mapped_headings` counts as a header row, whatever its language.
    """

    def __init__(
        self,
        content: bytes,
        shop: ShopSettings,
        encoding: str | None = None,
        mapped_headings: Collection[str] = (),
    ) -> None:
        self._is_workbook = is_workbook(content)
        self._mapped_keys = {build_key(heading) for heading in mapped_headings if heading[2:]}
        self._match_heading = cache(lambda text: match_heading(text, shop))
        self._candidates: dict[str, _Candidate] = {}
        for name, rows in read_candidate_tables(content, shop.locale, encoding).items():
            if candidate := self._find_header(rows):
                self._candidates[name] = candidate
                if candidate.is_price_list and not self._is_workbook:
                    break
        if not self._candidates:
            message = Message("it has no table; give each product a row, below a row of headings")
            raise KioskError(message.format())

    @property
    def sheet_names(self) -> list[str]:
        """The worksheets that have a table. Empty for a CSV file."""
        return list(self._candidates) if self._is_workbook else []

    @property
    def default_sheet_name(self) -> str | None:
        """The only worksheet that can be the price list, or None."""
        names = [name for name in self.sheet_names if self._candidates[name].score[0] > 1]
        names = names or self.sheet_names
        return names[0] if len(names) == 1 else None

    def read_table(self, sheet_name: str | None) -> Table:
        """Read one of `sheet_names`, or with None the CSV file. Call it only once."""
        name = sheet_name or max(
            self._candidates,
            key=lambda name: (self._candidates[name].is_price_list, self._candidates[name].score),
        )
        title_rows, header, numbered_rows, *_ = self._candidates[name]
        headings = [" ".join(format_cell(cell).split()) for cell in header]
        while any(headings) and not headings[-1]:
            headings.pop()
        repeated_header = header[: len(headings)]
        rows = [
            (line_number, cells)
            for line_number, cells in numbered_rows
            if cells.count("") < len(cells) and cells[: len(headings)] != repeated_header
        ]
        delimiter = None if self._is_workbook else name
        return Table(headings, rows, len(header), delimiter, title_rows)

    def _find_header(self, rows: NumberedRows) -> _Candidate | None:
        first_rows: list[Row] = []
        field_counts = []
        for row in islice(rows, HEADER_SEARCH_ROWS):
            fields = self._collect_fields(row[1])
            if "plu" in fields and len(fields) > 1:
                score = (len(fields), len(row[1]))
                return _Candidate(first_rows, row[1], rows, score, is_price_list=True)
            first_rows.append(row)
            field_counts.append(len(fields))
        widths = [len(cells) - cells.count("") for _, cells in first_rows]
        if max(widths, default=0) < 2:
            return None
        usual_width = Counter(width for width in widths if width > 1).most_common(1)[0][0]
        index = next(index for index, width in enumerate(widths) if width >= usual_width)
        index = next((index for index, count in enumerate(field_counts) if count > 1), index)
        header = first_rows[index][1]
        if not field_counts[index] and _has_number(header):
            # The file has no header row, so the first full row is a product.
            header, index = [""] * max(len(cells) for _, cells in first_rows), index - 1
        score = (field_counts[index] if any(header) else 0, usual_width * widths.count(usual_width))
        rows = chain(first_rows[index + 1 :], rows)
        return _Candidate(first_rows[: max(index, 0)], header, rows, score, is_price_list=False)

    def _collect_fields(self, cells: list[Cell]) -> set[str]:
        fields = set()
        for cell in cells[:MAX_HEADER_SEARCH_COLUMNS]:
            if cell and isinstance(cell, str):
                if match := self._match_heading(cell):
                    fields.add(match.field)
                elif self._mapped_keys and build_key(cell) in self._mapped_keys:
                    fields.add(cell)
        return fields


def _has_number(cells: Sequence[Cell]) -> bool:
    return any(re.fullmatch(r"[\d.,]+", format_cell(cell)) for cell in cells)


def format_column_letter(index: int) -> str:
    """Return the spreadsheet's name for the column at the 0-based `index`: A, ..., Z, AA."""
    prefix = format_column_letter(index // 26 - 1) if index >= 26 else ""
    return prefix + chr(ord("A") + index % 26)
