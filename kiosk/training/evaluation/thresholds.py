"""Tunes a model's fusion weights and verdict thresholds on held-out images."""

from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray
from rich.progress import track

from kiosk.domain.catalogue import Catalogue
from kiosk.domain.kinds import get_root_kind
from kiosk.domain.recognition import HAND
from kiosk.training.augmentation.synthesis import SceneGenerator
from kiosk.training.data.annotations import LabeledImage
from kiosk.training.data.samples import load_sample
from kiosk.training.evaluation.metrics import NON_PRODUCE_KINDS
from kiosk.training.recipe import Recipe
from kiosk.vision.class_index import UNTAUGHT_SIMILARITY, ClassIndex
from kiosk.vision.decision import Posterior, compute_detector_posterior, compute_posterior
from kiosk.vision.fusion import EPSILON, add_taught_evidence, fuse_scores
from kiosk.vision.gallery import Gallery
from kiosk.vision.images import FloatArray
from kiosk.vision.inference import Inference
from kiosk.vision.manifest import Thresholds
from kiosk.vision.model import Model

TARGET_PRECISION = 0.995
MAX_UNKNOWN_AS_CERTAIN_RATE = 0.005
PROTOTYPE_WEIGHT = 10.0
MAX_OVERSAMPLING_FACTOR = 3
MIN_CASE_COUNT = 100
"""The fewest cases on which `TARGET_PRECISION` can be measured."""
MAX_MIXED_AS_CERTAIN_RATE = 0.005
MAX_SINGLE_AS_MIXED_RATE = 0.01
MAX_MIXED_SAMPLE_COUNT = 400
NO_LABEL = -1

EPISODE_COUNT = 120
QUERIES_PER_EPISODE = 150
MAX_TAUGHT_KIND_COUNT = 12
SUPPORT_SIZE = 5
RELABEL_PROBABILITY = 0.25
"""How often a model's kind is taught as a new one, which the networks confidently misclassify."""

_CANDIDATE_THRESHOLDS: list[float] = (1 - np.geomspace(0.2, 0.001, 40)).round(4).tolist()
_FUSION_SEARCH_SPACE = {
    "classifier_weight": [step / 20 for step in range(8, 31)],
    "detector_weight": [step / 20 for step in range(13)],
    "prior_weight": [step / 10 for step in range(5)],
}
_TEACHING_SEARCH_SPACE = {
    "taught_midpoint": [step / 50 for step in range(10, 48)],
    "taught_sharpness": [6.0, 8.0, 10.0, 12.0, 14.0, 17.0, 20.0, 24.0, 28.0, 34.0, 40.0],
    "taught_prior_power": [step / 10 for step in range(7)],
    "taught_new_kind_prior": [0.001, 0.01, 0.03, 0.1, 0.3, 1.0],
}

Labels = NDArray[np.intp]
PosteriorFunction = Callable[[Inference, ClassIndex, Thresholds], Posterior]

_POSTERIOR_FUNCTIONS: dict[str, PosteriorFunction] = {
    "certain_probability": compute_posterior,
    "detector_certain_probability": compute_detector_posterior,
}


@dataclass(frozen=True)
class ValidationCase:
    """One image's ground truth and the model's inference on it."""

    source: str
    kinds: frozenset[str]
    inference: Inference

    @property
    def label(self) -> int:
        """The class index, or `NO_LABEL` unless the image has exactly one known produce kind."""
        kind, model_kinds = min(self.kinds), self.inference.kinds
        has_label = len(self.kinds) == 1 and kind in model_kinds and kind not in NON_PRODUCE_KINDS
        return model_kinds.index(kind) if has_label else NO_LABEL

    @cached_property
    def label_mask(self) -> NDArray[np.bool_]:
        """True for the labelled kind and its children."""
        kinds = self.inference.kinds
        return np.array([bool({kind, get_root_kind(kind)} & self.kinds) for kind in kinds])


def tune_thresholds(
    model: Model, images: Sequence[LabeledImage], scene_generator: SceneGenerator, recipe: Recipe
) -> Thresholds:
    """Return thresholds tuned on `images`, or the defaults if too few of them are usable.

    `model` must not have been trained on `images`. `scene_generator` supplies mixed-kind scenes.
    """
    side_view_glob = recipe.held_out.side_views
    cases = [
        ValidationCase(image.source, image.kinds, model.run_inference(load_sample(image).image))
        for image in track(images, "Tuning thresholds")
        if not (side_view_glob and image.path.match(side_view_glob))
    ]
    if sum(case.label != NO_LABEL for case in cases) < MIN_CASE_COUNT:
        return Thresholds()
    rng = np.random.default_rng(recipe.seed)
    synthetic_samples = (
        scene_generator.generate_sample(rng, mixed_probability=1)
        for _ in range(min(MAX_MIXED_SAMPLE_COUNT, len(cases)))
    )
    mixed_inferences = [
        model.run_inference(sample.image)
        for sample in synthetic_samples
        if len(set(map(get_root_kind, sample.kinds - NON_PRODUCE_KINDS))) > 1
        and HAND not in sample.kinds
    ]
    return fit_thresholds(cases, mixed_inferences, rng)


def fit_thresholds(
    cases: Sequence[ValidationCase], mixed_inferences: Sequence[Inference], rng: Generator
) -> Thresholds:
    known_cases = balance_sources([case for case in cases if case.label != NO_LABEL])
    model_kinds = set(cases[0].inference.kinds)
    unknown_inferences = [case.inference for case in cases if not case.kinds & model_kinds]
    has_classifier = cases[0].inference.classifier is not None
    thresholds = Thresholds()
    if has_classifier:
        thresholds = tune_fusion_weights(Thresholds(prototype_weight=PROTOTYPE_WEIGHT), known_cases)
    thresholds = tune_certain_thresholds(thresholds, known_cases, unknown_inferences)
    thresholds = tune_mixed_thresholds(thresholds, known_cases, mixed_inferences)
    return tune_teaching_thresholds(thresholds, cases, rng) if has_classifier else thresholds


def balance_sources(cases: Sequence[ValidationCase]) -> list[ValidationCase]:
    """Oversample the smaller sources of `cases`, by at most `MAX_OVERSAMPLING_FACTOR`."""
    source_counts = Counter(case.source for case in cases)
    max_count = max(source_counts.values())
    return [
        case
        for case in cases
        for _ in range(min(MAX_OVERSAMPLING_FACTOR, round(max_count / source_counts[case.source])))
    ]


def tune_fusion_weights(thresholds: Thresholds, cases: Sequence[ValidationCase]) -> Thresholds:
    """Minimise the negative log-likelihood of single-kind `cases`, downweighting common kinds."""
    kind_counts = Counter(case.label for case in cases)
    weights = [kind_counts[case.label] ** -0.25 for case in cases]
    scores, label_masks = _stack_scores(cases), np.stack([case.label_mask for case in cases])

    def compute_loss(candidate: Thresholds) -> float:
        likelihoods = (fuse_scores(*scores, candidate) * label_masks).sum(axis=1)
        return float(np.average(-np.log(likelihoods + EPSILON), weights=weights))

    return _run_coordinate_descent(thresholds, _FUSION_SEARCH_SPACE, compute_loss)


def tune_certain_thresholds(
    thresholds: Thresholds,
    known_cases: Sequence[ValidationCase],
    unknown_inferences: Sequence[Inference],
) -> Thresholds:
    """Find the lowest thresholds that meet the targets for known and for unknown kinds.

    A kind with the right root counts as correct, since related kinds are offered together.
    """
    class_index = ClassIndex(known_cases[0].inference.kinds, Catalogue())
    root_indices = class_index.root_indices

    def meets_targets(compute: PosteriorFunction, candidate: Thresholds) -> bool:
        unknown_count = sum(
            compute(inference, class_index, candidate).is_confident
            for inference in unknown_inferences
        )
        if unknown_count > MAX_UNKNOWN_AS_CERTAIN_RATE * len(unknown_inferences):
            return False
        posteriors = (compute(case.inference, class_index, candidate) for case in known_cases)
        results = [
            root_indices[posterior.top_index] == root_indices[case.label]
            for case, posterior in zip(known_cases, posteriors, strict=True)
            if posterior.is_confident and class_index.on_sale_mask[posterior.top_index]
        ]
        return bool(sum(results) >= TARGET_PRECISION * len(results))

    for field_name, compute in _POSTERIOR_FUNCTIONS.items():
        for threshold in (*_CANDIDATE_THRESHOLDS, 1.0):
            thresholds = thresholds.model_copy(update={field_name: threshold})
            if meets_targets(compute, thresholds):
                break
    return thresholds


def tune_mixed_thresholds(
    thresholds: Thresholds,
    known_cases: Sequence[ValidationCase],
    mixed_inferences: Sequence[Inference],
) -> Thresholds:
    """Set the thresholds on the probability of two kinds, to meet the target error rates."""
    class_index = ClassIndex(known_cases[0].inference.kinds, Catalogue())
    thresholds = thresholds.model_copy(update={"mixed_verdict_probability": 1.0})
    single_kind_scores = [
        compute_posterior(case.inference, class_index, thresholds).mixed_probability
        for case in known_cases
    ]
    mixed_threshold = float(np.quantile(single_kind_scores, 1 - MAX_SINGLE_AS_MIXED_RATE))
    mixed_posteriors = (
        compute_posterior(inference, class_index, thresholds) for inference in mixed_inferences
    )
    mixed_scores = [
        posterior.mixed_probability if posterior.is_confident else 1.0
        for posterior in mixed_posteriors
    ]
    unsure_threshold = float(np.quantile(mixed_scores or [1.0], MAX_MIXED_AS_CERTAIN_RATE))
    return thresholds.model_copy(
        update={
            "mixed_verdict_probability": round(max(0.5, mixed_threshold), 3),
            "mixed_unsure_probability": round(min(0.2, max(0.05, unsure_threshold)), 3),
        }
    )


def tune_teaching_thresholds(
    thresholds: Thresholds, cases: Sequence[ValidationCase], rng: Generator
) -> Thresholds:
    """Tune the `taught_*` fields on few-shot episodes, each sampled from one source."""
    cases_by_source = defaultdict(list)
    for case in cases:
        if len(case.kinds) == 1:
            cases_by_source[case.source].append(case)
    sources = [
        group for group in cases_by_source.values() if len(_index_teachable_kinds(group)) > 1
    ]
    if not sources:
        return thresholds
    # A source with more kinds covers more confusions, so it is sampled more often.
    weights = np.sqrt([len(_index_teachable_kinds(source_cases)) for source_cases in sources])
    episodes = [
        _sample_episode(sources[index], thresholds, rng)
        for index in rng.choice(len(sources), EPISODE_COUNT, p=weights / weights.sum())
    ]
    network_scores, similarities, labels = map(np.concatenate, zip(*episodes, strict=True))
    has_label = labels != NO_LABEL

    def compute_loss(candidate: Thresholds) -> float:
        probabilities = add_taught_evidence(network_scores, similarities, candidate)
        return _compute_nll(probabilities[has_label], labels[has_label])

    thresholds = _run_coordinate_descent(thresholds, _TEACHING_SEARCH_SPACE, compute_loss)
    probabilities = add_taught_evidence(network_scores, similarities, thresholds)
    top_indices = probabilities.argmax(axis=1)
    is_taught = similarities[np.arange(len(top_indices)), top_indices] > UNTAUGHT_SIMILARITY
    certain_threshold = _find_precision_threshold(probabilities[is_taught], labels[is_taught])
    return thresholds.model_copy(update={"taught_certain_probability": certain_threshold})


def _index_teachable_kinds(cases: Sequence[ValidationCase]) -> dict[str, list[int]]:
    """Return the case indices of each produce kind that has enough for support and queries."""
    indices_by_kind = defaultdict(list)
    for index, case in enumerate(cases):
        if not case.kinds & NON_PRODUCE_KINDS:
            indices_by_kind[min(case.kinds)].append(index)
    return {
        kind: indices
        for kind, indices in indices_by_kind.items()
        if len(indices) >= 2 * SUPPORT_SIZE
    }


def _sample_episode(
    cases: Sequence[ValidationCase], thresholds: Thresholds, rng: Generator
) -> tuple[FloatArray, FloatArray, Labels]:
    """Teach random kinds, then return the fused scores, similarities and labels of the queries."""
    model_kinds = cases[0].inference.kinds
    indices_by_kind = _index_teachable_kinds(cases)
    taught_kind_count = rng.integers(1, min(len(indices_by_kind), MAX_TAUGHT_KIND_COUNT) + 1)
    support_indices = {
        str(kind): _sample_support_indices(indices_by_kind[kind], rng)
        for kind in rng.permutation([*indices_by_kind])[:taught_kind_count]
    }
    class_indices = {kind: index for index, kind in enumerate(model_kinds)}
    for offset, kind in enumerate(support_indices):
        if kind not in model_kinds or rng.random() < RELABEL_PROBABILITY:
            class_indices[kind] = len(model_kinds) + offset
    query_indices = np.setdiff1d(np.arange(len(cases)), [*support_indices.values()])
    queries = [cases[index] for index in rng.permutation(query_indices)[:QUERIES_PER_EPISODE]]
    gallery = Gallery(
        {
            kind: [cases[index].inference.primary_classification.embedding for index in indices]
            for kind, indices in support_indices.items()
        }
    )
    class_count = len(model_kinds) + MAX_TAUGHT_KIND_COUNT
    similarities = np.full((len(queries), class_count), UNTAUGHT_SIMILARITY, np.float32)
    embeddings = np.stack([query.inference.primary_classification.embedding for query in queries])
    taught_columns = [class_indices[kind] for kind in support_indices]
    similarities[:, taught_columns] = gallery.compute_similarity(embeddings)
    labels = np.array([class_indices.get(min(query.kinds), NO_LABEL) for query in queries])
    return fuse_scores(*_stack_scores(queries), thresholds), similarities, labels


def _sample_support_indices(indices: list[int], rng: Generator) -> list[int]:
    """Return random indices or, half the time, consecutive ones, which show the same object."""
    if rng.random() < 0.5:
        return [indices[position] for position in rng.permutation(len(indices))[:SUPPORT_SIZE]]
    start = rng.integers(len(indices) - SUPPORT_SIZE + 1)
    return indices[start : start + SUPPORT_SIZE]


def _stack_scores(cases: Sequence[ValidationCase]) -> tuple[FloatArray, FloatArray, FloatArray]:
    """Return the array arguments of `fuse_scores` for a batch of `cases`."""
    return (
        np.stack([case.inference.primary_classification.log_probabilities for case in cases]),
        np.stack([case.inference.detector_scores for case in cases]),
        cases[0].inference.log_prior,
    )


def _run_coordinate_descent(
    thresholds: Thresholds,
    search_space: Mapping[str, Sequence[float]],
    compute_loss: Callable[[Thresholds], float],
) -> Thresholds:
    for _ in range(4):
        for field_name, values in search_space.items():
            candidates = [thresholds.model_copy(update={field_name: value}) for value in values]
            thresholds = min(candidates, key=compute_loss)
    return thresholds


def _compute_nll(probabilities: FloatArray, labels: Labels) -> float:
    return float(-np.log(probabilities[np.arange(len(labels)), labels] + EPSILON).mean())


def _find_precision_threshold(probabilities: FloatArray, labels: Labels) -> float:
    """Return the lowest top-1 probability threshold that reaches `TARGET_PRECISION`, or 1."""
    top_scores, is_correct = probabilities.max(axis=1), probabilities.argmax(axis=1) == labels
    for threshold in _CANDIDATE_THRESHOLDS:
        is_accepted = top_scores >= threshold
        if is_accepted.any() and is_correct[is_accepted].mean() >= TARGET_PRECISION:
            return threshold
    return 1.0
