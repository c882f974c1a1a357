import shutil
import subprocess
import sys

import numpy as np
import pytest

from kiosk.config.paths import get_resource_directory
from kiosk.config.schema import RecognitionSettings
from kiosk.demo.sample_produce import render_empty_platter
from kiosk.domain.catalogue import Catalogue
from kiosk.domain.recognition import Verdict
from kiosk.vision import geometry
from kiosk.vision.class_index import ClassIndex
from kiosk.vision.images import list_image_files, read_image
from kiosk.vision.manifest import ModelError
from kiosk.vision.model import Model
from tests.support.recognition import get_sample_image, load_shipped_model, make_catalogue


def recognize_image(image, catalogue=None, model=None):
    model = model or load_shipped_model()
    return model.recognize_image(image, ClassIndex(model.manifest.kinds, catalogue or Catalogue()))


def test_shipped_model_has_137_kinds_within_50_mb():
    assert len(load_shipped_model().manifest.produce_kinds) == 137
    assert sum(path.stat().st_size for path in get_resource_directory("models").iterdir()) < 50e6


def test_model_classifies_locates_and_counts_objects():
    recognition = recognize_image(get_sample_image("Tomatoes"))

    assert (recognition.verdict, recognition.candidates[0].kind, recognition.count) == (
        Verdict.CERTAIN,
        "tomato",
        3,
    )
    boxes = np.array([box.xyxy for box in recognition.boxes], np.float32)
    expected_boxes = np.array(
        [[175, 120, 321, 260], [325, 115, 471, 255], [255, 245, 401, 385]], np.float32
    )
    assert (geometry.compute_iou(expected_boxes, boxes).max(axis=1) > 0.7).all()


def test_verdict_is_none_for_empty_platter():
    recognition = recognize_image(render_empty_platter())

    assert (recognition.verdict, recognition.candidates) == (Verdict.NONE, ())


@pytest.mark.parametrize("other_name", ["Bananas", "Potatoes", "Lemons", "Aubergine"])
def test_verdict_is_not_certain_for_two_kinds(other_name):
    mixed_image = np.hstack(
        [get_sample_image("Tomatoes")[:, 160:480], get_sample_image(other_name)[:, 100:540]]
    )

    assert recognize_image(mixed_image).verdict in (Verdict.MIXED, Verdict.UNSURE)


def test_verdict_is_mixed_for_dissimilar_kinds():
    mixed_image = np.hstack(
        [get_sample_image("Tomatoes")[:, 160:480], get_sample_image("Bananas")[:, 100:540]]
    )

    assert recognize_image(mixed_image).verdict is Verdict.MIXED


def test_verdict_is_unsure_for_unsold_kind():
    recognition = recognize_image(
        get_sample_image("Tomatoes"), make_catalogue("apple", "bell-pepper")
    )

    assert (recognition.verdict, recognition.unsold_kind) == (Verdict.UNSURE, "tomato")
    assert {candidate.kind for candidate in recognition.candidates} == {"apple", "bell-pepper"}


def test_detector_classifies_without_classifier():
    recognition = recognize_image(
        get_sample_image("Bananas"),
        model=Model(RecognitionSettings(namer=False), get_resource_directory("models")),
    )

    assert recognition.candidates[0].kind == "banana"


def test_verdict_is_not_certain_with_hand(dataset_directory):
    for path in list_image_files(dataset_directory / "train/other/hand")[:5]:
        hand = geometry.resize_image(read_image(path), 480, 480)

        recognition = recognize_image(np.hstack([get_sample_image("Tomatoes")[:, 160:480], hand]))

        assert recognition.has_hand
        assert recognition.verdict is not Verdict.CERTAIN


@pytest.mark.parametrize("shape", [(1, 1), (3, 2000), (2000, 3), (3000, 4000)])
def test_verdict_is_not_certain_for_blank_image(shape):
    assert recognize_image(np.full((*shape, 3), 128, np.uint8)).verdict is not Verdict.CERTAIN


@pytest.mark.parametrize("name", ["detector.onnx", "namer.onnx", "manifest.json"])
def test_model_error_names_corrupt_or_missing_file(tmp_path, name):
    model_directory = shutil.copytree(get_resource_directory("models"), tmp_path / "models")
    (model_directory / name).write_bytes((model_directory / name).read_bytes()[:-20])
    with pytest.raises(ModelError, match=f"{name} is damaged"):
        Model(RecognitionSettings(), model_directory)

    (model_directory / name).unlink()
    with pytest.raises(ModelError, match=f"cannot read .*{name}"):
        Model(RecognitionSettings(), model_directory)


def test_inference_and_evaluation_do_not_import_torch():
    evaluation_modules = (
        f"kiosk.training.evaluation.{name}" for name in ("simulation", "mean_ap", "plots")
    )
    modules = ", ".join(["kiosk.app.recognition.recognizer", *evaluation_modules])
    script = f"import sys, {modules}; sys.exit('torch' in sys.modules)"

    assert subprocess.run([sys.executable, "-c", script]).returncode == 0
