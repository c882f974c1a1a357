"""The tare key, which weighs the customer's own container."""

from dataclasses import replace
from decimal import Decimal

from kiosk.domain.checkout.state import CheckoutState, Item, Page, Tare, Tared
from kiosk.domain.recognition import Verdict
from kiosk.domain.weighing.events import Empty, Fault, FaultReason, Loaded, Stable

MAX_TARE_G = Decimal(2000)
TOLERANCE_INTERVALS = 2
"""Number of intervals e by which two weighings of the same empty container may differ."""


def can_set_tare(state: CheckoutState) -> bool:
    return state.can_select and not state.tare and 0 < (state.gross_g or 0) <= MAX_TARE_G


def set_tare(state: CheckoutState) -> CheckoutState:
    """Store the stable load as the tare. Requires `can_set_tare`."""
    assert state.gross_g is not None
    recognition = state.item.recognition
    is_produce = recognition and recognition.verdict is Verdict.CERTAIN
    detected_kind = recognition.candidates[0].kind if recognition and is_produce else None
    item = Item(settled_g=state.gross_g, lowest_g=state.gross_g)
    tare = Tare(state.gross_g, detected_kind)
    return replace(state, tare=tare, item=item, phase=Tared(), page=Page.SALE)


def is_empty_container(state: CheckoutState, grams: Decimal) -> bool:
    """Return whether `grams` is the weight of the tared container with nothing in it."""
    return state.tare is not None and abs(grams - state.tare.grams) <= _get_tolerance_g(state)


def update_tare(state: CheckoutState, event: Empty | Loaded | Stable | Fault) -> CheckoutState:
    """Clear the tare unless `event` is consistent with the container being filled.

    The empty container may be lifted off to fill it. Once it has been weighed with a load, the
    tare clears with that load.
    """
    if state.tare is None:
        return state
    match event:
        case Loaded():
            is_kept = True
        case Stable(grams):
            is_kept = grams >= state.tare.grams - _get_tolerance_g(state)
        case Empty() | Fault(FaultReason.CLEAR_PLATTER):  # A light bag is reported as residue.
            settled_g = state.item.settled_g
            is_kept = not settled_g or is_empty_container(state, settled_g)
        case Fault():
            is_kept = False
    return state if is_kept else replace(state, tare=None)


def _get_tolerance_g(state: CheckoutState) -> Decimal:
    return TOLERANCE_INTERVALS * state.config.pricing.limits.interval_g
