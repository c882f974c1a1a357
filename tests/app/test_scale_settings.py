"""The default scale driver of new and upgraded kiosks, and a certified scale's limits."""

from decimal import Decimal

import pytest

from kiosk.config.schema import ScaleSettings
from kiosk.config.settings import SETTINGS_FILE, load_settings
from kiosk.config.template import render_settings
from kiosk.devices.scale.simulated import SIMULATED_CALIBRATION
from kiosk.storage.calibration_log import CalibrationLog, load_weighing_limits


def test_new_kiosk_keeps_spi_after_saving_settings(tmp_path):
    (tmp_path / SETTINGS_FILE).write_text(render_settings(load_settings(tmp_path)))
    assert load_settings(tmp_path).scale.driver == "spi"


def test_new_kiosk_keeps_spi_after_calibrating(tmp_path):
    CalibrationLog(tmp_path).append_entry(scale=SIMULATED_CALIBRATION)
    assert load_settings(tmp_path).scale.driver == "spi"


@pytest.mark.parametrize("settings_text", [None, "", "scale:\n  units: kg\n  # driver: gpio\n"])
def test_upgrade_keeps_implicit_driver_and_pins(tmp_path, settings_text):
    log = CalibrationLog(tmp_path)
    log.append_entry(scale=SIMULATED_CALIBRATION)
    (tmp_path / SETTINGS_FILE).unlink()
    if settings_text is not None:
        (tmp_path / SETTINGS_FILE).write_text(settings_text)
    for _ in range(2):
        scale = load_settings(tmp_path).scale
        assert (scale.driver, scale.dout_pin, scale.sck_pin) == ("gpio", 9, 10)
        log.append_entry(scale=SIMULATED_CALIBRATION)


def test_certified_limits_ignore_load_cell_calibration(tmp_path):
    CalibrationLog(tmp_path).append_entry(scale=SIMULATED_CALIBRATION)
    limits = load_weighing_limits(tmp_path, ScaleSettings(driver="cas", max_g=15000, interval_g=5))
    assert (limits.max_g, limits.interval_g) == (15000, 5)


@pytest.mark.parametrize("interval_g", ["4.5", "4.5359237", "4.54", "5"])
def test_plate_interval_in_pounds_may_be_inexact(interval_g):
    limits = ScaleSettings(driver="nci", units="lb", max_g=13608, interval_g=interval_g).limits
    assert limits.convert_to_units(limits.interval_g) == Decimal("0.01")
