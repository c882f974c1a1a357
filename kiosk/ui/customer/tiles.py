"""Product tiles, and the grids that hold them."""

from collections.abc import Sequence
from typing import NamedTuple

from kiosk.domain.catalogue import Product
from kiosk.domain.checkout.events import SellProduct
from kiosk.domain.checkout.selection import preview_sale
from kiosk.domain.organic import is_organic
from kiosk.i18n import staff, tiles
from kiosk.ui import theme
from kiosk.ui.toolkit.elements import CENTER, Action, Elements, Panel, Text, TouchTarget
from kiosk.ui.toolkit.geometry import Rect
from kiosk.ui.toolkit.text_layout import measure_width
from kiosk.ui.toolkit.widgets import DANGER, PRIMARY, WARNING, Style, build_badge, build_card
from kiosk.ui.view_model import ViewModel

GRID_GAP = 8
_MIN_UPRIGHT_HEIGHT = 190
_MIN_FULL_HEIGHT = 108
"""Below this height, a tile has its picture beside all of its text."""


class _Grid(NamedTuple):
    min_scale_factor: float
    horizontal: tuple[int, int]
    vertical: tuple[int, int]
    """Numbers of columns and rows."""


_GRIDS = (
    _Grid(0, (2, 1), (1, 2)),
    _Grid(0, (3, 1), (2, 2)),
    _Grid(0, (4, 1), (2, 2)),
    _Grid(0, (3, 2), (2, 3)),
    _Grid(0, (4, 2), (2, 4)),
    _Grid(0, (3, 3), (2, 5)),
    _Grid(1.2, (4, 3), (2, 6)),
)


class _Badge(NamedTuple):
    text: str
    style: Style


class _Content(NamedTuple):
    pictured_product: Product | None
    name: str
    name_color: str
    details: Sequence[str]
    detail_color: str
    badge: _Badge | None


def split_tile_grid(view: ViewModel, rect: Rect, tile_count: int, is_vertical: bool) -> list[Rect]:
    """Return the slots of the smallest grid for `tile_count`, or of the largest for the screen."""
    shapes = [
        grid.vertical if is_vertical else grid.horizontal
        for grid in _GRIDS
        if view.scale_factor >= grid.min_scale_factor
    ]
    shape = next((shape for shape in shapes if shape[0] * shape[1] >= tile_count), shapes[-1])
    return rect.split_grid(*shape, gap=GRID_GAP)


def build_sale_tiles(
    view: ViewModel, entries: Sequence[tuple[Product, Rect]], can_adjust_count: bool = True
) -> Elements:
    """Build tiles that sell the load with one tap, or select the product if they cannot.

    Unless `can_adjust_count`, the screen has no count keys, so a counted product is only selected.
    """
    translator, state = view.translator, view.state
    for product, rect in entries:
        can_sell = can_adjust_count or not product.unit.is_by_piece
        quote = preview_sale(state, product) if can_sell else None
        detail = translator.format_unit_price(product.unit_price, product.unit)
        action, badge = view.bind_selection(product), None
        if quote and quote.count_conflict:
            badge = _Badge(translator.translate(tiles.ASK_COUNT), WARNING)
        elif quote:
            action = view.bind_event(SellProduct(state.weighing_id, quote.line))
            badge = _Badge(translator.format_money(quote.line.total), PRIMARY)
            if product.unit.is_by_piece:
                detail = f"{quote.line.count} × {translator.format_money(product.unit_price)}"
        details = [detail]
        if product.multi_buy:
            details.append(translator.format_multi_buy(product.multi_buy))
        yield from _build_tile(
            view, rect, product, action if product.active else None, details, badge
        )


def build_product_tile(view: ViewModel, rect: Rect, product: Product, action: Action) -> Elements:
    """Build a tile with no total, whose `action` is available even if `product` is sold out."""
    unit_price = view.translator.format_unit_price(product.unit_price, product.unit)
    return _build_tile(view, rect, product, action, [unit_price], None)


def _build_tile(
    view: ViewModel,
    rect: Rect,
    product: Product,
    action: Action | None,
    details: Sequence[str],
    badge: _Badge | None,
) -> Elements:
    """If the text does not fit, the picture and all but the first of `details` are omitted."""
    name, name_color = view.translator.get_name(product), theme.TEXT
    if product.active:
        yield build_card(rect)
    else:
        details, name_color = (), theme.MUTED
        badge = _Badge(view.translator.translate(staff.SOLD_OUT), DANGER)
        yield Panel(rect, theme.BACKGROUND, border=theme.BORDER)
    is_reduced = product.on_offer or product.multi_buy is not None
    detail_color = theme.RED if is_reduced else theme.MUTED if badge else theme.GREEN
    content = _Content(product, name, name_color, details, detail_color, badge)
    build_content = _build_upright if rect.h >= _MIN_UPRIGHT_HEIGHT else _build_compact
    elements = list(build_content(view, rect, content))
    if any(isinstance(element, Text) and element.layout.is_elided for element in elements):
        content = content._replace(pictured_product=None, details=details[:1])
        elements = list(build_content(view, rect, content))
    yield from elements
    yield TouchTarget(rect, name, action)


def _build_upright(view: ViewModel, rect: Rect, content: _Content) -> Elements:
    content_rect, details = rect.inset_by(10), list(content.details)
    if content.badge:
        badge_rect, content_rect = content_rect.split_bottom(48, gap=4)
        yield from _build_label(badge_rect, content.badge, 28)
    detail_rect, name_rect = content_rect.split_bottom(22, gap=0)
    if product := content.pictured_product:
        name_rect, image_rect = name_rect.split_bottom(54, gap=0)
        yield from _build_picture(view, image_rect.inset_by(6), product)
        details += [product.origin] if product.origin else []
    yield Text(name_rect, content.name, 22, content.name_color, bold=True, h_align=CENTER)
    detail = " · ".join(details)
    yield Text(detail_rect, detail, 17, content.detail_color, bold=True, h_align=CENTER)


def _build_compact(view: ViewModel, rect: Rect, content: _Content) -> Elements:
    is_full = rect.h >= _MIN_FULL_HEIGHT
    # A tile without its picture has a name that did not fit, so it also gets less padding.
    content_rect = rect.inset_by(8, (8 if is_full else 5) - (0 if content.pictured_product else 3))
    price_row, name_rect = content_rect.split_bottom(38 if is_full else 30, gap=2)
    if product := content.pictured_product:
        if is_full:
            image_rect, name_rect = name_rect.split_left(min(name_rect.w * 0.35, 68), gap=8)
        else:
            image_rect, text_rect = content_rect.split_left(min(rect.w * 0.22, 60), gap=6)
            price_row, name_rect = text_rect.split_bottom(30, gap=2)
        yield from _build_picture(view, image_rect, product)
    yield Text(name_rect, content.name, 19 if rect.w > 200 else 17, content.name_color, bold=True)
    if badge := content.badge:
        font_size = 22 if is_full else 19
        max_width = price_row.w * (0.55 if content.details else 1)
        width = min(measure_width(badge.text, font_size, True) + 18, max_width)
        badge_rect, price_row = price_row.split_right(width, gap=3 if content.details else 0)
        yield from _build_label(badge_rect, badge, font_size)
    rows = price_row.split_grid(1, len(content.details) or 1, gap=0)
    for detail, row in zip(content.details, rows, strict=False):
        yield Text(row, detail, 15 if badge else 17, content.detail_color, bold=True)


def _build_picture(view: ViewModel, rect: Rect, product: Product) -> Elements:
    """Mark an organic product with a leaf, because its picture equals its conventional twin's."""
    square = rect.center_box(min(rect.w, rect.h))
    yield from view.build_product_image(square, product)
    if is_organic(product):
        size = max(square.w * 0.34, 22)
        yield from build_badge(square.split_bottom(size)[0].split_right(size)[0], "leaf", PRIMARY)


def _build_label(rect: Rect, badge: _Badge, font_size: int) -> Elements:
    background, foreground, _ = badge.style
    yield Panel(rect, background, 10)
    yield Text(rect.inset_by(4, 1), badge.text, font_size, foreground, bold=True, h_align=CENTER)
