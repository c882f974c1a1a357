"""The list of today's sales, and the detail screen that reprints or voids one."""

from functools import partial

from babel.dates import format_time

from kiosk.domain.order import Order
from kiosk.domain.sale import Sale
from kiosk.i18n import staff
from kiosk.ui import theme
from kiosk.ui.customer.basket import build_line_row, build_receipt_card, split_line_rows
from kiosk.ui.staff.navigator import StaffNavigator
from kiosk.ui.staff.orders import confirm_void
from kiosk.ui.toolkit.elements import CENTER, START, Action, Elements, Panel, Text, TouchTarget
from kiosk.ui.toolkit.geometry import Rect
from kiosk.ui.toolkit.widgets import (
    DANGER,
    Paginator,
    build_button,
    build_card,
    build_heading,
    build_icon,
    split_heading,
)
from kiosk.ui.view_model import ViewModel


def show_sales(navigator: StaffNavigator) -> None:
    navigator.run_modal_job(
        navigator.service.list_sales,
        lambda sales: navigator.push_screen(SalesScreen(navigator, sales)),
    )


class SalesScreen:
    def __init__(self, navigator: StaffNavigator, sales: list[tuple[Sale, bool]]) -> None:
        """`sales` holds `(sale, is_voided)` pairs, newest first."""
        self._navigator, self._paginator = navigator, Paginator()
        self._sales = [sale for sale, _ in sales]
        self._voided_ids = {sale.id for sale, is_voided in sales if is_voided}

    def __call__(self, view: ViewModel, screen: Rect) -> Elements:
        translate = view.translator.translate
        heading_row, body = split_heading(screen)
        page = self._paginator.get_page(self._sales, split_line_rows(body))
        for sale, row in page.entries:
            yield from self._build_sale_row(view, row, sale)
        if not self._sales:
            yield Text(body, translate(staff.NO_SALES), 20, theme.MUTED, h_align=CENTER)
        page_controls, heading_row = page.build_controls(heading_row)
        yield from page_controls
        yield from build_heading(heading_row, translate(staff.SALES), self._navigator.back_action)

    def _build_sale_row(self, view: ViewModel, row: Rect, sale: Sale) -> Elements:
        translator, line = view.translator, sale.line
        icon_rect, line_rect = row.inset_by(10, 4).split_right(24)
        if sale.id in self._voided_ids:
            voided_label = translator.translate(staff.VOIDED)
            yield Panel(row, theme.ERROR_SURFACE)
            yield from build_line_row(view, line_rect, line, f"{voided_label} · ")
            yield build_icon(icon_rect, "bin", theme.RED)
            return
        local_time = sale.sold_at.astimezone(self._navigator.service.zone_info).time()
        time_label = format_time(local_time, "short", locale=translator.locale)
        time_label += "?" if sale.time_in_doubt else ""
        yield build_card(row)
        yield from build_line_row(view, line_rect, line, f"{time_label} · ")
        icon_name, color = ("flag", theme.AMBER) if line.flag else ("next", theme.MUTED)
        yield build_icon(icon_rect, icon_name, color)
        yield TouchTarget(row, translator.format_money(line.total), Action(self._show_detail, sale))

    def _show_detail(self, sale: Sale) -> None:
        self._navigator.push_screen(partial(self._build_detail_screen, sale))

    def _build_detail_screen(self, sale: Sale, view: ViewModel, screen: Rect) -> Elements:
        translate, flag = view.translator.translate, sale.line.flag
        heading_row, body = split_heading(screen)
        yield from build_heading(heading_row, translate(staff.SALES), self._navigator.back_action)
        card_rect, sidebar = body.split_top(400) if screen.is_vertical else body.split_left(380)
        yield from build_receipt_card(view, card_rect, sale.line)
        void_rect, sidebar = sidebar.split_bottom(64)
        reprint_rect, sidebar = sidebar.split_bottom(64)
        id_rect, flag_rect = sidebar.inset_by(6).split_top(24)
        yield Text(id_rect, sale.id, 15, theme.MUTED)
        if flag:
            yield Text(flag_rect, view.translator.format_flag(flag), 18, theme.AMBER, v_align=START)
        reprint_action = Action(self._reprint_label, sale) if view.has_printer else None
        yield from build_button(
            reprint_rect,
            translate(staff.REPRINT),
            reprint_action,
            icon_name="printer",
            font_size=20,
        )
        void_action = Action(self._confirm_void, sale)
        yield from build_button(
            void_rect, translate(staff.VOID), void_action, DANGER, icon_name="bin", font_size=20
        )

    def _reprint_label(self, sale: Sale) -> None:
        navigator = self._navigator
        navigator.run_modal_job(
            partial(navigator.service.reprint_label, sale),
            lambda _: navigator.show_message(navigator.translator.translate(staff.PRINTED)),
        )

    def _confirm_void(self, sale: Sale) -> None:
        navigator = self._navigator

        def on_voided(_: Order | None) -> None:
            self._voided_ids.add(sale.id)
            navigator.pop_screen()

        navigator.run_modal_job(
            partial(navigator.service.orders.find_order_of, sale),
            lambda order: confirm_void(navigator, sale, order, on_voided),
        )
