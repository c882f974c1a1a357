"""Predicts the final weight from a platter's oscillation, before the oscillation has decayed.

An untouched platter is a damped oscillator. At any frequency, each point's offset from equilibrium
is a fixed linear combination of the previous two: an AR(2) process. A hand on the platter does not
fit that model.
"""

from collections.abc import Sequence
from itertools import pairwise, takewhile
from statistics import fmean

from kiosk.domain.weighing.stability import Level, Point

SETTLING_BAND_FRACTION = 0.1
"""A load within this fraction of its full weight has been released, or is about to be."""
MIN_POINT_COUNT, MAX_POINT_COUNT = 6, 11
MIN_DECAY_RATIO, MAX_DECAY_RATIO = 0.14, 0.6
"""Amplitude ratio over two points. Lower decays too fast to verify; higher may be vibration."""
MAX_LAG1_COEFFICIENT = -0.2
"""A larger coefficient means a slower oscillation, which resembles hand tremor."""
MAX_ESTIMATE_SPREAD_E, MAX_FINAL_OFFSET_E, ABRUPT_STOP_E = 0.1, 0.6, 2


def select_settling_points(points: Sequence[Point], previous_level_g: float) -> list[Point]:
    """Return the trailing points within the settling band of a load added to `previous_level_g`.

    The result is empty if the weight decreased.
    """
    latest_g = points[-1].grams
    band_g = SETTLING_BAND_FRACTION * (latest_g - previous_level_g)
    newest_first = takewhile(lambda point: abs(point.grams - latest_g) < band_g, reversed(points))
    return list(newest_first)[::-1]


def predict_level(settling_points: list[Point], interval_g: float) -> Level | None:
    """Return the equilibrium if `settling_points` fit a single damped oscillation, else None."""
    # The first point may include the end of the loading ramp.
    return _estimate_equilibrium(settling_points, interval_g) or _estimate_equilibrium(
        settling_points[1:], interval_g
    )


def has_abrupt_stop(settling_points: list[Point], level: Level, interval_g: float) -> bool:
    """Return whether the last settling point before `level` is over `ABRUPT_STOP_E` from it."""
    earlier_g = [point.grams for point in settling_points if point.seconds < level.started_at]
    return len(earlier_g) > 1 and abs(earlier_g[-1] - level.grams) > ABRUPT_STOP_E * interval_g


def _estimate_equilibrium(points: list[Point], interval_g: float) -> Level | None:
    if not MIN_POINT_COUNT <= len(points) <= MAX_POINT_COUNT or not _is_evenly_spaced(points):
        return None
    values_g = [point.grams for point in points]
    if (coefficients := _fit_ar2_coefficients(values_g)) is None:
        return None
    lag1, lag2 = coefficients
    if lag1 > MAX_LAG1_COEFFICIENT or not MIN_DECAY_RATIO < -lag2 < MAX_DECAY_RATIO:
        return None
    estimates_g = [
        (third - lag1 * second - lag2 * first) / (1 - lag1 - lag2)
        for first, second, third in zip(values_g, values_g[1:], values_g[2:], strict=False)
    ]
    equilibrium_g, spread_g = fmean(estimates_g), max(estimates_g) - min(estimates_g)
    # The spread caused by noise grows with the number of points.
    max_spread_g = MAX_ESTIMATE_SPREAD_E * interval_g * (1 + 0.4 * (len(points) - MIN_POINT_COUNT))
    has_oscillated = min(values_g) + interval_g < equilibrium_g < max(values_g) - interval_g
    has_decayed = all(
        abs(grams - equilibrium_g) < MAX_FINAL_OFFSET_E * interval_g for grams in values_g[-2:]
    )
    if spread_g < max_spread_g and has_oscillated and has_decayed:
        return Level(equilibrium_g, points[-3].seconds, spread_g)
    return None


def _is_evenly_spaced(points: list[Point]) -> bool:
    gaps_s = [second.seconds - first.seconds for first, second in pairwise(points)]
    return max(gaps_s) < 1.2 * min(gaps_s)


def _fit_ar2_coefficients(values_g: list[float]) -> tuple[float, float] | None:
    """Return the lag-1 and lag-2 coefficients, or None if the system is singular.

    The least-squares fit uses first differences, in which the unknown equilibrium cancels.
    """
    differences = [second - first for first, second in pairwise(values_g)]
    lag2, lag1, targets = differences[:-2], differences[1:-1], differences[2:]
    lag1_energy, lag2_energy = _sum_products(lag1, lag1), _sum_products(lag2, lag2)
    cross_term = _sum_products(lag1, lag2)
    determinant = lag1_energy * lag2_energy - cross_term**2
    if determinant <= 0:
        return None
    lag1_projection, lag2_projection = _sum_products(lag1, targets), _sum_products(lag2, targets)
    return (
        (lag1_projection * lag2_energy - lag2_projection * cross_term) / determinant,
        (lag2_projection * lag1_energy - lag1_projection * cross_term) / determinant,
    )


def _sum_products(first: list[float], second: list[float]) -> float:
    return sum(left * right for left, right in zip(first, second, strict=True))
