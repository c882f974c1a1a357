"""The screens that follow Finish: the till's barcodes, a QR code, cash, and the receipt."""

from dataclasses import replace
from functools import lru_cache

from kiosk.domain.checkout.events import DeclarePayment, EndSession, FinishOrder, HoldOrder, PayCash
from kiosk.domain.checkout.state import Page
from kiosk.domain.order import Order, allocate_savings
from kiosk.domain.order_code import format_order_code
from kiosk.domain.order_event import OrderStatus
from kiosk.domain.payment import PaymentMethod, list_tender_amounts
from kiosk.i18n import customer, orders
from kiosk.i18n.statements import format_order_status, iter_receipt_rows
from kiosk.labels.order_codes import build_order_barcode, build_qr_matrix
from kiosk.ui import theme
from kiosk.ui.customer.basket import build_receipt_card, build_total_panel, format_item_count
from kiosk.ui.statement import build_statement, paginate_statement
from kiosk.ui.toolkit.elements import CENTER, END, START, Barcode, Elements, Panel, QrCode, Text
from kiosk.ui.toolkit.geometry import Rect
from kiosk.ui.toolkit.widgets import (
    DARK,
    PLAIN,
    PRIMARY,
    SUCCESS,
    build_badge,
    build_button,
    build_card,
    build_heading,
    build_number_pad,
    split_heading,
)
from kiosk.ui.view_model import ViewModel

_TENDER_BUTTON_COUNT = 4
_MAX_TENDER_DIGITS = 9

_build_cached_barcode = lru_cache(maxsize=4)(build_order_barcode)
_build_cached_qr_matrix = lru_cache(maxsize=4)(build_qr_matrix)


def build_payment_screen(view: ViewModel, screen: Rect) -> Elements:
    order, method = view.state.order, view.state.payment_method
    if order and order.status is not OrderStatus.FINISHED:
        return _build_receipt_screen(view, screen, order)
    if order and method and method.is_qr:
        return _build_qr_screen(view, screen, order, method)
    if order and method is PaymentMethod.TILL:
        return _build_till_screen(view, screen, order)
    return _build_cash_screen(view, screen)


def format_order_title(view: ViewModel, order: Order) -> str:
    return view.translator.translate(orders.ORDER_CODE, code=format_order_code(order.code))


def _build_method_tabs(view: ViewModel, row: Rect, title: str) -> Elements:
    """Build a button for each payment method, or `title` if the shop has only one."""
    state = view.state
    methods = state.config.payment.methods
    back_action = None if state.order else view.bind_page(Page.SALE)
    if len(methods) == 1:
        yield from build_heading(row, title, back_action)
        return
    if back_action:
        back_rect, row = row.split_left(theme.TOUCH_TARGET_SIZE + 12)
        yield from build_button(back_rect, "", back_action, icon_name="back")
    for method, rect in zip(methods, row.split_grid(len(methods), gap=6), strict=True):
        label = view.translator.translate(orders.METHODS[method])
        style = DARK if method is state.payment_method else PLAIN
        yield from build_button(rect, label, view.bind_event(FinishOrder(method)), style)


def _build_till_screen(view: ViewModel, screen: Rect, order: Order) -> Elements:
    translate = view.translator.translate
    heading_row, body = split_heading(screen)
    if screen.is_vertical:
        footer, body = body.split_bottom(60)
        code_rect, grid_rect = body.split_bottom(84)
    else:
        footer, grid_rect = body.split_bottom(76)
        code_rect, footer = footer.split_left(392)
    lines = [sale.line for sale in view.state.basket]
    # A till that scans each barcode must arrive at the order's total.
    lines = [
        replace(line, total=line.total - saving, on_offer=line.on_offer or saving > 0)
        for line, saving in zip(lines, allocate_savings(lines), strict=True)
    ]
    if screen.is_vertical:
        slots = grid_rect.split_grid(1, min(max(len(lines), 2), 4), gap=8)
    else:
        slots = grid_rect.split_grid(min(max(len(lines), 2), 3), 1 if len(lines) <= 3 else 2, gap=8)
    if len(lines) == 1:
        slots = [grid_rect.center_box(slots[0].w, slots[0].h)]
    page = view.browse_state.paginator.get_page(lines, slots)
    for line, rect in page.entries:
        yield from build_receipt_card(view, rect, line)
    page_controls, heading_row = page.build_controls(heading_row)
    yield from page_controls
    yield from _build_method_tabs(view, heading_row, translate(customer.PAY_AT_TILL))

    yield build_card(code_rect)
    caption_rect, bars_rect = code_rect.inset_by(8, 7).split_bottom(20, gap=1)
    yield Barcode(bars_rect, _build_cached_barcode(order.code).modules)
    caption = format_order_title(view, order)
    yield Text(caption_rect, caption, 16, bold=True, h_align=CENTER, v_align=END)
    done_rect, total_rect = footer.split_right(140)
    yield from build_total_panel(view, total_rect)
    yield from _build_done_button(view, done_rect)


def _build_qr_screen(
    view: ViewModel, screen: Rect, order: Order, method: PaymentMethod
) -> Elements:
    translator, payment = view.translator, view.state.config.payment
    heading_row, body = split_heading(screen)
    yield from _build_method_tabs(view, heading_row, translator.translate(orders.SCAN_TO_PAY))
    qr_rect, sidebar = body.split_top(400) if screen.is_vertical else body.split_left(body.h, 20)
    payload = payment.build_payload(method, order.total, translator.currency, order.code)
    yield build_card(qr_rect)
    yield QrCode(qr_rect.inset_by(6), _build_cached_qr_matrix(payload))

    # The caption is where Finish was, so that a slow double tap presses nothing.
    caption_rect, sidebar = sidebar.split_bottom(theme.TOUCH_TARGET_SIZE, gap=8)
    cancel_rect, caption_rect = caption_rect.split_left(caption_rect.w * 0.42)
    declare_rect, sidebar = sidebar.split_bottom(72)
    total_rect, hint_rect = sidebar.split_top(104)
    yield from _build_amount_panel(
        view, total_rect, translator.translate(orders.TO_PAY), order.total
    )
    hint = translator.translate(orders.SCAN_HINTS[method])
    yield Text(hint_rect.inset_by(8, 0), hint, 21, h_align=CENTER)
    label, action = translator.translate(orders.DECLARE_PAID), DeclarePayment(order.code)
    yield from build_button(
        declare_rect, label, view.bind_event(action), PRIMARY, icon_name="check", font_size=24
    )
    label = translator.translate(orders.CANCEL_ORDER)
    yield from build_button(cancel_rect, label, view.bind_event(HoldOrder()), font_size=16)
    yield Text(caption_rect, format_order_title(view, order), 15, theme.MUTED, h_align=END)


def _build_cash_screen(view: ViewModel, screen: Rect) -> Elements:
    translator, total = view.translator, view.state.basket_total
    heading_row, body = split_heading(screen)
    title = translator.translate(orders.METHODS[PaymentMethod.CASH])
    yield from _build_method_tabs(view, heading_row, title)
    pad_rect, sidebar = body.split_bottom(300) if screen.is_vertical else body.split_right(330, 20)
    yield from build_number_pad(pad_rect, view.browse_state.handle_key)
    total_rect, sidebar = sidebar.split_top(104)
    yield from _build_amount_panel(view, total_rect, translator.translate(orders.TO_PAY), total)
    typed_rect, grid_rect = sidebar.split_bottom(72)
    amounts = list_tender_amounts(total, translator.currency, _TENDER_BUTTON_COUNT)
    for amount, rect in zip(amounts, grid_rect.split_grid(2, 2), strict=False):
        label = translator.format_money(amount)
        label = translator.translate(orders.EXACT_AMOUNT) if amount == total else label
        yield from build_button(rect, label, view.bind_event(PayCash(total, amount)), font_size=28)

    if not (digits := view.browse_state.query[:_MAX_TENDER_DIGITS]):
        hint = translator.translate(orders.OTHER_AMOUNT)
        yield Text(typed_rect, hint, 19, theme.MUTED, h_align=CENTER)
        return
    tendered = int(digits)
    label = translator.translate(orders.TAKE_CASH, amount=translator.format_money(tendered))
    action = view.bind_event(PayCash(total, tendered)) if tendered >= total else None
    yield from build_button(typed_rect, label, action, PRIMARY, font_size=24)


def _build_receipt_screen(view: ViewModel, screen: Rect, order: Order) -> Elements:
    translator = view.translator
    heading_row, body = split_heading(screen)
    sidebar, card_rect = body.split_bottom(270) if screen.is_vertical else body.split_right(300)
    rows = list(iter_receipt_rows(translator, order, view.state.catalogue))
    page = paginate_statement(view.browse_state.paginator, rows, card_rect)
    yield from build_statement(card_rect, page)
    page_controls, heading_row = page.build_controls(heading_row)
    yield from page_controls
    yield from build_heading(heading_row, translator.translate(orders.THANK_YOU), None)

    done_rect, sidebar = sidebar.split_bottom(64)
    yield from _build_done_button(view, done_rect)
    event = order.deciding_event
    is_cash = event is not None and event.tendered is not None
    amount_rect, status_rect = sidebar.split_top(104)
    caption = translator.translate(orders.CHANGE) if is_cash else format_item_count(view)
    amount = event.change if event and is_cash else order.total
    yield from _build_amount_panel(view, amount_rect, caption, amount)
    text_rect, badge_rect = status_rect.center_box(
        status_rect.w, min(status_rect.h, 150)
    ).split_bottom(56, gap=4)
    if badge_rect.h > 40:
        yield from build_badge(badge_rect.inset_by(0, 8), "check", SUCCESS)
    code_rect, text_rect = text_rect.split_bottom(24, gap=0)
    yield Text(text_rect, format_order_status(translator, order), 19, bold=True, h_align=CENTER)
    yield Text(code_rect, format_order_title(view, order), 17, theme.MUTED, h_align=CENTER)


def _build_amount_panel(view: ViewModel, rect: Rect, caption: str, amount: int) -> Elements:
    yield Panel(rect, theme.DARK_SURFACE)
    caption_rect, amount_rect = rect.inset_by(18, 8).split_top(24, gap=0)
    yield Text(caption_rect, caption, 18, theme.DARK_CAPTION, bold=True, h_align=START)
    text = view.translator.format_money(amount)
    yield Text(amount_rect, text, 52, theme.ACCENT, bold=True, h_align=END)


def _build_done_button(view: ViewModel, rect: Rect) -> Elements:
    label, action = view.translator.translate(customer.DONE), view.bind_event(EndSession())
    return build_button(rect, label, action, PRIMARY, icon_name="check", font_size=22)
