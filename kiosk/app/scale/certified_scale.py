"""The `Scale` that relays a certified scale's own weight, stability and zero."""

import threading
import time
from contextlib import closing
from pathlib import Path

from kiosk.app.scale.worker import ScaleWorker
from kiosk.devices.scale.certified.base import CertifiedDevice
from kiosk.domain.device_faults import DeviceFault, FaultCode
from kiosk.domain.weighing.certified import CertifiedStateMachine
from kiosk.domain.weighing.events import Empty, FaultReason
from kiosk.domain.weighing.limits import WeighingLimits
from kiosk.util.errors import KioskError

ZERO_TIMEOUT_S = 3.0


class CertifiedScale(ScaleWorker):
    def __init__(
        self, data_directory: Path, limits: WeighingLimits, device: CertifiedDevice
    ) -> None:
        super().__init__(data_directory)
        self._limits = limits
        self._device = device
        self._zero_requested = threading.Event()
        self._zero_reported = threading.Event()

    @property
    def limits(self) -> WeighingLimits:
        return self._limits

    def set_zero(self, timeout_s: float = ZERO_TIMEOUT_S) -> None:
        if not self._device.can_set_zero:
            raise KioskError("this scale has no zero command; press its own zero key")
        self._zero_reported.clear()
        self._zero_requested.set()
        is_zeroed = self._zero_reported.wait(timeout_s)
        # A request that is still pending must not zero a later load.
        self._zero_requested.clear()
        if not is_zeroed:
            raise KioskError(
                "the scale did not zero; empty the platter, then press the scale's own zero key"
            )

    def _get_calibration_count(self) -> int:
        return 0

    def _weigh_until_interrupted(self) -> None:
        state_machine = CertifiedStateMachine(self._limits)
        with closing(self._device) as device:
            while not self._stop_event.wait(device.poll_interval_s):
                if self._device_lock.is_requested():
                    cause = DeviceFault(FaultCode.SCALE_SUSPENDED)
                    self._publish_fault(FaultReason.CALIBRATING, cause)
                    return
                if self._zero_requested.is_set():
                    self._zero_requested.clear()
                    device.request_zero()
                    continue
                report = device.read_report()
                self._heartbeat_at = time.monotonic()
                self._publish_events(state_machine.process_report(report, self._heartbeat_at))
                if isinstance(state_machine.state, Empty):
                    self._zero_reported.set()
