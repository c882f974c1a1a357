"""Screens that list what must be fixed before the kiosk can sell."""

from collections.abc import Callable, Sequence
from contextlib import closing
from typing import NamedTuple

from PySide6.QtCore import QCoreApplication, QTimer

from kiosk.domain.checkout.state import CheckoutState, Halted, Page
from kiosk.domain.weighing.events import FaultReason
from kiosk.i18n import customer, setup, staff
from kiosk.i18n.message import Prompt
from kiosk.i18n.translator import Translator
from kiosk.ui import theme
from kiosk.ui.toolkit.canvas import Canvas
from kiosk.ui.toolkit.elements import START, Elements, Text
from kiosk.ui.toolkit.geometry import Rect
from kiosk.ui.toolkit.widgets import (
    PLAIN,
    PRIMARY,
    WARNING,
    ButtonSpec,
    build_badge,
    build_button,
    build_card,
)
from kiosk.ui.view_model import ViewModel
from kiosk.ui.watchdog import WatchdogNotifier

DISK_RETRY_INTERVAL_MS = 1000
_ROW_HEIGHT = 84


class SetupStep(NamedTuple):
    icon_name: str
    prompt: Prompt
    error_message: str = ""


def _list_remaining_steps(state: CheckoutState) -> list[SetupStep]:
    steps = []
    if state.phase == Halted(FaultReason.UNCALIBRATED):
        steps.append(SetupStep("scale", staff.STEP_CALIBRATE))
    if state.phase == Halted(FaultReason.UNCHECKED):
        steps.append(SetupStep("scale", staff.STEP_CHECK))
    if state.catalogue.has_wrong_currency:
        steps.append(SetupStep("alert", staff.STEP_CURRENCY))
    elif not state.catalogue.on_sale:
        steps.append(SetupStep("tag", staff.STEP_PRODUCTS))
    return steps


def build_not_ready_screen(
    view: ViewModel, body: Rect, buttons: Sequence[ButtonSpec] = ()
) -> Elements:
    """The set-up button opens the staff page, which asks for the PIN if there is one."""
    label = view.translator.translate(setup.START)
    setup_button = ButtonSpec(label, view.bind_page(Page.STAFF), PLAIN if buttons else PRIMARY)
    steps = _list_remaining_steps(view.state)
    return _build_checklist(view.translator, body, steps, [*buttons, setup_button])


def _build_checklist(
    translator: Translator,
    body: Rect,
    steps: Sequence[SetupStep],
    buttons: Sequence[ButtonSpec] = (),
) -> Elements:
    yield build_card(body)
    title_rect, remainder = body.inset_by(20, 14).split_top(40, gap=2)
    hint_rect, remainder = remainder.split_top(48 if body.is_vertical else 26, gap=10)
    title, hint = translator.translate_prompt(customer.NOT_READY)
    yield Text(title_rect, title, 28, bold=True)
    yield Text(hint_rect, hint, 18, theme.MUTED, v_align=START)
    if buttons:
        row, remainder = remainder.split_bottom(54, gap=4)
        row = row.center_box(min(row.w, 300 * len(buttons)), row.h)
        for rect, button in zip(row.split_grid(len(buttons)), buttons, strict=True):
            yield from build_button(rect, *button)
    row_height = min(_ROW_HEIGHT, remainder.h / max(len(steps), 1) - 4)
    for step in steps:
        row, remainder = remainder.split_top(row_height * (2 if step.error_message else 1), gap=4)
        badge_rect, text_rect = row.split_left(52, gap=14)
        title_rect, hint_rect = text_rect.split_top(30, gap=0)
        title, hint = translator.translate_prompt(step.prompt, error_message=step.error_message)
        yield from build_badge(badge_rect._replace(h=min(row.h - 4, 56)), step.icon_name, WARNING)
        yield Text(title_rect, title, 21, bold=True)
        yield Text(hint_rect, hint, 17, theme.MUTED, v_align=START)


class DiskErrorWindow(Canvas):
    """Shown at start-up, instead of the main window, while the data directory is unwritable."""

    def __init__(self, translator: Translator, error_message: str) -> None:
        super().__init__(self._build_screen)
        self._translator = translator
        self._error_message: str | None = error_message
        self._has_retried = False

    def wait_until_writable(
        self, get_write_error: Callable[[], str | None], run_event_loop: Callable[[], None]
    ) -> bool:
        """Poll `get_write_error` until it returns None; return False if the loop stops first.

        The watchdog is notified meanwhile, because a restart would not repair the disk.
        """

        def retry_write() -> None:
            self._error_message, self._has_retried = get_write_error(), True
            if self._error_message is None:
                QCoreApplication.exit()

        retry_timer = QTimer(self, interval=DISK_RETRY_INTERVAL_MS)
        retry_timer.timeout.connect(retry_write)
        retry_timer.start()
        with closing(WatchdogNotifier(self, self._check_liveness)):
            run_event_loop()
        retry_timer.stop()
        self.hide()
        return self._error_message is None

    def _check_liveness(self) -> bool:
        """Return whether a retry has completed since the previous call."""
        has_retried, self._has_retried = self._has_retried, False
        return has_retried

    def _build_screen(self, screen: Rect) -> Elements:
        step = SetupStep("alert", staff.STEP_DISK, self._error_message or "")
        return _build_checklist(self._translator, screen.inset_by(theme.MARGIN), [step])
