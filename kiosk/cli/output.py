"""Command output: JSON lines and plain-text tables."""

import json
import re
from collections.abc import Sequence
from decimal import Decimal
from typing import Annotated

import typer

JsonFlag = Annotated[bool, typer.Option("--json", help="Print one JSON object a line.")]

_RIGHT_ALIGN_PREFIX = ">"
_COLUMN_SEPARATOR = "  "
_CONTROL_CHARACTERS = re.compile(r"[\x00-\x1f\x7f-\x9f]")


def print_json_line(**fields: object) -> None:
    """Print `fields` as one JSON object. A Decimal becomes a number, so pass money as a string."""
    print(json.dumps(fields, default=_convert_decimal), flush=True)


def print_result(as_json: bool, text: str, /, **fields: object) -> None:
    """Print `fields` as a JSON line if `as_json` is true, otherwise print `text`."""
    if as_json:
        print_json_line(**fields)
    else:
        print(text, flush=True)


class Table:
    """Formats rows in fixed-width columns, so that each can be printed as soon as it is computed.

    A heading prefixed with `>` right-aligns its column. `min_widths` is in terminal cells.
    `rich.table` is not used because it takes seconds to render a long price list.
    """

    def __init__(self, headings: Sequence[str], min_widths: Sequence[int]) -> None:
        self._titles = [heading.removeprefix(_RIGHT_ALIGN_PREFIX) for heading in headings]
        self._right_align_flags = [heading.startswith(_RIGHT_ALIGN_PREFIX) for heading in headings]
        self._widths = [
            max(min_width, _measure_width(title))
            for title, min_width in zip(self._titles, min_widths, strict=True)
        ]

    def format_header(self) -> str:
        return self.format_row(self._titles)

    def format_row(self, cells: Sequence[str]) -> str:
        padded_cells = map(_pad_cell, cells, self._widths, self._right_align_flags)
        return _COLUMN_SEPARATOR.join(padded_cells).rstrip()


def print_table(headings: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    """Print a `Table` with each column as wide as its widest cell in `rows`."""
    widths = [
        max((_measure_width(row[column_index]) for row in rows), default=0)
        for column_index in range(len(headings))
    ]
    table = Table(headings, widths)
    print("\n".join([table.format_header(), *map(table.format_row, rows)]))


def _pad_cell(text: str, width: int, is_right_aligned: bool) -> str:
    padding = " " * (width - _measure_width(text))
    text = _replace_control_characters(text)
    return padding + text if is_right_aligned else text + padding


def _measure_width(text: str) -> int:
    """Return the printed width of `text` in terminal cells; a CJK character occupies two."""
    from rich.cells import cell_len

    return cell_len(_replace_control_characters(text))


def _replace_control_characters(text: str) -> str:
    return _CONTROL_CHARACTERS.sub(" ", text)


def _convert_decimal(value: Decimal) -> int | float:
    return int(value) if value == value.to_integral_value() else float(value)
