"""Selection screens: product search and containers."""

from collections.abc import Callable, Sequence

from kiosk.domain.catalogue import Product
from kiosk.domain.checkout.events import SelectContainer
from kiosk.domain.checkout.state import Container, Page
from kiosk.i18n import customer
from kiosk.ui import theme
from kiosk.ui.toolkit.elements import CENTER, Action, Elements, Panel, Text, TouchTarget
from kiosk.ui.toolkit.geometry import Rect
from kiosk.ui.toolkit.widgets import (
    KEYBOARD_HEIGHT,
    PRIMARY,
    SUCCESS,
    build_badge,
    build_button,
    build_card,
    build_heading,
    build_keyboard,
    build_text_field,
)
from kiosk.ui.view_model import ViewModel


def build_search_screen(
    view: ViewModel,
    screen: Rect,
    build_tiles: Callable[[Sequence[tuple[Product, Rect]]], Elements],
    back_action: Action,
) -> Elements:
    """Show the matches above a keyboard. `build_tiles` fills the slots of the current page."""
    translate, browse_state = view.translator.translate, view.browse_state
    matches = view.search.find_products(browse_state.query)
    keyboard_rect, remainder = screen.inset_by(theme.MARGIN, 8).split_bottom(KEYBOARD_HEIGHT, gap=6)
    yield from build_keyboard(
        keyboard_rect.inset_by(-2.5, 0), browse_state.handle_key, translate(customer.SPACE)
    )
    query_row, grid_rect = remainder.split_top(theme.TOUCH_TARGET_SIZE, gap=8)
    if screen.is_vertical:
        controls_row, grid_rect = grid_rect.split_bottom(theme.TOUCH_TARGET_SIZE, gap=8)
        page = browse_state.paginator.get_page(matches, grid_rect.split_grid(2, 4, gap=8))
        page_controls, _ = page.build_controls(controls_row)
    else:
        page = browse_state.paginator.get_page(matches, grid_rect.split_grid(3, 2, gap=8))
        page_controls, query_row = page.build_controls(query_row)

    yield from build_tiles(page.entries)
    if not matches:
        yield Text(grid_rect, translate(customer.NO_MATCH), 20, theme.MUTED, h_align=CENTER)
    yield from page_controls
    back_rect, field_rect = query_row.split_left(112)
    yield from build_button(back_rect, translate(customer.BACK), back_action, icon_name="back")
    placeholder = translate(customer.SEARCH_PLACEHOLDER)
    yield from build_text_field(field_rect, browse_state.query.upper(), placeholder, "search")


def build_container_grid(view: ViewModel, body: Rect) -> Elements:
    heading_row, grid_rect = body.split_top(theme.TOUCH_TARGET_SIZE)
    title = view.translator.translate(customer.SELECT_CONTAINER)
    yield from build_heading(heading_row, title, view.bind_page(Page.SALE))
    options = (None, *view.state.config.containers)
    if body.is_vertical:
        slots = grid_rect.split_grid(2, max((len(options) + 1) // 2, 2))
    else:
        slots = grid_rect.split_grid(len(options))
    for container, rect in zip(options, slots, strict=False):
        yield from _build_container_tile(view, rect, container)


def _build_container_tile(view: ViewModel, rect: Rect, container: Container | None) -> Elements:
    translator = view.translator
    if container:
        name, icon_name = translator.get_name(container), "bag"
        tare_g = translator.limits.round_to_interval(container.tare_g)
        tare_label = f"−{translator.format_weight(tare_g)}"
    else:
        name, icon_name, tare_label = translator.translate(customer.NO_CONTAINER), "scale", ""
    content_rect = rect.center_box(rect.w - 16, min(rect.h - 16, 160))
    badge_rect, text_rect = content_rect.split_top(56, gap=4)
    tare_rect, name_rect = text_rect.split_bottom(22, gap=0)
    if container == view.state.item.container:
        yield Panel(rect, theme.WHITE, border=theme.GREEN, border_width=3)
        yield from build_badge(badge_rect, "check", PRIMARY)
    else:
        yield build_card(rect)
        yield from build_badge(badge_rect, icon_name, SUCCESS)
    yield Text(name_rect, name, 20, bold=True, h_align=CENTER)
    yield Text(tare_rect, tare_label, 17, theme.GREEN, bold=True, h_align=CENTER)
    yield TouchTarget(rect, name, view.bind_event(SelectContainer(container)))
