"""What the operating system knows about its clock."""

import ctypes
import time
from contextlib import suppress
from datetime import datetime
from enum import Enum, auto
from pathlib import Path

MAX_RTC_SKEW_S = 300

BOARD_MODEL_PATH = Path("/proc/device-tree/model")
BOOT_ID_PATH = Path("/proc/sys/kernel/random/boot_id")
RTC_TIME_PATH = Path("/sys/class/rtc/rtc0/since_epoch")
TIMESYNC_MARKER_PATH = Path("/run/systemd/timesync/synchronized")
MANUAL_SET_MARKER_PATH = Path("/run/produce-kiosk-clock-set")
"""Created by kiosk-set-clock@.service; removed by a reboot."""

_LIBC = ctypes.CDLL(None)
_TIME_ERROR = 5
_TIMEX_BYTES = 512


class TimeSource(Enum):
    NETWORK = auto()
    STAFF = auto()


def is_ntp_synchronized() -> bool:
    """Query the kernel with ntp_adjtime(3), which is read-only for a zeroed `timex`."""
    return bool(0 <= _LIBC.ntp_adjtime(ctypes.create_string_buffer(_TIMEX_BYTES)) < _TIME_ERROR)


def build_set_clock_command(timestamp: datetime) -> list[str]:
    """Use a systemd unit, because `timedatectl set-time` fails while NTP is enabled."""
    unit_name = f"kiosk-set-clock@{int(timestamp.timestamp())}.service"
    return ["systemctl", "start", "--no-ask-password", unit_name]


class HostClock:
    def get_source(self) -> TimeSource | None:
        """Return what has verified the system clock since boot, or None."""
        if is_ntp_synchronized():
            return TimeSource.NETWORK
        return TimeSource.STAFF if MANUAL_SET_MARKER_PATH.exists() else None

    def was_synchronized(self) -> bool:
        """Return True if NTP has set the clock at any time since boot."""
        return TIMESYNC_MARKER_PATH.exists()

    def has_kept_time(self, now: float) -> bool:
        """Return True if the hardware kept the time while it was off. `now` is the Unix time.

        A Pi without a running RTC boots with its shutdown time. A Pi 5 has an RTC even with no
        battery, which then restarts from 1970, so the RTC must agree with `now`.
        """
        if not BOARD_MODEL_PATH.exists():
            return True
        with suppress(OSError, ValueError):
            return abs(int(RTC_TIME_PATH.read_text()) - now) <= MAX_RTC_SKEW_S
        return False

    def get_uptime_s(self) -> float:
        """Return the monotonic time since boot, which is the same in every process."""
        return time.clock_gettime(time.CLOCK_BOOTTIME)

    def get_boot_id(self) -> str:
        return BOOT_ID_PATH.read_text().strip()
