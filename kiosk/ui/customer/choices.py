"""The screens on which the customer chooses a product: the camera's candidates, and the menu."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache

from kiosk.domain.catalogue import Product
from kiosk.domain.checkout.events import ClearTare, SetCount, SetTare
from kiosk.domain.checkout.state import CheckoutState, Page, Priced, Rejected, Selecting
from kiosk.domain.checkout.tare import can_set_tare
from kiosk.domain.menu import Category, MenuSection, build_menu
from kiosk.domain.pricing import MAX_COUNT
from kiosk.domain.recognition import Verdict, list_sold_out_products, rank_products
from kiosk.domain.search import ProductSearch
from kiosk.i18n import customer, tiles
from kiosk.i18n.translator import Translator
from kiosk.ui import theme
from kiosk.ui.customer.cards import build_camera_preview
from kiosk.ui.customer.readout import CELL_HEIGHT, build_weight_cell
from kiosk.ui.customer.tiles import GRID_GAP, build_sale_tiles, split_tile_grid
from kiosk.ui.toolkit.elements import CENTER, Action, Elements, Panel, Text, TouchTarget
from kiosk.ui.toolkit.geometry import Rect
from kiosk.ui.toolkit.images import build_kind_icon
from kiosk.ui.toolkit.widgets import SUCCESS, Style, build_button, build_icon
from kiosk.ui.view_model import ViewModel

_BAR_BUTTON = Style(theme.DARK_SURFACE_RAISED, theme.WHITE)
_MAX_UNGROUPED_COUNT = 8
"""A shop with no more products than this has no categories in its menu."""


def get_choice_bar_height(screen: Rect) -> float:
    return 244 if screen.is_vertical else 130


def list_offered_products(state: CheckoutState) -> list[Product]:
    """Return the products that the current page shows as candidate tiles; empty if it has none."""
    recognition = state.item.recognition
    if state.page is Page.CHOICES:
        products = list_alternative_products(state)
    elif (
        state.page is not Page.SALE
        or not isinstance(state.phase, Selecting)
        or (
            recognition
            and (
                recognition.verdict is Verdict.MIXED
                or (recognition.unsold_kind and not state.selected_product)
            )
        )
    ):
        return []
    else:
        products = list(state.candidate_products)
    if products and recognition:
        products += list_sold_out_products(recognition, state.catalogue)
    return products


def list_alternative_products(state: CheckoutState) -> list[Product]:
    """Return the candidate products, excluding the one that is priced or rejected."""
    current_product = state.phase.product if isinstance(state.phase, Priced | Rejected) else None
    current_plu = current_product.plu if current_product else None
    return [product for product in state.candidate_products if product.plu != current_plu]


def bind_change_product(view: ViewModel) -> Action:
    """Return an action that opens the alternative candidates, or the menu if there are none."""
    return view.bind_page(Page.CHOICES if list_alternative_products(view.state) else Page.MENU)


def build_tare_key(view: ViewModel, rect: Rect, style: Style) -> Elements:
    """Build the key that tares the load or clears the tare. It is absent if neither applies."""
    state, translate = view.state, view.translator.translate
    if state.tare:
        action = view.bind_event(ClearTare())
        return build_button(rect, translate(tiles.CLEAR_TARE), action, SUCCESS, font_size=17)
    if not can_set_tare(state):
        return iter(())
    action = view.bind_event(SetTare(state.weighing_id))
    return build_button(rect, translate(tiles.TARE), action, style, icon_name="bowl", font_size=17)


def build_candidate_screen(
    view: ViewModel, bar: Rect, body: Rect, products: Sequence[Product], is_vertical: bool
) -> Elements:
    translate = view.translator.translate
    slots = split_tile_grid(view, body, len(products), is_vertical)
    page = view.browse_state.paginator.get_page(products, slots)
    bar_elements, title_row, button_row = _build_bar(view, bar, is_vertical, has_preview=True)
    yield from bar_elements
    yield from _build_title(view, title_row, translate(tiles.TAP_TO_ADD), page.entries)
    if view.state.page is Page.CHOICES:
        back_rect, button_row = button_row.split_left(60, gap=GRID_GAP)
        back_action = view.bind_page(Page.SALE)
        yield from build_button(back_rect, "", back_action, _BAR_BUTTON, icon_name="back")
    elif view.state.tare or can_set_tare(view.state):
        tare_rect, button_row = button_row.split_left(104, gap=GRID_GAP)
        yield from build_tare_key(view, tare_rect, _BAR_BUTTON)
    if page.page_count > 1:
        more_rect, button_row = button_row.split_right(76, gap=GRID_GAP)
        yield from build_button(more_rect, translate(tiles.MORE), page.next_action, font_size=17)
    label, action = translate(customer.OTHER_PRODUCT), view.bind_page(Page.MENU)
    yield from build_button(button_row, label, action, icon_name="search", font_size=17)
    yield from build_sale_tiles(view, page.entries)


def build_menu_screen(view: ViewModel, screen: Rect) -> Elements:
    """Show suggestions above the categories, or the products of the open category."""
    translate, browse_state = view.translator.translate, view.browse_state
    bar, remainder = screen.split_top(get_choice_bar_height(screen), gap=0)
    body, is_vertical = remainder.inset_by(theme.MARGIN, 10), screen.is_vertical
    bar_elements, title_row, button_row = _build_bar(view, bar, is_vertical, has_preview=False)
    yield from bar_elements
    sections = _get_sections(view.search)
    section = next((item for item in sections if item.key == browse_state.section_key), None)
    title = format_section_name(view.translator, section) if section else translate(tiles.MENU)
    if section or len(view.search.products) <= _MAX_UNGROUPED_COUNT:
        products = section.products if section else view.search.products
        slots = split_tile_grid(view, body, max(len(products), 6), is_vertical)
        product_page = browse_state.paginator.get_page(products, slots)
        entries = product_page.entries
        page_controls, other_row = product_page.build_controls(button_row)
    else:
        suggestion_rect, section_rect = body.split_top(212 if is_vertical else 124, gap=GRID_GAP)
        slots = suggestion_rect.split_grid(*((2, 2) if is_vertical else (4, 1)), gap=GRID_GAP)
        entries = list(zip(_list_suggestions(view, len(slots)), slots, strict=False))
        section_slots = _split_section_grid(section_rect, len(sections), is_vertical)
        section_page = browse_state.paginator.get_page(sections, section_slots)
        for item, rect in section_page.entries:
            yield from _build_section_tile(view, rect, item)
        page_controls, other_row = section_page.build_controls(button_row)

    if other_row != button_row:
        _, controls_rect = button_row.split_left(other_row.w)
        yield Panel(controls_rect, theme.BACKGROUND, 12)
        yield from page_controls
    yield from _build_title(view, title_row, title, entries)
    back_rect, other_row = other_row.split_left(60, gap=GRID_GAP)
    back_action = Action(browse_state.open_section, None) if section else view.bind_page(Page.SALE)
    yield from build_button(back_rect, "", back_action, _BAR_BUTTON, icon_name="back")
    label, action = translate(customer.SEARCH), view.bind_page(Page.SEARCH)
    yield from build_button(other_row, label, action, icon_name="search", font_size=17)
    yield from build_sale_tiles(view, entries)


def _build_bar(
    view: ViewModel, bar: Rect, is_vertical: bool, has_preview: bool
) -> tuple[Elements, Rect, Rect]:
    """Return the bar with the weight in its usual position, and its rows for a title and keys."""
    content_rect = bar.inset_by(theme.MARGIN + 8, 8)
    has_preview = has_preview and view.live_image is not None
    if is_vertical:
        top_row, controls_rect = content_rect.split_top(CELL_HEIGHT, gap=6)
        weight_cell, preview_rect = top_row.split_grid(2, gap=20)
        preview_rect, _ = preview_rect.inset_by(0, 3).split_right(144)
        controls_rect = controls_rect.inset_by(-8, 0)
    else:
        weight_cell = content_rect.split_grid(3, gap=30)[0]
        _, controls_rect = content_rect.inset_by(-8, 3).split_left(weight_cell.w + 8, gap=14)
        if has_preview:
            preview_rect, controls_rect = controls_rect.split_left(126, gap=12)
    elements = [Panel(bar, theme.DARK_SURFACE, 0), *build_weight_cell(view, weight_cell, None)]
    if has_preview:
        elements += build_camera_preview(view, preview_rect)
    title_row, button_row = controls_rect.split_grid(1, 2, gap=GRID_GAP)
    return iter(elements), title_row, button_row


def _build_title(
    view: ViewModel, row: Rect, title: str, entries: Sequence[tuple[Product, Rect]]
) -> Elements:
    """Show `title`, and count keys if a product of `entries` is sold by the piece."""
    state = view.state
    counts = [state.get_count(item) for item, _ in entries if item.active and item.unit.is_by_piece]
    if (
        counts
        and state.gross_g is not None
        and isinstance(state.phase, Selecting | Priced | Rejected)
    ):
        keys_rect, row = row.split_right(148, gap=GRID_GAP)
        count = max(counts)
        yield Panel(keys_rect, theme.DARK_SURFACE_RAISED, 12)
        minus_rect, count_rect, plus_rect = keys_rect.split_grid(3, gap=0)
        for rect, icon_name, delta in ((minus_rect, "minus", -1), (plus_rect, "plus", 1)):
            event = SetCount(min(max(count + delta, 1), MAX_COUNT))
            yield from build_button(
                rect,
                "",
                view.bind_event(event),
                _BAR_BUTTON,
                icon_name=icon_name,
                is_repeatable=True,
            )
        yield Text(count_rect, f"×{count}", 24, theme.ACCENT, bold=True, h_align=CENTER)
    yield Text(row, title, 24, theme.WHITE, bold=True)


@lru_cache(maxsize=1)
def _get_sections(search: ProductSearch) -> list[MenuSection]:
    return build_menu(search.products)


def format_section_name(translator: Translator, section: MenuSection) -> str:
    key = section.key
    return key if isinstance(key, str) else translator.translate(tiles.CATEGORIES[key])


def _list_suggestions(view: ViewModel, max_count: int) -> list[Product]:
    """Return the camera's best candidates that had no tile, then best sellers."""
    state, products = view.state, []
    offered_products = list_offered_products(replace(state, page=Page.SALE))
    seen_plu_codes = {product.plu for product in offered_products}
    if isinstance(state.phase, Priced):
        seen_plu_codes.add(state.phase.product.plu)
    if recognition := state.item.recognition:
        products = rank_products(recognition, state.catalogue, state.sales_counts, False)
    best_sellers = view.search.products[: len(seen_plu_codes) + max_count]
    products_by_plu = {
        product.plu: product
        for product in (*products, *best_sellers)
        if product.active and product.plu not in seen_plu_codes
    }
    return list(products_by_plu.values())[:max_count]


def _split_section_grid(rect: Rect, section_count: int, is_vertical: bool) -> list[Rect]:
    if is_vertical:
        return rect.split_grid(3, min(max(math.ceil(section_count / 3), 3), 5), gap=GRID_GAP)
    return rect.split_grid(min(max(math.ceil(section_count / 2), 4), 7), 2, gap=GRID_GAP)


def _build_section_tile(view: ViewModel, rect: Rect, section: MenuSection) -> Elements:
    """A merchant's own category has the picture of its best seller."""
    name = format_section_name(view.translator, section)
    yield Panel(rect, theme.SUCCESS_SURFACE)
    if rect.w > 2 * rect.h:
        image_rect, name_rect = rect.inset_by(6, 4).split_left(38, gap=6)
    else:
        name_rect, image_rect = rect.inset_by(5).split_bottom(37, gap=1)
    square = image_rect.center_box(min(image_rect.w, image_rect.h))
    if isinstance(section.key, str):
        yield from view.build_product_image(square, section.products[0])
    elif section.key is Category.OTHER:
        yield build_icon(square, "basket", theme.GREEN, square.w * 0.8)
    else:
        yield from build_kind_icon(square, section.key.value.split()[0])
    yield Text(name_rect, name, 15, bold=True, h_align=CENTER)
    yield TouchTarget(rect, name, Action(view.browse_state.open_section, section.key))
