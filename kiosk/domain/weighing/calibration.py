"""Calibration values and their fitting: the load cell's zero and span, and the platter region."""

import math
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal
from itertools import pairwise
from statistics import fmean, median, stdev
from typing import Self

from kiosk.domain.weighing.adc import ADC_RANGE, Sample, WordValidator
from kiosk.domain.weighing.limits import WeighingLimits
from kiosk.util.errors import KioskError
from kiosk.util.message import Message

MAX_NOISE_COUNTS = 2000
"""Ten times the noise of a poor load cell, and therefore too high for any span."""
MIN_SPAN_COUNTS = 2000
MIN_SPAN_FRACTION = Decimal("0.05")
"""Minimum calibration weight, as a fraction of Max."""
MIN_REGION_PERCENT = 20
NOISE_HINT = Message("look for a draught, vibration, a loose wire or a poor supply").format()


class CalibrationError(KioskError):
    pass


@dataclass(frozen=True, slots=True)
class ScaleCalibration:
    """A load cell's zero, span and limits. The field names are stored in the calibration log."""

    zero_counts: float
    counts_per_gram: float
    max_g: Decimal = Decimal(5000)
    interval_g: Decimal = Decimal(2)

    def __post_init__(self) -> None:
        if not self.counts_per_gram or self.interval_g <= 0:
            raise ValueError(
                f"counts_per_gram={self.counts_per_gram:g} and interval_g={self.interval_g} "
                "cannot be zero"
            )
        limit_g = float(WeighingLimits.create("kg", self.max_g, self.interval_g).display_limit_g)
        limit_counts = self.zero_counts + limit_g * self.counts_per_gram
        min_counts, max_counts = ADC_RANGE
        if not all(min_counts < counts < max_counts for counts in (self.zero_counts, limit_counts)):
            raise ValueError(
                f"the ADC would saturate before Max with zero_counts={self.zero_counts:.0f}, "
                f"counts_per_gram={self.counts_per_gram:g} and max_g={self.max_g}"
            )

    def counts_to_grams(self, counts: float) -> float:
        return (counts - self.zero_counts) / self.counts_per_gram


@dataclass(frozen=True, slots=True)
class Region:
    """The platter's edges, in percent of the image size from the top left corner.

    The field names are stored in the calibration log.
    """

    left: float = 0
    top: float = 0
    right: float = 100
    bottom: float = 100

    def __post_init__(self) -> None:
        for start, end in ((self.left, self.right), (self.top, self.bottom)):
            if not 0 <= start <= end - MIN_REGION_PERCENT <= 100 - MIN_REGION_PERCENT:
                raise ValueError(
                    f"edges {start:g} and {end:g} must lie within 0 to 100, in order and at least "
                    f"{MIN_REGION_PERCENT} apart"
                )

    def __str__(self) -> str:
        return f"{self.left:g} {self.top:g} {self.right:g} {self.bottom:g}"

    @classmethod
    def parse(cls, text: str) -> Self:
        """Parse left, top, right and bottom from `text`; raise CalibrationError if invalid."""
        try:
            edges = [float(edge) for edge in re.split(r"[\s,;%]+", text) if edge]
        except ValueError:
            edges = []
        hint = "type left, top, right and bottom in percent, like 10 5 90 95"
        if len(edges) != 4:
            raise CalibrationError(f"{text!r} is not a region; {hint}")
        try:
            return cls(*edges)
        except ValueError as error:
            raise CalibrationError(f"invalid region {text!r}: {error}; {hint}") from error

    def to_pixels(self, width: int, height: int) -> tuple[int, int, int, int]:
        """Return (left, top, right, bottom) in an image of `width` by `height` pixels."""
        return (
            round(self.left * width / 100),
            round(self.top * height / 100),
            round(self.right * width / 100),
            round(self.bottom * height / 100),
        )


@dataclass(frozen=True, slots=True)
class Measurement:
    """Mean and standard deviation of a window of samples, excluding outliers."""

    counts: float
    noise_counts: float
    word_count: int
    rejected_word_count: int
    is_stable: bool

    @classmethod
    def from_samples(cls, samples: Sequence[Sample]) -> Self:
        """Raises CalibrationError if most words are invalid, as from a stuck or saturated ADC."""
        validator = WordValidator()
        results = [(sample.counts, validator.check_word(sample.counts)) for sample in samples]
        words = [counts for counts, fault in results if fault is None]
        if len(words) < max(len(samples) / 2, 4):
            fault_counts = Counter(fault for _, fault in results if fault)
            if not fault_counts:
                raise CalibrationError(
                    Message("too few samples ({sample_count}); try again").format(
                        sample_count=len(samples)
                    )
                )
            raise CalibrationError(str(fault_counts.most_common(1)[0][0]))
        median_counts = median(words)
        # First differences measure the noise alone, even while the level drifts.
        jitter_counts = max(median(abs(second - first) for first, second in pairwise(words)), 1)
        deviation_counts = max(median(abs(word - median_counts) for word in words), jitter_counts)
        inliers = [word for word in words if abs(word - median_counts) <= 8 * deviation_counts]
        midpoint = len(inliers) // 2
        drift_counts = abs(fmean(inliers[:midpoint]) - fmean(inliers[midpoint:]))
        is_stable = drift_counts <= 1.5 * jitter_counts and len(inliers) >= 0.75 * len(words)
        rejected_word_count = len(samples) - len(inliers)
        return cls(fmean(inliers), stdev(inliers), len(inliers), rejected_word_count, is_stable)

    @property
    def standard_error_counts(self) -> float:
        return self.noise_counts / math.sqrt(self.word_count)

    def is_distinct_from(self, other: "Measurement") -> bool:
        noise_counts = max(self.noise_counts, other.noise_counts)
        return abs(self.counts - other.counts) > max(MIN_SPAN_COUNTS, 20 * noise_counts)


ReferenceLoad = tuple[Decimal, Measurement]
"""A reference weight in grams, and its measurement."""


def compute_tolerance_g(grams: Decimal, limits: WeighingLimits) -> float:
    """Return the permitted error at `grams`: e, or 1.5 e above 2000 e, where linearity is worst."""
    return float(limits.interval_g) * (1 if grams <= 2000 * limits.interval_g else 1.5)


def check_span(zero: Measurement, load: Measurement) -> None:
    """Raise CalibrationError unless `load` differs significantly from `zero`."""
    if not load.is_distinct_from(zero):
        raise CalibrationError(
            Message(
                "the weight changed the reading by only {counts:.0f} counts; check "
                "that it is on the platter, that nothing props the platter up, and "
                "that the load cell's signal wires go to A+ and A-"
            ).format(counts=abs(load.counts - zero.counts))
        )


def fit_calibration(
    zero: Measurement, loads: Sequence[ReferenceLoad], limits: WeighingLimits
) -> ScaleCalibration:
    """Fit the least-squares line through `zero` to `loads`.

    Raises CalibrationError if the fit is not accurate enough for `limits`.
    """
    for _, load in loads:
        check_span(zero, load)
    spans = [(float(grams), load.counts - zero.counts) for grams, load in loads]
    slope = sum(grams * counts for grams, counts in spans) / sum(grams**2 for grams, _ in spans)
    for (reference_g, _), (grams, counts) in zip(loads, spans, strict=True):
        tolerance_g = compute_tolerance_g(reference_g, limits)
        if not slope or abs(counts / slope - grams) > tolerance_g:
            raise CalibrationError(
                Message(
                    "the weights do not agree: {grams:g} g is over {tolerance_g:g} g from "
                    "the fitted line; check what was typed, and that the platter touches "
                    "nothing under the heaviest"
                ).format(grams=grams, tolerance_g=tolerance_g)
            )
    _check_precision(zero, loads, abs(slope), limits)
    try:
        return ScaleCalibration(
            round(zero.counts, 1), round(slope, 5), limits.max_g, limits.interval_g
        )
    except ValueError as error:
        raise CalibrationError(
            Message("{error}; check the weight typed, or lower Max").format(error=error)
        ) from error


def _check_precision(
    zero: Measurement,
    loads: Sequence[ReferenceLoad],
    counts_per_gram: float,
    limits: WeighingLimits,
) -> None:
    interval_g = float(limits.interval_g)
    noise_g = max(zero.noise_counts, *(load.noise_counts for _, load in loads)) / counts_per_gram
    if noise_g > interval_g / 2:
        raise CalibrationError(
            Message(
                "the noise is {noise_g:.1f} g, too much for e = {interval_g:g} g; "
                "{noise_hint}, or choose a larger e"
            ).format(noise_g=noise_g, interval_g=interval_g, noise_hint=NOISE_HINT)
        )
    span_g, span_load = max(loads, key=lambda load: load[0])
    span_text, max_text = limits.format_weight(span_g), limits.format_weight(limits.max_g)
    if span_g > limits.display_limit_g:
        raise CalibrationError(
            Message("{span_text} is more than Max ({max_text}); check both").format(
                span_text=span_text, max_text=max_text
            )
        )
    error_counts = math.hypot(zero.standard_error_counts, span_load.standard_error_counts)
    error_at_max_g = error_counts / counts_per_gram * float(limits.max_g / span_g)
    if span_g < MIN_SPAN_FRACTION * limits.max_g or error_at_max_g > interval_g:
        raise CalibrationError(
            Message(
                "{span_text} is too small a span for a Max of {max_text}; use a "
                "heavier weight, ideally {half_max} or more"
            ).format(
                span_text=span_text,
                max_text=max_text,
                half_max=limits.format_weight(limits.max_g / 2),
            )
        )
