"""Verdicts and tiles for given network outputs, so that no case depends on the weights."""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest

from kiosk.domain.catalogue import Catalogue
from kiosk.domain.examples import AdviceReason
from kiosk.domain.recognition import (
    Verdict,
    compute_review_flag,
    list_candidate_products,
    select_automatic_product,
)
from kiosk.vision.class_index import ClassIndex
from kiosk.vision.classifier import Classification
from kiosk.vision.decision import decide_verdict
from kiosk.vision.detector import Detections
from kiosk.vision.gallery import Gallery
from kiosk.vision.inference import Inference
from kiosk.vision.manifest import Thresholds
from kiosk.vision.teaching_advice import list_teaching_advice
from tests.support.recognition import make_embeddings, make_product

KINDS = ("apple", "banana", "mandarin", "orange", "swede", "not-produce", "hand")
MANIFEST = SimpleNamespace(
    kinds=KINDS, training_image_counts=(100,) * len(KINDS), low_evidence_kinds=("swede",)
)
GALA, GRANNY = make_product("4135", "apple"), make_product("4017", "apple")
BRAEBURN, ORGANIC_GALA = make_product("4103", "apple"), make_product("94135", "apple")
BANANA, SWEDE = make_product("4011", "banana"), make_product("4747", "swede")
NAVEL, CLEMENTINE = make_product("4012", "orange"), make_product("4450", "mandarin")
KINDLESS = make_product("7001", None)
CLUSTERS = {GALA.plu: 0, GRANNY.plu: 1, SWEDE.plu: 2, KINDLESS.plu: 3}
UNRELATED_CLUSTER = 9
PROTOTYPE_CLUSTER = 8
PROTOTYPES = dict.fromkeys(["mandarin", "orange"], make_embeddings(PROTOTYPE_CLUSTER, 1)[0])


class MockShop:
    thresholds = Thresholds()

    def __init__(self, *products, taught=(), approved=None, customer=None):
        self.catalogue = Catalogue(products)
        examples = {product.plu: make_embeddings(CLUSTERS[product.plu], 5) for product in taught}
        galleries = Gallery(examples | (approved or {})), Gallery(customer or {})
        self.class_index = ClassIndex(KINDS, self.catalogue, *galleries)

    def recognize_load(self, cluster=UNRELATED_CLUSTER, object_count=1, **scores):
        probabilities = np.array([scores.get(kind, 1e-4) for kind in KINDS], np.float32)
        embedding = make_embeddings(cluster, 1, seed=99)[0]
        classification = Classification(np.log(probabilities), 0.0, embedding)
        classifier = SimpleNamespace(classify_crop=lambda *_: classification)
        detections = Detections(
            np.array([[10, 10, 90, 90]], np.float32), np.ones(1, np.float32), probabilities[None]
        )[np.array([object_count > 0])]
        image = np.zeros((100, 100, 3), np.uint8)
        inference = Inference(image, detections, MANIFEST, classifier, PROTOTYPES)
        self.recognition = decide_verdict(inference, self.class_index, self.thresholds)
        return self

    @property
    def automatic_product(self):
        return select_automatic_product(self.recognition, self.catalogue)

    @property
    def tiles(self):
        return list_candidate_products(self.recognition, self.catalogue)


def test_parent_product_matches_child_kind():
    assert (
        MockShop(NAVEL, BANANA).recognize_load(mandarin=0.5, orange=0.5).automatic_product == NAVEL
    )


@pytest.mark.parametrize("kind", ["orange", "mandarin"])
@pytest.mark.parametrize(
    ("cluster", "expected_product"), [(PROTOTYPE_CLUSTER, NAVEL), (UNRELATED_CLUSTER, None)]
)
def test_load_unlike_the_training_images_is_not_certain(kind, cluster, expected_product):
    shop = MockShop(NAVEL, BANANA)
    shop.thresholds = Thresholds(prototype_weight=10)

    shop.recognize_load(cluster, **{kind: 0.97, "banana": 0.03})

    assert (shop.automatic_product, shop.tiles[0]) == (expected_product, NAVEL)


def test_child_product_does_not_match_parent_kind():
    shop = MockShop(CLEMENTINE, BANANA).recognize_load(orange=1)

    assert (shop.automatic_product, shop.tiles[0]) == (None, CLEMENTINE)


@pytest.mark.parametrize(
    ("kind", "expected_tiles"), [("mandarin", (CLEMENTINE, NAVEL)), ("orange", (NAVEL, CLEMENTINE))]
)
def test_listed_parent_and_child_are_both_offered(kind, expected_tiles):
    shop = MockShop(NAVEL, CLEMENTINE).recognize_load(**{kind: 1})

    assert (shop.automatic_product, shop.tiles) == (None, expected_tiles)


def test_low_evidence_kind_is_certain_only_when_taught():
    untaught_shop = MockShop(SWEDE).recognize_load(CLUSTERS[SWEDE.plu], swede=1)
    taught_shop = MockShop(SWEDE, taught=[SWEDE]).recognize_load(CLUSTERS[SWEDE.plu], swede=1)

    assert (untaught_shop.recognition.verdict, untaught_shop.tiles) == (Verdict.UNSURE, (SWEDE,))
    assert taught_shop.automatic_product == SWEDE


@pytest.mark.parametrize("product", [KINDLESS, replace(KINDLESS, kind="chanterelle")])
def test_unidentified_product_blocks_automatic_pricing(product):
    shop = MockShop(NAVEL, product).recognize_load(orange=1)

    assert (shop.automatic_product, shop.tiles) == (None, (NAVEL, product))


def test_product_with_cleared_kind_blocks_but_is_not_offered():
    shop = MockShop(NAVEL, replace(KINDLESS, is_kind_cleared=True)).recognize_load(orange=1)

    assert (shop.automatic_product, shop.tiles) == (None, (NAVEL,))


@pytest.mark.parametrize(
    "shop",
    [
        MockShop(NAVEL, KINDLESS, taught=[KINDLESS]),
        MockShop(NAVEL, replace(KINDLESS, kind="not-produce")),
        MockShop(NAVEL, replace(KINDLESS, active=False)),
    ],
)
def test_identified_or_inactive_product_does_not_block(shop):
    assert shop.recognize_load(orange=1).automatic_product == NAVEL


def test_customer_examples_do_not_identify_product():
    shop = MockShop(NAVEL, KINDLESS, customer={KINDLESS.plu: make_embeddings(3, 20)})

    assert shop.recognize_load(orange=1).automatic_product is None


def test_separable_taught_variety_is_priced_and_other_choice_is_flagged():
    shop = MockShop(GALA, GRANNY, taught=[GALA, GRANNY]).recognize_load(1, apple=1)

    assert shop.automatic_product == GRANNY
    assert compute_review_flag(shop.recognition, shop.catalogue, GALA)


@pytest.mark.parametrize(
    ("other_products", "approved"),
    [
        ([BRAEBURN], {}),
        ([replace(BRAEBURN, active=False)], {}),
        ([BRAEBURN], {BRAEBURN.plu: make_embeddings(5, 2)}),
        ([BRAEBURN], {BRAEBURN.plu: make_embeddings(0, 5, seed=1)}),
        ([ORGANIC_GALA], {}),
        ([ORGANIC_GALA], {ORGANIC_GALA.plu: make_embeddings(5, 5)}),
        ([replace(BRAEBURN, name="Organic apples")], {BRAEBURN.plu: make_embeddings(5, 5)}),
    ],
    ids=["untaught", "inactive", "few", "confused", "twin", "taught-twin", "organic-name"],
)
def test_doubtful_variety_is_first_tile(other_products, approved):
    shop = MockShop(GRANNY, *other_products, GALA, taught=[GALA, GRANNY], approved=approved)

    shop.recognize_load(0, apple=1)

    assert shop.automatic_product is None
    assert GALA in shop.tiles[:2] and shop.tiles[0] != GRANNY


def test_variety_is_priced_beside_other_varietys_twin():
    shop = MockShop(GALA, ORGANIC_GALA, GRANNY, taught=[GALA, GRANNY])

    assert shop.recognize_load(1, apple=1).automatic_product == GRANNY


def test_variety_unlike_every_example_is_not_priced():
    shop = MockShop(GALA, GRANNY, taught=[GALA, GRANNY]).recognize_load(apple=1)

    assert shop.automatic_product is None


def test_examples_are_not_certain_without_detection():
    shop = MockShop(KINDLESS, taught=[KINDLESS])
    scores = {"apple": 0.5, "banana": 0.5}

    assert shop.recognize_load(3, **scores).automatic_product == KINDLESS
    assert shop.recognize_load(3, object_count=0, **scores).automatic_product is None


@pytest.mark.parametrize("seed", range(20))
def test_customer_examples_never_change_verdict_or_automatic_product(seed):
    rng = np.random.default_rng(seed)
    products = [GALA, GRANNY, BANANA, NAVEL, SWEDE]
    customer = {products[rng.integers(5)].plu: make_embeddings(0, 20, seed=seed)}
    scores = dict(zip(KINDS, rng.dirichlet([0.08] * 5) + 1e-5, strict=False))

    before, after = (
        MockShop(*products, customer=examples).recognize_load(0, **scores)
        for examples in ({}, customer)
    )

    assert after.recognition.verdict == before.recognition.verdict
    assert after.automatic_product == before.automatic_product


def test_customer_examples_order_tiles_despite_cheating():
    cheated_examples = np.concatenate([make_embeddings(0, 8), make_embeddings(1, 2, seed=1)])
    customer = {GALA.plu: cheated_examples, GRANNY.plu: make_embeddings(1, 8)}
    shop = MockShop(GALA, GRANNY, BANANA, customer=customer)

    assert shop.recognize_load(1, banana=0.7, apple=0.3).tiles[0] == GRANNY
    assert shop.recognize_load(0, apple=1).tiles[0] == GALA


def test_second_kind_precedes_minor_varieties():
    shop = MockShop(ORGANIC_GALA, GALA, GRANNY, BRAEBURN, BANANA)

    assert shop.recognize_load(apple=0.55, banana=0.45).tiles[:2] == (GALA, BANANA)


def test_teaching_advice_lists_reasons_by_urgency():
    swede_like = make_product("4811", "turnip")
    shop = MockShop(
        *(GALA, GRANNY, SWEDE, swede_like, KINDLESS, BANANA, make_product("94011", "banana")),
        taught=[SWEDE],
        approved={swede_like.plu: make_embeddings(CLUSTERS[SWEDE.plu], 5, seed=1)},
        customer={GALA.plu: make_embeddings(0, 3), BANANA.plu: make_embeddings(6, 9)},
    )

    advice = list_teaching_advice(shop.class_index)

    assert [(item.product, item.reason, item.other_product) for item in advice] == [
        (KINDLESS, AdviceReason.UNIDENTIFIED, None),
        (SWEDE, AdviceReason.CONFUSED, swede_like),
        (GALA, AdviceReason.OFTEN_SELECTED, None),
        (GRANNY, AdviceReason.UNTAUGHT_VARIETY, None),
    ]
