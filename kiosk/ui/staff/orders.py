"""The list of orders, the search by code, and the screen that confirms or refunds one."""

from collections.abc import Callable
from functools import partial

from babel.dates import format_time

from kiosk.domain.order import Order, OrderLine
from kiosk.domain.order_code import CODE_LENGTH, format_order_code, parse_code_prefix
from kiosk.domain.order_event import OrderStatus
from kiosk.domain.payment import PaymentMethod
from kiosk.domain.sale import Sale
from kiosk.i18n import customer, orders, staff
from kiosk.i18n.statements import format_order_status
from kiosk.ui import theme
from kiosk.ui.customer.basket import build_line_row, split_line_rows
from kiosk.ui.customer.payment import format_order_title
from kiosk.ui.staff.input import TextInputScreen
from kiosk.ui.staff.navigator import StaffNavigator
from kiosk.ui.toolkit.elements import (
    CENTER,
    END,
    START,
    Action,
    Elements,
    Panel,
    Text,
    TouchTarget,
)
from kiosk.ui.toolkit.geometry import Rect
from kiosk.ui.toolkit.widgets import (
    DANGER,
    PLAIN,
    PRIMARY,
    ButtonSpec,
    Paginator,
    build_button,
    build_card,
    build_heading,
    build_icon,
    split_heading,
)
from kiosk.ui.view_model import ViewModel


def show_orders(navigator: StaffNavigator) -> None:
    navigator.run_modal_job(
        navigator.service.orders.list_orders,
        lambda order_list: navigator.push_screen(OrdersScreen(navigator, order_list)),
    )


def confirm_void(
    navigator: StaffNavigator,
    sale: Sale,
    order: Order | None,
    on_voided: Callable[[Order | None], object],
) -> None:
    """Ask, then void `sale`. For an order that was paid, say how much money to give back."""
    translator = navigator.translator
    is_refund = order is not None and order.is_takings
    amount = translator.format_money(order.compute_refund(sale) if order else sale.line.total)

    def on_success(new_order: Order | None) -> None:
        on_voided(new_order)
        if is_refund:
            navigator.show_message(*translator.translate_prompt(orders.REFUND_DONE, amount=amount))

    question = orders.REFUND_QUESTION if is_refund else staff.VOID_QUESTION
    job = partial(navigator.service.orders.void_sale, sale.id)
    navigator.show_confirmation(
        translator.translate(question, amount=amount),
        f"{sale.line.name} · {translator.format_money(sale.line.total)}",
        partial(navigator.run_modal_job, job, on_success),
    )


def _format_time(navigator: StaffNavigator, order: Order) -> str:
    translator = navigator.translator
    started_at = order.sales[0].sold_at.astimezone(navigator.service.zone_info)
    time_label = format_time(started_at.time(), "short", locale=translator.locale)
    return f"{translator.format_date(started_at.date())}, {time_label}"


class OrdersScreen:
    def __init__(self, navigator: StaffNavigator, order_list: list[Order]) -> None:
        self._navigator, self._paginator = navigator, Paginator()
        self._orders = {order.code: order for order in order_list}

    def __call__(self, view: ViewModel, screen: Rect) -> Elements:
        translate = view.translator.translate
        heading_row, body = split_heading(screen)
        search_rect, body = body.split_bottom(54)
        page = self._paginator.get_page(list(self._orders.values()), split_line_rows(body))
        for order, row in page.entries:
            yield from self._build_order_row(view, row, order)
        if not self._orders:
            yield Text(body, translate(orders.NO_ORDERS), 20, theme.MUTED, h_align=CENTER)
        page_controls, heading_row = page.build_controls(heading_row)
        yield from page_controls
        yield from build_heading(heading_row, translate(orders.ORDERS), self._navigator.back_action)
        label, action = translate(orders.FIND_ORDER), Action(self._show_search)
        yield from build_button(search_rect, label, action, icon_name="search")

    def _build_order_row(self, view: ViewModel, row: Rect, order: Order) -> Elements:
        translator, code = view.translator, format_order_code(order.code)
        is_declared = order.status is OrderStatus.DECLARED
        yield Panel(row, theme.WARNING_SURFACE) if is_declared else build_card(row)
        icon_rect, content_rect = row.inset_by(14, 6).split_right(24)
        top_row, bottom_row = content_rect.split_grid(1, 2, gap=0)
        total_rect, code_rect = top_row.split_right(top_row.w * 0.4)
        status_rect, time_rect = bottom_row.split_right(bottom_row.w * 0.55)
        color = theme.AMBER if is_declared else theme.GREEN if order.is_takings else theme.MUTED
        yield Text(code_rect, code, 20, bold=True)
        yield Text(total_rect, translator.format_money(order.total), 22, bold=True, h_align=END)
        yield Text(time_rect, _format_time(self._navigator, order), 15, theme.MUTED)
        status = format_order_status(translator, order)
        yield Text(status_rect, status, 15, color, bold=True, h_align=END)
        yield build_icon(icon_rect, "next", theme.MUTED)
        yield TouchTarget(row, code, Action(self._show_order, order))

    def _show_order(self, order: Order) -> None:
        self._navigator.push_screen(OrderScreen(self._navigator, order, self._update_order))

    def _update_order(self, order: Order) -> None:
        if order.code in self._orders:
            self._orders[order.code] = order

    def _show_search(self) -> None:
        navigator, translate = self._navigator, self._navigator.translator.translate

        def show_matches(matches: list[Order]) -> None:
            navigator.pop_screen()
            if len(matches) == 1:
                self._show_order(matches[0])
            else:
                navigator.push_screen(OrdersScreen(navigator, matches))

        navigator.push_screen(
            TextInputScreen(
                navigator,
                translate(orders.FIND_ORDER),
                translate(orders.FIND),
                lambda text: navigator.run_modal_job(
                    partial(navigator.service.orders.find_orders, text), show_matches
                ),
                max_length=CODE_LENGTH,
                format_input=lambda text: format_order_code(text.upper()),
                is_valid=lambda text: parse_code_prefix(text) is not None,
            )
        )


class OrderScreen:
    def __init__(
        self, navigator: StaffNavigator, order: Order, on_update: Callable[[Order], None]
    ) -> None:
        self._navigator, self._paginator = navigator, Paginator()
        self._order, self._on_update = order, on_update

    def __call__(self, view: ViewModel, screen: Rect) -> Elements:
        order, translator = self._order, view.translator
        heading_row, body = split_heading(screen)
        summary_rect, body = body.split_top(60)
        buttons = self._list_buttons(view)
        if buttons:
            button_row, body = body.split_bottom(54)
            for rect, button in zip(button_row.split_grid(len(buttons)), buttons, strict=True):
                yield from build_button(rect, *button)
        page = self._paginator.get_page(order.lines, split_line_rows(body))
        for line, row in page.entries:
            yield from self._build_line(view, row, line)
        page_controls, heading_row = page.build_controls(heading_row)
        yield from page_controls
        title = format_order_title(view, order)
        yield from build_heading(heading_row, title, self._navigator.back_action)

        yield Panel(summary_rect, theme.DARK_SURFACE, 14)
        total_rect, text_rect = summary_rect.inset_by(18, 5).split_right(summary_rect.w * 0.3)
        detail_rect, status_rect = text_rect.split_bottom(22, gap=0)
        yield Text(status_rect, format_order_status(translator, order), 19, theme.WHITE, bold=True)
        detail = _format_time(self._navigator, order)
        if order.saving:
            saving = translator.format_money(order.saving)
            detail += f" · {translator.translate(orders.MULTI_BUY_SAVING)} {saving}"
        yield Text(detail_rect, detail, 15, theme.DARK_CAPTION, v_align=START)
        total = translator.format_money(order.total)
        yield Text(total_rect, total, 34, theme.ACCENT, bold=True, h_align=END)

    def _list_buttons(self, view: ViewModel) -> list[ButtonSpec]:
        order, translate = self._order, view.translator.translate
        buttons = []
        if self._navigator.service.orders.can_print and order.is_takings:
            buttons.append(ButtonSpec(translate(orders.PRINT), Action(self._print_receipt), PLAIN))
        if order.status is OrderStatus.DECLARED:
            action = Action(self._reject_payment)
            buttons.append(ButtonSpec(translate(orders.REJECT_PAYMENT), action, DANGER))
        if order.status is not OrderStatus.PAID and order.remaining_sales:
            method = order.last_method or view.state.config.payment.methods[0]
            action = Action(self._confirm_payment, method)
            buttons.append(ButtonSpec(translate(orders.CONFIRM_PAYMENT), action, PRIMARY))
        return buttons

    def _build_line(self, view: ViewModel, row: Rect, line: OrderLine) -> Elements:
        translate = view.translator.translate
        if line.void:
            label = translate(orders.REFUNDED if line.is_refunded else staff.VOIDED)
            yield Panel(row, theme.ERROR_SURFACE)
        else:
            label = translate(orders.REFUND if self._order.is_takings else customer.REMOVE)
            yield build_card(row)
        button_rect, line_rect = row.inset_by(10, 4).split_right(min(row.w * 0.24, 140))
        button_rect = button_rect.center_box(button_rect.w, theme.TOUCH_TARGET_SIZE)
        yield from build_line_row(view, line_rect, line.sale.line)
        if line.void:
            yield Text(button_rect, label, 16, theme.RED, bold=True, h_align=CENTER)
        else:
            action = Action(confirm_void, self._navigator, line.sale, self._order, self._set_order)
            yield from build_button(button_rect, label, action, DANGER, font_size=16)

    @property
    def _amount_due(self) -> int:
        """A declared payment is of the total at the time, before any refund."""
        event = self._order.deciding_event
        return event.amount if event and event.status is OrderStatus.DECLARED else self._order.total

    def _set_order(self, order: Order | None) -> None:
        self._order = order or self._order
        self._on_update(self._order)

    def _confirm_payment(self, method: PaymentMethod) -> None:
        navigator, translator = self._navigator, self._navigator.translator
        amount = translator.format_money(self._amount_due)
        job = partial(navigator.service.orders.confirm_payment, self._order, method)
        navigator.show_confirmation(
            translator.translate(orders.CONFIRM_PAYMENT_QUESTION, amount=amount),
            f"{translator.translate(orders.METHODS[method])} · {self._order.code}",
            partial(navigator.run_modal_job, job, self._set_order),
        )

    def _reject_payment(self) -> None:
        navigator, translator = self._navigator, self._navigator.translator
        amount = translator.format_money(self._amount_due)
        title, hint = translator.translate_prompt(orders.REJECT_PAYMENT_QUESTION, amount=amount)
        job = partial(navigator.service.orders.reject_payment, self._order)
        navigator.show_confirmation(
            title, hint, partial(navigator.run_modal_job, job, self._set_order)
        )

    def _print_receipt(self) -> None:
        self._navigator.run_modal_job(
            partial(self._navigator.service.orders.print_receipt, self._order)
        )
