"""Converts timestamped ADC counts to scale events: motion, zero tracking, creep and faults."""

from dataclasses import dataclass
from decimal import Decimal
from math import inf

from kiosk.domain.device_faults import DeviceFault, FaultCode
from kiosk.domain.weighing.adc import Sample, WordValidator
from kiosk.domain.weighing.events import (
    Empty,
    Fault,
    FaultReason,
    Loaded,
    Reading,
    ScaleEvent,
    Stable,
)
from kiosk.domain.weighing.limits import WeighingLimits
from kiosk.domain.weighing.settling import has_abrupt_stop, predict_level, select_settling_points
from kiosk.domain.weighing.signal_quality import (
    MIN_POINT_COUNT,
    MIN_SETTLING_POINT_COUNT,
    RATE_WINDOW_S,
    OutlierMonitor,
    is_signal_sparse,
)
from kiosk.domain.weighing.stability import (
    Level,
    OnsetDetector,
    Point,
    SpikeFilter,
    StabilityDetector,
)
from kiosk.domain.weighing.zero import (
    NEAR_ZERO_E,
    ZERO_RANGE_FRACTION,
    ZeroPoint,
    has_residual_load,
)
from kiosk.util.errors import KioskError
from kiosk.util.message import Message

SIGNAL_TIMEOUT_S = 1.0
LONG_OUTAGE_S = 3.0
"""After a longer gap in valid samples, weighing resumes only from an empty platter."""

SHORT_HOLD_S, MEDIUM_HOLD_S, LONG_HOLD_S = 0.26, 0.36, 1.2
"""Required durations of stability: 4, 5 and 13 samples at 10 Hz, with a margin for jitter."""
MAX_PLACEMENT_S = 1.15
RINGING_S = 1.5
"""For this long after settling, a small change is treated as residual oscillation."""

CHANGE_THRESHOLD_E = 0.75
TRACKING_RATE_E_PER_S = 0.2
CREEP_LIMIT_E = 10
NEGATIVE_OFFSET_TIMEOUT_S = 2.0
"""Time after which an empty platter that reads below zero is zeroed."""


@dataclass(slots=True)
class _Baseline:
    """The most recent stable gross weight."""

    grams: float
    started_at: float
    creep_g: float = 0.0
    new_zero_g: float | None = None
    """The level at which this baseline set a new zero, which ringing may have offset."""


class WeighingStateMachine:
    """Call `process_sample` for every sample, and `check_timeout` when a read returns none.

    Levels and `zero_g` are grams from the calibrated zero; gross weights are grams above `zero_g`.
    """

    def __init__(
        self,
        limits: WeighingLimits,
        zero_counts: float,
        counts_per_gram: float,
        last_zero_g: float = 0.0,
    ) -> None:
        self.limits = limits
        self._zero = ZeroPoint(limits, last_zero_g)
        self.state: Loaded | Stable | Empty | Fault | None = None
        self._zero_counts = zero_counts
        self._counts_per_gram = counts_per_gram
        self._interval_g = float(limits.interval_g)
        self._min_gross_g = float(limits.min_g) - self._interval_g / 2
        self._word_validator = WordValidator()
        self._onset_detector = OnsetDetector()
        self._outlier_monitor = OutlierMonitor(self._interval_g, zero_counts / counts_per_gram)
        self._word_fault: DeviceFault | None = None
        self._last_sample_at: float | None = None
        self._displayed_g: Decimal | None = None
        self._pending_events: list[ScaleEvent] = []
        self._baseline: _Baseline | None = None
        """None while an empty platter is required before weighing can start or resume."""
        self._motion_started_at = 0.0
        self._reset_filters()

    @property
    def zero_g(self) -> float:
        return self._zero.grams

    @property
    def has_onset(self) -> bool:
        """Whether a load is probably arriving; true one or two samples before `Loaded`."""
        return self._onset_detector.has_onset

    @property
    def signal_deadline(self) -> float | None:
        """Time at which a lack of valid samples becomes a fault; None before the first sample."""
        return None if self._last_sample_at is None else self._last_sample_at + SIGNAL_TIMEOUT_S

    def process_sample(self, sample: Sample) -> list[ScaleEvent]:
        if self._last_sample_at is None:
            self._last_sample_at = sample.seconds
        self._detect_signal_loss(sample.seconds)
        self._word_fault = self._word_validator.check_word(sample.counts)
        if not self._word_fault:
            self._last_sample_at = sample.seconds
            grams = (sample.counts - self._zero_counts) / self._counts_per_gram
            self._outlier_monitor.add_sample(Point(sample.seconds, grams))
            for point in self._spike_filter.filter_point(Point(sample.seconds, grams)):
                if self._stability.add_point(point):
                    self._update_state(point.seconds)
            self._update_live_reading()
            self._onset_detector.update(
                sample.seconds,
                is_empty=isinstance(self.state, Empty),
                is_above_zero=grams - self.zero_g > NEAR_ZERO_E * self._interval_g,
            )
        return self._drain_events()

    def check_timeout(self, seconds: float) -> list[ScaleEvent]:
        """Return a Fault event if `seconds` has reached `signal_deadline`."""
        self._detect_signal_loss(seconds)
        return self._drain_events()

    def set_zero(self) -> list[ScaleEvent]:
        """Make the current level the zero.

        Raises KioskError if the signal is unstable or the level is outside the zero range.
        """
        level = self._stability.find_level(LONG_HOLD_S) if self._stability.points else None
        if level is None or not self._is_confirmed(level):
            raise KioskError(
                Message(
                    "the scale is not still; leave the platter alone, then zero it again"
                ).format()
            )
        if not self._zero.is_in_range(level.grams):
            raise KioskError(
                Message(
                    "the scale is too far from its zero; empty the platter and check that it is "
                    "seated, or run `kiosk calibrate`"
                ).format()
            )
        self._enter_empty(level.grams, self._stability.points[-1].seconds)
        self._zero.clear_residue()
        return self._drain_events()

    def _detect_signal_loss(self, now: float) -> None:
        if self._last_sample_at is None or now < self._last_sample_at + SIGNAL_TIMEOUT_S:
            return
        if self._word_fault:
            self._enter_fault(FaultReason.SENSOR, self._word_fault)
        else:
            self._enter_fault(FaultReason.NO_SIGNAL, DeviceFault(FaultCode.NO_SAMPLES))
        self._reset_filters()
        if now - self._last_sample_at > LONG_OUTAGE_S:
            self._baseline = None

    def _reset_filters(self) -> None:
        self._spike_filter = SpikeFilter(self._interval_g, float(self.limits.max_g))
        self._stability = StabilityDetector(self._interval_g)

    def _update_state(self, now: float) -> None:
        recent_gross_g = [point.grams - self.zero_g for point in list(self._stability.points)[-4:]]
        overload_g = float(self.limits.display_limit_g) + self._interval_g / 2
        if is_signal_sparse(self._stability.points, MIN_POINT_COUNT):
            self._enter_intermittent()
        elif len(recent_gross_g) == 4 and min(recent_gross_g) > overload_g:
            self._enter_overload()
        elif self._baseline and isinstance(self.state, Stable | Empty):
            self._monitor_baseline(self._baseline, recent_gross_g, now)
        elif level := self._find_new_level(now) or self._predict_level():
            self._accept_level(level, now)
        elif self._is_stalled(now):
            self._enter_intermittent()

    def _is_stalled(self, now: float) -> bool:
        """Return whether gaps in the signal have prevented a level for `RATE_WINDOW_S`."""
        return (
            not isinstance(self.state, Fault)
            and now - self._motion_started_at > RATE_WINDOW_S
            and is_signal_sparse(self._stability.points, MIN_SETTLING_POINT_COUNT)
        )

    def _is_confirmed(self, level: Level) -> bool:
        return self._outlier_monitor.is_level_confirmed(level)

    def _monitor_baseline(
        self, baseline: _Baseline, recent_gross_g: list[float], now: float
    ) -> None:
        """In the Stable or Empty state, detect motion or track drift."""
        is_empty = isinstance(self.state, Empty)
        tolerance_g = max(
            (NEAR_ZERO_E if is_empty else 1) * self._interval_g, 4 * self._stability.noise_g
        )
        if _is_motion([gross_g - baseline.grams for gross_g in recent_gross_g[-3:]], tolerance_g):
            self._enter_loaded(now)
        elif level := self._stability.find_level(SHORT_HOLD_S):
            drift_g = level.grams - self.zero_g - baseline.grams
            is_ringing = now - baseline.started_at < RINGING_S
            threshold_g = CHANGE_THRESHOLD_E * self._interval_g
            rise_g = level.grams - baseline.new_zero_g if baseline.new_zero_g is not None else inf
            if is_ringing and -2 * self._interval_g < rise_g <= threshold_g:
                self._zero.set_level(level.grams)
            elif abs(drift_g) <= threshold_g:
                self._track_drift(baseline, drift_g, now)
            elif not is_empty:
                self._enter_loaded(now)
            elif level := self._find_new_level(now):
                self._accept_level(level, now)

    def _find_new_level(self, now: float) -> Level | None:
        # A placement settles within a second. Longer motion may be a hand, which can pause.
        is_placement = self._baseline is None or now - self._motion_started_at < MAX_PLACEMENT_S
        level = self._stability.find_level(SHORT_HOLD_S if is_placement else MEDIUM_HOLD_S)
        if level and self._baseline:
            gross_g = level.grams - self.zero_g
            if 0.4 * self._interval_g < abs(gross_g - self._baseline.grams) < 8 * self._interval_g:
                # A change this small may be the peak of a slow oscillation.
                return self._stability.find_level(LONG_HOLD_S)
            rounding_error_g = abs(gross_g - float(self.limits.round_to_interval(gross_g)))
            if rounding_error_g + level.spread_g > 0.8 * self._interval_g:
                # Residual oscillation could round the weight to the wrong interval.
                return self._stability.find_level(MEDIUM_HOLD_S)
            if has_abrupt_stop(self._get_settling_points(), level, self._interval_g):
                # Free oscillation decays gradually; an abrupt stop may be a hand reversing.
                return self._stability.find_level(MEDIUM_HOLD_S)
        return level

    def _predict_level(self) -> Level | None:
        if self._stability.is_noisy:
            return None
        return predict_level(self._get_settling_points(), self._interval_g)

    def _get_settling_points(self) -> list[Point]:
        if self._baseline is None:
            return []
        return select_settling_points(self._stability.points, self.zero_g + self._baseline.grams)

    def _track_drift(self, baseline: _Baseline, drift_g: float, now: float) -> None:
        """Apply rate-limited warm-up drift and creep to the zero, leaving the gross unchanged."""
        elapsed_s = min(now - self._stability.points[-2].seconds, 0.2)
        max_rate = TRACKING_RATE_E_PER_S * self._interval_g
        step_g = max(-max_rate, min(drift_g, max_rate)) * elapsed_s
        if baseline.grams and now - baseline.started_at < RINGING_S:
            baseline.grams += step_g
            return
        baseline.creep_g += step_g
        if not self._zero.apply_drift(step_g, now):
            self._require_empty_platter(FaultCode.CREEP_LIMIT_EXCEEDED)
        elif isinstance(self.state, Stable):
            if abs(baseline.creep_g) > CREEP_LIMIT_E * self._interval_g:
                self._require_empty_platter(FaultCode.CREEP_LIMIT_EXCEEDED)
        elif not self._zero.is_in_range(self.zero_g + baseline.grams):
            self._require_zero(DeviceFault(FaultCode.ZERO_DRIFT, {"fraction": ZERO_RANGE_FRACTION}))
        elif baseline.grams < 0 and now - baseline.started_at > NEGATIVE_OFFSET_TIMEOUT_S:
            self._enter_empty(self.zero_g + baseline.grams, now)

    def _accept_level(self, level: Level, now: float) -> None:
        if not self._is_confirmed(level):
            return
        gross_g, baseline = level.grams - self.zero_g, self._baseline
        if self._zero.is_near(level.grams):
            self._accept_near_zero_level(level, now)
        elif gross_g <= NEAR_ZERO_E * self._interval_g:
            self._require_zero(DeviceFault(FaultCode.ZERO_OFFSET, {"gross_g": gross_g}))
        elif self.limits.round_to_interval(gross_g) > self.limits.display_limit_g:
            self._enter_overload()
        elif baseline is None:
            self._require_empty_platter(FaultCode.ZERO_NOT_ESTABLISHED)
        elif has_residual_load(
            self.limits, gross_g, baseline.grams, self._motion_started_at - baseline.started_at
        ):
            self._require_empty_platter(FaultCode.RESIDUAL_LOAD)
        else:
            self._update_baseline(baseline, level)
            self._enter_state(Stable(self.limits.round_to_interval(gross_g), level.started_at))

    def _accept_near_zero_level(self, level: Level, now: float) -> None:
        """Enter Empty. Only the residue of a weighing is zeroed, never an added load."""
        gross_g, baseline = level.grams - self.zero_g, self._baseline
        is_wiped = gross_g < -NEAR_ZERO_E * self._interval_g
        if baseline and abs(gross_g) <= CHANGE_THRESHOLD_E * self._interval_g:
            # The tracked zero is more accurate than a single level.
            self._enter_empty(self.zero_g, now)
        elif baseline and baseline.grams < self._min_gross_g and not is_wiped:
            # This may be the first of many small items, so it counts towards the next weight.
            self._update_baseline(baseline, level)
            self._enter_state(Empty())
        elif self._zero.can_absorb_residue(level.grams):
            self._enter_empty(level.grams, now)
        else:
            self._require_empty_platter(FaultCode.RESIDUAL_LOAD)

    def _update_baseline(self, baseline: _Baseline, level: Level) -> None:
        gross_g = level.grams - self.zero_g
        is_same_load = baseline.grams and abs(gross_g - baseline.grams) <= self._interval_g
        self._baseline = _Baseline(
            gross_g, baseline.started_at if is_same_load else level.started_at
        )

    def _enter_loaded(self, now: float) -> None:
        self._motion_started_at = now
        self._enter_state(Loaded())

    def _enter_empty(self, zero_g: float, now: float) -> None:
        self._baseline = _Baseline(0.0, now, new_zero_g=None if zero_g == self.zero_g else zero_g)
        self._zero.set_level(zero_g)
        self._enter_state(Empty())

    def _enter_intermittent(self) -> None:
        self._enter_fault(FaultReason.SENSOR, DeviceFault(FaultCode.SIGNAL_INTERMITTENT))

    def _enter_overload(self) -> None:
        limits = self.limits
        if self._baseline:
            now = self._stability.points[-1].seconds
            self._baseline = _Baseline(float(limits.display_limit_g), now)
        parameters = {"max_weight": limits.convert_to_units(limits.max_g), "units": limits.units}
        self._enter_fault(FaultReason.OVERLOAD, DeviceFault(FaultCode.OVERLOAD, parameters))

    def _require_empty_platter(self, code: FaultCode) -> None:
        self._baseline = None
        self._enter_fault(FaultReason.CLEAR_PLATTER, DeviceFault(code))

    def _require_zero(self, cause: DeviceFault) -> None:
        self._baseline = None
        self._enter_fault(FaultReason.NEEDS_ZERO, cause)

    def _enter_fault(self, reason: FaultReason, cause: DeviceFault) -> None:
        if not (isinstance(self.state, Fault) and self.state.reason is reason):
            self._displayed_g = None
            self._enter_state(Fault(reason, cause))

    def _enter_state(self, state: Loaded | Stable | Empty | Fault) -> None:
        if state == self.state:
            return
        self.state = state
        if isinstance(state, Stable | Empty):
            self._emit_reading(state.grams if isinstance(state, Stable) else Decimal(0))
        self._pending_events.append(state)

    def _update_live_reading(self) -> None:
        if isinstance(self.state, Loaded):
            gross_g = max(self._stability.points[-1].grams - self.zero_g, 0)
            rounded_g = self.limits.round_to_interval(gross_g)
            if rounded_g <= self.limits.display_limit_g:
                self._emit_reading(rounded_g)

    def _emit_reading(self, grams: Decimal) -> None:
        if grams != self._displayed_g:
            self._displayed_g = grams
            self._pending_events.append(Reading(grams))

    def _drain_events(self) -> list[ScaleEvent]:
        events, self._pending_events = self._pending_events, []
        return events


def _is_motion(offsets_g: list[float], tolerance_g: float) -> bool:
    """Return whether all offsets exceed `tolerance_g`, or the last two exceed it and diverge.

    Fewer points outside the tolerance may be a spike.
    """
    *_, previous_g, latest_g = offsets_g
    is_diverging = (
        previous_g * latest_g > 0 and tolerance_g < abs(previous_g) < abs(latest_g) - tolerance_g
    )
    return is_diverging or min(map(abs, offsets_g)) > tolerance_g
