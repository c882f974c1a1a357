"""A simulated load cell for the demo, `--simulate`, benchmarks and tests."""

import math
import random
import time
from collections.abc import Callable
from dataclasses import dataclass

from kiosk.domain.device_faults import DeviceFault
from kiosk.domain.weighing.adc import ADC_RANGE, Sample
from kiosk.domain.weighing.calibration import ScaleCalibration

SIMULATED_CALIBRATION = ScaleCalibration(zero_counts=-30200, counts_per_gram=429)
TRANSIENT_DURATION_S = 10
"""Age at which a placement is merged into the static load."""


@dataclass(frozen=True, slots=True)
class Placement:
    """A load change of `grams` at `at_s`: a linear ramp followed by a damped oscillation."""

    at_s: float
    grams: float
    lowering_s: float = 0.3
    ringing_amplitude: float = 0.1
    """Initial amplitude of the oscillation, as a fraction of `grams`."""
    ringing_hz: float = 7.0
    decay_s: float = 0.12

    def get_force_g(self, seconds: float) -> float:
        elapsed_s = seconds - self.at_s
        if elapsed_s < self.lowering_s:
            return self.grams * max(elapsed_s / self.lowering_s, 0)
        elapsed_s -= self.lowering_s
        envelope = math.exp(-elapsed_s / self.decay_s)
        oscillation = math.sin(math.tau * self.ringing_hz * elapsed_s) * envelope
        return self.grams * (1 + self.ringing_amplitude * oscillation)


def average_force(get_force_g: Callable[[float], float], seconds: float, period_s: float) -> float:
    """Return the mean force over the `period_s` that ends at `seconds`, as the ADC measures it."""
    step_count = math.ceil(period_s * 60)
    times_s = (seconds - period_s * (step + 0.5) / step_count for step in range(step_count))
    return sum(map(get_force_g, times_s)) / step_count


class SimulatedLoadCell:
    """Generates samples in real time. A delayed reader receives the backlog.

    `calibration` is the true zero and span. A scale needs it in its calibration log: see
    `CalibrationLog.ensure_scale_calibration`.
    """

    def __init__(
        self,
        calibration: ScaleCalibration = SIMULATED_CALIBRATION,
        rate_hz: float = 10,
        noise_g: float = 0.15,
        seed: int = 0,
    ) -> None:
        self.calibration = calibration
        self.fault: DeviceFault | None = None
        self.rejected_word_count = 0
        self.is_connected = True
        self._period_s = 1 / rate_hz
        self._noise_g = noise_g
        self._random = random.Random(seed)
        self._next_sample_at = 0.0
        self._load: tuple[float, list[Placement]] = (0.0, [])
        """Static grams and recent placements; replaced atomically, as another thread reads it."""

    def set_load(self, grams: float) -> None:
        """Change the total load to `grams`, with a placement transient."""
        now = time.monotonic()
        static_g, placements = self._load
        change_g = float(grams) - static_g - sum(placement.grams for placement in placements)
        placements = [
            placement for placement in placements if now - placement.at_s < TRANSIENT_DURATION_S
        ]
        static_g = float(grams) - change_g - sum(placement.grams for placement in placements)
        self._load = (static_g, [*placements, Placement(now, change_g)])

    def set_static_load(self, grams: float) -> None:
        """Change the total load to `grams`, with no transient."""
        self._load = (float(grams), [])

    def open(self) -> None:
        self._next_sample_at = time.monotonic() + self._period_s

    def read_sample(self, timeout_s: float) -> Sample | None:
        wait_s = self._next_sample_at - time.monotonic()
        time.sleep(max(min(wait_s, timeout_s), 0))
        if wait_s > timeout_s:
            return None
        sample = self._generate_sample()
        return sample if self.is_connected else None

    def close(self) -> None:
        pass

    def _generate_sample(self) -> Sample:
        """Return the sample at `_next_sample_at`, and advance that time by one period."""
        seconds = self._next_sample_at
        self._next_sample_at += self._period_s
        static_g, placements = self._load
        dynamic_g = sum(
            average_force(placement.get_force_g, seconds, self._period_s)
            for placement in placements
        )
        grams = static_g + dynamic_g + self._random.gauss(0, self._noise_g)
        counts = round(self.calibration.zero_counts + grams * self.calibration.counts_per_gram)
        return Sample(seconds, max(ADC_RANGE[0], min(counts, ADC_RANGE[1])))
