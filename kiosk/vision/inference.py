"""The networks' outputs for one image, independent of any catalogue."""

from collections.abc import Mapping
from functools import cached_property

import numpy as np

from kiosk.domain.recognition import HAND, NOT_PRODUCE, Box
from kiosk.vision import geometry
from kiosk.vision.classifier import Classification, Classifier
from kiosk.vision.detector import Detections
from kiosk.vision.images import FloatArray, RgbImage
from kiosk.vision.manifest import Manifest

MIN_HAND_SCORE = 0.35
MIN_OUTLIER_DISTANCE = 0.3
"""Squared Hellinger distance between two objects' class scores, weighted by objectness."""
NESTED_AREA_FRACTION = 0.85
SECOND_CROP_MARGIN = 0.15


class Inference:
    """Detections, with classifier results that are computed on demand and cached."""

    def __init__(
        self,
        image: RgbImage,
        detections: Detections,
        manifest: Manifest,
        classifier: Classifier | None,
        prototypes: Mapping[str, FloatArray],
    ) -> None:
        self._prototypes = prototypes
        self.image = image
        self.kinds = manifest.kinds
        self.log_prior = np.log1p(manifest.training_image_counts, dtype=np.float32)
        self.low_evidence_kinds = manifest.low_evidence_kinds
        self.classifier = classifier
        self._detections = detections
        hand_index = self.kinds.index(HAND)
        hand_scores = detections.objectness * detections.class_scores[:, hand_index]
        self.has_hand = bool((hand_scores >= MIN_HAND_SCORE).any())
        self.objects = detections[detections.class_scores.argmax(axis=1) != hand_index]
        self._object_classifications: dict[int, Classification] = {}

    @property
    def region(self) -> FloatArray:
        """The box around all objects, or the whole image if the detector found none."""
        if len(self.objects):
            return geometry.compute_enclosing_box(self.objects.boxes)
        return geometry.get_image_box(self.image)

    @cached_property
    def detector_scores(self) -> FloatArray:
        """The objects' mean class scores, weighted by objectness and side length."""
        weights = self.objects.objectness * np.sqrt(geometry.compute_area(self.objects.boxes))
        if not len(weights):
            return np.full(len(self.kinds), 1 / len(self.kinds), np.float32)
        mean_scores: FloatArray = weights @ self.objects.class_scores / weights.sum()
        return mean_scores

    @cached_property
    def primary_classification(self) -> Classification:
        return self._classify_crop(self.image, self.region)

    @cached_property
    def secondary_classification(self) -> Classification:
        """Of the best-scored of several objects, or else of a wider crop, flipped vertically."""
        if len(self.objects) > 1:
            return self.classify_object(0)
        region = self.region
        margins = SECOND_CROP_MARGIN * np.tile(region[2:] - region[:2], 2) * (-1, -1, 1, 1)
        x1, y1, x2, y2 = region + margins
        height = len(self.image)
        flipped_box = np.array([x1, height - y2, x2, height - y1], np.float32)
        return self._classify_crop(self.image[::-1], flipped_box)

    def compute_prototype_similarity(self, kind_index: int) -> float:
        """Return the cosine similarity to the kind's training images, or 0 if it has none."""
        prototype = self._prototypes.get(self.kinds[kind_index])
        return (
            0.0 if prototype is None else float(self.primary_classification.embedding @ prototype)
        )

    def classify_object(self, object_index: int) -> Classification:
        if object_index not in self._object_classifications:
            classification = self._classify_crop(self.image, self.objects.boxes[object_index])
            self._object_classifications[object_index] = classification
        return self._object_classifications[object_index]

    def find_outlier_object(self, kind_index: int) -> int | None:
        """If two objects' class scores disagree, return the one lower at `kind_index`."""
        if len(self.objects) < 2:
            return None
        root_scores, objectness = np.sqrt(self.objects.class_scores), self.objects.objectness
        distances = (1 - root_scores @ root_scores.T) * np.sqrt(np.outer(objectness, objectness))
        if distances.max() < MIN_OUTLIER_DISTANCE:
            return None
        index_pair = divmod(int(distances.argmax()), len(distances))
        return min(index_pair, key=lambda index: self.objects.class_scores[index, kind_index])

    @property
    def produce_objects(self) -> Detections:
        kind_indices = self.objects.class_scores.argmax(axis=1)
        return self.objects[kind_indices != self.kinds.index(NOT_PRODUCE)]

    @property
    def object_count(self) -> int:
        """At least 1. Of two nested boxes, such as a group and its part, only the better counts."""
        boxes = self.produce_objects.boxes
        areas = geometry.compute_area(boxes)
        min_intersections = NESTED_AREA_FRACTION * np.minimum.outer(areas, areas)
        is_nested = geometry.compute_intersection(boxes, boxes) > min_intersections
        return max(1, int((~np.tril(is_nested, -1).any(axis=1)).sum()))

    @property
    def boxes(self) -> tuple[Box, ...]:
        detections = self._detections
        return tuple(
            Box(self.kinds[scores.argmax()], float(objectness * scores.max()), tuple(box.tolist()))
            for box, objectness, scores in zip(
                detections.boxes, detections.objectness, detections.class_scores, strict=True
            )
        )

    def _classify_crop(self, image: RgbImage, xyxy: FloatArray) -> Classification:
        assert self.classifier is not None
        return self.classifier.classify_crop(image, xyxy)
