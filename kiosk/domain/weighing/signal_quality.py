"""Detects a signal whose corrupt reads or gaps make its levels unreliable."""

from collections import deque
from collections.abc import Sequence
from typing import NamedTuple

from kiosk.domain.weighing.stability import JUMP_THRESHOLD_E, Level, Point

OUTLIER_THRESHOLD_E = 3
OUTLIER_MEMORY_S, SMALL_OUTLIER_MEMORY_S = 600.0, 30.0
"""A small outlier, one that passes the spike filter, may only be a knock on the counter."""
MIN_SUPPORT_COUNT = 8
"""Samples that a level needs once reads have been corrupt: more than a run of them would hold."""
SUPPORT_FRACTION = 0.7
"""A supporting sample is within this fraction of the way to a load that could mimic the level."""
CONFIRMATION_WINDOW_S, CONFIRMATION_FRACTION = 1.5, 0.8
"""A level without that support needs this fraction of the window's samples: 12 of 15 at 10 Hz."""

RATE_WINDOW_S = 3.0
MIN_POINT_COUNT, MIN_SETTLING_POINT_COUNT = 9, 20
"""Points in `RATE_WINDOW_S` that are needed to detect motion, and to be sure of finding a level."""


class _Outlier(NamedTuple):
    grams: float
    true_g: float
    """The value of the neighbouring samples."""
    is_shifted: bool
    expires_at: float


class OutlierMonitor:
    """Watches the unfiltered samples, because a run of corrupt reads passes the spike filter.

    A corrupt read is a constant, the true value plus an offset, or the true word shifted by one
    bit. Isolated outliers show which of these occur.
    """

    def __init__(self, interval_g: float, calibrated_zero_g: float) -> None:
        """`calibrated_zero_g` is the calibration's `zero_counts / counts_per_gram`."""
        self._threshold_g = OUTLIER_THRESHOLD_E * interval_g
        self._interval_g = interval_g
        self._calibrated_zero_g = calibrated_zero_g
        self._samples: deque[Point] = deque(maxlen=512)
        self._outliers: deque[_Outlier] = deque(maxlen=64)

    def add_sample(self, sample: Point) -> None:
        """Record `sample`, and any one or two samples that it shows to be outliers."""
        samples = self._samples
        samples.append(sample)
        for run_length in (1, 2):
            if len(samples) < run_length + 3:
                return
            neighbours_g = [
                samples[index].grams for index in (-run_length - 3, -run_length - 2, -1)
            ]
            run = [samples[-2 - offset] for offset in range(run_length)]
            if max(neighbours_g) - min(neighbours_g) <= self._interval_g and not any(
                self._is_close(point.grams, sample.grams) for point in run
            ):
                self._outliers.extend(self._create_outlier(point, sample.grams) for point in run)

    def is_level_confirmed(self, level: Level) -> bool:
        """Return whether `level` has more support than a run of corrupt reads could give it."""
        now = self._samples[-1].seconds
        outliers = [outlier for outlier in self._outliers if now < outlier.expires_at]
        if not outliers:
            return True
        if self._compute_agreement(level, now - CONFIRMATION_WINDOW_S) >= CONFIRMATION_FRACTION:
            return True
        # Within a corrupt run, the true reads look like offset errors, and must not support it.
        earlier_outliers = [
            outlier
            for outlier in outliers
            if outlier.is_shifted or not self._is_close(outlier.true_g, level.grams)
        ]
        window_g = [grams for at_s, grams in self._samples if at_s >= now - CONFIRMATION_WINDOW_S]
        if any(self._is_corruption(level.grams, grams, earlier_outliers) for grams in window_g):
            return False
        tolerance_g = SUPPORT_FRACTION * min(
            abs(self._compute_source(level.grams, outlier) - level.grams) for outlier in outliers
        )
        support_count = 0
        for _, grams in reversed(self._samples):
            if abs(grams - level.grams) <= tolerance_g:
                support_count += 1
            elif not self._is_corruption(grams, level.grams, earlier_outliers):
                break
        return support_count >= MIN_SUPPORT_COUNT

    def _create_outlier(self, point: Point, true_g: float) -> _Outlier:
        is_small = abs(point.grams - true_g) <= JUMP_THRESHOLD_E * self._interval_g
        expires_at = point.seconds + (SMALL_OUTLIER_MEMORY_S if is_small else OUTLIER_MEMORY_S)
        is_shifted = self._is_close(point.grams, 2 * true_g + self._calibrated_zero_g)
        return _Outlier(point.grams, true_g, is_shifted, expires_at)

    def _compute_source(self, read_g: float, outlier: _Outlier) -> float:
        """Return the true value that `outlier`'s shift or offset would turn into `read_g`."""
        if outlier.is_shifted:
            return (read_g - self._calibrated_zero_g) / 2
        return read_g - (outlier.grams - outlier.true_g)

    def _is_corruption(self, read_g: float, true_g: float, outliers: list[_Outlier]) -> bool:
        """Return whether one of the errors in `outliers` turns `true_g` into `read_g`."""
        return any(
            self._is_close(read_g, outlier.grams)
            or self._is_close(true_g, self._compute_source(read_g, outlier))
            for outlier in outliers
        )

    def _compute_agreement(self, level: Level, started_at: float) -> float:
        """Return the fraction of the samples since `started_at` that are close to `level`."""
        window_g = [grams for at_s, grams in self._samples if at_s >= started_at]
        return sum(self._is_close(grams, level.grams) for grams in window_g) / len(window_g)

    def _is_close(self, first_g: float, second_g: float) -> bool:
        return abs(first_g - second_g) <= self._threshold_g


def is_signal_sparse(points: Sequence[Point], min_point_count: int) -> bool:
    """Return whether the last `RATE_WINDOW_S` of `points` has fewer than `min_point_count`."""
    started_at = points[-1].seconds - RATE_WINDOW_S
    return points[-min(min_point_count, len(points))].seconds < started_at
