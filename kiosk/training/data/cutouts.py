"""Segments labelled images, generating the polygons and cutouts that their labels lack."""

from collections.abc import Callable
from dataclasses import replace

import cv2
import numpy as np

from kiosk.domain.recognition import HAND, NOT_PRODUCE
from kiosk.training.augmentation.backgrounds import generate_smooth_noise
from kiosk.training.data import masks
from kiosk.training.data.annotations import LabeledImage, ObjectAnnotation
from kiosk.training.data.samples import (
    Cutout,
    Mask,
    Sample,
    SegmentedSample,
    get_image_size,
    load_sample,
)
from kiosk.vision import geometry
from kiosk.vision.detector import Detector
from kiosk.vision.images import FloatArray, RgbImage

PILE_AREA_FRACTION = 0.4
"""Foreground that covers more than this fraction of the image is annotated as one pile."""
MIN_CUTOUT_AREA_PX = 500
MIN_FOREGROUND_OBJECTNESS = 0.2
FOREGROUND_GRID_SIZE = 16
LOW_CHROMA_KINDS = frozenset(
    {
        *("bean-sprout", "bok-choy", "cabbage", "cauliflower", "celeriac", "daikon", "egg"),
        *("fennel", "garlic", "leek", "lotus-root", "mushroom", "napa-cabbage", "parsnip"),
        *("radish", "spring-onion", "turnip"),
    }
)

ForegroundModel = Callable[[RgbImage], FloatArray]
"""Returns a foreground probability map, at any resolution."""


def segment_from_labels(labeled_image: LabeledImage) -> SegmentedSample | None:
    """Segment using annotations or a plain background. Return None if there is neither."""
    sample = load_sample(labeled_image)
    image = sample.image
    mask = masks.segment_white_background(image) if len(labeled_image.kinds) == 1 else None
    if labeled_image.objects:
        if mask is not None and masks.compute_border_coverage(mask) < 0.1:
            return SegmentedSample(labeled_image, sample, _extract_cutout(mask, sample))
        return SegmentedSample(labeled_image, sample, _extract_isolated_cutouts(sample))
    if labeled_image.kinds == {HAND}:
        return _segment_from_mask(labeled_image, image, masks.segment_skin(image))
    if labeled_image.kinds == {NOT_PRODUCE}:
        return _segment_central_object(labeled_image, image)
    return None if mask is None else _segment_from_mask(labeled_image, image, mask)


def segment_with_model(
    labeled_image: LabeledImage, foreground_model: ForegroundModel
) -> SegmentedSample:
    """Return model-labelled polygons for an image that has only a class label."""
    image = load_sample(labeled_image).image
    probability_map = foreground_model(image)
    if (probability_map > 0.5).mean() <= PILE_AREA_FRACTION:
        mask = masks.refine_mask(image, probability_map)
        if not labeled_image.kinds & LOW_CHROMA_KINDS:
            mask = masks.remove_plastic_bag(mask, image)
        if segmented_sample := _segment_from_mask(labeled_image, image, mask, split_touching=True):
            return segmented_sample
    return _segment_pile(labeled_image, image, probability_map)


def estimate_foreground_from_border(image: RgbImage) -> FloatArray:
    """Return a foreground map of the pixels whose colours differ from the border of `image`."""
    center_prior = np.pad(np.full((28, 28), 0.7, np.float32), 2)
    return masks.refine_mask(image, center_prior).astype(np.float32)


def estimate_foreground_from_boxes(image: RgbImage, detector: Detector) -> FloatArray:
    """Return a foreground map of the ellipses inscribed in the boxes that `detector` finds."""
    detections = detector.detect_objects(image, MIN_FOREGROUND_OBJECTNESS)
    if not len(detections):
        return np.ones((FOREGROUND_GRID_SIZE,) * 2, np.float32)
    objects = tuple(ObjectAnnotation.from_box("", *box) for box in detections.boxes)
    mask = masks.rasterize_objects(objects, image).astype(np.float32)
    grid_size = (FOREGROUND_GRID_SIZE,) * 2
    return np.asarray(cv2.resize(mask, grid_size, interpolation=cv2.INTER_AREA))


def _segment_from_mask(
    labeled_image: LabeledImage, image: RgbImage, mask: Mask, split_touching: bool = False
) -> SegmentedSample | None:
    objects = masks.extract_objects(mask, min(labeled_image.kinds), split_touching)
    if not objects:
        return None
    sample = Sample(image, objects)
    cutouts = _extract_cutout(masks.rasterize_objects(objects, image), sample)
    return SegmentedSample(labeled_image, sample, cutouts)


def _segment_central_object(labeled_image: LabeledImage, image: RgbImage) -> SegmentedSample:
    mask = (estimate_foreground_from_border(image) > 0).astype(np.uint8)
    if mask.mean() > 0.04 and (segmented_sample := _segment_from_mask(labeled_image, image, mask)):
        return segmented_sample
    return _annotate_full_image(labeled_image, image)


def _segment_pile(
    labeled_image: LabeledImage, image: RgbImage, probability_map: FloatArray
) -> SegmentedSample:
    """Annotate the foreground without splitting it, and cut out an irregular central region."""
    kind, size = min(labeled_image.kinds), image.shape[1::-1]
    mask = (cv2.resize(probability_map, size) > 0.5).astype(np.uint8)
    if not (objects := masks.extract_objects(mask, kind)):
        return _annotate_full_image(labeled_image, image)
    coordinates = np.linspace(-1, 1, 64, dtype=np.float32)
    radius_noise = 0.07 * generate_smooth_noise(np.random.default_rng(image[0, 0]), 64, 7)
    radii = cv2.resize(np.hypot(coordinates, coordinates[:, None]) + radius_noise, size)
    region = Sample(image, masks.extract_objects(mask * (radii < 0.8), kind))
    cutouts = _extract_cutout(masks.rasterize_objects(region.objects, image), region)
    pile_cutouts = tuple(replace(cutout, is_pile=True) for cutout in cutouts)
    return SegmentedSample(labeled_image, Sample(image, objects), pile_cutouts)


def _annotate_full_image(labeled_image: LabeledImage, image: RgbImage) -> SegmentedSample:
    corners = geometry.get_image_box(image)[np.array([[0, 1], [2, 1], [2, 3], [0, 3]])]
    annotation = ObjectAnnotation(min(labeled_image.kinds), corners)
    return SegmentedSample(labeled_image, Sample(image, (annotation,)), ())


def _extract_cutout(mask: Mask, sample: Sample) -> tuple[Cutout, ...]:
    """Return one cutout, or none if the area of `mask` is below `MIN_CUTOUT_AREA_PX`."""
    return (Cutout.from_mask(mask, sample),) if mask.sum() >= MIN_CUTOUT_AREA_PX else ()


def _extract_isolated_cutouts(sample: Sample) -> tuple[Cutout, ...]:
    """Cut out the two largest objects that touch neither another object nor the image border."""
    boxes = sample.boxes
    overlaps = geometry.compute_intersection(boxes, boxes) / geometry.compute_area(boxes)[:, None]
    max_corner = get_image_size(sample.image) - 3
    isolated_objects = [
        annotation
        for annotation, overlap in zip(sample.objects, overlaps, strict=True)
        if overlap.sum() < 1.15
        and (annotation.xyxy[:2] > 3).all()
        and (annotation.xyxy[2:] < max_corner).all()
    ]
    isolated_objects.sort(key=lambda annotation: -geometry.compute_area(annotation.xyxy))
    return tuple(
        cutout
        for annotation in isolated_objects[:2]
        for cutout in _extract_object_cutout(sample.image, annotation)
    )


def _extract_object_cutout(image: RgbImage, annotation: ObjectAnnotation) -> tuple[Cutout, ...]:
    if annotation.is_segmented:
        mask = masks.rasterize_objects((annotation,), image)
        return _extract_cutout(mask, Sample(image, (annotation,)))
    left, top, right, bottom = annotation.xyxy.round().astype(int).tolist()
    if (right - left) * (bottom - top) < 2 * MIN_CUTOUT_AREA_PX:
        return ()
    margin = max(right - left, bottom - top) // 6
    x, y = max(0, left - margin), max(0, top - margin)
    crop = image[y : bottom + margin, x : right + margin]
    prior = np.zeros(crop.shape[:2], np.float32)
    prior[top - y : bottom - y, left - x : right - x] = 0.7
    sample = Sample(crop, masks.extract_objects(masks.refine_mask(crop, prior), annotation.kind))
    # GrabCut is class-agnostic, so accept only a single component that matches the labelled box.
    box = annotation.xyxy - np.array([x, y, x, y], np.float32)
    if len(sample.objects) != 1 or geometry.compute_iou(sample.boxes, box[None])[0, 0] < 0.75:
        return ()
    mask = masks.rasterize_objects(sample.objects, crop)
    fill_ratio = mask.sum() / geometry.compute_area(box)
    return _extract_cutout(mask, sample) if 0.3 < fill_ratio < 0.88 else ()
