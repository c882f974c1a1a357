import json
import re
import shutil
import tempfile
import unicodedata
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import ExifTags, Image

from kiosk.domain.money import Currency
from kiosk.domain.price_row import PLU_PATTERN, PriceRow
from kiosk.training.formats import load_annotated_images
from kiosk.training.formats.kinds import (
    RESERVED_DIRECTORY_NAMES,
    decode_kind_directory,
    encode_kind_directory,
    parse_kind,
)
from kiosk.training.formats.labels import AnnotationError
from kiosk.training.formats.loader import load_dataset
from kiosk.util.errors import KioskError
from kiosk.vision.images import read_image
from tests.support.labels import BOX, IMAGE, make_voc_xml, write_files

YOLO_LINE = "1 0.375 0.5 0.25 0.5\n"
CLASSES = "apple\nBell Pepper\n"
LIST_LINE = "1.jpg bell_pepper 60 60 40 60\n"
TRIANGLE = [40, 30, 80, 30, 60, 90]


def make_coco_json(file_name="1.jpg", **annotation):
    defaults = {
        "id": 5,
        "image_id": 7,
        "category_id": 3,
        "bbox": [40, 30, 40, 60],
        "segmentation": [],
    }
    return json.dumps(
        {
            "images": [{"id": 7, "file_name": file_name, "width": 160, "height": 120}],
            "categories": [{"id": 0, "name": "all"}, {"id": 3, "name": "BELL PEPPER"}],
            "annotations": [defaults | annotation],
        }
    )


def make_colabeler_json(**shape):
    shape = shape or {"bndbox": dict(zip(("xmin", "ymin", "xmax", "ymax"), BOX, strict=True))}
    outputs = {"object": [{"name": "bell_pepper", **shape}]}
    size = {"width": 160, "height": 120, "depth": 3}
    return json.dumps({"path": "C:\\x\\1.jpg", "outputs": outputs, "labeled": True, "size": size})


UNLABELED_JSON = json.dumps({"path": "C:\\x\\2.jpg", "outputs": {}, "labeled": False})
COLABELER_XML = (
    make_voc_xml()
    .replace("annotation>", "doc>")
    .replace("<object>", "<outputs><object><item>")
    .replace("</object>", "</item></object></outputs>")
)
LAYOUTS = {
    "VOC in the same directory": {"1.jpg": IMAGE, "1.xml": make_voc_xml()},
    "VOC devkit": {
        "VOC2007/JPEGImages/1.jpg": IMAGE,
        "VOC2007/SegmentationClass/1.png": IMAGE,
        "VOC2007/Annotations/1.xml": make_voc_xml(),
        "VOC2007/ImageSets/Main/train.txt": "000001 -1\n",
    },
    "VOC with a renamed image": {
        "images/A.JPG": IMAGE,
        "images/1.jpg": IMAGE,
        "xml/a.XML": make_voc_xml(),
    },
    "VOC matched by filename": {"1.jpg": IMAGE, "label.xml": make_voc_xml()},
    "VOC of size 0": {"1.jpg": IMAGE, "1.xml": make_voc_xml(size=(0, 0))},
    "VOC corners swapped": {"1.jpg": IMAGE, "1.xml": make_voc_xml((80, 90, 40, 30))},
    "VOC with a resized image": {
        "1.jpg": IMAGE,
        "1.xml": make_voc_xml((80, 60, 160, 180), size=(320, 240)),
    },
    "VOC and YOLO": {
        "1.jpg": IMAGE,
        "1.xml": make_voc_xml(),
        "1.txt": YOLO_LINE,
        "classes.txt": CLASSES,
    },
    "YOLO in the same directory": {"1.jpg": IMAGE, "1.txt": YOLO_LINE, "classes.txt": CLASSES},
    "YOLO in a separate directory": {
        "images/1.jpg": IMAGE,
        "labels/1.txt": YOLO_LINE,
        "labels/classes.txt": CLASSES,
    },
    "YOLO from Roboflow": {
        "README.roboflow.txt": "It has 1 image.\n* Resize to 160 120\n",
        "data.yaml": "train: ../train/images\nnc: 2\nnames: ['apple', 'Bell Pepper']",
        "train/images/1.jpg": IMAGE,
        "train/labels/1.txt": YOLO_LINE,
    },
    "YOLO from Ultralytics": {
        "shop.yaml": "names:\n  0: apple\n  1: bell pepper",
        "images/train/1.jpg": IMAGE,
        "images/val/1.jpg": IMAGE,
        "labels/train/1.txt": YOLO_LINE,
        "labels/val/1.txt": "",
        "train.txt": "./images/train/1.jpg\n",
    },
    "YOLO box as a polygon": {
        "1.jpg": IMAGE,
        "1.txt": "1 .25 .25 .5 .25 .5 .75 .25 .75",
        "classes.txt": CLASSES,
    },
    "COCO in the same directory": {
        "valid/1.jpg": IMAGE,
        "valid/_annotations.coco.json": make_coco_json(),
    },
    "COCO in a separate directory": {
        "train2017/1.jpg": IMAGE,
        "val2017/1.jpg": IMAGE,
        "annotations/instances_train2017.json": make_coco_json(),
    },
    "COCO with paths": {
        "b/1.jpg": IMAGE,
        "c/1.jpg": IMAGE,
        "all.json": make_coco_json("D:\\a\\b\\1.jpg"),
    },
    "COCO mask": {
        "1.jpg": IMAGE,
        "a.json": make_coco_json(segmentation={"counts": "x"}, iscrowd=1),
    },
    "Colabeler": {
        "1.jpg": IMAGE,
        "2.jpg": IMAGE,
        "outputs/1.json": make_colabeler_json(),
        "outputs/2.json": UNLABELED_JSON,
    },
    "Colabeler in one file": {
        "1.jpg": IMAGE,
        "all.json": f"[{make_colabeler_json()}, {UNLABELED_JSON}]",
    },
    "Colabeler XML": {"1.jpg": IMAGE, "outputs/1.xml": COLABELER_XML},
    "list": {"photos/1.jpg": IMAGE, "photos/2.jpg": IMAGE, "list.txt": LIST_LINE + "2.jpg\n"},
    "list by number": {
        "my 1.jpg": IMAGE,
        "list.txt": "E:\\old\\my 1.jpg\t1 60 60 40 60",
        "classes.txt": CLASSES,
    },
}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("files", LAYOUTS.values(), ids=LAYOUTS)
def test_every_format_loads_same_box(tmp_path, files, encoding):
    ignored_files = {
        "__MACOSX/1.xml": "\0",
        "._1.jpg": "\0",
        "._1.json": "\0",
        "surfaces/1.jpg": IMAGE,
    }
    encoded_files = {
        name: content.replace("\n", "\r\n").encode(encoding) if content is not IMAGE else IMAGE
        for name, content in files.items()
    }

    (image,) = load_annotated_images(write_files(tmp_path / "set", encoded_files | ignored_files))

    (obj,) = image.objects
    assert image.path == tmp_path / "set" / next(name for name in files if files[name] is IMAGE)
    assert (image.kinds, obj.kind, obj.is_segmented) == ({"bell-pepper"}, "bell-pepper", False)
    assert obj.xyxy == pytest.approx(BOX)


@pytest.mark.parametrize(
    "files",
    [
        {"1.txt": "1 0.25 0.25 0.5 0.25 0.375 0.75", "classes.txt": CLASSES},
        {"a.json": make_coco_json(segmentation=[TRIANGLE])},
        {
            "1.json": make_colabeler_json(
                polygon={"x1": 40, "y1": 30, "x2": 80, "y2": 30, "x3": 60, "y3": 90}
            )
        },
    ],
)
def test_polygon_vertices_are_preserved(tmp_path, files):
    (image,) = load_annotated_images(write_files(tmp_path, {"1.jpg": IMAGE, **files}))

    assert image.objects[0].is_segmented
    assert image.objects[0].polygon.ravel().tolist() == TRIANGLE


def test_list_format_merges_boxes_and_lines(tmp_path):
    lines = "1.jpg apple 20 20 10 10 pear 50 50 10 10\n" + LIST_LINE

    (image,) = load_annotated_images(write_files(tmp_path, {"1.jpg": IMAGE, "list.txt": lines}))

    assert [obj.kind for obj in image.objects] == ["apple", "pear", "bell-pepper"]


def test_sources_are_named_and_splits_merged(tmp_path):
    write_files(tmp_path / "boxed", LAYOUTS["YOLO from Roboflow"])
    shutil.copytree(tmp_path / "boxed/train", tmp_path / "boxed/valid")
    names = ("market/test/Sweet_Potato/1.PNG", "market/train/leek/1.jpg", "surfaces/steel.jpg")
    write_files(tmp_path, dict.fromkeys(names, IMAGE))
    write_files(tmp_path, {"runs/latest/curves.png": IMAGE})
    (tmp_path / "market/loop").symlink_to(tmp_path)

    result = load_dataset(tmp_path)

    assert [(image.source, *image.kinds) for image in result.images] == [
        *[("boxed", "bell-pepper")] * 2,
        ("market", "sweet-potato"),
        ("market", "leek"),
    ]
    assert result.errors == result.warnings == []
    assert len(load_annotated_images(tmp_path / "boxed/valid")) == 1


@pytest.mark.parametrize("encoding", ["utf-8", "gbk"])
def test_non_ascii_names_are_decoded(tmp_path, encoding):
    files = {
        "白菜.jpg": IMAGE,
        "白菜.txt": YOLO_LINE,
        "classes.txt": "苹果\n大白菜\n".encode(encoding),
        unicodedata.normalize("NFD", "pêche.jpg"): IMAGE,
        "pêche.xml": make_voc_xml(name=unicodedata.normalize("NFD", "Pêche")),
    }

    assert [image.kinds for image in load_annotated_images(write_files(tmp_path, files))] == [
        {"pêche"},
        {"大白菜"},
    ]


def test_mixed_script_utf8_is_decoded_as_utf8(tmp_path):
    names = "nc: 3\nnames:\n  - Бипи Зурепе\n  - jalapeño\n  - 汲惧匡罕汲惧匡罕汲惧匡\n"
    write_files(tmp_path, {"1.jpg": IMAGE, "1.txt": YOLO_LINE, "data.yaml": names})

    assert load_annotated_images(tmp_path)[0].kinds == {"jalapeño"}


@pytest.mark.parametrize("orientation", [5, 6, 7, 8])
@pytest.mark.parametrize("coordinate_space", ["as stored", "upright", "in fractions"])
def test_box_follows_exif_orientation(tmp_path, orientation, coordinate_space):
    stored_image, exif = Image.new("RGB", (160, 120)), Image.Exif()
    stored_image.paste("white", (16, 8, 48, 56))
    exif[ExifTags.Base.Orientation] = orientation
    stored_image.save(tmp_path / "1.jpg", exif=exif)
    left, top, right, bottom = box = Image.fromarray(read_image(tmp_path / "1.jpg")).getbbox()
    yolo_line = f"leek {(left + right) / 240} {(top + bottom) / 320} {48 / 120} {32 / 160}"
    files = {
        "as stored": {"1.xml": make_voc_xml((16, 8, 48, 56))},
        "upright": {"1.xml": make_voc_xml(box, size=(120, 160))},
        "in fractions": {"1.txt": yolo_line},
    }

    (image,) = load_annotated_images(write_files(tmp_path, files[coordinate_space]))

    assert image.objects[0].xyxy == pytest.approx(box)


def test_clipped_box_and_skipped_files_are_warnings(tmp_path):
    files = {
        "1.jpg": IMAGE,
        "1.xml": make_voc_xml((120, 30, 180, 90)),
        "2.jpg": IMAGE,
        "3.HEIC": "",
    }

    result = load_dataset(write_files(tmp_path, files))

    assert result.images[0].objects[0].xyxy == pytest.approx([120, 30, 160, 90])
    assert {warning.file.name for warning in result.warnings} == {"1.xml", "2.jpg", "3.HEIC"}
    assert not result.errors


@pytest.mark.parametrize(
    ("files", "expected_message"),
    [
        ({"1.xml": make_voc_xml(("left", 1, 2, 3))}, "1.xml, object 1: xmin is 'left'"),
        ({"1.xml": make_voc_xml((40, 30, 40, 90))}, "1.xml, object 1: it has no area"),
        ({"1.xml": make_voc_xml((150, 30, 400, 90))}, "1.xml, object 1: it lies mostly outside"),
        ({"1.xml": make_voc_xml(name=" ")}, "1.xml, object 1: it has no name"),
        ({"1.xml": make_voc_xml(name="x" * 41)}, "over 40 characters"),
        ({"1.xml": make_voc_xml(size=(120, 160))}, "1.xml: it declares the size 120×160"),
        ({"1.xml": make_voc_xml()[:-9]}, "1.xml: it is not valid XML"),
        ({"1.xml": make_voc_xml(), "1.jpg": "text"}, "1.jpg: it is damaged"),
        ({"1.xml": make_voc_xml(), "1.txt": "0 .5 .5 .2 .2"}, "annotates 1.jpg differently"),
        ({"9.txt": YOLO_LINE}, "9.txt: there is no JPEG, PNG, WebP or BMP image named 9;"),
        ({"labels/val/2.txt": YOLO_LINE, "images/train/2.jpg": IMAGE}, "2.txt: there is no"),
        ({"2.txt": YOLO_LINE, "a/2.jpg": IMAGE, "b/2.jpg": IMAGE}, "2.txt: it matches both"),
        ({"1.txt": YOLO_LINE + "\n1 nan .5 .2 .2"}, "1.txt, line 3: cx is 'nan'"),
        ({"1.txt": "1 0,5 0,5 0,2 0,2"}, "1.txt, line 1: cx is '0,5'"),
        ({"1.txt": "2 .5 .5 .2 .2"}, "class 2 is not among the 2"),
        ({"1.txt": "-1 .5 .5 .2 .2"}, "class -1 is not among the 2"),
        ({"1.txt": "1 .5 .5 .2 .2 .9"}, "5 values after the class"),
        ({"1.txt": "1 60 60 40 60"}, "fractions, from 0 to 1"),
        ({"a.json": make_coco_json(category_id=9)}, "a.json, annotation 5: its category_id, 9,"),
        ({"a.json": make_coco_json(image_id=9)}, "a.json, annotation 5: its image_id, 9,"),
        ({"a.json": make_coco_json(bbox=[1, 2, float("nan"), 4])}, "a bbox value is nan"),
        ({"1.json": '{"shapes": []}'}, "1.json: it is not Pascal VOC, COCO, CVAT or"),
        ({"list.txt": LIST_LINE + "1.jpg pear 5 5 5"}, "list.txt, line 2: it has 4 values"),
    ],
)
def test_invalid_annotation_reports_file_and_cause(tmp_path, files, expected_message):
    write_files(tmp_path, {"1.jpg": IMAGE, "classes.txt": CLASSES} | files)

    with pytest.raises(KioskError, match=r"^1 invalid annotation.*`kiosk model check") as exc_info:
        load_annotated_images(tmp_path)

    assert expected_message in str(exc_info.value)


@pytest.mark.parametrize(
    ("files", "expected_message"),
    [
        ({"1.jpg": IMAGE, "1.txt": YOLO_LINE}, "add a classes.txt"),
        (
            {"1.jpg": IMAGE, "1.txt": YOLO_LINE, "data.yaml": "names: ["},
            "data.yaml: it is not valid",
        ),
        ({"images/1.jpg": IMAGE}, "contains no labelled images"),
        (
            {"a/1.jpg": IMAGE, "a/1.xml": make_voc_xml(), "todo/2.jpg": IMAGE},
            "todo: its images have no",
        ),
    ],
)
def test_ambiguous_dataset_is_rejected(tmp_path, files, expected_message):
    with pytest.raises(KioskError, match=expected_message):
        load_annotated_images(write_files(tmp_path / "set", files))


SAMPLES = {
    "1.xml": make_voc_xml(),
    "1.txt": YOLO_LINE + "0 0.25 0.25 0.5 0.25 0.375 0.75",
    "1.json": make_colabeler_json(),
    "a.json": make_coco_json(segmentation=[TRIANGLE]),
    "list.txt": LIST_LINE,
    "data.yaml": "names: {0: apple, 1: pear}",
}
MUTATIONS = st.text(max_size=3) | st.sampled_from(
    ["", "-", "nan", "1e999", "9" * 400, "null", "[]", "{}", "[[1]]", "true", '""', "\n", "<a/>"]
)


@settings(max_examples=200)
@given(st.sampled_from(sorted(SAMPLES)), st.data())
def test_mutated_annotation_gives_valid_objects_or_errors(name, data):
    tokens = re.findall(r"\[[^][]*\]|\{[^{}]*\}|\"[^\"]*\"|[\w.]+|.", SAMPLES[name], re.DOTALL)
    value_indices = [
        index for index, token in enumerate(tokens) if token[0].isalnum() or len(token) > 1
    ]
    for index in data.draw(st.lists(st.sampled_from(value_indices), min_size=1, max_size=2)):
        tokens[index] = data.draw(MUTATIONS)
    valid_files = {"1.jpg": IMAGE, "2.jpg": IMAGE, "2.txt": YOLO_LINE, "classes.txt": CLASSES}

    with tempfile.TemporaryDirectory() as directory:
        result = load_dataset(write_files(Path(directory), valid_files | {name: "".join(tokens)}))

    assert result.images or result.errors
    for obj in (obj for image in result.images for obj in image.objects):
        assert np.all(obj.xyxy[2:] > obj.xyxy[:2])
        assert np.all((obj.polygon > -2) & (obj.polygon < (162, 122)))


@given(
    st.text(max_size=45)
    | st.sampled_from([*sorted(RESERVED_DIRECTORY_NAMES), "..", "a/b", "CON", "%41"])
)
def test_kind_round_trips_through_price_row_and_directory_name(name):
    try:
        kind = parse_kind(name)
    except AnnotationError:
        return
    row = {"plu": "1", "name": "A", "unit": "kg", "unit_price": "1", "kind": kind}
    directory_name = encode_kind_directory(kind)

    assert PriceRow.parse(row, Currency("USD", 2)).kind == kind
    assert decode_kind_directory(directory_name) == kind
    assert not set(directory_name) & set('./\\:*?"<>| ') and directory_name not in {
        *RESERVED_DIRECTORY_NAMES,
        "con",
    }


@given(st.from_regex(PLU_PATTERN, fullmatch=True))
def test_plu_round_trips_through_directory_name(plu):
    assert decode_kind_directory(encode_kind_directory(plu)) == plu


def test_real_dataset_loads_without_diagnostics(dataset_directory):
    result = load_dataset(dataset_directory / "train/outlines")

    assert (len(result.images), result.errors, result.warnings) == (284, [], [])
