"""The scale's zero, and the limits on moving it automatically."""

from collections import deque

from kiosk.domain.weighing.limits import WeighingLimits
from kiosk.domain.weighing.stability import Point

NEAR_ZERO_E = 4
ZERO_RANGE_FRACTION, POWER_ON_ZERO_RANGE_FRACTION = 0.04, 0.2
"""Permitted zero offsets, as fractions of Max."""
DRIFT_WINDOW_S, MAX_WINDOW_DRIFT_E = 60.0, 5
"""A larger rise within the window is not drift, but a load that is added in very small steps."""
RESIDUE_TIMEOUT_S, ABANDONED_LOAD_TIMEOUT_S = 10.0, 60.0
"""Idle times after which a load below Min, or any load, is not added to the next weighing."""


def has_residual_load(
    limits: WeighingLimits, gross_g: float, previous_g: float, idle_s: float
) -> bool:
    """Return whether `gross_g` includes a load left from an earlier weighing.

    `previous_g` is the preceding stable weight, which was untouched for `idle_s`.
    """
    interval_g = float(limits.interval_g)
    min_gross_g = float(limits.min_g) - interval_g / 2
    if gross_g < previous_g - interval_g:
        return gross_g < min_gross_g
    is_addition = previous_g > interval_g and gross_g > previous_g + NEAR_ZERO_E * interval_g
    timeout_s = RESIDUE_TIMEOUT_S if previous_g < min_gross_g else ABANDONED_LOAD_TIMEOUT_S
    return is_addition and idle_s > timeout_s


class ZeroPoint:
    """`grams` is the level of the empty platter, measured from the calibrated zero."""

    def __init__(self, limits: WeighingLimits, grams: float) -> None:
        self.grams = grams
        self._limits = limits
        self._interval_g = float(limits.interval_g)
        self._power_on_g: float | None = None
        self._lowest_g = grams
        """The lowest zero since the last manual one."""
        self._residue_g = 0.0
        """Total of the residues that were zeroed and may still be on the platter."""
        self._recent_zeros: deque[Point] = deque()

    def is_in_range(self, level_g: float) -> bool:
        """Return whether `level_g` is within the range of both manual and automatic zeroing."""
        max_g = float(self._limits.max_g)
        offset_g = 0.0 if self._power_on_g is None else level_g - self._power_on_g
        return (
            abs(offset_g) <= ZERO_RANGE_FRACTION * max_g
            and abs(level_g) <= POWER_ON_ZERO_RANGE_FRACTION * max_g
        )

    def is_near(self, level_g: float) -> bool:
        """Return whether `level_g` is near the zero, or the zero before a residue was wiped off."""
        tolerance_g = NEAR_ZERO_E * self._interval_g
        is_near = -self._residue_g - tolerance_g <= level_g - self.grams <= tolerance_g
        return is_near and self.is_in_range(level_g)

    def can_absorb_residue(self, level_g: float) -> bool:
        """Return whether a zero at `level_g` keeps the total of zeroed residues within Min."""
        return self._compute_residue_g(level_g) <= float(self._limits.min_g)

    def set_level(self, level_g: float) -> None:
        if self._power_on_g is None:
            self._power_on_g = level_g
        self._residue_g = self._compute_residue_g(level_g)
        self._lowest_g = min(self._lowest_g, level_g)
        self.grams = level_g
        self._recent_zeros.clear()

    def clear_residue(self) -> None:
        """Declare the platter clean at the current zero."""
        self._lowest_g, self._residue_g = self.grams, 0.0

    def apply_drift(self, step_g: float, now: float) -> bool:
        """Move the zero by `step_g`; if it is rising too fast, undo the rise and return False."""
        recent_zeros = self._recent_zeros
        recent_zeros.append(Point(now, self.grams))
        while now - recent_zeros[0].seconds > DRIFT_WINDOW_S:
            recent_zeros.popleft()
        self.grams += step_g
        if self.grams - recent_zeros[0].grams <= MAX_WINDOW_DRIFT_E * self._interval_g:
            return True
        self.set_level(recent_zeros[0].grams)
        return False

    def _compute_residue_g(self, level_g: float) -> float:
        # A residue that dries is tracked as drift, so the rise above the lowest zero caps the sum.
        return max(min(self._residue_g + level_g - self.grams, level_g - self._lowest_g), 0.0)
