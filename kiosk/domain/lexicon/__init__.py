"""The names and standard PLUs of the kinds, read from this package's INI files on first use.

A language's file has three sections. `nouns` maps each kind to its names; the key `unlisted` holds
produce and plant parts that have no kind. `varieties` holds names that give a kind only when the
product name has no noun. `words` has one key for each remaining `Role`.
"""

import re
from collections.abc import Iterator
from configparser import ConfigParser
from dataclasses import dataclass
from enum import StrEnum
from functools import cache, lru_cache
from pathlib import Path

from anyascii import anyascii

from kiosk.domain.catalogue import NOT_PRODUCE

UNLISTED = "unlisted"
ENGLISH, GERMAN, CHINESE = "en", "de", "zh"
LATIN_LANGUAGES = (ENGLISH, GERMAN, "es", "fr", "pt")
HAN_PATTERN = re.compile("[\u3400-\u9fff]")

# Substitutions, applied in order, that give a word's singular and plural the same stem.
_STEM_RULES = {
    ENGLISH: (
        (r"(?<=..[oix])es$|(?<=[cs]h)es$|(?<=..[^s])(?<!green)s$", ""),
        (r"(?<=..)(y|ie)$", "i"),
    ),
    GERMAN: ((r"(?<=[aou])e", ""), (r"(?<=..[elr])n$|(?<=..[^s])s$", "")),
    "es": ((r"(?<=...)s$", ""), (r"(?<=..[lnrc])e$", ""), ("z$", "c")),
    "fr": ((r"(?<=...)[sx]$", ""),),
    "pt": ((r"[oa]es$", "ao"), ("ns$", "m"), (r"(?<=..[rz])es$|(?<=...)s$", "")),
    CHINESE: (),
}


class Role(StrEnum):
    NOUN = "nouns"
    VARIETY = "varieties"
    MODIFIER = "modifiers"
    PROCESSED = "processed"
    """Makes any product `not-produce`."""
    DRIED = "dried"
    """Like `PROCESSED`, except for the kinds that are normally sold dried."""
    PREPOSITION = "prepositions"
    CONJUNCTION = "conjunctions"
    UNKNOWN = "unknown"


@dataclass(frozen=True, slots=True)
class Entry:
    role: Role
    kind: str | None = None


def split_words(text: str, language: str) -> list[str]:
    """Return the Han characters of `text` for Chinese, and its other words in ASCII otherwise."""
    if language == CHINESE:
        return HAN_PATTERN.findall(text)
    text = text.lower() if text.isascii() else anyascii(HAN_PATTERN.sub(" ", text)).lower()
    if language == GERMAN:
        text = text.replace("-", "")
    return re.findall("[a-z]+", text.replace("'s", "s"))


@lru_cache(maxsize=1 << 15)
def stem_word(word: str, language: str) -> str:
    for pattern, replacement in _STEM_RULES[language]:
        word = re.sub(pattern, replacement, word)
    return word


@cache
def load_lexicon(language: str) -> dict[str, Entry]:
    """Return the entries by concatenated stems, so that `lemon grass` equals `lemongrass`."""
    terms = [] if language == CHINESE else list(iter_terms("common"))
    if language == ENGLISH:
        terms += [(kind, Entry(Role.NOUN, kind)) for kind in list_kinds()]
    terms += iter_terms(language)
    return {build_key(term, language): entry for term, entry in terms}


def build_key(term: str, language: str) -> str:
    return "".join(stem_word(word, language) for word in split_words(term, language))


def iter_terms(file_stem: str) -> Iterator[tuple[str, Entry]]:
    for section, values_by_key in _read_file(file_stem).items():
        for key, terms in values_by_key.items():
            entry = Entry(Role(key)) if section == "words" else Entry(Role(section), key)
            yield from ((term.strip(), entry) for term in terms.split(",") if term)


@cache
def list_kinds() -> tuple[str, ...]:
    """Return every kind of produce that has names, whether or not the installed model has it."""
    kinds = {*_read_file("common")[Role.NOUN], *_read_file(CHINESE)[Role.NOUN]}
    return tuple(sorted(kinds - {NOT_PRODUCE, UNLISTED}))


def get_kind_name(kind: str, language: str) -> str:
    """Return the first name of `kind` in `language`, or `kind` itself if it has none."""
    if language == ENGLISH:
        return kind
    names = _read_file(language)[Role.NOUN].get(kind) or _read_file("common")[Role.NOUN].get(kind)
    return (names or kind).split(",")[0].strip()


@cache
def load_standard_plu_codes() -> dict[str, str]:
    """Return the kind of each standard PLU, and of its organic form with a leading 9."""
    kinds_by_plu = {}
    for kind, code_ranges in _read_file("plu")["codes"].items():
        for code_range in code_ranges.split():
            for code in range(int(code_range[:4]), int(code_range[-4:]) + 1):
                kinds_by_plu[str(code)] = kinds_by_plu[f"9{code}"] = kind
    return kinds_by_plu


@cache
def _read_file(file_stem: str) -> dict[str, dict[str, str]]:
    parser = ConfigParser(interpolation=None)
    parser.read_string(Path(__file__).with_name(f"{file_stem}.ini").read_text(encoding="utf-8"))
    return {section: dict(parser[section]) for section in parser.sections()}
