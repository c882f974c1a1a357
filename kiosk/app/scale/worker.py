"""The part of a `Scale` that is independent of the hardware: thread, device lock and status."""

import logging
import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from pathlib import Path

from kiosk.devices.device_lock import DeviceLock
from kiosk.devices.scale.base import ScaleStatus
from kiosk.domain.device_faults import DeviceFault, FaultCode
from kiosk.domain.weighing.events import Fault, FaultReason, Reading, ScaleEvent
from kiosk.domain.weighing.limits import WeighingLimits

POLL_INTERVAL_S = 0.25

logger = logging.getLogger(__name__)


class ScaleWorker(ABC):
    """Base class of `Scale` implementations.

    Its thread calls `_weigh_until_interrupted` repeatedly while holding the device lock. An
    exception from that method or from a callback is published as a Fault, and weighing restarts.
    """

    def __init__(self, data_directory: Path) -> None:
        self._device_lock = DeviceLock(data_directory, "scale")
        self._stop_event = threading.Event()
        self._thread = threading.Thread(target=self._run, name="scale", daemon=True)
        self._on_event: Callable[[ScaleEvent], None] = lambda event: None
        self._on_onset: Callable[[], None] = lambda: None
        self._fault: Fault | None = None
        self._heartbeat_at = time.monotonic()

    @property
    @abstractmethod
    def limits(self) -> WeighingLimits: ...

    @abstractmethod
    def set_zero(self) -> None: ...

    @abstractmethod
    def _get_calibration_count(self) -> int: ...

    @abstractmethod
    def _weigh_until_interrupted(self) -> None:
        """Open the device, publish its events and update `_heartbeat_at`, then close it.

        Must return soon after `_stop_event` is set or the device lock is requested.
        """

    def start(
        self, on_event: Callable[[ScaleEvent], None], on_onset: Callable[[], None] = lambda: None
    ) -> None:
        self._on_event, self._on_onset = on_event, on_onset
        self._thread.start()

    def stop(self) -> None:
        self._stop_event.set()
        if self._thread.is_alive():
            self._thread.join()

    def get_status(self) -> ScaleStatus:
        return ScaleStatus(
            fault=self._fault,
            calibration_count=self._get_calibration_count(),
            heartbeat_at=self._heartbeat_at,
            is_alive=self._thread.is_alive(),
        )

    def _run(self) -> None:
        while not self._stop_event.is_set():
            try:
                self._weigh_with_lock()
            except Exception as error:
                self._report_exception(error)
            self._heartbeat_at = time.monotonic()
            self._stop_event.wait(POLL_INTERVAL_S)

    def _weigh_with_lock(self) -> None:
        if not self._device_lock.try_acquire():
            self._publish_fault(FaultReason.CALIBRATING, DeviceFault(FaultCode.SCALE_LOCKED))
            return
        try:
            self._weigh_until_interrupted()
        finally:
            self._device_lock.release()

    def _report_exception(self, error: Exception) -> None:
        """Publish `error` as a Fault, so that the last weight does not stay on the screen."""
        if self._fault is None:
            logger.exception("exception in the scale thread")
        cause = DeviceFault(FaultCode.SCALE_EXCEPTION, {"error": str(error)})
        try:
            self._publish_fault(FaultReason.SENSOR, cause)
        except Exception:
            logger.exception("on_event failed while handling a scale fault")

    def _publish_fault(self, reason: FaultReason, cause: DeviceFault) -> None:
        self._publish_events([Fault(reason, cause)])

    def _publish_events(self, events: Iterable[ScaleEvent]) -> None:
        """Pass `events` to `on_event`, skipping a Fault with the current fault's reason."""
        for event in events:
            if isinstance(event, Fault):
                if self._fault and self._fault.reason is event.reason:
                    continue
                logger.warning("scale: %s", event.detail)
            if not isinstance(event, Reading):
                self._fault = event if isinstance(event, Fault) else None
            self._on_event(event)
