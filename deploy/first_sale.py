"""For check-install: runs `kiosk run` with a simulated load cell and camera, and makes one sale."""

import os
import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from unittest.mock import patch

from PySide6.QtCore import QTimer

from kiosk.app.bootstrap import Application
from kiosk.cli.main import main
from kiosk.cli.run import open_kiosk_window
from kiosk.demo.items import list_sample_items
from kiosk.demo.simulator import Simulator
from kiosk.demo.ui_driver import UiDriver
from kiosk.devices.camera.simulated import SimulatedCamera
from kiosk.devices.scale.simulated import SimulatedLoadCell
from kiosk.domain.checkout.events import ConfirmQuote, FinishOrder
from kiosk.domain.checkout.state import Idle, Priced
from kiosk.ui.application import start_qt
from kiosk.ui.window import KioskWindow

qt_application, load_cell, camera = start_qt(), SimulatedLoadCell(), SimulatedCamera()


def make_sale(application: Application, window: KioskWindow) -> None:
    driver = UiDriver(window)

    def wait_for_phase(phase_type: type) -> None:
        driver.wait_until(
            lambda: window.is_painted() and isinstance(window.snapshot.state.phase, phase_type),
            phase_type.__name__,
        )

    simulator = Simulator(application.controller, load_cell, camera)
    driver.wait_until(application.recognition.load_finished.is_set, "the model")
    driver.wait_until(lambda: application.controller.state.catalogue.on_sale, "the prices")
    wait_for_phase(Idle)
    simulator.place_item(list_sample_items()[0])
    wait_for_phase(Priced)
    driver.tap_buttons(driver.get_button_name(ConfirmQuote))
    driver.wait_for_texts("Added")
    user_name, platform_name = os.environ["USER"], qt_application.platformName()
    print(f"Sold as {user_name} on {platform_name}: {driver.get_texts()}", flush=True)
    driver.tap_buttons(driver.get_button_name(FinishOrder))
    driver.wait_for_texts("Done")
    simulator.remove_item()


@contextmanager
def open_scripted_window(application: Application, is_windowed: bool) -> Iterator[KioskWindow]:
    """Wrap `open_kiosk_window` to schedule the sale, and to stop the event loop if it fails."""

    def run_script() -> None:
        try:
            make_sale(application, window)
        except Exception:
            traceback.print_exc()
            qt_application.exit(1)

    with open_kiosk_window(application, is_windowed) as window:
        QTimer.singleShot(0, run_script)
        yield window


sys.argv[1:] = ["run"]
with (
    patch("kiosk.devices.scale.hx711.process.Hx711Process", return_value=load_cell),
    patch("kiosk.devices.camera.usb.UsbCamera", return_value=camera),
    patch("kiosk.cli.run.open_kiosk_window", open_scripted_window),
):
    main()
