"""Notifies the systemd watchdog while the screen repaints and the workers are alive."""

from collections.abc import Callable

from PySide6.QtCore import QTimer

from kiosk.ui.toolkit.canvas import Canvas
from kiosk.util.sd_notify import WATCHDOG_INTERVAL_S, notify_watchdog


class WatchdogNotifier:
    """Notifies every `interval_s` if `canvas` is painted and `check_liveness` returns True."""

    def __init__(
        self,
        canvas: Canvas,
        check_liveness: Callable[[], bool],
        interval_s: float = WATCHDOG_INTERVAL_S,
    ) -> None:
        self._canvas, self._check_liveness = canvas, check_liveness
        self._has_painted = False
        canvas.painted.connect(self._on_painted)
        self._timer = QTimer(canvas, interval=round(interval_s * 1000))
        self._timer.timeout.connect(self._on_tick)
        self._timer.start()

    def close(self) -> None:
        self._timer.stop()

    def _on_painted(self) -> None:
        self._has_painted = True

    def _on_tick(self) -> None:
        canvas = self._canvas
        is_rendering = self._has_painted or (bool(canvas.painted_elements) and canvas.is_painted())
        is_alive = self._check_liveness()
        self._has_painted = False
        # If the elements cannot be built, this raises and no notification is sent.
        canvas.refresh_elements()
        if not is_rendering:
            canvas.update()
        elif is_alive:
            notify_watchdog()
