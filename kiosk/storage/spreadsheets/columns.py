"""Mapping a table's columns to fields, and finding the columns that the merchant must decide."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import compress

from kiosk.config.schema import ShopSettings
from kiosk.storage.spreadsheets.fields import (
    BOOLEAN_FIELDS,
    IGNORE,
    PRICE_FIELDS,
    REPEATABLE_FIELDS,
)
from kiosk.storage.spreadsheets.headings import (
    HeadingMatch,
    find_heading_unit,
    has_unknown_unit,
    match_heading,
    split_location,
)
from kiosk.storage.spreadsheets.parsers import format_cell, is_null, split_price_unit
from kiosk.storage.spreadsheets.table import Table, format_column_letter
from kiosk.storage.spreadsheets.vocabulary import (
    SoftwareProfile,
    build_key,
    build_software_profile,
    find_field,
    find_unit,
    has_keyword,
    is_value,
)
from kiosk.util.message import Message

# A column that matches one of these is never dropped in favour of another without a question.
_DECIDING_FIELDS = (*PRICE_FIELDS, "unit", "sold_by_weight", "tare_g")
_AMOUNT_PATTERN = re.compile(r"\D{0,4}\d[\d.,' ]*\D{0,4}")
_DECIMAL_PATTERN = re.compile(r"\d+([.,]\d+)?")
_DATE_PATTERN = re.compile(r"\d{1,4}[-/.年](\d\d?|[^\W\d]{3})[-/.月]\d|\d\d? \w{3,9} \d{4}")
_WEIGHT_PATTERN = re.compile(r"(per )?[\d.,]+ ?(g|gr|kg|oz|lbs?)", re.IGNORECASE)
_MAX_PLAIN_NO_LENGTH = len("falsch")
_ZERO_PATTERN = re.compile(r"0([.,]0*)?")


@dataclass(slots=True)
class Column:
    index: int
    heading: str
    texts_by_line: dict[int, str] = field(default_factory=dict, repr=False)
    """The column's non-blank cells."""
    field_name: str | None = None
    """The field that the column is read as. None if it is unused or has a `question`."""
    choice: str | None = None
    """The field, or `IGNORE`, that the merchant chose for it."""
    question: str | None = None
    """Why the merchant must choose a field before anything is imported."""

    @property
    def label(self) -> str:
        return self.heading or format_column_letter(self.index)

    @property
    def values(self) -> list[str]:
        """The distinct values, in order of appearance."""
        return [text for text in dict.fromkeys(self.texts_by_line.values()) if not is_null(text)]


@dataclass(frozen=True, slots=True)
class ColumnMapping:
    columns: list[Column]
    profile: SoftwareProfile

    @property
    def field_names(self) -> set[str]:
        return {column.field_name for column in self.columns if column.field_name}

    def list_questions(self) -> list[str]:
        """Return everything that the merchant must decide before the table can be imported."""
        questions = [column.question for column in self.columns if column.question]
        if not questions and "plu" not in self.field_names:
            questions.append(Message("no column is known to hold the PLU; choose one").format())
        elif not questions and not self.field_names - {"plu", "handle", "currency"}:
            message = Message("no column names a field to change, such as the price; choose one")
            questions.append(message.format())
        return list(dict.fromkeys(questions))


def map_columns(table: Table, shop: ShopSettings, choices: Mapping[int, str]) -> ColumnMapping:
    """Map `table`'s columns by their headings and values. `choices` overrides them, by index."""
    columns = [
        Column(index, heading, choice=choices.get(index))
        for index, heading in enumerate(table.headings)
    ]
    for line_number, cells in table.rows:
        # A row with one value is a section heading or a note.
        if len(cells) - cells.count("") > 1:
            for column, cell in zip(columns, cells, strict=False):
                if cell != "":
                    column.texts_by_line[line_number] = format_cell(cell)
    profile = build_software_profile({build_key(split_location(h)[0]) for h in table.headings})
    matches = {
        column.index: match for column in columns if (match := _match_column(column, shop, profile))
    }
    _resolve_contextual_matches(columns, matches)
    columns_by_field = defaultdict(list)
    for index, match in matches.items():
        if match.field != IGNORE:
            columns_by_field[match.field].append(columns[index])
    for field_name, rivals in columns_by_field.items():
        if field_name == "unit_price" and _are_complementary(rivals, shop):
            for column in rivals:
                column.field_name = field_name
        else:
            _assign_field(field_name, rivals, matches)
    mapping = ColumnMapping(columns, profile)
    field_names = mapping.field_names
    has_price = any(name in columns_by_field for name in PRICE_FIELDS)
    for column in columns:
        if column.field_name in PRICE_FIELDS and has_unknown_unit(column.heading, shop):
            column.field_name, column.question = None, _describe_unknown_unit(column)
        elif column.index not in matches and "plu" in field_names:
            column.question = _build_question(column, shop, field_names, has_price)
    return mapping


def _match_column(
    column: Column, shop: ShopSettings, profile: SoftwareProfile
) -> HeadingMatch | None:
    if column.choice:
        return HeadingMatch(column.choice, -1, split_location(column.heading)[1])
    match = match_heading(column.heading, shop, profile)
    if not match or not match.rank:
        return match
    # A heading of a later rank has other meanings, so its values must fit the field too.
    if match.field in BOOLEAN_FIELDS and not all(map(_is_boolean, column.values)):
        is_count = all(map(_AMOUNT_PATTERN.fullmatch, column.values))
        return HeadingMatch(IGNORE, 0) if is_count else None
    if match.field == "unit" and column.values and all(map(str.isdigit, column.values)):
        return None
    if match.field in ("vat_rate", "cost_price") and column.values:
        return match if any(map(_DECIMAL_PATTERN.search, column.values)) else None
    return match


def _resolve_contextual_matches(columns: list[Column], matches: dict[int, HeadingMatch]) -> None:
    """Update the `matches` whose meaning depends on the other columns."""
    fields = {match.field for match in matches.values()}
    has_name = any(match.field == "name" and match.rank <= 0 for match in matches.values())
    locations = {match.location for match in matches.values() if match[:2] == ("unit_price", -1)}
    all_locations = {match.location for match in matches.values() if match.field == "unit_price"}
    for index, match in matches.items():
        if match.field == "sale_price":
            # If it exceeds the other price, that may be the cost, so both claim `unit_price`.
            is_offer = fields & {"unit_price", "offer_from", "offer_until"} and not any(
                _is_mostly_greater(columns[index], columns[other_index])
                for other_index, other_match in matches.items()
                if other_match.field == "unit_price"
            )
            matches[index] = match._replace(field="offer_price" if is_offer else "unit_price")
        elif match[:2] == ("name_en", 0) and not has_name and columns[index].heading != "name_en":
            # In a bilingual list, `English name` is the default name.
            matches[index] = HeadingMatch("name", 0)
        elif match.field == "category_path" and "category" in fields and match.rank >= 0:
            matches[index] = match._replace(field=IGNORE)
        elif locations and match.rank >= 0 and match.location in all_locations - locations - {""}:
            # The merchant has chosen another branch's price.
            matches[index] = match._replace(field=IGNORE)


def _is_mostly_greater(column: Column, other_column: Column) -> bool:
    """Compare the first number in each of two columns' cells, row by row."""
    flags = [
        float(match[0].replace(",", ".")) > float(other_match[0].replace(",", "."))
        for line, text in column.texts_by_line.items()
        if (match := _DECIMAL_PATTERN.search(text))
        and (other_match := _DECIMAL_PATTERN.search(other_column.texts_by_line.get(line, "")))
    ]
    return bool(flags) and _is_majority(flags)


def _are_complementary(columns: Sequence[Column], shop: ShopSettings) -> bool:
    """Return True for columns such as `Price per kg` and `Price each`, if no row fills two."""
    lines = [line for column in columns for line in column.texts_by_line]
    has_units = all(find_heading_unit(column.heading, shop) for column in columns)
    return has_units and len(set(lines)) == len(lines)


def _assign_field(
    field_name: str, rivals: Sequence[Column], matches: Mapping[int, HeadingMatch]
) -> None:
    """Give `field_name` to the best of `rivals`, or a question to each if none is the best."""
    chosen_columns = [column for column in rivals if column.choice]
    if field_name in REPEATABLE_FIELDS:
        located_columns = [column for column in rivals if matches[column.index].location]
        has_several_locations = len({matches[c.index].location for c in located_columns}) > 1
        contenders = located_columns if has_several_locations else []
        for column in rivals:
            if column not in contenders:
                column.field_name = field_name
        if not contenders:
            return
        contenders = [column for column in contenders if column.choice] or contenders
    else:
        contenders = chosen_columns or [c for c in rivals if c.texts_by_line] or list(rivals)
    contenders.sort(key=lambda column: matches[column.index].rank)
    best_column, *other_columns = contenders
    best_rank = matches[best_column.index].rank
    conflicts = [
        (field_name in _DECIDING_FIELDS or matches[column.index].rank == best_rank)
        and column.texts_by_line != best_column.texts_by_line
        for column in other_columns
    ]
    if not any(conflicts):
        best_column.field_name = field_name
        return
    conflicting_columns = [best_column, *compress(other_columns, conflicts)]
    question = Message("the columns {headings} give the same field; choose the one to use").format(
        headings=", ".join(repr(column.label) for column in conflicting_columns)
    )
    for column in conflicting_columns:
        column.question = question


def _build_question(
    column: Column, shop: ShopSettings, field_names: set[str], has_price: bool
) -> str | None:
    """Return a question if the unknown `column` may decide a price, a unit or availability."""
    heading, values = column.heading, column.values
    if all(map(_ZERO_PATTERN.fullmatch, values)) and not has_keyword(heading, "availability"):
        return None
    is_only_price = not has_price and has_keyword(heading, "price")
    if not values or (has_keyword(heading, "unrelated") and not is_only_price):
        return None
    is_numeric = _is_majority(
        [bool(_AMOUNT_PATTERN.fullmatch(str(split_price_unit(text)[0]))) for text in values]
    )
    is_boolean = all(map(_is_boolean, values))
    is_count = is_numeric and not is_boolean
    if has_keyword(heading, "price") and has_unknown_unit(heading, shop):
        return _describe_unknown_unit(column)
    if has_keyword(heading, "tare") and "tare_g" not in field_names:
        message = Message("the column {heading!r} may be a tare; a tare must be given in grams")
    elif not field_names & {"unit", "sold_by_weight"} and _may_be_unit(heading, values, is_count):
        message = Message("the column {heading!r} may say how a product is sold; say what it is")
    elif (
        has_keyword(heading, "price")
        or (is_count and not has_price and not has_keyword(heading, "count"))
        or _may_be_offer_date(values, field_names)
    ):
        message = Message("the column {heading!r} may be a price or an offer; say what it is")
    elif _may_be_availability(heading, values, is_count):
        message = Message("the column {heading!r} may say what is on sale; say what it is")
    else:
        return None
    return message.format(heading=column.label)


def _may_be_unit(heading: str, values: Sequence[str], is_count: bool) -> bool:
    if has_keyword(heading, "unit") and (not is_count or find_field(build_key(heading))):
        return True
    return _is_majority(
        [
            bool(find_unit(text) or _WEIGHT_PATTERN.fullmatch(text) or is_value(text, "by_weight"))
            for text in values
        ]
    )


def _may_be_offer_date(values: Sequence[str], field_names: set[str]) -> bool:
    lacks_date = "offer_price" in field_names and not field_names >= {"offer_from", "offer_until"}
    return lacks_date and _is_majority([bool(_DATE_PATTERN.match(text)) for text in values])


def _may_be_availability(heading: str, values: Sequence[str], is_count: bool) -> bool:
    if has_keyword(heading, "availability") and not is_count:
        return True
    # A plain `no` fits any heading, but `sold out` does not.
    return any(
        is_value(text, "false")
        and (len(text) > _MAX_PLAIN_NO_LENGTH or (text.isalpha() and has_keyword(heading, "stock")))
        for text in values
    )


def _describe_unknown_unit(column: Column) -> str:
    return Message(
        "the heading {heading!r} names no known unit; give the price per kg, 100g, lb, oz or piece"
    ).format(heading=column.label)


def _is_boolean(text: str) -> bool:
    return is_value(text, "true") or is_value(text, "false")


def _is_majority(flags: Sequence[bool]) -> bool:
    return 2 * sum(flags) >= len(flags)
