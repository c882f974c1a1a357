"""One-shot timers for the checkout state machine."""

import logging
import threading
import time
from collections.abc import Callable
from typing import NamedTuple

from kiosk.domain.checkout.events import Timer, TimerExpired

logger = logging.getLogger(__name__)


class _PendingTimer(NamedTuple):
    deadline: float
    event: TimerExpired


class TimerScheduler:
    """Calls `on_expiry` on its own thread, which sleeps until the earliest deadline."""

    def __init__(self, on_expiry: Callable[[TimerExpired], object]) -> None:
        self._on_expiry = on_expiry
        self._pending_timers: dict[Timer, _PendingTimer] = {}
        self._condition = threading.Condition()
        self._is_stopping = False
        self._thread = threading.Thread(target=self._run_loop, name="timers", daemon=True)

    @property
    def is_alive(self) -> bool:
        return self._thread.is_alive()

    def start(self) -> None:
        self._thread.start()

    def stop(self) -> None:
        with self._condition:
            self._is_stopping = True
            self._condition.notify()
        if self._thread.is_alive():
            self._thread.join()

    def schedule_event(self, event: TimerExpired, delay_s: float) -> None:
        """Deliver `event` after `delay_s`, replacing any pending event for `event.timer`."""
        with self._condition:
            self._pending_timers[event.timer] = _PendingTimer(time.monotonic() + delay_s, event)
            self._condition.notify()

    def _run_loop(self) -> None:
        while event := self._wait_for_expiry():
            try:
                self._on_expiry(event)
            except Exception:
                logger.exception("callback for timer %s failed", event.timer.name)

    def _wait_for_expiry(self) -> TimerExpired | None:
        """Return the next expired timer's event, or None once `stop` is called."""
        with self._condition:
            while not self._is_stopping:
                next_timer = min(
                    self._pending_timers.values(), key=lambda timer: timer.deadline, default=None
                )
                if next_timer is None:
                    self._condition.wait()
                elif (remaining_s := next_timer.deadline - time.monotonic()) > 0:
                    self._condition.wait(remaining_s)
                else:
                    return self._pending_timers.pop(next_timer.event.timer).event
        return None
