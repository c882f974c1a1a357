"""The thread that streams validated frames on demand, and reopens the camera after a fault."""

import logging
import math
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from kiosk.config.schema import CameraSettings
from kiosk.devices.camera.base import Camera, CameraError
from kiosk.devices.camera.validation import (
    DEFAULT_FRAME_TIMEOUTS,
    Frame,
    FrameTimeouts,
    FrameValidator,
)
from kiosk.devices.device_lock import DeviceLock
from kiosk.domain.device_faults import DeviceFault, FaultCode
from kiosk.domain.weighing.calibration import Region
from kiosk.storage.calibration_log import CalibrationLog
from kiosk.util.errors import KioskError

IDLE_RETRY_INTERVAL_S = 10.0
"""Additional delay between attempts to reopen the camera while streaming is not requested."""
READ_TIMEOUT_S = 4.0

logger = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class CameraStatus:
    fault: DeviceFault | None
    """While this is set there are no frames, and the kiosk sells by search."""
    is_streaming: bool
    is_alive: bool
    """Whether the worker's thread is running. A stalled read sets `fault` and leaves this True."""


class CameraWorker:
    """Streams at start-up until one frame settles, to detect a fault before the first sale.

    An exception from the camera or from `on_frame` becomes the status's fault, and the camera is
    reopened after `retry_interval_s`.
    """

    def __init__(
        self,
        data_directory: Path,
        settings: CameraSettings,
        camera: Camera,
        *,
        frame_timeouts: FrameTimeouts = DEFAULT_FRAME_TIMEOUTS,
        retry_interval_s: float = 1.0,
    ) -> None:
        self._linger_s = settings.linger_s
        self._camera = camera
        self._frame_timeouts = frame_timeouts
        self._retry_interval_s = retry_interval_s
        self._on_frame: Callable[[Frame], None] = lambda frame: None
        self._log = CalibrationLog(data_directory)
        self._device_lock = DeviceLock(data_directory, "camera")
        self._thread = threading.Thread(target=self._run, name="camera", daemon=True)
        self._condition = threading.Condition()
        self._is_stopping = False
        self._streaming_deadline = 0.0
        self._is_verified = False
        """Whether a settled frame has arrived since start-up or the last fault."""
        self._fault: DeviceFault | None = None
        self._latest_frame: Frame | None = None
        self._requested_at: float | None = None
        """Start time of the latest open or read; None while the camera is closed."""

    def start(self, on_frame: Callable[[Frame], None] = lambda frame: None) -> None:
        """Start the thread. It calls `on_frame` with each frame, unless there is a fault."""
        self._on_frame = on_frame
        self._thread.start()

    def stop(self) -> None:
        with self._condition:
            self._is_stopping = True
            self._condition.notify_all()
        if self._thread.is_alive():
            self._thread.join(timeout=2)  # A stalled read cannot be interrupted.

    def request_streaming(self, duration_s: float = math.inf) -> None:
        """Keep the camera open for at least `duration_s`, or until `release_streaming`."""
        with self._condition:
            self._streaming_deadline = max(self._streaming_deadline, time.monotonic() + duration_s)
            self._condition.notify_all()

    def release_streaming(self) -> None:
        """Close the camera within `settings.linger_s`."""
        with self._condition:
            linger_deadline = time.monotonic() + self._linger_s
            self._streaming_deadline = min(self._streaming_deadline, linger_deadline)

    def get_latest_frame(self) -> Frame | None:
        """Return the latest frame, or None while the camera is closed or has a fault."""
        return None if self._get_fault() else self._latest_frame

    def wait_for_settled_frame(self, captured_after: float, timeout_s: float) -> Frame | None:
        """Return a frame with settled exposure, captured after that `time.monotonic` value.

        Returns None after `timeout_s`, or immediately on a fault.
        """
        return self._wait_for_matching_frame(
            lambda frame: frame.is_settled and frame.captured_after >= captured_after,
            timeout_s,
            is_cancelled=lambda: False,
        )

    def wait_for_frame(
        self, captured_after: float, timeout_s: float, is_cancelled: Callable[[], bool]
    ) -> Frame | None:
        """Like `wait_for_settled_frame`, but accept any exposure.

        `is_cancelled` is evaluated after each frame and each `request_streaming` call.
        """
        return self._wait_for_matching_frame(
            lambda frame: frame.captured_after >= captured_after, timeout_s, is_cancelled
        )

    def get_status(self) -> CameraStatus:
        return CameraStatus(
            fault=self._get_fault(),
            is_streaming=self._requested_at is not None,
            is_alive=self._thread.is_alive(),
        )

    def _get_fault(self) -> DeviceFault | None:
        requested_at = self._requested_at
        if requested_at is not None and time.monotonic() - requested_at > READ_TIMEOUT_S:
            return DeviceFault(FaultCode.CAMERA_STALLED)
        return self._fault

    def _wait_for_matching_frame(
        self, predicate: Callable[[Frame], bool], timeout_s: float, is_cancelled: Callable[[], bool]
    ) -> Frame | None:
        def get_matching_frame() -> Frame | None:
            frame = self.get_latest_frame()
            return frame if frame and predicate(frame) else None

        def is_finished() -> bool:
            return bool(
                get_matching_frame() or self._get_fault() or self._is_stopping or is_cancelled()
            )

        self.request_streaming(timeout_s)
        with self._condition:
            self._condition.wait_for(is_finished, timeout_s)
            return get_matching_frame()

    def _is_streaming_requested(self) -> bool:
        return time.monotonic() < self._streaming_deadline

    def _should_stream(self) -> bool:
        return not self._is_stopping and (not self._is_verified or self._is_streaming_requested())

    def _run(self) -> None:
        while True:
            with self._condition:
                self._condition.wait_for(lambda: self._is_stopping or self._should_stream())
                if self._is_stopping:
                    return
            try:
                self._stream_with_lock()
            except Exception as error:
                self._report_exception(error)
                self._wait_before_retry()

    def _stream_with_lock(self) -> None:
        if not self._device_lock.try_acquire():
            raise CameraError(FaultCode.CAMERA_LOCKED)
        try:
            self._stream_frames()
        finally:
            self._device_lock.release()

    def _stream_frames(self) -> None:
        """Open the camera and publish frames until none are needed or the calibration changes."""
        log_version = self._log.get_version()
        validator = FrameValidator(
            self._camera.lag_frames, self._read_region(), self._frame_timeouts
        )
        try:
            self._requested_at = time.monotonic()
            self._camera.open()
            while self._should_stream() and self._log.get_version() == log_version:
                if self._device_lock.is_requested():
                    raise CameraError(FaultCode.CAMERA_LOCKED)
                self._requested_at = requested_at = time.monotonic()
                image = self._camera.read_image()
                if frame := validator.validate_image(image, requested_at, time.monotonic()):
                    self._publish_frame(frame)
        finally:
            self._latest_frame = self._requested_at = None
            self._camera.close()

    def _read_region(self) -> Region:
        try:
            return self._log.read_history().region
        except KioskError:
            return Region()  # The scale reports an unreadable log, and stops weighing.

    def _publish_frame(self, frame: Frame) -> None:
        with self._condition:
            self._latest_frame = frame
            if frame.is_settled:
                self._is_verified, self._fault = True, None
            self._condition.notify_all()
        if not self._fault:
            self._on_frame(frame)

    def _report_exception(self, error: Exception) -> None:
        if isinstance(error, CameraError):
            fault = error.fault
        else:
            fault = DeviceFault(FaultCode.CAMERA_EXCEPTION, {"error": str(error) or repr(error)})
        if fault != self._fault:
            logger.warning("camera: %s", fault, exc_info=not isinstance(error, KioskError))
        with self._condition:
            self._is_verified, self._fault = False, fault
            self._condition.notify_all()

    def _wait_before_retry(self) -> None:
        with self._condition:
            self._condition.wait_for(lambda: self._is_stopping, self._retry_interval_s)
            self._condition.wait_for(
                lambda: self._is_stopping or self._is_streaming_requested(), IDLE_RETRY_INTERVAL_S
            )
