"""Selects the customer screen for the current page, and adds the footer and any notice."""

from functools import partial

from kiosk.domain.checkout.events import DismissNotice
from kiosk.domain.checkout.state import Notice, Page
from kiosk.i18n import customer, orders, staff
from kiosk.ui import theme
from kiosk.ui.customer import basket, choices, selection
from kiosk.ui.customer.held_orders import build_held_orders
from kiosk.ui.customer.languages import build_language_button, build_language_dialog
from kiosk.ui.customer.payment import build_payment_screen
from kiosk.ui.customer.readout import build_readout_bar, get_readout_height
from kiosk.ui.customer.sale import build_sale_screen
from kiosk.ui.customer.tiles import build_sale_tiles
from kiosk.ui.toolkit.elements import END, Elements, Text
from kiosk.ui.toolkit.geometry import Rect
from kiosk.ui.toolkit.widgets import (
    DANGER,
    DARK,
    PRIMARY,
    SUBTLE,
    ButtonSpec,
    build_backdrop,
    build_button,
    build_prompt,
)
from kiosk.ui.view_model import ViewModel

_NOTICE_PROMPTS = {
    Notice.NOT_SAVED: customer.NOT_SAVED,
    Notice.NOT_REMOVED: customer.NOT_REMOVED,
    Notice.NOT_FINISHED: orders.NOT_FINISHED,
}


def build_customer_screen(view: ViewModel, screen: Rect) -> Elements:
    state, translator = view.state, view.translator
    match state.page:
        case Page.SEARCH:
            build_tiles = partial(build_sale_tiles, view, can_adjust_count=False)
            yield from selection.build_search_screen(
                view, screen, build_tiles, view.bind_page(Page.SALE)
            )
        case Page.MENU:
            yield from choices.build_menu_screen(view, screen)
        case Page.BASKET:
            yield from basket.build_basket_screen(view, screen)
        case Page.RECEIPT:
            yield from build_payment_screen(view, screen)
        case Page.HELD:
            footer, body = screen.inset_by(theme.MARGIN, 10).split_bottom(
                theme.TOUCH_TARGET_SIZE + 2
            )
            yield from build_held_orders(view, body)
            yield from _build_footer(view, footer, screen.is_vertical)
        case _:
            yield from _build_weighing_screen(view, screen)
    if state.page is Page.LANGUAGES:
        yield from build_language_dialog(view, screen)
    if state.notice:
        title, hint = translator.translate_prompt(_NOTICE_PROMPTS[state.notice])
        ok = ButtonSpec(
            translator.translate(customer.OK), view.bind_event(DismissNotice()), PRIMARY
        )
        yield from build_backdrop(screen)
        yield from build_prompt(screen.center_box(440, 300), title, hint, "alert", DANGER, [ok])


def _build_weighing_screen(view: ViewModel, screen: Rect) -> Elements:
    products = choices.list_offered_products(view.state)
    bar_height = choices.get_choice_bar_height(screen) if products else get_readout_height(screen)
    bar, remainder = screen.split_top(bar_height, gap=0)
    footer, body = remainder.inset_by(theme.MARGIN, 10).split_bottom(theme.TOUCH_TARGET_SIZE + 2)
    if products:
        yield from choices.build_candidate_screen(view, bar, body, products, screen.is_vertical)
    else:
        yield from build_readout_bar(view, bar, screen.is_vertical)
        is_container_page = view.state.page is Page.CONTAINERS
        build_body = selection.build_container_grid if is_container_page else build_sale_screen
        yield from build_body(view, body)
    yield from _build_footer(view, footer, screen.is_vertical)


def _build_footer(view: ViewModel, row: Rect, is_compact: bool) -> Elements:
    state, translator = view.state, view.translator
    language_button, row = build_language_button(view, row, is_compact)
    yield from language_button
    staff_rect, row = row.split_left(theme.TOUCH_TARGET_SIZE, gap=4)
    yield from build_button(staff_rect, "", view.bind_page(Page.STAFF), SUBTLE, icon_name="lock")

    if state.basket:
        finish_rect, row = row.split_right(104 if is_compact else 150)
        basket_rect, row = row.split_right(min(row.w, 270))
        yield from build_button(
            basket_rect,
            str(len(state.basket)) if is_compact else basket.format_item_count(view),
            view.bind_page(Page.BASKET),
            icon_name="basket",
            trailing_text=translator.format_money(state.basket_total),
        )
        finish_label = translator.translate(customer.FINISH)
        yield from build_button(finish_rect, finish_label, basket.bind_finish(view), DARK)
    elif state.held_orders and state.page is not Page.HELD:
        label, action = translator.translate(orders.EARLIER_BASKET), view.bind_page(Page.HELD)
        held_rect, _ = row.split_right(min(row.w, 270))
        yield from build_button(held_rect, label, action, icon_name="basket")
    elif row.w > 200 and view.is_clock_in_doubt:
        message = staff.OFFERS_SUSPENDED if view.offers_withheld else staff.CLOCK_NOT_SET
        warning = translator.translate(message)
        yield Text(row.inset_by(6, 2), warning, 17, theme.AMBER, bold=True, h_align=END)
    elif row.w > 200:
        yield Text(row.inset_by(6, 10), view.shop_name, 19, theme.MUTED, bold=True, h_align=END)
