"""Combines class scores. Each function takes the arrays of one crop, or of a batch."""

import numpy as np

from kiosk.vision.images import FloatArray
from kiosk.vision.manifest import Thresholds
from kiosk.vision.session import compute_softmax

DETECTOR_SCORE_OFFSET = 0.005
"""Bounds the detector's log score, so that a confident error cannot override the classifier."""
EPSILON = 1e-6
MAX_TAUGHT_CANDIDATES = 5
"""Only the top kinds contribute evidence; hundreds of small terms would lower every score."""


def fuse_scores(
    classifier_log_probabilities: FloatArray,
    detector_scores: FloatArray,
    log_prior: FloatArray,
    thresholds: Thresholds,
) -> FloatArray:
    return compute_softmax(
        thresholds.classifier_weight * classifier_log_probabilities
        + thresholds.detector_weight * np.log(detector_scores + DETECTOR_SCORE_OFFSET)
        + thresholds.prior_weight * log_prior
    )


def add_taught_evidence(
    probabilities: FloatArray, similarity: FloatArray, thresholds: Thresholds
) -> FloatArray:
    """Add evidence that is exponential in `similarity` to `probabilities`, and renormalise.

    `similarity` and the result cover the model's kinds, followed by the shop's own.
    """
    model_kind_count = probabilities.shape[-1]
    prior = np.full_like(similarity, thresholds.taught_new_kind_prior)
    prior[..., :model_kind_count] = probabilities + EPSILON
    likelihood = np.exp(thresholds.taught_sharpness * (similarity - thresholds.taught_midpoint))
    evidence: FloatArray = likelihood * prior**thresholds.taught_prior_power
    evidence *= evidence >= np.sort(evidence)[..., -MAX_TAUGHT_CANDIDATES:][..., :1]
    evidence[..., :model_kind_count] += probabilities
    evidence /= evidence.sum(axis=-1, keepdims=True)
    return evidence
