"""A simulated camera that returns the image set by its caller."""

import time

import numpy as np

from kiosk.devices.camera.base import CameraError, CameraImage
from kiosk.domain.device_faults import FaultCode


class SimulatedCamera:
    lag_frames = 0

    def __init__(
        self, image: CameraImage | None = None, rate_hz: float = 15, exposure_ramp_s: float = 0
    ) -> None:
        """`image` defaults to plain grey. Brightness rises for `exposure_ramp_s` after `open`."""
        self._image = np.full((480, 640, 3), 200, np.uint8) if image is None else image
        self._period_s = 1 / rate_hz
        self._exposure_ramp_s = exposure_ramp_s
        self._opened_at = 0.0
        self._frame_count = 0
        self.is_connected = True

    def set_image(self, image: CameraImage) -> None:
        self._image = image

    def open(self) -> None:
        self._check_connection()
        self._opened_at = time.monotonic()

    def read_image(self) -> CameraImage:
        time.sleep(self._period_s)
        self._check_connection()
        image = self._image.copy()
        elapsed_s = time.monotonic() - self._opened_at
        if elapsed_s < self._exposure_ramp_s:
            image = (image * (0.2 + 0.8 * elapsed_s / self._exposure_ramp_s)).astype(np.uint8)
        # Toggle one bit, because identical consecutive images indicate a frozen camera.
        self._frame_count += 1
        image[0, 0, 0] ^= self._frame_count % 2
        return image

    def close(self) -> None:
        pass

    def _check_connection(self) -> None:
        if not self.is_connected:
            raise CameraError(FaultCode.SIMULATED_CAMERA_DISCONNECTED)
