"""The layout of every set-up screen, in every language."""

from kiosk.app.setup.service import PasswordStore, SetupService
from kiosk.backoffice.password import has_password, set_password
from kiosk.demo.ui_driver import UiDriver
from kiosk.devices.camera.simulated import SimulatedCamera
from kiosk.devices.factories import DeviceFactories
from kiosk.i18n import setup, staff
from kiosk.ui.setup.window import SetupWindow
from tests.support.devices import MockLoadCell
from tests.support.screens import assert_valid_layout
from tests.support.shop import write_settings

FLOWS = (
    (setup.SCREEN, "English"),
    (setup.SHOP, staff.NEXT),
    (setup.PIN,),
    (setup.SCALE, setup.SCALE_DRIVERS["spi"], staff.NEXT, staff.NEXT, "9", staff.NEXT),
    (setup.CAMERA,),
    (setup.PAYMENT, staff.NEXT),
    (setup.PRINTER, setup.PRINTERS["zpl"], staff.NEXT),
    (setup.PRICES,),
    (setup.OFFICE, staff.YES, *"asdfghjk", staff.SAVE),
)
"""The buttons to tap from the menu. The screen after each one but a key is checked."""


def test_setup_screens_have_valid_layout(qapp, data_directory, language):
    write_settings(data_directory, shop={"currency": "EUR"}, screen={"language": str(language)})
    devices = DeviceFactories(lambda _: MockLoadCell(), lambda _: SimulatedCamera(rate_hz=50))
    service = SetupService(data_directory, devices, PasswordStore(has_password, set_password))
    translate = service.translator.translate

    with SetupWindow(service) as window:
        window.resize(800, 480)
        window.show()
        driver = UiDriver(window, timeout_s=90)
        for flow in FLOWS:
            for index, button in enumerate(flow):
                name = button if isinstance(button, str) else translate(button)
                driver.tap_buttons(name)
                if len(name) == 1 and name.isascii():
                    continue
                driver.wait_until(lambda: is_idle(driver, translate(staff.BUSY)), "the job to end")
                assert_valid_layout(window, f"setup-{flow[0].msgid}-{index}-{language}")
            while driver.find_target("back"):
                driver.tap_buttons("back")
        assert_valid_layout(window, f"setup-menu-{language}")


def is_idle(driver, busy_text):
    return driver.canvas.is_painted() and busy_text not in driver.get_texts()
