"""A USB camera, read through OpenCV's V4L2 back end."""

import os
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import cv2
import numpy as np

from kiosk.config.schema import CameraSettings
from kiosk.devices.camera.base import CameraError, CameraImage
from kiosk.devices.camera.mjpg import decode_frame
from kiosk.domain.device_faults import FaultCode

DEVICE_DIRECTORY = Path("/dev/v4l/by-id")
MJPG_FOURCC = cv2.VideoWriter.fourcc(*"MJPG")
MAX_TORN_FRAME_COUNT = 15


class UsbCamera:
    # V4L2 queues four buffers, and the oldest was being exposed before it was queued.
    lag_frames = 5

    def __init__(
        self,
        settings: CameraSettings,
        index: int | None = None,
        capture_factory: Callable[..., cv2.VideoCapture] = cv2.VideoCapture,
    ) -> None:
        """`index` overrides `settings.device`. With neither, the only connected camera is used."""
        self._settings = settings
        self._configured_device = settings.device if index is None else index
        self._device = self._configured_device
        self._capture_factory = capture_factory
        self._capture: cv2.VideoCapture | None = None
        self.is_mjpg = False

    @property
    def name(self) -> str:
        return "the camera" if self._device is None else f"camera {self._device}"

    def open(self) -> None:
        # By default OpenCV waits 10 s for a stalled camera.
        os.environ.setdefault("OPENCV_VIDEOIO_V4L_SELECT_TIMEOUT", "3")
        device = _find_camera() if self._configured_device is None else self._configured_device
        self._device = device
        if isinstance(device, Path) and not device.exists():
            raise CameraError(FaultCode.CAMERA_PATH_MISSING, device=device)
        source = device if isinstance(device, int) else str(device)
        capture = self._capture_factory(source, cv2.CAP_V4L2)
        if not capture.isOpened():
            capture.release()
            raise CameraError(FaultCode.CAMERA_OPEN_FAILED, device=device)
        # Set the format first, because it determines the available sizes and frame rates.
        capture.set(cv2.CAP_PROP_FOURCC, MJPG_FOURCC)
        capture.set(cv2.CAP_PROP_FRAME_WIDTH, self._settings.width)
        capture.set(cv2.CAP_PROP_FRAME_HEIGHT, self._settings.height)
        capture.set(cv2.CAP_PROP_FPS, 30)
        self.is_mjpg = int(capture.get(cv2.CAP_PROP_FOURCC)) == MJPG_FOURCC
        if self.is_mjpg:
            capture.set(cv2.CAP_PROP_CONVERT_RGB, 0)  # `decode_frame` needs the JPEG.
        self._capture = capture

    def read_image(self) -> CameraImage:
        assert self._capture is not None
        # Skip damaged frames: reopening the camera would restart its auto-exposure.
        for _ in range(MAX_TORN_FRAME_COUNT):
            frame = self._read_frame(self._capture)
            if not self.is_mjpg:
                return np.asarray(cv2.cvtColor(frame, cv2.COLOR_BGR2RGB), np.uint8)
            if (image := decode_frame(frame.tobytes())) is not None:
                return image
        raise CameraError(FaultCode.CAMERA_FRAMES_TORN, device=self._device)

    def _read_frame(self, capture: cv2.VideoCapture) -> cv2.typing.MatLike:
        for _ in range(2):
            with suppress(cv2.error):
                has_frame, frame = capture.read()
                if has_frame:
                    return frame
        raise CameraError(FaultCode.CAMERA_READ_FAILED, device=self._device)

    def close(self) -> None:
        if self._capture is not None:
            self._capture.release()
            self._capture = None


def _find_camera() -> Path:
    """Return the device path of the only camera; raise CameraError if there is not exactly one."""
    # Index 0 is a camera's video node; its other nodes carry metadata.
    paths = sorted(DEVICE_DIRECTORY.glob("*-video-index0"))
    if not paths:
        raise CameraError(FaultCode.CAMERA_NOT_FOUND, directory=DEVICE_DIRECTORY)
    if len(paths) > 1:
        raise CameraError(FaultCode.CAMERA_AMBIGUOUS, devices=" or ".join(map(str, paths)))
    return paths[0]
