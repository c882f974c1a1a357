"""Stores example crops within size limits, embeds them, and groups them into galleries."""

import threading
import uuid
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime

import numpy as np

from kiosk.domain.examples import Approval, Example, Origin
from kiosk.storage.local.examples import ExampleStore
from kiosk.vision.classifier import Classifier
from kiosk.vision.embedding import compute_embedding
from kiosk.vision.gallery import EMPTY_GALLERY, Gallery
from kiosk.vision.images import FloatArray, ImageError

MAX_EXAMPLES_PER_PRODUCT = {Approval.APPROVED: 200, Approval.UNREVIEWED: 20, Approval.FLAGGED: 50}
MAX_CUSTOMER_EXAMPLES = 2000
"""Limit over all products, applied separately to unreviewed and to flagged examples."""
EMBEDDING_BATCH_SIZE = 20


@dataclass(frozen=True)
class Galleries:
    approved: Gallery = EMPTY_GALLERY
    customer: Gallery = EMPTY_GALLERY
    """Customers' selections that staff have not reviewed."""
    is_complete: bool = True
    """False while an approved example has no embedding, or there is no classifier to match it."""


class ExampleIndex:
    def __init__(
        self, example_store: ExampleStore, classifier: Classifier | None, model_checksum: str
    ) -> None:
        self._store = example_store
        self._classifier = classifier
        self._model_checksum = model_checksum
        self._lock = threading.Lock()
        self._revision: int | None = None
        self._galleries = Galleries()

    def get_galleries(self) -> Galleries:
        """Rebuild the galleries if any process has changed the store. Runs no network."""
        with self._lock:
            if (revision := self._store.get_revision()) != self._revision:
                self._galleries, self._revision = self._build_galleries(), revision
            return self._galleries

    def sync_embeddings(self) -> None:
        """Embed the crops that came from another kiosk, or that an earlier model embedded."""
        embeddings = self._store.get_embeddings(self._model_checksum)
        pending_ids = [
            example.id
            for example in self._store.list_examples()
            if _is_active(example) and example.id not in embeddings
        ]
        for offset in range(0, len(pending_ids), EMBEDDING_BATCH_SIZE):
            batch_ids = pending_ids[offset : offset + EMBEDDING_BATCH_SIZE]
            crops = {example_id: self._store.get_jpeg(example_id) for example_id in batch_ids}
            self._embed_crops({example_id: jpeg for example_id, jpeg in crops.items() if jpeg})
        self._invalidate_galleries()

    def add_examples(
        self, plu: str, crops: Sequence[bytes], approval: Approval, sale_id: str | None = None
    ) -> list[Example]:
        origin = Origin.CUSTOMER if sale_id else Origin.STAFF
        now = datetime.now(UTC)
        examples = [Example(uuid.uuid4().hex, plu, origin, approval, now, sale_id) for _ in crops]
        self._store.add_examples(zip(examples, crops, strict=True))
        self._embed_crops({example.id: crop for example, crop in zip(examples, crops, strict=True)})
        self._evict_examples()
        self._invalidate_galleries()
        return examples

    def _invalidate_galleries(self) -> None:
        with self._lock:
            self._revision = None

    def _embed_crops(self, jpeg_by_id: dict[str, bytes]) -> None:
        if self._classifier is None:
            return
        embeddings = {}
        for example_id, jpeg in jpeg_by_id.items():
            try:
                embeddings[example_id] = compute_embedding(self._classifier, jpeg).tobytes()
            except ImageError:
                # An undecodable crop would leave `is_complete` false for ever.
                self._store.delete_examples([example_id])
        self._store.save_embeddings(self._model_checksum, embeddings)

    def _build_galleries(self) -> Galleries:
        embeddings = self._store.get_embeddings(self._model_checksum) if self._classifier else {}
        groups: dict[Approval, dict[str, list[FloatArray]]] = defaultdict(lambda: defaultdict(list))
        is_complete = True
        for example in filter(_is_active, self._store.list_examples()):
            if embedding := embeddings.get(example.id):
                groups[example.approval][example.plu].append(np.frombuffer(embedding, np.float32))
            elif example.approval is Approval.APPROVED:
                is_complete = False
        approved_gallery = Gallery(groups[Approval.APPROVED])
        return Galleries(approved_gallery, Gallery(groups[Approval.UNREVIEWED]), is_complete)

    def _evict_examples(self) -> None:
        """Evict the oldest. Approved examples are withdrawn, so that other kiosks drop them too."""
        all_examples = self._store.list_examples()
        for approval, limit in MAX_EXAMPLES_PER_PRODUCT.items():
            examples = [example for example in all_examples if example.approval is approval]
            excess_ids = _find_excess_ids(examples, limit)
            if approval is Approval.APPROVED:
                self._store.set_approval(excess_ids, Approval.WITHDRAWN)
            else:
                other_ids = [example.id for example in examples if example.id not in excess_ids]
                self._store.delete_examples([*excess_ids, *other_ids[:-MAX_CUSTOMER_EXAMPLES]])


def withdraw_examples(
    example_store: ExampleStore, plu: str, include_all: bool = False
) -> list[Example]:
    """Withdraw the latest batch of approved examples of `plu`, or with `include_all`, every one."""
    examples = [
        example
        for example in example_store.list_examples()
        if example.plu == plu and _is_active(example)
    ]
    if not include_all:
        examples = [example for example in examples if example.approval is Approval.APPROVED]
        examples = [example for example in examples if example.taught_at == examples[-1].taught_at]
    example_store.set_approval([example.id for example in examples], Approval.WITHDRAWN)
    return examples


def _is_active(example: Example) -> bool:
    return example.approval in (Approval.APPROVED, Approval.UNREVIEWED)


def _find_excess_ids(examples: Iterable[Example], limit: int) -> set[str]:
    """Return the ids of all but each product's newest `limit` examples."""
    ids_by_plu = defaultdict(list)
    for example in examples:
        ids_by_plu[example.plu].append(example.id)
    return {example_id for ids in ids_by_plu.values() for example_id in ids[:-limit]}
