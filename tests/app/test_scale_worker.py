import subprocess
import sys
from contextlib import contextmanager
from decimal import Decimal

import pytest

from kiosk.app.scale.load_cell_scale import LoadCellScale
from kiosk.benchmarks.scale import Scenario
from kiosk.config.schema import ScaleSettings
from kiosk.devices.device_lock import DeviceLock
from kiosk.devices.scale.simulated import SimulatedLoadCell
from kiosk.domain.device_faults import DeviceFault, FaultCode
from kiosk.domain.weighing.calibration import ScaleCalibration
from kiosk.domain.weighing.events import Empty, FaultReason, Stable
from kiosk.storage.calibration_log import CalibrationLog
from kiosk.util.errors import KioskError
from tests.support.devices import RecordedLoadCell
from tests.support.scale_harness import ScaleHarness
from tests.support.waiting import wait_until

TIMEOUT_S = 60


@contextmanager
def run_scale(data_directory, load_cell, on_event=lambda event: None):
    harness = ScaleHarness(LoadCellScale(data_directory, ScaleSettings(), load_cell))

    def record_event(event):
        on_event(event)
        harness.events.append(event)

    harness.scale.start(record_event)
    try:
        yield harness
    finally:
        harness.scale.stop()


@pytest.fixture
def log(data_directory):
    return CalibrationLog(data_directory)


@pytest.fixture
def load_cell(log):
    load_cell = SimulatedLoadCell()
    log.ensure_scale_calibration(load_cell.calibration)
    return load_cell


def test_scale_reports_fault_until_calibrated(data_directory, log):
    load_cell = SimulatedLoadCell()
    with run_scale(data_directory, load_cell) as harness:
        harness.wait_for_state(FaultReason.UNCALIBRATED)
        with pytest.raises(KioskError, match="kiosk calibrate"):
            harness.scale.set_zero()
        assert len(harness.events) == 1
        log.ensure_scale_calibration(load_cell.calibration)
        harness.wait_for_state(Empty())


def test_scale_weighs_recording(data_directory, log):
    scenario = Scenario(2).set_load(0.8, 578)
    calibration = ScaleCalibration(-30200, scenario.counts_per_gram)
    load_cell = RecordedLoadCell(scenario.generate_recording(2.5)[0], calibration)
    log.ensure_scale_calibration(calibration)
    with run_scale(data_directory, load_cell) as harness:
        harness.wait_for_state(Stable(Decimal(578)))


def test_disconnected_load_cell_reports_driver_fault(data_directory, load_cell):
    driver_fault = DeviceFault(FaultCode.HX711_READY_TIMEOUT, {"dout_pin": "GPIO9"})
    with run_scale(data_directory, load_cell) as harness:
        harness.wait_for_state(Empty())
        load_cell.is_connected, load_cell.fault = False, driver_fault
        harness.wait_for_state(FaultReason.NO_SIGNAL)
        assert harness.scale.get_status().fault.cause == driver_fault
        load_cell.is_connected = True
        harness.wait_for_state(Empty())
        assert harness.scale.get_status().fault is None


def test_zero_persists_across_restart(data_directory, load_cell):
    load_cell.set_load(150)
    with run_scale(data_directory, load_cell) as harness:
        harness.wait_for_state(FaultReason.CLEAR_PLATTER)
        wait_until(harness.try_set_zero, TIMEOUT_S)
        assert harness.get_state() == Empty()
    with run_scale(data_directory, load_cell) as harness:
        harness.wait_for_state(Empty())
        load_cell.set_load(650)
        harness.wait_for_state(Stable(Decimal(500)))


def test_scale_releases_lock_and_reloads_calibration(data_directory, log, load_cell):
    with run_scale(data_directory, load_cell) as harness:
        harness.wait_for_state(Empty())
        with DeviceLock(data_directory, "scale").borrow():
            assert harness.get_state() == FaultReason.CALIBRATING
            load_cell.calibration = ScaleCalibration(81000, -215, Decimal(10_000), Decimal(5))
            log.ensure_scale_calibration(load_cell.calibration)
        harness.wait_for_state(Empty())
        load_cell.set_load(8005)
        harness.wait_for_state(Stable(Decimal(8005)))
        assert harness.scale.limits.min_g == 100
        assert harness.scale.get_status().calibration_count == 2


def test_scale_resumes_after_lock_holder_is_killed(data_directory, load_cell):
    script = (
        "import sys, pathlib; from kiosk.devices.device_lock import DeviceLock\n"
        "with DeviceLock(pathlib.Path(sys.argv[1]), 'scale').borrow(): print(flush=True); input()"
    )
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with (
        run_scale(data_directory, load_cell) as harness,
        subprocess.Popen([sys.executable, "-c", script, data_directory], **pipes) as process,
    ):
        process.stdout.readline()
        harness.wait_for_state(FaultReason.CALIBRATING)
        device_lock = DeviceLock(data_directory, "scale")
        with pytest.raises(KioskError, match="finish that one"), device_lock.borrow():
            pass
        process.kill()
        harness.wait_for_state(Empty())


def test_units_change_is_logged_once(data_directory, log, load_cell):
    for _ in range(2):
        limits = LoadCellScale(data_directory, ScaleSettings(units="lb"), load_cell).limits
    assert limits.format_weight(limits.min_g) == "0.100 lb"
    assert [entry.units for entry in log.read_history().entries] == [None, "lb"]


def test_idle_scale_does_not_save_zero(data_directory, load_cell):
    with run_scale(data_directory, load_cell) as harness:
        harness.wait_for_state(Empty())
    assert not (data_directory / "zero.json").exists()


def test_scale_recovers_from_driver_exception(data_directory, load_cell, monkeypatch):
    def raise_error(timeout_s):
        raise RuntimeError("driver bug")

    with run_scale(data_directory, load_cell) as harness:
        harness.wait_for_state(Empty())
        with monkeypatch.context() as patch:
            patch.setattr(load_cell, "read_sample", raise_error)
            harness.wait_for_state(FaultReason.SENSOR)
            cause = harness.scale.get_status().fault.cause
            assert cause == DeviceFault(FaultCode.SCALE_EXCEPTION, {"error": "driver bug"})
        harness.wait_for_state(Empty())


def test_scale_survives_callback_exceptions(data_directory, load_cell):
    # The second error is raised while the first is being reported.
    errors = [RuntimeError("callback bug")] * 2

    def raise_pending_error(event):
        if errors:
            raise errors.pop()

    with run_scale(data_directory, load_cell, raise_pending_error) as harness:
        wait_until(lambda: harness.get_state() == Empty())


def test_status_reports_liveness_during_fault(data_directory):
    with run_scale(data_directory, SimulatedLoadCell()) as harness:
        harness.wait_for_state(FaultReason.UNCALIBRATED)
        status = harness.scale.get_status()
        assert status.is_alive
        wait_until(lambda: harness.scale.get_status().heartbeat_at > status.heartbeat_at)
    assert not harness.scale.get_status().is_alive
