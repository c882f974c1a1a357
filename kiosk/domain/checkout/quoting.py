"""Transitions that resolve a stable load to a product and quote its price."""

from dataclasses import replace

from kiosk.domain.catalogue import Product
from kiosk.domain.checkout.effects import Effect, StartTimer
from kiosk.domain.checkout.events import Timer, TimerExpired
from kiosk.domain.checkout.state import (
    CheckoutState,
    Idle,
    Item,
    Page,
    Priced,
    Rejected,
    Selecting,
)
from kiosk.domain.kinds import get_root_kind
from kiosk.domain.piece_weights import compute_count_flag, find_count_conflict
from kiosk.domain.pricing import RejectReason, price_line
from kiosk.domain.product_identity import is_same_product
from kiosk.domain.recognition import (
    Recognition,
    Verdict,
    compute_review_flag,
    select_automatic_product,
)
from kiosk.domain.review_flag import FlagCode, ReviewFlag
from kiosk.domain.weighing.events import Empty

Transition = tuple[CheckoutState, list[Effect]]

COUNTDOWN_INTERVAL_S = 1


def resolve_product(state: CheckoutState, recognition: Recognition | None) -> Transition:
    """Leave `Identifying`: quote a price, reject the load, or request a selection.

    `recognition` is None if recognition is unavailable or timed out.
    """
    state = replace(state, item=_apply_recognition(state.item, recognition))
    if selected_product := state.selected_product:
        if _is_selection_valid(state, selected_product):
            item = replace(state.item, top_kind_at_selection=get_top_kind(recognition))
            if not _is_weight_as_selected(state):
                item = replace(item, selected_at_g=state.gross_g)
            return quote_product(replace(state, item=item), selected_product)
    elif product := _find_automatic_product(state):
        return quote_product(state, product)

    is_below_min = (state.gross_g or 0) - state.container_g < state.config.pricing.limits.min_g
    if is_below_min and all(not product.unit.is_by_piece for product in state.candidate_products):
        return replace(state, phase=Rejected(None, RejectReason.BELOW_MIN_WEIGHT)), []
    return replace(state, phase=Selecting()), []


def _find_automatic_product(state: CheckoutState) -> Product | None:
    """Return the product to price without a selection, or None.

    Recognition may have run against either catalogue of this weighing, so both must yield the same
    product: examples taught for a PLU say nothing about a product that has since replaced it.
    """
    item = state.item
    if not item.recognition or item.is_undone or item.selection:
        return None
    product, earlier_product = (
        select_automatic_product(item.recognition, catalogue)
        for catalogue in (state.catalogue, item.catalogue_at_weighing or state.catalogue)
    )
    return product if is_same_product(product, earlier_product) else None


def _apply_recognition(item: Item, recognition: Recognition | None) -> Item:
    """Store `recognition` in `item`, clearing the container if the certain kind has changed."""
    if recognition and recognition.verdict is Verdict.CERTAIN:
        kind = get_top_kind(recognition)
        container = item.container if item.certain_kind in (None, kind) else None
        item = replace(item, certain_kind=kind, container=container)
    return replace(item, recognition=recognition)


def get_top_kind(recognition: Recognition | None) -> str:
    """Return the most probable kind, or an empty string if there is none."""
    if recognition and recognition.unsold_kind:
        return recognition.unsold_kind
    return recognition.candidates[0].kind if recognition and recognition.candidates else ""


def _is_selection_valid(state: CheckoutState, selected_product: Product) -> bool:
    """Return whether the selection applies to a new weighing.

    After a change of weight, recognition must be certain of the selected kind: the top kind of an
    unsure verdict does not rule out a second kind. Otherwise it must only not contradict it.
    """
    recognition, previous_kind = state.item.recognition, state.item.top_kind_at_selection
    if recognition and recognition.verdict is Verdict.MIXED:
        return False
    kind = get_top_kind(recognition)
    is_selected_kind = selected_product.effective_kind in (kind, get_root_kind(kind))
    if _is_weight_as_selected(state):
        return is_selected_kind or kind == (previous_kind or "")
    return is_selected_kind and recognition is not None and recognition.verdict is Verdict.CERTAIN


def _is_weight_as_selected(state: CheckoutState) -> bool:
    """Return whether the weight is within e of the weight that the product was selected for."""
    selected_at_g, interval_g = state.item.selected_at_g, state.config.pricing.limits.interval_g
    return selected_at_g is not None and abs((state.gross_g or 0) - selected_at_g) <= interval_g


def quote_product(state: CheckoutState, product: Product) -> Transition:
    """Price the load as `product`, entering `Priced`, `Rejected` or, with no load, `Idle`."""
    gross_g = state.gross_g
    if gross_g is not None and state.tare and product.unit.is_by_piece:
        gross_g -= state.tare.grams  # The count is checked against the weight of the pieces alone.
    count = state.get_count(product)
    line = price_line(product, gross_g, state.config.pricing, count, state.container_g)
    if line is RejectReason.NO_WEIGHT and isinstance(state.platter, Empty):
        return replace(state, phase=Idle()), []
    if isinstance(line, RejectReason):
        return replace(state, phase=Rejected(product, line)), []
    if recognition := state.item.recognition:
        line = replace(line, model=recognition.model_checksum)
        if state.item.selection:
            line = replace(line, flag=compute_review_flag(recognition, state.catalogue, product))
    if state.tare and state.tare.detected_kind and not line.flag:
        flag = ReviewFlag(FlagCode.TARED_PRODUCE, product.name, state.tare.detected_kind)
        line = replace(line, flag=flag)
    line = replace(line, flag=line.flag or compute_count_flag(product, line.net_g, line.count))
    conflict = find_count_conflict(product, line.net_g, line.count)
    phase = Priced(product, line, state.last_quote_id, count_conflict=conflict)
    return renew_quote(replace(state, phase=phase))


def renew_quote(state: CheckoutState) -> Transition:
    """Assign a new `quote_id`, which invalidates any confirmation in progress.

    The auto-confirm countdown restarts if the price is visible. No-op outside `Priced`.
    """
    if not isinstance(phase := state.phase, Priced):
        return state, []
    quote_id = state.last_quote_id + 1
    is_visible = state.page is Page.SALE and state.notice is None
    # A detected count is only an estimate, so a counted product always needs explicit confirmation.
    can_auto_confirm = is_visible and not phase.line.unit.is_by_piece
    countdown_s = state.config.auto_confirm_s if can_auto_confirm else None
    phase = replace(phase, quote_id=quote_id, countdown_s=countdown_s)
    state = replace(state, last_quote_id=quote_id, phase=phase)
    if not countdown_s:
        return state, []
    return state, [StartTimer(TimerExpired(Timer.COUNTDOWN, quote_id), COUNTDOWN_INTERVAL_S)]
