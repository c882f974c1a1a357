import io
import os
import signal
import subprocess
import sys
from dataclasses import replace
from decimal import Decimal

import pytest
from PIL import Image

from kiosk.cli.calibration import interactive, unattended
from kiosk.cli.calibration.target import CalibrationTarget
from kiosk.config.schema import ScaleSettings
from kiosk.devices.camera.simulated import SimulatedCamera
from kiosk.devices.scale.simulated import SIMULATED_CALIBRATION
from kiosk.domain.device_faults import DeviceFault, FaultCode
from kiosk.domain.weighing.calibration import Region, ScaleCalibration
from kiosk.storage.calibration_log import CalibrationLog
from kiosk.util.errors import KioskError
from tests.support.devices import MockLoadCell

ENTER = ""
SCALE_INPUTS = [ENTER, "0,5 kg", ENTER, "5 lb", ENTER, ENTER, "10 kg", "5 g"]
CHECK_INPUTS = [ENTER, "1kg", *[ENTER] * 5]
CAMERA_INPUTS = ["10 5 90", "10 5 90 95", ENTER]
ALL_INPUTS = [*SCALE_INPUTS, *CHECK_INPUTS, *CAMERA_INPUTS]
INVERTED_CALIBRATION = ScaleCalibration(81000, -215)


@pytest.fixture
def log(data_directory):
    log = CalibrationLog(data_directory)
    log.append_entry(SIMULATED_CALIBRATION, Region(20, 20, 80, 80))
    return log


def make_target(data_directory, load_cell=None, camera=None):
    return CalibrationTarget(
        data_directory,
        ScaleSettings(),
        load_cell or MockLoadCell(INVERTED_CALIBRATION),
        camera or SimulatedCamera(rate_hz=100),
        data_directory / "preview.jpg",
        sample_timeout_s=0.1,
    )


@pytest.fixture
def run_interactive(data_directory, monkeypatch):
    def run_interactive(lines, load_cell=None, camera=None, **options):
        monkeypatch.setattr(sys, "stdin", io.StringIO("".join(f"{line}\n" for line in lines)))
        target = make_target(data_directory, load_cell, camera)
        return interactive.run_calibration(target, **options)

    return run_interactive


def test_interactive_replaces_zero_span_and_limits(data_directory, log, run_interactive, capsys):
    assert run_interactive(ALL_INPUTS).number == 2
    calibration = log.read_history().scale
    assert calibration.counts_to_grams(81000 - 215 * 9000) == pytest.approx(9000, abs=1)
    assert (calibration.max_g, calibration.interval_g) == (10_000, 5)
    assert log.read_history().region == Region(10, 5, 90, 95)
    output = capsys.readouterr().out
    assert output.count("It reads 1000.") + output.count("It reads 999.") == 5
    assert "is not a region" in output
    preview = Image.open(data_directory / "preview.jpg").convert("L")
    assert preview.getpixel((30, 260)) < 120 < preview.getpixel((350, 260))


def test_interactive_calibrates_scale_or_camera_alone(log, run_interactive):
    run_interactive(CAMERA_INPUTS, include_scale=False)
    history = log.read_history()
    assert (history.scale, history.region.left) == (SIMULATED_CALIBRATION, 10)
    run_interactive([*SCALE_INPUTS, *CHECK_INPUTS], include_camera=False)
    history = log.read_history()
    assert (history.scale.max_g, history.region.left) == (10_000, 10)


def test_interactive_saves_scale_without_camera(log, run_interactive):
    camera = SimulatedCamera()
    camera.is_connected = False
    run_interactive([*SCALE_INPUTS, *CHECK_INPUTS, "y"], camera=camera)
    history = log.read_history()
    assert (history.scale.max_g, history.region.left) == (10_000, 20)


def test_eof_at_any_prompt_keeps_log(log, run_interactive):
    original_content = log.path.read_bytes()
    for line_count in range(len(ALL_INPUTS)):
        with pytest.raises(EOFError):
            run_interactive(ALL_INPUTS[:line_count])
        assert log.path.read_bytes() == original_content


@pytest.fixture
def run_check(data_directory, tmp_path, monkeypatch):
    """Runs a check weighing on a calibration that was restored from other hardware."""
    backup_log = CalibrationLog(tmp_path)
    backup_log.append_entry(SIMULATED_CALIBRATION)
    CalibrationLog(data_directory).restore_entries(backup_log.read_history(), is_same_machine=False)

    def run_check(load_cell, *weights):
        monkeypatch.setattr(sys, "stdin", io.StringIO("\n".join(weights) + "\n" * 3))
        return interactive.run_check_weighing(make_target(data_directory, load_cell))

    return run_check


def test_check_activates_restored_span_with_new_zero(data_directory, run_check, capsys):
    zero_counts = SIMULATED_CALIBRATION.zero_counts + 9000
    load_cell = MockLoadCell(replace(SIMULATED_CALIBRATION, zero_counts=zero_counts))
    entry = run_check(load_cell, "500 g", "2 kg")
    assert "use a weight of 1.000 kg to 5.000 kg" in capsys.readouterr().out
    assert entry.number == 3
    assert "checked by 2.000 kg" in entry.note
    calibration = CalibrationLog(data_directory).read_history().scale
    assert calibration.counts_per_gram == SIMULATED_CALIBRATION.counts_per_gram
    assert calibration.counts_to_grams(zero_counts) == pytest.approx(0, abs=0.5)


@pytest.mark.parametrize("gain", [1.003, -1])
def test_check_rejects_different_span(data_directory, run_check, gain):
    counts_per_gram = SIMULATED_CALIBRATION.counts_per_gram * gain
    load_cell = MockLoadCell(replace(SIMULATED_CALIBRATION, counts_per_gram=counts_per_gram))
    with pytest.raises(KioskError, match="kiosk calibrate scale"):
        run_check(load_cell, "2 kg")
    assert CalibrationLog(data_directory).read_history().scale is None


class MockEccentricLoadCell(MockLoadCell):
    """Reads 1% high on its seventh load, which is one of the corner checks."""

    load_count = 0

    def set_load(self, grams):
        self.load_count += 1
        super().set_load(grams * (1.01 if self.load_count == 7 else 1))


def make_disconnected_load_cell():
    load_cell = MockLoadCell()
    load_cell.is_connected = False
    load_cell.fault = DeviceFault(FaultCode.HX711_READY_TIMEOUT, {"dout_pin": "GPIO9"})
    return load_cell


@pytest.mark.parametrize(
    ("load_cell", "expected_message"),
    [
        (MockLoadCell(noise_g=20), "does not settle"),
        (MockLoadCell(noise_g=3.5), "too much for e"),
        (MockLoadCell(ScaleCalibration(0, 1e-9)), "pin numbers"),
        (MockLoadCell(ScaleCalibration(7_000_000, 4000, Decimal(200))), "saturated"),
        (MockLoadCell(ScaleCalibration(50_000, 2), noise_g=30), "props the platter"),
        (MockEccentricLoadCell(), "single-point cell"),
        (make_disconnected_load_cell(), "GPIO9"),
    ],
)
def test_interactive_rejects_faulty_load_cell(log, run_interactive, load_cell, expected_message):
    with pytest.raises(KioskError, match=f"{expected_message}.*Nothing was saved"):
        run_interactive(ALL_INPUTS, load_cell)
    assert len(log.read_history().entries) == 1


def test_unattended_waits_for_each_weight(data_directory, log):
    options = unattended.CalibrationOptions(["1 lb", "2kg"], region="0,0,50,50")
    unattended.run_calibration(make_target(data_directory), options)
    assert log.read_history().scale.counts_per_gram == pytest.approx(-215, abs=0.05)
    assert log.read_history().region == Region(0, 0, 50, 50)


def test_simulate_keeps_real_log_unchanged(kiosk, data_directory):
    (entry,) = kiosk.run_json("calibrate", "--simulate", "--weight", "500")
    assert entry["counts_per_gram"] == pytest.approx(429, abs=0.3)
    assert CalibrationLog(data_directory).read_history().scale is None


def test_counts_options_are_saved_and_listed(kiosk, log):
    kiosk.run_json("calibrate", "--zero-counts", 81000, "--counts-per-gram", -215, "--max", "10kg")
    entries = kiosk.run_json("calibrate", "--log")
    assert [(entry["number"], entry["max_g"]) for entry in entries] == [(1, 5000), (2, 10_000)]
    stderr = kiosk.run_expecting_error("calibrate", "--zero-counts", 1, "--counts-per-gram", 0)
    assert "cannot be zero" in stderr


def reset_sigint_handler():
    """Restore the default handler, because a background test run inherits SIG_IGN."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)


def test_sigint_keeps_log(log):
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    command = [sys.executable, "-m", "kiosk", "calibrate"]
    with subprocess.Popen(command, text=True, preexec_fn=reset_sigint_handler, **pipes) as process:
        while "press Enter" not in process.stdout.readline():
            assert process.poll() is None
        os.kill(process.pid, signal.SIGINT)
        assert process.wait() == 1
        assert "calibration is unchanged" in process.stderr.read()
    assert len(log.read_history().entries) == 1
