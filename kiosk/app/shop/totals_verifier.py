"""Schedules the verification of the shop's running totals against its sales."""

import threading
import time
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from typing import TYPE_CHECKING

from kiosk.util.periodic_task import PeriodicTask

if TYPE_CHECKING:
    from kiosk.storage.shop.database import ShopDatabase

RECENT_PASS_INTERVAL_S = 300
RECENT_PERIOD = timedelta(days=2)
FULL_PASS_INTERVAL_S = 24 * 3600
STOP_TIMEOUT_S = 2


class TotalsVerifier:
    """Verifies recent days' totals every few minutes, and every day's in a full pass.

    A full pass runs at start, daily, on request, and when a dump has been loaded. It is repeated
    until it finds no difference, because a repair during a restore can itself be overwritten.
    `get_database` is called on each check, and returns None if another machine is responsible.
    """

    def __init__(self, get_database: Callable[[], "ShopDatabase | None"]) -> None:
        self._get_database = get_database
        self._task = PeriodicTask("totals", self._run_check, initial_retry_s=5)
        self._is_running = False
        self._full_pass_request = threading.Event()
        self._next_full_pass_at = self._next_recent_pass_at = 0.0
        self._creation_times: object = None

    def start(self, interval_s: float) -> None:
        """Check every `interval_s` whether a pass is due."""
        self._is_running = True
        self._task.start(interval_s)

    def stop(self) -> None:
        self._is_running = False
        self._task.stop(STOP_TIMEOUT_S)

    def request_full_pass(self) -> None:
        """Call on evidence that the database has lost records."""
        self._full_pass_request.set()

    def _run_check(self) -> None:
        if not (database := self._get_database()):
            return
        from kiosk.storage.shop.totals import get_table_creation_times, verify_totals

        def is_stopped() -> bool:
            return not self._is_running

        with database.connect() as connection:
            creation_times = get_table_creation_times(connection)
        if self._full_pass_request.is_set() or creation_times != self._creation_times:
            self._full_pass_request.clear()
            self._creation_times, self._next_full_pass_at = creation_times, 0.0
        if time.monotonic() >= self._next_full_pass_at:
            if not verify_totals(database, is_cancelled=is_stopped):
                self._next_full_pass_at = time.monotonic() + FULL_PASS_INTERVAL_S
        elif time.monotonic() >= self._next_recent_pass_at:
            first_day = datetime.now(UTC).date() - RECENT_PERIOD
            if verify_totals(database, first_day, is_cancelled=is_stopped):
                self._next_full_pass_at = 0.0
        else:
            return
        self._next_recent_pass_at = time.monotonic() + RECENT_PASS_INTERVAL_S
