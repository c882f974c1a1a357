"""`kiosk weigh` on a load cell, and the other commands' handling of a certified scale."""

import time

import pytest

from kiosk.app.scale.single_weighing import weigh_on_load_cell
from kiosk.config.schema import ScaleSettings
from kiosk.devices.scale.simulated import SIMULATED_CALIBRATION, SimulatedLoadCell
from kiosk.storage.calibration_log import CalibrationLog
from kiosk.util.errors import KioskError
from tests.support.shop import write_settings


class UnpacedLoadCell(SimulatedLoadCell):
    """Returns samples without waiting for their timestamps."""

    def open(self):
        self._next_sample_at = time.monotonic()

    def read_sample(self, timeout_s):
        return self._generate_sample() if self.is_connected else None


def weigh_load(data_directory, grams, timeout_s=600, is_connected=True):
    CalibrationLog(data_directory).ensure_scale_calibration(SIMULATED_CALIBRATION)
    load_cell = UnpacedLoadCell()
    load_cell.set_static_load(grams)
    load_cell.is_connected = is_connected
    return weigh_on_load_cell(data_directory, ScaleSettings(), load_cell, timeout_s)


def test_load_cell_weight_is_rounded_to_interval(data_directory):
    assert weigh_load(data_directory, 577.6) == 578


@pytest.mark.parametrize(("grams", "expected_message"), [(-40, "zero it"), (5100, "over 5.000 kg")])
def test_load_cell_weight_must_be_in_range(data_directory, grams, expected_message):
    with pytest.raises(KioskError, match=expected_message):
        weigh_load(data_directory, grams)


def test_silent_load_cell_times_out(data_directory):
    with pytest.raises(KioskError, match=r"no stable weight within 0\.1 s"):
        weigh_load(data_directory, 500, timeout_s=0.1, is_connected=False)


def test_weigh_needs_calibration(kiosk):
    assert "kiosk calibrate" in kiosk.run_expecting_error("weigh")


def test_certified_scale_is_diagnosed_but_not_calibrated(kiosk, data_directory, tmp_path):
    write_settings(data_directory, scale={"driver": "nci", "port": str(tmp_path / "missing")})
    assert "needs no calibration" in kiosk.run_expecting_error("calibrate", "--weight", "1kg")
    assert "cannot use the scale" in kiosk("doctor", "scale", "--seconds", 2).stdout
