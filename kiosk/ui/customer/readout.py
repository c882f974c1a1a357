"""The bar that shows the weight, unit price and total in fixed positions."""

from decimal import Decimal

from kiosk.domain.checkout.state import CheckoutState, Priced, Rejected, Sold
from kiosk.domain.pricing import compute_tare
from kiosk.domain.sale import Line
from kiosk.domain.weighing.events import Empty, Fault, Stable
from kiosk.i18n import customer
from kiosk.i18n.translator import Translator
from kiosk.ui import theme
from kiosk.ui.toolkit.elements import END, START, Elements, Panel, Readout, Text
from kiosk.ui.toolkit.geometry import Rect
from kiosk.ui.toolkit.widgets import Style, build_chip
from kiosk.ui.view_model import ViewModel

_WEIGHT_PLACEHOLDER = "- - - -"
_INDICATOR_STYLE = Style(theme.DARK_SURFACE_RAISED, theme.WHITE)
CELL_HEIGHT = 114


def get_readout_height(screen: Rect) -> float:
    return 210 if screen.is_vertical else 130


def build_readout_bar(view: ViewModel, rect: Rect, is_stacked: bool) -> Elements:
    """If `is_stacked`, the total has its own row below the weight and unit price."""
    state, translator = view.state, view.translator
    line = state.phase.line if isinstance(state.phase, Priced | Sold) else None
    total_label = translator.translate(customer.TOTAL)
    yield Panel(rect, theme.DARK_SURFACE, 0)
    content_rect = rect.inset_by(theme.MARGIN + 8, 8)
    if is_stacked:
        top_row, total_row = content_rect.split_top(CELL_HEIGHT, gap=8)
        weight_cell, price_cell = top_row.split_grid(2, gap=20)
        yield Panel(
            Rect(total_row.x, total_row.y - 2, total_row.w, 1.5), theme.DARK_SURFACE_RAISED, 0
        )
        caption_rect, total_rect = total_row.split_left(100)
        total_rect = total_rect.center_box(total_rect.w, theme.DIGIT_HEIGHT)
        yield Text(caption_rect, total_label, 20, theme.DARK_CAPTION, bold=True)
    else:
        weight_cell, price_cell, total_cell = content_rect.split_grid(3, gap=30)
        for cell in (weight_cell, price_cell):
            yield Panel(
                Rect(cell.right + 14, cell.y + 8, 1.5, cell.h - 16), theme.DARK_SURFACE_RAISED, 0
            )
        caption_rect, total_rect, _ = _split_cell(total_cell)
        yield Text(caption_rect, total_label, 15, theme.DARK_CAPTION, bold=True)

    yield from build_weight_cell(view, weight_cell, line)
    caption_rect, price_rect, unit_rect = _split_cell(price_cell)
    yield Text(
        caption_rect, translator.translate(customer.UNIT_PRICE), 15, theme.DARK_CAPTION, bold=True
    )
    unit_price, total = (line.unit_price, line.total) if line else (None, None)
    yield _build_money_readout(translator, price_rect, unit_price, theme.WHITE)
    if line:
        unit_label = translator.translate(customer.PER_UNIT[line.unit])
        yield Text(unit_rect, unit_label, 16, theme.WHITE, bold=True)
    h_align = END if is_stacked else START
    yield _build_money_readout(translator, total_rect, total, theme.ACCENT, h_align)


def _split_cell(cell: Rect) -> tuple[Rect, Rect, Rect]:
    """Return the rows for the caption, the digits and the indicators."""
    caption_rect, remainder = cell.split_top(20, gap=7)
    digits_rect, remainder = remainder.split_top(theme.DIGIT_HEIGHT)
    return caption_rect, digits_rect, remainder._replace(h=23)


def _build_money_readout(
    translator: Translator, rect: Rect, minor_units: int | None, color: str, h_align: float = START
) -> Readout:
    """Show a dimmed zero if `minor_units` is None."""
    symbol = translator.currency_symbol
    prefix, suffix = (symbol, "") if translator.is_symbol_prefix else ("", symbol)
    if minor_units is None:
        minor_units, color = 0, theme.DARK_MUTED
    return Readout(rect, translator.format_amount(minor_units), color, prefix, suffix, h_align)


def build_weight_cell(view: ViewModel, cell: Rect, line: Line | None) -> Elements:
    state, translator = view.state, view.translator
    caption_rect, digits_rect, indicator_row = _split_cell(cell)
    units, tare_g = translator.limits.units, _get_displayed_tare_g(state, line)
    if line and line.unit.is_by_piece:
        caption = customer.QUANTITY
        readout = Readout(digits_rect, str(line.count), theme.WHITE, prefix="×")
    elif state.platter is None or isinstance(state.platter, Fault):
        caption = customer.WEIGHT
        readout = Readout(digits_rect, _WEIGHT_PLACEHOLDER, theme.DARK_CAPTION, suffix=units)
    else:
        caption = customer.NET_WEIGHT if line or tare_g else customer.WEIGHT
        grams = state.gross_g or state.reading_g
        if line or tare_g:
            grams = line.net_g if line else max(grams - tare_g, Decimal(0))
        weight = translator.format_weight_value(grams)
        readout = Readout(digits_rect, weight, theme.WHITE, suffix=units)
    yield Text(caption_rect, translator.translate(caption), 15, theme.DARK_CAPTION, bold=True)
    yield readout

    indicators = []
    if isinstance(state.platter, Empty):
        indicators.append((translator.translate(customer.ZERO), "zero"))
    if isinstance(state.platter, Stable) or (isinstance(state.platter, Empty) and not tare_g):
        indicators.append((translator.translate(customer.STABLE), "check"))
    if tare_g:
        tare = translator.format_weight(tare_g)
        indicators.append((translator.translate(customer.TARE_WEIGHT, weight=tare), "bag"))
    for label, icon_name in indicators:
        chip, indicator_row = build_chip(indicator_row, label, _INDICATOR_STYLE, icon_name)
        yield from chip


def _get_displayed_tare_g(state: CheckoutState, line: Line | None) -> Decimal:
    if line:
        return line.tare_g
    if isinstance(state.phase, Rejected) and state.phase.product:
        return compute_tare(state.phase.product, state.container_g, state.config.pricing)
    return state.config.pricing.limits.round_to_interval(state.container_g)
