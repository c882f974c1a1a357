"""Corrects the times of this boot's sales from the monotonic clock, once the time is known."""

from collections.abc import Iterator
from datetime import datetime, timedelta

from kiosk.app.shop.clock import ClockMonitor, ClockReading
from kiosk.app.shop.host_clock import TimeSource
from kiosk.storage.local.journal import Journal, StampedSale

PAGE_SIZE = 250
TOLERANCE_S = 120
MAX_DRIFT = 1e-4
"""A trusted time stands if its error is within TOLERANCE_S plus this share of its age."""


class TimeCorrector:
    """Not thread-safe. Network time is final; a time that staff set can be corrected again."""

    def __init__(self, journal: Journal, clock: ClockMonitor) -> None:
        self._journal, self._clock = journal, clock
        self._last_reading: ClockReading | None = None
        self._checked_sequence = 0

    def correct_times(self) -> None:
        """Append a correction for each sale whose time is in doubt, or is now known to be wrong."""
        reading = self._clock.read_clock()
        if reading.source is None:
            return
        if not _is_same_setting(reading, self._last_reading):
            self._last_reading, self._checked_sequence = reading, self._journal.final_time_sequence
        while stamped_sales := self._journal.list_stamped_sales(
            reading.stamp.boot_id, self._checked_sequence, PAGE_SIZE
        ):
            if true_times := dict(_find_true_times(stamped_sales, reading)):
                self._journal.record_corrections(true_times, reading.stamp)
            self._checked_sequence = stamped_sales[-1].journal_sequence
            if reading.source is TimeSource.NETWORK:
                self._journal.mark_times_final(self._checked_sequence)


def _is_same_setting(reading: ClockReading, previous: ClockReading | None) -> bool:
    """Return True if the clock has been neither stepped nor newly verified since `previous`."""
    if previous is None or previous.source is not reading.source:
        return False
    return abs(_compute_boot_time(reading) - _compute_boot_time(previous)) <= TOLERANCE_S


def _compute_boot_time(reading: ClockReading) -> float:
    return reading.now.timestamp() - reading.stamp.uptime_ms / 1000


def _find_true_times(
    stamped_sales: list[StampedSale], reading: ClockReading
) -> Iterator[tuple[str, datetime]]:
    for _, sale, uptime_ms in stamped_sales:
        if sale is None:
            continue
        age = timedelta(milliseconds=reading.stamp.uptime_ms - uptime_ms)
        true_time = (reading.now - age).astimezone(reading.zone)
        error_s = abs(true_time.timestamp() - sale.sold_at.timestamp())
        if sale.time_in_doubt or error_s > TOLERANCE_S + MAX_DRIFT * age.total_seconds():
            yield sale.id, true_time
