"""The words of price lists, loaded from `headings.toml` and `software.toml`."""

import re
import tomllib
import unicodedata
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from functools import cache, lru_cache
from importlib.resources import files
from typing import Any

from kiosk.domain.catalogue import Unit

_UNIT_PREFIX_PATTERN = re.compile(r"^((per|by the|pro|je|por|par|au|a la|le|la|el)\b|/|每)")
# Square appends the precision, as in `Kilogram .00`.
_PRECISION_SUFFIX_PATTERN = re.compile(r"[ ,(-]+[01]?\.0*1?\)?$")


@dataclass(frozen=True, slots=True)
class SoftwareProfile:
    """An entry of `software.toml`, with its headings and values normalised."""

    fields_by_key: Mapping[str, str]
    fields_by_prefix: Mapping[str, str]
    blank_values: Mapping[str, str]
    skipped_rows: Mapping[str, Collection[str]]


def fold_text(text: str) -> str:
    """Remove the case, accents and compatibility forms from `text`."""
    if text.isascii():
        return text.lower()
    characters = unicodedata.normalize("NFKD", text).casefold()
    return "".join(character for character in characters if not unicodedata.combining(character))


def split_words(text: str) -> list[str]:
    return re.findall(r"[^\W_]+", fold_text(text))


def build_key(heading: str) -> str:
    return "".join(split_words(heading))


def find_field(key: str) -> tuple[str, int] | None:
    """Return the field that the heading with `key` names, and the heading's rank."""
    return _index_headings().get(key)


def has_keyword(heading: str, group: str) -> bool:
    pattern = _load_table("headings")["keywords"][group].replace("\n", "")
    return re.search(pattern, " ".join(split_words(heading))) is not None


@lru_cache(maxsize=4096)
def is_value(text: str, group: str) -> bool:
    """Return whether `text` is one of the `group` of cell values, such as `true`."""
    return fold_text(text).rstrip(":") in _load_values(group)


@lru_cache(maxsize=4096)
def find_unit(text: str) -> Unit | None:
    """Return the unit in text such as `per KG`, `Stück` or `Pound (lb)`, or None."""
    text = _UNIT_PREFIX_PATTERN.sub("", _PRECISION_SUFFIX_PATTERN.sub("", fold_text(text)))
    alias, units_by_alias = re.sub(r"\s|\.(?!\d)", "", text), _index_units()
    if (match := re.fullmatch(r"(\w+)\((\w+)\)", alias)) and alias not in units_by_alias:
        unit = units_by_alias.get(match[1])
        return unit if unit is units_by_alias.get(match[2]) else None
    return units_by_alias.get(alias)


def build_software_profile(heading_keys: Collection[str]) -> SoftwareProfile:
    """Merge the entries of `software.toml` that have a signature within `heading_keys`."""
    fields_by_key, fields_by_prefix, blank_values, skipped_rows = {}, {}, {}, {}
    for entry in _load_table("software").values():
        if not any(
            all(build_key(heading) in heading_keys for heading in _split_list(signature))
            for signature in entry["signatures"]
        ):
            continue
        for field, headings in entry["fields"].items():
            for heading in _split_list(headings):
                if heading.endswith("*"):
                    fields_by_prefix[heading.removesuffix("*")] = field
                else:
                    fields_by_key[build_key(heading)] = field
        for heading, value in entry.get("blank_values", {}).items():
            blank_values[build_key(heading)] = value
        for heading, values in entry.get("skipped_rows", {}).items():
            skipped_rows[build_key(heading)] = _split_list(values)
    return SoftwareProfile(fields_by_key, fields_by_prefix, blank_values, skipped_rows)


@cache
def _load_table(name: str) -> dict[str, Any]:
    return tomllib.loads(files(__package__).joinpath(f"{name}.toml").read_text("utf-8"))


def _split_list(text: str) -> list[str]:
    return [" ".join(item.split()) for item in fold_text(text).split(",") if item.strip()]


@cache
def _load_values(group: str) -> frozenset[str]:
    return frozenset(_split_list(_load_table("headings")["values"][group]))


@cache
def _index_headings() -> dict[str, tuple[str, int]]:
    return {
        build_key(heading): (field, rank)
        for field, texts_by_language in _load_table("headings")["fields"].items()
        for text in texts_by_language.values()
        for rank, group in enumerate(text.split("|"))
        for heading in _split_list(group)
    }


@cache
def _index_units() -> dict[str, Unit]:
    return {
        alias: Unit(name)
        for name, aliases in _load_table("headings")["units"].items()
        for alias in _split_list(aliases)
    } | {f"{unit}{suffix}": unit for unit in Unit for suffix in ("", "s")}
