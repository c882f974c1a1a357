"""Parser for COCO JSON, in which one file annotates many images."""

import re
from pathlib import Path, PureWindowsPath
from typing import Any

from kiosk.training.formats.kinds import parse_kind
from kiosk.training.formats.labels import (
    AnnotationError,
    ImageAnnotation,
    Point,
    Shape,
    parse_number,
    parse_polygon,
    parse_size,
    require_list,
    require_mapping,
)

# Label Studio prefixes each uploaded file's name with eight hexadecimal digits.
_LABEL_STUDIO_NAME_PATTERN = re.compile(r"[0-9a-f]{8}(-|__)(?![0-9a-f]{4}-)")


def parse_coco(file: Path, content: Any) -> list[ImageAnnotation]:
    """Return an empty list if the decoded JSON `content` is not COCO."""
    if not (isinstance(content, dict) and {"images", "annotations"} <= content.keys()):
        return []
    categories = _index_by_id(content, "categories")
    annotations = {
        image_id: _parse_image(file, fields)
        for image_id, fields in _index_by_id(content, "images").items()
    }
    is_label_studio = file.name == "result.json" or "Label Studio" in str(content.get("info"))
    for annotation in annotations.values():
        # Label Studio exports the stored size of a photo, but coordinates in the upright one.
        image_name = annotation.image_names[0].name
        annotation.is_upright = is_label_studio or (
            not image_name[:8].isdigit() and bool(_LABEL_STUDIO_NAME_PATTERN.match(image_name))
        )
    # Collects the errors of entries whose image_id is undefined.
    placeholder = ImageAnnotation(file)
    for position, entry in enumerate(require_list(content["annotations"], "annotations"), 1):
        fields = require_mapping(entry, f"annotation {position}")
        image_id, category_id = (str(fields.get(key)) for key in ("image_id", "category_id"))
        annotation = annotations.get(image_id, placeholder)
        with annotation.collect_errors(f"annotation {fields.get('id', position)}") as location:
            if annotation is placeholder:
                raise AnnotationError(f"its image_id, {image_id}, is not in images")
            if category_id not in categories:
                raise AnnotationError(f"its category_id, {category_id}, is not in categories")
            kind = parse_kind(categories[category_id].get("name"))
            annotation.shapes.append(Shape(kind, _parse_points(fields), location))
    return [*annotations.values(), placeholder]


def _index_by_id(content: dict[str, Any], section: str) -> dict[str, dict[str, Any]]:
    entries_by_id: dict[str, dict[str, Any]] = {}
    for entry in require_list(content.get(section), section):
        entry_id = str(require_mapping(entry, f"an entry of {section}").get("id"))
        if entries_by_id.setdefault(entry_id, entry) != entry:
            raise AnnotationError(f"two entries of {section} have the id {entry_id}")
    return entries_by_id


def _parse_image(file: Path, fields: dict[str, Any]) -> ImageAnnotation:
    annotation = ImageAnnotation(file, (PureWindowsPath(str(fields.get("file_name"))),))
    with annotation.collect_errors(f"image {fields.get('id')}"):
        annotation.size = parse_size(fields)
    return annotation


def _parse_points(fields: dict[str, Any]) -> list[Point]:
    """Use `segmentation` if it is a single polygon; for a mask or several polygons, use `bbox`."""
    match fields.get("segmentation"), fields.get("bbox"):
        case [[_, _, _, _, _, *_] as polygon], _:
            return parse_polygon(list(polygon))
        case _, [_, _, _, _] as box:
            x, y, width, height = (parse_number(value, "a bbox value") for value in box)
            return [(x, y), (x + width, y + height)]
    raise AnnotationError("it needs a bbox of four numbers: x, y, width and height")
