"""The basket screen, and the rows and cards that show a line."""

from collections.abc import Sequence

from kiosk.domain.checkout.events import FinishOrder, HoldOrder, RemoveSale
from kiosk.domain.checkout.state import Page
from kiosk.domain.sale import Line
from kiosk.i18n import customer, orders
from kiosk.ui import theme
from kiosk.ui.customer.cards import build_barcode_image
from kiosk.ui.toolkit.elements import CENTER, END, START, Action, Elements, Panel, Text
from kiosk.ui.toolkit.geometry import Rect
from kiosk.ui.toolkit.widgets import (
    DANGER,
    PRIMARY,
    build_button,
    build_card,
    build_heading,
    split_heading,
)
from kiosk.ui.view_model import ViewModel

_MIN_ROW_HEIGHT = 74
_FOOTER_HEIGHT = 60


def format_item_count(view: ViewModel) -> str:
    return view.translator.translate(customer.ITEM_COUNT, count=len(view.state.basket))


def split_line_rows(rect: Rect) -> Sequence[Rect]:
    """Divide `rect` into as many rows for `build_line_row` as fit."""
    return rect.split_grid(1, int(rect.h // _MIN_ROW_HEIGHT), gap=8)


def build_basket_screen(view: ViewModel, screen: Rect) -> Elements:
    state, translate = view.state, view.translator.translate
    heading_row, body = split_heading(screen)
    footer, list_rect = body.split_bottom(_FOOTER_HEIGHT)
    page = view.browse_state.paginator.get_page(state.basket[::-1], split_line_rows(list_rect))
    remove_width = theme.TOUCH_TARGET_SIZE + 4 if screen.is_vertical else 136
    for sale, row in page.entries:
        remove_rect, line_rect = row.inset_by(10, 4).split_right(remove_width)
        yield build_card(row)
        yield from build_line_row(view, line_rect, sale.line)
        yield from build_button(
            remove_rect.center_box(remove_rect.w, theme.TOUCH_TARGET_SIZE),
            "" if screen.is_vertical else translate(customer.REMOVE),
            None if sale.id in state.pending_void_ids else view.bind_event(RemoveSale(sale.id)),
            DANGER,
            icon_name="bin",
            font_size=16,
        )
    page_controls, heading_row = page.build_controls(heading_row)
    yield from page_controls
    restart_rect, heading_row = heading_row.split_right(52 if screen.is_vertical else 170)
    yield from build_heading(heading_row, translate(customer.BASKET), view.bind_page(Page.SALE))
    restart_label = "" if screen.is_vertical else translate(orders.START_AGAIN)
    yield from build_button(
        restart_rect, restart_label, view.bind_event(HoldOrder()), icon_name="erase", font_size=16
    )
    finish_rect, total_rect = footer.split_right(footer.w * 0.34)
    yield from build_total_panel(view, total_rect)
    label = translate(customer.FINISH)
    yield from build_button(
        finish_rect, label, bind_finish(view), PRIMARY, icon_name="check", font_size=22
    )


def bind_finish(view: ViewModel) -> Action:
    return view.bind_event(FinishOrder(view.state.config.payment.methods[0]))


def build_total_panel(view: ViewModel, rect: Rect) -> Elements:
    """Show the basket's total, with the number of items and any multi-buy saving."""
    state, translator = view.state, view.translator
    yield Panel(rect, theme.DARK_SURFACE, 14)
    content_rect = rect.inset_by(16, 4)
    caption = format_item_count(view)
    if saving := sum(sale.line.total for sale in state.basket) - state.basket_total:
        caption = translator.translate(orders.SAVED, amount=translator.format_money(saving))
    if rect.h > 70:
        caption_rect, total_rect = content_rect.split_top(24, gap=0)
    else:
        caption_rect, total_rect = content_rect.split_left(content_rect.w * 0.45)
    yield Text(caption_rect, caption, 17, theme.DARK_CAPTION, bold=True)
    total = translator.format_money(state.basket_total)
    yield Text(total_rect, total, 34, theme.ACCENT, bold=True, h_align=END)


def build_line_row(view: ViewModel, rect: Rect, line: Line, detail_prefix: str = "") -> Elements:
    translator, catalogue = view.translator, view.state.catalogue
    if rect.w > 500 and (product := catalogue.by_plu.get(line.plu)):
        image_rect, rect = rect.split_left(48, gap=14)
        yield from view.build_product_image(image_rect, product)
    total_rect, rect = rect.split_right(rect.w * 0.22)
    detail_rect, name_rect = rect.split_bottom(22, gap=0)
    yield Text(name_rect, translator.get_line_name(line, catalogue), 20, bold=True)
    detail = detail_prefix + translator.format_calculation(line)
    yield Text(detail_rect, detail, 15, theme.MUTED, v_align=START)
    yield Text(total_rect, translator.format_money(line.total), 22, bold=True, h_align=END)


def build_receipt_card(view: ViewModel, rect: Rect, line: Line) -> Elements:
    translator, catalogue = view.translator, view.state.catalogue
    name = translator.get_line_name(line, catalogue)
    calculation, total = translator.format_calculation(line), translator.format_money(line.total)
    yield build_card(rect)
    content_rect = rect.inset_by(10 if rect.w < 300 else 18, 6)
    barcode_rect, content_rect = content_rect.split_bottom(min(content_rect.h * 0.5, 118), gap=4)
    yield from build_barcode_image(view, barcode_rect.inset_by(-4, 2), line)
    if content_rect.h < 140:
        price_row, name_rect = content_rect.split_bottom(27, gap=0)
        total_rect, calculation_rect = price_row.split_right(price_row.w * 0.36, gap=4)
        yield Text(name_rect, name, 19, bold=True)
        yield Text(calculation_rect, calculation, 14, theme.MUTED)
        yield Text(total_rect, total, 20, bold=True, h_align=END)
        return
    total_rect, content_rect = content_rect.split_bottom(40, gap=0)
    calculation_rect, content_rect = content_rect.split_bottom(22, gap=0)
    name_rect, image_rect = content_rect.split_bottom(50, gap=0)
    if product := catalogue.by_plu.get(line.plu):
        yield from view.build_product_image(image_rect.inset_by(0, 6), product)
    yield Text(name_rect, name, 21, bold=True, h_align=CENTER)
    yield Text(calculation_rect, calculation, 15, theme.MUTED, h_align=CENTER)
    yield Text(total_rect, total, 28, bold=True, h_align=CENTER)
