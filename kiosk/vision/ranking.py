"""Orders the kinds and products that the customer is offered.

Customers' examples are used only here, so they affect the order and never the verdict.
"""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence

import numpy as np

from kiosk.domain.organic import is_organic, list_twin_plu_codes
from kiosk.domain.recognition import Candidate, find_indistinguishable_products
from kiosk.vision.class_index import ClassIndex
from kiosk.vision.fusion import add_taught_evidence
from kiosk.vision.gallery import Gallery
from kiosk.vision.images import FloatArray
from kiosk.vision.manifest import Thresholds

MAX_CANDIDATES = 12
SIBLING_WEIGHT = 0.2
"""The fraction of a root kind's probability that is added to each of its kinds when ranking."""
ORGANIC_WEIGHT = 0.4
"""The prior odds of an organic product against a conventional one."""
CUSTOMER_SIMILARITY_BONUS = 0.1
"""Customers' examples only order the candidates, so they can outweigh the networks sooner."""


def rank_candidates(
    class_index: ClassIndex,
    probabilities: FloatArray,
    embedding: FloatArray | None,
    thresholds: Thresholds,
    certain_index: int | None,
) -> tuple[tuple[Candidate, ...], dict[str, float]]:
    """Return the best kinds on sale, and the relative probability of each of their PLUs.

    The kind at `certain_index` stays first, whatever customers have selected.
    """
    scores = probabilities
    similarity_by_plu: dict[str, float] = {}
    if embedding is not None:
        customer_gallery = class_index.customer_gallery
        if certain_index is None:
            similarity = class_index.compute_similarity(customer_gallery, embedding)
            scores = add_taught_evidence(scores, similarity + CUSTOMER_SIMILARITY_BONUS, thresholds)
        similarity_by_plu = map_similarity_by_plu(customer_gallery, embedding)
        for plu, value in map_similarity_by_plu(class_index.approved_gallery, embedding).items():
            similarity_by_plu[plu] = max(value, similarity_by_plu.get(plu, -1.0))
    scores = scores + SIBLING_WEIGHT * class_index.sum_by_root(scores)
    if certain_index is not None:
        scores[certain_index] = max(scores[certain_index], 1.01 * scores.max())
    order = np.argsort(-scores, kind="stable")
    indices: list[int] = order[class_index.on_sale_mask[order]][:MAX_CANDIDATES].tolist()
    kinds = [class_index.kinds[index] for index in indices]
    plus_by_kind = _rank_products(class_index, kinds, similarity_by_plu, thresholds)
    product_scores: dict[str, float] = {}
    for index, kind in zip(indices, kinds, strict=True):
        for plu, fraction in plus_by_kind[kind].items():
            product_scores.setdefault(plu, float(scores[index]) * fraction)
    candidates = tuple(
        Candidate(
            kind,
            float(probabilities[index]),
            tuple(plu for plu in plus_by_kind[kind] if plu in similarity_by_plu),
            float(scores[index]),
        )
        for index, kind in zip(indices, kinds, strict=True)
    )
    return candidates, product_scores


def map_similarity_by_plu(gallery: Gallery, embedding: FloatArray) -> dict[str, float]:
    return dict(zip(gallery.plu_codes, gallery.compute_similarity(embedding).tolist(), strict=True))


def _rank_products(
    class_index: ClassIndex,
    kinds: Sequence[str],
    similarity_by_plu: Mapping[str, float],
    thresholds: Thresholds,
) -> dict[str, dict[str, float]]:
    """Return each kind's active PLUs, best first, with weights relative to the best."""
    sale_examples = class_index.customer_gallery.embeddings_by_plu
    # A product with no examples ranks like one whose examples are moderately similar.
    default_similarity = thresholds.taught_midpoint - CUSTOMER_SIMILARITY_BONUS
    fractions_by_kind: dict[str, dict[str, float]] = defaultdict(dict)
    for kind in kinds:
        weights = {}
        for product in find_indistinguishable_products(kind, class_index.catalogue):
            if product.active and class_index.get_class_name(product) == kind:
                twin_plu_codes = similarity_by_plu.keys() & list_twin_plu_codes(product.plu)
                similarity = max(
                    map(similarity_by_plu.__getitem__, twin_plu_codes), default=default_similarity
                )
                prior = math.sqrt(1 + len(sale_examples.get(product.plu, ())))
                prior *= ORGANIC_WEIGHT if is_organic(product) else 1
                weights[product.plu] = prior * math.exp(thresholds.taught_sharpness * similarity)
        max_weight = max(weights.values(), default=1)
        for plu in sorted(weights, key=lambda plu: -weights[plu]):
            fractions_by_kind[kind][plu] = weights[plu] / max_weight
    return fractions_by_kind
