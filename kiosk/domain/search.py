"""Product search by name or PLU, for the kiosk and the back office.

It ignores case, accents, word order and plurals, and knows the lexicon's names of each kind. A
word that matches nothing is completed to such a name, or else corrected as a typing error.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from enum import IntEnum
from functools import cache, lru_cache
from importlib import import_module

from anyascii import anyascii

from kiosk.domain.catalogue import NOT_PRODUCE, Product
from kiosk.domain.lexicon import (
    ENGLISH,
    HAN_PATTERN,
    LATIN_LANGUAGES,
    UNLISTED,
    Role,
    iter_terms,
    stem_word,
)
from kiosk.domain.organic import is_organic
from kiosk.domain.recognition import NO_SALES, SalesCounts

MAX_QUERY_WORDS = 8
"""Later words of a query are ignored."""
MIN_FUZZY_LENGTH = 4
MIN_LENGTH_FOR_TWO_EDITS = 7

_WORD_PATTERN = re.compile("[a-z0-9]+")
_QUERY_PATTERN = re.compile(f"[a-z0-9]+|{HAN_PATTERN.pattern}+")
_NON_HAN_PATTERN = re.compile(f"[^{HAN_PATTERN.pattern[1:]}+")
# Characters whose pinyin in produce names differs from anyascii's default transliteration.
_PINYIN_OVERRIDES = str.maketrans(
    {"茄": "qie", "长": "chang", "桔": "ju", "参": "shen", "荠": "qi", "蕃": "fan", "绿": "lv"}
)


class _Rank(IntEnum):
    """How well a word matches, best first."""

    PLU = 0
    WORD = 1
    PREFIX = 2
    SYNONYM = 3
    SUBSTRING = 4


_RanksByIndex = dict[int, _Rank]


class ProductSearch:
    def __init__(self, products: Iterable[Product], sales_counts: SalesCounts = NO_SALES) -> None:
        self.products = sorted(
            products,
            key=lambda item: (
                not item.active,
                -sales_counts.get(item.plu, 0),
                is_organic(item),
                item.name.lower(),
            ),
        )
        """Best sellers first and inactive products last. Equal matches keep this order."""
        self._indices_by_word: dict[str, list[int]] = defaultdict(list)
        self._indices_by_kind: dict[str, list[int]] = defaultdict(list)
        self._index_by_plu = {}
        for index, product in enumerate(self.products):
            self._index_by_plu[product.plu.lower()] = index
            self._indices_by_kind[product.effective_kind].append(index)
            for word in _list_indexed_words(product):
                self._indices_by_word[word].append(index)
        self._stems_by_word = {
            word: stem_word(word, ENGLISH) for word in self._indices_by_word if word.isalpha()
        }
        self._kinds_by_synonym = {
            synonym: kind for synonym, kind in _load_synonyms() if kind in self._indices_by_kind
        }
        if self.products:
            import_module("rapidfuzz.process")  # Slow, and must not delay a key press.
        # The UI repeats the query on every frame.
        self.find_products = lru_cache(maxsize=1)(self._find_products)

    def _find_products(self, query: str) -> list[Product]:
        """Return the products that match every word of `query`, best match first."""
        words = _QUERY_PATTERN.findall(_normalize_text(query))[:MAX_QUERY_WORDS]
        if not words:
            return [] if query.strip() else self.products
        first_ranks, *other_ranks = map(self._match_word, words)
        scores = {
            index: rank + sum(ranks[index] for ranks in other_ranks)
            for index, rank in first_ranks.items()
            if all(index in ranks for ranks in other_ranks)
        }
        if other_ranks and not scores:  # A synonym of several words, such as "pak choi".
            scores = dict(self._match_word("".join(words)))
        return [self.products[index] for index in sorted(scores, key=lambda i: (scores[i], i))]

    def _match_word(self, query_word: str) -> _RanksByIndex:
        stem = stem_word(query_word, ENGLISH)
        matches = [
            (_Rank.PREFIX if word.startswith(query_word) else _Rank.SUBSTRING, indices)
            for word, indices in self._indices_by_word.items()
            if query_word in word
        ]
        matches += [
            (_Rank.WORD, self._indices_by_word[word])
            for word, word_stem in self._stems_by_word.items()
            if word_stem == stem
        ]
        if query_word in self._index_by_plu:
            matches.append((_Rank.PLU, [self._index_by_plu[query_word]]))
        if kind := self._kinds_by_synonym.get(stem):
            matches.append((_Rank.SYNONYM, self._indices_by_kind[kind]))
        if not matches and query_word.isalpha():
            matches = self._complete_synonym(query_word) or self._correct_word(query_word)
        matches.sort(key=lambda match: match[0], reverse=True)
        return {index: rank for rank, indices in matches for index in indices}

    def _complete_synonym(self, prefix: str) -> list[tuple[_Rank, list[int]]]:
        kinds = {kind for name, kind in self._kinds_by_synonym.items() if name.startswith(prefix)}
        return [(_Rank.SYNONYM, self._indices_by_kind[kind]) for kind in kinds]

    def _correct_word(self, query_word: str) -> list[tuple[_Rank, list[int]]]:
        """Match the words and synonyms that the fewest edits of `query_word` reach."""
        if len(query_word) < MIN_FUZZY_LENGTH:
            return []
        word_distances = _compute_edit_distances(query_word, list(self._stems_by_word))
        synonym_distances = _compute_edit_distances(query_word, list(self._kinds_by_synonym))
        min_distance = min([*word_distances.values(), *synonym_distances.values()], default=0)
        return [
            (_Rank.WORD, self._indices_by_word[word])
            for word, distance in word_distances.items()
            if distance == min_distance
        ] + [
            (_Rank.SYNONYM, self._indices_by_kind[self._kinds_by_synonym[synonym]])
            for synonym, distance in synonym_distances.items()
            if distance == min_distance
        ]


def _compute_edit_distances(query_word: str, words: list[str]) -> Mapping[str, int]:
    """Return the `words` that begin like `query_word` but for a typing error, with distances."""
    from rapidfuzz.distance import OSA
    from rapidfuzz.process import extract

    length, distances = len(query_word), dict[str, int]()
    max_distance = 1 if length < MIN_LENGTH_FOR_TWO_EDITS else 2
    for prefix_length in range(max(length - 1, MIN_FUZZY_LENGTH), length + max_distance + 1):
        prefixes = [word[:prefix_length] for word in words]
        for _, distance, index in extract(
            query_word, prefixes, scorer=OSA.distance, score_cutoff=max_distance, limit=None
        ):
            distances[words[index]] = min(int(distance), distances.get(words[index], max_distance))
    return distances


def _normalize_text(text: str) -> str:
    """Return `text` in lower-case ASCII without apostrophes, except for its Han characters."""
    if not text.isascii():
        text = _NON_HAN_PATTERN.sub(lambda match: anyascii(match[0]), text)
    return text.lower().replace("'", "")


def _list_indexed_words(product: Product) -> set[str]:
    kind = "" if product.kind == NOT_PRODUCE else product.kind or ""
    text = " ".join([product.name, *product.names.values(), kind, product.plu])
    words = set(_QUERY_PATTERN.findall(_normalize_text(text)))
    syllables = [
        anyascii(character.translate(_PINYIN_OVERRIDES)).lower()
        for character in HAN_PATTERN.findall(text)
    ]
    if syllables:
        # Index both the full pinyin and its initials: 苹果 matches "pingguo" and "pg".
        words |= {"".join(syllables), "".join(syllable[:1] for syllable in syllables)}
    return words


@cache
def _load_synonyms() -> tuple[tuple[str, str], ...]:
    """Return each name of a kind, stemmed and without spaces, and that kind. English is last."""

    def iter_synonyms(file_stem: str) -> Iterator[tuple[str, str]]:
        for term, entry in iter_terms(file_stem):
            if entry.role is Role.NOUN and entry.kind and entry.kind not in (NOT_PRODUCE, UNLISTED):
                name = "".join(_WORD_PATTERN.findall(_normalize_text(term)))
                yield stem_word(name, ENGLISH), entry.kind

    file_stems = (*reversed(LATIN_LANGUAGES), "common")
    return tuple(synonym for file_stem in file_stems for synonym in iter_synonyms(file_stem))
