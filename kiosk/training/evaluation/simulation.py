"""A simulated shop, for evaluating a model with taught examples and customer selections."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence
from dataclasses import replace

import numpy as np

from kiosk.domain.catalogue import Catalogue, Product, Unit
from kiosk.domain.kinds import get_root_kind
from kiosk.domain.recognition import (
    Candidate,
    Verdict,
    compute_review_flag,
    find_indistinguishable_products,
    list_candidate_products,
    select_automatic_product,
)
from kiosk.training.data.annotations import LabeledImage
from kiosk.training.evaluation.metrics import Prediction
from kiosk.vision.class_index import ClassIndex
from kiosk.vision.embedding import (
    compute_embedding,
    encode_example_crop,
    has_only_produce,
    is_usable_example,
)
from kiosk.vision.gallery import Gallery
from kiosk.vision.images import FloatArray, read_image
from kiosk.vision.inference import Inference
from kiosk.vision.model import Model

FRAUD_PROBABILITY = 0.2


def parse_variety(image: LabeledImage) -> str:
    """Return `granny-smith` for `granny-smith_012.jpg`, or the kind if the name has no `_`."""
    return image.path.stem.rpartition("_")[0] or min(image.kinds)


def split_support_set(
    images: Sequence[LabeledImage],
    images_per_class: int,
    seed: int,
    get_class: Callable[[LabeledImage], Hashable] = lambda image: image.kinds,
) -> tuple[list[LabeledImage], list[LabeledImage]]:
    """Return (up to `images_per_class` random single-kind images of each class, the remainder)."""
    images_by_class = defaultdict(list)
    for index in np.random.default_rng(seed).permutation(len(images)):
        if len(images[index].kinds) == 1:
            images_by_class[get_class(images[index])].append(images[index])
    support_images = [
        image for group in images_by_class.values() for image in group[:images_per_class]
    ]
    support_paths = {image.path for image in support_images}
    return support_images, [image for image in images if image.path not in support_paths]


def _get_matching_kind(product: Product, image: LabeledImage) -> str:
    """Return the kind of `image` if `product` matches it as its parent, or else the product's."""
    kind = min(image.kinds)
    return kind if product.kind == get_root_kind(kind) else product.effective_kind


class SimulatedShop:
    """Sells `products`, or by default one product of each kind that `model` has or is taught.

    With `use_varieties`, predictions rank products, and an image's file name gives its product.
    """

    def __init__(
        self, model: Model, use_varieties: bool = False, products: Sequence[Product] = ()
    ) -> None:
        self._model, self._use_varieties = model, use_varieties
        self._has_price_list = bool(products)
        self._products = {product.plu: product for product in products}
        for kind in () if products else model.manifest.produce_kinds:
            self._add_product(kind, kind)
        self._approved_embeddings: dict[str, list[FloatArray]] = defaultdict(list)
        self._customer_embeddings: dict[str, list[FloatArray]] = defaultdict(list)
        self._rebuild_index()

    def find_product(self, image: LabeledImage) -> Product | None:
        """Return the product that `image` shows, or None if the shop does not sell it.

        A price list's product matches if it is the only one of its kind, or if its name has a word
        of the image's variety.
        """
        kind = min(image.kinds)
        name = parse_variety(image) if self._use_varieties else kind
        if not self._has_price_list:
            return self._products.get(name)
        products = find_indistinguishable_products(kind, self._class_index.catalogue)
        if not self._use_varieties or len(products) == 1:
            return next(iter(products), None)
        words = set(name.split("-")) - set(kind.split("-"))
        return next(
            (
                product
                for product in products
                if product.kind == name or words & set(product.name.lower().split())
            ),
            None,
        )

    def teach_images(self, images: Sequence[LabeledImage]) -> None:
        for image in images:
            if not self._has_price_list:
                kind = min(image.kinds)
                self._add_product(parse_variety(image) if self._use_varieties else kind, kind)
            inference = self._model.run_inference(read_image(image.path))
            if (product := self.find_product(image)) and is_usable_example(inference):
                self._approved_embeddings[product.plu].append(self._compute_embedding(inference))
        if self._use_varieties and not self._has_price_list:
            # The varieties replace the generic product of their kind.
            taught_plu_codes = self._approved_embeddings.keys()
            taught_kinds = {
                get_root_kind(self._products[plu].effective_kind) for plu in taught_plu_codes
            }
            self._products = {
                plu: product
                for plu, product in self._products.items()
                if plu in taught_plu_codes or get_root_kind(plu) not in taught_kinds
            }
        self._rebuild_index()

    def simulate_sales(self, images: Sequence[LabeledImage], seed: int) -> None:
        """Sell each image, and store the customer's selection as an example where a kiosk would.

        With `FRAUD_PROBABILITY` the customer cheats: half the time by selecting the cheapest tile,
        and otherwise the shop's cheapest product.
        """
        rng, catalogue = np.random.default_rng(seed), self._class_index.catalogue
        for image in images:
            inference = self._model.run_inference(read_image(image.path))
            recognition = self._model.decide_verdict(inference, self._class_index)
            product = self.find_product(image)
            if rng.random() < FRAUD_PROBABILITY or not product:
                tiles = list_candidate_products(recognition, catalogue)[:6]
                options = tiles if tiles and rng.random() < 0.5 else catalogue.on_sale
                product = min(options, key=lambda option: option.unit_price)
            is_manual = product != select_automatic_product(recognition, catalogue)
            review_flag = compute_review_flag(recognition, catalogue, product)
            if is_manual and not review_flag and has_only_produce(inference):
                self._customer_embeddings[product.plu].append(self._compute_embedding(inference))
                self._rebuild_index()

    def predict_image(self, image: LabeledImage) -> Prediction:
        """With a price list or varieties, candidates are tiles, and certain means no tap."""
        recognition = self._model.recognize_image(read_image(image.path), self._class_index)
        if not (self._use_varieties or self._has_price_list):
            return Prediction(image, recognition)
        catalogue = self._class_index.catalogue
        scores = {candidate.kind: candidate.score for candidate in recognition.candidates}
        automatic_product = select_automatic_product(recognition, catalogue)
        tiles = list_candidate_products(recognition, catalogue)
        candidates = tuple(
            Candidate(
                product.plu if self._use_varieties else _get_matching_kind(product, image),
                scores.get(product.effective_kind, 0.0),
            )
            for product in sorted(tiles, key=lambda product: product != automatic_product)
        )
        verdict = recognition.verdict
        if verdict is Verdict.CERTAIN and not automatic_product:
            verdict = Verdict.UNSURE
        if self._use_varieties:
            product = self.find_product(image)
            image = replace(
                image, kinds=frozenset({product.plu if product else parse_variety(image)})
            )
        prediction = replace(recognition, verdict=verdict, candidates=candidates)
        return Prediction(image, prediction, accepts_children=not self._use_varieties)

    def _add_product(self, plu: str, kind: str) -> None:
        self._products.setdefault(plu, Product(plu, plu, Unit.KG, len(self._products) + 1, kind))

    def _compute_embedding(self, inference: Inference) -> FloatArray:
        assert self._model.classifier is not None
        return compute_embedding(self._model.classifier, encode_example_crop(inference))

    def _rebuild_index(self) -> None:
        self._class_index = ClassIndex(
            self._model.manifest.kinds,
            Catalogue(self._products.values()),
            Gallery(self._approved_embeddings),
            Gallery(self._customer_embeddings),
        )
