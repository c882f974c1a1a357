"""End-to-end tests of `kiosk model train`, `eval` and `export`."""

import json
import signal
import subprocess
import sys

import pytest
from PIL import Image

from tests.support.labels import write_files
from tests.support.recognition import draw_novel_fruit, get_sample_image
from tests.support.waiting import wait_until

pytest.importorskip("torch", reason="`make test-training` installs torch")
pytestmark = pytest.mark.training

TINY_RECIPE = """
start: pretrained
scene_size: 96
detector_size: 96
namer_size: 64
detector: {steps: 4, batch: 2}
namer: {steps: 4, batch: 2}
held_out: {validation: 0.3, absorb: true}
"""
BLUE, RED = (70, 90, 220), (220, 40, 40)


def write_class_directories(directory, image_count, **colors_by_kind):
    files = {
        f"{kind}/{seed}.jpg": draw_novel_fruit(seed, color)
        for kind, color in colors_by_kind.items()
        for seed in range(image_count)
    }
    return write_files(directory, files)


def assert_success(result):
    assert result.returncode == 0, result.stderr
    return result.stdout


def test_train_builds_installable_model_from_class_directories(kiosk, tmp_path):
    dataset_path = write_class_directories(tmp_path / "dataset", 6, bluefruit=BLUE, redfruit=RED)
    run_path, recipe_path = tmp_path / "run", tmp_path / "recipe.yaml"
    recipe_path.write_text(TINY_RECIPE)
    train_arguments = ["model", "train", dataset_path, "--run", run_path]

    assert_success(kiosk(*train_arguments, "--recipe", recipe_path))
    assert_success(kiosk("model", "export", run_path))

    [recognition] = kiosk.run_json("recognize", dataset_path / "bluefruit/0.jpg")
    candidate_kinds = {candidate["kind"] for candidate in recognition["candidates"]}
    assert candidate_kinds == {"bluefruit", "redfruit"}
    assert Image.open(run_path / "curves.png").width > 500
    detector_row, classifier_row = kiosk.run_json("model", "compare", run_path, "--no-family")
    assert round(detector_row["parameters"] / 1e6) == 2
    assert round(classifier_row["parameters"] / 1e6) == 22
    assert "was trained with another recipe" in kiosk(*train_arguments, "--set", "seed=1").stderr


def test_fine_tuning_resumes_after_kill_and_keeps_old_kinds(kiosk, tmp_path):
    dataset_path = write_class_directories(tmp_path / "dataset", 20, bluefruit=BLUE)
    run_path = tmp_path / "run"
    checkpoint_path = run_path / "detector-final.pt"
    train_arguments = ["model", "train", dataset_path, "--run", run_path]
    overrides = [
        f"--set={role}.{setting}"
        for role in ("detector", "namer")
        for setting in ("steps=60", "batch=4")
    ]
    with subprocess.Popen([sys.executable, "-m", "kiosk", *train_arguments, *overrides]) as process:
        try:
            # The curves are written after the detector's last checkpoint.
            curves_path = run_path / "curves.json"
            wait_until(lambda: process.poll() is not None or curves_path.exists(), 300)
        finally:
            process.kill()
    assert process.returncode == -signal.SIGKILL
    checkpoint_mtime_ns = checkpoint_path.stat().st_mtime_ns

    assert_success(kiosk(*train_arguments))

    assert checkpoint_path.stat().st_mtime_ns == checkpoint_mtime_ns
    baseline_row, run_row = kiosk.run_json("model", "eval", run_path)[-2:]
    assert (baseline_row["first"], run_row["first"]) == (0, 1)
    assert "--kind bluefruit" in assert_success(kiosk("model", "export", run_path))
    assert len(json.loads((run_path / "model/manifest.json").read_text())["kinds"]) == 140
    images_by_kind = {"bluefruit": draw_novel_fruit(99), "tomato": get_sample_image("Tomatoes")}
    for expected_kind, image in images_by_kind.items():
        Image.fromarray(image).save(tmp_path / "new.jpg")
        [recognition] = kiosk.run_json("recognize", tmp_path / "new.jpg")
        assert recognition["candidates"][0]["kind"] == expected_kind


def test_taxonomy_recipe_names_kinds_without_images(kiosk, tmp_path):
    dataset_path = write_class_directories(tmp_path / "dataset", 3, bluefruit=BLUE, orange=RED)
    run_path, recipe_path = tmp_path / "run", tmp_path / "recipe.yaml"
    recipe_path.write_text(
        "{taxonomy: true, foreground: detector, namer_patch_dropout: 0.5,"
        " relabel: {orange/0*: mandarin}, held_out: {test: 0, validation: 0},"
        " detector: {steps: 2, batch: 2}, namer: {steps: 2, batch: 2}}"
    )

    assert_success(
        kiosk("model", "train", dataset_path, "--run", run_path, "--recipe", recipe_path)
    )
    assert_success(kiosk("model", "export", run_path))

    rows = {row["kind"]: row for row in kiosk.run_json("model", "kinds")}
    image_counts = [rows[kind]["training_photos"] for kind in ("orange", "mandarin", "banana")]
    assert image_counts == [2, 1, 0]
    Image.fromarray(get_sample_image("Bananas")).save(tmp_path / "bananas.jpg")
    [recognition] = kiosk.run_json("recognize", tmp_path / "bananas.jpg")
    assert (recognition["verdict"], recognition["candidates"][0]["kind"]) == ("unsure", "banana")
