"""Parser for CVAT's XML, in which one file annotates many images."""

from pathlib import Path, PureWindowsPath
from xml.etree.ElementTree import Element

from kiosk.training.formats.kinds import parse_kind
from kiosk.training.formats.labels import (
    AnnotationError,
    ImageAnnotation,
    Point,
    Shape,
    parse_number,
    parse_polygon,
    parse_size,
)


def parse_cvat(file: Path, root: Element) -> list[ImageAnnotation]:
    """Return an empty list if `root` is not CVAT XML."""
    if root.tag != "annotations":
        return []
    if root.find("track") is not None:
        raise AnnotationError("it is CVAT XML for video; export it as `CVAT for images` or COCO")
    return [_parse_image(file, element) for element in root.findall("image")]


def _parse_image(file: Path, image_element: Element) -> ImageAnnotation:
    image_name = PureWindowsPath(image_element.get("name", ""))
    annotation = ImageAnnotation(file, (image_name,))
    with annotation.collect_errors(f"image {image_name.name}"):
        annotation.size = parse_size(image_element.attrib)
    for position, element in enumerate(image_element, 1):
        # A tag labels the whole image, and has no coordinates.
        if element.tag != "tag":
            with annotation.collect_errors(f"shape {position} of {image_name.name}") as location:
                kind = parse_kind(element.get("label"))
                annotation.shapes.append(Shape(kind, _parse_points(element), location))
    return annotation


def _parse_points(element: Element) -> list[Point]:
    if element.tag == "polygon":
        return parse_polygon(element.get("points", "").replace(";", ",").split(","))
    if element.tag != "box" or parse_number(element.get("rotation", 0), "rotation") % 180:
        raise AnnotationError(
            f"the CVAT {element.tag} is not an upright box or a polygon; export it as COCO"
        )
    x1, y1, x2, y2 = (parse_number(element.get(key), key) for key in ("xtl", "ytl", "xbr", "ybr"))
    return [(x1, y1), (x2, y2)]
