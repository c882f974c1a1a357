import random
from decimal import Decimal

import pytest
from hypothesis import given
from hypothesis import strategies as st

from kiosk.domain.weighing.adc import Sample
from kiosk.domain.weighing.calibration import CalibrationError, Measurement, Region, fit_calibration
from kiosk.domain.weighing.limits import WeighingLimits

LIMITS = WeighingLimits()


def make_samples(counts, noise_counts=80, drift_counts=0):
    rng = random.Random(counts)
    return [
        Sample(index / 10, round(rng.gauss(counts + drift_counts * index, noise_counts)))
        for index in range(21)
    ]


def make_measurement(counts, noise_counts=80):
    return Measurement.from_samples(make_samples(counts, noise_counts))


@given(st.integers(-(10**6), 10**6), st.floats(200, 1200), st.sampled_from([1, -1]))
def test_fit_recovers_zero_span_and_sign(zero_counts, span, sign):
    loads = [
        (Decimal(grams), make_measurement(zero_counts + sign * span * grams))
        for grams in (500, 2000)
    ]
    calibration = fit_calibration(make_measurement(zero_counts), loads, LIMITS)
    max_counts = zero_counts + sign * span * 5000
    assert calibration.counts_to_grams(max_counts) == pytest.approx(5000, abs=1)


def test_measurement_ignores_spikes():
    samples = make_samples(100_000)
    samples[5:8] = [Sample(0.5, 2_742_470), Sample(0.6, 200_001), Sample(0.7, -1)]
    measurement = Measurement.from_samples(samples)
    assert measurement.counts == pytest.approx(100_000, abs=60)
    assert (measurement.rejected_word_count, measurement.is_stable) == (3, True)


def test_measurement_with_drift_is_unstable():
    assert not Measurement.from_samples(make_samples(100_000, drift_counts=60)).is_stable


@pytest.mark.parametrize(
    ("word", "expected_message"),
    [(0, "pin numbers"), (0x7FFFFF, "saturated"), (4242, "stuck at 4242")],
)
def test_measurement_rejects_constant_word(word, expected_message):
    with pytest.raises(CalibrationError, match=expected_message):
        make_measurement(word, noise_counts=0)


@pytest.mark.parametrize(
    ("measurements_by_grams", "expected_message"),
    [
        ({500: make_measurement(900)}, "props the platter"),
        ({50: make_measurement(21_450)}, "too small a span"),
        ({500: make_measurement(214_500, noise_counts=900)}, "too much for e"),
        ({500: make_measurement(214_500), 1000: make_measurement(389_000)}, "do not agree"),
        ({500: make_measurement(214_500), 501: make_measurement(-214_500)}, "do not agree"),
        ({500: make_measurement(2_145_000)}, "saturate before Max"),
        ({9000: make_measurement(2_145_000)}, "more than Max"),
    ],
)
def test_fit_rejects_invalid_span(measurements_by_grams, expected_message):
    loads = [(Decimal(grams), load) for grams, load in measurements_by_grams.items()]
    with pytest.raises(CalibrationError, match=expected_message):
        fit_calibration(make_measurement(0), loads, LIMITS)


@pytest.mark.parametrize("text", ["10 5 90 95", "10,5,90,95", "10%, 5%; 90.0 95 "])
def test_region_parses_four_percentages(text):
    assert Region.parse(text).to_pixels(640, 480) == (64, 24, 576, 456)


@pytest.mark.parametrize(
    "text", ["", "10 5 90", "90 5 10 95", "0 0 640 480", "0 0 nan 9", "a b c d"]
)
def test_region_rejects_invalid_text(text):
    with pytest.raises(CalibrationError, match="like 10 5 90 95"):
        Region.parse(text)
