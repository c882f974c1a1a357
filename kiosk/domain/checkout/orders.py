"""Transitions of the order: finishing and paying it, and holding it while nobody attends to it.

The kiosk cannot tell one customer from the next. After `handover_timeout_s` of inactivity it
therefore moves the basket to `held_orders`, where nothing is added to it or removed from it until
a customer claims it.
"""

from collections.abc import Iterable
from dataclasses import replace

from kiosk.domain.checkout import events
from kiosk.domain.checkout.effects import (
    Effect,
    PrintLabel,
    PrintReceipt,
    RecordOrderEvent,
    StartTimer,
)
from kiosk.domain.checkout.events import Timer, TimerExpired
from kiosk.domain.checkout.quoting import Transition, renew_quote
from kiosk.domain.checkout.state import CheckoutState, HeldOrder, Notice, Page
from kiosk.domain.order import Order
from kiosk.domain.order_event import OrderStatus
from kiosk.domain.payment import PaymentMethod
from kiosk.domain.sale import Sale
from kiosk.domain.weighing.events import Loaded, Stable

MAX_BASKET_SIZE = 200
MAX_HELD_ORDERS = 3
HOLD_INTERVAL_S = 30
"""The resolution of `hold_timeout_s`."""


def handle_order_request(state: CheckoutState, event: events.OrderRequest) -> Transition:
    if state.is_saving or state.is_order_pending or state.pending_void_ids:
        return state, []
    if state.page is Page.STAFF:  # A tap that was queued behind the one on the padlock.
        return state, []
    is_payable = state.order_status in (OrderStatus.OPEN, OrderStatus.FINISHED)
    method = state.payment_method if state.page is Page.RECEIPT and is_payable else None
    match event:
        case events.FinishOrder(chosen) if is_payable and chosen in state.config.payment.methods:
            if chosen is PaymentMethod.CASH:
                # No code is shown, so the order stays open for the items that a customer adds.
                return renew_quote(replace(state, page=Page.RECEIPT, payment_method=chosen))
            return _request_event(state, OrderStatus.FINISHED, chosen)

        case events.DeclarePayment(state.order_code) if method and method.is_qr:
            return _request_event(state, OrderStatus.DECLARED, method)

        case events.PayCash(state.basket_total, tendered) if (
            method is PaymentMethod.CASH and tendered >= state.basket_total
        ):
            return _request_event(state, OrderStatus.PAID, method, tendered)

        case events.HoldOrder():
            return release_order(state, is_explicit=False)

        case events.ResumeOrder(code) if state.page is Page.HELD and not state.basket:
            if held := next((held for held in state.held_orders if held.code == code), None):
                return _resume_order(state, held)
    return state, []


def handle_order_result(state: CheckoutState, event: events.OrderResult) -> Transition:
    match event:
        case events.OrderUpdated(order) if order.code == state.order_code:
            return _update_current_order(state, order)

        case events.OrderUpdated(order):
            held_orders = (
                replace(held, basket=order.remaining_sales, order=order if order.events else None)
                if held.code == order.code
                else held
                for held in state.held_orders
            )
            return _replace_held_orders(state, filter(_is_resumable, held_orders))

        case events.OrderUpdateFailed(state.order_code):
            return renew_quote(replace(state, is_order_pending=False, notice=Notice.NOT_FINISHED))

        case events.OrdersRestored(recent_orders, expired_orders):
            effect_list = _close_orders(_restore_order(state, order) for order in expired_orders)
            held_orders = (_restore_order(state, order) for order in recent_orders)
            state, hold_effects = _hold_orders(state, held_orders)
            return state, [*effect_list, *hold_effects]
    return state, []


def add_sale(state: CheckoutState, sale: Sale) -> Transition:
    state = replace(state, basket=(*state.basket, sale))
    effect_list: list[Effect] = (
        [PrintLabel(sale, state.language)] if state.config.prints_labels else []
    )
    if len(state.basket) < MAX_BASKET_SIZE:
        return state, effect_list
    # Bound the basket, in case no timer ever expires on a busy kiosk.
    state, release_effects = release_order(state, is_explicit=False)
    return state, [*effect_list, *release_effects]


def remove_sale(state: CheckoutState, sale_id: str) -> Transition:
    """Remove the voided sale `sale_id` from the basket, and abandon an open order that is empty."""
    basket = tuple(sale for sale in state.basket if sale.id != sale_id)
    state = replace(
        state,
        pending_void_ids=state.pending_void_ids - {sale_id},
        failed_label_ids=state.failed_label_ids - {sale_id},
    )
    if basket or not state.order_code:
        return replace(state, basket=basket), []
    effect = RecordOrderEvent(state.order_code, OrderStatus.ABANDONED)
    return _clear_order(state), [] if state.order else [effect]


def start_handover_timer(state: CheckoutState) -> list[Effect]:
    """A stall that takes cash first has an attendant, who knows whose basket it is."""
    if (
        not (state.basket or state.is_saving)
        or state.config.payment.methods[0] is PaymentMethod.CASH
    ):
        return []
    timer_event = TimerExpired(Timer.HANDOVER, state.activity_id)
    return [StartTimer(timer_event, state.config.handover_timeout_s)]


def handle_handover(state: CheckoutState) -> Transition:
    """Release an open order, unless the customer may still be choosing a product for the load."""
    if not state.basket or state.order or state.page is Page.STAFF:
        return state, []
    is_choosing = state.can_select and isinstance(state.platter, Loaded | Stable)
    if is_choosing and state.page not in (Page.BASKET, Page.RECEIPT):
        return replace(state, is_unattended=True), []
    return release_order(state, is_explicit=False)


def is_basket_access(event: events.UserEvent) -> bool:
    """Return whether `event` would show, change or pay for the basket's earlier items."""
    access_types = events.OrderRequest | events.RemoveSale
    return isinstance(event, access_types) or event == events.OpenPage(Page.BASKET)


def release_order(state: CheckoutState, is_explicit: bool) -> Transition:
    """Empty the basket, and hold or close its order.

    `is_explicit` is true if the customer ended the session, and false if they may have left it.
    """
    if not state.basket:
        return state, []
    has_labels = state.config.prints_labels and len(state.failed_label_ids) < len(state.basket)
    held = HeldOrder(state.basket, state.order, has_labels, state.config.hold_timeout_s)
    # A customer who has every label needs nothing more from the kiosk.
    is_complete = is_explicit or (has_labels and not state.order and not state.failed_label_ids)
    state = _clear_order(state)
    return (state, _close_orders([held])) if is_complete else _hold_orders(state, [held])


def _clear_order(state: CheckoutState) -> CheckoutState:
    return replace(
        state,
        page=Page.SALE if state.page in (Page.BASKET, Page.RECEIPT) else state.page,
        basket=(),
        order=None,
        payment_method=None,
        is_order_pending=False,
        is_unattended=False,
        failed_label_ids=frozenset(),
    )


def expire_held_orders(state: CheckoutState) -> Transition:
    """Handle `Timer.HOLD`, which expires every HOLD_INTERVAL_S while any order is held."""
    held_orders = [
        replace(held, remaining_s=held.remaining_s - HOLD_INTERVAL_S) for held in state.held_orders
    ]
    effect_list = _close_orders(held for held in held_orders if held.remaining_s <= 0)
    state, page_effects = _replace_held_orders(
        state, (held for held in held_orders if held.remaining_s > 0)
    )
    timer_effects = [_build_hold_timer()] if state.held_orders else []
    return state, [*effect_list, *page_effects, *timer_effects]


def _request_event(
    state: CheckoutState, status: OrderStatus, method: PaymentMethod, tendered: int | None = None
) -> Transition:
    assert state.order_code
    effect = RecordOrderEvent(state.order_code, status, method, tendered)
    return replace(state, is_order_pending=True, payment_method=method), [effect]


def _update_current_order(state: CheckoutState, order: Order) -> Transition:
    if not order.events:
        return state, []
    if not state.is_order_pending:
        # Staff have settled or refunded it.
        state, effect_list = renew_quote(_clear_order(state))
        held = HeldOrder(order.remaining_sales, order, False, state.config.hold_timeout_s)
        state, hold_effects = _hold_orders(state, [held])
        return state, [*effect_list, *hold_effects]
    has_new_receipt = order.is_takings and not (
        state.order and state.order.is_takings and state.order.status is order.status
    )
    state = replace(state, order=order, is_order_pending=False, page=Page.RECEIPT)
    state, effect_list = renew_quote(state)
    if has_new_receipt:
        effect_list.append(PrintReceipt(order, state.language))
    return state, effect_list


def _resume_order(state: CheckoutState, held: HeldOrder) -> Transition:
    methods = state.config.payment.methods
    method = held.order.method if held.order and held.order.method in methods else methods[0]
    # An open order is held only if labels are missing, or after a restart, when that is unknown.
    unlabelled_sales = held.basket[1:] if held.has_labels else held.basket
    failed_ids = (sale.id for sale in unlabelled_sales) if state.config.prints_labels else ()
    return renew_quote(
        replace(
            state,
            page=Page.RECEIPT if held.order else Page.SALE,
            basket=held.basket,
            order=held.order,
            payment_method=method,
            failed_label_ids=frozenset(failed_ids),
            held_orders=tuple(other for other in state.held_orders if other is not held),
        )
    )


def _restore_order(state: CheckoutState, order: Order) -> HeldOrder:
    config, finished_order = state.config, order if order.events else None
    return HeldOrder(
        order.remaining_sales, finished_order, config.prints_labels, config.hold_timeout_s
    )


def _is_resumable(held: HeldOrder) -> bool:
    return bool(held.basket) and (not held.order or held.order.status is OrderStatus.FINISHED)


def _hold_orders(state: CheckoutState, orders: Iterable[HeldOrder]) -> Transition:
    """Hold those of `orders`, oldest first, that can be resumed, and ask whose an unpaid one is."""
    new_orders = [held for held in orders if _is_resumable(held)]
    if not new_orders:
        return state, []
    effect_list: list[Effect] = [] if state.held_orders else [_build_hold_timer()]
    # Unpaid orders come first, so that a queue of paying customers does not evict them.
    held_orders = sorted(
        [*reversed(new_orders), *state.held_orders], key=lambda held: held.is_takings
    )
    state = replace(state, held_orders=tuple(held_orders[:MAX_HELD_ORDERS]))
    effect_list += _close_orders(held_orders[MAX_HELD_ORDERS:])
    if state.basket or state.page is Page.STAFF or all(held.is_takings for held in new_orders):
        return state, effect_list
    state, quote_effects = renew_quote(replace(state, page=Page.HELD))
    return state, [*effect_list, *quote_effects]


def _replace_held_orders(state: CheckoutState, held_orders: Iterable[HeldOrder]) -> Transition:
    state = replace(state, held_orders=tuple(held_orders))
    if state.page is Page.HELD and not state.held_orders:
        return renew_quote(replace(state, page=Page.SALE))
    return state, []


def _close_orders(orders: Iterable[HeldOrder]) -> list[Effect]:
    """Abandon each unpaid order, unless it has a label, which a till may have scanned."""
    return [
        RecordOrderEvent(held.code, OrderStatus.FINISHED, PaymentMethod.TILL)
        if held.has_labels and not held.order
        else RecordOrderEvent(held.code, OrderStatus.ABANDONED)
        for held in orders
        if _is_resumable(held) and not held.is_takings
    ]


def _build_hold_timer() -> StartTimer:
    return StartTimer(TimerExpired(Timer.HOLD, 0), HOLD_INTERVAL_S)
