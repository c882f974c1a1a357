"""Anchor sizes by k-means, with 1 - IoU as the distance."""

import numpy as np

from kiosk.vision.geometry import compute_iou
from kiosk.vision.images import FloatArray

ITERATION_COUNT = 100


def cluster_anchors(box_sizes: FloatArray, anchor_count: int) -> FloatArray:
    """Return `anchor_count` (width, height) centroids of `box_sizes`, by increasing area."""
    quantiles = (np.arange(anchor_count) + 0.5) / anchor_count
    anchors: FloatArray = _sort_by_area(box_sizes)[(quantiles * len(box_sizes)).astype(int)]
    for _ in range(ITERATION_COUNT):
        overlaps = compute_iou(_convert_to_xyxy(box_sizes), _convert_to_xyxy(anchors))
        cluster_indices = overlaps.argmax(axis=1)
        for index in np.unique(cluster_indices):
            anchors[index] = box_sizes[cluster_indices == index].mean(axis=0)
    return _sort_by_area(anchors)


def _sort_by_area(sizes: FloatArray) -> FloatArray:
    return np.asarray(sizes[sizes.prod(axis=1).argsort()])


def _convert_to_xyxy(sizes: FloatArray) -> FloatArray:
    return np.hstack([np.zeros_like(sizes), sizes])
