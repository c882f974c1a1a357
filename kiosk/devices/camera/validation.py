"""Frame validation: detects stale, frozen and dark images, and the settling of auto-exposure."""

from collections import deque
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from kiosk.devices.camera.base import CameraError, CameraImage
from kiosk.domain.device_faults import FaultCode
from kiosk.domain.weighing.calibration import Region

DARK_PIXEL_LEVEL = 30
SHORT_WINDOW_S, SHORT_WINDOW_TOLERANCE = 0.1, 0.02
LONG_WINDOW_S, LONG_WINDOW_TOLERANCE = 0.25, 0.1
"""Stepped auto-exposure is constant between steps, so a longer window is checked as well."""


@dataclass(frozen=True, slots=True)
class FrameTimeouts:
    frozen_s: float = 2.0
    dark_s: float = 2.0
    exposure_s: float = 3.0
    """Exposure counts as settled after this long, because flickering light is never constant."""


DEFAULT_FRAME_TIMEOUTS = FrameTimeouts()


@dataclass(frozen=True, slots=True, eq=False)
class Frame:
    image: CameraImage
    """Cropped to the platter region."""
    captured_after: float
    """Lower bound on the start of the exposure, by `time.monotonic`."""
    is_settled: bool
    """Whether auto-exposure has settled. An unsettled frame alone never determines a price."""


class FrameValidator:
    """Validates the images of one camera between one `open` and its `close`."""

    def __init__(
        self, lag_frames: int, region: Region, timeouts: FrameTimeouts = DEFAULT_FRAME_TIMEOUTS
    ) -> None:
        self._lag_frames = lag_frames
        self._region = region
        self._timeouts = timeouts
        self._request_times: deque[float] = deque(maxlen=lag_frames + 1)
        self._previous_image: CameraImage | None = None
        self._brightness_history: deque[tuple[float, float]] = deque(maxlen=120)
        self._is_settled = False

    def validate_image(self, image: CameraImage, requested_at: float, now: float) -> Frame | None:
        """Return a frame for `image`, whose read began at `requested_at`; None if it may be stale.

        Raises CameraError if the camera has been frozen or dark for longer than its timeout.
        """
        if self._previous_image is None:
            self._exposure_started_at = self._last_change_at = self._last_lit_at = now
        self._request_times.append(requested_at)
        if self._previous_image is not None and np.array_equal(image, self._previous_image):
            if now - self._last_change_at > self._timeouts.frozen_s:
                raise CameraError(FaultCode.CAMERA_FROZEN)
            return None
        self._previous_image, self._last_change_at = image, now
        if len(self._request_times) <= self._lag_frames:
            return None
        left, top, right, bottom = self._region.to_pixels(image.shape[1], image.shape[0])
        platter_image = np.ascontiguousarray(image[top:bottom, left:right])
        subsample = platter_image[::8, ::8]
        if (subsample > DARK_PIXEL_LEVEL).mean() > 0.01:
            self._last_lit_at = now
            if not self._is_settled:
                self._brightness_history.append((now, float(subsample.mean())))
                self._is_settled = self._has_exposure_settled(now)
        elif now - self._last_lit_at > self._timeouts.dark_s:
            raise CameraError(FaultCode.CAMERA_DARK)
        else:
            # Auto-exposure must settle again when the light returns.
            self._is_settled, self._exposure_started_at = False, now
            self._brightness_history.clear()
        return Frame(platter_image, self._request_times[0], self._is_settled)

    def _has_exposure_settled(self, now: float) -> bool:
        return now - self._exposure_started_at > self._timeouts.exposure_s or (
            self._is_brightness_stable(SHORT_WINDOW_TOLERANCE, SHORT_WINDOW_S, min_frame_count=3)
            and self._is_brightness_stable(LONG_WINDOW_TOLERANCE, LONG_WINDOW_S, min_frame_count=4)
        )

    def _is_brightness_stable(
        self, relative_tolerance: float, window_s: float, min_frame_count: int
    ) -> bool:
        now, latest_brightness = self._brightness_history[-1]
        newest_first = reversed(self._brightness_history)
        for frame_count, (measured_at, brightness) in enumerate(newest_first, start=1):
            if abs(brightness - latest_brightness) > relative_tolerance * latest_brightness:
                return False
            if now - measured_at >= window_s and frame_count >= min_frame_count:
                return True
        return False


def is_same_scene(first: CameraImage, second: CameraImage, max_gain: float = 1.4) -> bool:
    """Return whether two images differ only by sensor noise and a gain of up to `max_gain`."""
    if first.shape != second.shape:
        return False
    first_thumbnail, second_thumbnail = _create_thumbnail(first), _create_thumbnail(second)
    gain = float(np.median((second_thumbnail + 8) / (first_thumbnail + 8)))
    if not 1 / max_gain < gain < max_gain:
        return False
    difference = np.abs(np.minimum(first_thumbnail * gain, 255) - second_thumbnail)
    change_mask = difference.max(axis=2) > 16
    # Four of the 3072 thumbnail pixels cover about one grape.
    return int(change_mask.sum()) < 4


def _create_thumbnail(image: CameraImage) -> NDArray[np.float32]:
    return cv2.resize(image, (64, 48), interpolation=cv2.INTER_AREA).astype(np.float32)
