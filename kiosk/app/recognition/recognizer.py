"""Combines the installed model, the catalogue and the stored examples."""

import logging
import threading
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from kiosk.app.recognition.example_index import ExampleIndex, Galleries, withdraw_examples
from kiosk.config.schema import RecognitionSettings
from kiosk.domain.catalogue import Catalogue, Product
from kiosk.domain.examples import Approval, Example, TeachingAdvice
from kiosk.domain.recognition import Recognition, Verdict
from kiosk.storage.local.examples import ExampleStore
from kiosk.util.errors import KioskError
from kiosk.util.message import Message
from kiosk.vision.class_index import ClassIndex
from kiosk.vision.embedding import encode_example_crop, has_only_produce, is_usable_example
from kiosk.vision.images import RgbImage
from kiosk.vision.manifest import ModelError
from kiosk.vision.model import Model
from kiosk.vision.teaching_advice import list_teaching_advice

logger = logging.getLogger(__name__)


class _LoadedModel(NamedTuple):
    """Replaced atomically, since embeddings are valid only for the model that computed them."""

    model: Model
    example_index: ExampleIndex


class Recognizer:
    """Thread-safe. Reloads the model when the result of `get_model_directory` changes."""

    def __init__(
        self,
        settings: RecognitionSettings,
        example_store: ExampleStore,
        get_model_directory: Callable[[], Path],
    ) -> None:
        self._settings = settings
        self._example_store = example_store
        self._get_model_directory = get_model_directory
        self._last_model_directory = get_model_directory()
        self._loaded_model = self._load_model(self._last_model_directory)
        self._build_class_index = lru_cache(maxsize=1)(ClassIndex)
        self._sync_lock = threading.Lock()

    @property
    def model(self) -> Model:
        return self._loaded_model.model

    @property
    def kinds(self) -> tuple[str, ...]:
        return self.model.manifest.produce_kinds

    @property
    def checksum(self) -> str:
        return self.model.checksum

    def recognize_image(self, image: RgbImage, catalogue: Catalogue) -> Recognition:
        """Never waits for a model reload or for embeddings; it returns `unsure` meanwhile."""
        is_model_stale = self._get_model_directory() != self._last_model_directory
        model, example_index = self._loaded_model
        galleries = example_index.get_galleries()
        class_index = self._get_class_index(model, galleries, catalogue)
        recognition = model.recognize_image(image, class_index)
        if galleries.is_complete and not is_model_stale:
            return recognition
        if (is_model_stale or model.classifier) and not self._sync_lock.locked():
            threading.Thread(target=self.sync_embeddings, name="embeddings", daemon=True).start()
        # The image may show a kind of the new model, or a product whose examples are not embedded.
        if recognition.verdict is Verdict.CERTAIN:
            return replace(recognition, verdict=Verdict.UNSURE)
        return recognition

    def sync_embeddings(self) -> None:
        """Block until the installed model is loaded and every example has its embedding."""
        with self._sync_lock:
            if (model_directory := self._get_model_directory()) != self._last_model_directory:
                try:
                    self._loaded_model = self._load_model(model_directory)
                except ModelError as error:
                    logger.warning("keeping the earlier model: %s", error)
                self._last_model_directory = model_directory
            example_index = self._loaded_model.example_index
            if not example_index.get_galleries().is_complete:
                example_index.sync_embeddings()
                example_index.get_galleries()

    def teach_product(self, product: Product, images: Iterable[RgbImage]) -> list[Example]:
        """Store the usable `images` as examples. Raises KioskError if none of them is usable."""
        model, example_index = self._loaded_model
        if not model.classifier:
            raise KioskError(
                Message(
                    "teaching needs a model with a namer, and `recognition.namer: true`"
                ).format()
            )
        inferences = map(model.run_inference, images)
        if not (crops := list(map(encode_example_crop, filter(is_usable_example, inferences)))):
            raise KioskError(
                Message(
                    "no photo shows {name} clearly, so nothing was learned; put it in the middle "
                    "of the platter, with its pieces together"
                ).format(name=product.name)
            )
        return example_index.add_examples(product.plu, crops, Approval.APPROVED)

    def can_teach_from(self, image: RgbImage) -> bool:
        return is_usable_example(self.model.run_inference(image))

    def list_teaching_advice(self, catalogue: Catalogue) -> list[TeachingAdvice]:
        self.sync_embeddings()
        model, example_index = self._loaded_model
        class_index = self._get_class_index(model, example_index.get_galleries(), catalogue)
        return list_teaching_advice(class_index)

    def undo_teaching(self, plu: str) -> list[Example]:
        return withdraw_examples(self._example_store, plu)

    def learn_from_choice(
        self, image: RgbImage, product: Product, sale_id: str, is_flagged: bool
    ) -> None:
        model, example_index = self._loaded_model
        if not model.classifier or not (is_flagged or self._settings.learn_from_choices):
            return
        inference = model.run_inference(image)
        if has_only_produce(inference):
            approval = Approval.FLAGGED if is_flagged else Approval.UNREVIEWED
            crops = [encode_example_crop(inference)]
            example_index.add_examples(product.plu, crops, approval, sale_id)
            # Rebuilding here keeps the cost out of the next recognition.
            example_index.get_galleries()

    def _get_class_index(
        self, model: Model, galleries: Galleries, catalogue: Catalogue
    ) -> ClassIndex:
        kinds = model.manifest.kinds
        return self._build_class_index(kinds, catalogue, galleries.approved, galleries.customer)

    def _load_model(self, model_directory: Path) -> _LoadedModel:
        model = Model(self._settings, model_directory)
        example_index = ExampleIndex(self._example_store, model.classifier, model.checksum)
        return _LoadedModel(model, example_index)
