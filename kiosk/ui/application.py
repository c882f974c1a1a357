"""Starts Qt, shows a top-level window, and runs the event loop until a stop signal."""

import gc
import os
import signal
import socket
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from kiosk.util.errors import KioskError

if TYPE_CHECKING:
    from PySide6.QtWidgets import QApplication, QWidget

_STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM)
_SYSTEM_PACKAGES = "libegl1 libgl1 libxkbcommon0 libdbus-1-3 libfontconfig1 fonts-dejavu-core"
_DISPLAY_VARIABLES = {"wayland": "WAYLAND_DISPLAY", "xcb": "DISPLAY"}


def start_qt() -> "QApplication":
    """Return the process's `QApplication`, creating it if necessary.

    Falls back to the `offscreen` platform if no display can be opened, where Qt would abort.
    Raises `KioskError` if Qt's system libraries are missing or no font is installed.
    """
    try:
        from PySide6.QtGui import QFontDatabase
        from PySide6.QtWidgets import QApplication
    except ImportError as error:
        raise KioskError(
            f"Qt cannot load ({error}); run `sudo apt-get install {_SYSTEM_PACKAGES}`"
        ) from error
    if isinstance(instance := QApplication.instance(), QApplication):
        return instance
    arguments = ["kiosk"]
    if not os.environ.get("QT_QPA_PLATFORM"):
        platforms = [name for name, variable in _DISPLAY_VARIABLES.items() if os.getenv(variable)]
        arguments += ["-platform", ";".join([*platforms, "offscreen"])]
    application = QApplication(arguments)
    if not QFontDatabase.families():
        raise KioskError("this machine has no fonts; run `sudo apt-get install fonts-inter`")
    return application


def has_display(application: "QApplication") -> bool:
    return application.platformName() not in ("offscreen", "minimal")


def show_window(window: "QWidget", is_windowed: bool) -> None:
    """Show `window` at 800×480 if `is_windowed`, otherwise full screen with no cursor."""
    from PySide6.QtCore import Qt

    if is_windowed:
        window.resize(800, 480)
        window.show()
    else:
        window.setCursor(Qt.CursorShape.BlankCursor)
        window.setGeometry(window.screen().geometry())  # There may be no window manager.
        window.showFullScreen()


@contextmanager
def handle_stop_signals(application: "QApplication") -> Iterator[Callable[[], None]]:
    """Yield a function that runs the event loop until SIGINT or SIGTERM.

    A signal received after entering the context but before the loop starts also stops it.
    """
    from PySide6.QtCore import QSocketNotifier

    def run_event_loop() -> None:
        # A full collection would otherwise traverse every imported object during a sale.
        gc.freeze()
        application.exec()

    # Python handlers do not run while Qt's loop blocks, so signals arrive on a wakeup socket.
    reader, writer = socket.socketpair()
    with reader, writer:
        writer.setblocking(False)
        notifier = QSocketNotifier(reader.fileno(), QSocketNotifier.Type.Read)
        notifier.activated.connect(lambda: application.exit(0))
        signal.set_wakeup_fd(writer.fileno())
        previous_handlers = {
            signal_number: signal.signal(signal_number, lambda *_: None)
            for signal_number in _STOP_SIGNALS
        }
        try:
            yield run_event_loop
        finally:
            notifier.setEnabled(False)
            signal.set_wakeup_fd(-1)
            for signal_number, handler in previous_handlers.items():
                signal.signal(signal_number, handler)
