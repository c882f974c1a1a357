"""Converts a certified scale's reports to scale events. A weight is used unaltered or refused."""

from dataclasses import dataclass
from decimal import Decimal
from math import inf

from kiosk.domain.device_faults import DeviceFault, FaultCode
from kiosk.domain.weighing.events import (
    Empty,
    Fault,
    FaultReason,
    Loaded,
    Reading,
    ScaleEvent,
    Stable,
)
from kiosk.domain.weighing.limits import GRAMS_PER_UNIT, WeighingLimits
from kiosk.domain.weighing.state_machine import SIGNAL_TIMEOUT_S
from kiosk.domain.weighing.zero import has_residual_load


@dataclass(frozen=True, slots=True)
class Weight:
    """A weight that the scale reports as stable, in the scale's own unit."""

    value: Decimal
    unit: str
    is_net: bool = False

    @property
    def grams(self) -> Decimal:
        return Decimal(f"{(self.value * GRAMS_PER_UNIT[self.unit]).normalize():f}")

    def __str__(self) -> str:
        return f"{self.value:f} {self.unit}"


Report = Weight | Loaded | Fault
"""One response of a scale. Loaded means motion."""

MOTION = Loaded()
OVERLOAD = Fault(FaultReason.OVERLOAD, DeviceFault(FaultCode.CERTIFIED_OVERLOAD))
NEEDS_ZERO = Fault(FaultReason.NEEDS_ZERO, DeviceFault(FaultCode.CERTIFIED_NEEDS_ZERO))
INTERNAL_ERROR = Fault(FaultReason.SENSOR, DeviceFault(FaultCode.CERTIFIED_INTERNAL_ERROR))


def create_link_fault(code: FaultCode, **parameters: object) -> Fault:
    """Return the fault for a request that got no usable response."""
    return Fault(FaultReason.NO_SIGNAL, DeviceFault(code, parameters))


def check_range(weight: Weight, limits: WeighingLimits) -> Fault | None:
    """Return a fault if `weight` is negative or above Max + 9 e."""
    if weight.grams < 0:
        return NEEDS_ZERO
    if weight.grams > limits.display_limit_g:
        parameters = {"max_weight": limits.format_weight(limits.max_g)}
        return Fault(FaultReason.OVERLOAD, DeviceFault(FaultCode.CERTIFIED_ABOVE_MAX, parameters))
    return None


def check_saleable(weight: Weight, limits: WeighingLimits) -> Fault | None:
    """Return a fault unless the screen can show `weight` exactly, and with no hidden tare."""
    if fault := check_range(weight, limits):
        return fault
    if weight.is_net:
        return Fault(FaultReason.NEEDS_ZERO, DeviceFault(FaultCode.CERTIFIED_TARE_ACTIVE))
    if limits.round_gross(weight.grams) != weight.grams:
        parameters = {"weight": str(weight), "interval": limits.format_weight(limits.interval_g)}
        return Fault(FaultReason.SENSOR, DeviceFault(FaultCode.CERTIFIED_UNIT_MISMATCH, parameters))
    return None


class CertifiedStateMachine:
    """Call `process_report` with the result of every request, including the failed ones."""

    def __init__(self, limits: WeighingLimits) -> None:
        self._limits = limits
        self.state: Loaded | Stable | Empty | Fault | None = None
        self._responded_at = -inf
        self._blocking_code: FaultCode | None = FaultCode.ZERO_NOT_ESTABLISHED
        """The reason for which an empty platter is required before weighing, if one is."""
        self._baseline_g = Decimal(0)
        """The last stable weight, which the scale reported from `_baseline_at` to `_moved_at`."""
        self._baseline_at = self._moved_at = 0.0

    def process_report(self, report: Report, now: float) -> list[ScaleEvent]:
        previous_state, self.state = self.state, self._compute_state(report, now)
        if self.state is None or self.state == previous_state:
            return []
        if isinstance(self.state, Stable):
            # The load can change between two requests, with no report of motion.
            motion = [] if isinstance(previous_state, Loaded) else [MOTION]
            return [*motion, Reading(self.state.grams), self.state]
        return [Reading(Decimal(0)), self.state] if isinstance(self.state, Empty) else [self.state]

    def _compute_state(self, report: Report, now: float) -> Loaded | Stable | Empty | Fault | None:
        if not (isinstance(report, Fault) and report.reason is FaultReason.NO_SIGNAL):
            self._responded_at = now
        elif now - self._responded_at < SIGNAL_TIMEOUT_S:
            # One failed request withdraws the weight, but is not yet a fault.
            return MOTION if isinstance(self.state, Stable) else self.state
        if isinstance(report, Weight):
            report = check_saleable(report, self._limits) or report
        if isinstance(report, Fault):
            if report.reason is FaultReason.NEEDS_ZERO:
                self._blocking_code = FaultCode.ZERO_NOT_ESTABLISHED
            return report
        if isinstance(report, Loaded):
            return self.state if self._blocking_code else report
        self._update_baseline(report.grams, now)
        if self._blocking_code:
            return Fault(FaultReason.CLEAR_PLATTER, DeviceFault(self._blocking_code))
        return Stable(report.grams, now) if report.grams else Empty()

    def _update_baseline(self, grams: Decimal, now: float) -> None:
        idle_s = self._moved_at - self._baseline_at
        if not grams:
            self._blocking_code = None
        elif has_residual_load(self._limits, float(grams), float(self._baseline_g), idle_s):
            self._blocking_code = self._blocking_code or FaultCode.RESIDUAL_LOAD
        if grams != self._baseline_g:
            self._baseline_g, self._baseline_at = grams, now
        self._moved_at = now
