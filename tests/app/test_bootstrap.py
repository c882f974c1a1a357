"""The application that `open_application` builds: directories, shutdown and UI-facing services."""

import subprocess
import sys
import threading
from dataclasses import FrozenInstanceError
from functools import partial

import pytest

from kiosk.app.bootstrap import open_shop
from kiosk.app.health import HealthCode
from kiosk.app.staff_service import PluError, PluValidation
from kiosk.config.settings import load_settings
from kiosk.domain.checkout import events
from kiosk.domain.checkout.state import Halted, Page
from tests.support.application import BANANA_PLU, prepare_data_directory, run_application
from tests.support.printer import MockPrinter
from tests.support.waiting import wait_until


@pytest.fixture
def driver(data_directory):
    prepare_data_directory(data_directory)
    with run_application(data_directory) as driver:
        yield driver


def wait_for_scale_stop(scale):
    if threading.current_thread().name == "controller":
        wait_until(lambda: not scale.get_status().is_alive)


def test_bootstrap_import_excludes_slow_modules():
    slow_modules = {"cv2", "numpy", "onnxruntime", "PySide6", "sqlalchemy"}
    script = f"import sys, kiosk.app.bootstrap; print({slow_modules} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "set()\n"


def test_application_ignores_default_data_directory(data_directory, tmp_path, monkeypatch):
    default_directory = tmp_path / "default"
    monkeypatch.setenv("KIOSK_HOME", str(default_directory))
    prepare_data_directory(data_directory)
    with run_application(data_directory) as driver:
        assert driver.sell_item(500)
    assert not default_directory.exists()


def test_shutdown_completes_queued_sale(data_directory):
    with MockPrinter("escpos") as printer:
        prepare_data_directory(data_directory, label=printer.settings)
        with run_application(data_directory) as driver:
            quote, checkout = driver.quote_item(500), driver.application.checkout
            # This listener blocks the controller until shutdown has stopped the scale.
            checkout.add_listener(partial(wait_for_scale_stop, driver.application.scale))
            checkout.post_event(events.UserActivity())
            checkout.post_event(events.ConfirmQuote(quote.quote_id))
        assert printer.request_semaphore.acquire(timeout=10)
    with open_shop(data_directory, load_settings(data_directory)) as shop:
        assert [sale.line for sale in shop.sales.list_today_sales()] == [quote.line]


def test_snapshot_is_immutable(driver):
    checkout = driver.application.checkout
    snapshot = checkout.get_snapshot()
    sequence = checkout.post_event(events.OpenPage(Page.STAFF))
    checkout.wait_until_drained()

    assert snapshot.event_sequence < sequence <= checkout.get_snapshot().event_sequence
    assert (snapshot.state.page, checkout.get_snapshot().state.page) == (Page.SALE, Page.STAFF)
    with pytest.raises(FrozenInstanceError):
        snapshot.state = None


def test_validate_plu_returns_error_codes(driver):
    staff = driver.application.staff
    banana = driver.application.controller.state.catalogue.by_plu[BANANA_PLU]

    assert staff.validate_plu("04011") == PluValidation(BANANA_PLU, PluError.IN_USE, banana)
    assert staff.validate_plu("123456") == PluValidation("123456", PluError.EXCEEDS_BARCODE)
    assert staff.validate_plu(staff.suggest_plu()) == PluValidation("1000")


def test_health_reports_fault_code_and_message(driver):
    health = driver.application.health
    assert health.get_status_strings()["scale"] == "ok"
    driver.load_cell.is_connected = False
    driver.wait_for_phase(Halted)

    faults = health.get_faults()
    assert list(faults) == ["scale", "camera", "model", "journal"]
    assert faults["scale"].code is HealthCode.SCALE_FAULT
    assert (
        health.get_status_strings()["scale"] == driver.application.controller.state.platter.detail
    )
