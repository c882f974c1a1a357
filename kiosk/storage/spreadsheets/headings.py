"""Matching one heading to a field."""

import re
from typing import NamedTuple

from babel.numbers import is_currency

from kiosk.config.schema import ShopSettings
from kiosk.domain.catalogue import Unit
from kiosk.storage.spreadsheets.currency_symbols import SYMBOL_REGEX, is_currency_symbol
from kiosk.storage.spreadsheets.fields import PRICE_FIELDS
from kiosk.storage.spreadsheets.vocabulary import (
    SoftwareProfile,
    find_field,
    find_unit,
    has_keyword,
    split_words,
)

MAX_HEADING_LENGTH = 200
_MAX_UNIT_WORDS = 4
_BRACKETED_SUFFIX_PATTERN = re.compile(r"(.+?)\s*\[(.+)\]")
_YES_NO_SUFFIX_PATTERN = re.compile(r"\W+(y/n|yes/no|j/n|s/n|o/n|1/0|0/1)\W*$", re.IGNORECASE)
_PER_UNIT_PATTERN = re.compile(r"(/|每|\b(per|pro|je|por|au)\b)\s*\d|\d\s*(k?g|lbs?|oz)\b", re.I)


class HeadingMatch(NamedTuple):
    field: str
    rank: int
    location: str = ""
    """The branch that the column applies to, as in `Price [Corner Shop]`."""


def split_location(heading: str) -> tuple[str, str]:
    """Split `Price [Corner Shop]` into its two parts. `Price [ex VAT]` has no location."""
    match = _BRACKETED_SUFFIX_PATTERN.fullmatch(heading[:MAX_HEADING_LENGTH])
    if (
        not match
        or has_keyword(match[2], "qualifier")
        or find_unit(match[2])
        or is_currency(match[2])
        or re.search(SYMBOL_REGEX, match[2])
    ):
        return heading, ""
    return match[1], match[2]


def match_heading(
    heading: str, shop: ShopSettings, profile: SoftwareProfile | None = None
) -> HeadingMatch | None:
    """Return the field that `heading` names, or None if it is unknown."""
    if len(heading) > MAX_HEADING_LENGTH:
        return None
    text, location = split_location(_YES_NO_SUFFIX_PATTERN.sub("", heading))
    words = _split_heading(text, shop)
    key = "".join(words)
    if profile and key in profile.fields_by_key:
        return HeadingMatch(profile.fields_by_key[key], 0, location)
    for prefix, field in profile.fields_by_prefix.items() if profile else ():
        if (phrase := " ".join(words)).startswith(prefix):
            return HeadingMatch(field, 0, phrase.removeprefix(prefix))
    if any(
        not is_currency_symbol(symbol, shop.currency, shop.locale)
        for symbol in re.findall(r"(?<![^\W\d_])" + SYMBOL_REGEX + r"(?![^\W\d_])", text)
    ):
        return None
    if entry := find_field(key):
        return HeadingMatch(*entry, location)
    if unit_split := _split_unit_suffix(words):
        entry = find_field("".join(unit_split[0]))
        if entry and entry[0] in (*PRICE_FIELDS, "sale_price"):
            return HeadingMatch(*entry, location)
    return None


def find_heading_unit(heading: str, shop: ShopSettings) -> Unit | None:
    """Return the unit that ends a price's heading, as in `Price per kg` or `€/kg`."""
    unit_split = _split_unit_suffix(_split_heading(split_location(heading)[0], shop))
    if not unit_split:
        return None
    words, unit = unit_split
    # After an unknown heading, only a marked piece unit counts: `Price Main St` has none.
    is_marked = find_field("".join(words)) or re.search(
        r"(?i)/|每|\b(each|per|pro|por|par)\b", heading
    )
    return unit if is_marked or not unit.is_by_piece else None


def has_unknown_unit(heading: str, shop: ShopSettings) -> bool:
    """Return True for a heading such as `Price per 250g`."""
    text = split_location(heading)[0]
    return bool(_PER_UNIT_PATTERN.search(text)) and not find_heading_unit(heading, shop)


def _split_heading(heading: str, shop: ShopSettings) -> list[str]:
    """Return the words of `heading`, without the shop's currency."""
    text = re.sub(rf"(?:\bin )?(?:(?<![^\W\d_]){SYMBOL_REGEX}(?![^\W\d_])|元)", " ", heading)
    text = re.sub(rf"(?i)(?:\b(?:in|en|em) )?(?<![a-z]){shop.currency}(?![a-z])", " ", text)
    return split_words(text.replace("每", " "))


def _split_unit_suffix(words: list[str]) -> tuple[list[str], Unit] | None:
    """Return the words before the longest suffix that is a unit, and that unit."""
    # These end headings such as `Price per unit` and `Price (net)`, and leave the unit open.
    if not words or words[-1] in ("unit", "item", "net", "unidad", "unidade", "unite"):
        return None
    for start_index in range(max(0, len(words) - _MAX_UNIT_WORDS), len(words)):
        if unit := find_unit(" ".join(words[start_index:])):
            is_multiple = start_index > 0 and words[start_index - 1].isdigit()
            return None if is_multiple else (words[:start_index], unit)
    return None
