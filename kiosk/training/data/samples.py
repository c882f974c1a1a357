"""In-memory training samples, and affine transforms of their annotations."""

from dataclasses import dataclass, replace

import cv2
import numpy as np

from kiosk.training.data.annotations import LabeledImage, ObjectAnnotation
from kiosk.vision import geometry
from kiosk.vision.images import FloatArray, RgbImage, read_image

MIN_VISIBLE_FRACTION = 0.3
MIN_BOX_SIDE_PX = 4
MAX_IMAGE_SIDE_PX = 640
"""The size of a camera frame. Downscaling to it lets thousands of phone images fit in memory."""

Mask = np.typing.NDArray[np.uint8]
"""A (height, width) array with 1 for foreground and 0 for background."""


@dataclass(frozen=True)
class Sample:
    """A decoded image and its annotations, in the image's pixel coordinates."""

    image: RgbImage
    objects: tuple[ObjectAnnotation, ...]

    @property
    def boxes(self) -> FloatArray:
        """The objects' xyxy boxes, clipped to the image."""
        boxes = np.array([annotation.xyxy for annotation in self.objects], np.float32)
        return np.clip(boxes.reshape(-1, 4), 0, np.tile(get_image_size(self.image), 2))

    @property
    def kinds(self) -> frozenset[str]:
        return frozenset(annotation.kind for annotation in self.objects)

    def filter_visible_objects(self) -> "Sample":
        """Return a copy without the objects that are mostly outside the image or too small."""
        visible_objects = (
            annotation
            for annotation, box in zip(self.objects, self.boxes, strict=True)
            if min(box[2:] - box[:2]) >= MIN_BOX_SIDE_PX
            and geometry.compute_area(box)
            >= MIN_VISIBLE_FRACTION * geometry.compute_area(annotation.xyxy)
        )
        return Sample(self.image, tuple(visible_objects))

    def clip_objects(self) -> tuple[ObjectAnnotation, ...]:
        """Return the objects with their polygons clipped to the image."""
        image_size = get_image_size(self.image)
        return tuple(
            replace(annotation, polygon=annotation.polygon.clip(0, image_size))
            for annotation in self.objects
        )

    def crop_square(self, xyxy: FloatArray, size: int) -> "Sample":
        """Return the square region around `xyxy`, resized to `size` pixels a side."""
        left, top, side = geometry.compute_square_bounds(self.image, xyxy)
        affine = np.array([[1, 0, -left], [0, 1, -top]], np.float32) * (size / side)
        crop = geometry.crop_square(self.image, xyxy, size)
        return Sample(crop, transform_objects(self.objects, affine)).filter_visible_objects()


@dataclass(frozen=True)
class Cutout:
    """Objects of one kind on a transparent background, for copy-paste augmentation."""

    rgba: RgbImage
    objects: tuple[ObjectAnnotation, ...]
    is_pile: bool = False
    """True for a region of a pile, where one polygon encloses many small objects."""

    @classmethod
    def from_mask(cls, mask: Mask, sample: Sample) -> "Cutout":
        left, top, width, height = cv2.boundingRect(mask)
        # Erosion prevents a halo of the original background.
        alpha = cv2.GaussianBlur(cv2.erode(mask * 255, np.ones((3, 3), np.uint8)), (3, 3), 0)
        rgba = np.dstack([sample.image, alpha])[top : top + height, left : left + width]
        translation = np.array([[1, 0, -left], [0, 1, -top]])
        return cls(rgba.copy(), transform_objects(sample.objects, translation))

    @property
    def kind(self) -> str:
        return self.objects[0].kind


@dataclass(frozen=True)
class SegmentedSample:
    """A labelled image, decoded with at least one object polygon, and its cutouts."""

    labeled_image: LabeledImage
    sample: Sample
    cutouts: tuple[Cutout, ...]

    @property
    def kinds(self) -> frozenset[str]:
        return self.labeled_image.kinds

    @property
    def source(self) -> str:
        return self.labeled_image.source


def load_sample(labeled_image: LabeledImage) -> Sample:
    """Decode `labeled_image` and downscale it to at most `MAX_IMAGE_SIDE_PX` pixels a side."""
    original_image = read_image(labeled_image.path)
    image = geometry.downscale_image(original_image, MAX_IMAGE_SIDE_PX)
    affine = np.eye(2, 3) * len(image) / len(original_image)
    return Sample(image, transform_objects(labeled_image.objects, affine))


def get_image_size(image: RgbImage) -> FloatArray:
    """Return (width, height) in pixels."""
    return geometry.get_image_box(image)[2:]


def transform_objects(
    objects: tuple[ObjectAnnotation, ...], affine: FloatArray
) -> tuple[ObjectAnnotation, ...]:
    """Apply the 2×3 matrix `affine` to every polygon."""
    matrix = affine.astype(np.float32)
    return tuple(
        replace(annotation, polygon=annotation.polygon @ matrix[:, :2].T + matrix[:, 2])
        for annotation in objects
    )


def build_affine(
    image: RgbImage, center: FloatArray, scale: float, angle: float, stretch: float, flip: bool
) -> FloatArray:
    """Return the 2×3 matrix that scales and rotates `image` and maps its centre to `center`.

    `angle` is in radians. `stretch` multiplies the width and divides the height, and `flip`
    mirrors the image horizontally.
    """
    cos, sin = np.cos(angle), np.sin(angle)
    scaling = np.diag([-scale * stretch if flip else scale * stretch, scale / stretch])
    linear_map = np.array([[cos, -sin], [sin, cos]]) @ scaling
    image_center = get_image_size(image) / 2
    return np.column_stack([linear_map, center - linear_map @ image_center]).astype(np.float32)
