"""Distinguishes the products of one kind, using a shop's approved examples."""

from collections.abc import Mapping, Sequence

import numpy as np

from kiosk.domain.catalogue import Product
from kiosk.domain.organic import get_conventional_plu, is_organic
from kiosk.vision.gallery import Gallery, count_confusions
from kiosk.vision.manifest import Thresholds

MIN_EXAMPLE_COUNT = 4
"""The fewest examples of a variety with which cross-validation is informative."""
MAX_CONFUSION_RATE = 0.1


class VarietyClassifier:
    """Rules out those of `products` that an image clearly is not.

    An organic product and its conventional twin are one variety, and share their examples.
    """

    def __init__(self, products: Sequence[Product], gallery: Gallery) -> None:
        plus_by_variety: dict[str, list[str]] = {}
        for product in products:
            plus_by_variety.setdefault(get_conventional_plu(product.plu), []).append(product.plu)
        self._plu_groups = list(plus_by_variety.values())
        examples = [
            [row for plu in plu_codes for row in gallery.embeddings_by_plu.get(plu, ())]
            for plu_codes in self._plu_groups
        ]
        example_counts = np.array([len(rows) for rows in examples])
        # Without a twin's PLU, an organic product may look like any of the others.
        has_unpaired_organic = any(
            is_organic(product) and len(plus_by_variety[get_conventional_plu(product.plu)]) == 1
            for product in products
        )
        self._is_separable = np.zeros(len(examples), bool)
        if example_counts.min() >= MIN_EXAMPLE_COUNT and not has_unpaired_organic:
            confusions = count_confusions([np.stack(rows) for rows in examples])
            pair_sizes = example_counts[:, None] + example_counts
            confusion_rates = (confusions + confusions.T) / pair_sizes
            self._is_separable = confusion_rates.max(axis=1) <= MAX_CONFUSION_RATE

    def find_excluded_plu_codes(
        self, similarity_by_plu: Mapping[str, float], thresholds: Thresholds
    ) -> frozenset[str]:
        """Return the PLUs of all varieties but the most similar, or none if it is in doubt."""
        if len(self._plu_groups) < 2 or not self._is_separable.any():
            return frozenset()
        similarities = np.array(
            [
                max(similarity_by_plu.get(plu, -1.0) for plu in plu_codes)
                for plu_codes in self._plu_groups
            ]
        )
        second_index, best_index = np.argsort(similarities)[-2:]
        if (
            not self._is_separable[best_index]
            or similarities[best_index] < thresholds.variety_min_similarity
            or similarities[best_index] - similarities[second_index] < thresholds.variety_margin
        ):
            return frozenset()
        all_plu_codes = frozenset(plu for plu_codes in self._plu_groups for plu in plu_codes)
        return all_plu_codes - set(self._plu_groups[best_index])
