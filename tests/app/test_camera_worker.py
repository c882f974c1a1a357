import time

import cv2
import numpy as np
import pytest

from kiosk.app.camera.probe import borrow_camera
from kiosk.app.camera.worker import CameraWorker
from kiosk.config.schema import CameraSettings
from kiosk.devices.camera.usb import UsbCamera
from kiosk.devices.camera.validation import FrameTimeouts
from kiosk.domain.device_faults import DeviceFault, FaultCode
from kiosk.domain.weighing.calibration import Region
from kiosk.storage.calibration_log import CalibrationLog
from tests.support.devices import MockVideoCapture
from tests.support.waiting import wait_until

RED, GREEN = (220, 40, 40), (40, 220, 40)
SETTINGS = CameraSettings(device=0, linger_s=0)
TIMEOUT_S = 60


@pytest.fixture
def capture():
    return MockVideoCapture(RED)


@pytest.fixture
def worker(data_directory, capture):
    worker = CameraWorker(
        data_directory,
        SETTINGS,
        UsbCamera(SETTINGS, capture_factory=capture),
        frame_timeouts=FrameTimeouts(frozen_s=0.3, dark_s=0.3, exposure_s=TIMEOUT_S),
        retry_interval_s=0.05,
    )
    worker.start()
    worker.request_streaming()
    yield worker
    worker.stop()


def capture_frame(worker):
    return worker.wait_for_settled_frame(time.monotonic(), TIMEOUT_S)


def capture_mean_color(worker):
    return pytest.approx(tuple(capture_frame(worker).image.mean(axis=(0, 1))), abs=4)


def wait_for_recovery(worker):
    wait_until(lambda: worker.get_status().fault is None, TIMEOUT_S)


def test_first_frame_is_settled_rgb(worker, capture):
    assert capture_mean_color(worker) == RED
    assert capture.open_calls == [(0, cv2.CAP_V4L2)]
    assert capture.properties[cv2.CAP_PROP_FOURCC] == cv2.VideoWriter.fourcc(*"MJPG")


def test_worker_skips_stale_queued_frames(worker, capture):
    for rgb in (RED, GREEN) * 4:
        capture.rgb = rgb
        assert capture_mean_color(worker) == rgb


def test_worker_closes_and_reopens_camera_on_demand(worker, capture):
    assert wait_until(lambda: (frame := worker.get_latest_frame()) and frame.is_settled, TIMEOUT_S)
    worker.release_streaming()
    wait_until(lambda: not capture.is_open, TIMEOUT_S)
    assert worker.get_latest_frame() is None
    capture.rgb = GREEN
    worker.request_streaming()
    assert capture_mean_color(worker) == GREEN


@pytest.mark.parametrize(
    ("fault", "expected_message"), [("unplugged", "check"), ("frozen", "repeats"), ("dark", "dark")]
)
def test_worker_reports_fault_and_reopens_camera(worker, capture, fault, expected_message):
    assert capture_mean_color(worker) == RED
    capture.fault = fault
    assert capture_frame(worker) is None
    assert expected_message in str(worker.get_status().fault)
    assert worker.get_latest_frame() is None
    capture.fault, capture.rgb = None, GREEN
    wait_for_recovery(worker)
    assert capture_mean_color(worker) == GREEN
    assert len(capture.open_calls) > 1


def test_worker_releases_lock_and_reloads_region(data_directory, worker, capture):
    assert capture_mean_color(worker) == RED
    probe_camera = UsbCamera(SETTINGS, capture_factory=MockVideoCapture(GREEN))
    with borrow_camera(data_directory, probe_camera) as probe:
        assert not capture.is_open
        assert probe.capture_image().shape == (60, 80, 3)
        CalibrationLog(data_directory).append_entry(region=Region(25, 0, 75, 50))
    wait_for_recovery(worker)
    image = capture_frame(worker).image
    assert (image.shape, image.dtype) == ((30, 40, 3), np.uint8)


def test_worker_stays_alive_after_exception(worker, capture, monkeypatch):
    def raise_error():
        raise RuntimeError("driver bug")

    with monkeypatch.context() as patch:
        patch.setattr(capture, "read", raise_error)
        fault = wait_until(lambda: worker.get_status().fault)
    assert fault == DeviceFault(FaultCode.CAMERA_EXCEPTION, {"error": "driver bug"})
    wait_for_recovery(worker)
    assert worker.get_status().is_alive
    worker.stop()
    assert not worker.get_status().is_alive
