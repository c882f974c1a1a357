"""Finds the head noun of a product name in one language, and returns its kind."""

import re
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

from kiosk.domain.catalogue import NOT_PRODUCE
from kiosk.domain.lexicon import (
    CHINESE,
    ENGLISH,
    GERMAN,
    UNLISTED,
    Entry,
    Role,
    load_lexicon,
    split_words,
    stem_word,
)

MAX_TERM_WORDS = 6
MIN_COMPOUND_HEAD_LENGTH = 4
KINDS_SOLD_DRIED = frozenset(
    ("chestnut", "date", "hazelnut", "jujube", "peanut", "pecan", "pistachio", "walnut")
)

_CLAUSE_SEPARATOR_PATTERN = re.compile(r"[,;:()\[\]，（）【】]|\s[-–]\s")
_CONJUNCTION_PATTERN = re.compile("[&+/]")
_UNKNOWN_ENTRY = Entry(Role.UNKNOWN)


class _Term(NamedTuple):
    key: str
    role: Role
    kind: str | None
    word_count: int
    is_plural: bool


@dataclass(frozen=True, slots=True)
class ParsedName:
    kind: str | None = None
    """`UNLISTED` if the name is known to have no kind, and None if its head noun is unknown."""
    known_word_count: int = 0
    has_unknown_word: bool = True
    mentioned_kinds: frozenset[str] = frozenset()
    """The kinds of all nouns in the name, whether or not they are its head."""


@lru_cache(maxsize=1 << 14)
def parse_name(name: str, language: str) -> ParsedName:
    parts = [_split_terms(part, language) for part in _CLAUSE_SEPARATOR_PATTERN.split(name)]
    terms = [term for part in parts for term in part]
    known_word_count = sum(term.word_count for term in terms if term.role is not Role.UNKNOWN)
    if not known_word_count:
        return ParsedName()
    clauses = _split_at_prepositions(parts)
    head = _find_head(clauses, language)
    kind = _resolve_kind(head, terms, language) if head else None
    roles = {term.role for term in terms}
    if Role.PROCESSED in roles or (Role.DRIED in roles and kind not in KINDS_SOLD_DRIED):
        kind = NOT_PRODUCE
    elif head and kind != NOT_PRODUCE:
        if Role.CONJUNCTION in roles or _CONJUNCTION_PATTERN.search(name):
            other_terms = terms
        else:
            # A later part may be the real head, as in `Apple, juice`.
            other_terms = [
                term for part in parts[1:] for term in part[-1:] if term.kind == NOT_PRODUCE
            ]
        if any(
            term.is_plural or not _find_compound(head, term, language)
            for term in other_terms
            if term.role is Role.NOUN and term.kind != kind
        ):
            kind = UNLISTED
    mentioned_kinds = frozenset(term.kind for term in terms if term.role is Role.NOUN and term.kind)
    return ParsedName(kind, known_word_count, Role.UNKNOWN in roles, mentioned_kinds)


def _split_terms(text: str, language: str) -> list[_Term]:
    """Split `text` by longest match, starting from the end at which `language` puts the head."""
    lexicon, words = load_lexicon(language), split_words(text, language)
    stems = [stem_word(word, language) for word in words]
    is_head_last = language in (ENGLISH, CHINESE)
    terms, start, end = [], 0, len(words)
    while start < end:
        for length in range(min(MAX_TERM_WORDS, end - start), 0, -1):
            first = end - length if is_head_last else start
            if entry := lexicon.get(key := "".join(stems[first : first + length])):
                break
        entry = entry or (_find_compound_head(key) if language == GERMAN else _UNKNOWN_ENTRY)
        last_word = words[first + length - 1]
        is_plural = last_word.endswith("s") and not last_word.endswith(("ss", "us", "is"))
        terms.append(_Term(key, entry.role, entry.kind, length, is_plural))
        start, end = (start, first) if is_head_last else (first + length, end)
    return terms[::-1] if is_head_last else terms


def _find_compound_head(word: str) -> Entry:
    """Return the longest German noun that ends `word`: `tomate` for `rispentomate`."""
    lexicon = load_lexicon(GERMAN)
    for index in range(2, len(word) - MIN_COMPOUND_HEAD_LENGTH + 1):
        if (entry := lexicon.get(word[index:])) and entry.role is Role.NOUN:
            return entry
    return _UNKNOWN_ENTRY


def _split_at_prepositions(parts: list[list[_Term]]) -> list[list[_Term]]:
    clauses: list[list[_Term]] = []
    for part in parts:
        clauses.append([])
        for term in part:
            if term.role is Role.PREPOSITION:
                clauses.append([])
            elif term.role in (Role.NOUN, Role.VARIETY, Role.UNKNOWN):
                clauses[-1].append(term)
    return clauses


def _find_head(clauses: list[list[_Term]], language: str) -> _Term | None:
    """Return the head of the first clause that has one, or else a variety that stands alone."""
    for clause in clauses:
        if terms := [term for term in clause if term.role is not Role.VARIETY]:
            return _select_head(terms, clause, language)
    return _select_variety([term for clause in clauses for term in clause])


def _select_head(terms: list[_Term], clause: list[_Term], language: str) -> _Term | None:
    """Return the head among `terms`, which are the nouns and unknown words of `clause`."""
    nouns = [term for term in terms if term.role is Role.NOUN]
    if not nouns:
        is_variety_head = language == ENGLISH and clause[-1].kind not in (None, NOT_PRODUCE)
        return clause[-1] if is_variety_head else None
    if language == GERMAN:
        # Compounds are single words, so a separate unknown word is a qualifier.
        first, last = nouns[0], nouns[-1]
        is_consistent = first.kind == last.kind or _find_compound(last, first, language)
        return last if is_consistent or last.kind == NOT_PRODUCE else None
    head = terms[-1] if language in (ENGLISH, CHINESE) else terms[0]
    if language == ENGLISH and nouns[0].is_plural and head.kind not in (NOT_PRODUCE, UNLISTED):
        # An attributive noun is singular, so `Apples Rubens` is in inverted order.
        return nouns[0] if not (head.role is Role.NOUN and head.is_plural) else head
    return head if head.role is Role.NOUN else None


def _select_variety(varieties: list[_Term]) -> _Term | None:
    produce = [term for term in varieties if term.kind != NOT_PRODUCE] or varieties
    return produce[0] if len({term.kind for term in produce}) == 1 else None


def _resolve_kind(head: _Term, terms: list[_Term], language: str) -> str | None:
    """Return the kind of `head`, or of a name that it forms with another term: `Cabbage, red`."""
    if language != CHINESE and head.kind != NOT_PRODUCE:
        for term in terms:
            kind = None if term is head else _find_compound(head, term, language)
            if kind not in (None, head.kind, NOT_PRODUCE):
                return kind
    return head.kind


def _find_compound(head: _Term, term: _Term, language: str) -> str | None:
    """Return the kind of the noun that `head` and `term` form in either order, or None."""
    lexicon = load_lexicon(language)
    entry = lexicon.get(term.key + head.key) or lexicon.get(head.key + term.key)
    return entry.kind if entry and entry.role is Role.NOUN else None
