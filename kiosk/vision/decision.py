"""Decides a verdict over all kinds, then restricts the candidates to those on sale."""

import math
from dataclasses import dataclass

import numpy as np

from kiosk.domain.recognition import (
    CONFIDENT_SCORE,
    HAND,
    NOT_PRODUCE,
    Recognition,
    Verdict,
)
from kiosk.vision.class_index import UNTAUGHT_SIMILARITY, ClassIndex
from kiosk.vision.classifier import Classification
from kiosk.vision.fusion import add_taught_evidence, fuse_scores
from kiosk.vision.images import FloatArray
from kiosk.vision.inference import Inference
from kiosk.vision.manifest import Thresholds
from kiosk.vision.ranking import map_similarity_by_plu, rank_candidates

NO_PRODUCE_THRESHOLD = 0.8
MIN_FRACTION_OF_ROOT = 0.8
SECOND_CROP_THRESHOLD = 0.7
"""Top-1 probability below which a second crop is classified."""
NEUTRAL_PROTOTYPE_SIMILARITY = 0.6
"""The similarity to a kind's prototype that neither raises nor lowers the networks' confidence."""


@dataclass(frozen=True)
class Posterior:
    probabilities: FloatArray
    """One for each kind of the class index."""
    top_index: int
    """The most probable kind within the most probable root kind."""
    is_confident: bool
    """Whether the top-1 kind passes its threshold, ignoring `mixed_probability`."""
    mixed_probability: float


def decide_verdict(
    inference: Inference, class_index: ClassIndex, thresholds: Thresholds, model_checksum: str = ""
) -> Recognition:
    posterior = compute_posterior(inference, class_index, thresholds)
    probabilities, has_hand = posterior.probabilities, inference.has_hand
    top_index = posterior.top_index
    non_produce_indices = [class_index.kinds.index(kind) for kind in (HAND, NOT_PRODUCE)]
    is_empty = not len(inference.objects) and top_index in non_produce_indices
    if is_empty or probabilities[non_produce_indices].sum() >= NO_PRODUCE_THRESHOLD:
        return Recognition(
            Verdict.NONE, (), inference.boxes, has_hand=has_hand, model_checksum=model_checksum
        )
    top_kind, is_on_sale = class_index.kinds[top_index], class_index.on_sale_mask[top_index]
    embedding = inference.primary_classification.embedding if inference.classifier else None
    is_single_kind = posterior.mixed_probability < thresholds.mixed_unsure_probability
    excluded_plu_codes: frozenset[str] = frozenset()
    if posterior.mixed_probability >= thresholds.mixed_verdict_probability:
        verdict = Verdict.MIXED
    elif posterior.is_confident and is_single_kind and is_on_sale and not has_hand:
        verdict = Verdict.CERTAIN
        if embedding is not None and (varieties := class_index.get_variety_classifier(top_kind)):
            similarity_by_plu = map_similarity_by_plu(class_index.approved_gallery, embedding)
            excluded_plu_codes = varieties.find_excluded_plu_codes(similarity_by_plu, thresholds)
    else:
        verdict = Verdict.UNSURE
    certain_index = top_index if verdict is Verdict.CERTAIN else None
    candidates, product_scores = rank_candidates(
        class_index, probabilities, embedding, thresholds, certain_index
    )
    is_root_on_sale = class_index.sum_by_root(class_index.on_sale_mask.astype(np.float32))
    is_unsold = probabilities[top_index] >= CONFIDENT_SCORE and not is_root_on_sale[top_index]
    return Recognition(
        verdict,
        candidates,
        inference.boxes,
        unsold_kind=top_kind if is_unsold else None,
        count=inference.object_count,
        has_hand=has_hand,
        model_checksum=model_checksum,
        product_scores=product_scores,
        excluded_plu_codes=excluded_plu_codes,
        unidentified_plu_codes=class_index.unidentified_plu_codes,
    )


def compute_posterior(
    inference: Inference, class_index: ClassIndex, thresholds: Thresholds
) -> Posterior:
    """Classify one crop of a clear image, and never more than three."""
    if inference.classifier is None:
        return compute_detector_posterior(inference, class_index, thresholds)

    def compute_similarity(classification: Classification) -> FloatArray:
        gallery = class_index.approved_gallery
        return class_index.compute_similarity(gallery, classification.embedding)

    def fuse_with_detector(log_probabilities: FloatArray, scores: FloatArray) -> FloatArray:
        return fuse_scores(log_probabilities, scores, inference.log_prior, thresholds)

    def add_examples(scores: FloatArray, similarity: FloatArray) -> FloatArray:
        return add_taught_evidence(
            class_index.merge_unlisted_children(scores), similarity, thresholds
        )

    primary = inference.primary_classification
    similarity = compute_similarity(primary)
    network_scores = fuse_with_detector(primary.log_probabilities, inference.detector_scores)
    probabilities = add_examples(network_scores, similarity)
    if class_index.sum_by_root(probabilities).max() < SECOND_CROP_THRESHOLD:
        secondary = inference.secondary_classification
        log_probabilities = (primary.log_probabilities + secondary.log_probabilities) / 2
        network_scores = fuse_with_detector(log_probabilities, inference.detector_scores)
        probabilities = add_examples(network_scores, similarity)
    top_index = _find_top_index(probabilities, class_index)
    network_top_index = _find_top_index(network_scores, class_index)
    mixed_probability = primary.mixed_probability
    if (
        mixed_probability < thresholds.mixed_verdict_probability
        and (outlier_index := inference.find_outlier_object(network_top_index)) is not None
    ):
        outlier = inference.classify_object(outlier_index)
        detector_scores = inference.objects.class_scores[outlier_index]
        outlier_probabilities = add_examples(
            fuse_with_detector(outlier.log_probabilities, detector_scores),
            compute_similarity(outlier),
        )
        same_kind_indices = [top_index]
        # The networks' class for a taught product is a second kind only if the shop sells it.
        if not class_index.on_sale_mask[class_index.target_indices[network_top_index]]:
            same_kind_indices.append(network_top_index)
        root_indices = class_index.root_indices
        is_second_kind = ~np.isin(root_indices, root_indices[same_kind_indices])
        second_kind_scores = class_index.sum_by_root(outlier_probabilities)[is_second_kind]
        mixed_probability = max(mixed_probability, float(second_kind_scores.max()))
    is_confident = _is_confident(
        inference, class_index, thresholds, probabilities, network_scores, similarity
    )
    return Posterior(probabilities, top_index, is_confident, mixed_probability)


def _compute_confidence(
    probabilities: FloatArray, kind_index: int, class_index: ClassIndex
) -> float:
    """Return the probability of the root of the kind at `kind_index`, if that kind dominates it.

    Related kinds are never priced as each other, so some doubt between them is harmless.
    """
    probability = float(probabilities[kind_index])
    root_probability = float(class_index.sum_by_root(probabilities)[kind_index])
    is_dominant = probability >= MIN_FRACTION_OF_ROOT * root_probability
    return root_probability if is_dominant else probability


def _find_top_index(probabilities: FloatArray, class_index: ClassIndex) -> int:
    root_probabilities = class_index.sum_by_root(probabilities)
    return int((probabilities * (root_probabilities == root_probabilities.max())).argmax())


def _adjust_certain_threshold(
    inference: Inference, kind_index: int, thresholds: Thresholds
) -> float:
    """Return `certain_probability`, raised for a crop unlike the kind's training images.

    A softmax over known kinds can be confident about a kind that the model lacks.
    """
    threshold = thresholds.certain_probability
    excess = inference.compute_prototype_similarity(kind_index) - NEUTRAL_PROTOTYPE_SIMILARITY
    return threshold / (
        threshold + (1 - threshold) * math.exp(thresholds.prototype_weight * excess)
    )


def _is_confident(
    inference: Inference,
    class_index: ClassIndex,
    thresholds: Thresholds,
    probabilities: FloatArray,
    network_scores: FloatArray,
    similarity: FloatArray,
) -> bool:
    has_evidence = (
        inference.kinds[_find_top_index(network_scores, class_index)]
        not in inference.low_evidence_kinds
    )
    network_scores = class_index.merge_unlisted_children(network_scores)
    top_index = _find_top_index(probabilities, class_index)
    network_top_index = _find_top_index(network_scores, class_index)
    probability = _compute_confidence(probabilities, top_index, class_index)
    network_probability = _compute_confidence(network_scores, network_top_index, class_index)
    is_taught = similarity > UNTAUGHT_SIMILARITY
    if top_index == network_top_index:
        threshold = _adjust_certain_threshold(inference, network_top_index, thresholds)
        if has_evidence and network_probability >= threshold:
            return probability >= threshold
    elif (
        # Examples of one kind cannot rule out a probable kind on sale that has no examples.
        class_index.on_sale_mask[network_top_index]
        and not is_taught[network_top_index]
        and network_probability >= CONFIDENT_SCORE
    ):
        return False
    # With no detection the crop is the whole frame, whose embedding describes mostly the platter.
    return bool(
        len(inference.objects)
        and similarity[top_index] >= thresholds.taught_min_similarity
        and probability >= thresholds.taught_certain_probability
    )


def compute_detector_posterior(
    inference: Inference, class_index: ClassIndex, thresholds: Thresholds
) -> Posterior:
    probabilities = np.zeros(len(class_index.kinds), np.float32)
    detector_scores = inference.detector_scores
    if len(inference.objects):
        probabilities[: len(inference.kinds)] = class_index.merge_unlisted_children(detector_scores)
    else:
        probabilities[class_index.kinds.index(NOT_PRODUCE)] = 1
    top_index = _find_top_index(probabilities, class_index)
    if (outlier_index := inference.find_outlier_object(top_index)) is None:
        probability = _compute_confidence(probabilities, top_index, class_index)
        has_evidence = inference.kinds[detector_scores.argmax()] not in inference.low_evidence_kinds
        is_confident = has_evidence and probability >= thresholds.detector_certain_probability
        return Posterior(probabilities, top_index, is_confident, 0.0)
    other_scores = np.delete(inference.objects.class_scores[outlier_index], top_index)
    return Posterior(probabilities, top_index, False, float(other_scores.max()))
