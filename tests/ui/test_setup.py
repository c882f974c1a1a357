"""Set-up by touch. The kiosk's own run loop is driven by touch events, and by nothing else."""

import re
from contextlib import ExitStack
from dataclasses import astuple

import pytest
from PySide6.QtCore import QPointF
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

from kiosk.app.bootstrap import open_shop, open_shop_database, seed_sample_catalogue
from kiosk.app.setup.draft import SettingsDraft
from kiosk.app.setup.service import PasswordStore, SetupService
from kiosk.app.staff_pin import StaffPin
from kiosk.backoffice import password
from kiosk.cli.run import KioskRunner
from kiosk.config.settings import load_settings
from kiosk.demo.ui_driver import UiDriver
from kiosk.devices.camera.simulated import SimulatedCamera
from kiosk.devices.factories import DeviceFactories
from kiosk.devices.scale.simulated import SIMULATED_CALIBRATION, SimulatedLoadCell
from kiosk.domain.checkout.state import Idle
from kiosk.storage.calibration_log import CalibrationLog
from kiosk.ui.setup.window import SetupWindow
from kiosk.ui.toolkit.elements import RasterImage
from kiosk.ui.window import KioskWindow
from kiosk.util.errors import KioskError
from tests.support.devices import MockLoadCell
from tests.support.printer import MockPrinter
from tests.support.screens import assert_valid_layout, scan_barcodes
from tests.support.shop import write_settings

PIN = "2580"


class TouchDriver(UiDriver):
    """Sends touch events to the window system interface, as a touch screen's driver does."""

    def __init__(self, canvas):
        super().__init__(canvas, timeout_s=90)
        self._device = QTest.createTouchDevice()

    def tap_buttons(self, *names):
        for name in names:
            position = self.locate_button(name)
            self.canvas._last_tap = None  # Test events share a timestamp, like a double tap.
            self.drag_touch_point(position, position)

    def drag_touch_point(self, start, end):
        window = self.canvas.windowHandle()
        QTest.touchEvent(window, self._device).press(0, start).commit()
        if end != start:
            QTest.touchEvent(window, self._device).move(0, end).commit()
        QTest.touchEvent(window, self._device).release(0, end).commit()
        self.wait_until(self.canvas.is_painted, "the screen to be painted")

    def type_text(self, text):
        for character in text:
            self.wait_until(lambda: self.find_target("\b"), "the keyboard")
            self.tap_buttons(*(["ABC"] if character.isupper() else []))
            if character == " ":
                self.tap_buttons("space")
            elif self.find_target(character):
                self.tap_buttons(character)
            else:
                self.tap_buttons("&é#", character, "a–z")

    def check_screen(self, name, text):
        self.wait_until(
            lambda: text in self.get_texts() and "Working…" not in self.get_texts(), text
        )
        assert_valid_layout(self.canvas, f"setup-{name}")


def find_visible_window(window_type):
    (window,) = (w for w in QApplication.topLevelWidgets() if w.isVisible())
    assert isinstance(window, window_type)
    return window


def calibrate_scale(driver, load_cell):
    driver.tap_buttons("Scale", "Load cell (HX711 on SPI)")
    driver.check_screen("capacity", "5.000 kg")
    driver.tap_buttons("Next")
    driver.wait_for_texts("0.002 kg")
    driver.tap_buttons("Next", *"2500", "Next")
    steps = [
        ("Take everything off the platter.", 0),
        ("Put the 2.500 kg weight in the middle.", 2500),
    ]
    for instruction, grams in [*steps, ("Take everything off again.", 0)]:
        driver.wait_for_texts(instruction)
        load_cell.set_load(grams)
        driver.tap_buttons("Next")
    driver.tap_buttons(*"1000")
    load_cell.set_load(1000)
    driver.tap_buttons("Next", "Next")
    driver.wait_until(lambda: {"999.9 g", "1000.0 g", "1000.1 g"} & set(driver.get_texts()), "1 kg")
    driver.check_screen("reading", "Move it halfway to the front left corner.")
    driver.tap_buttons(*["Next"] * 4, "OK")


def drag_region(driver):
    def find_picture():
        return next((e for e in driver.canvas.painted_elements if isinstance(e, RasterImage)), None)

    driver.tap_buttons("Camera")
    rect = driver.wait_until(find_picture, "the live picture").image_rect

    def locate_percent(x, y):
        point = QPointF(rect.x + rect.w * x / 100, rect.y + rect.h * y / 100)
        return driver.canvas.map_to_widget(point)

    driver.drag_touch_point(locate_percent(0, 0), locate_percent(10, 20))
    driver.drag_touch_point(locate_percent(100, 100), locate_percent(-5, 90))
    driver.drag_touch_point(locate_percent(30, 90), locate_percent(85, 90))
    driver.check_screen("region", "Camera")
    driver.tap_buttons("Save")


def test_empty_data_directory_reaches_sale_by_touch_alone(qapp, data_directory):
    calibration_cell, selling_cell = MockLoadCell(), SimulatedLoadCell(rate_hz=80)
    load_cells, exit_requests = iter([selling_cell, calibration_cell, selling_cell]), []

    def open_setup():
        driver = TouchDriver(find_visible_window(KioskWindow))
        driver.tap_buttons("Set up this kiosk", "Set-up")

    def complete_setup():
        driver = TouchDriver(find_visible_window(SetupWindow))
        driver.check_screen("menu", "Back office")
        driver.tap_buttons("Shop")
        driver.type_text("Jo & Co")
        driver.check_screen("text", "Jo & Co")
        driver.tap_buttons("Next", *"king")
        driver.check_screen("search", "United Kingdom")
        driver.tap_buttons("United Kingdom", "GBP · British Pound", "Europe/London", "Kilograms")
        driver.tap_buttons("Start selling", "OK", *PIN, "Next", *PIN, "Save")
        calibrate_scale(driver, calibration_cell)
        drag_region(driver)
        driver.tap_buttons("Prices")
        driver.check_screen("products", "Banana")
        driver.tap_buttons("Banana", "per kg", *"120", "Save")
        driver.wait_for_texts("Add a product (1 so far)")
        driver.tap_buttons("back", "Turn the screen", "Start selling")

    def make_sale():
        window = find_visible_window(KioskWindow)
        driver = TouchDriver(window)
        driver.wait_until(lambda: isinstance(window.snapshot.state.phase, Idle), "the idle screen")
        assert window.map_to_widget(QPointF(0, 0)).toTuple() == (window.width(), 0)
        selling_cell.set_load(500)
        sell_first_product(driver)

    scripts = iter([open_setup, complete_setup, make_sale])
    devices = DeviceFactories(lambda _: next(load_cells), lambda _: SimulatedCamera(rate_hz=50))
    assert list(data_directory.iterdir()) == []

    KioskRunner(
        data_directory, devices, True, lambda: next(scripts)(), lambda: exit_requests.append(True)
    ).run_until_stopped()

    settings, history = load_settings(data_directory), CalibrationLog(data_directory).read_history()
    with open_shop(data_directory, settings) as shop:
        (sale,) = shop.sales.list_today_sales()
    assert (sale.line.name, sale.line.total, sale.line.currency) == ("Banana", 60, "GBP")
    assert (settings.shop.name, settings.shop.timezone) == ("Jo & Co", "Europe/London")
    assert astuple(history.region) == (10, 20, 85, 90)
    assert len(exit_requests) == 2 and StaffPin(data_directory).verify_pin(PIN)


def sell_first_product(driver):
    def tap_next_button():
        button_names = ("Banana", "Add to basket", "Find by name or number")
        if name := next(filter(driver.find_target, button_names), None):
            driver.tap_buttons(name)
        return driver.canvas.snapshot.state.basket

    driver.wait_until(tap_next_button, "the sale")


@pytest.fixture
def open_setup_window(qapp, data_directory):
    """A factory of drivers of a set-up window, whose load cell is `load_cell`."""
    with ExitStack() as exit_stack:

        def open_setup_window(load_cell=None, **options):
            devices = DeviceFactories(lambda _: load_cell, lambda _: SimulatedCamera())
            passwords = PasswordStore(password.has_password, password.set_password)
            service = SetupService(data_directory, devices, passwords)
            window = exit_stack.enter_context(SetupWindow(service, **options))
            window.resize(800, 480)
            window.show()
            return TouchDriver(window)

        yield open_setup_window


def test_setup_needs_pin_once_set(harness):
    requests = []
    harness.canvas.setup_requested.connect(lambda: requests.append(True))
    harness.tap_buttons("lock")
    harness.wait_for_texts("No staff PIN is set")
    harness.set_staff_pin()

    harness.tap_buttons("Set-up", *"1357", "Unlock")
    harness.wait_for_texts("That PIN is wrong.")
    assert requests == []
    harness.tap_buttons(*PIN, "Unlock", "Set-up", "Yes")
    assert requests == [True]


def test_setup_closes_after_inactivity_once_pin_is_set(open_setup_window, data_directory):
    driver, finish_signals = open_setup_window(inactivity_timeout_s=0.02), []
    driver.canvas.finished.connect(lambda: finish_signals.append(True))
    driver.process_events(0.1)
    assert finish_signals == []
    StaffPin(data_directory).set_pin(PIN)
    driver.wait_until(lambda: finish_signals, "set-up to close")


def test_printer_step_prints_test_label(open_setup_window):
    driver = open_setup_window()
    with MockPrinter("zpl") as printer:
        driver.tap_buttons("Printer", "Zebra or similar (ZPL)", *"\b" * len("/dev/usb/lp0"))
        driver.type_text(printer.settings["address"].removeprefix("tcp://"))
        driver.tap_buttons("Next", "Labels, 58 × 40 mm", "203 dpi", "Yes")
        driver.wait_until(lambda: printer.jobs, "the test label")
    assert printer.jobs[0].count(b"^MNY") == 1


def test_office_step_needs_password_and_shows_its_address(open_setup_window, data_directory):
    write_settings(data_directory, shop={"currency": "EUR"})
    driver = open_setup_window()
    driver.tap_buttons("Back office", "Yes")
    driver.type_text("short")
    driver.tap_buttons("Save", "OK")
    assert load_settings(data_directory).office.listen == "127.0.0.1"

    driver.type_text("er-one")
    driver.tap_buttons("Save")
    driver.check_screen("office", "Change the password")

    settings = load_settings(data_directory)
    (url,) = scan_barcodes(driver.canvas)
    assert url in driver.get_texts() and re.fullmatch(r"https://\S+:7451/", url)
    assert settings.office.listen == "0.0.0.0"
    with open_shop_database(data_directory, settings) as database:
        assert password.verify_password(database, "shorter-one")


def test_failed_calibration_step_saves_nothing(open_setup_window, data_directory):
    driver = open_setup_window(MockLoadCell())
    driver.tap_buttons("Scale", "Load cell (HX711 on SPI)", "Next", "Next", *"2500", "Next", "Next")
    driver.wait_for_texts("Put the 2.500 kg weight in the middle.")

    driver.tap_buttons("Next")

    driver.wait_until(lambda: "changed the reading by only" in str(driver.get_texts()), "the error")
    assert CalibrationLog(data_directory).read_history().entries == []


def test_restored_calibration_needs_only_check_weighing(
    open_setup_window, data_directory, tmp_path
):
    (other_log := CalibrationLog(tmp_path)).append_entry(SIMULATED_CALIBRATION)
    (log := CalibrationLog(data_directory)).restore_entries(other_log.read_history(), False)
    driver = open_setup_window(load_cell := MockLoadCell())
    driver.tap_buttons("Scale", "Load cell (HX711 on GPIO)", "Yes", *"2000", "Next", "Next")
    driver.wait_for_texts("Put the 2.000 kg weight in the middle.")
    load_cell.set_load(2000)

    driver.tap_buttons("Next", "OK")

    assert log.read_history().scale.counts_per_gram == SIMULATED_CALIBRATION.counts_per_gram


def test_payment_step_asks_for_valid_account(open_setup_window, data_directory):
    write_settings(data_directory, shop={"currency": "EUR"})
    driver = open_setup_window()
    driver.tap_buttons("Payment", "Bank transfer", "Cash")
    driver.check_screen("choices", "Bank transfer")
    driver.tap_buttons("Next", "j", "o", "Next")
    driver.wait_for_texts("The account's IBAN")
    driver.type_text("de89370400440532013001")

    driver.tap_buttons("Next", "OK", "\b", "0", "Next", "No barcodes")

    driver.locate_button("Payment")
    payment = load_settings(data_directory).payment
    assert (payment.methods, payment.iban) == (("epc", "cash"), "DE89370400440532013000")


def test_certified_scale_is_offered_without_calibration(open_setup_window, data_directory):
    write_settings(data_directory, scale={"port": str(data_directory / "unplugged")})
    driver = open_setup_window()

    driver.tap_buttons("Scale", "Certified: CAS", *"15000", "Next", "5", "Next")

    driver.wait_until(lambda: "unplugged" in str(driver.get_texts()), "the scale's fault")
    scale = load_settings(data_directory).scale
    assert (scale.driver, scale.max_g, scale.interval_g) == ("cas", 15_000, 5)


def test_currency_may_change_only_to_match_existing_prices(data_directory):
    seed_sample_catalogue(data_directory, write_settings(data_directory, shop={"currency": "GBP"}))
    write_settings(data_directory)
    service = SetupService(data_directory, devices=None, passwords=None)

    def save_currency(currency_code):
        (draft := SettingsDraft(service.settings)).set_value("shop.currency", currency_code)
        service.save_draft(draft)

    assert not service.get_status().is_shop_configured
    save_currency("GBP")
    with pytest.raises(KioskError, match="prices are in GBP"):
        save_currency("EUR")
    assert service.get_status().catalogue.on_sale


def test_language_step_saves_offered_languages(open_setup_window, data_directory):
    driver = open_setup_window()
    driver.tap_buttons("Language", "English", "中文", "Next")
    driver.locate_button("Language")
    assert load_settings(data_directory).screen.languages == ("zh",)
