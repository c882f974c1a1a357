import cv2
import numpy as np
import pytest

from kiosk.config.schema import CameraSettings
from kiosk.devices.camera import usb
from kiosk.devices.camera.base import CameraError
from kiosk.devices.camera.usb import UsbCamera
from kiosk.devices.camera.validation import FrameValidator, is_same_scene
from kiosk.domain.weighing.calibration import Region
from tests.support.devices import MockVideoCapture

LEMON = ((300, 240), 45, (230, 210, 40))
EXPOSURE_RAMPS = {
    "linear": lambda time_s: 0.2 + 0.8 * min(time_s / 1.5, 1),
    "slow linear": lambda time_s: 0.2 + 0.8 * min(time_s / 2.5, 1),
    "exponential rise": lambda time_s: 1 - 0.8 * np.exp(-time_s / 0.4),
    "exponential fall": lambda time_s: 1 + 0.8 * np.exp(-time_s / 0.4),
    "stepped": lambda time_s: 0.2 + 0.8 * min(time_s // 0.2 / 7, 1),
}


@pytest.fixture
def device_directory(tmp_path, monkeypatch):
    monkeypatch.setattr(usb, "DEVICE_DIRECTORY", tmp_path)
    return tmp_path


def test_camera_opens_only_device_by_id(device_directory):
    for node_name in ("usb-Acme-video-index0", "usb-Acme-video-index1"):
        (device_directory / node_name).touch()
    capture = MockVideoCapture((1, 2, 3))
    capture.supports_mjpg = False
    camera = UsbCamera(CameraSettings(), capture_factory=capture)
    camera.open()
    assert capture.open_calls[0][0] == str(device_directory / "usb-Acme-video-index0")
    assert not camera.is_mjpg


@pytest.mark.parametrize(
    ("camera_names", "expected_hint"), [("", "plug in"), ("AB", "set camera.device to")]
)
def test_camera_rejects_zero_or_multiple_devices(device_directory, camera_names, expected_hint):
    for name in camera_names:
        (device_directory / f"usb-{name}-video-index0").touch()
    with pytest.raises(CameraError, match=expected_hint):
        UsbCamera(CameraSettings()).open()


def test_camera_reports_opencv_open_failure(tmp_path):
    (tmp_path / "video").touch()
    with pytest.raises(CameraError, match="cannot open"):
        UsbCamera(CameraSettings(device=tmp_path / "video")).open()


def render_image(*circles, gain=1.0, seed=0):
    image = np.full((480, 640, 3), 170, np.uint8)
    for center, radius, rgb in circles:
        cv2.circle(image, center, radius, rgb, -1)
    noise = np.random.default_rng(seed).normal(0, 5, image.shape)
    return np.clip(image * gain + noise, 0, 255).astype(np.uint8)


def test_same_scene_ignores_noise_and_gain():
    assert is_same_scene(render_image(LEMON), render_image(LEMON, gain=1.2, seed=1))


@pytest.mark.parametrize(
    "circles",
    [
        [],
        [((300, 240), 45, (150, 200, 40))],
        [((315, 240), 45, LEMON[2])],
        [LEMON, ((500, 100), 14, (90, 30, 80))],
    ],
    ids=["removed", "other color", "moved", "small object added"],
)
def test_same_scene_detects_object_change(circles):
    assert not is_same_scene(render_image(LEMON), render_image(*circles, seed=1))


@pytest.mark.parametrize("rate_hz", [15, 30])
@pytest.mark.parametrize("ramp_name", EXPOSURE_RAMPS)
def test_frame_settles_near_final_exposure(ramp_name, rate_hz):
    validator, compute_gain = FrameValidator(0, Region()), EXPOSURE_RAMPS[ramp_name]
    for frame_index in range(3 * rate_hz):
        time_s = frame_index / rate_hz
        image = np.full((48, 64, 3), round(135 * compute_gain(time_s)), np.uint8)
        image[1, 1, 0] = frame_index
        if validator.validate_image(image, time_s, time_s).is_settled:
            break
    assert compute_gain(time_s) == pytest.approx(1, abs=0.1)
    # A stepped ramp needs a delay longer than the interval between two steps.
    max_delay_s = 0.35 if ramp_name == "stepped" else 0.25
    assert compute_gain(time_s - max_delay_s) != pytest.approx(1, abs=0.01)
