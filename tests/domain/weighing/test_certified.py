"""The events for a certified scale's reports."""

from dataclasses import replace
from decimal import Decimal

import pytest
from hypothesis import given
from hypothesis import strategies as st

from kiosk.domain.device_faults import FaultCode
from kiosk.domain.pricing import price_line
from kiosk.domain.weighing.certified import (
    MOTION,
    NEEDS_ZERO,
    OVERLOAD,
    CertifiedStateMachine,
    Weight,
    create_link_fault,
)
from kiosk.domain.weighing.events import Empty, Fault, Loaded, Reading, Stable
from kiosk.domain.weighing.limits import WeighingLimits
from tests.support.checkout import BANANA, PRICING

LIMITS = WeighingLimits.from_plate("kg", Decimal(15000), Decimal(2))
BUSY = create_link_fault(FaultCode.CERTIFIED_BUSY)


def convert_to_report(item):
    return Weight(Decimal(item), "g") if isinstance(item, int) else item


def list_states(reports):
    """Process `reports` at 5 Hz, and return the states. An integer is a stable weight in grams."""
    state_machine = CertifiedStateMachine(LIMITS)
    return [
        event.reason if isinstance(event, Fault) else getattr(event, "grams", event)
        for index, report in enumerate(reports)
        for event in state_machine.process_report(convert_to_report(report), index / 5)
        if not isinstance(event, Reading)
    ]


@pytest.mark.parametrize(
    ("reports", "expected_states"),
    [
        pytest.param([500, MOTION, 0], ["clear-platter", Empty()], id="load at start-up"),
        pytest.param([MOTION, 0], [Empty()], id="motion at start-up"),
        pytest.param([0, 500, 7005], [Empty(), Loaded(), 500, Loaded(), 7005], id="second range"),
        pytest.param([0, 500, BUSY, 500], [Empty(), *[Loaded(), 500] * 2], id="one failure"),
        pytest.param([0, *[BUSY] * 6], [Empty(), "no-signal"], id="repeated failures"),
        pytest.param([0, -40, 460], [Empty(), "needs-zero", "clear-platter"], id="false zero"),
        pytest.param([0, 15020], [Empty(), "overload"], id="above Max"),
        pytest.param([0, Weight(Decimal(500), "g", True)], [Empty(), "needs-zero"], id="tare"),
        pytest.param([0, Weight(Decimal("1.34"), "lb")], [Empty(), "sensor"], id="other unit"),
        pytest.param([0, 500, 8, 508], [Empty(), Loaded(), 500, "clear-platter"], id="residue"),
        pytest.param(
            [0, *[8] * 60, MOTION, 508],
            [Empty(), Loaded(), 8, Loaded(), "clear-platter"],
            id="idle residue",
        ),
    ],
)
def test_reports_give_states(reports, expected_states):
    assert list_states(reports) == expected_states


@given(st.lists(st.sampled_from([0, 0, 8, 500, 1235, -4, MOTION, OVERLOAD, NEEDS_ZERO, BUSY])))
def test_stable_weight_is_always_latest_report(items):
    state_machine = CertifiedStateMachine(LIMITS)
    for index, item in enumerate(items):
        state_machine.process_report(convert_to_report(item), index / 5)
        if isinstance(state_machine.state, Stable):
            assert state_machine.state.grams == item


def test_weight_in_second_range_is_priced_unrounded():
    assert price_line(BANANA, Decimal(7005), replace(PRICING, limits=LIMITS)).net_g == 7005
