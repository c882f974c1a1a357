"""End-to-end recognition metrics of an exported model on labelled images."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from kiosk.domain.kinds import get_root_kind
from kiosk.domain.recognition import HAND, NOT_PRODUCE, Recognition, Verdict
from kiosk.training.data.annotations import LabeledImage

NON_PRODUCE_KINDS = frozenset({HAND, NOT_PRODUCE})


@dataclass(frozen=True)
class Prediction:
    image: LabeledImage
    recognition: Recognition
    accepts_children: bool = True
    """Whether a child of `label` is correct, as datasets often file mandarins under `orange`."""

    @property
    def label(self) -> str:
        """The image's kind; `mixed` if it has several, or `none` if it has no produce."""
        if self.image.kinds <= NON_PRODUCE_KINDS:
            return Verdict.NONE
        return min(self.image.kinds) if len(self.image.kinds) == 1 else Verdict.MIXED

    @property
    def is_single_kind(self) -> bool:
        return self.label not in (Verdict.NONE, Verdict.MIXED)

    @property
    def ranked_kinds(self) -> list[str]:
        """The candidates, best first, with each accepted child of `label` renamed to it."""
        kinds = [candidate.kind for candidate in self.recognition.candidates] or [Verdict.NONE]
        return [
            self.label if self.accepts_children and get_root_kind(kind) == self.label else kind
            for kind in kinds
        ]

    def is_in_top(self, rank: int) -> bool:
        return self.is_correct or self.label in self.ranked_kinds[:rank]

    @property
    def is_correct(self) -> bool:
        """Whether `label` is the top-1 kind or, if it is `mixed` or `none`, the verdict."""
        if self.is_single_kind:
            return self.ranked_kinds[0] == self.label
        return self.recognition.verdict == self.label

    @property
    def is_certain(self) -> bool:
        return self.recognition.verdict is Verdict.CERTAIN

    @property
    def top_score(self) -> float:
        return next((candidate.score for candidate in self.recognition.candidates), 0.0)


@dataclass(frozen=True)
class Metrics:
    """Every field but `image_count` is a fraction from 0 to 1."""

    image_count: int
    top1_accuracy: float
    top3_accuracy: float
    top6_accuracy: float
    certain_rate: float
    certain_precision: float | None
    """The accuracy of the `certain` verdicts, or None if there are none."""
    mixed_rate: float


def compute_metrics(predictions: Sequence[Prediction]) -> Metrics:
    certain_results = [prediction.is_correct for prediction in predictions if prediction.is_certain]
    return Metrics(
        image_count=len(predictions),
        top1_accuracy=_compute_rate(prediction.is_correct for prediction in predictions),
        top3_accuracy=_compute_rate(prediction.is_in_top(3) for prediction in predictions),
        top6_accuracy=_compute_rate(prediction.is_in_top(6) for prediction in predictions),
        certain_rate=len(certain_results) / len(predictions),
        certain_precision=_compute_rate(certain_results) if certain_results else None,
        mixed_rate=_compute_rate(
            prediction.recognition.verdict is Verdict.MIXED for prediction in predictions
        ),
    )


def compute_grouped_metrics(
    predictions: Iterable[Prediction], key: Callable[[Prediction], str]
) -> dict[str, Metrics]:
    """Return the metrics for each value of `key`, in sorted order."""
    groups = defaultdict(list)
    for prediction in predictions:
        groups[key(prediction)].append(prediction)
    return {name: compute_metrics(groups[name]) for name in sorted(groups)}


def compute_coverage_curve(predictions: Sequence[Prediction]) -> list[tuple[float, float]]:
    """Return (coverage, precision) points for single-kind images, by decreasing top score."""
    sorted_predictions = sorted(
        (prediction for prediction in predictions if prediction.is_single_kind),
        key=lambda prediction: -prediction.top_score,
    )
    counts = np.arange(1, len(sorted_predictions) + 1)
    precision = np.cumsum([prediction.is_correct for prediction in sorted_predictions]) / counts
    coverage = counts / len(sorted_predictions)
    return list(zip(coverage.tolist(), precision.tolist(), strict=True))


def _compute_rate(flags: Iterable[bool]) -> float:
    return float(np.mean(list(flags)))
