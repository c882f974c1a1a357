"""The set-up window, which replaces the main window until set-up is closed."""

from functools import partial
from typing import Self

from PySide6.QtCore import Qt, QTimer, Signal
from PySide6.QtGui import QCloseEvent, QMouseEvent

from kiosk.app.setup.service import SetupService
from kiosk.ui.setup.camera import RegionScreen
from kiosk.ui.setup.menu import build_menu
from kiosk.ui.setup.navigator import LiveScreen, SetupNavigator
from kiosk.ui.staff.navigator import Callback
from kiosk.ui.toolkit.canvas import Canvas
from kiosk.util.serial_executor import SerialExecutor

INACTIVITY_TIMEOUT_S = 180.0
"""Set-up closes after this long without a touch, so that no customer finds it unlocked."""
_POLL_INTERVAL_MS = 100


class SetupWindow(Canvas):
    """A context manager: it holds the worker thread and the devices while the context is active."""

    finished = Signal()
    _callback_posted = Signal(object)

    def __init__(
        self, service: SetupService, inactivity_timeout_s: float = INACTIVITY_TIMEOUT_S
    ) -> None:
        self._service, self._executor = service, SerialExecutor("setup")
        super().__init__(lambda screen: self._navigator.build_screen(None, screen))
        self.is_closable = False
        self._navigator = SetupNavigator(
            service, self._executor, self._callback_posted.emit, self.finished.emit
        )
        self._navigator.set_root(partial(build_menu, self._navigator))
        self._callback_posted.connect(self._run_callback, Qt.ConnectionType.QueuedConnection)
        self._poll_timer = QTimer(self, interval=_POLL_INTERVAL_MS)
        self._poll_timer.timeout.connect(self._poll_device)
        self._inactivity_timer = QTimer(self, interval=round(inactivity_timeout_s * 1000))
        self._inactivity_timer.timeout.connect(self._close_if_pin_is_set)
        self.setWindowTitle("Produce kiosk")

    def __enter__(self) -> Self:
        self._poll_timer.start()
        self._inactivity_timer.start()
        self._navigator.save_and_continue(self._service.release_devices)
        return self

    def __exit__(self, *exc_info: object) -> None:
        self._poll_timer.stop()
        self._inactivity_timer.stop()
        self._executor.close()
        self._service.release_devices()
        self.hide()

    def closeEvent(self, event: QCloseEvent) -> None:
        event.setAccepted(self.is_closable)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self._inactivity_timer.start()
        if isinstance(screen := self._navigator.current_screen, RegionScreen):
            point = self.map_to_design(event.position())
            if self.find_target_at(point):
                screen.cancel_drag()
            else:
                screen.start_drag(point.x(), point.y())
            self.refresh_elements()
        super().mousePressEvent(event)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if isinstance(screen := self._navigator.current_screen, RegionScreen):
            point = self.map_to_design(event.position())
            screen.continue_drag(point.x(), point.y())
            self.refresh_elements()

    def _update_model(self) -> None:
        self.set_rotation(self._service.settings.screen.rotation)

    def _run_callback(self, callback: Callback) -> None:
        callback()
        self.refresh_elements()

    def _poll_device(self) -> None:
        if isinstance(screen := self._navigator.current_screen, LiveScreen):
            screen.request_value()

    def _close_if_pin_is_set(self) -> None:
        if self._service.pin.is_set:
            self.finished.emit()
