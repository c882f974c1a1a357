"""Object detection: runs the detector network, then NMS and box voting."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from kiosk.vision import geometry
from kiosk.vision.architecture import NmsMethod
from kiosk.vision.images import FloatArray, RgbImage
from kiosk.vision.nms import NMS_FUNCTIONS
from kiosk.vision.session import compute_softmax

MIN_OBJECTNESS = 0.35
MAX_PROPOSALS = 200
MAX_OBJECTS = 40
BOX_VOTING_IOU = 0.6


@dataclass(frozen=True)
class Detections:
    """Objects by descending `objectness`, with `boxes` in the input image's pixels."""

    boxes: FloatArray
    objectness: FloatArray
    class_scores: FloatArray
    """One row per object, with a probability for each of the model's kinds."""

    def __len__(self) -> int:
        return len(self.boxes)

    def __getitem__(self, mask: NDArray[np.bool_]) -> "Detections":
        return Detections(self.boxes[mask], self.objectness[mask], self.class_scores[mask])


class Detector:
    def __init__(
        self,
        network: Callable[[RgbImage], Sequence[FloatArray]],
        input_size: int,
        nms_method: NmsMethod = NmsMethod.SOFT,
    ) -> None:
        self._network = network
        self._input_size = input_size
        self._apply_nms = NMS_FUNCTIONS[nms_method]

    def detect_objects(self, image: RgbImage, min_objectness: float = MIN_OBJECTNESS) -> Detections:
        batch = geometry.letterbox_image(image, self._input_size)[None]
        boxes, objectness, logits = self._network(batch)
        proposal_indices = np.flatnonzero(objectness >= min_objectness)
        proposal_indices = proposal_indices[np.argsort(-objectness[proposal_indices])]
        proposal_indices = proposal_indices[:MAX_PROPOSALS]
        boxes, objectness = boxes[proposal_indices], objectness[proposal_indices]
        class_scores = compute_softmax(logits[proposal_indices])
        # NMS is class-agnostic, so that an object with two plausible kinds is counted once.
        ious = geometry.compute_iou(boxes, boxes)
        scores = self._apply_nms(ious, objectness, min_objectness)
        object_count = min(MAX_OBJECTS, np.count_nonzero(scores >= min_objectness))
        object_indices = np.argsort(-scores)[:object_count]
        # Box voting: an object's box and class scores are averaged over its proposals.
        weights = (ious[object_indices] > BOX_VOTING_IOU) * objectness
        weights /= weights.sum(axis=1, keepdims=True).clip(min=1e-9)
        image_boxes = weights @ boxes * (max(image.shape[:2]) / self._input_size)
        image_boxes = image_boxes.clip(0, np.tile(geometry.get_image_box(image)[2:], 2))
        detections = Detections(image_boxes, scores[object_indices], weights @ class_scores)
        return detections[geometry.compute_area(image_boxes) > 0]
