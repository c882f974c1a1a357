"""Maps a shop's catalogue and examples onto the class indices of a model."""

from collections.abc import Iterable

import numpy as np

from kiosk.domain.catalogue import Catalogue, Product
from kiosk.domain.kinds import get_root_kind
from kiosk.domain.recognition import HAND, NOT_PRODUCE, find_indistinguishable_products
from kiosk.domain.unidentified import find_unidentified_products
from kiosk.vision.gallery import EMPTY_GALLERY, Gallery
from kiosk.vision.images import FloatArray
from kiosk.vision.varieties import VarietyClassifier

UNTAUGHT_SIMILARITY = -10.0
"""Sentinel for a kind with no examples, below any cosine similarity."""


class ClassIndex:
    """`kinds` holds the model's kinds, followed by those that only the shop's examples define.

    An empty `catalogue` counts as one that sells every kind.
    """

    def __init__(
        self,
        model_kinds: tuple[str, ...],
        catalogue: Catalogue,
        approved_gallery: Gallery = EMPTY_GALLERY,
        customer_gallery: Gallery = EMPTY_GALLERY,
    ) -> None:
        self.catalogue = catalogue
        self.approved_gallery = approved_gallery
        self.customer_gallery = customer_gallery
        self._model_kinds = frozenset(model_kinds)
        kind_by_plu = {
            plu: self.get_class_name(product)
            for plu in (*approved_gallery.plu_codes, *customer_gallery.plu_codes)
            if (product := catalogue.by_plu.get(plu))
        }
        self.kinds = tuple(dict.fromkeys([*model_kinds, *kind_by_plu.values()]))
        self.index_by_kind = {kind: index for index, kind in enumerate(self.kinds)}
        self.on_sale_mask = self._build_mask(catalogue.on_sale)
        self.root_indices = np.array(
            [
                self.index_by_kind.get(get_root_kind(kind), index)
                for index, kind in enumerate(self.kinds)
            ]
        )
        """For each kind, the index of its parent, or its own if it has none."""
        is_merged = (
            ~self._build_mask(catalogue.by_plu.values()) & self.on_sale_mask[self.root_indices]
        )
        self.target_indices = np.where(is_merged, self.root_indices, np.arange(len(self.kinds)))
        """For each kind, its parent's index if the shop lists only the parent, or else its own."""
        taught_plu_codes = approved_gallery.embeddings_by_plu
        self.unidentified_plu_codes = tuple(
            product.plu
            for product in find_unidentified_products(
                catalogue.on_sale, model_kinds, taught_plu_codes
            )
        )
        """Products on sale that neither the model nor an approved example describes."""
        index_by_plu = {plu: self.index_by_kind[kind] for plu, kind in kind_by_plu.items()}
        # A PLU that is no longer in the catalogue maps to index -1, an extra element.
        self._kind_indices = {
            gallery: np.array([index_by_plu.get(plu, -1) for plu in gallery.plu_codes], np.intp)
            for gallery in (approved_gallery, customer_gallery)
        }
        self._variety_classifiers: dict[str, VarietyClassifier] = {}

    def get_class_name(self, product: Product) -> str:
        """Return the effective kind of `product`, or its parent if the model has only that."""
        kind = product.effective_kind
        root_kind = get_root_kind(kind)
        return (
            root_kind if kind not in self._model_kinds and root_kind in self._model_kinds else kind
        )

    def merge_unlisted_children(self, probabilities: FloatArray) -> FloatArray:
        """Move probability along `target_indices`. `probabilities` covers the model's kinds."""
        kind_count = len(probabilities)
        totals = np.bincount(self.target_indices[:kind_count], probabilities, kind_count)
        return totals.astype(np.float32)

    def sum_by_root(self, probabilities: FloatArray) -> FloatArray:
        """Return, for each kind, the total probability of its root kind, children included."""
        root_indices = self.root_indices[: len(probabilities)]
        return np.asarray(np.bincount(root_indices, probabilities)[root_indices], np.float32)

    def compute_similarity(self, gallery: Gallery, embedding: FloatArray) -> FloatArray:
        """Return, for each of `kinds`, the highest similarity among its products."""
        similarity = np.full(len(self.kinds) + 1, UNTAUGHT_SIMILARITY, np.float32)
        product_similarity = gallery.compute_similarity(embedding)
        np.maximum.at(similarity, self._kind_indices[gallery], product_similarity)
        return similarity[:-1]

    def get_variety_classifier(self, kind: str) -> VarietyClassifier | None:
        """Return the classifier for the products that match `kind`, if there are several."""
        root_kind = get_root_kind(kind)
        if root_kind not in self._variety_classifiers:
            if len(products := find_indistinguishable_products(kind, self.catalogue)) < 2:
                return None
            self._variety_classifiers[root_kind] = VarietyClassifier(
                products, self.approved_gallery
            )
        return self._variety_classifiers[root_kind]

    def _build_mask(self, products: Iterable[Product]) -> np.typing.NDArray[np.bool_]:
        kinds = set(map(self.get_class_name, products) if self.catalogue.by_plu else self.kinds)
        return np.array([kind in kinds and kind not in (HAND, NOT_PRODUCE) for kind in self.kinds])
