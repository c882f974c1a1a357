"""Spike filtering, load-onset detection and stability detection on a signal in grams.

Constants that end in `_E` are multiples of the scale interval e.
"""

from collections import deque
from itertools import pairwise
from statistics import fmean, median
from typing import NamedTuple

BLOCK_S = 0.07
"""Samples closer together than this are averaged, so that every rate is processed as 10 Hz."""
JUMP_THRESHOLD_E = 25
CORRUPT_JUMP_E = 100
MAX_NOISE_RANGE_E = 12
"""A one-second window with a larger range is platter handling, and is not counted as noise."""
AVERAGING_WINDOW_S = 3.0
ONSET_SUPPRESSION_S = 60.0
"""Onsets are ignored for this long after a false one, so a noisy wire cannot keep causing them."""


class Point(NamedTuple):
    seconds: float
    grams: float


class Level(NamedTuple):
    """A stable value of the signal."""

    grams: float
    started_at: float
    spread_g: float
    """Range of the level's points, which bounds its residual oscillation."""


class SpikeFilter:
    """Buffers a jump until the following samples classify it as a load change or a spike."""

    def __init__(self, interval_g: float, max_g: float) -> None:
        self._interval_g = interval_g
        self._max_g = max_g
        self._accepted_g: deque[float] = deque(maxlen=3)
        self._buffered_points: list[Point] = []
        self._last_small_jump_at = float("-inf")

    def filter_point(self, point: Point) -> list[Point]:
        """Add `point` and return the points that are now accepted, oldest first."""
        points = [*self._buffered_points, point]
        jumps_g = (
            [grams - self._accepted_g[-1] for _, grams in points] if self._accepted_g else [0.0]
        )
        if abs(jumps_g[-1]) > JUMP_THRESHOLD_E * self._interval_g:
            # A spike lasts one or two samples, so a third sample confirms a load change.
            if len(jumps_g) < 3 and not self._is_ramp(jumps_g):
                self._buffered_points = points
                return []
        elif self._buffered_points and self._should_drop_jumps(jumps_g[:-1], point.seconds):
            points = [point]
        self._buffered_points = []
        self._accepted_g.extend(grams for _, grams in points)
        return points

    def _is_ramp(self, jumps_g: list[float]) -> bool:
        """Detect two large steps in one direction, so that the camera can start a sample early."""
        accepted_g, interval_g = self._accepted_g, self._interval_g
        if len(jumps_g) == 2:
            first_step_g, second_step_g = jumps_g[0], jumps_g[1] - jumps_g[0]
        elif len(accepted_g) == 3 and abs(accepted_g[1] - accepted_g[0]) < interval_g:
            first_step_g, second_step_g = accepted_g[2] - accepted_g[1], jumps_g[0]
        else:
            return False
        return (
            abs(first_step_g) > 2 * interval_g
            and JUMP_THRESHOLD_E * interval_g < abs(second_step_g) < self._max_g
            and first_step_g * second_step_g > 0
        )

    def _should_drop_jumps(self, jumps_g: list[float], now: float) -> bool:
        if min(map(abs, jumps_g)) > CORRUPT_JUMP_E * self._interval_g:
            return True
        # Repeated small jumps are vibration; dropping them would make the signal appear stable.
        is_isolated = now - self._last_small_jump_at > 1
        self._last_small_jump_at = now
        return is_isolated


class OnsetDetector:
    """Detects the first sample above zero on an empty platter, before a load is confirmed."""

    def __init__(self) -> None:
        self.has_onset = False
        self._is_onset_pending = False
        self._false_onset_at = float("-inf")

    def update(self, seconds: float, is_empty: bool, is_above_zero: bool) -> None:
        if is_empty and self._is_onset_pending and not is_above_zero:
            self._false_onset_at = seconds
        self._is_onset_pending = is_empty and is_above_zero
        self.has_onset = (
            self._is_onset_pending and seconds - self._false_onset_at > ONSET_SUPPRESSION_S
        )


class StabilityDetector:
    """Buffers the last few seconds of the signal, estimates its noise and finds stable levels."""

    def __init__(self, interval_g: float) -> None:
        self._interval_g = interval_g
        self.points: deque[Point] = deque(maxlen=64)
        self._block_g: list[float] = []
        self._noise_window: list[Point] = []
        self._noise_estimates_g = deque([interval_g / 8] * 3, maxlen=3)
        self.noise_g = interval_g / 8

    def add_point(self, point: Point) -> bool:
        """Add `point` to the current block; return True if that appended a mean to `points`."""
        self._block_g.append(point.grams)
        if self.points and point.seconds - self.points[-1].seconds < BLOCK_S:
            return False
        self.points.append(Point(point.seconds, fmean(self._block_g)))
        self._block_g = []
        self._update_noise(self.points[-1])
        return True

    @property
    def is_noisy(self) -> bool:
        return self.noise_g > 0.45 * self._interval_g

    def find_level(self, hold_s: float) -> Level | None:
        """Return the level at which the signal has been stable for `hold_s`, or None.

        A noisy signal must instead have a stable mean for `AVERAGING_WINDOW_S`.
        """
        if self.is_noisy:
            return self._find_averaged_level()
        return self._find_flat_level(hold_s) or self._find_averaged_level()

    def _find_flat_level(self, hold_s: float) -> Level | None:
        """Search backwards for a flat window. A longer window may hold more oscillation."""
        tolerance_g = min(self._interval_g / 3 + 2.5 * self.noise_g, self._interval_g)
        latest_point = self.points[-1]
        window_g: list[float] = []
        for point in reversed(self.points):
            window_g.append(point.grams)
            spread_g = max(window_g) - min(window_g)
            duration_s = latest_point.seconds - point.seconds
            if spread_g > 2 * self._interval_g or duration_s > hold_s + 0.6:
                break
            # Three points can agree by chance, so they suffice only if dropped words spaced them.
            has_enough_points = len(window_g) >= (3 if duration_s > 0.45 else 4)
            if has_enough_points and duration_s >= hold_s and spread_g <= tolerance_g:
                # The oldest point has the most residual oscillation, so it is excluded.
                return Level(fmean(window_g[:-1]), point.seconds, spread_g)
            if len(window_g) >= 5 and duration_s >= hold_s + 0.1:
                # Averaging adjacent points cancels oscillation at the Nyquist frequency.
                pair_means_g = [(first + second) / 2 for first, second in pairwise(window_g)]
                pair_spread_g = max(pair_means_g) - min(pair_means_g)
                if pair_spread_g <= tolerance_g:
                    return Level(fmean(pair_means_g[:3]), point.seconds, pair_spread_g)
        return None

    def _find_averaged_level(self) -> Level | None:
        """Average out steady vibration.

        The window's standard deviation must be at most e, and the means of its thirds must agree
        within e / 2.
        """
        started_at = self.points[-1].seconds - AVERAGING_WINDOW_S
        window_g = [point.grams for point in self.points if point.seconds > started_at]
        if self.points[0].seconds > started_at or len(window_g) < 20:
            return None
        mean_g, size = fmean(window_g), len(window_g) // 3
        segments = (window_g[:size], window_g[size:-size], window_g[-size:])
        segment_means_g = [fmean(segment) for segment in segments]
        variance = fmean([(grams - mean_g) ** 2 for grams in window_g])
        drift_g = max(segment_means_g) - min(segment_means_g)
        is_stable = variance <= self._interval_g**2 and drift_g <= self._interval_g / 2
        return Level(mean_g, started_at, 0) if is_stable else None

    def _update_noise(self, point: Point) -> None:
        self._noise_window.append(point)
        if point.seconds - self._noise_window[0].seconds < 0.85:
            return
        window_g = [grams for _, grams in self._noise_window]
        self._noise_window = []
        range_g = max(window_g) - min(window_g)
        if len(window_g) > 5 and range_g < MAX_NOISE_RANGE_E * self._interval_g:
            median_g = median(window_g)
            # The median absolute deviation, scaled to a standard deviation, ignores transients.
            deviation_g = median(abs(grams - median_g) for grams in window_g)
            self._noise_estimates_g.append(1.48 * deviation_g)
            self.noise_g = median(self._noise_estimates_g)
