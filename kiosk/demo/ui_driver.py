"""Drives a canvas with real Qt mouse events, for the demo script, benchmarks and tests."""

import time
from collections.abc import Callable
from typing import TypeVar

from PySide6.QtCore import QEventLoop, QPoint, Qt, QTimer
from PySide6.QtTest import QTest

from kiosk.ui.toolkit.canvas import Canvas
from kiosk.ui.toolkit.elements import Readout, Text, TouchTarget
from kiosk.util.errors import KioskError

ResultT = TypeVar("ResultT")

DEFAULT_TIMEOUT_S = 30.0
_POLL_INTERVAL_S = 0.02


class UiDriver:
    def __init__(self, canvas: Canvas, timeout_s: float = DEFAULT_TIMEOUT_S) -> None:
        self.canvas = canvas
        self._timeout_s = timeout_s

    def get_texts(self) -> list[str]:
        """Return the painted texts and readouts, with no-break spaces replaced by spaces."""
        return [
            element.text.replace("\xa0", " ")
            for element in self.canvas.painted_elements
            if isinstance(element, Text | Readout)
        ]

    def find_target(self, name: str) -> TouchTarget | None:
        """Return the first enabled, unobscured touch target called `name`, or None."""
        for element in self.canvas.painted_elements:
            if (
                isinstance(element, TouchTarget)
                and element.name == name
                and element.action
                and self.canvas.find_target_at(element.rect.qrect.center()) == element
            ):
                return element
        return None

    def get_button_name(self, event_type: type) -> str:
        """Return the name of the button that posts an event of `event_type`."""
        return next(
            element.name
            for element in self.canvas.painted_elements
            if isinstance(element, TouchTarget)
            and element.action
            and any(isinstance(argument, event_type) for argument in element.action.arguments)
        )

    def locate_button(self, name: str) -> QPoint:
        """Wait for the button called `name` and return its centre in widget coordinates."""
        target = self.wait_until(lambda: self.find_target(name), f"a button named {name!r}")
        return self.canvas.map_to_widget(target.rect.qrect.center())

    def tap_buttons(self, *names: str) -> None:
        """Click each named button in order, waiting for the repaint after each click."""
        for name in names:
            QTest.mouseClick(self.canvas, Qt.MouseButton.LeftButton, pos=self.locate_button(name))
            self.wait_until(self.canvas.is_painted, "the screen to be painted")

    def wait_for_texts(self, *texts: str) -> None:
        self.wait_until(lambda: set(texts) <= set(self.get_texts()), repr(texts))

    def wait_until(self, predicate: Callable[[], ResultT | None], description: str) -> ResultT:
        """Process Qt events until `predicate` returns a truthy value, and return that value.

        Raises `KioskError`, quoting `description`, after `timeout_s`.
        """
        deadline = time.monotonic() + self._timeout_s
        while not (result := predicate()):
            if time.monotonic() > deadline:
                raise KioskError(
                    f"timed out after timeout_s={self._timeout_s:g} waiting for {description}; "
                    f"the screen shows {self.get_texts()}"
                )
            self.process_events(_POLL_INTERVAL_S, stop_on_paint=True)
        return result

    def process_events(self, duration_s: float, stop_on_paint: bool = False) -> None:
        """Run a nested event loop for `duration_s`. Unlike `QTest.qWait`, it releases the GIL."""
        event_loop, timer = QEventLoop(), QTimer(singleShot=True)
        timer.timeout.connect(event_loop.quit)
        if stop_on_paint:
            self.canvas.painted.connect(event_loop.quit)
        timer.start(round(duration_s * 1000))
        event_loop.exec()
