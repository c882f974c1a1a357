"""Parsers for line-based annotations: YOLO (one file per image) and lists (one line per image)."""

import re
from dataclasses import dataclass, field
from pathlib import Path, PureWindowsPath

import yaml

from kiosk.training.formats.kinds import parse_kind
from kiosk.training.formats.labels import (
    AnnotationError,
    ImageAnnotation,
    Point,
    Shape,
    parse_number,
    parse_polygon,
    read_text,
)
from kiosk.vision.images import IMAGE_SUFFIXES

CLASS_LIST_FILES = ("classes.txt", "classes.names", "obj.names", "_darknet.labels")
_SUFFIX_REGEX = "|".join(map(re.escape, sorted(IMAGE_SUFFIXES)))
_NUMBER_REGEX = r"[-+]?[\d.,]+(?:e[-+]?\d+)?"
_YOLO_LINE_PATTERN = re.compile(rf"\d+(?:\s+{_NUMBER_REGEX}){{4,}}", re.IGNORECASE)
_LIST_LINE_PATTERN = re.compile(
    rf"""["']?(.+?(?:{_SUFFIX_REGEX}))["']?(?:\s+(.*))?""", re.IGNORECASE
)
_LIST_BOX_PATTERN = re.compile(rf"\s{_NUMBER_REGEX}\s+{_NUMBER_REGEX}\b")


@dataclass(frozen=True)
class ClassNames:
    file: Path | None = None
    names_by_index: dict[str, object] = field(default_factory=dict)

    def resolve_kind(self, token: str) -> str:
        """Return the kind for `token`, which is a class index or, from some tools, a name."""
        if not (match := re.fullmatch(r"(-?\d{1,9})(\.0*)?", token)):
            if re.fullmatch(_NUMBER_REGEX, token):
                raise AnnotationError(f"class {token:.40} is not an integer")
            return parse_kind(token)
        if self.file is None:
            raise AnnotationError(
                f"class {token} has no name; add a classes.txt with one name per line"
            )
        if (name := self.names_by_index.get(str(int(match[1])))) is None:
            raise AnnotationError(
                f"class {token} is not among the {len(self.names_by_index)} in {self.file}"
            )
        return parse_kind(name)


def read_class_names(file: Path) -> ClassNames | None:
    """Read a class list or dataset YAML file. Returns None for YAML that has no `names`."""
    text = read_text(file)
    names: object = text.rstrip().splitlines()
    if file.name.lower() not in CLASS_LIST_FILES:
        try:
            # BaseLoader keeps scalars as strings: `0412` is a PLU, not an octal number.
            content = yaml.load(text, yaml.BaseLoader)
        except (yaml.YAMLError, RecursionError) as error:
            detail = " ".join(str(error).split())
            raise AnnotationError(f"it is not valid YAML ({detail})") from error
        names = content.get("names") if isinstance(content, dict) else None
    if isinstance(names, list):
        names = {str(index): name for index, name in enumerate(names)}
    return ClassNames(file, names) if isinstance(names, dict) else None


def read_text_annotations(
    file: Path, class_names: ClassNames, has_image: bool
) -> list[ImageAnnotation]:
    """Parse a list or YOLO file; return an empty list for any other text.

    `has_image` means that an image has the same stem, so `file` must be an annotation.
    """
    lines = {
        f"line {line_number}": line
        for line_number, line in enumerate(map(str.strip, read_text(file).splitlines()), 1)
        if line and not line.startswith("#")
    }
    list_matches = map(_LIST_LINE_PATTERN.fullmatch, lines.values())
    if any(match and _LIST_BOX_PATTERN.search(match[2] or "") for match in list_matches):
        return _parse_list(file, lines, class_names)
    if has_image or (lines and all(map(_YOLO_LINE_PATTERN.fullmatch, lines.values()))):
        return [_parse_yolo(file, lines, class_names)]
    return []


def _parse_yolo(file: Path, lines: dict[str, str], class_names: ClassNames) -> ImageAnnotation:
    annotation = ImageAnnotation(file, (PureWindowsPath(file.name),), is_normalized=True)
    for location, line in lines.items():
        with annotation.collect_errors(location):
            class_token, *values = line.split()
            if len(values) < 4 or len(values) % 2:
                raise AnnotationError(
                    f"it has {len(values)} values after the class; expected 4 for a box "
                    "(cx cy w h) or x y pairs for a polygon, separated by spaces"
                )
            points = _parse_box(values) if len(values) == 4 else parse_polygon(values)
            annotation.shapes.append(Shape(class_names.resolve_kind(class_token), points, location))
    return annotation


def _parse_list(
    file: Path, lines: dict[str, str], class_names: ClassNames
) -> list[ImageAnnotation]:
    annotations: dict[str, ImageAnnotation] = {}
    for location, line in lines.items():
        match = _LIST_LINE_PATTERN.fullmatch(line)
        image_name = match[1] if match else ""
        annotation = annotations.setdefault(
            image_name, ImageAnnotation(file, (PureWindowsPath(image_name),))
        )
        with annotation.collect_errors(location):
            if not match:
                raise AnnotationError("it does not start with an image name and a space")
            tokens = (match[2] or "").split()
            if len(tokens) % 5:
                raise AnnotationError(
                    f"it has {len(tokens)} values after the image name; expected 5 per box "
                    "(class cx cy w h), with underscores for spaces in a name, as in bell_pepper"
                )
            for offset in range(0, len(tokens), 5):
                kind = class_names.resolve_kind(tokens[offset])
                points = _parse_box(tokens[offset + 1 : offset + 5])
                annotation.shapes.append(Shape(kind, points, location))
    return list(annotations.values())


def _parse_box(values: list[str]) -> list[Point]:
    x, y, width, height = map(parse_number, values, ("cx", "cy", "w", "h"))
    return [(x - width / 2, y - height / 2), (x + width / 2, y + height / 2)]
