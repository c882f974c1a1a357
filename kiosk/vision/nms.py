"""Non-maximum suppression.

Each function takes the IoU matrix and scores of boxes sorted by descending score, and returns the
updated scores.
"""

from collections.abc import Callable

import numpy as np

from kiosk.vision.architecture import NmsMethod
from kiosk.vision.images import FloatArray

SIGMA = 0.25
HARD_NMS_IOU = 0.45


def apply_soft_nms(ious: FloatArray, scores: FloatArray, min_score: float) -> FloatArray:
    """Gaussian Soft-NMS (Bodla et al., 2017): overlap lowers a score, so adjacent objects stay."""
    return _suppress_greedily(_compute_gaussian_decay(ious), scores, min_score)


def apply_hard_nms(ious: FloatArray, scores: FloatArray, min_score: float) -> FloatArray:
    return _suppress_greedily((ious <= HARD_NMS_IOU).astype(np.float32), scores, min_score)


def apply_matrix_nms(ious: FloatArray, scores: FloatArray, min_score: float) -> FloatArray:
    """Matrix NMS (Wang et al., 2020): each decay is divided by the suppressing box's own decay."""
    decay = _compute_gaussian_decay(np.triu(ious, 1))
    compensation = decay.min(axis=0, initial=1)
    updated_scores: FloatArray = scores * (decay / compensation[:, None]).min(axis=0, initial=1)
    return updated_scores


NMS_FUNCTIONS: dict[NmsMethod, Callable[[FloatArray, FloatArray, float], FloatArray]] = {
    NmsMethod.SOFT: apply_soft_nms,
    NmsMethod.HARD: apply_hard_nms,
    NmsMethod.MATRIX: apply_matrix_nms,
}


def _compute_gaussian_decay(ious: FloatArray) -> FloatArray:
    decay: FloatArray = np.exp(-np.square(ious) / SIGMA)
    return decay


def _suppress_greedily(decay: FloatArray, scores: FloatArray, min_score: float) -> FloatArray:
    pending_scores, final_scores = scores.copy(), np.zeros_like(scores)
    while pending_scores.max(initial=-1) >= min_score:
        best_index = pending_scores.argmax()
        final_scores[best_index] = pending_scores[best_index]
        pending_scores *= decay[best_index]
        pending_scores[best_index] = -1
    return final_scores
