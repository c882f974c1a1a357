"""Builds the demo application in a temporary data directory; `KIOSK_HOME` is never accessed."""

import secrets
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from PySide6.QtCore import QMetaObject, Qt
from PySide6.QtWidgets import QApplication

from kiosk.app.bootstrap import Application, open_application, open_shop, open_shop_database
from kiosk.app.shop.price_import import import_prices
from kiosk.app.staff_pin import StaffPin
from kiosk.config.settings import Settings
from kiosk.demo.backoffice import LocalBackOffice, run_local_backoffice
from kiosk.demo.control_panel import ControlPanel, DemoWindow
from kiosk.demo.items import DemoItem
from kiosk.demo.simulator import Simulator
from kiosk.devices.camera.simulated import SimulatedCamera
from kiosk.devices.camera.usb import UsbCamera
from kiosk.devices.scale.simulated import SimulatedLoadCell
from kiosk.domain.language import Language
from kiosk.domain.sale import Sale
from kiosk.storage.calibration_log import CalibrationLog
from kiosk.storage.spreadsheets.price_list import read_price_list
from kiosk.ui.window import KioskWindow
from kiosk.util.errors import KioskError

PRICE_LIST_PATH = Path(__file__).with_name("prices.csv")
DEMO_SETTINGS = Settings.model_validate(
    {
        "shop": {"name": "The Sample Greengrocer"},
        "payment": {
            "methods": ["link", "cash", "till"],
            "link": "https://pay.example/?amount={amount}&order={order}",
        },
        "screen": {
            "handover_s": 60,  # One mouse operates both the screen and the simulated scale.
            "look_s": 10,
            "containers": [
                {"name": "Paper bag", "name_zh": "纸袋", "tare_g": 8},
                {"name": "Net bag", "name_zh": "网兜", "tare_g": 14},
                {"name": "Card tray", "name_zh": "纸托盘", "tare_g": 22},
            ],
        },
    }
)


@dataclass(frozen=True)
class Demo:
    application: Application
    window: DemoWindow
    kiosk_window: KioskWindow
    control_panel: ControlPanel
    simulator: Simulator
    backoffice: LocalBackOffice
    hints: Sequence[str]


@contextmanager
def open_demo(
    items: Sequence[DemoItem],
    camera_index: int | None,
    serve_web: bool,
    settings: Settings = DEMO_SETTINGS,
) -> Iterator[Demo]:
    """Start a kiosk and its back office. With `camera_index` None, the camera is simulated."""
    with ExitStack() as stack:
        data_directory = Path(
            stack.enter_context(tempfile.TemporaryDirectory(prefix="kiosk-demo-"))
        )
        load_cell = SimulatedLoadCell()
        CalibrationLog(data_directory).ensure_scale_calibration(load_cell.calibration)
        simulated_camera = SimulatedCamera() if camera_index is None else None
        camera = simulated_camera or _probe_camera(UsbCamera(settings.camera, camera_index))

        def on_stored(sales: list[Sale]) -> None:
            # `control_panel` is assigned below, before the first sale is possible.
            control_panel.add_sales(sales)

        import_price_file(data_directory, settings, PRICE_LIST_PATH)
        backoffice = stack.enter_context(
            run_local_backoffice(data_directory, settings, serve_web=serve_web, on_stored=on_stored)
        )
        with open_shop(data_directory, settings) as shop:
            shop.prices.refresh_prices(timeout_s=30)
        hints = [f"The padlock opens the staff panel: PIN {_set_random_pin(data_directory)}"]
        if backoffice.page_url:
            hints.append(f"{backoffice.page_url} password {backoffice.password}")

        application = stack.enter_context(
            open_application(data_directory, settings, load_cell, camera, shut_down=_quit_qt)
        )
        simulator = Simulator(application.controller, load_cell, simulated_camera)
        translator = application.checkout.get_translator(Language.ENGLISH)
        control_panel = ControlPanel(simulator, translator, items, hints)
        stack.callback(control_panel.stop_workers)
        kiosk_window = stack.enter_context(KioskWindow(application.checkout, application.staff))
        window = DemoWindow(kiosk_window, control_panel)
        yield Demo(application, window, kiosk_window, control_panel, simulator, backoffice, hints)


def import_price_file(data_directory: Path, settings: Settings, path: Path) -> None:
    """Import the price list at `path` into the shop database of `data_directory`."""
    price_list = read_price_list(path.read_bytes(), path.name, settings.shop)
    with open_shop_database(data_directory, settings) as database:
        import_prices(database, settings, price_list, ())


def _probe_camera(camera: UsbCamera) -> UsbCamera:
    """Return `camera`, or raise `CameraError`: a wrong `--camera` must fail, not be retried."""
    try:
        camera.open()
    finally:
        camera.close()
    return camera


def _set_random_pin(data_directory: Path) -> str:
    while True:
        pin = str(1000 + secrets.randbelow(9000))
        with suppress(KioskError):  # `set_pin` rejects weak PINs such as 1111.
            StaffPin(data_directory).set_pin(pin)
            return pin


def _quit_qt() -> None:
    if qt_application := QApplication.instance():
        QMetaObject.invokeMethod(qt_application, "quit", Qt.ConnectionType.QueuedConnection)
