"""Diagnostic checks of the scale and the camera. A running kiosk releases each for its check."""

from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path
from statistics import median

from kiosk.app.camera.probe import borrow_camera, save_preview
from kiosk.app.diagnostics.result import CheckResult, Status, build_result
from kiosk.app.scale.probe import WINDOW_S, borrow_load_cell, stream_samples
from kiosk.config.schema import ScaleSettings
from kiosk.devices.camera.base import Camera
from kiosk.devices.camera.usb import UsbCamera
from kiosk.devices.scale.base import LoadCell
from kiosk.devices.scale.recording import write_recording
from kiosk.domain.device_faults import DeviceFault, FaultCode
from kiosk.domain.weighing.adc import Sample
from kiosk.domain.weighing.calibration import NOISE_HINT, CalibrationError, Measurement, Region
from kiosk.domain.weighing.limits import round_up_interval
from kiosk.domain.weighing.zero import NEAR_ZERO_E
from kiosk.storage.calibration_log import CalibrationLog

MIN_SAMPLE_RATE_HZ = 8
MIN_WINDOW_SAMPLES = 8
MIN_FRAME_RATE_HZ = 10


def check_scale(
    data_directory: Path,
    settings: ScaleSettings,
    load_cell: LoadCell,
    duration_s: float,
    recording_path: Path | None = None,
) -> Iterator[CheckResult]:
    """Sample `load_cell` for `duration_s`, and save the samples to `recording_path` if given."""
    samples: list[Sample] = []
    try:
        with borrow_load_cell(data_directory, load_cell):
            for sample in stream_samples(load_cell):
                samples.append(sample)
                if sample.seconds - samples[0].seconds >= duration_s:
                    break
    except CalibrationError as error:
        yield CheckResult(Status.FAILED, str(error))
    finally:
        # Also save a recording interrupted by a fault or Ctrl-C: it is needed for diagnosis.
        if recording_path and samples:
            start_s = samples[0].seconds
            write_recording(
                recording_path, (Sample(seconds - start_s, counts) for seconds, counts in samples)
            )
    if recording_path and samples:
        yield CheckResult(
            Status.OK, f"recorded; now run `kiosk replay {recording_path} --plot trace.png`"
        )
    if len(samples) > 1:
        yield from _check_signal(samples, load_cell.rejected_word_count)
    yield from _check_calibration(data_directory, settings, samples)


def _check_signal(samples: list[Sample], driver_rejected_count: int) -> Iterator[CheckResult]:
    rate_hz = 1 / median(second.seconds - first.seconds for first, second in pairwise(samples))
    hint = "an HX711 gives 10 or 80, so check its supply and the CPU's load"
    summary = f"{rate_hz:.1f} samples a second"
    yield build_result(summary, rate_hz >= MIN_SAMPLE_RATE_HZ, Status.FAILED, hint)

    rejected_count = driver_rejected_count + sum(
        window.rejected_word_count for window in _measure_windows(samples) if window.is_stable
    )
    word_count = driver_rejected_count + len(samples)
    hint = "shorten the DOUT and SCK wires, or set scale.driver to spi"
    severity = Status.FAILED if rejected_count > word_count / 5 else Status.WARNING
    summary = f"{rejected_count} of {word_count} words rejected"
    yield build_result(summary, rejected_count <= 1 + word_count / 50, severity, hint)


def _check_calibration(
    data_directory: Path, settings: ScaleSettings, samples: list[Sample]
) -> Iterator[CheckResult]:
    log = CalibrationLog(data_directory)
    history, windows = log.read_history(), _measure_windows(samples)
    noise_counts = median(window.noise_counts for window in windows) if windows else None
    if not ((entry := history.scale_entry) and (calibration := entry.scale)):
        if history.needs_check:
            yield CheckResult(Status.FAILED, str(DeviceFault(FaultCode.CALIBRATION_UNCHECKED)))
        else:
            noise_text = "" if noise_counts is None else f" (noise {noise_counts:.0f} counts)"
            yield CheckResult(Status.FAILED, f"not calibrated{noise_text}; run `kiosk calibrate`")
        return

    limits = history.get_limits(settings)
    configured_limits = {
        "max_g": settings.max_g,
        "interval_g": round_up_interval(limits.units, settings.interval_g),
    }
    explicit_keys = configured_limits.keys() & settings.model_fields_set
    yield build_result(
        f"calibration {entry.number} of {entry.created_at.astimezone():%Y-%m-%d}, "
        f"Max {limits.format_weight(limits.max_g)}, e {limits.format_weight(limits.interval_g)}",
        all(getattr(limits, key) == configured_limits[key] for key in explicit_keys),
        Status.WARNING,
        "the settings ask for another Max or e, which only `kiosk calibrate scale` can change",
    )
    if noise_counts is None:
        return

    interval_g = float(limits.interval_g)
    noise_g = noise_counts / abs(calibration.counts_per_gram)
    hint = f"if nobody touched the platter, {NOISE_HINT}"
    severity = Status.FAILED if noise_g > interval_g / 2 else Status.WARNING
    yield build_result(f"noise {noise_g:.2f} g", noise_g <= interval_g / 3, severity, hint)

    gross_g = calibration.counts_to_grams(windows[-1].counts) - log.read_last_zero_g(entry)
    is_near_zero = abs(gross_g) <= NEAR_ZERO_E * interval_g
    hint = "if the platter is empty, zero the scale from the staff screen, or recalibrate"
    yield build_result(f"it reads {gross_g:z.1f} g", is_near_zero, Status.WARNING, hint)


def _measure_windows(samples: list[Sample]) -> list[Measurement]:
    """Measure each `WINDOW_S` window separately, so that load changes do not count as noise."""
    windows: dict[int, list[Sample]] = {}
    for sample in samples:
        window_index = int((sample.seconds - samples[0].seconds) / WINDOW_S)
        windows.setdefault(window_index, []).append(sample)
    return [
        Measurement.from_samples(window)
        for window in windows.values()
        if len(window) >= MIN_WINDOW_SAMPLES
    ]


def check_camera(data_directory: Path, camera: Camera, preview_path: Path) -> Iterator[CheckResult]:
    """Check the frame rate and format, and save the platter region's preview to `preview_path`."""
    with borrow_camera(data_directory, camera, Region()) as probe:
        probe.capture_image()  # Discarded, so that the frame rate excludes the start-up time.
        image = probe.capture_image()
    height, width, _ = image.shape
    summary = f"{width}×{height} at {probe.frames_per_second:.0f} frames a second"
    hint = "a camera slows down in dim light, so add some, and give it a USB port of its own"
    yield build_result(summary, probe.frames_per_second >= MIN_FRAME_RATE_HZ, Status.WARNING, hint)
    if isinstance(camera, UsbCamera) and not camera.is_mjpg:
        yield CheckResult(Status.WARNING, "it does not send MJPG; fit one that does if it is slow")

    region = CalibrationLog(data_directory).read_history().region
    save_preview(preview_path, image, region)
    summary = f"platter region {region}, shown in {preview_path}"
    hint = "that is the whole picture, so set it with `kiosk calibrate camera`"
    yield build_result(summary, region != Region(), Status.WARNING, hint)
