"""The pure transition function of the checkout state machine."""

from dataclasses import replace

from kiosk.domain.checkout import effects, events, orders
from kiosk.domain.checkout.effects import Effect, StartTimer
from kiosk.domain.checkout.events import Timer, TimerExpired
from kiosk.domain.checkout.quoting import (
    COUNTDOWN_INTERVAL_S,
    Transition,
    quote_product,
    renew_quote,
    resolve_product,
)
from kiosk.domain.checkout.selection import resolve_tile_sale, select_product, set_count
from kiosk.domain.checkout.state import (
    CheckoutState,
    Clearing,
    Halted,
    Identifying,
    Idle,
    Item,
    LoadStatus,
    Notice,
    Page,
    Priced,
    Rejected,
    Selecting,
    Settling,
    Sold,
    Starting,
    Tared,
)
from kiosk.domain.checkout.tare import can_set_tare, is_empty_container, set_tare, update_tare
from kiosk.domain.product_identity import is_same_product
from kiosk.domain.weighing.events import Empty, Fault, Loaded, Reading, Stable

_ITEM_PAGES = (Page.CHOICES, Page.MENU, Page.SEARCH, Page.CONTAINERS)

_PlatterEvent = Empty | Loaded | Stable | Fault


def apply_event(state: CheckoutState, event: events.Event) -> Transition:
    """Return the state after `event`, and the effects to execute in order."""
    if isinstance(event, Reading):
        item = replace(state.item, lowest_g=min(state.item.lowest_g, event.grams))
        return replace(state, reading_g=event.grams, item=item), []
    if isinstance(event, events.SystemEvent):
        next_state, effect_list = _handle_system_event(state, event)
    elif isinstance(event, events.UserEvent):
        next_state, effect_list = _restart_inactivity_timer(*_handle_user_event(state, event))
    elif _has_platter_changed(state, event):
        next_state, effect_list = _release_order_before_load(state, event)
        next_state, platter_effects = _handle_platter_event(next_state, event)
        effect_list += platter_effects
        if next_state.page is not Page.STAFF:  # Only user events keep the staff panel unlocked.
            next_state, effect_list = _restart_inactivity_timer(next_state, effect_list)
    else:
        return state, []
    if next_state.needs_camera != state.needs_camera:
        camera_effect = effects.WakeCamera() if next_state.needs_camera else effects.SleepCamera()
        effect_list.insert(0, camera_effect)
    return next_state, effect_list


def _has_platter_changed(state: CheckoutState, event: _PlatterEvent) -> bool:
    if isinstance(event, Fault) and isinstance(state.platter, Fault):
        return event.reason != state.platter.reason
    return event != state.platter


def _restart_inactivity_timer(state: CheckoutState, effect_list: list[Effect]) -> Transition:
    state = replace(state, activity_id=state.activity_id + 1)
    timer_event = TimerExpired(Timer.INACTIVITY, state.activity_id)
    timer_effect = StartTimer(timer_event, state.config.inactivity_timeout_s)
    return state, [*effect_list, *orders.start_handover_timer(state), timer_effect]


def _release_order_before_load(state: CheckoutState, event: _PlatterEvent) -> Transition:
    """Keep a load that may be another customer's out of the current order."""
    if state.page is Page.RECEIPT and isinstance(event, Stable) and state.can_select:
        if state.item.settled_g or state.is_order_pending:
            return state, []
        if not state.order:
            return replace(state, page=Page.SALE), []
        return _end_session(state, is_explicit=False)
    return orders.release_order(state, is_explicit=False) if state.is_unattended else (state, [])


def _handle_platter_event(state: CheckoutState, event: _PlatterEvent) -> Transition:
    """Start a new weighing, which invalidates the current quote and recognition."""
    is_new_load = not isinstance(state.platter, Loaded | Stable)
    refresh_effects: list[Effect] = [effects.RefreshPrices()] if is_new_load else []
    state = update_tare(state, event)
    item = replace(state.item, recognition=None, count=None)
    state = replace(state, platter=event, weighing_id=state.weighing_id + 1, item=item)

    match event:
        case Empty():
            return _reset_item(replace(state, load_status=LoadStatus.NEW)), []
        case Fault():
            return _reset_item(state), []
        case _ if state.load_status is not LoadStatus.NEW:
            return (state if isinstance(state.phase, Sold) else _reset_item(state)), []
        case Loaded():
            state = replace(state, phase=Settling(), page=_select_page(state, is_new_load))
            if state.needs_camera:
                return state, [*refresh_effects, effects.PrefetchRecognition()]
            return state, refresh_effects
        case Stable(grams) if grams < state.config.pricing.limits.min_g <= item.settled_g:
            # The load was removed but left a residue, which would be charged with the next load.
            return _reset_item(replace(state, load_status=LoadStatus.CONSUMED)), []
        case Stable(grams, settled_at):
            if is_empty_container(state, grams):
                selection = item.selection if item.selected_at_g is None else None
                item = Item(selection=selection, settled_g=grams, lowest_g=grams)
                return replace(state, phase=Tared(), item=item), []
            if 2 * item.lowest_g < min(item.settled_g, grams):
                # The load was replaced too quickly for the scale to report Empty.
                state, item = update_tare(state, Empty()), Item()
            item = replace(
                item, settled_g=grams, lowest_g=grams, catalogue_at_weighing=state.catalogue
            )
            if item.selection and item.selected_at_g is None:
                item = replace(item, selected_at_g=grams)
            page = _select_page(state, is_new_load)
            state = replace(state, phase=Identifying(), item=item, page=page)
            timer_event = TimerExpired(Timer.RECOGNITION, state.weighing_id)
            return state, [
                *refresh_effects,
                effects.Recognize(state.weighing_id, settled_at),
                StartTimer(timer_event, state.config.recognition_timeout_s),
            ]


def _select_page(state: CheckoutState, is_new_load: bool) -> Page:
    """Return the page to display after a change of weight.

    STAFF, RECEIPT and HELD stay open, and so do MENU and SEARCH unless the load is new, so that a
    disturbance of the platter does not interrupt the user.
    """
    is_browsing = state.page in (Page.MENU, Page.SEARCH) and not is_new_load
    if state.page in (Page.STAFF, Page.RECEIPT, Page.HELD) or is_browsing:
        return state.page
    return Page.SALE


def _reset_item(state: CheckoutState) -> CheckoutState:
    """Discard `state.item`. A load still on the platter must be removed before the next sale."""
    page = Page.SALE if state.page in _ITEM_PAGES else state.page
    state = replace(state, item=Item(), page=page)
    match state.platter:
        case None:
            return replace(state, phase=Starting())
        case Empty():
            return replace(state, phase=Idle())
        case Fault(reason):
            return replace(state, phase=Halted(reason))
        case _ if state.load_status is LoadStatus.NEW:
            return replace(state, phase=Clearing(), load_status=LoadStatus.CONSUMED, tare=None)
        case _:
            return replace(state, phase=Clearing(), tare=None)


def _end_session(state: CheckoutState, is_explicit: bool) -> Transition:
    """Prepare for the next customer. See `orders.release_order` for `is_explicit`."""
    if isinstance(state.platter, Fault) and state.load_status is LoadStatus.CONSUMED:
        # A failed scale never reports Empty, and counted products must remain sellable.
        state = replace(state, load_status=LoadStatus.UNKNOWN)
    page = Page.HELD if state.page is Page.HELD else Page.SALE
    state = replace(state, page=page, tare=None, notice=None, language=state.config.language)
    return orders.release_order(state, is_explicit)


def _handle_user_event(state: CheckoutState, event: events.UserEvent) -> Transition:
    if state.is_unattended and orders.is_basket_access(event):
        return orders.release_order(state, is_explicit=False)
    if isinstance(event, events.OrderRequest):
        return orders.handle_order_request(state, event)
    match state.phase, event:
        case Priced() as phase, events.ConfirmQuote(quote_id) if quote_id == phase.quote_id:
            return (state, []) if phase.count_conflict else _start_sale(state, phase)

        case Priced() as phase, events.ConfirmCount(quote_id) if quote_id == phase.quote_id:
            return renew_quote(replace(state, phase=replace(phase, count_conflict=None)))

        case _, events.SelectProduct(plu) if state.can_select and plu in state.catalogue.by_plu:
            return select_product(state, state.catalogue.by_plu[plu])

        case _, events.SellProduct():
            quoted_state = resolve_tile_sale(state, event)
            if quoted_state and isinstance(quoted_state.phase, Priced):
                return _start_sale(quoted_state, quoted_state.phase)

        case _, events.SetTare(state.weighing_id) if can_set_tare(state):
            return set_tare(state), []

        case _, events.ClearTare() if state.tare:
            return _restart_weighing(replace(state, tare=None))

        case Priced(product) | Rejected(product), events.AdjustCount(delta) if product:
            return set_count(state, state.get_count(product) + delta)

        case Priced() | Rejected() | Selecting(), events.SetCount(count):
            return set_count(state, count)

        case Priced(product) | Rejected(product), events.SelectContainer(container) if product:
            item = replace(state.item, container=container)
            return quote_product(replace(state, item=item, page=Page.SALE), product)

        case _, events.RemoveSale(sale_id) if sale_id not in state.pending_void_ids:
            sale = next((sale for sale in state.basket if sale.id == sale_id), None)
            if sale and state.can_edit_basket:
                state = replace(state, pending_void_ids=state.pending_void_ids | {sale_id})
                return state, [effects.VoidSale(sale)]

        case _, events.OpenPage(Page.SALE) if state.page is Page.STAFF and state.is_staff_unlocked:
            # Staff may have changed a price, or left the produce used for teaching on the platter.
            return _reset_item(replace(state, page=Page.SALE)), []

        case _, events.OpenPage(page) if _can_open_page(state, page):
            if state.page is not Page.STAFF:
                state = replace(state, is_staff_unlocked=False)
            state, effect_list = renew_quote(replace(state, page=page))
            if page in (Page.MENU, Page.SEARCH):
                effect_list.append(effects.RefreshPrices())
            return state, effect_list

        case _, events.SetLanguage(language):
            page = Page.SALE if state.page is Page.LANGUAGES else state.page
            return renew_quote(replace(state, language=language, page=page))

        case _, events.EndSession() if not (state.is_saving or state.is_order_pending):
            state, effect_list = _end_session(state, is_explicit=True)
            return _reset_item(state), effect_list

        case _, events.DismissNotice():
            return renew_quote(replace(state, notice=None))
    return state, []


def _can_open_page(state: CheckoutState, page: Page) -> bool:
    if state.order or state.is_order_pending or page is Page.RECEIPT:
        return False
    if page is Page.HELD:
        return bool(state.held_orders) and not (state.basket or state.is_saving)
    if page is Page.BASKET:
        return bool(state.basket) and not state.is_saving
    return state.can_select or page not in _ITEM_PAGES


def _start_sale(state: CheckoutState, phase: Priced) -> Transition:
    if state.is_saving or not state.can_edit_basket:
        return state, []
    match state.platter:
        case Empty():
            load_status = LoadStatus.NEW
        case Fault():
            load_status = LoadStatus.UNKNOWN
        case _:
            load_status = LoadStatus.CONSUMED
    item = state.item
    is_selected = is_same_product(state.selected_product, phase.product)
    has_example = is_selected and item.recognition is not None
    # A till charges what each label says, so labelled lines are not bundled with one another.
    line = replace(phase.line, multi_buy=None) if state.config.prints_labels else phase.line
    weighing_id = state.weighing_id if has_example else None
    record_effect = effects.RecordSale(line, weighing_id, state.order_code)
    sold = Sold(phase.line, None, state.gross_g, state.tare, item.container)
    state = replace(
        state, phase=sold, load_status=load_status, item=Item(), tare=None, is_saving=True
    )
    return replace(state, is_unattended=False), [record_effect]


def _handle_system_event(state: CheckoutState, event: events.SystemEvent) -> Transition:
    if isinstance(event, events.OrderResult):
        return orders.handle_order_result(state, event)
    match state.phase, event:
        case Identifying() as phase, events.Recognized() if event.weighing_id == state.weighing_id:
            return _handle_recognition(state, phase, event)

        case _, TimerExpired():
            return _handle_timer(state, event)

        case _, events.StaffUnlocked():
            return replace(state, is_staff_unlocked=True), []

        case _, events.Recalibrated(limits):
            config = replace(state.config, pricing=replace(state.config.pricing, limits=limits))
            return _reset_item(replace(state, config=config)), []

        case _, events.CatalogueUpdated(catalogue):
            # The current quote is not repriced: the customer pays the displayed price.
            return replace(state, catalogue=catalogue), []

        case _, events.SalesCountsUpdated(sales_counts):
            return replace(state, sales_counts=sales_counts), []

        case _, events.SaleRecorded(sale):
            if isinstance(state.phase, Sold) and not state.phase.sale:
                state = replace(state, phase=replace(state.phase, sale=sale))
            return orders.add_sale(replace(state, is_saving=False), sale)

        case _, events.RecordFailed():
            state = replace(state, is_saving=False, notice=Notice.NOT_SAVED)
            return (_reset_item(state), []) if isinstance(state.phase, Sold) else renew_quote(state)

        case _, events.SaleVoided(sale_id):
            return _remove_from_basket(state, sale_id)

        case _, events.VoidFailed(sale_id):
            state = replace(state, pending_void_ids=state.pending_void_ids - {sale_id})
            return renew_quote(replace(state, notice=Notice.NOT_REMOVED))

        case _, events.PrintFailed(sale_id) if any(sale.id == sale_id for sale in state.basket):
            return replace(state, failed_label_ids=state.failed_label_ids | {sale_id}), []
    return state, []


def _handle_recognition(
    state: CheckoutState, phase: Identifying, event: events.Recognized
) -> Transition:
    recognition = event.recognition
    if not (recognition and recognition.has_hand):
        return resolve_product(state, recognition or phase.fallback_recognition)
    # A hand is in the frame: retry on new frames, and start `hand_timeout_s` only once.
    effect_list: list[Effect] = [effects.Recognize(event.weighing_id, captured_after=None)]
    if not phase.fallback_recognition:
        timer_event = TimerExpired(Timer.RECOGNITION, event.weighing_id)
        effect_list.append(StartTimer(timer_event, state.config.hand_timeout_s))
    return replace(state, phase=Identifying(recognition)), effect_list


def _handle_timer(state: CheckoutState, event: TimerExpired) -> Transition:
    match state.phase, event.timer:
        case Identifying(recognition), Timer.RECOGNITION if event.token == state.weighing_id:
            return resolve_product(state, recognition)

        case Priced(countdown_s=int(remaining_s)) as phase, Timer.COUNTDOWN if (
            event.token == phase.quote_id
        ):
            if remaining_s <= COUNTDOWN_INTERVAL_S and not state.is_saving:
                return _restart_inactivity_timer(*_start_sale(state, phase))
            phase = replace(phase, countdown_s=max(remaining_s - COUNTDOWN_INTERVAL_S, 1))
            return replace(state, phase=phase), [StartTimer(event, COUNTDOWN_INTERVAL_S)]

        case _, Timer.INACTIVITY | Timer.HANDOVER if event.token == state.activity_id:
            if state.is_saving or state.is_order_pending or state.pending_void_ids:
                return _restart_inactivity_timer(state, [])
            if event.timer is Timer.INACTIVITY:
                state, effect_list = _end_session(state, is_explicit=False)
                return _reset_item(state), effect_list
            state, effect_list = orders.handle_handover(state)
            is_released = isinstance(state.phase, Sold) and not state.basket
            return (_reset_item(state) if is_released else state), effect_list

        case _, Timer.HOLD:
            return orders.expire_held_orders(state)
    return state, []


def _remove_from_basket(state: CheckoutState, sale_id: str) -> Transition:
    state, effect_list = orders.remove_sale(state, sale_id)
    if isinstance(phase := state.phase, Sold) and phase.sale and phase.sale.id == sale_id:
        state, load_effects = _reopen_load(state, phase)
        effect_list += load_effects
    return state, effect_list


def _reopen_load(state: CheckoutState, phase: Sold) -> Transition:
    """Offer the load of a voided sale again, if it is still on the platter."""
    if not isinstance(state.platter, Loaded | Stable):
        return _reset_item(state), []
    item = Item(is_undone=True)
    if state.gross_g == phase.gross_g:  # Otherwise the container may have left the platter.
        state, item = replace(state, tare=phase.tare), replace(item, container=phase.container)
    return _restart_weighing(replace(state, item=item, load_status=LoadStatus.NEW))


def _restart_weighing(state: CheckoutState) -> Transition:
    """Recognise and price the current load again."""
    if not isinstance(state.platter, Loaded | Stable):
        return state, []
    return _handle_platter_event(state, state.platter)
