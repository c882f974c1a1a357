from dataclasses import replace

from kiosk.app.bootstrap import seed_sample_catalogue
from kiosk.app.configuration import build_translator
from kiosk.config.settings import Settings
from kiosk.demo.ui_driver import UiDriver
from kiosk.devices.scale.simulated import SIMULATED_CALIBRATION
from kiosk.domain.checkout.state import Halted
from kiosk.storage.calibration_log import CalibrationLog, load_weighing_limits
from kiosk.ui.customer.not_ready import DiskErrorWindow
from tests.support.checkout import PRODUCTS
from tests.support.screens import assert_valid_layout

CALIBRATE_STEP, PRODUCTS_STEP = "Calibrate the scale", "Put products on sale"


def test_checklist_removes_completed_steps(start_kiosk, data_directory):
    harness = start_kiosk(initial_phase=Halted, products=(), calibrate=False)
    harness.wait_for_texts("This scale is not ready yet", CALIBRATE_STEP, PRODUCTS_STEP)

    CalibrationLog(data_directory).ensure_scale_calibration(SIMULATED_CALIBRATION)
    harness.wait_until(
        lambda: CALIBRATE_STEP not in harness.get_texts() and PRODUCTS_STEP in harness.get_texts(),
        "one remaining step",
    )

    harness.shop.prices.save_product(replace(PRODUCTS[0], on_offer=False))
    harness.shop.prices.request_refresh()
    harness.wait_for_texts("Find by name or number")
    assert PRODUCTS_STEP not in harness.get_texts()


def test_checklist_reports_currency_mismatch(start_kiosk, data_directory):
    seed_sample_catalogue(data_directory, Settings())
    harness = start_kiosk(products=(), shop={"currency": "CNY"})
    harness.wait_for_texts("The prices are in another currency")
    assert_valid_layout(harness.canvas, "wrong-currency")


def test_checklist_requires_check_weighing_after_restore(start_kiosk, data_directory, tmp_path):
    backup_log = CalibrationLog(tmp_path)
    backup_log.ensure_scale_calibration(SIMULATED_CALIBRATION)
    CalibrationLog(data_directory).restore_entries(backup_log.read_history(), is_same_machine=False)
    harness = start_kiosk(initial_phase=Halted, calibrate=False)
    harness.wait_for_texts("Make a check weighing")
    assert_valid_layout(harness.canvas, "unchecked")


def test_disk_error_window_shows_error_message(qapp, data_directory, language):
    limits = load_weighing_limits(data_directory, Settings().scale)
    translator = build_translator(Settings(), limits, language)
    window = DiskErrorWindow(translator, "No space left on device")
    assert_valid_layout(window, f"disk-{language}")
    assert any("No space left on device" in text for text in UiDriver(window).get_texts())
