"""Samples a load cell directly, for `kiosk calibrate` and `kiosk doctor`."""

import time
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from kiosk.devices.device_lock import DeviceLock
from kiosk.devices.scale.base import LoadCell
from kiosk.domain.device_faults import DeviceFault, FaultCode
from kiosk.domain.weighing.adc import Sample
from kiosk.domain.weighing.calibration import (
    MAX_NOISE_COUNTS,
    NOISE_HINT,
    CalibrationError,
    Measurement,
)
from kiosk.util.message import Message

WINDOW_S = 2.0
WINDOW_STEP_S = 0.25
SETTLING_TIMEOUT_S = 10.0
SAMPLE_TIMEOUT_S = 4.0
"""Covers the start-up of the reader process and the HX711's settling time."""


@contextmanager
def borrow_load_cell(data_directory: Path, load_cell: LoadCell) -> Iterator[None]:
    """Take the scale's device lock from a running kiosk, and open `load_cell`."""
    with DeviceLock(data_directory, "scale").borrow(), closing(load_cell):
        load_cell.open()
        yield


def stream_samples(load_cell: LoadCell, timeout_s: float = SAMPLE_TIMEOUT_S) -> Iterator[Sample]:
    """Yield samples, skipping any backlog; raise CalibrationError after `timeout_s` without one."""
    started_at = last_sample_at = time.monotonic()
    while True:
        sample = load_cell.read_sample(0.2)
        if sample is not None:
            last_sample_at = time.monotonic()
            if sample.seconds >= started_at:
                yield sample
        elif time.monotonic() - last_sample_at > timeout_s:
            raise CalibrationError(str(load_cell.fault or DeviceFault(FaultCode.NO_SAMPLES)))


def wait_for_stable_measurement(samples: Iterable[Sample]) -> Measurement:
    """Return the first stable, low-noise measurement, or raise CalibrationError on a timeout."""
    for measurement in _stream_measurements(samples, SETTLING_TIMEOUT_S):
        if measurement.is_stable and measurement.noise_counts <= MAX_NOISE_COUNTS:
            return measurement
    raise CalibrationError(
        Message(
            "the reading does not settle within {timeout_s:g} s (noise "
            "{noise_counts:.0f} counts); keep hands off the platter, and "
            "{noise_hint}"
        ).format(
            timeout_s=SETTLING_TIMEOUT_S,
            noise_counts=measurement.noise_counts,
            noise_hint=NOISE_HINT,
        )
    )


def wait_for_new_load(
    samples: Iterable[Sample], previous_measurements: list[Measurement], timeout_s: float
) -> Measurement:
    """Return the first stable measurement that is distinct from all `previous_measurements`."""
    for measurement in _stream_measurements(samples, timeout_s):
        if measurement.is_stable and all(map(measurement.is_distinct_from, previous_measurements)):
            return measurement
    raise CalibrationError(
        f"no new weight settled within {timeout_s:g} s; if one is on the platter, it is too "
        "light or something props the platter up"
    )


def _stream_measurements(samples: Iterable[Sample], duration_s: float) -> Iterator[Measurement]:
    """Yield measurements over a sliding window of `WINDOW_S`, for `duration_s` of sample time."""
    window: deque[Sample] = deque()
    started_at: float | None = None
    for sample in samples:
        started_at = sample.seconds if started_at is None else started_at
        window.append(sample)
        if sample.seconds - window[0].seconds >= WINDOW_S:
            yield Measurement.from_samples(window)
            if sample.seconds - started_at > duration_s:
                return
            while window and sample.seconds - window[0].seconds > WINDOW_S - WINDOW_STEP_S:
                window.popleft()
