"""`kiosk run`: the kiosk on its real scale and camera."""

import gc
import logging
import os
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from PySide6.QtCore import SignalInstance
    from PySide6.QtWidgets import QWidget

    from kiosk.app.bootstrap import Application
    from kiosk.config.settings import Settings
    from kiosk.devices.factories import DeviceFactories
    from kiosk.ui.window import KioskWindow

app = typer.Typer()


@app.command("run")
def run_kiosk(
    is_windowed: Annotated[
        bool, typer.Option("--window", help="Open in a window, with a mouse pointer.")
    ] = False,
) -> None:
    """Sell, full screen, with the HX711 scale and the USB camera."""
    from kiosk.config.paths import get_data_directory
    from kiosk.config.settings import load_settings
    from kiosk.ui.application import handle_stop_signals, has_display, start_qt
    from kiosk.util.errors import KioskError

    data_directory = get_data_directory()
    settings = load_settings(data_directory)
    qt_application = start_qt()
    if not has_display(qt_application) and not os.environ.get("QT_QPA_PLATFORM"):
        raise KioskError("no display could be opened; start the kiosk under cage or a desktop")
    logging.basicConfig(format="kiosk: %(message)s")

    from kiosk.devices.camera.usb import UsbCamera
    from kiosk.devices.factories import DeviceFactories
    from kiosk.devices.scale.hx711.process import Hx711Process

    devices = DeviceFactories(partial(Hx711Process, data_directory), UsbCamera)
    with handle_stop_signals(qt_application) as run_event_loop:
        if _wait_until_writable(data_directory, settings, is_windowed, run_event_loop):
            runner = KioskRunner(
                data_directory, devices, is_windowed, run_event_loop, qt_application.exit
            )
            runner.run_until_stopped()


@dataclass(frozen=True)
class KioskRunner:
    """Alternates between selling and set-up. Each starts from the settings that are on disk."""

    data_directory: Path
    devices: "DeviceFactories"
    is_windowed: bool
    run_event_loop: Callable[[], None]
    exit_event_loop: Callable[[], None]

    def run_until_stopped(self) -> None:
        while self._run_checkout() and self._run_setup():
            pass

    def _run_checkout(self) -> bool:
        """Return True if set-up was requested, and False on a stop signal."""
        from kiosk.app.bootstrap import open_application
        from kiosk.config.settings import load_settings

        settings = load_settings(self.data_directory)
        load_cell = self.devices.create_load_cell(settings.scale)
        camera = self.devices.create_camera(settings.camera)
        with (
            open_application(self.data_directory, settings, load_cell, camera) as application,
            open_kiosk_window(application, self.is_windowed) as window,
        ):
            return self._run_until_signal(window, window.setup_requested)

    def _run_setup(self) -> bool:
        """Return True if set-up was closed, and False on a stop signal."""
        from kiosk.app.setup.service import PasswordStore, SetupService
        from kiosk.app.startup import hold_instance_lock
        from kiosk.backoffice.password import has_password, set_password
        from kiosk.ui.application import show_window
        from kiosk.ui.setup.window import SetupWindow
        from kiosk.ui.watchdog import WatchdogNotifier

        # The event loop froze the previous application's objects, which include its model.
        gc.unfreeze()
        gc.collect()
        passwords = PasswordStore(has_password, set_password)
        service = SetupService(self.data_directory, self.devices, passwords)
        with hold_instance_lock(self.data_directory), SetupWindow(service) as window:
            window.is_closable = self.is_windowed
            show_window(window, self.is_windowed)
            with closing(WatchdogNotifier(window, lambda: True)):
                return self._run_until_signal(window, window.finished)

    def _run_until_signal(self, window: "QWidget", signal: "SignalInstance") -> bool:
        """Run the event loop, then delete `window`. Return whether `signal` ended the loop."""
        is_emitted = False

        def on_signal() -> None:
            nonlocal is_emitted
            is_emitted = True
            self.exit_event_loop()

        signal.connect(on_signal)
        self.run_event_loop()
        window.hide()
        window.deleteLater()
        return is_emitted


@contextmanager
def open_kiosk_window(application: "Application", is_windowed: bool) -> Iterator["KioskWindow"]:
    """Show the kiosk's window, and send watchdog notifications until the context exits."""
    from kiosk.ui.application import show_window
    from kiosk.ui.watchdog import WatchdogNotifier
    from kiosk.ui.window import KioskWindow

    with KioskWindow(application.checkout, application.staff) as window:
        window.is_closable = is_windowed
        window.set_rotation(application.settings.screen.rotation)
        show_window(window, is_windowed)
        with closing(WatchdogNotifier(window, application.liveness.check_liveness)):
            yield window


def _wait_until_writable(
    data_directory: Path,
    settings: "Settings",
    is_windowed: bool,
    run_event_loop: Callable[[], None],
) -> bool:
    """Show an error screen while `data_directory` is unwritable; return False on a stop signal."""
    from kiosk.app.startup import probe_disk_write

    if not (error_message := probe_disk_write(data_directory)):
        return True
    from kiosk.app.configuration import build_translator
    from kiosk.storage.calibration_log import CalibrationHistory
    from kiosk.ui.application import show_window
    from kiosk.ui.customer.not_ready import DiskErrorWindow

    logging.warning("cannot write to %s: %s; waiting for the disk", data_directory, error_message)
    limits = CalibrationHistory(entries=[]).get_limits(settings.scale)
    translator = build_translator(settings, limits, settings.screen.language)
    window = DiskErrorWindow(translator, error_message)
    window.set_rotation(settings.screen.rotation)
    show_window(window, is_windowed)
    return window.wait_until_writable(lambda: probe_disk_write(data_directory), run_event_loop)
