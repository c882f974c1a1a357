"""A shop's own classification head, fitted in closed form on its examples' embeddings."""

from collections.abc import Mapping, Sequence

import numpy as np

from kiosk.vision.images import FloatArray

NEAREST_NEIGHBOR_WEIGHT = 0.4
COVARIANCE_RIDGE = 1.0
"""Added to the within-product scatter matrix, so that a few examples barely change the metric."""


class _NeighborIndex:
    """Blends the cosine similarity to each group's nearest example and to its centroid.

    The nearest neighbour matches an unusual view; the centroid limits the effect of an outlier.
    """

    def __init__(self, groups: Sequence[FloatArray]) -> None:
        self.embeddings = _normalize_rows(np.concatenate(groups))
        self._offsets = np.cumsum([0, *map(len, groups[:-1])])
        self._centroids = _normalize_rows(np.add.reduceat(self.embeddings, self._offsets))

    def compute_similarity(self, queries: FloatArray) -> FloatArray:
        queries = _normalize_rows(queries)
        neighbor = np.maximum.reduceat(queries @ self.embeddings.T, self._offsets, axis=-1)
        centroid = queries @ self._centroids.T
        similarity: FloatArray = centroid + NEAREST_NEIGHBOR_WEIGHT * (neighbor - centroid)
        return similarity


class Gallery:
    """Scores an embedding against each product of `embeddings_by_plu`."""

    def __init__(self, embeddings_by_plu: Mapping[str, Sequence[FloatArray]]) -> None:
        self.embeddings_by_plu = {plu: np.stack(rows) for plu, rows in embeddings_by_plu.items()}
        self.plu_codes = tuple(embeddings_by_plu)
        if groups := list(self.embeddings_by_plu.values()):
            residuals = np.concatenate([group - group.mean(axis=0) for group in groups])
            variances, axes = np.linalg.eigh(residuals.T @ residuals)
            self._whitening = axes / np.sqrt(variances + COVARIANCE_RIDGE)
            self._raw_index = _NeighborIndex(groups)
            self._whitened_index = _NeighborIndex([group @ self._whitening for group in groups])

    def compute_similarity(self, embedding: FloatArray) -> FloatArray:
        """Return a similarity of at most 1 for each of `plu_codes`.

        Products are compared after within-product whitening, which discounts what varies between
        a product's own examples: pose, bag and light. The best score is then shifted to the best
        unwhitened one, so that thresholds mean the same for any number of examples.
        """
        if not self.plu_codes:
            return np.zeros(0, np.float32)
        raw = self._raw_index.compute_similarity(embedding)
        whitened = self._whitened_index.compute_similarity(embedding @ self._whitening)
        offset = raw.max(axis=-1, keepdims=True) - whitened.max(axis=-1, keepdims=True)
        similarity: FloatArray = whitened + offset
        return similarity


def count_confusions(groups: Sequence[FloatArray]) -> np.typing.NDArray[np.intp]:
    """Cross-validate `groups` of at least two embeddings each, leaving one out at a time.

    Element [i, j] counts the examples of group i that are more similar to group j than to the rest
    of their own. Nothing is whitened, because the whitening would have seen the held-out example.
    """
    index = _NeighborIndex(groups)
    rows = []
    for group in groups:
        gram_matrix = group @ group.T
        np.fill_diagonal(gram_matrix, -1)
        centroid = (group * _normalize_rows(group.sum(axis=0) - group)).sum(axis=1)
        own_similarity = centroid + NEAREST_NEIGHBOR_WEIGHT * (gram_matrix.max(axis=1) - centroid)
        rows.append((index.compute_similarity(group) >= own_similarity[:, None]).sum(axis=0))
    confusions = np.stack(rows)
    np.fill_diagonal(confusions, 0)
    return confusions


def _normalize_rows(vectors: FloatArray) -> FloatArray:
    unit_vectors: FloatArray = vectors / np.linalg.norm(vectors, axis=-1, keepdims=True).clip(1e-9)
    return unit_vectors


EMPTY_GALLERY = Gallery({})
