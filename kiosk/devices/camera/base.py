"""The camera interface."""

from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from kiosk.domain.device_faults import DeviceFault, FaultCode
from kiosk.util.errors import KioskError

CameraImage = NDArray[np.uint8]
"""An RGB array of shape (height, width, 3)."""


class CameraError(KioskError):
    def __init__(self, code: FaultCode, **parameters: object) -> None:
        self.fault = DeviceFault(code, parameters)
        super().__init__(str(self.fault))


class Camera(Protocol):
    lag_frames: int
    """An image may have been exposed up to this many reads before the read that returns it."""

    def open(self) -> None:
        """Start capturing, or raise CameraError."""

    def read_image(self) -> CameraImage:
        """Block until the next uncropped image is available, or raise CameraError."""

    def close(self) -> None: ...
