"""The result of recognition, and its mapping to the catalogue's products."""

import math
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from decimal import Decimal
from enum import StrEnum
from itertools import compress
from types import MappingProxyType

from kiosk.domain.catalogue import NOT_PRODUCE as NOT_PRODUCE
from kiosk.domain.catalogue import Catalogue, Product
from kiosk.domain.kinds import PARENT_BY_KIND, get_root_kind
from kiosk.domain.organic import list_twin_plu_codes
from kiosk.domain.review_flag import FlagCode, ReviewFlag

HAND = "hand"
MAX_TILE_COUNT = 18
"""Two pages of the smallest screen. Only further products of the best kind may exceed it."""
MAX_UNIDENTIFIED_TILE_COUNT = 3
CONFIDENT_SCORE = 0.8
"""Top score at or above which a contradicting selection is flagged for review."""
MIN_PLAUSIBLE_RATIO = 0.02
"""Fraction of the best candidate's score below which a kind gets no tile."""

SalesCounts = Mapping[str, int]
"""The shop's number of recent sales, by PLU."""
NO_SALES: SalesCounts = MappingProxyType({})


class Verdict(StrEnum):
    CERTAIN = "certain"
    UNSURE = "unsure"
    MIXED = "mixed"
    NONE = "none"


@dataclass(frozen=True, slots=True)
class Candidate:
    kind: str
    score: float
    plu_codes: tuple[str, ...] = ()
    """PLUs of this kind, in descending order of similarity to their taught examples."""
    ranking_score: float = 0
    """`score` plus the evidence that may only order tiles, such as customers' selections."""


@dataclass(frozen=True, slots=True)
class Box:
    kind: str
    score: float
    xyxy: tuple[float, float, float, float]


@dataclass(frozen=True, slots=True)
class Recognition:
    verdict: Verdict
    candidates: tuple[Candidate, ...] = ()
    """Kinds on sale, best first. Scores are probabilities over all kinds, on sale or not."""
    boxes: tuple[Box, ...] = ()
    unsold_kind: str | None = None
    """A confidently recognised kind that has no active product."""
    count: int = 1
    """Number of detected objects: the default count for `Unit.EACH`."""
    has_hand: bool = False
    """Whether a hand was detected; if so, the verdict is never `CERTAIN`."""
    model_checksum: str = ""
    product_scores: Mapping[str, float] = field(default_factory=dict, hash=False)
    """Relative probabilities of the candidates' products, by PLU, before the shop's sales count."""
    excluded_plu_codes: frozenset[str] = frozenset()
    """Varieties of the certain kind that the shop's approved examples rule out."""
    unidentified_plu_codes: tuple[str, ...] = ()
    """Products on sale with no known kind and no approved examples. Any image may show one."""


def find_indistinguishable_products(kind: str, catalogue: Catalogue) -> list[Product]:
    """Return the products that share the root kind of `kind`, plus their organic twins by PLU."""
    root_kind = get_root_kind(kind)
    child_kinds = [child for child, parent in PARENT_BY_KIND.items() if parent == root_kind]
    products = {
        product.plu: product
        for related_kind in (kind, root_kind, *child_kinds)
        for product in catalogue.find_by_kind(related_kind)
    }
    twin_plu_codes = [twin_plu for plu in products for twin_plu in list_twin_plu_codes(plu)]
    products |= {plu: catalogue.by_plu[plu] for plu in twin_plu_codes if plu in catalogue.by_plu}
    return list(products.values())


def select_automatic_product(recognition: Recognition, catalogue: Catalogue) -> Product | None:
    """Return the product to price without customer input, or None.

    The verdict must be certain, and leave exactly one product, counting inactive ones.
    """
    if recognition.verdict is not Verdict.CERTAIN or recognition.unidentified_plu_codes:
        return None
    products = find_indistinguishable_products(recognition.candidates[0].kind, catalogue)
    match [product for product in products if product.plu not in recognition.excluded_plu_codes]:
        case [product] if product.active:
            return product
    return None


def list_candidate_products(
    recognition: Recognition, catalogue: Catalogue, sales_counts: SalesCounts = NO_SALES
) -> tuple[Product, ...]:
    """Return the plausible active products, best first, then unidentified ones."""
    ranked_products = rank_products(recognition, catalogue, sales_counts, only_plausible=True)
    best_kind = ranked_products[0].effective_kind if ranked_products else None
    products = {
        product.plu: product
        for rank, product in enumerate(ranked_products)
        if rank < MAX_TILE_COUNT or product.effective_kind == best_kind
    }
    if recognition.candidates:
        unidentified_products = (
            catalogue.by_plu.get(plu) for plu in recognition.unidentified_plu_codes
        )
        offered_products = sorted(
            (item for item in unidentified_products if item and not item.is_kind_cleared),
            key=lambda product: -sales_counts.get(product.plu, 0),
        )
        for product in offered_products[:MAX_UNIDENTIFIED_TILE_COUNT]:
            products.setdefault(product.plu, product)
    return tuple(product for product in products.values() if product.active)


def list_sold_out_products(recognition: Recognition, catalogue: Catalogue) -> list[Product]:
    """Return the inactive products that look like the most probable kind."""
    kind = recognition.unsold_kind or next((item.kind for item in recognition.candidates), None)
    products = find_indistinguishable_products(kind, catalogue) if kind else []
    return [product for product in products if not product.active]


def rank_products(
    recognition: Recognition, catalogue: Catalogue, sales_counts: SalesCounts, only_plausible: bool
) -> list[Product]:
    """Return the active products of the candidate kinds, by probability and then by sales."""
    candidates = _list_plausible_candidates(recognition) if only_plausible else None
    products = {
        product.plu: product
        for candidate in candidates or recognition.candidates
        for product in find_indistinguishable_products(candidate.kind, catalogue)
        if product.active
    }
    plu_codes_by_kind = defaultdict(list)
    for plu, product in products.items():
        plu_codes_by_kind[product.effective_kind].append(plu)
    scores: dict[str, float] = {}
    for plu_codes in plu_codes_by_kind.values():
        scores |= _weight_by_sales(plu_codes, recognition.product_scores, sales_counts)
    return [products[plu] for plu in sorted(scores, key=lambda plu: -scores[plu])]


def _weight_by_sales(
    plu_codes: list[str], product_scores: Mapping[str, float], sales_counts: SalesCounts
) -> dict[str, float]:
    """Return the scores of one kind's products, best first, with their sales as a prior.

    The best product keeps its kind's whole score, so that many varieties do not demote it.
    """
    kind_score = max(product_scores.get(plu, 0) for plu in plu_codes)
    weights = {
        plu: (product_scores.get(plu, 0) / kind_score if kind_score else 1)
        * math.sqrt(1 + sales_counts.get(plu, 0))
        for plu in plu_codes
    }
    ranked_plu_codes = sorted(weights, key=lambda plu: -weights[plu])
    scale = kind_score / weights[ranked_plu_codes[0]]
    return {plu: scale * weights[plu] / (1 + rank) for rank, plu in enumerate(ranked_plu_codes)}


def _list_plausible_candidates(recognition: Recognition) -> tuple[Candidate, ...]:
    if recognition.verdict is Verdict.CERTAIN:
        return recognition.candidates[:1]
    scores = [max(item.score, item.ranking_score) for item in recognition.candidates]
    min_score = MIN_PLAUSIBLE_RATIO * max(scores, default=0)
    return tuple(compress(recognition.candidates, [score >= min_score for score in scores]))


def compute_review_flag(
    recognition: Recognition, catalogue: Catalogue, selected_product: Product
) -> ReviewFlag | None:
    """Return a flag if `selected_product` contradicts a mixed or confident recognition."""
    if recognition.verdict is Verdict.MIXED:
        return ReviewFlag(FlagCode.MIXED_KINDS, selected_product.name)
    if recognition.unsold_kind:
        return ReviewFlag(FlagCode.MISMATCH, selected_product.name, recognition.unsold_kind)
    if not recognition.candidates:
        return None
    top_candidate = max(recognition.candidates, key=lambda candidate: candidate.score)
    matches = [
        product
        for product in find_indistinguishable_products(top_candidate.kind, catalogue)
        if product.plu not in recognition.excluded_plu_codes
    ]
    is_confident = recognition.verdict is Verdict.CERTAIN or top_candidate.score >= CONFIDENT_SCORE
    is_match = any(product.plu == selected_product.plu for product in matches)
    if not is_confident or not matches or is_match:
        return None
    is_cheaper = all(_is_cheaper(selected_product, product) for product in matches)
    return ReviewFlag(
        FlagCode.CHEAPER_MISMATCH if is_cheaper else FlagCode.MISMATCH,
        selected=selected_product.name,
        detected=matches[0].name if len(matches) == 1 else top_candidate.kind,
    )


def _is_cheaper(product: Product, other_product: Product) -> bool:
    if (product.unit.is_by_piece) != (other_product.unit.is_by_piece):
        return False  # A price per piece and a price per weight are not comparable.
    return product.compute_total(Decimal(1000), 1) < other_product.compute_total(Decimal(1000), 1)
