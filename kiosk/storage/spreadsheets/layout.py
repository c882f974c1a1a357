"""A file's layout: its sheet and its columns' fields, as chosen, remembered or detected."""

import hashlib
import json
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field

from kiosk.config.schema import ShopSettings
from kiosk.storage.spreadsheets.columns import ColumnMapping, map_columns
from kiosk.storage.spreadsheets.fields import FIELDS, IGNORE, REPEATABLE_FIELDS
from kiosk.storage.spreadsheets.table import Table, TableFinder, format_column_letter
from kiosk.storage.spreadsheets.vocabulary import build_key, find_field
from kiosk.util.errors import KioskError
from kiosk.util.message import Message

AUTOMATIC = "auto"
"""In place of a field: forget the remembered choice, and map the column by its heading."""

ChoiceLoader = Callable[[Collection[str]], Mapping[str, str]]
"""Returns the remembered values of those of the given keys that have one."""


@dataclass(frozen=True, slots=True)
class ImportOptions:
    sheet_name: str | None = None
    encoding: str | None = None
    field_choices: Mapping[str | int, str] = field(default_factory=dict)
    """A field, `IGNORE` or `AUTOMATIC`, by a column's heading, letter or index."""


@dataclass(frozen=True, slots=True)
class Layout:
    sheet_names: list[str]
    sheet_name: str | None
    table: Table
    mapping: ColumnMapping
    choices_by_key: dict[str, str | None]
    """What to remember once the file is imported. None forgets a key."""
    is_remembered: bool
    """Whether a remembered choice applies."""


class SheetChoiceError(KioskError):
    """The merchant must choose one of `sheet_names`."""

    def __init__(self, sheet_names: list[str]) -> None:
        listed_names = ", ".join(map(repr, sheet_names))
        super().__init__(f"its sheets of prices are {listed_names}; choose one with --sheet")
        self.sheet_names = sheet_names


def read_layout(
    content: bytes, shop: ShopSettings, options: ImportOptions, load_choices: ChoiceLoader
) -> Layout:
    """Read the table in `content` and map its columns.

    Raises SheetChoiceError, or KioskError if `content` or an option is invalid.
    """
    mapped_headings = [name for name in options.field_choices if isinstance(name, str)]
    finder = TableFinder(content, shop, options.encoding, mapped_headings)
    choices_by_key: dict[str, str | None] = {}
    sheet_name, is_remembered = options.sheet_name or finder.default_sheet_name, False
    if finder.sheet_names:
        sheet_key = _build_choice_key(sorted(finder.sheet_names))
        if options.sheet_name and finder.sheet_names[1:]:
            choices_by_key[sheet_key] = options.sheet_name
        elif finder.sheet_names[1:] and (remembered := load_choices([sheet_key])):
            sheet_name, is_remembered = remembered[sheet_key], True
        if sheet_name not in finder.sheet_names:
            raise SheetChoiceError(finder.sheet_names)
    table = finder.read_table(sheet_name if finder.sheet_names else None)

    choices = {
        _find_column_index(table.headings, name): _parse_choice(choice)
        for name, choice in options.field_choices.items()
    }
    # Nothing identifies the layout of a file without headings.
    column_keys = _build_column_keys(table.headings) if any(table.headings) else []
    remembered = load_choices(column_keys)
    claimed_fields = set(choices.values()) - {IGNORE, *REPEATABLE_FIELDS}
    for index, key in enumerate(column_keys):
        previous_choice = remembered.get(key)
        if index not in choices and previous_choice in {IGNORE, *FIELDS} - claimed_fields:
            choices[index], is_remembered = remembered[key], True
        choice = None if choices.get(index) == AUTOMATIC else choices.get(index)
        if choice != previous_choice:
            choices_by_key[key] = choice
    choices = {index: choice for index, choice in choices.items() if choice != AUTOMATIC}
    mapping = map_columns(table, shop, choices)
    return Layout(finder.sheet_names, sheet_name, table, mapping, choices_by_key, is_remembered)


def _build_choice_key(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()[:32]


def _build_column_keys(headings: Sequence[str]) -> list[str]:
    """Return each column's key. It depends on all of `headings`, but not on their order."""
    names = [heading.casefold() for heading in headings]
    layout_key = _build_choice_key(sorted(names))
    is_unique = len(set(names)) == len(names)
    return [
        _build_choice_key(layout_key, name, None if is_unique else index)
        for index, name in enumerate(names)
    ]


def _find_column_index(headings: Sequence[str], name: str | int) -> int:
    """Return the index of the column whose index, heading or letter is `name`."""
    if isinstance(name, int):
        indices = [name] if 0 <= name < len(headings) else []
    else:
        columns = list(enumerate(headings))
        indices = (
            [index for index, heading in columns if heading == name]
            or [index for index, heading in columns if heading.casefold() == name.casefold()]
            or [index for index, _ in columns if format_column_letter(index) == name.upper()]
        )
    if len(indices) != 1:
        message = Message("{name!r} is not the heading or letter of one column; they are {columns}")
        labels = [f"{format_column_letter(index)} {text!r}" for index, text in enumerate(headings)]
        raise KioskError(message.format(name=name, columns=", ".join(labels[:50])))
    return indices[0]


def _parse_choice(choice: str) -> str:
    """Accept a field's name or any of its headings, so that `price` means `unit_price`."""
    if choice in (*FIELDS, IGNORE, AUTOMATIC):
        return choice
    if (entry := find_field(build_key(choice))) and entry[0] in FIELDS:
        return entry[0]
    message = Message("{choice!r} is not a field; use one of {fields}")
    raise KioskError(message.format(choice=choice, fields=", ".join((*FIELDS, IGNORE, AUTOMATIC))))
