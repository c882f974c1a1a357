"""The list of products that are worth teaching next."""

from kiosk.domain.examples import AdviceReason, TeachingAdvice
from kiosk.i18n import staff
from kiosk.ui import theme
from kiosk.ui.customer.basket import split_line_rows
from kiosk.ui.staff.navigator import StaffNavigator
from kiosk.ui.staff.teaching import show_teach_screen
from kiosk.ui.toolkit.elements import CENTER, Action, Elements, Text, TouchTarget
from kiosk.ui.toolkit.geometry import Rect
from kiosk.ui.toolkit.widgets import Paginator, build_card, build_heading, build_icon, split_heading
from kiosk.ui.view_model import ViewModel


def show_teaching_advice(navigator: StaffNavigator) -> None:
    screen = TeachingAdviceScreen(navigator)

    def on_loaded(advice: list[TeachingAdvice]) -> None:
        screen.set_advice(advice)
        navigator.push_screen(screen)

    navigator.run_modal_job(navigator.service.list_teaching_advice, on_loaded)


class TeachingAdviceScreen:
    def __init__(self, navigator: StaffNavigator) -> None:
        self._navigator, self._paginator = navigator, Paginator()
        self._advice: list[TeachingAdvice] = []

    def set_advice(self, advice: list[TeachingAdvice]) -> None:
        self._advice = advice

    def __call__(self, view: ViewModel, screen: Rect) -> Elements:
        translate = view.translator.translate
        heading_row, body = split_heading(screen)
        page = self._paginator.get_page(self._advice, split_line_rows(body))
        for advice, row in page.entries:
            yield from self._build_row(view, row, advice)
        if not self._advice:
            yield Text(body, translate(staff.NOTHING_TO_TEACH), 20, theme.MUTED, h_align=CENTER)
        page_controls, heading_row = page.build_controls(heading_row)
        yield from page_controls
        title = translate(staff.TEACH_NEXT)
        yield from build_heading(heading_row, title, self._navigator.back_action)

    def _build_row(self, view: ViewModel, row: Rect, advice: TeachingAdvice) -> Elements:
        translator, other_product = view.translator, advice.other_product
        name = translator.get_name(advice.product)
        reason = translator.translate(
            staff.ADVICE_REASONS[advice.reason],
            count=advice.selection_count,
            name=translator.get_name(other_product) if other_product else "",
        )
        icon_rect, text_rect = row.inset_by(14, 4).split_right(24)
        name_rect, reason_rect = text_rect.split_grid(1, 2, gap=0)
        color = theme.RED if advice.reason is AdviceReason.UNIDENTIFIED else theme.MUTED
        yield build_card(row)
        yield Text(name_rect, name, 18, bold=True)
        yield Text(reason_rect, reason, 15, color)
        yield build_icon(icon_rect, "camera", theme.MUTED)
        action = Action(show_teach_screen, self._navigator, advice.product, self._request_advice)
        yield TouchTarget(row, name, action)

    def _request_advice(self) -> None:
        navigator = self._navigator
        navigator.run_background_job(navigator.service.list_teaching_advice, self.set_advice)
