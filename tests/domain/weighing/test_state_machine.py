import math
from statistics import median

import pytest

from kiosk.benchmarks.scale import SCENARIOS, Scenario
from kiosk.devices.scale.simulated import Placement
from kiosk.domain.device_faults import DeviceFault, FaultCode
from kiosk.domain.weighing.adc import Sample
from kiosk.domain.weighing.events import Fault, Loaded, Reading, Stable
from kiosk.domain.weighing.limits import WeighingLimits
from kiosk.domain.weighing.settling import predict_level
from kiosk.domain.weighing.stability import Point
from kiosk.domain.weighing.state_machine import WeighingStateMachine
from kiosk.util.errors import KioskError

ZERO_COUNTS = -30200


class Simulation:
    """Runs `scenario` through a state machine, after applying `transform` to its samples.

    `states` has the `summarize_event` value of each event but Reading; `settled_states` also
    omits "loaded".
    """

    def __init__(self, scenario, duration_s, limits=None, last_zero_g=0.0, transform=list):
        self.state_machine = WeighingStateMachine(
            limits or WeighingLimits(), ZERO_COUNTS, scenario.counts_per_gram, last_zero_g
        )
        samples = transform(scenario.generate_recording(duration_s)[0])
        self.events = process_samples(self.state_machine, samples)
        self.states = [
            summarize_event(event) for event in self.events if not isinstance(event, Reading)
        ]
        self.settled_states = [state for state in self.states if state != "loaded"]


def process_samples(state_machine, samples):
    return [event for sample in samples for event in state_machine.process_sample(sample)]


def summarize_event(event):
    """Return a Stable's grams, a Fault's reason, or any other event's name in lower case."""
    if isinstance(event, Stable):
        return event.grams
    return event.reason.value if isinstance(event, Fault) else type(event).__name__.lower()


def make_scenario(seed, *loads):
    scenario = Scenario(seed)
    for at_s, grams in loads:
        scenario.set_load(at_s, grams)
    return scenario


def make_placement_scenario(seed, grams, **placement_fields):
    scenario = make_scenario(seed, (2, grams))
    scenario._placements = [Placement(2, grams, **placement_fields)]
    return scenario


@pytest.fixture(params=range(4))
def seed(request):
    return request.param


@pytest.mark.parametrize("scenario_name", SCENARIOS)
@pytest.mark.parametrize("seed_count", [40, pytest.param(1000, marks=pytest.mark.soak)])
def test_scenarios_meet_accuracy_and_latency(scenario_name, seed_count):
    results = [SCENARIOS[scenario_name](seed) for seed in range(seed_count)]
    delays_s = [delay_s for result in results for delay_s in result.delays_s]
    assert not any(result.faults for result in results)
    # A motionless hand and the peak of a slow overshoot are indistinguishable from a static load.
    failure_count = sum(bool(result.wrong_readings or result.missed_count) for result in results)
    assert failure_count <= seed_count // 500
    # A hand, noise and dropped words each add one sample of latency in about half of the runs.
    has_interference = scenario_name in ("hand resting", "noisy cell", "spikes", "bad words")
    assert median(delays_s) <= (0.41 if has_interference else 0.35)
    # After a corrupt read a level needs eight samples, and rejected words do not count.
    max_late_fraction = 0.15 if scenario_name == "bad words" else 0.1
    assert sum(delay_s > 0.52 for delay_s in delays_s) <= max_late_fraction * len(delays_s)


def test_weighing_emits_one_stable_event_and_matching_reading(seed):
    simulation = Simulation(make_scenario(seed, (2, 578), (6, 0)).add_spikes(), 9)
    assert simulation.states == ["empty", "loaded", 578, "loaded", "empty"]
    earlier_events = simulation.events[: simulation.events.index(Stable(578))]
    assert [event for event in earlier_events if isinstance(event, Reading)][-1] == Reading(578)


def test_stable_event_has_settling_time(seed):
    _, (expected,) = make_scenario(seed, (2, 578)).generate_recording(5)
    event = Simulation(make_scenario(seed, (2, 578)), 5).events[-1]
    assert event.settled_at == pytest.approx(expected.settled_s, abs=0.21)


def test_one_interval_change_starts_new_weighing(seed):
    simulation = Simulation(make_scenario(seed, (2, 500), (6, 502.2)), 10)
    assert simulation.states[-3:] == [500, "loaded", 502]


def test_power_on_load_is_not_zeroed_or_weighed(seed):
    simulation = Simulation(make_scenario(seed, (-5, 300), (3, 700), (6, 0), (9, 500)), 12)
    assert simulation.states == ["clear-platter", "empty", "loaded", 500]
    assert simulation.events[1] == Reading(0)


def test_power_on_accepts_zero_near_saved_zero(seed):
    simulation = Simulation(make_scenario(seed, (-5, 36), (3, 536)), 6, last_zero_g=30)
    assert simulation.settled_states == ["empty", 500]


def test_residual_load_is_fault_until_removed(seed):
    scenario = make_scenario(seed, (2, 500), (5, 14), (8, 414), (11, 0), (14, 400))
    assert Simulation(scenario, 17).settled_states == ["empty", 500, "clear-platter", "empty", 400]


def test_near_zero_residue_and_its_removal_are_zeroed(seed):
    scenario = make_scenario(seed, (2, 500), (5, 6), (7, 406), (10, 0), (13, 400))
    assert Simulation(scenario, 16).settled_states == ["empty", 500, "empty", 400, "empty", 400]


@pytest.mark.parametrize("residue_g", [5, 24])
def test_stale_residue_on_empty_platter_is_not_weighed(seed, residue_g):
    scenario = make_scenario(seed, (2, residue_g), (15, residue_g + 400))
    assert Simulation(scenario, 18).settled_states[-1] == "clear-platter"


def test_residue_that_stays_after_clearing_is_zeroed(seed):
    scenario = make_scenario(seed, (2, 5), (15, 405), (18, 5), (21, 405))
    assert Simulation(scenario, 24).settled_states == ["empty", "clear-platter", "empty", 400]


def test_abandoned_load_is_not_added_to_next_weighing(seed):
    simulation = Simulation(make_scenario(seed, (2, 120), (70, 620)), 73)
    assert simulation.settled_states == ["empty", 120, "clear-platter"]


def test_small_increments_are_all_weighed(seed):
    loads = [(2 + 1.5 * index, 4 * (index + 1)) for index in range(15)]
    assert Simulation(make_scenario(seed, *loads), 27).settled_states[-1] == 60


def test_slow_ramp_is_not_tracked_as_drift(seed):
    scenario = Scenario(seed).add_disturbance(lambda time_s: 3 * min(max(time_s - 2, 0), 30))
    assert Simulation(scenario, 36).settled_states[-1] in (88, 90)


@pytest.mark.parametrize("has_instant_recovery", [True, False])
def test_creep_changes_neither_weight_nor_zero(has_instant_recovery):
    def compute_creep_g(time_s):
        creep_g = 5 * (1 - math.exp(-(min(time_s, 602) - 2) / 300)) if time_s > 2 else 0
        if time_s < 602:
            return creep_g
        return 0 if has_instant_recovery else creep_g * math.exp((602 - time_s) / 60)

    scenario = make_scenario(1, (2, 4900), (602, 0), (606, 250)).add_disturbance(compute_creep_g)
    assert Simulation(scenario, 609).settled_states == ["empty", 4900, "empty", 250]


def test_creep_beyond_limit_is_fault():
    scenario = make_scenario(1, (2, 1000)).add_disturbance(lambda time_s: max(time_s - 5, 0) / 8)
    assert Simulation(scenario, 180).settled_states == ["empty", 1000, "clear-platter"]


def test_zero_tracking_stops_at_four_percent_of_max():
    scenario = Scenario(1).add_disturbance(lambda time_s: time_s / 8)
    simulation = Simulation(scenario, 180, WeighingLimits(max_g=500))
    assert simulation.settled_states[:2] == ["empty", "needs-zero"]


@pytest.mark.parametrize("amplitude_g", [1.5, 3, 10, 60])
@pytest.mark.parametrize("frequency_hz", [0.8, 2.5, 7, 23])
@pytest.mark.parametrize("start_s", [1, 8])
def test_vibration_never_gives_wrong_weight(amplitude_g, frequency_hz, start_s):
    scenario = make_scenario(1, (5, 800)).add_vibration(start_s, 13, amplitude_g, frequency_hz)
    result = scenario.run_simulation(18)
    assert (result.wrong_readings, result.missed_count) == ([], 0)


@pytest.mark.parametrize("start_s", [0.9, 6])
@pytest.mark.parametrize("seed", range(12))
def test_slow_oscillation_peak_is_not_stable(seed, start_s):
    scenario = make_scenario(seed, (4, 800)).add_vibration(start_s, 12, 4.5, 0.6)
    assert scenario.run_simulation(12).wrong_readings == []


def test_nyquist_vibration_is_not_filtered_as_spikes():
    def add_alternating_offset(samples):
        amplitude_counts = 40 * 429
        return [
            Sample(seconds, counts + (-1) ** index * amplitude_counts * (seconds > 4))
            for index, (seconds, counts) in enumerate(samples)
        ]

    simulation = Simulation(make_scenario(1, (2, 800)), 9, transform=add_alternating_offset)
    assert simulation.states[-2:] == [800, "loaded"]


def test_constant_vibration_is_averaged(seed):
    scenario = make_scenario(seed, (6, 800)).add_vibration(0, 99, 2.5, 3.3)
    assert Simulation(scenario, 13).settled_states == ["empty", 800]


def test_weight_above_display_limit_is_overload(seed):
    scenario = make_scenario(seed, (2, 5018), (5, 5024), (8, 6200), (11, 3000), (14, 0))
    simulation = Simulation(scenario, 17)
    assert simulation.settled_states == ["empty", 5018, "overload", 3000, "empty"]
    assert max(event.grams for event in simulation.events if isinstance(event, Reading)) == 5018


def test_fault_has_code_parameters_and_text():
    fault = Simulation(make_scenario(1, (2, 6200)), 5).events[-1]
    assert fault.cause == DeviceFault(FaultCode.OVERLOAD, {"max_weight": 5, "units": "kg"})
    assert fault.detail == "more than 5.000 kg"


def test_negative_reading_is_fault_until_zeroed(seed):
    simulation = Simulation(make_scenario(seed, (2, -60), (5, 440), (8, -60)), 12)
    assert simulation.settled_states == ["empty", "needs-zero", "clear-platter", "needs-zero"]
    assert summarize_event(simulation.state_machine.set_zero()[-1]) == "empty"
    assert simulation.state_machine.zero_g == pytest.approx(-60, abs=0.5)


@pytest.mark.parametrize(
    ("loads", "expected_message"),
    [([(2, 210)], "too far"), ([(-5, 1050)], "too far"), ([(4.5, 50)], "not still")],
)
def test_set_zero_rejects_large_or_unstable_load(loads, expected_message):
    with pytest.raises(KioskError, match=expected_message):
        Simulation(make_scenario(1, *loads), 5).state_machine.set_zero()


def test_set_zero_has_wider_range_at_power_on():
    state_machine = Simulation(make_scenario(1, (-5, 900)), 3).state_machine
    assert summarize_event(state_machine.set_zero()[-1]) == "empty"


@pytest.mark.parametrize("word", [0, -1, 2**20 - 1, 0x7FFFFF, -0x800000, 184_300])
def test_stuck_word_is_sensor_fault(word):
    def replace_words(samples):
        return [Sample(seconds, word if 2 < seconds < 6 else counts) for seconds, counts in samples]

    simulation = Simulation(Scenario(1), 8, transform=replace_words)
    assert simulation.states == ["empty", "sensor", "empty"]


@pytest.mark.parametrize(("outage_s", "expected_state"), [(1.5, 500), (6, "clear-platter")])
def test_long_outage_requires_empty_platter(outage_s, expected_state):
    def drop_samples(samples):
        return [sample for sample in samples if not 4 < sample.seconds < 4 + outage_s]

    simulation = Simulation(make_scenario(1, (2, 500)), 12, transform=drop_samples)
    assert simulation.settled_states == ["empty", 500, "no-signal", expected_state]


def test_underdamped_platter_weight_is_predicted():
    results = [
        make_placement_scenario(seed, 1500, ringing_hz=6, decay_s=0.25).run_simulation(6)
        for seed in range(40)
    ]
    assert not any(result.wrong_readings or result.missed_count for result in results)
    assert median(result.delays_s[0] for result in results) <= 0.2


@pytest.mark.parametrize(
    ("offsets_g", "is_predictable"),
    [
        ([32, -16, 0, 4, -2, 0, 0.5], True),
        ([32, -16, 0, 9, -2, 0, 0.5], False),
        ([32, 16, 8, 4, 2, 1, 0.5], False),
        ([3, -3, 0, 3, -3, 0, 3, -3, 0], False),
    ],
    ids=["damped", "disturbed", "monotonic", "undamped"],
)
def test_predict_level_requires_damped_oscillation(offsets_g, is_predictable):
    points = [Point(index / 10, 800 + offset_g) for index, offset_g in enumerate(offsets_g)]
    level = predict_level(points, interval_g=2)
    assert (level and level.grams) == (pytest.approx(800) if is_predictable else None)


def test_abrupt_stop_is_not_stable():
    signal_g = [0] * 15 + [300, 600, 865, 890, 900, 900.2, 900.3, 900, 885, 850] + [800] * 9
    samples = [
        Sample(index / 10, round(grams * 429) + ZERO_COUNTS + index % 2)
        for index, grams in enumerate(signal_g)
    ]
    events = process_samples(WeighingStateMachine(WeighingLimits(), ZERO_COUNTS, 429), samples)
    assert [event.grams for event in events if isinstance(event, Stable)] == [800]


def find_onset_and_loaded_times(scenario, duration_s):
    state_machine = WeighingStateMachine(WeighingLimits(), ZERO_COUNTS, scenario.counts_per_gram)
    onset_times_s, loaded_times_s = [], []
    for sample in scenario.generate_recording(duration_s)[0]:
        if Loaded() in state_machine.process_sample(sample):
            loaded_times_s.append(sample.seconds)
        if state_machine.has_onset:
            onset_times_s.append(sample.seconds)
    return onset_times_s, loaded_times_s


def test_onset_precedes_loaded_event(seed):
    onset_times_s, (loaded_s,) = find_onset_and_loaded_times(make_placement_scenario(seed, 2000), 4)
    assert 2 < onset_times_s[0] < loaded_s


def test_onset_is_suppressed_after_spike():
    scenario = Scenario(0).add_spikes()
    scenario.counts_per_gram = 429
    onset_times_s, loaded_times_s = find_onset_and_loaded_times(scenario, 30)
    assert (len(onset_times_s), loaded_times_s) == (2, [])
