"""Calibration from command-line options, with no prompts. Progress goes to standard error."""

import sys
from dataclasses import dataclass

from kiosk.app.scale.probe import borrow_load_cell, wait_for_new_load, wait_for_stable_measurement
from kiosk.cli.calibration.target import CalibrationTarget
from kiosk.domain.weighing.calibration import Region, ScaleCalibration, fit_calibration
from kiosk.domain.weighing.limits import parse_weight
from kiosk.storage.calibration_log import CalibrationEntry
from kiosk.util.errors import KioskError

LOAD_TIMEOUT_S = 60


@dataclass(frozen=True, slots=True)
class CalibrationOptions:
    weights: list[str]
    zero_counts: float | None = None
    counts_per_gram: float | None = None
    capacity: str | None = None
    interval: str | None = None
    region: str | None = None

    @property
    def has_counts(self) -> bool:
        return self.zero_counts is not None or self.counts_per_gram is not None

    @property
    def devices(self) -> set[str]:
        """The subset of "scale" and "camera" that these options calibrate."""
        flags = {"scale": self.weights or self.has_counts, "camera": self.region is not None}
        return {device for device, is_selected in flags.items() if is_selected}


def run_calibration(target: CalibrationTarget, options: CalibrationOptions) -> CalibrationEntry:
    region = None if options.region is None else Region.parse(options.region)
    units = target.settings.units
    if "scale" not in options.devices:
        if options.capacity or options.interval:
            raise KioskError("--max and --interval apply to a scale calibration; add --weight")
        return target.log.append_entry(region=region)
    if options.has_counts:
        calibration = _build_calibration(target, options)
        return target.log.append_entry(calibration, region, units, "typed in")
    with borrow_load_cell(target.data_directory, target.load_cell):
        note = f"by {', '.join(options.weights)}, with no check weighing"
        return target.log.append_entry(_measure_calibration(target, options), region, units, note)


def _build_calibration(target: CalibrationTarget, options: CalibrationOptions) -> ScaleCalibration:
    if options.zero_counts is None or options.counts_per_gram is None or options.weights:
        raise KioskError("give either --weight, or both --zero-counts and --counts-per-gram")
    limits = target.resolve_limits(options.capacity, options.interval)
    try:
        return ScaleCalibration(
            options.zero_counts, options.counts_per_gram, limits.max_g, limits.interval_g
        )
    except ValueError as error:
        raise KioskError(f"{error}; check the values against `kiosk calibrate --log`") from error


def _measure_calibration(
    target: CalibrationTarget, options: CalibrationOptions
) -> ScaleCalibration:
    limits = target.resolve_limits(options.capacity, options.interval)
    weights_g = list(dict.fromkeys(map(parse_weight, options.weights)))
    print("Measuring the empty platter.", file=sys.stderr)
    measurements = [wait_for_stable_measurement(target.stream_samples())]
    for grams in weights_g:
        print(f"Now make the load {limits.format_weight(grams)}.", file=sys.stderr)
        target.simulate_load(grams)
        measurement = wait_for_new_load(target.stream_samples(), measurements, LOAD_TIMEOUT_S)
        measurements.append(measurement)
    loads = list(zip(weights_g, measurements[1:], strict=True))
    return fit_calibration(measurements[0], loads, limits)
