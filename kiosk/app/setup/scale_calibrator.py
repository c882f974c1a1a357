"""The steps of a load cell's calibration and of its check weighing, without any prompts."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from decimal import Decimal
from enum import StrEnum
from typing import NamedTuple

from kiosk.app.scale.probe import wait_for_stable_measurement
from kiosk.domain.weighing.adc import Sample
from kiosk.domain.weighing.calibration import (
    CalibrationError,
    Measurement,
    ReferenceLoad,
    ScaleCalibration,
    check_span,
    compute_tolerance_g,
    fit_calibration,
)
from kiosk.domain.weighing.limits import WeighingLimits
from kiosk.util.errors import KioskError
from kiosk.util.message import Message

MIN_CHECK_FRACTION = Decimal("0.2")
"""Minimum check weight, as a fraction of Max. Below it, a wrong span can be within tolerance."""


class Position(StrEnum):
    """The positions of the check weight on the platter, in order."""

    MIDDLE = "middle"
    FRONT_LEFT = "front left"
    BACK_LEFT = "back left"
    BACK_RIGHT = "back right"
    FRONT_RIGHT = "front right"


class CheckReading(NamedTuple):
    measured_g: float
    error_g: float


class CalibrationResult(NamedTuple):
    calibration: ScaleCalibration
    note: str
    """The note for the calibration log."""


class ScaleCalibrator:
    """Each `measure_` and `check_` method blocks until the load is stable.

    They raise CalibrationError on failure, and may be repeated. A full calibration is
    `measure_zero`, `measure_reference`, `fit_span`, `check_zero`, `check_position` and
    `build_result`; a check weighing is `measure_zero` and `check_existing_span`.
    """

    def __init__(self, stream_samples: Callable[[], Iterator[Sample]]) -> None:
        self._stream_samples = stream_samples
        self._zero: Measurement | None = None
        self._loads: list[ReferenceLoad] = []
        self._fit: tuple[ScaleCalibration, WeighingLimits] | None = None
        self._zero_error_g = 0.0
        self._errors_g: dict[Position, float] = {}

    def format_reading(self, counts: float) -> str:
        """Format a live sample as raw counts, counts from zero, or grams once the span is known."""
        if self._fit:
            return f"{self._fit[0].counts_to_grams(counts):z.1f} g"
        counts_text = f"{counts - self._zero.counts:+.0f}" if self._zero else f"{counts:.0f}"
        return Message("{reading} counts", context="converter").format(reading=counts_text)

    def measure_zero(self) -> Measurement:
        self._zero = self._measure_load()
        self.clear_references()
        return self._zero

    def clear_references(self) -> None:
        self._loads, self._fit = [], None

    def measure_reference(self, grams: Decimal) -> None:
        assert self._zero
        measurement = self._measure_load()
        check_span(self._zero, measurement)
        self._loads.append((grams, measurement))

    def fit_span(self, limits: WeighingLimits) -> ScaleCalibration:
        assert self._zero
        calibration = fit_calibration(self._zero, self._loads, limits)
        self._fit, self._errors_g = (calibration, limits), {}
        return calibration

    def check_zero(self) -> CheckReading:
        hint = Message(
            "check that the platter rubs on nothing, and let the cell warm up for ten minutes"
        ).format()
        reading = self._check_load(Decimal(0), 0, hint)
        self._zero_error_g = reading.error_g
        return reading

    def check_position(self, grams: Decimal, position: Position) -> CheckReading:
        if position is Position.MIDDLE:
            hint = Message("check both weights against what was typed").format()
        else:
            hint = Message(
                "tighten the cell's bolts and level the platter, or fit a single-point cell"
            ).format()
        reading = self._check_load(grams, self._zero_error_g, hint)
        self._errors_g[position] = reading.error_g
        return reading

    def build_result(self) -> CalibrationResult:
        assert self._fit and len(self._errors_g) == len(Position)
        calibration, limits = self._fit
        weights_text = ", ".join(limits.format_weight(grams) for grams, _ in self._loads)
        max_error_g = max(self._errors_g.values(), key=abs)
        note = f"by {weights_text}, worst check {max_error_g:+z.1f} g"
        return CalibrationResult(calibration, note)

    def adopt_span(self, calibration: ScaleCalibration, limits: WeighingLimits) -> None:
        """Combine the span of `calibration` with the measured zero, for `check_existing_span`."""
        assert self._zero
        try:
            self._fit = replace(calibration, zero_counts=self._zero.counts), limits
        except ValueError as error:
            raise CalibrationError(
                Message("{error}; calibrate the scale").format(error=error)
            ) from error

    def check_existing_span(self, grams: Decimal) -> tuple[CheckReading, CalibrationResult]:
        assert self._zero and self._fit
        calibration, limits = self._fit
        measurement = self._measure_load()
        check_span(self._zero, measurement)
        hint = Message(
            "check the weight typed; if it is right, run `kiosk calibrate scale`"
        ).format()
        measured_g = calibration.counts_to_grams(measurement.counts)
        reading = _check_tolerance(measured_g, grams, limits, hint)
        # The fit also applies a full calibration's noise and zero checks to this load cell.
        zero_counts = fit_calibration(self._zero, [(grams, measurement)], limits).zero_counts
        weight_text = limits.format_weight(grams)
        note = f"span kept, checked by {weight_text}, error {reading.error_g:+z.1f} g"
        return reading, CalibrationResult(replace(calibration, zero_counts=zero_counts), note)

    def _check_load(self, grams: Decimal, zero_g: float, hint: str) -> CheckReading:
        assert self._fit
        calibration, limits = self._fit
        measured_g = calibration.counts_to_grams(self._measure_load().counts) - zero_g
        return _check_tolerance(measured_g, grams, limits, hint)

    def _measure_load(self) -> Measurement:
        return wait_for_stable_measurement(self._stream_samples())


def validate_check_weight(grams: Decimal, limits: WeighingLimits) -> Decimal:
    """Return `grams`; raise KioskError if it is too light or too heavy to verify a span."""
    min_g = MIN_CHECK_FRACTION * limits.max_g
    if not min_g <= grams <= limits.max_g:
        raise KioskError(
            Message(
                "{weight} is out of range; use a weight of {min_weight} to {max_weight}"
            ).format(
                weight=limits.format_weight(grams),
                min_weight=limits.format_weight(min_g),
                max_weight=limits.format_weight(limits.max_g),
            )
        )
    return grams


def _check_tolerance(
    measured_g: float, expected_g: Decimal, limits: WeighingLimits, hint: str
) -> CheckReading:
    error_g, tolerance_g = measured_g - float(expected_g), compute_tolerance_g(expected_g, limits)
    if abs(error_g) > tolerance_g:
        raise CalibrationError(
            Message(
                "it reads {measured_g:z.1f} g, and the error of {error_g:+z.1f} g "
                "exceeds the tolerance of {tolerance_g:g} g; {hint}"
            ).format(measured_g=measured_g, error_g=error_g, tolerance_g=tolerance_g, hint=hint)
        )
    return CheckReading(measured_g, error_g)
