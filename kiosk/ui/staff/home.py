"""The staff panel's home screen: the kiosk's status, and the menu."""

from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

from kiosk import __version__
from kiosk.app.staff_service import Overview
from kiosk.i18n import customer, labels, markdown, orders, setup, staff
from kiosk.i18n.translator import Translator
from kiosk.ui import theme
from kiosk.ui.staff.clock import show_clock_setup
from kiosk.ui.staff.day_summary import show_day_summary
from kiosk.ui.staff.markdown import show_markdown
from kiosk.ui.staff.navigator import StaffNavigator
from kiosk.ui.staff.orders import show_orders
from kiosk.ui.staff.prepack import show_prepack_search
from kiosk.ui.staff.products import show_new_product_wizard, show_product_search
from kiosk.ui.staff.review import show_review
from kiosk.ui.staff.sales import show_sales
from kiosk.ui.staff.teaching_advice import show_teaching_advice
from kiosk.ui.toolkit.elements import CENTER, END, Action, Elements, Panel, Text, TouchTarget
from kiosk.ui.toolkit.geometry import Rect
from kiosk.ui.toolkit.widgets import (
    DARK,
    PLAIN,
    SUCCESS,
    WARNING,
    build_badge,
    build_button,
    build_card,
    build_heading,
    build_icon,
    split_heading,
)
from kiosk.ui.view_model import ViewModel

_STATUS_ROW_COUNT = 7
_MAX_REPORTED_PRODUCTS = 3


class _StatusRow(NamedTuple):
    name: str
    summary: str
    error_message: str | None


class HomeScreen:
    def __init__(self, navigator: StaffNavigator) -> None:
        self._navigator = navigator
        self._overview: Overview | None = None
        self._is_request_pending = False

    def request_overview(self) -> None:
        """Fetch the status in the background, unless a request is pending.

        A failed request stays pending, so that repeated error dialogs do not replace other dialogs.
        """
        if not self._is_request_pending:
            self._is_request_pending = True
            navigator = self._navigator
            navigator.run_background_job(navigator.service.get_overview, self._on_overview)

    def _on_overview(self, overview: Overview) -> None:
        self._overview, self._is_request_pending = overview, False

    def __call__(self, view: ViewModel, screen: Rect) -> Elements:
        navigator, translate = self._navigator, view.translator.translate
        heading_row, body = split_heading(screen)
        done_rect, heading_row = heading_row.split_right(140)
        clock_rect, heading_row = heading_row.split_right(theme.TOUCH_TARGET_SIZE + 8)
        title_rect, version_rect = heading_row.inset_by(4, 0).split_left(80)
        yield from build_heading(title_rect, translate(staff.TITLE), None)
        yield from build_button(
            done_rect, translate(customer.DONE), navigator.back_action, DARK, icon_name="lock"
        )
        clock_action = Action(show_clock_setup, navigator)
        clock_style = WARNING if view.is_clock_in_doubt else PLAIN
        yield from build_button(clock_rect, "", clock_action, clock_style, icon_name="clock")
        status_rect, menu_rect = body.split_top(410) if screen.is_vertical else body.split_left(400)
        if overview := self._overview:
            version = translate(
                staff.VERSION, version=__version__, count=overview.calibration_count
            )
            yield Text(version_rect, version, 15, theme.MUTED)
            yield from self._build_status(view.translator, status_rect, overview)
        yield from self._build_menu(view.translator, menu_rect, view.has_printer)

    def _build_menu(self, translator: Translator, rect: Rect, has_printer: bool) -> Elements:
        navigator = self._navigator
        flagged_count = self._overview.flagged_count if self._overview else 0
        menu_items = [
            (staff.PRODUCTS, "tag", Action(show_product_search, navigator), 0),
            (markdown.TITLE, "minus", Action(show_markdown, navigator), 0),
            (staff.NEW_PRODUCT, "plus", Action(show_new_product_wizard, navigator), 0),
            (orders.ORDERS, "basket", Action(show_orders, navigator), 0),
            (staff.SALES, "list", Action(show_sales, navigator), 0),
            (staff.REVIEW, "flag", Action(show_review, navigator), flagged_count),
            (staff.TEACH_NEXT, "camera", Action(show_teaching_advice, navigator), 0),
            (staff.ZERO, "zero", Action(self._confirm_zeroing), 0),
            (setup.TITLE, "sliders", Action(self._confirm_setup), 0),
            (staff.SHUT_DOWN, "power", Action(self._confirm_shutdown), 0),
        ]
        if has_printer:
            prepack_item = labels.PREPACK, "printer", Action(show_prepack_search, navigator), 0
            menu_items.insert(-3, prepack_item)
        cells = rect.split_grid(*((3, 4) if rect.is_vertical else (4, 3)), gap=8)
        for cell, menu_item in zip(cells, menu_items, strict=False):
            message, icon_name, action, pending_count = menu_item
            name = translator.translate(message)
            label_rect, badge_rect = cell.inset_by(5, 5).split_bottom(40, gap=1)
            badge_rect = badge_rect.inset_by(0, max(badge_rect.h - 58, 0) / 2)
            yield build_card(cell)
            yield from build_badge(badge_rect, icon_name, WARNING if pending_count else SUCCESS)
            label = f"{name} ({pending_count})" if pending_count else name
            yield Text(label_rect, label, 15, bold=True, h_align=CENTER)
            yield TouchTarget(cell, name, action)

    def _build_status(self, translator: Translator, rect: Rect, overview: Overview) -> Elements:
        total_row, table_rect = rect.split_top(70)
        close_rect, total_row = total_row.split_right(140)
        close_action = Action(show_day_summary, self._navigator)
        yield from build_button(close_rect, translator.translate(orders.CLOSE_DAY), close_action)
        caption_rect, total_rect = total_row.inset_by(16, 4).split_top(22, gap=0)
        yield Panel(total_row, theme.DARK_SURFACE)
        yield Text(
            caption_rect, translator.translate(staff.TODAY_TOTAL), 17, theme.DARK_CAPTION, bold=True
        )
        total = translator.format_money(overview.day_total)
        yield Text(total_rect, total, 36, theme.ACCENT, bold=True, h_align=END)

        yield build_card(table_rect)
        row_rects = table_rect.inset_by(14, 5).split_grid(1, _STATUS_ROW_COUNT, gap=0)
        status_rows = _iter_status_rows(translator, overview)
        for row_rect, (name, summary, error_message) in zip(row_rects, status_rows, strict=False):
            icon_rect, remainder = row_rect.split_left(20, gap=8)
            name_rect, summary_rect = remainder.split_left(112, gap=4)
            icon_name, color = ("alert", theme.RED) if error_message else ("check", theme.GREEN)
            yield build_icon(icon_rect, icon_name, color, 20)
            yield Text(name_rect, name, 16, bold=True)
            summary_color = theme.RED if error_message else theme.MUTED
            yield Text(summary_rect, summary, 16, summary_color, h_align=END)
            if error_message:
                action = Action(self._navigator.show_error, name, error_message)
                yield TouchTarget(row_rect, name, action)

    def _confirm_zeroing(self) -> None:
        navigator, translator = self._navigator, self._navigator.translator
        zero_scale = partial(
            navigator.run_modal_job,
            navigator.service.zero_scale,
            lambda _: navigator.show_message(translator.translate(staff.ZEROED)),
        )
        title, hint = translator.translate_prompt(staff.ZERO_QUESTION)
        navigator.show_confirmation(title, hint, zero_scale)

    def _confirm_setup(self) -> None:
        navigator = self._navigator
        title, hint = navigator.translator.translate_prompt(setup.OPEN_QUESTION)
        navigator.show_confirmation(title, hint, navigator.open_setup)

    def _confirm_shutdown(self) -> None:
        navigator = self._navigator
        title, hint = navigator.translator.translate_prompt(staff.SHUT_DOWN_QUESTION)
        shut_down = partial(navigator.run_modal_job, navigator.service.shut_down)
        navigator.show_confirmation(title, hint, shut_down)


def _iter_status_rows(translator: Translator, overview: Overview) -> Iterator[_StatusRow]:
    translate, shop_status = translator.translate, overview.shop_status
    for component, fault in overview.faults.items():
        name = translate(staff.COMPONENT_NAMES[component])
        summary = translate(staff.STATUS_FAULT if fault else staff.STATUS_OK)
        yield _StatusRow(name, summary, fault.message if fault else None)

    product_errors = [
        f"{plu}: {translator.format_row_fault(fault)}"
        for plu, fault in shop_status.invalid_products.items()
    ]
    error_message = shop_status.price_error_message
    if product_errors and not error_message:
        summary = translate(staff.INVALID_PRODUCT_COUNT, count=len(product_errors))
        error_message = "; ".join(product_errors[:_MAX_REPORTED_PRODUCTS])
    else:
        summary = _format_prices_age(translator, shop_status.prices_age_s)
    yield _StatusRow(translate(staff.PRICES), summary, error_message)
    yield _StatusRow(
        translate(staff.OUTBOX), str(shop_status.pending_sale_count), shop_status.sync_error_message
    )


def _format_prices_age(translator: Translator, age_s: float | None) -> str:
    if age_s is None:
        return translator.translate(staff.PRICES_NEVER_FETCHED)
    age_minutes = int(age_s // 60)
    if age_minutes == 0:
        return translator.translate(staff.PRICES_CURRENT)
    if age_minutes < 120:
        return translator.translate(staff.PRICES_AGE_MINUTES, count=age_minutes)
    return translator.translate(staff.PRICES_AGE_HOURS, count=age_minutes // 60)
