"""Exports of Label Studio, LabelImg and CVAT whose coordinates are easy to misread."""

import json

import pytest
from PIL import ExifTags, Image

from kiosk.training.formats.loader import load_dataset
from tests.support.labels import IMAGE, make_voc_xml, write_files

BOX = [30, 40, 130, 140]


def save_photo(path, orientation, size=(400, 300)):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = orientation
    Image.new("RGB", size).save(path, exif=exif)


def make_cvat_xml(shapes):
    image = f'<image id="0" name="tray/1.jpg" width="160" height="120">{shapes}</image>'
    return f"<annotations><version>1.1</version><meta/>{image}</annotations>"


@pytest.mark.parametrize("size", [(400, 300), (300, 400)])
@pytest.mark.parametrize(
    ("json_name", "image_name", "info"),
    [
        ("result.json", "1.jpg", {}),
        ("shop.json", "a1b2c3d4-IMG_1.jpg", {}),
        ("shop.json", "1.jpg", {"contributor": "Label Studio"}),
    ],
)
def test_label_studio_box_is_upright(tmp_path, json_name, image_name, info, size):
    save_photo(tmp_path / image_name, 6)
    content = {
        "images": [{"id": 0, "file_name": image_name, "width": size[0], "height": size[1]}],
        "categories": [{"id": 0, "name": "apple"}],
        "annotations": [{"id": 0, "image_id": 0, "category_id": 0, "bbox": [30, 40, 100, 100]}],
        "info": info,
    }

    result = load_dataset(write_files(tmp_path, {json_name: json.dumps(content)}))

    assert result.images[0].objects[0].xyxy == pytest.approx(BOX)
    assert result.warnings == []


@pytest.mark.parametrize(
    ("orientation", "size", "files", "is_ambiguous"),
    [
        (6, (400, 300), {"1.txt": "apple 0.225 0.733 0.25 0.333"}, True),
        (3, (400, 300), {"1.xml": make_voc_xml(BOX, size=(400, 300))}, True),
        (8, (300, 300), {"1.xml": make_voc_xml(BOX, size=(300, 300))}, True),
        (6, (400, 300), {"1.xml": make_voc_xml(BOX, size=(0, 0))}, True),
        (6, (400, 300), {"1.xml": make_voc_xml(BOX, size=(300, 400))}, False),
        (1, (400, 300), {"1.txt": "apple 0.225 0.733 0.25 0.333"}, False),
    ],
)
def test_ambiguous_exif_rotation_is_reported(tmp_path, orientation, size, files, is_ambiguous):
    save_photo(tmp_path / "1.jpg", orientation, size)

    warnings = load_dataset(write_files(tmp_path, files)).warnings

    assert ["EXIF rotation" in warning.message for warning in warnings] == [True] * is_ambiguous


def test_cvat_boxes_and_polygons_are_loaded(tmp_path):
    shapes = (
        '<box label="Apple" xtl="30" ytl="40" xbr="130.5" ybr="100"/><tag label="bagged"/>'
        '<polygon label="leek" points="40,30;80,30;60,90"/>'
    )
    files = {"images/tray/1.jpg": IMAGE, "annotations.xml": make_cvat_xml(shapes)}

    (image,) = load_dataset(write_files(tmp_path, files)).images

    assert [(obj.kind, obj.xyxy.tolist()) for obj in image.objects] == [
        ("apple", [30, 40, 130.5, 100]),
        ("leek", [40, 30, 80, 90]),
    ]


@pytest.mark.parametrize(
    "content",
    [
        make_cvat_xml('<box label="a" xtl="3" ytl="4" xbr="90" ybr="99" rotation="30"/>'),
        make_cvat_xml('<mask label="a" rle="1, 2"/>'),
        '<annotations><track id="0" label="a"/></annotations>',
    ],
)
def test_unsupported_cvat_shape_names_the_export_to_use(tmp_path, content):
    files = {"images/tray/1.jpg": IMAGE, "annotations.xml": content}

    (error,) = load_dataset(write_files(tmp_path, files)).errors

    assert "CVAT" in error.message and "COCO" in error.message
