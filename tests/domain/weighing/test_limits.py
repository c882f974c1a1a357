from decimal import Decimal

import pytest
from hypothesis import given
from hypothesis import strategies as st

from kiosk.domain.catalogue import GRAMS_PER_POUND
from kiosk.domain.weighing.limits import WeighingLimits, parse_weight
from kiosk.util.errors import KioskError

POUND_LIMITS = WeighingLimits.create("lb", Decimal(5000), Decimal(2))


def test_limits_defaults():
    limits = WeighingLimits()
    assert (limits.min_g, limits.display_limit_g) == (40, 5018)
    assert list(map(limits.round_to_interval, (577.4, 576.9, 577, 0.9))) == [578, 576, 578, 0]
    assert limits.format_weight(Decimal(1250)) == "1.250 kg"


def test_limits_round_interval_up_in_pounds():
    assert POUND_LIMITS.format_weight(POUND_LIMITS.interval_g) == "0.005 lb"
    assert POUND_LIMITS.format_weight(POUND_LIMITS.round_to_interval(1000)) == "2.205 lb"


@given(st.floats(0, 5000), st.sampled_from([WeighingLimits(), POUND_LIMITS]))
def test_displayed_weight_equals_priced_weight(grams, limits):
    rounded_g = limits.round_to_interval(grams)
    assert abs(rounded_g - Decimal(grams)) <= limits.interval_g / 2
    unit_g = 1000 if limits.units == "kg" else GRAMS_PER_POUND
    assert limits.convert_to_units(rounded_g) * unit_g == rounded_g


@pytest.mark.parametrize(("max_g", "interval_g"), [(5, 2), (5000, "0.1"), (10**9, 10**6)])
def test_limits_reject_invalid_max_and_interval(max_g, interval_g):
    with pytest.raises(ValueError, match="times the interval"):
        WeighingLimits.create("kg", Decimal(max_g), Decimal(interval_g))


@pytest.mark.parametrize(
    "text", ["500", "500 g", "500G", "0,5 kg", ".5kg", "0.500 Kg", " 500\xa0grams ", "500.0"]
)
def test_parse_weight_accepts_common_formats(text):
    assert parse_weight(text) == 500


def test_parse_weight_converts_pounds_and_ounces_exactly():
    assert parse_weight("1 lb") == parse_weight("16oz") == parse_weight("1 lbs") == GRAMS_PER_POUND


@pytest.mark.parametrize(
    "text", ["", "five", "-500", "0", "500 ml", "500 s", "1e3", "nan", "1,000", "1.000 g", "1 000"]
)
def test_parse_weight_rejects_invalid_or_ambiguous_text(text):
    with pytest.raises(KioskError, match="type"):
        parse_weight(text)


@given(st.text("0123456789,.-kglb ²٣", max_size=12))
def test_parse_weight_returns_positive_value_or_quotes_input(text):
    try:
        assert parse_weight(text) > 0
    except KioskError as error:
        assert repr(text) in str(error)
