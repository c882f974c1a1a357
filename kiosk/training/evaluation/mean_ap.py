"""Mean average precision at IoU 0.5, computed by pycocotools."""

import contextlib
import io
from collections.abc import Collection, Iterable, Sequence
from typing import Any

from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

from kiosk.training.data.samples import Sample
from kiosk.vision.detector import Detector
from kiosk.vision.geometry import compute_area
from kiosk.vision.images import FloatArray

MIN_OBJECTNESS = 0.01
MIN_SCORE = 0.001

CocoAnnotation = dict[str, Any]


def compute_mean_ap(
    detector: Detector,
    detector_kinds: Sequence[str],
    samples: Iterable[Sample],
    evaluated_kinds: Collection[str] | None = None,
) -> float:
    """Return mAP@0.5 over the kinds that have boxes in `samples`.

    `evaluated_kinds`, if given, restricts those kinds. One that is not in `detector_kinds` has an
    average precision of 0.
    """
    category_ids = {kind: index for index, kind in enumerate(detector_kinds)}
    ground_truth, predictions, image_count = [], [], 0
    for image_count, sample in enumerate(samples, 1):
        for annotation, box in zip(sample.objects, sample.boxes, strict=True):
            category_id = category_ids.setdefault(annotation.kind, len(category_ids))
            ground_truth.append(_build_annotation(image_count, category_id, box))
        detections = detector.detect_objects(sample.image, MIN_OBJECTNESS)
        box_scores = detections.objectness[:, None] * detections.class_scores
        for box, scores in zip(detections.boxes, box_scores, strict=True):
            predictions += [
                _build_annotation(image_count, int(index), box) | {"score": float(scores[index])}
                for index in (scores >= MIN_SCORE).nonzero()[0]
            ]
    annotated_ids = {annotation["category_id"] for annotation in ground_truth}
    evaluated_ids = [
        category_id
        for kind, category_id in category_ids.items()
        if category_id in annotated_ids and (not evaluated_kinds or kind in evaluated_kinds)
    ]
    with contextlib.redirect_stdout(io.StringIO()):
        evaluator = COCOeval(
            _build_coco(image_count, evaluated_ids, ground_truth),
            _build_coco(image_count, evaluated_ids, predictions),
            "bbox",
        )
        evaluator.params.iouThrs = evaluator.params.iouThrs[:1]
        evaluator.params.areaRng = evaluator.params.areaRng[:1]
        evaluator.evaluate()
        evaluator.accumulate()
    precision = evaluator.eval["precision"][..., -1]
    return float(precision[precision >= 0].mean())


def _build_annotation(image_id: int, category_id: int, xyxy: FloatArray) -> CocoAnnotation:
    return {
        "image_id": image_id,
        "category_id": category_id,
        "bbox": [*xyxy[:2].tolist(), *(xyxy[2:] - xyxy[:2]).tolist()],
        "area": float(compute_area(xyxy)),
        "iscrowd": 0,
    }


def _build_coco(
    image_count: int, category_ids: list[int], annotations: list[CocoAnnotation]
) -> COCO:
    coco = COCO()
    coco.dataset = {
        "images": [{"id": image_id} for image_id in range(1, image_count + 1)],
        "categories": [{"id": category_id} for category_id in category_ids],
        "annotations": [
            annotation | {"id": annotation_id}
            for annotation_id, annotation in enumerate(annotations, 1)
        ],
    }
    coco.createIndex()
    return coco
