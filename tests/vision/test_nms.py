import numpy as np
import pytest

from kiosk.vision import geometry
from kiosk.vision.nms import NMS_FUNCTIONS, SIGMA, apply_hard_nms, apply_matrix_nms, apply_soft_nms

BASE_BOX, DUPLICATE_BOX, ADJACENT_BOX, DISTANT_BOX = (
    [0, 0, 10, 10],
    [0, 0, 10, 10.1],
    [5, 0, 15, 10],
    [50, 50, 60, 60],
)
BOXES = np.array([BASE_BOX, DUPLICATE_BOX, ADJACENT_BOX, DISTANT_BOX], np.float32)
IOUS, SCORES = geometry.compute_iou(BOXES, BOXES), np.array([0.9, 0.85, 0.8, 0.7], np.float32)


@pytest.mark.parametrize("apply_nms", [apply_soft_nms, apply_matrix_nms])
def test_soft_nms_decays_neighbor_and_drops_duplicate(apply_nms):
    decayed_score = 0.8 * np.exp(-((1 / 3) ** 2) / SIGMA)

    assert apply_nms(IOUS, SCORES, 0.3) == pytest.approx([0.9, 0, decayed_score, 0.7], abs=0.02)


def test_hard_nms_keeps_or_zeroes_scores():
    assert apply_hard_nms(IOUS, SCORES, 0.3) == pytest.approx([0.9, 0, 0.8, 0.7])


@pytest.mark.parametrize("apply_nms", NMS_FUNCTIONS.values())
def test_nms_accepts_empty_input(apply_nms):
    assert len(apply_nms(IOUS[:0, :0], SCORES[:0], 0.3)) == 0
