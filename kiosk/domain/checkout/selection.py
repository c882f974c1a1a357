"""Transitions for the customer's selection of a product."""

from dataclasses import replace

from kiosk.domain.catalogue import Product
from kiosk.domain.checkout.events import SellProduct
from kiosk.domain.checkout.quoting import Transition, get_top_kind, quote_product
from kiosk.domain.checkout.state import (
    CheckoutState,
    Identifying,
    Page,
    Priced,
    Rejected,
    Settling,
    Tared,
)
from kiosk.domain.pricing import MAX_COUNT


def select_product(state: CheckoutState, product: Product) -> Transition:
    """Select `product`, and quote it unless the load is yet to be recognised."""
    is_recognition_pending = isinstance(state.phase, Settling | Identifying | Tared)
    if is_recognition_pending or state.gross_g is None:
        top_kind = None
    else:
        top_kind = get_top_kind(state.item.recognition)
    item = replace(
        state.item,
        selection=product,
        top_kind_at_selection=top_kind,
        selected_at_g=None if isinstance(state.phase, Tared) else state.gross_g,
    )
    state = replace(state, item=item, page=Page.SALE)
    return (state, []) if is_recognition_pending else quote_product(state, product)


def set_count(state: CheckoutState, count: int) -> Transition:
    """Set the load's count, limited to 1..MAX_COUNT, and quote the current product again."""
    state = replace(state, item=replace(state.item, count=min(max(count, 1), MAX_COUNT)))
    product = state.phase.product if isinstance(state.phase, Priced | Rejected) else None
    return quote_product(state, product) if product else (state, [])


def preview_sale(state: CheckoutState, product: Product) -> Priced | None:
    """Return the quote that a tile of `product` shows, or None if the load cannot be sold as it."""
    if not state.can_select or state.gross_g is None:
        return None
    phase = select_product(state, product)[0].phase
    return phase if isinstance(phase, Priced) else None


def resolve_tile_sale(state: CheckoutState, event: SellProduct) -> CheckoutState | None:
    """Return the state that quotes exactly `event.line`, or None if the tapped tile is stale."""
    product = state.catalogue.by_plu.get(event.line.plu)
    if not product or event.weighing_id != state.weighing_id or state.is_saving:
        return None
    quote = preview_sale(state, product)
    if not quote or quote.line != event.line or quote.count_conflict:
        return None
    return select_product(state, product)[0]
