"""Matches products to kinds by their names and standard PLUs. A doubtful match gives no kind."""

import re
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from difflib import get_close_matches
from functools import cached_property, lru_cache
from itertools import pairwise

from kiosk.domain.kinds import get_root_kind
from kiosk.domain.lexicon import (
    CHINESE,
    ENGLISH,
    HAN_PATTERN,
    LATIN_LANGUAGES,
    UNLISTED,
    load_standard_plu_codes,
)
from kiosk.domain.name_parsing import ParsedName, parse_name

MIN_PLU_AGREEMENTS = 3
MIN_AGREEMENTS_PER_CONFLICT = 4
MIN_IRREGULAR_PLU_COUNT = 5
MAX_SAMPLE_SIZE = 300
"""Number of rows from which a list's language and its use of standard PLUs are estimated."""

_DIGITS_PATTERN = re.compile(r"\d+")
_Row = Mapping[str, str | None]


class KindMatcher:
    """Matches rows of one price list. `rows` determines its language and whether its PLUs count."""

    def __init__(self, rows: Sequence[_Row] = ()) -> None:
        self._rows = rows

    def match_row(self, row: _Row) -> str | None:
        """Return the kind for the names in `row`, or else for its PLU, or None."""
        parsed_names = self._parse_names(row)
        kind = next((parsed.kind for parsed in parsed_names if parsed.kind), None)
        if kind is None and (plu_kind := load_standard_plu_codes().get(row.get("plu") or "")):
            is_contradicted = any(parsed.mentioned_kinds - {plu_kind} for parsed in parsed_names)
            return plu_kind if not is_contradicted and self._has_standard_plu_codes else None
        return None if kind == UNLISTED else kind

    def match_name(self, name: str) -> str | None:
        return self.match_row({"name": name})

    def _parse_names(self, row: _Row) -> list[ParsedName]:
        parsed_names = []
        for name in filter(None, (_get_name(row, "name"), _get_name(row, "name_zh"))):
            if parsed := self._parse_in_list_language(name):
                parsed_names.append(parsed)
            elif candidates := _parse_in_best_languages(name):
                parsed_names.append(self._select_language(candidates))
            if HAN_PATTERN.search(name):
                parsed_names.append(parse_name(name, CHINESE))
        return parsed_names

    def _parse_in_list_language(self, name: str) -> ParsedName | None:
        """Return a result only if no other language can be better, which saves trying them."""
        if len(self._rows) > MAX_SAMPLE_SIZE and self._language:
            parsed = parse_name(name, self._language)
            return parsed if parsed.mentioned_kinds and not parsed.has_unknown_word else None
        return None

    def _select_language(self, candidates: Mapping[str, ParsedName]) -> ParsedName:
        """Choose among languages that know equally many words: `Raisins` is English or French."""
        kinds = {parsed.kind for parsed in candidates.values()}
        if len(kinds) > 1 and self._language in candidates:
            return candidates[self._language]
        if len(kinds - {None}) > 1:
            return ParsedName()
        return candidates.get(ENGLISH) or max(candidates.values(), key=lambda p: bool(p.kind))

    @cached_property
    def _language(self) -> str:
        """The language that fits the most names, or "" if several do."""
        counts = Counter(
            language
            for row in _sample_rows(self._rows)
            for language in _parse_in_best_languages(_get_name(row, "name"))
        )
        languages = [name for name, count in counts.items() if count == max(counts.values())]
        return languages[0] if len(languages) == 1 else ""

    @cached_property
    def _has_standard_plu_codes(self) -> bool:
        """Whether the PLUs in the standard range have their standard meanings."""
        kinds_by_plu = load_standard_plu_codes()
        rows = [row for row in self._rows if row.get("plu") in kinds_by_plu]
        agreements = []
        for row in _sample_rows(rows):
            if kind := next((name.kind for name in self._parse_names(row) if name.kind), None):
                plu_kind = kinds_by_plu[row["plu"] or ""]
                agreements.append(get_root_kind(kind) == get_root_kind(plu_kind))
        if sum(agreements) < MIN_AGREEMENTS_PER_CONFLICT * agreements.count(False):
            return False
        # With names in an unsupported language, the only evidence is the numbering itself.
        is_mostly_standard = len(rows) >= 0.8 * len(self._rows)
        return sum(agreements) >= MIN_PLU_AGREEMENTS or (
            is_mostly_standard and _is_irregular({int(str(row["plu"])[-4:]) for row in rows})
        )


def match_misspelling(kind: str, known_kinds: Collection[str]) -> str | None:
    """Return the kind that `kind` is a name of, or the most similar of `known_kinds`, or None."""
    close_matches = get_close_matches(kind, known_kinds, n=1, cutoff=0.8)
    return KindMatcher().match_name(kind) or next(iter(close_matches), None)


@lru_cache(maxsize=1 << 14)
def _parse_in_best_languages(name: str) -> dict[str, ParsedName]:
    """Parse `name` in the Latin-script languages that know the most of its words, if any."""
    results = {language: parse_name(name, language) for language in LATIN_LANGUAGES}
    scores = {
        language: (parsed.known_word_count, bool(parsed.mentioned_kinds))
        for language, parsed in results.items()
    }
    max_score = max((1, False), *scores.values())
    return {key: parsed for key, parsed in results.items() if scores[key] == max_score}


def _get_name(row: _Row, column: str) -> str:
    """Return the name without its numbers, so that the sizes of a product share a cache entry."""
    return _DIGITS_PATTERN.sub(" ", row.get(column) or "")


def _sample_rows(rows: Sequence[_Row]) -> list[_Row]:
    """Return up to `MAX_SAMPLE_SIZE` evenly spaced rows, independently of the order of `rows`."""
    return sorted(rows, key=lambda row: row.get("plu") or "")[:: len(rows) // MAX_SAMPLE_SIZE + 1]


def _is_irregular(codes: set[int]) -> bool:
    """Return False for too few `codes`, or for a shop's own sequence such as 4010, 4020, 4030."""
    if len(codes) < MIN_IRREGULAR_PLU_COUNT:
        return False
    gap_counts = Counter(second - first for first, second in pairwise(sorted(codes)))
    return 2 * max(gap_counts.values()) < len(codes) - 1
