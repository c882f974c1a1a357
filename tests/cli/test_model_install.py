import hashlib
import json
import shutil

import pytest
from PIL import Image

from kiosk.app.bootstrap import create_recognizer, open_shop
from kiosk.config.paths import get_resource_directory
from kiosk.config.settings import Settings
from kiosk.domain.recognition import Verdict, select_automatic_product
from kiosk.vision.manifest import read_model_kinds, resolve_model_directory
from tests.support.recognition import (
    draw_novel_fruit,
    get_sample_image,
    make_catalogue,
    make_product,
)


def read_manifest_json(directory):
    return json.loads((directory / "manifest.json").read_text())


def update_manifest(directory, **changes):
    (directory / "manifest.json").write_text(json.dumps(read_manifest_json(directory) | changes))


def reverse_manifest_kinds(directory):
    update_manifest(directory, kinds=read_manifest_json(directory)["kinds"][::-1])


@pytest.fixture
def model_directory(tmp_path):
    """A copy of the shipped model in which the kind `tomato` is renamed `tomate`."""
    directory = shutil.copytree(get_resource_directory("models"), tmp_path / "new")
    manifest = read_manifest_json(directory)
    for role in ("detector", "namer"):
        graph = (directory / f"{role}.onnx").read_bytes().replace(b"\ntomato\n", b"\ntomate\n")
        (directory / f"{role}.onnx").write_bytes(graph)
        manifest[role]["sha256"] = hashlib.sha256(graph).hexdigest()
    manifest["kinds"][manifest["kinds"].index("tomato")] = "tomate"
    update_manifest(directory, **manifest)
    return directory


@pytest.fixture
def recognizer(data_directory):
    with open_shop(data_directory, Settings()) as shop:
        yield create_recognizer(data_directory, Settings(), shop.examples)


def test_install_uses_exported_model_until_reverted(
    kiosk, model_directory, tmp_path, data_directory
):
    image_path, export_directory = tmp_path / "tomatoes.jpg", tmp_path / "export"
    Image.fromarray(get_sample_image("Tomatoes")).save(image_path)
    kiosk("model", "export", model_directory, "--out", export_directory)

    assert "--kind tomate" in kiosk("model", "install", export_directory).stdout

    shutil.rmtree(export_directory)
    assert kiosk.run_json("recognize", image_path)[0]["candidates"][0]["kind"] == "tomate"
    kiosk("model", "install", "--shipped")
    assert kiosk.run_json("recognize", image_path)[0]["candidates"][0]["kind"] == "tomato"
    assert not any((data_directory / "models").iterdir())


@pytest.mark.parametrize(
    ("corrupt_model", "expected_message"),
    [
        (lambda directory: (directory / "namer.onnx").write_bytes(b"x"), "namer.onnx is damaged"),
        (lambda directory: (directory / "memories.npz").unlink(), "cannot read"),
        (lambda directory: update_manifest(directory, format=2), "from a newer version"),
        (reverse_manifest_kinds, "other kinds"),
    ],
)
def test_install_rejects_invalid_model_and_keeps_previous(
    kiosk, model_directory, data_directory, corrupt_model, expected_message
):
    kiosk("model", "install", model_directory)
    installed_directory = resolve_model_directory(data_directory)
    update_manifest(model_directory, rules={"certain": 0.95})
    corrupt_model(model_directory)

    assert expected_message in kiosk.run_expecting_error("model", "install", model_directory)

    assert resolve_model_directory(data_directory) == installed_directory
    assert "tomate" in read_model_kinds(data_directory)


def test_install_requires_anyway_to_drop_kind_on_sale(kiosk, model_directory, data_directory):
    kiosk("prices", "set", "4064", "3.20", "--name", "Tomatoes", "--kind", "tomato")

    error_message = kiosk.run_expecting_error("model", "install", model_directory)

    assert "cannot recognise tomato" in error_message
    assert "tomato" in read_model_kinds(data_directory)

    kiosk("model", "install", model_directory, "--anyway")
    assert "tomato" not in read_model_kinds(data_directory)


def test_install_requires_classifier_for_taught_products(kiosk, model_directory, recognizer):
    recognizer.teach_product(make_product("7001", None), [draw_novel_fruit(0)])
    update_manifest(model_directory, namer=None)

    error_message = kiosk.run_expecting_error("model", "install", model_directory)

    assert "cannot recognise the taught products" in error_message


def test_recognizer_loads_installed_model_and_keeps_examples(kiosk, model_directory, recognizer):
    taught_product = make_product("7001", None)
    catalogue = make_catalogue("tomate", "banana", extra_products=[taught_product])
    banana_image = get_sample_image("Bananas")
    recognizer.teach_product(taught_product, [draw_novel_fruit(seed) for seed in range(5)])
    assert recognizer.recognize_image(banana_image, catalogue).verdict is Verdict.CERTAIN

    def recognize_product(image):
        return select_automatic_product(recognizer.recognize_image(image, catalogue), catalogue)

    kiosk("model", "install", model_directory)

    assert recognizer.recognize_image(banana_image, catalogue).verdict is Verdict.UNSURE
    recognizer.sync_embeddings()
    assert recognize_product(get_sample_image("Tomatoes")).kind == "tomate"
    assert recognize_product(draw_novel_fruit(9)) == taught_product


def test_recognizer_keeps_model_if_installed_one_is_corrupt(
    kiosk, model_directory, data_directory, recognizer
):
    kiosk("model", "install", model_directory)
    (resolve_model_directory(data_directory) / "detector.onnx").write_bytes(b"")

    recognizer.sync_embeddings()

    recognition = recognizer.recognize_image(get_sample_image("Tomatoes"), make_catalogue("tomato"))
    assert recognition.verdict is Verdict.CERTAIN


def test_export_rejects_directory_with_other_files(kiosk, model_directory, tmp_path):
    error_message = kiosk.run_expecting_error("model", "export", model_directory, "--out", tmp_path)

    assert "holds other files" in error_message
