"""Seeded property tests: small additions, corrupt reads and gaps never give a wrong weight."""

import random

import pytest

from kiosk.benchmarks.scale import SCENARIOS, Scenario, evaluate_recording
from kiosk.domain.weighing.adc import Sample
from tests.domain.weighing.test_state_machine import ZERO_COUNTS, Simulation, make_scenario


@pytest.fixture(params=[40, pytest.param(1000, marks=pytest.mark.soak)])
def seeds(request):
    return range(request.param)


def test_slowly_added_small_items_are_weighed():
    chillies = [(3 + 5 * index, 6 * (index + 1)) for index in range(6)]
    scenario = make_scenario(1, *chillies, (33, 96), (37, 0), (42, 1436))
    assert Simulation(scenario, 45).settled_states[-3:] == [96, "empty", 1436]


def test_items_added_to_empty_platter_are_never_zeroed(seeds):
    for seed in seeds:
        rng, at_s, grams, loads = random.Random(seed), 3.0, 0.0, []
        for _ in range(rng.randint(1, 5)):
            loads.append((at_s, grams := grams + rng.uniform(2.5, 9)))
            at_s += rng.choice([0.7, 2, 5, 5, 12])
        scenario = make_scenario(seed, *loads, (at_s, grams + 60), (at_s + 6, 0), (at_s + 9, 400))
        *_, weighing, empty, next_weighing = Simulation(scenario, at_s + 12).settled_states
        assert weighing == "clear-platter" or abs(float(weighing) - grams - 60) <= 2, seed
        assert (empty, next_weighing) == ("empty", 400), seed


def test_item_left_from_load_below_min_is_not_zeroed():
    scenario = make_scenario(1, (2, 12), (5, 6), (9, 66))
    assert Simulation(scenario, 12).settled_states[-1] == 66


@pytest.mark.parametrize("initial_g", [0, 100])
def test_trickle_is_not_tracked_as_drift(initial_g):
    loads = [(5 + 4 * index, initial_g + index + 1) for index in range(15)]
    scenario = make_scenario(1, (2, initial_g), *loads, (65, initial_g + 75), (68, 0), (71, 400))
    weighing, *later_states = Simulation(scenario, 74).settled_states[-3:]
    assert weighing in ("clear-platter", initial_g + 74, initial_g + 76)
    assert later_states == ["empty", 400]


@pytest.mark.parametrize(("sale_count", "expected_state"), [(5, "empty"), (7, "clear-platter")])
def test_zeroed_residue_is_bounded_and_wiping_needs_no_staff(sale_count, expected_state):
    loads = [
        load
        for index in range(sale_count)
        for load in ((2 + 6 * index, 500 + 6 * index), (5 + 6 * index, 6 * (index + 1)))
    ]
    wiped_s = 6 * sale_count + 3
    scenario = make_scenario(1, *loads, (wiped_s, 0), (wiped_s + 3, 400))
    states = Simulation(scenario, wiped_s + 6).settled_states
    assert states[: 2 * sale_count + 1] == [*["empty", 500] * sale_count, expected_state]
    assert states[-2:] == ["empty", 400]


CORRUPTIONS = {
    "constant": lambda counts, error_counts: ZERO_COUNTS + error_counts + counts % 64,
    "offset": lambda counts, error_counts: counts + error_counts,
    "shifted": lambda counts, error_counts: 2 * counts,
}
PLACEMENT_RUN_SEEDS = (304, 417, 528, 958)
"""Recordings in which the run starts while the load is being lowered or is ringing."""


@pytest.mark.parametrize("corruption", CORRUPTIONS)
def test_corrupt_reads_are_not_weighed(seeds, corruption):
    missed_count, failed_seeds = 0, []
    for seed in {*seeds, *PLACEMENT_RUN_SEEDS}:
        rng = random.Random(f"corruption {seed}")
        scenario = make_scenario(seed, (6, rng.uniform(40, 2000)), (14, 0))
        samples, weighings = scenario.generate_recording(18)
        error_counts = round(rng.choice([10, 38, 150, 1084]) * scenario.counts_per_gram)
        # At a rate of 10%, a run of five occurs every three hours; each recording gets one.
        run_index = rng.randrange(45, 170)
        corrupt_indices = {index for index in range(180) if rng.random() < 0.1}
        corrupt_indices -= set(range(23))
        corrupt_indices |= {20, *range(run_index, run_index + 5)}
        for index in corrupt_indices & set(range(len(samples))):
            seconds, counts = samples[index]
            samples[index] = Sample(seconds, CORRUPTIONS[corruption](counts, error_counts))
        result = evaluate_recording(samples, weighings, scenario.counts_per_gram)
        failed_seeds += [seed] if result.wrong_readings else []
        missed_count += result.missed_count
    assert not failed_seeds
    assert missed_count <= len(seeds) // 100


@pytest.mark.parametrize(
    ("scenario_name", "seed"), [("add more", 445), ("add more", 969), ("hand resting", 236)]
)
def test_false_plateau_is_withdrawn_and_corrected(scenario_name, seed):
    """A slow overshoot or a motionless hand can be as flat as a load for four samples."""
    result = SCENARIOS[scenario_name](seed)
    assert len(result.wrong_readings) <= 1 and not result.missed_count


def test_gaps_give_weight_or_fault_and_recover(seeds):
    for seed in seeds:
        rng = random.Random(f"gaps {seed}")
        burst_s, gap_s = rng.uniform(0.11, 0.6), rng.uniform(0.1, 0.85)
        scenario = Scenario(seed, rate_hz=rng.choice([10, 10, 80])).set_load(4, 500)

        def drop_samples(samples, burst_s=burst_s, period_s=burst_s + gap_s):
            return [
                sample
                for sample in samples
                if sample.seconds % period_s < burst_s or sample.seconds > 11
            ]

        simulation = Simulation(scenario, 11, transform=drop_samples)
        assert simulation.states[-1:] in ([500], ["sensor"], ["no-signal"], ["clear-platter"]), seed
        scenario.set_load(12, 0).set_load(15, 300)
        states = Simulation(scenario, 18, transform=drop_samples).settled_states
        assert states[-2:] == ["empty", 300], seed
        assert {state for state in states if not isinstance(state, str)} <= {500, 300}, seed
