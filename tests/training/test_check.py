import json
import os
from datetime import UTC, datetime
from itertools import product

import numpy as np
import pytest

from kiosk.app.bootstrap import open_shop
from kiosk.config.settings import load_settings
from kiosk.domain.examples import Approval, Example, Origin
from kiosk.training.evaluation.plots import COLUMN_COUNT, TILE_SIZE_PX, draw_annotation_sheet
from kiosk.training.formats import load_annotated_images
from kiosk.vision.images import encode_jpeg, read_image
from tests.support.labels import IMAGE, make_platter_image, make_voc_xml, write_files


def test_check_counts_kinds_and_reports_new_and_misspelled(kiosk, tmp_path):
    files = {f"market/Medlar/{index}.jpg": make_platter_image(index) for index in range(20)}
    for index, name in enumerate(["Tomato", "tomatoe", "medler"]):
        files |= {f"boxed/{index}.jpg": IMAGE, f"boxed/{index}.xml": make_voc_xml(name=name)}
    dataset_path, sheet_path = write_files(tmp_path / "dataset", files), tmp_path / "new/sheet.png"

    rows = kiosk.run_json("model", "check", dataset_path, "--out", sheet_path)

    keys = ("photos", "boxes", "known", "resembles")
    assert {row["kind"]: [row[key] for key in keys] for row in rows if row["type"] == "kind"} == {
        "medlar": [20, 0, False, None],
        "medler": [1, 1, False, "medlar"],
        "tomato": [1, 1, True, None],
        "tomatoe": [1, 1, False, "tomato"],
    }
    [total_row] = [row for row in rows if row["type"] == "total"]
    assert [total_row[key] for key in ("train", "validation", "test", "broken")] == [19, 2, 2, 0]
    assert read_image(sheet_path).shape[1] == COLUMN_COUNT * TILE_SIZE_PX


def test_check_lists_every_error_and_fails(kiosk, tmp_path):
    files = {
        **{f"boxed/{index}.jpg": IMAGE for index in range(9)},
        "boxed/0.xml": make_voc_xml(),
        "boxed/1.xml": make_voc_xml((5, 5, 5, 5)),
        "boxed/2.txt": "leek .5 .5 .2 .2\nleek .5 .5",
        "market/leek/truncated.jpg": encode_jpeg(make_platter_image(0))[:2000],
    }
    dataset_path = write_files(tmp_path / "dataset", files)

    text_result = kiosk("model", "check", dataset_path)
    json_result = kiosk("model", "check", dataset_path, "--json")

    rows = [json.loads(line) for line in json_result.stdout.splitlines()]
    assert [(row["file"], row["place"]) for row in rows if row["type"] == "broken"] == [
        (str(dataset_path / "boxed/1.xml"), "object 1"),
        (str(dataset_path / "boxed/2.txt"), "line 2"),
        (str(dataset_path / "market/leek/truncated.jpg"), None),
    ]
    assert sum(row["type"] == "note" for row in rows) == 6
    assert "1.xml, object 1: it has no area" in text_result.stdout
    assert "and 1 more" in text_result.stdout
    assert (text_result.returncode, json_result.returncode) == (1, 1)
    assert "3 in all" in text_result.stderr


def test_check_reports_non_utf8_directory_name(kiosk, tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONIOENCODING", "utf-8:strict")
    write_files(tmp_path / "dataset", {os.fsdecode("苹果/1.jpg".encode("gbk")): IMAGE})

    assert "1 in all" in kiosk.run_expecting_error("model", "check", tmp_path / "dataset")


@pytest.mark.parametrize(("command", "output_name"), [("check", "sheet.png"), ("eval", "plots")])
def test_command_imports_no_training_package(kiosk, tmp_path, monkeypatch, command, output_name):
    monkeypatch.setenv("PYTHONPROFILEIMPORTTIME", "1")
    dataset_path = write_files(tmp_path / "dataset", {"1.jpg": IMAGE, "1.xml": make_voc_xml()})

    result = kiosk("model", command, dataset_path, "--out", tmp_path / output_name)

    assert result.returncode == 0, result.stderr
    module_names = {line.rpartition("|")[2].strip() for line in result.stderr.splitlines()}
    assert module_names & {"numpy", "torch", "matplotlib"} == {"numpy"}


def test_annotation_sheet_draws_box_of_rare_kind(tmp_path):
    files = {f"market/apple/{index}.jpg": IMAGE for index in range(200)}
    files |= {"boxed/1.jpg": IMAGE, "boxed/1.xml": make_voc_xml(name="梨")}

    sheet = np.asarray(draw_annotation_sheet(load_annotated_images(write_files(tmp_path, files))))

    rows, columns = np.nonzero((sheet == (0, 255, 0)).all(axis=2))
    assert (columns.min() % TILE_SIZE_PX, columns.max() % TILE_SIZE_PX) == (49, 98)
    assert 60 * 196 / 160 + 8 < np.ptp(rows) < TILE_SIZE_PX


def test_taught_exports_approved_examples_by_kind(kiosk, data_directory, tmp_path):
    output_directory = tmp_path / "taught"
    kiosk.run_json("prices", "set", "Ab_1", "8.00", "--name", "Gourd")
    kiosk.run_json("prices", "set", 7, "8.00", "--name", "Gourd", "--kind", "../Blue Gourd")
    assert "kiosk teach" in kiosk.run_expecting_error("model", "taught", output_directory)
    example_fields = [*product(["Ab_1", "7", "unknown"], Approval), ("7", Approval.APPROVED)]
    examples = [
        Example(str(index), plu, Origin.STAFF, approval, datetime.now(UTC))
        for index, (plu, approval) in enumerate(example_fields)
    ]
    with open_shop(data_directory, load_settings(data_directory)) as shop:
        shop.examples.add_examples((example, encode_jpeg(IMAGE)) for example in examples)

    rows = kiosk.run_json("model", "taught", output_directory)

    assert {row["kind"]: row["photos"] for row in rows} == {"Ab_1": 1, "../blue-gourd": 2}
    kinds = [kind for image in load_annotated_images(output_directory) for kind in image.kinds]
    assert sorted(kinds) == ["../blue-gourd", "../blue-gourd", "Ab_1"]
    assert "new or empty" in kiosk.run_expecting_error("model", "taught", output_directory)
