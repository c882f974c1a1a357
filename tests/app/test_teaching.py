from dataclasses import replace

import numpy as np
import pytest

from kiosk.app.bootstrap import open_shop
from kiosk.app.recognition import example_index
from kiosk.config.schema import RecognitionSettings
from kiosk.config.settings import Settings
from kiosk.demo.sample_produce import render_empty_platter
from kiosk.domain.examples import Approval
from kiosk.domain.recognition import Verdict, list_candidate_products, select_automatic_product
from kiosk.util.errors import KioskError
from kiosk.vision import geometry
from kiosk.vision.images import list_image_files, read_image
from tests.support.recognition import (
    draw_novel_fruit,
    get_sample_image,
    load_shipped_model,
    make_catalogue,
    make_product,
    make_recognizer,
)

NEW_PRODUCT = make_product("7001", None)
CATALOGUE = make_catalogue(
    *load_shipped_model().manifest.produce_kinds, extra_products=[NEW_PRODUCT]
)
TEACHING_IMAGES = [draw_novel_fruit(seed) for seed in range(5)]


@pytest.fixture
def example_store(data_directory):
    with open_shop(data_directory, Settings()) as shop:
        yield shop.examples


@pytest.fixture
def recognizer(example_store):
    return make_recognizer(example_store)


def get_priced_product(recognizer, image, catalogue=CATALOGUE):
    return select_automatic_product(recognizer.recognize_image(image, catalogue), catalogue)


def test_teaching_adds_product_without_affecting_others(recognizer):
    assert get_priced_product(recognizer, draw_novel_fruit(9)) != NEW_PRODUCT

    recognizer.teach_product(NEW_PRODUCT, TEACHING_IMAGES)

    assert get_priced_product(recognizer, draw_novel_fruit(9)) == NEW_PRODUCT
    assert get_priced_product(recognizer, get_sample_image("Tomatoes")).kind == "tomato"


def test_undo_withdraws_only_latest_batch(recognizer):
    recognizer.teach_product(NEW_PRODUCT, TEACHING_IMAGES)
    recognizer.teach_product(NEW_PRODUCT, [get_sample_image("Tomatoes")] * 2)
    assert (
        recognizer.recognize_image(get_sample_image("Tomatoes"), CATALOGUE).verdict
        is Verdict.UNSURE
    )

    assert len(recognizer.undo_teaching(NEW_PRODUCT.plu)) == 2

    assert get_priced_product(recognizer, get_sample_image("Tomatoes")).kind == "tomato"
    assert get_priced_product(recognizer, draw_novel_fruit(9)) == NEW_PRODUCT


def test_taught_lookalike_makes_original_unsure(recognizer):
    recognizer.teach_product(NEW_PRODUCT, [get_sample_image("Potatoes")])

    recognition = recognizer.recognize_image(get_sample_image("Potatoes"), CATALOGUE)

    assert recognition.verdict is Verdict.UNSURE
    assert {candidate.kind for candidate in recognition.candidates[:2]} == {"7001", "potato"}


def test_taught_varieties_are_ranked_by_similarity(recognizer, dataset_directory):
    varieties = {
        "royal-gala": make_product("4135", "apple"),
        "granny-smith": make_product("4017", "apple"),
    }
    catalogue = make_catalogue("pear", extra_products=varieties.values())
    files = {
        name: list_image_files(dataset_directory / "train/grocery/apple", f"{name}*")
        for name in varieties
    }
    for name, apple in varieties.items():
        recognizer.teach_product(apple, map(read_image, files[name][:5]))

    for name, apple in varieties.items():
        assert (
            list_candidate_products(
                recognizer.recognize_image(read_image(files[name][-1]), catalogue), catalogue
            )[0]
            == apple
        )


def test_recognizer_sees_examples_from_other_process(recognizer, data_directory):
    recognizer.recognize_image(draw_novel_fruit(9), CATALOGUE)
    with open_shop(data_directory, Settings()) as other_shop:
        make_recognizer(other_shop.examples).teach_product(NEW_PRODUCT, TEACHING_IMAGES)

    assert get_priced_product(recognizer, draw_novel_fruit(9)) == NEW_PRODUCT


def test_stale_embeddings_block_certain_until_synced(recognizer, example_store):
    taught_examples = recognizer.teach_product(NEW_PRODUCT, TEACHING_IMAGES)
    example_store.save_embeddings(
        "an earlier model", {example.id: b"0000" for example in taught_examples}
    )

    assert get_priced_product(recognizer, get_sample_image("Tomatoes")) is None
    recognizer.sync_embeddings()
    assert get_priced_product(recognizer, draw_novel_fruit(9)) == NEW_PRODUCT


def test_examples_without_classifier_block_certain(recognizer, example_store):
    detector_recognizer = make_recognizer(example_store, RecognitionSettings(namer=False))
    model = detector_recognizer.model
    thresholds = model.manifest.thresholds.model_copy(update={"detector_certain_probability": 0.5})
    model.manifest = model.manifest.model_copy(update={"thresholds": thresholds})
    image = get_sample_image("Carrots")
    assert detector_recognizer.recognize_image(image, CATALOGUE).verdict is Verdict.CERTAIN

    recognizer.teach_product(NEW_PRODUCT, TEACHING_IMAGES)

    assert detector_recognizer.recognize_image(image, CATALOGUE).verdict is Verdict.UNSURE


def test_corrupt_crop_does_not_block_certain(recognizer, example_store):
    [example] = recognizer.teach_product(NEW_PRODUCT, TEACHING_IMAGES[:1])
    example_store.add_examples([(replace(example, id="damaged"), b"no image")])

    recognizer.sync_embeddings()

    assert get_priced_product(recognizer, get_sample_image("Tomatoes")).kind == "tomato"


def test_unreviewed_examples_only_reorder_candidates(recognizer, example_store):
    image, catalogue = draw_novel_fruit(1), make_catalogue("mango", "apple", "potato")
    selected_product = list_candidate_products(
        recognizer.recognize_image(image, catalogue), catalogue
    )[1]

    for sale_index in range(5):
        recognizer.learn_from_choice(
            image, selected_product, f"sale {sale_index}", is_flagged=False
        )

    recognition = recognizer.recognize_image(image, catalogue)
    assert recognition.verdict is Verdict.UNSURE
    assert list_candidate_products(recognition, catalogue)[0] == selected_product
    example_ids = [example.id for example in example_store.list_examples()]
    example_store.set_approval(example_ids, Approval.APPROVED)
    assert get_priced_product(recognizer, image, catalogue) == selected_product


def test_flagged_example_is_stored_but_unused(recognizer, example_store):
    initial_recognition = recognizer.recognize_image(get_sample_image("Something odd"), CATALOGUE)

    recognizer.learn_from_choice(
        get_sample_image("Something odd"), NEW_PRODUCT, "sale", is_flagged=True
    )

    assert [(example.approval, example.sale_id) for example in example_store.list_examples()] == [
        (Approval.FLAGGED, "sale")
    ]
    assert (
        recognizer.recognize_image(get_sample_image("Something odd"), CATALOGUE)
        == initial_recognition
    )


def test_customer_examples_are_evicted_oldest_first(recognizer, example_store, monkeypatch):
    monkeypatch.setitem(example_index.MAX_EXAMPLES_PER_PRODUCT, Approval.UNREVIEWED, 2)
    monkeypatch.setattr(example_index, "MAX_CUSTOMER_EXAMPLES", 3)

    for sale_index, plu in enumerate("ABBBCC"):
        recognizer.learn_from_choice(
            get_sample_image("Lemons"),
            make_product(plu, None),
            f"{plu}{sale_index}",
            is_flagged=False,
        )

    assert [example.sale_id for example in example_store.list_examples()] == ["B3", "C4", "C5"]


def test_customer_image_is_stored_only_if_all_produce(recognizer, example_store, dataset_directory):
    hand = geometry.resize_image(
        read_image(list_image_files(dataset_directory / "train/other/hand")[0]), 480, 480
    )

    for image in (render_empty_platter(), np.hstack([get_sample_image("Lemons"), hand])):
        recognizer.learn_from_choice(image, NEW_PRODUCT, "sale", is_flagged=False)

    assert example_store.list_examples() == []


def test_teaching_skips_images_of_empty_platter(recognizer, example_store):
    images = [render_empty_platter(), *TEACHING_IMAGES[:2]]

    assert len(recognizer.teach_product(NEW_PRODUCT, images)) == 2
    with pytest.raises(KioskError, match="no photo shows Product 7001 clearly"):
        recognizer.teach_product(NEW_PRODUCT, images[:1])
    assert len(example_store.list_examples()) == 2


def test_taught_pepper_varieties_are_priced_automatically(recognizer, dataset_directory):
    peppers = {
        "green": make_product("4065", "bell-pepper"),
        "red": make_product("4688", "bell-pepper"),
    }
    catalogue = make_catalogue("tomato", "apple", extra_products=peppers.values())
    directory = dataset_directory / "train/grocery/bell-pepper"
    files = {color: list_image_files(directory, f"{color}*") for color in peppers}
    for color, pepper in peppers.items():
        recognizer.teach_product(pepper, map(read_image, files[color][:10:2]))

    for color, pepper in peppers.items():
        images = map(read_image, files[color][-6:])
        products = {get_priced_product(recognizer, image, catalogue) for image in images}
        assert products - {None} == {pepper}


def test_satsumas_are_not_priced_as_oranges_beside_unknown_product(recognizer, dataset_directory):
    navel = make_product("4012", "orange")
    paths = list_image_files(dataset_directory / "train/grocery/orange", "satsumas*")[:6]

    def list_priced_products(*products):
        catalogue = make_catalogue(extra_products=products)
        return {get_priced_product(recognizer, read_image(path), catalogue) for path in paths}

    assert navel in list_priced_products(navel)
    assert list_priced_products(navel, NEW_PRODUCT) == {None}
