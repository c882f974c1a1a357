"""Interactive calibration. It uses line-based prompts, which work over SSH, and saves only once."""

import select
import sys
from collections.abc import Callable
from contextlib import nullcontext
from decimal import Decimal
from functools import partial
from typing import TypeVar

from kiosk.app.camera.probe import borrow_camera, save_preview
from kiosk.app.scale.probe import borrow_load_cell
from kiosk.app.setup.scale_calibrator import (
    CalibrationResult,
    CheckReading,
    Position,
    ScaleCalibrator,
    validate_check_weight,
)
from kiosk.cli.calibration.target import CalibrationTarget
from kiosk.domain.weighing.calibration import CalibrationError, Region, ScaleCalibration
from kiosk.domain.weighing.limits import WeighingLimits, parse_weight
from kiosk.storage.calibration_log import CalibrationEntry
from kiosk.util.errors import KioskError

_PLACE_WEIGHT_INSTRUCTION = "Put that weight alone in the middle"

T = TypeVar("T")


def run_calibration(
    target: CalibrationTarget,
    capacity: str | None = None,
    interval: str | None = None,
    *,
    include_scale: bool = True,
    include_camera: bool = True,
) -> CalibrationEntry:
    """Calibrate and append one log entry. `capacity` and `interval` are the prompts' defaults."""
    default_limits = target.resolve_limits(capacity, interval)
    print("Nothing is saved until the end, and Ctrl-C keeps the old calibration.")
    if target.is_simulated:
        print("This is practice: the weights that you name put themselves on the platter.")
    # Hold the scale's lock until the save, so that no sale uses the old calibration meanwhile.
    scale_context = borrow_load_cell(target.data_directory, target.load_cell)
    with scale_context if include_scale else nullcontext():
        calibration, note = (
            _ScaleWizard(target).calibrate_scale(default_limits) if include_scale else (None, "")
        )
        region = _calibrate_camera(target, is_optional=include_scale) if include_camera else None
        units = target.settings.units if calibration else None
        return target.log.append_entry(calibration, region, units, note)


def run_check_weighing(target: CalibrationTarget) -> CalibrationEntry:
    """Activate the latest span with a new zero, if a reference weight reads within tolerance."""
    if not (calibration := target.log.read_history_or_empty().latest_scale):
        raise KioskError("there is no calibration to check; run `kiosk calibrate`")
    with borrow_load_cell(target.data_directory, target.load_cell):
        calibration, note = _ScaleWizard(target).verify_span(calibration, target.resolve_limits())
        return target.log.append_entry(calibration, units=target.settings.units, note=note)


class _ScaleWizard:
    """The terminal's prompts for each step of a `ScaleCalibrator`."""

    def __init__(self, target: CalibrationTarget) -> None:
        self._target = target
        self._calibrator = ScaleCalibrator(target.stream_samples)

    def calibrate_scale(self, default_limits: WeighingLimits) -> CalibrationResult:
        print("\n1. The empty platter")
        zero = self._run_step("Take everything off the platter", 0, self._calibrator.measure_zero)
        print(f"Zero is {zero.counts:.0f} counts, with {zero.noise_counts:.0f} counts of noise.")
        calibration, first_g = _run_with_retry(partial(self._calibrate_span, default_limits))
        print(f"That is {calibration.counts_per_gram:.3f} counts a gram.")
        print("\n4. A check weighing")
        self._check_accuracy(first_g)
        return self._calibrator.build_result()

    def verify_span(
        self, calibration: ScaleCalibration, limits: WeighingLimits
    ) -> CalibrationResult:
        question = "A known weight, best half of Max or more, such as 2 kg or 5 lb"
        grams = _prompt_value(
            question, lambda text: validate_check_weight(parse_weight(text), limits)
        )
        return _run_with_retry(partial(self._verify_with_weight, grams, calibration, limits))

    def _verify_with_weight(
        self, grams: Decimal, calibration: ScaleCalibration, limits: WeighingLimits
    ) -> CalibrationResult:
        self._wait_for_load("Take everything off the platter", 0)
        self._calibrator.measure_zero()
        self._calibrator.adopt_span(calibration, limits)
        self._wait_for_load(_PLACE_WEIGHT_INSTRUCTION, grams)
        reading, result = self._calibrator.check_existing_span(grams)
        _print_reading(reading)
        return result

    def _calibrate_span(self, default_limits: WeighingLimits) -> tuple[ScaleCalibration, Decimal]:
        """Return the fitted calibration, and the first reference weight in grams."""
        print("\n2. Known weights (half of Max or more is best)")
        self._calibrator.clear_references()
        first_g = _prompt_value("The first weight, such as 500 g, 0,5 kg or 1 lb", parse_weight)
        grams: Decimal | None = first_g
        while grams:
            measure_reference = partial(self._calibrator.measure_reference, grams)
            self._run_step(_PLACE_WEIGHT_INSTRUCTION, grams, measure_reference)
            grams = _prompt_value("Another weight, or Enter if that is all", _parse_optional_weight)
        print("\n3. Max and the interval e")
        return self._calibrator.fit_span(self._prompt_limits(default_limits)), first_g

    def _prompt_limits(self, default_limits: WeighingLimits) -> WeighingLimits:
        default_capacity = default_limits.format_weight(default_limits.max_g)
        default_interval = default_limits.format_weight(default_limits.interval_g)
        while True:
            capacity = _prompt_value("Max, at most the cell's capacity", str, default_capacity)
            interval = _prompt_value("The interval e", str, default_interval)
            try:
                limits = self._target.resolve_limits(capacity, interval)
            except KioskError as error:
                print(f"  {error}")
            else:
                print(
                    f"e is {limits.format_weight(limits.interval_g)}, "
                    f"and Min is {limits.format_weight(limits.min_g)}."
                )
                return limits

    def _check_accuracy(self, default_weight_g: Decimal) -> None:
        """Check the return to zero, then a weight at the centre and towards each corner."""
        _print_reading(self._run_step("Take everything off again", 0, self._calibrator.check_zero))
        question = "The check weight, best a different one, or Enter for the first"
        grams = _prompt_value(question, _parse_optional_weight) or default_weight_g
        for position in Position:
            if position is Position.MIDDLE:
                instruction = "Put it in the middle"
            else:
                instruction = f"Move it halfway to the {position} corner"
            check_position = partial(self._calibrator.check_position, grams, position)
            _print_reading(self._run_step(instruction, grams, check_position))

    def _run_step(self, instruction: str, grams: Decimal | int, measure_load: Callable[[], T]) -> T:
        def run_attempt() -> T:
            self._wait_for_load(instruction, grams)
            return measure_load()

        return _run_with_retry(run_attempt)

    def _wait_for_load(self, instruction: str, grams: Decimal | int) -> None:
        self._target.simulate_load(grams)
        print(f"{instruction}, then press Enter.", flush=True)
        if sys.stdin.isatty():
            self._show_live_reading()
        input()

    def _show_live_reading(self) -> None:
        """Print the current reading on one line until standard input is readable."""
        printed_at = 0.0
        for sample in self._target.stream_samples():
            if select.select([sys.stdin], [], [], 0)[0]:
                print("  measuring...", flush=True)
                return
            if sample.seconds - printed_at > 0.15:
                printed_at = sample.seconds
                reading_text = self._calibrator.format_reading(sample.counts)
                print(f"\r  now {reading_text:<20}", end="", flush=True)


def _print_reading(reading: CheckReading) -> None:
    print(f"It reads {reading.measured_g:z.1f} g: an error of {reading.error_g:+z.1f} g.")


def _calibrate_camera(target: CalibrationTarget, is_optional: bool) -> Region | None:
    """Prompt for the platter region. If `is_optional`, a camera error may be skipped with None."""
    print("\nThe camera's platter region")
    try:
        with borrow_camera(target.data_directory, target.camera, Region()) as probe:
            image = probe.capture_image()
    except KioskError as error:
        if not is_optional:
            raise
        print(f"  {error}\nThe camera can be done later, with `kiosk calibrate camera`.")
        if _prompt_value("Save the scale alone? (y/n)", _parse_yes_no, "y"):
            return None
        raise KioskError("nothing was saved; run `kiosk calibrate` again") from error
    region = target.log.read_history_or_empty().region
    print("Frame the whole platter, and as little else as you can.")
    while True:
        save_preview(target.preview_path, image, region)
        print(
            f"The view is in {target.preview_path}, with the region outlined and a grid in percent."
        )
        question = "Left, top, right and bottom, or Enter to accept"
        new_region = _prompt_value(question, Region.parse, str(region))
        if new_region == region:
            return region
        region = new_region


def _prompt_value(question: str, parse_text: Callable[[str], T], default: str = "") -> T:
    """Prompt until `parse_text` accepts the input without a KioskError, and return its result."""
    while True:
        input_text = input(f"{question} [{default}]: " if default else f"{question}: ").strip()
        try:
            return parse_text(input_text or default)
        except KioskError as error:
            print(f"  {error}")


def _run_with_retry(step: Callable[[], T]) -> T:
    """Run `step`, offering a retry after each CalibrationError if standard input is a terminal."""
    while True:
        try:
            return step()
        except CalibrationError as error:
            print(f"\n  {error}")
            question = "Try that again? (y/n)"
            if not sys.stdin.isatty() or not _prompt_value(question, _parse_yes_no, "y"):
                raise KioskError(f"{error}. Nothing was saved") from error


def _parse_optional_weight(text: str) -> Decimal | None:
    return parse_weight(text) if text else None


def _parse_yes_no(text: str) -> bool:
    if text.lower() not in ("y", "yes", "n", "no"):
        raise KioskError(f"{text!r} is not a valid answer; type y or n")
    return text.lower().startswith("y")
