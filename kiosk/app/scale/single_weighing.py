"""Takes one stable weight from the configured scale, for `kiosk weigh`."""

import time
from collections.abc import Iterator
from decimal import Decimal
from pathlib import Path

from kiosk.app.scale.certified_probe import borrow_certified_scale, stream_reports
from kiosk.app.scale.probe import borrow_load_cell, stream_samples, wait_for_stable_measurement
from kiosk.config.schema import ScaleSettings
from kiosk.devices.scale.base import LoadCell
from kiosk.domain.device_faults import DeviceFault, FaultCode
from kiosk.domain.weighing.adc import Sample
from kiosk.domain.weighing.calibration import CalibrationError
from kiosk.domain.weighing.certified import Weight, check_range
from kiosk.domain.weighing.events import Fault
from kiosk.storage.calibration_log import CalibrationLog
from kiosk.util.errors import KioskError

MOTION_MESSAGE = "the platter is moving; keep hands and draughts off it"


class WeighingTimeoutError(KioskError):
    def __init__(self, timeout_s: float, cause: str) -> None:
        super().__init__(f"no stable weight within {timeout_s:g} s: {cause}")


def weigh_on_certified_scale(
    data_directory: Path, settings: ScaleSettings, timeout_s: float
) -> Weight:
    """Return the scale's first stable weight in its range. Faults are retried until `timeout_s`."""
    cause = MOTION_MESSAGE
    with borrow_certified_scale(data_directory, settings) as device:
        for report in stream_reports(device, timeout_s):
            result = report
            if isinstance(report, Weight):
                if (fault := check_range(report, settings.limits)) is None:
                    return report
                result = fault
            cause = result.detail if isinstance(result, Fault) else MOTION_MESSAGE
    raise WeighingTimeoutError(timeout_s, cause)


def weigh_on_load_cell(
    data_directory: Path, settings: ScaleSettings, load_cell: LoadCell, timeout_s: float
) -> Decimal:
    """Return the first stable weight above the last saved zero, in grams rounded to e."""
    log = CalibrationLog(data_directory)
    history = log.read_history()
    if not ((entry := history.scale_entry) and entry.scale):
        needs_check = history.needs_check
        code = FaultCode.CALIBRATION_UNCHECKED if needs_check else FaultCode.CALIBRATION_MISSING
        raise KioskError(str(DeviceFault(code)))
    with borrow_load_cell(data_directory, load_cell):
        counts = _measure_counts(load_cell, timeout_s)
    limits = history.get_limits(settings)
    gross_g = entry.scale.counts_to_grams(counts) - log.read_last_zero_g(entry)
    grams = limits.round_to_interval(gross_g)
    if grams < 0:
        raise KioskError(str(DeviceFault(FaultCode.ZERO_OFFSET, {"gross_g": gross_g})))
    if grams > limits.display_limit_g:
        raise KioskError(f"the load is over {limits.format_weight(limits.max_g)}; remove some")
    return grams


def _measure_counts(load_cell: LoadCell, timeout_s: float) -> float:
    deadline, cause = time.monotonic() + timeout_s, MOTION_MESSAGE

    def stream_until_deadline() -> Iterator[Sample]:
        for sample in stream_samples(load_cell, deadline - time.monotonic()):
            if sample.seconds > deadline:
                raise CalibrationError(cause)
            yield sample

    while time.monotonic() < deadline:
        try:
            return wait_for_stable_measurement(stream_until_deadline()).counts
        except CalibrationError as error:
            cause = str(error)
    raise WeighingTimeoutError(timeout_s, cause)
