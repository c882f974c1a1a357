"""The `Scale` that converts a load cell's counts to weights, using the calibration log."""

import logging
import threading
import time
from collections.abc import Iterable
from pathlib import Path

from kiosk.app.scale.worker import POLL_INTERVAL_S, ScaleWorker
from kiosk.config.schema import ScaleSettings
from kiosk.devices.scale.base import LoadCell
from kiosk.domain.device_faults import DeviceFault, FaultCode
from kiosk.domain.weighing.events import Empty, Fault, FaultReason, ScaleEvent
from kiosk.domain.weighing.limits import WeighingLimits
from kiosk.domain.weighing.state_machine import SIGNAL_TIMEOUT_S, WeighingStateMachine
from kiosk.storage.calibration_log import CalibrationEntry, CalibrationHistory, CalibrationLog
from kiosk.util.errors import KioskError
from kiosk.util.message import Message

FIRST_SAMPLE_TIMEOUT_S = 5.0
INTERRUPT_CHECK_INTERVAL_S = 0.5
ZERO_SAVE_INTERVAL_S = 600.0
"""A drifting zero is saved infrequently, to limit SD card wear."""

logger = logging.getLogger(__name__)


class LoadCellScale(ScaleWorker):
    """Reloads the calibration log when it changes, and persists the zero across restarts."""

    def __init__(self, data_directory: Path, settings: ScaleSettings, load_cell: LoadCell) -> None:
        super().__init__(data_directory)
        self._settings = settings
        self._load_cell = load_cell
        self._log = CalibrationLog(data_directory)
        self._state_lock = threading.RLock()
        """Guards `_state_machine`, which `set_zero` uses from another thread."""
        self._state_machine: WeighingStateMachine | None = None
        self._zero_saved_at = time.monotonic()
        self._saved_zero_g = 0.0
        self._load_calibration()

    @property
    def limits(self) -> WeighingLimits:
        return self._limits

    def set_zero(self) -> None:
        with self._state_lock:
            if self._state_machine is None:
                fault = self._fault
                raise KioskError(
                    fault.detail if fault else Message("the scale is starting").format()
                )
            self._publish_events(self._state_machine.set_zero())
            self._save_zero(self._state_machine.zero_g)

    def _get_calibration_count(self) -> int:
        entries = self._history.entries
        return entries[-1].number if entries else 0

    def _weigh_until_interrupted(self) -> None:
        if self._log.get_version() != self._log_version:
            self._load_calibration()
        if entry := self._history.scale_entry:
            self._weigh_with_calibration(entry)
        elif self._history.needs_check:
            self._publish_fault(FaultReason.UNCHECKED, DeviceFault(FaultCode.CALIBRATION_UNCHECKED))
        else:
            self._publish_fault(FaultReason.UNCALIBRATED, self._uncalibrated_cause)

    def _load_calibration(self) -> None:
        """Read the log, and append an entry if the `units` setting has changed."""
        self._log_version = self._log.get_version()
        self._uncalibrated_cause = DeviceFault(FaultCode.CALIBRATION_MISSING)
        try:
            self._log.bind_to_machine()
            self._log_version = self._log.get_version()
            self._history = self._log.read_history()
            if self._history.scale and self._history.units != self._settings.units:
                self._log.append_entry(units=self._settings.units, note="changed in the settings")
                self._log_version = self._log.get_version()
                self._history = self._log.read_history()
        except (KioskError, OSError) as error:
            self._history = CalibrationHistory(entries=[])
            self._uncalibrated_cause = DeviceFault(
                FaultCode.CALIBRATION_LOG_ERROR, {"error": str(error)}
            )
        self._limits = self._history.get_limits(self._settings)

    def _weigh_with_calibration(self, entry: CalibrationEntry) -> None:
        """Weigh until the scale is stopped, the device is requested, or the log changes."""
        assert entry.scale
        self._active_entry, self._saved_zero_g = entry, self._log.read_last_zero_g(entry)
        self._state_machine = state_machine = WeighingStateMachine(
            self._limits, entry.scale.zero_counts, entry.scale.counts_per_gram, self._saved_zero_g
        )
        try:
            self._load_cell.open()
            opened_at = checked_at = time.monotonic()
            while not self._stop_event.is_set():
                self._poll_load_cell(state_machine, opened_at)
                if self._heartbeat_at - checked_at >= INTERRUPT_CHECK_INTERVAL_S:
                    checked_at = self._heartbeat_at
                    if self._should_suspend():
                        cause = DeviceFault(FaultCode.SCALE_SUSPENDED)
                        self._publish_fault(FaultReason.CALIBRATING, cause)
                        return
        finally:
            with self._state_lock:
                self._state_machine = None
                self._save_zero(state_machine.zero_g)
            self._load_cell.close()

    def _should_suspend(self) -> bool:
        return self._device_lock.is_requested() or self._log.get_version() != self._log_version

    def _poll_load_cell(self, state_machine: WeighingStateMachine, opened_at: float) -> None:
        requested_at = time.monotonic()
        sample = self._load_cell.read_sample(POLL_INTERVAL_S)
        self._heartbeat_at = time.monotonic()
        with self._state_lock:
            if sample:
                self._publish_events(state_machine.process_sample(sample))
                if state_machine.has_onset:
                    self._on_onset()
            else:
                # Use the request time: if this thread was delayed since, samples are buffered.
                self._publish_events(state_machine.check_timeout(requested_at))
            timeout_s = SIGNAL_TIMEOUT_S if self._load_cell.fault else FIRST_SAMPLE_TIMEOUT_S
            if state_machine.signal_deadline is None and requested_at - opened_at > timeout_s:
                self._publish_fault(FaultReason.NO_SIGNAL, DeviceFault(FaultCode.NO_SAMPLES))
            is_save_due = self._heartbeat_at - self._zero_saved_at > ZERO_SAVE_INTERVAL_S
            if is_save_due and isinstance(state_machine.state, Empty):
                self._save_zero(state_machine.zero_g)

    def _save_zero(self, zero_g: float) -> None:
        """Persist `zero_g` if it differs from the saved zero by at least e."""
        self._zero_saved_at = time.monotonic()
        if abs(zero_g - self._saved_zero_g) >= float(self._limits.interval_g):
            try:
                self._log.save_zero(self._active_entry, zero_g)
                self._saved_zero_g = zero_g
            except OSError as error:
                logger.warning("cannot save zero_g=%.1f: %s", zero_g, error)

    def _publish_events(self, events: Iterable[ScaleEvent]) -> None:
        super()._publish_events(map(self._attach_driver_fault, events))

    def _attach_driver_fault(self, event: ScaleEvent) -> ScaleEvent:
        """Replace a NO_SIGNAL fault's cause with the driver's more specific one, if it has one."""
        if isinstance(event, Fault) and event.reason is FaultReason.NO_SIGNAL:
            return Fault(event.reason, self._load_cell.fault or event.cause)
        return event
