"""A pin-level mock of the HX711.

With this directory on `sys.path`, `lgpio` and `spidev` are connected to `chip`, so the real
drivers, rpi-lgpio and the `hx711` package run against it unchanged.
"""

import os
import random
import time
from pathlib import Path

DOUT_PIN, SCK_PIN = 9, 10
INVALID_WORD = 0x123450


class MockClock:
    def __init__(self):
        self.now = 0.0

    def monotonic(self):
        return self.now

    def sleep(self, seconds):
        self.now += seconds


class MockHx711:
    def __init__(self, clock, rate_hz=10, counts=-30200):
        self.clock = clock
        self.period_s = 1 / rate_hz
        self.counts = counts
        self.noise_counts = 80
        self.fault = None
        """None, "high", "low" or "unplugged"."""
        self.has_pull_up = False
        self.ioctl_s = 0.0
        self.scheduled_action = None
        """(step_count, callback): runs after that many more clock edges and mid-word reads."""
        self.valid_words = []
        self._random = random.Random(0)
        self._sck_rose_at = None
        self._power_up(clock.monotonic())

    def set_sck(self, is_high, now=None):
        now = self.clock.monotonic() if now is None else now
        if is_high == (self._sck_rose_at is not None):
            return
        self._run_conversions(now)
        if is_high:
            self._pulse_count += self._word is not None
        elif self._is_powered_down(now):
            self._power_up(now)
        self._sck_rose_at = now if is_high else None
        self._advance_schedule()

    def read_pin(self):
        if 0 < self._pulse_count < 25:
            self._advance_schedule()
        return self.get_dout()

    def get_dout(self, now=None):
        now = self.clock.monotonic() if now is None else now
        if self.fault == "unplugged":
            self._power_up(now)
            return self.has_pull_up
        if self.fault:
            return self.fault == "high"
        self._run_conversions(now)
        if self._is_powered_down(now) or self._word is None or self._pulse_count > 24:
            return True
        return self._pulse_count > 0 and bool(self._word >> (24 - self._pulse_count) & 1)

    def _advance_schedule(self):
        if self.scheduled_action:
            step_count, callback = self.scheduled_action
            self.scheduled_action = (step_count - 1, callback) if step_count > 1 else None
            if step_count == 1:
                callback()

    def _is_powered_down(self, now):
        return self._sck_rose_at is not None and now - self._sck_rose_at > 60e-6

    def _power_up(self, now):
        self._word, self._pulse_count = None, 0
        self._next_conversion_at = now + self.period_s
        self._settled_at = now + (0.4 if self.period_s > 0.04 else 0.05) - 1e-3

    def _run_conversions(self, now):
        """Complete the conversions due by `now`. Each overwrites the word, even during a read."""
        while self._next_conversion_at <= now:
            # A pulse count other than 25 selects another gain or channel, or none.
            if self._next_conversion_at >= self._settled_at and self._pulse_count in (0, 25):
                word = round(self._random.gauss(self.counts, self.noise_counts))
                self.valid_words.append(word)
            else:
                word = INVALID_WORD
            self._word, self._pulse_count = word & 0xFFFFFF, 0
            self._next_conversion_at += self.period_s


class MockRemoteHx711(MockHx711):
    """For a reader subprocess: takes its counts or its fault from the file `$MOCK_HX711`."""

    def _run_conversions(self, now):
        if self._next_conversion_at <= now:
            self._read_control_file()
        super()._run_conversions(now)

    def _power_up(self, now):
        self._read_control_file()
        super()._power_up(now)

    def _read_control_file(self):
        command = Path(os.environ["MOCK_HX711"]).read_text()
        if command.isalpha():
            self.fault = command
        elif command:
            self.fault, self.counts = None, int(command)


chip = MockRemoteHx711(time) if "MOCK_HX711" in os.environ else None
