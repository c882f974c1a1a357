"""A simulated machine clock, which tests can advance, step, verify and reboot."""

import uuid
from dataclasses import dataclass, field

from kiosk.app.shop.host_clock import HostClock, TimeSource


@dataclass
class SimulatedClock(HostClock):
    true_time: float
    error_s: float = 0
    source: TimeSource | None = None
    has_rtc: bool = False
    boot_id: str = field(default_factory=lambda: str(uuid.uuid4()))
    uptime_s: float = 30

    def advance_time(self, seconds):
        self.true_time += seconds
        self.uptime_s += seconds

    def set_time(self, source, error_s=0):
        self.source, self.error_s = source, error_s

    def get_time(self):
        return self.true_time + self.error_s

    def get_source(self):
        return self.source

    def was_synchronized(self):
        return False

    def has_kept_time(self, now):
        return self.has_rtc

    def get_uptime_s(self):
        return self.uptime_s

    def get_boot_id(self):
        return self.boot_id
