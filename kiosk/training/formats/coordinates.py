"""Converts annotation coordinates to pixels of the image with its EXIF orientation applied."""

import math
from collections.abc import Callable
from pathlib import Path

import numpy as np
from PIL import ExifTags

from kiosk.training.data.annotations import ObjectAnnotation
from kiosk.training.formats.labels import AnnotationError, Diagnostic, ImageAnnotation, Point, Shape
from kiosk.vision.images import FloatArray, open_image

ROUNDING_TOLERANCE_PX = 1.5
"""Allows for tools that round coordinates, and for 1-based pixel indices."""
ASPECT_RATIO_TOLERANCE = 0.02

# For each EXIF orientation that transposes the axes: whether x and y are then flipped.
_AXIS_FLIPS = {5: (False, False), 6: (True, False), 7: (True, True), 8: (False, True)}
_ROTATED_ORIENTATIONS = range(2, 9)
_AMBIGUOUS_FRAME_MESSAGE = (
    "its image has an EXIF rotation, and its boxes are taken as drawn on the upright image; "
    "if they miss the produce in `kiosk model check --out`, remove the image's Orientation tag"
)


def convert_shapes(
    annotation: ImageAnnotation, image_file: Path, warnings: list[Diagnostic]
) -> list[ObjectAnnotation]:
    """Return the valid shapes of `annotation`, in pixels.

    Corrections are appended to `warnings`, and invalid shapes to `annotation.errors`.
    """
    with open_image(image_file) as image:
        stored_size, orientation = image.size, image.getexif().get(ExifTags.Base.Orientation)
    axis_flips = _AXIS_FLIPS.get(orientation or 1)
    size = stored_size[::-1] if axis_flips else stored_size
    if orientation in _ROTATED_ORIENTATIONS and not _is_frame_known(annotation, axis_flips, size):
        warnings.append(Diagnostic(annotation.file, _AMBIGUOUS_FRAME_MESSAGE))
    to_pixels = _build_transform(annotation, size, axis_flips, warnings)
    objects = []
    for shape in annotation.shapes:
        with annotation.collect_errors(shape.location):
            points = to_pixels(np.array(shape.points))
            _validate_points(points, size, annotation.is_normalized)
            if np.abs(points - points.clip(0, size)).max() > ROUNDING_TOLERANCE_PX:
                message = "clipped to the image bounds"
                warnings.append(Diagnostic(annotation.file, message, shape.location))
                points = points.clip(0, size)
            objects.append(_build_object(shape, points))
    return objects


def _is_frame_known(
    annotation: ImageAnnotation, axis_flips: tuple[bool, bool] | None, size: Point
) -> bool:
    """Return whether `annotation` shows if it refers to the stored or to the upright image."""
    is_size_decisive = bool(annotation.size and axis_flips) and size[0] != size[1]
    return annotation.is_upright or is_size_decisive


def _build_transform(
    annotation: ImageAnnotation,
    size: Point,
    axis_flips: tuple[bool, bool] | None,
    warnings: list[Diagnostic],
) -> Callable[[FloatArray], FloatArray]:
    if annotation.is_normalized:
        return lambda points: points * size
    declared_size = annotation.size or size
    if annotation.is_upright and axis_flips and _is_same_aspect_ratio(declared_size[::-1], size):
        declared_size = declared_size[::-1]
    if declared_size == size:
        return lambda points: points
    message = (
        f"it declares the size {declared_size[0]:g}×{declared_size[1]:g}, "
        f"but the image is {size[0]}×{size[1]}"
    )
    if _is_same_aspect_ratio(declared_size, size):
        warnings.append(Diagnostic(annotation.file, f"{message}; scaled to fit"))
        return lambda points: points / declared_size * size
    if axis_flips and _is_same_aspect_ratio(declared_size[::-1], size):
        warnings.append(Diagnostic(annotation.file, f"{message} when upright; rotated to fit"))
        origin, direction = np.array(axis_flips), np.where(axis_flips, -1, 1)
        return lambda points: (origin + direction * (points / declared_size)[:, ::-1]) * size
    raise AnnotationError(f"{message}; annotate it again, or restore the original image")


def _is_same_aspect_ratio(size: Point, other_size: Point) -> bool:
    return math.isclose(
        size[0] * other_size[1], size[1] * other_size[0], rel_tol=ASPECT_RATIO_TOLERANCE
    )


def _validate_points(points: FloatArray, size: Point, is_normalized: bool) -> None:
    extent, visible_extent = np.ptp(points, axis=0), np.ptp(points.clip(0, size), axis=0)
    if extent.min() < 1:
        raise AnnotationError(f"it has no area ({extent[0]:.3g}×{extent[1]:.3g} pixels); redraw it")
    if visible_extent.prod() < extent.prod() / 2:
        hint = "YOLO coordinates are fractions, from 0 to 1" if is_normalized else "redraw it"
        raise AnnotationError(f"it lies mostly outside the {size[0]}×{size[1]} image; {hint}")


def _build_object(shape: Shape, points: FloatArray) -> ObjectAnnotation:
    top_left, bottom_right = points.min(axis=0), points.max(axis=0)
    # Converters export a box as a polygon of its corners, which is not a segmentation.
    if len(points) != 3 and ((points == top_left) | (points == bottom_right)).all():
        return ObjectAnnotation.from_box(shape.kind, *top_left, *bottom_right)
    return ObjectAnnotation(shape.kind, points.astype(np.float32), is_segmented=True)
