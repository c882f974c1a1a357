"""Parsers for Pascal VOC, and for Colabeler's JSON and XML, which use the same field names."""

from pathlib import Path, PureWindowsPath
from typing import Any
from xml.etree.ElementTree import Element

from kiosk.training.formats.kinds import parse_kind
from kiosk.training.formats.labels import (
    ImageAnnotation,
    Point,
    Shape,
    parse_number,
    parse_polygon,
    parse_size,
    require_list,
    require_mapping,
)


def parse_xml(file: Path, root: Element) -> list[ImageAnnotation]:
    """Return an empty list if `root` is neither Pascal VOC nor Colabeler XML."""
    if root.tag != "annotation" and root.find("outputs") is None:
        return []
    elements = [*root.findall("object"), *root.findall("outputs/object/item")]
    objects = [_element_to_dict(element) for element in elements]
    return [_parse_entry(file, _element_to_dict(root), objects, is_single_entry=True)]


def parse_colabeler_json(file: Path, content: Any) -> list[ImageAnnotation]:
    """Parse `content`, which is either one image's entry or a list of entries."""
    is_single_entry = not isinstance(content, list)
    annotations = []
    for entry in [content] if is_single_entry else content:
        if isinstance(entry, dict) and {"path", "outputs"} <= entry.keys():
            objects = require_mapping(entry["outputs"] or {}, "outputs").get("object") or []
            annotations.append(_parse_entry(file, entry, objects, is_single_entry))
    return annotations


def _element_to_dict(element: Element) -> dict[str, Any]:
    """Convert two levels of child elements to the structure of the equivalent JSON."""
    return {
        child.tag: {leaf.tag: leaf.text for leaf in child} or (child.text or "").strip()
        for child in element
    }


def _parse_entry(
    file: Path, fields: dict[str, Any], objects: Any, is_single_entry: bool
) -> ImageAnnotation:
    # The declared directory is on the annotator's machine, so it is ignored. The declared name
    # is stale if the image was renamed, so the annotation file's own name takes priority.
    image_name = PureWindowsPath(str(fields.get("filename") or fields.get("path") or "")).name
    image_names = [file.name, image_name] if is_single_entry else [image_name]
    annotation = ImageAnnotation(file, tuple(map(PureWindowsPath, image_names)))
    with annotation.collect_errors():
        annotation.size = parse_size(require_mapping(fields.get("size") or {}, "size"))
        for position, object_fields in enumerate(require_list(objects, "the object list"), 1):
            location = f"object {position}" + ("" if is_single_entry else f" of {image_name}")
            with annotation.collect_errors(location):
                kind = parse_kind(require_mapping(object_fields, "the object").get("name"))
                annotation.shapes.append(Shape(kind, _parse_points(object_fields), location))
    return annotation


def _parse_points(fields: dict[str, Any]) -> list[Point]:
    if fields.get("polygon"):
        polygon = require_mapping(fields["polygon"], "polygon")
        vertex_count = sum(key.startswith("x") for key in polygon)
        keys = [f"{axis}{vertex}" for vertex in range(1, vertex_count + 1) for axis in "xy"]
        return parse_polygon([polygon.get(key) for key in keys])
    box = require_mapping(fields.get("bndbox"), "bndbox")
    x1, y1, x2, y2 = (parse_number(box.get(key), key) for key in ("xmin", "ymin", "xmax", "ymax"))
    return [(x1, y1), (x2, y2)]
