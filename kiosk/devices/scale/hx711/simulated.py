"""A reader subprocess that takes its counts from a file, for benchmarking the reader's cost."""

import random
import time
from pathlib import Path

from kiosk.devices.scale.hx711.reader import print_readings

COUNTS_FILE = "simulated-counts"
"""Relative to the reader's working directory."""
PERIOD_S = 0.1
NOISE_COUNTS = 60


class SimulatedTransport:
    dout_pin_name = "the simulated pin"

    def __init__(self) -> None:
        self.reset_chip()

    def is_dout_high(self) -> bool:
        return time.monotonic() < self._ready_at

    def read_word(self) -> int:
        self._ready_at += PERIOD_S
        return round(random.gauss(int(Path(COUNTS_FILE).read_text()), NOISE_COUNTS)) & 0xFFFFFF

    def reset_chip(self) -> None:
        self._ready_at = time.monotonic() + PERIOD_S


if __name__ == "__main__":
    print_readings(SimulatedTransport())
