"""The screen that closes a day: this kiosk's takings by payment method and by VAT rate."""

from datetime import timedelta
from functools import partial

from kiosk.domain.day_summary import DaySummary
from kiosk.i18n import orders
from kiosk.i18n.statements import iter_day_rows
from kiosk.ui.staff.navigator import StaffNavigator
from kiosk.ui.staff.orders import show_orders
from kiosk.ui.statement import build_statement, paginate_statement
from kiosk.ui.toolkit.elements import Action, Elements
from kiosk.ui.toolkit.geometry import Rect
from kiosk.ui.toolkit.widgets import (
    PLAIN,
    PRIMARY,
    WARNING,
    ButtonSpec,
    Paginator,
    build_button,
    build_heading,
    split_heading,
)
from kiosk.ui.view_model import ViewModel


def show_day_summary(navigator: StaffNavigator) -> None:
    navigator.run_modal_job(
        navigator.service.orders.summarize_day,
        lambda summary: navigator.push_screen(DaySummaryScreen(navigator, summary)),
    )


class DaySummaryScreen:
    def __init__(self, navigator: StaffNavigator, summary: DaySummary) -> None:
        self._navigator, self._summary, self._paginator = navigator, summary, Paginator()

    def __call__(self, view: ViewModel, screen: Rect) -> Elements:
        summary, translator = self._summary, view.translator
        translate = translator.translate
        buttons = [ButtonSpec(translate(orders.DAY_BEFORE), Action(self._show_day_before), PLAIN)]
        if summary.unconfirmed:
            action = Action(self._show_orders)
            buttons.append(ButtonSpec(translate(orders.CONFIRM_PAYMENTS), action, WARNING))
        if self._navigator.service.orders.can_print:
            buttons.append(ButtonSpec(translate(orders.PRINT), Action(self._print), PRIMARY))
        heading_row, body = split_heading(screen)
        if screen.is_vertical:
            button_row, card_rect = body.split_bottom(54)
            button_rects = button_row.split_grid(len(buttons))
        else:
            sidebar, card_rect = body.split_right(190)
            button_rects = sidebar.split_grid(1, 6)
        for rect, button in zip(button_rects, buttons, strict=False):
            yield from build_button(rect, *button)
        rows = list(iter_day_rows(translator, summary))
        page = paginate_statement(self._paginator, rows, card_rect)
        yield from build_statement(card_rect, page)
        page_controls, heading_row = page.build_controls(heading_row)
        yield from page_controls
        title = translate(orders.DAY_TITLE, date=translator.format_date(summary.day))
        yield from build_heading(heading_row, title, self._navigator.back_action)

    def _show_day_before(self) -> None:
        day = self._summary.day - timedelta(1)
        job = partial(self._navigator.service.orders.summarize_day, day)
        self._navigator.run_modal_job(job, self._set_summary)

    def _set_summary(self, summary: DaySummary) -> None:
        self._summary = summary
        self._paginator.reset()

    def _show_orders(self) -> None:
        # Confirmations would make this summary stale.
        self._navigator.pop_screen()
        show_orders(self._navigator)

    def _print(self) -> None:
        job = partial(self._navigator.service.orders.print_summary, self._summary)
        self._navigator.run_modal_job(job)
