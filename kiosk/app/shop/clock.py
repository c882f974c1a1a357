"""The shop's local time, and whether it is reliable enough to date sales and apply offers."""

import logging
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime, tzinfo
from zoneinfo import ZoneInfo

from kiosk.app.shop.host_clock import HostClock, TimeSource
from kiosk.domain.time_correction import ClockStamp
from kiosk.storage.local.database import LocalDatabase
from kiosk.util.errors import KioskError

MAX_BACKWARD_STEP_S = 300
SAVE_INTERVAL_S = 3600
"""Minimum change of the latest time before it is saved, to limit SD card wear."""

logger = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class ClockReading:
    now: datetime
    """In UTC, so that subtracting a duration is exact across a daylight saving change."""
    zone: tzinfo | None
    stamp: ClockStamp
    source: TimeSource | None
    is_trusted: bool


def load_zone(name: str | None) -> ZoneInfo | None:
    """Return the IANA time zone `name`; None if `name` is empty or unknown to this machine."""
    with suppress(KeyError, ValueError, OSError):
        return ZoneInfo(name) if name else None
    return None


def get_zone_name(zone: tzinfo) -> str | None:
    """Return the IANA name of `zone`; None if it has none, as when /etc/localtime is a copy."""
    name: str | None = getattr(zone, "key", None)
    return name if load_zone(name) else None


class ClockMonitor:
    """Tracks the latest observed time, to detect a clock that has stopped or gone backwards.

    `clock` returns the Unix time in seconds. `zone` applies unless the shop has sent its own. Only
    `record_time` and `set_shop_zone` mutate the monitor.
    """

    def __init__(
        self,
        database: LocalDatabase,
        clock: Callable[[], float],
        zone: tzinfo | None,
        host_clock: HostClock | None = None,
    ) -> None:
        self._database, self._clock, self._configured_zone = database, clock, zone
        self._host_clock = host_clock or HostClock()
        self._boot_id = self._host_clock.get_boot_id()
        self._shop_zone_name = database.get_metadata("shop_timezone") or ""
        self._latest_time = self._saved_time = float(database.get_metadata("latest_time") or 0)
        self._has_time_source = self._host_clock.has_kept_time(clock())

    @property
    def zone(self) -> tzinfo | None:
        """The shop's time zone; None means the system's."""
        return load_zone(self._shop_zone_name) or self._configured_zone

    def set_shop_zone(self, name: str | None) -> None:
        """Use and save the shop's time zone `name`; None reverts to the configured zone."""
        if (name or "") != self._shop_zone_name:
            self._database.set_metadata(shop_timezone=name or "")
            self._shop_zone_name = name or ""

    def get_now(self) -> datetime:
        """Return the current time in the shop's time zone."""
        return datetime.fromtimestamp(self._clock(), UTC).astimezone(self.zone)

    def read_clock(self) -> ClockReading:
        # The source is read first, so that a time from before a step is never taken as verified.
        source, is_trusted = self._host_clock.get_source(), self.is_trusted()
        stamp = ClockStamp(self._boot_id, round(self._host_clock.get_uptime_s() * 1000))
        now = datetime.fromtimestamp(self._clock(), UTC)
        return ClockReading(now, self.zone, stamp, source, is_trusted)

    def is_trusted(self) -> bool:
        """Return True if the clock is verified, or has a time source and has not gone backwards."""
        if self._host_clock.get_source():
            return True
        has_time_source = self._has_time_source or self._host_clock.was_synchronized()
        return has_time_source and self._clock() >= self._latest_time - MAX_BACKWARD_STEP_S

    def record_time(self) -> None:
        """Update the latest observed time, and periodically save it for the next start."""
        now = self._clock()
        if self._host_clock.get_source():
            # This also discards a future time, which would otherwise suspend offers until then.
            self._latest_time, self._has_time_source = now, True
        else:
            self._latest_time = max(self._latest_time, now)
        if abs(self._latest_time - self._saved_time) >= SAVE_INTERVAL_S:
            self._saved_time = self._latest_time
            try:
                self._database.set_metadata(latest_time=str(self._saved_time))
            except KioskError as error:
                logger.info("cannot save latest_time=%s: %s", self._saved_time, error)
