"""Synthetic load cell recordings with ground truth, for weighing tests and `kiosk bench scale`."""

import math
import random
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Self

from kiosk.devices.scale.simulated import SIMULATED_CALIBRATION, Placement, average_force
from kiosk.domain.weighing.adc import ADC_RANGE, Sample
from kiosk.domain.weighing.events import Fault, Stable
from kiosk.domain.weighing.limits import WeighingLimits
from kiosk.domain.weighing.state_machine import WeighingStateMachine

ForceFunction = Callable[[float], float]
"""Maps a time in seconds to the force on the load cell in grams."""

SETTLED_TOLERANCE_G = 1
READING_TOLERANCE_G = 2
REMOVAL_DELAY_S = 0.3
"""Time after `ExpectedWeighing.end_s` during which the previous weight is still correct."""
MAX_DELAY_S = 0.5


@dataclass(frozen=True, slots=True)
class ExpectedWeighing:
    grams: float
    placed_s: float
    settled_s: float
    """Time of the first sample from which the noise-free error is within `SETTLED_TOLERANCE_G`."""
    end_s: float


@dataclass(slots=True)
class ScenarioResult:
    delays_s: list[float] = field(default_factory=list)
    missed_count: int = 0
    wrong_readings: list[tuple[float, float]] = field(default_factory=list)
    """(seconds, grams) of each stable weight whose error exceeds `READING_TOLERANCE_G`."""
    faults: list[Fault] = field(default_factory=list)


class Scenario:
    """Builder of one seeded recording: `Scenario(1).set_load(3, 500).set_load(8, 0)`."""

    def __init__(self, seed: int, rate_hz: float = 10, noise_g: float = 0.2) -> None:
        self.rng = random.Random(seed)
        self.counts_per_gram = self.rng.choice([1, -1]) * SIMULATED_CALIBRATION.counts_per_gram
        self._rate_hz = rate_hz
        self._noise_g = noise_g
        self._loads: list[tuple[float, float]] = []
        self._placements: list[Placement] = []
        self._hand_forces: list[ForceFunction] = []
        self._disturbances: list[ForceFunction] = []
        self._corrupt_word: Callable[[int, int], int] = lambda index, counts: counts

    def set_load(self, at_s: float, grams: float) -> Self:
        """Change the total load to `grams` at `at_s`, with random lowering time and ringing."""
        delta_g = grams - (self._loads[-1][1] if self._loads else 0)
        self._loads.append((at_s, grams))
        placement = Placement(
            at_s,
            delta_g,
            lowering_s=self.rng.uniform(0.15, 0.5),
            ringing_amplitude=self.rng.uniform(0.02, 0.2),
            ringing_hz=self.rng.uniform(4, 12),
            decay_s=self.rng.uniform(0.06, 0.18),
        )
        self._placements.append(placement)
        return self

    def add_hand_pressure(self, start_s: float, end_s: float) -> Self:
        offset_g = self.rng.uniform(60, 150)
        sway, tremor = self._make_sinusoid(25, 0.9), self._make_sinusoid(7, 2.7)
        self._hand_forces.append(
            lambda time_s: (
                offset_g + sway(time_s) + tremor(time_s) if start_s < time_s < end_s else 0
            )
        )
        return self

    def add_vibration(
        self, start_s: float, end_s: float, amplitude_g: float, frequency_hz: float
    ) -> Self:
        sinusoid = self._make_sinusoid(amplitude_g, frequency_hz)
        return self.add_disturbance(
            lambda time_s: sinusoid(time_s) if start_s < time_s < end_s else 0
        )

    def add_disturbance(self, force: ForceFunction) -> Self:
        """Add `force` to the samples but not to the ground truth."""
        self._disturbances.append(force)
        return self

    def add_spikes(self) -> Self:
        """Replace two consecutive samples in every 17 with one outlier value."""
        first_index, spike_counts = self.rng.randrange(17), self.rng.randrange(400_000, 4_000_000)
        self._corrupt_word = lambda index, counts: (
            spike_counts if (index - first_index) % 17 < 2 else counts
        )
        return self

    def add_corrupt_words(self) -> Self:
        """Replace 10% of ADC words with a bit-shifted, all-ones or saturated value."""

        def corrupt_word(index: int, counts: int) -> int:
            low_bits_set = 2 ** self.rng.randrange(18, 23) - 1
            corrupt_values = [2 * counts + 1, -1, low_bits_set, ADC_RANGE[1]]
            return self.rng.choice(corrupt_values) if self.rng.random() < 0.1 else counts

        self._corrupt_word = corrupt_word
        return self

    def generate_recording(self, duration_s: float) -> tuple[list[Sample], list[ExpectedWeighing]]:
        """Return samples with 1% period jitter and 1% dropouts, and the expected weighings."""
        samples, noise_free_signal, period_s = [], [], 1 / self._rate_hz
        time_s = self.rng.uniform(0, period_s)
        for index in range(round(duration_s * self._rate_hz)):
            time_s += period_s * self.rng.gauss(1, 0.01)
            if self.rng.random() < 0.01:
                continue
            noise_free_g = average_force(self._compute_force_g, time_s, period_s)
            noise_free_signal.append((time_s, noise_free_g))
            grams = noise_free_g + self.rng.gauss(0, self._noise_g)
            grams += sum(average_force(force, time_s, period_s) for force in self._disturbances)
            counts = round(SIMULATED_CALIBRATION.zero_counts + grams * self.counts_per_gram)
            samples.append(Sample(time_s, self._corrupt_word(index, counts)))
        end_times_s = [at_s for at_s, _ in self._loads[1:]] + [duration_s]
        expected_weighings = [
            _build_expected_weighing(noise_free_signal, grams, placed_s, end_s)
            for (placed_s, grams), end_s in zip(self._loads, end_times_s, strict=False)
            if grams
        ]
        return samples, expected_weighings

    def run_simulation(self, duration_s: float) -> ScenarioResult:
        return evaluate_recording(*self.generate_recording(duration_s), self.counts_per_gram)

    def _compute_force_g(self, time_s: float) -> float:
        load_g = sum(placement.get_force_g(time_s) for placement in self._placements)
        return load_g + sum(force(time_s) for force in self._hand_forces)

    def _make_sinusoid(self, amplitude_g: float, nominal_hz: float) -> ForceFunction:
        frequency_hz = nominal_hz * self.rng.uniform(0.9, 1.1)
        phase = self.rng.uniform(0, math.tau)
        return lambda time_s: amplitude_g * math.sin(math.tau * frequency_hz * time_s + phase)


def _build_expected_weighing(
    noise_free_signal: list[tuple[float, float]], grams: float, placed_s: float, end_s: float
) -> ExpectedWeighing:
    errors = [
        (time_s, abs(signal_g - grams))
        for time_s, signal_g in noise_free_signal
        if placed_s < time_s <= end_s
    ]
    last_unsettled_s = max(
        (time_s for time_s, error_g in errors if error_g > SETTLED_TOLERANCE_G), default=placed_s
    )
    settled_s = min((time_s for time_s, _ in errors if time_s > last_unsettled_s), default=end_s)
    return ExpectedWeighing(grams, placed_s, settled_s, end_s)


def evaluate_recording(
    samples: list[Sample], expected_weighings: list[ExpectedWeighing], counts_per_gram: float
) -> ScenarioResult:
    """Run `samples` through the weighing state machine and score it on `expected_weighings`."""
    state_machine = WeighingStateMachine(
        WeighingLimits(), SIMULATED_CALIBRATION.zero_counts, counts_per_gram
    )
    result, pending_weighings = ScenarioResult(), set(expected_weighings)
    for sample in samples:
        for event in state_machine.process_sample(sample):
            if isinstance(event, Fault):
                result.faults.append(event)
            elif isinstance(event, Stable):
                weighing = _find_weighing(expected_weighings, sample.seconds, float(event.grams))
                if weighing is None:
                    result.wrong_readings.append((sample.seconds, float(event.grams)))
                elif weighing in pending_weighings:
                    pending_weighings.remove(weighing)
                    result.delays_s.append(sample.seconds - weighing.settled_s)
    result.missed_count = len(pending_weighings)
    return result


def _find_weighing(
    weighings: list[ExpectedWeighing], time_s: float, grams: float
) -> ExpectedWeighing | None:
    for weighing in weighings:
        is_current = weighing.placed_s < time_s < weighing.end_s + REMOVAL_DELAY_S
        if is_current and abs(grams - weighing.grams) <= READING_TOLERANCE_G:
            return weighing
    return None


def _add_one_item(scenario: Scenario, at_s: float = 3) -> Scenario:
    return scenario.set_load(at_s, scenario.rng.uniform(40, 2500)).set_load(at_s + 5, 0)


def _add_increasing_load(scenario: Scenario) -> Scenario:
    initial_g = scenario.rng.uniform(40, 2500)
    scenario.set_load(3, initial_g)
    return scenario.set_load(6, initial_g + scenario.rng.uniform(20, 2400)).set_load(9, 0)


def _add_two_items(scenario: Scenario) -> Scenario:
    scenario.set_load(2, scenario.rng.uniform(40, 5000)).set_load(4.5, 0)
    return scenario.set_load(6.5, scenario.rng.uniform(40, 500)).set_load(9, 0)


SCENARIOS: dict[str, Callable[[int], ScenarioResult]] = {
    "clean": lambda seed: _add_one_item(Scenario(seed)).run_simulation(10),
    "12 a second": lambda seed: _add_one_item(Scenario(seed, rate_hz=12)).run_simulation(10),
    "80 a second": lambda seed: _add_one_item(Scenario(seed, 80, 0.4)).run_simulation(10),
    "noisy cell": lambda seed: _add_one_item(Scenario(seed, noise_g=0.5)).run_simulation(10),
    "add more": lambda seed: _add_increasing_load(Scenario(seed)).run_simulation(11),
    "two items": lambda seed: _add_two_items(Scenario(seed)).run_simulation(11),
    "hand resting": lambda seed: (
        _add_one_item(Scenario(seed)).add_hand_pressure(3.2, 5.2).run_simulation(10)
    ),
    "warm-up": lambda seed: (
        _add_one_item(Scenario(seed), at_s=60)
        .add_disturbance(lambda time_s: time_s / 12)
        .run_simulation(67)
    ),
    "spikes": lambda seed: _add_one_item(Scenario(seed)).add_spikes().run_simulation(10),
    "bad words": lambda seed: _add_one_item(Scenario(seed)).add_corrupt_words().run_simulation(10),
}


def benchmark_scenario(name: str, seeds: range) -> dict[str, float | None]:
    """Run `SCENARIOS[name]` once per seed and return the metrics, keyed by `--json` field."""
    results = [SCENARIOS[name](seed) for seed in seeds]
    # Sample times jitter by 1 to 2 ms, so delays are rounded to 10 ms.
    delays_s = sorted(round(delay_s, 2) for result in results for delay_s in result.delays_s)
    missed_count = sum(result.missed_count for result in results)
    return {
        "weighings": len(delays_s) + missed_count,
        "median_s": delays_s[len(delays_s) // 2] if delays_s else None,
        "p95_s": delays_s[len(delays_s) * 95 // 100] if delays_s else None,
        "late": sum(delay_s > MAX_DELAY_S for delay_s in delays_s),
        "missed": missed_count,
        "wrong": sum(len(result.wrong_readings) for result in results),
        "faults": sum(len(result.faults) for result in results),
    }
