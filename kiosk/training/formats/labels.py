"""The format-independent form of a parsed annotation, and validators shared by the parsers."""

import math
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path, PureWindowsPath
from typing import Any

from kiosk.util.text_encoding import DecodingError, decode_text

MAX_FILE_MEGABYTES = 256
MAX_MAGNITUDE = 1e9

Point = tuple[float, float]


class AnnotationError(Exception):
    """An invalid annotation. The message is printed after the file name."""


@dataclass(frozen=True)
class Diagnostic:
    file: Path
    message: str
    location: str = ""
    """Position within `file`, such as `line 3`."""

    def __str__(self) -> str:
        text = f"{self.file}{self.location and ', '}{self.location}: {self.message}"
        # File names from a Chinese Windows ZIP archive are not UTF-8, and would fail to print.
        return text.encode(errors="replace").decode()


@dataclass(frozen=True)
class Shape:
    kind: str
    points: list[Point]
    """Two opposite corners of a box, or the vertices of a polygon."""
    location: str


@dataclass
class ImageAnnotation:
    """The shapes that one annotation file defines for one image."""

    file: Path
    image_names: tuple[PureWindowsPath, ...] = ()
    """Candidate names in order of priority. PureWindowsPath accepts both path separators."""
    size: Point | None = None
    """The image width and height that the coordinates refer to, if the file declares them."""
    is_normalized: bool = False
    """Whether the coordinates are fractions of the image size, not pixels."""
    is_upright: bool = False
    """Whether the coordinates are known to follow the EXIF orientation, even if `size` does not."""
    shapes: list[Shape] = field(default_factory=list)
    errors: list[Diagnostic] = field(default_factory=list)

    @contextmanager
    def collect_errors(self, location: str = "") -> Iterator[str]:
        """Append an AnnotationError to `errors` and suppress it, so that parsing continues."""
        try:
            yield location
        except AnnotationError as error:
            self.errors.append(Diagnostic(self.file, str(error), location))


def read_text(file: Path) -> str:
    try:
        if file.stat().st_size > MAX_FILE_MEGABYTES * 2**20:
            raise AnnotationError(f"it is over {MAX_FILE_MEGABYTES} MB; split the file")
        return decode_text(file.read_bytes())
    except OSError as error:
        raise AnnotationError(f"it cannot be read ({error.strerror})") from error
    except DecodingError as error:
        raise AnnotationError(f"{error}; save it as UTF-8") from error


def parse_number(value: Any, field_name: str) -> float:
    if value is None:
        raise AnnotationError(f"{field_name} is missing")
    try:
        number = float(value)
    except (TypeError, ValueError, OverflowError):
        number = math.nan
    if not abs(number) < MAX_MAGNITUDE:
        raise AnnotationError(f"{field_name} is {value!r:.40}; expected a number such as 12 or 0.5")
    return number


def parse_size(fields: Mapping[str, Any]) -> Point | None:
    """Return the `width` and `height` fields, or None unless both are positive.

    LabelImg writes zero for an image whose suffix does not match its format.
    """
    width, height = (parse_number(fields.get(key) or 0, key) for key in ("width", "height"))
    return (width, height) if width > 0 and height > 0 else None


def parse_polygon(values: list[Any]) -> list[Point]:
    """Parse a flat list of alternating x and y coordinates."""
    if len(values) < 6 or len(values) % 2:
        raise AnnotationError(f"a polygon has {len(values)} values; expected 3 or more x y pairs")
    coordinates = [parse_number(value, "a polygon coordinate") for value in values]
    return list(zip(coordinates[::2], coordinates[1::2], strict=True))


def require_mapping(value: Any, field_name: str) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise AnnotationError(f"{field_name} is missing, or has no fields")
    return value


def require_list(value: Any, field_name: str) -> list[Any]:
    if not isinstance(value, list):
        raise AnnotationError(f"{field_name} is missing, or is not a list")
    return value
