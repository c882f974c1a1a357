import numpy as np
import pytest

from kiosk.training.anchors import cluster_anchors
from kiosk.training.formats import load_annotated_images
from kiosk.training.recipe import Recipe
from kiosk.training.run_directory import RunDirectory
from tests.support.labels import write_files
from tests.support.recognition import draw_novel_fruit, get_sample_image

TOMATO_BOXES = [[175, 120, 321, 260], [325, 115, 471, 255], [255, 245, 401, 385]]


def write_tomato_voc_source(directory, boxes):
    objects_xml = "".join(
        f"<object><name>tomato</name><bndbox><xmin>{x1}</xmin><ymin>{y1}</ymin>"
        f"<xmax>{x2}</xmax><ymax>{y2}</ymax></bndbox></object>"
        for x1, y1, x2, y2 in boxes
    )
    files = {
        "JPEGImages/1.jpg": get_sample_image("Tomatoes"),
        "Annotations/1.xml": f"<annotation>{objects_xml}</annotation>",
    }
    write_files(directory, files)


def test_run_split_holds_out_sources_and_kinds(tmp_path):
    names = ["shop/apple/0.jpg", "shop/apple/1.jpg", "shop/leek/0.jpg", "stall/apple/0.jpg"]
    write_files(tmp_path, {name: draw_novel_fruit(seed) for seed, name in enumerate(names)})
    recipe = Recipe(held_out={"test": 0, "validation": 0, "sources": ["stall"], "kinds": ["leek"]})
    images = load_annotated_images(tmp_path)

    split = RunDirectory(tmp_path / "run").initialize_run([tmp_path], images, "", recipe)

    validation_names = [str(path.relative_to(tmp_path)) for path in split.validation]
    assert validation_names == ["shop/leek/0.jpg", "stall/apple/0.jpg"]
    assert len(split.train) == 2


def test_anchor_clustering_recovers_box_sizes():
    expected_sizes = np.array([[10, 12], [80, 20], [90, 100]], np.float32)
    jitter = np.random.default_rng(0).uniform(0.95, 1.05, (300, 2)).astype(np.float32)

    anchors = cluster_anchors(np.tile(expected_sizes, (100, 1)) * jitter, 3)

    assert anchors == pytest.approx(expected_sizes, rel=0.02)


def test_eval_reports_by_kind_and_source_and_saves_plots(kiosk, tmp_path):
    files = {
        "market/banana/1.jpg": get_sample_image("Bananas"),
        "market/banana/mislabelled.jpg": get_sample_image("Carrots"),
    }
    dataset_path = write_files(tmp_path / "dataset", files)
    write_tomato_voc_source(dataset_path / "boxed", TOMATO_BOXES)
    write_tomato_voc_source(dataset_path / "misboxed", [[0, 0, 60, 60]])

    rows = kiosk.run_json("model", "eval", dataset_path, "--out", tmp_path / "plots")

    rows_by_group = {(row["by"], row["name"]): row for row in rows}
    assert rows_by_group["kind", "banana"]["first"] == 0.5
    assert rows_by_group["kind", "banana"]["certain_right"] == 0.5
    assert rows_by_group["source", "boxed"]["first"] == 1
    assert rows_by_group["photos", "one kind"]["first"] == 0.75
    assert rows_by_group["boxes", "boxed"]["map50"] == pytest.approx(1)
    assert rows_by_group["boxes", "misboxed"]["map50"] == pytest.approx(0)
    plot_names = {path.name for path in (tmp_path / "plots").iterdir()}
    assert plot_names == {"confusion.png", "coverage.png", "mistakes.png"}


def test_eval_excludes_taught_images_from_metrics(kiosk, tmp_path):
    files = {f"blue-gourd/{seed}.jpg": draw_novel_fruit(seed) for seed in range(7)}
    dataset_path = write_files(tmp_path / "dataset", files)

    total_row = kiosk.run_json("model", "eval", dataset_path, "--teach", 5)[-1]

    assert (total_row["photos"], total_row["first"]) == (2, 1)
