"""Drives a running kiosk through its window, and times each action until it is painted."""

import random
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from PySide6.QtCore import Qt, QTimer

from kiosk.app.bootstrap import Application
from kiosk.benchmarks.results import (
    COMMAND_BUDGET_MS,
    CUSTOMER_TAP_BUDGET_MS,
    TOUCH_BUDGET_MS,
    Measurements,
    Metric,
)
from kiosk.demo.ui_driver import UiDriver
from kiosk.devices.camera.simulated import SimulatedCamera
from kiosk.domain.checkout.events import ConfirmQuote, OpenPage, SellProduct
from kiosk.domain.checkout.state import Idle, Page, Priced, Rejected, Selecting
from kiosk.domain.weighing.events import Stable
from kiosk.i18n import staff
from kiosk.ui.toolkit.widgets import BACKSPACE
from kiosk.ui.window import KioskWindow
from kiosk.util.errors import KioskError
from kiosk.vision.images import read_image

IMAGE_DELAY_S = 0.3
"""Time from the load change until the camera shows the item, which models lowering it."""
_SEARCH_QUERIES = ("organic ban", "4011", "pg", "tomatos", "bananna", "capsicum", "a")


class PriceLatency(NamedTuple):
    """Time until the price was painted, from two start events."""

    since_placed_ms: float
    since_stable_ms: float


class BenchmarkHarness:
    """`set_load` sets the simulated load in grams. UI latencies accumulate in `measurements`."""

    def __init__(
        self,
        application: Application,
        window: KioskWindow,
        set_load: Callable[[float], None],
        camera: SimulatedCamera,
        empty_frame_path: Path,
    ) -> None:
        self.application = application
        self.driver = UiDriver(window)
        self.measurements: Measurements = defaultdict(list)
        self._window = window
        self._set_load = set_load
        self._camera = camera
        self._empty_frame = read_image(empty_frame_path)
        self._stable_at: float | None = None
        self._result_painted_at: float | None = None
        self._rng = random.Random(0)
        application.checkout.add_listener(self._on_state_changed)
        window.painted.connect(self._on_painted)
        camera.set_image(self._empty_frame)

    def wait_until_ready(self) -> None:
        """Wait for the model and the idle screen; raise `KioskError` if the model fails to load."""
        recognition_worker = self.application.recognition
        self.driver.wait_until(recognition_worker.load_finished.is_set, "the model to load")
        if recognition_worker.error_message:
            raise KioskError(recognition_worker.error_message)
        self._wait_until_idle()

    @contextmanager
    def measure_stalls(self, metric_name: str) -> Iterator[None]:
        """Record, for each second, the longest gap between ticks of a 5 ms GUI-thread timer."""
        tick_times: list[float] = []
        timer = QTimer(interval=5, timerType=Qt.TimerType.PreciseTimer)
        timer.timeout.connect(lambda: tick_times.append(time.monotonic()))
        timer.start()
        yield
        timer.stop()
        max_gaps_ms: dict[int, float] = defaultdict(float)
        for previous_tick, tick in pairwise(tick_times):
            max_gaps_ms[int(tick)] = max(max_gaps_ms[int(tick)], 1000 * (tick - previous_tick))
        self.measurements[Metric(metric_name, TOUCH_BUDGET_MS)] += max_gaps_ms.values()

    def sell_item(self, frame_path: Path) -> PriceLatency | None:
        """Weigh and confirm one item. Returns None if it was not priced automatically."""
        frame, latency = read_image(frame_path), None
        self._decline_held_orders()
        # The random delay decorrelates the placement from the load cell's sample clock.
        self.driver.process_events(0.2 + self._rng.random() / 10)
        placed_at = time.monotonic()
        self._set_load(self._rng.uniform(100, 1500))
        self.driver.process_events(IMAGE_DELAY_S)
        self._camera.set_image(frame)
        painted_at = self.driver.wait_until(lambda: self._result_painted_at, "a price")
        if isinstance(self._window.snapshot.state.phase, Priced) and self._stable_at:
            latency = PriceLatency(
                1000 * (painted_at - placed_at), 1000 * (painted_at - self._stable_at)
            )
            confirm_button = self.driver.get_button_name(ConfirmQuote)
            self._time_taps("Screen: add to the basket", confirm_button, expected_text="Added")
        self._camera.set_image(self._empty_frame)
        self._set_load(0)
        self._wait_until_idle()
        return latency

    def _decline_held_orders(self) -> None:
        """Answer the question that follows a pause or a restart with an open order."""
        if self._window.snapshot.state.page is Page.HELD:
            self.driver.tap_buttons("No, start a new basket")

    def measure_customer_pages(self, frame_path: Path) -> None:
        """Time the menu, the search and the tiles with a load, so that each tile has a total."""
        self._decline_held_orders()
        self._camera.set_image(read_image(frame_path))
        self._set_load(600)
        self._wait_for_result()
        self._time_taps("Screen: the tare key", "Tare", expected_text="Now fill your container")
        self._set_load(1000)
        self._wait_for_result()
        self.application.checkout.post_event(OpenPage(Page.MENU))
        self._time_taps("Screen: the picture menu", "Citrus", "back", "Everything else")
        if self.driver.find_target("next"):
            self._time_taps("Screen: the picture menu", "next")
        self._time_taps("Screen: open and page the search", "Find by name or number", "next")
        for query in _SEARCH_QUERIES:
            self._time_taps("Screen: a key in search", *query, *BACKSPACE * len(query))
        self.driver.tap_buttons(*"4011")
        self._time_taps("Screen: sell from a tile", "Banana", expected_text="Added")
        self._time_taps("Screen: undo", "Undo")
        self._wait_for_result()
        if self.driver.find_target("Something else"):
            self._time_taps("Screen: the picture menu", "Something else", "back")
            tile_name = self.driver.get_button_name(SellProduct)
            self._time_taps("Screen: sell from a tile", tile_name, expected_text="Added")
        self._camera.set_image(self._empty_frame)
        self._set_load(0)
        self._wait_until_idle()
        if self.driver.find_target("中文"):
            self._time_taps("Screen: change language", "中文", "English")
        if self.driver.find_target("Finish"):
            self._time_taps("Screen: the receipt", "Finish", "Done")

    def measure_staff_pages(self, pin: str) -> None:
        self.driver.tap_buttons("lock", *pin)
        self._time_taps(
            "Staff: unlock", "Unlock", expected_text="Today's total", budget_ms=COMMAND_BUDGET_MS
        )
        self._time_taps("Staff: review choices", "Review choices", budget_ms=TOUCH_BUDGET_MS)
        if self.driver.find_target("No, discard"):
            self._time_taps("Staff: review choices", "No, discard", budget_ms=TOUCH_BUDGET_MS)
        self.driver.tap_buttons("back")
        self._time_taps("Staff: products", "Products", budget_ms=TOUCH_BUDGET_MS)
        price_digits = str(self._rng.randrange(100, 200))
        self.driver.tap_buttons(*"4011", "Banana", "Change price", *price_digits)
        self._time_taps("Staff: change a price", "Save", budget_ms=COMMAND_BUDGET_MS)
        self.driver.tap_buttons("back", "Back")
        self._time_taps("Staff: today's sales", "Today's sales", budget_ms=TOUCH_BUDGET_MS)
        self.application.checkout.post_event(OpenPage(Page.SALE))
        self.application.checkout.wait_until_drained()
        self.driver.wait_until(
            lambda: self._window.snapshot.state.page is Page.SALE and self._window.is_painted(),
            "the sale page",
        )

    def _time_taps(
        self,
        metric_name: str,
        *button_names: str,
        expected_text: str = "",
        budget_ms: int = CUSTOMER_TAP_BUDGET_MS,
    ) -> None:
        """Time each tap until the busy indicator is gone and `expected_text` is painted."""
        busy_text = self.application.checkout.get_snapshot().translator.translate(staff.BUSY)
        for button_name in button_names:
            self.driver.locate_button(button_name)
            started_at = time.monotonic()
            self.driver.tap_buttons(button_name)
            self.driver.wait_until(
                lambda: busy_text not in self.driver.get_texts(), "the busy indicator to clear"
            )
            if expected_text:
                self.driver.wait_for_texts(expected_text)
            elapsed_ms = 1000 * (time.monotonic() - started_at)
            self.measurements[Metric(metric_name, budget_ms)].append(elapsed_ms)

    def _wait_for_result(self) -> None:
        self.driver.wait_until(lambda: self._result_painted_at, "a price or the tiles")

    def _wait_until_idle(self) -> None:
        window = self._window
        self.driver.wait_until(
            lambda: isinstance(window.snapshot.state.phase, Idle) and window.is_painted(),
            "an empty platter",
        )

    def _on_state_changed(self) -> None:
        if not isinstance(self.application.controller.state.platter, Stable):
            self._stable_at = None
        elif self._stable_at is None:
            self._stable_at = time.monotonic()

    def _on_painted(self) -> None:
        if not isinstance(self._window.snapshot.state.phase, Priced | Selecting | Rejected):
            self._result_painted_at = None
        elif self._result_painted_at is None:
            self._result_painted_at = time.monotonic()
