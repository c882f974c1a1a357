"""The question that follows a pause: whether a held basket belongs to the person at the kiosk."""

from kiosk.domain.checkout.events import ResumeOrder
from kiosk.domain.checkout.state import HeldOrder, Page
from kiosk.domain.order import compute_basket_total
from kiosk.i18n import customer, orders
from kiosk.ui import theme
from kiosk.ui.toolkit.elements import CENTER, END, START, Elements, Text
from kiosk.ui.toolkit.geometry import Rect
from kiosk.ui.toolkit.widgets import PLAIN, PRIMARY, build_button, build_card
from kiosk.ui.view_model import ViewModel

_MAX_IMAGE_COUNT = 6
_MAX_NAME_CHARACTERS = 64


def build_held_orders(view: ViewModel, body: Rect) -> Elements:
    held_orders, translate = view.state.held_orders, view.translator.translate
    title = translate(orders.IS_THIS_YOURS if len(held_orders) == 1 else orders.IS_ONE_YOURS)
    title_rect, remainder = body.split_top(38, gap=4)
    button_row, grid_rect = remainder.split_bottom(58)
    yield Text(title_rect, title, 28, bold=True, h_align=CENTER)
    count = len(held_orders)
    cells = grid_rect.split_grid(1, count) if body.is_vertical else grid_rect.split_grid(count)
    for held, cell in zip(held_orders, cells, strict=True):
        yield build_card(cell)
        if count == 1:
            (button_row, resume_rect), content_rect = button_row.split_grid(2), cell
        else:
            resume_rect, content_rect = cell.inset_by(6).split_bottom(48, gap=0)
        yield from _build_summary(view, content_rect, held)
        label, action = translate(orders.RESUME), view.bind_event(ResumeOrder(held.code))
        yield from build_button(resume_rect, label, action, PRIMARY, font_size=21)
    label = translate(orders.START_NEW)
    yield from build_button(button_row, label, view.bind_page(Page.SALE), PLAIN, font_size=21)


def _build_summary(view: ViewModel, rect: Rect, held: HeldOrder) -> Elements:
    translator, catalogue = view.translator, view.state.catalogue
    content_rect = rect.center_box(min(rect.w - 24, 520), min(rect.h - 4, 190))
    summary_row, content_rect = content_rect.split_bottom(30, gap=2)
    names_rect, image_row = content_rect.split_bottom(min(content_rect.h * 0.55, 60), gap=4)
    size = min(image_row.h, 72, image_row.w / 4)
    plu_codes = dict.fromkeys(sale.line.plu for sale in held.basket)
    products = [catalogue.by_plu[plu] for plu in plu_codes if plu in catalogue.by_plu]
    if products := products[: min(_MAX_IMAGE_COUNT, int(image_row.w // (size + 8)))]:
        image_row = image_row.center_box((size + 8) * len(products) - 8, size)
        for product, cell in zip(products, image_row.split_grid(len(products), gap=8), strict=True):
            yield from view.build_product_image(cell, product)
    yield Text(names_rect, _list_names(view, held), 20, bold=True, h_align=CENTER)
    count_rect, total_rect = summary_row.split_grid(2, gap=14)
    item_count = translator.translate(customer.ITEM_COUNT, count=len(held.basket))
    yield Text(count_rect, item_count, 19, theme.MUTED, h_align=END)
    total = translator.format_money(compute_basket_total(held.basket))
    yield Text(total_rect, total, 22, theme.GREEN, bold=True, h_align=START)


def _list_names(view: ViewModel, held: HeldOrder) -> str:
    lines = (sale.line for sale in held.basket)
    names = (view.translator.get_line_name(line, view.state.catalogue) for line in lines)
    text = ", ".join(dict.fromkeys(names))
    return text if len(text) <= _MAX_NAME_CHARACTERS else text[: _MAX_NAME_CHARACTERS - 1] + "…"
