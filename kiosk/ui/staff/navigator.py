"""The screen stack, modal dialogs and background jobs of the staff panel and of set-up."""

import logging
from collections.abc import Callable
from functools import partial
from typing import Generic, NamedTuple, TypeVar

from kiosk.app.staff_service import StaffService
from kiosk.i18n import customer, staff
from kiosk.i18n.translator import Translator
from kiosk.ui.toolkit.elements import Action, Elements
from kiosk.ui.toolkit.geometry import Rect
from kiosk.ui.toolkit.widgets import (
    DANGER,
    PLAIN,
    PRIMARY,
    SUCCESS,
    WARNING,
    ButtonSpec,
    Style,
    build_backdrop,
    build_prompt,
)
from kiosk.ui.view_model import ViewModel
from kiosk.util.errors import KioskError
from kiosk.util.serial_executor import SerialExecutor

Result = TypeVar("Result")
View = TypeVar("View")
Screen = Callable[[View, Rect], Elements]
Callback = Callable[[], object]

logger = logging.getLogger(__name__)


class _Dialog(NamedTuple):
    title: str
    hint: str
    icon_name: str
    style: Style
    buttons: tuple[ButtonSpec, ...] = ()


class Navigator(Generic[View]):
    """Jobs run on `executor`; everything else runs on the UI thread."""

    def __init__(
        self,
        executor: SerialExecutor,
        *,
        post_to_ui_thread: Callable[[Callback], None],
        get_translator: Callable[[], Translator],
        on_close: Callback,
    ) -> None:
        self._executor, self._post_to_ui_thread = executor, post_to_ui_thread
        self._get_translator, self._on_close = get_translator, on_close
        self._screens: list[Screen[View]] = []
        self._dialog: _Dialog | None = None

    @property
    def translator(self) -> Translator:
        return self._get_translator()

    @property
    def current_screen(self) -> Screen[View]:
        return self._screens[-1]

    @property
    def back_action(self) -> Action:
        return Action(self.pop_screen)

    def build_screen(self, view: View, screen: Rect) -> Elements:
        yield from self.current_screen(view, screen)
        if self._dialog:
            yield from build_backdrop(screen)
            yield from build_prompt(screen.center_box(min(screen.w - 24, 520), 330), *self._dialog)

    def push_screen(self, screen: Screen[View]) -> None:
        self._screens.append(screen)

    def pop_screen(self) -> None:
        """Return to the previous screen, or close the panel from the root screen."""
        if len(self._screens) > 1:
            self._screens.pop()
        else:
            self._on_close()

    def pop_to_root(self) -> None:
        del self._screens[1:]

    def set_root(self, screen: Screen[View]) -> None:
        self._screens = [screen]

    def run_modal_job(
        self, job: Callable[[], Result], on_success: Callable[[Result], object] = lambda _: None
    ) -> None:
        """Like `run_background_job`, but a busy dialog blocks input until `job` finishes."""
        self._dialog = _Dialog(self.translator.translate(staff.BUSY), "", "clock", SUCCESS)
        self.run_background_job(job, lambda result: self._close_dialog(partial(on_success, result)))

    def run_background_job(
        self, job: Callable[[], Result], on_success: Callable[[Result], object]
    ) -> None:
        """Run `job` on the executor, then pass its result to `on_success` or show its error."""
        error_title = self.translator.translate(staff.FAILED)

        def execute_job() -> None:
            try:
                callback: Callback = partial(on_success, job())
            except Exception as error:
                logger.warning("staff: %s", error, exc_info=not isinstance(error, KioskError))
                callback = partial(self.show_error, error_title, str(error))
            self._post_to_ui_thread(callback)

        self._executor.submit(execute_job)

    def show_confirmation(
        self, title: str, hint: str, on_yes: Callback, on_no: Callback | None = None
    ) -> None:
        translate = self.translator.translate
        buttons = (
            ButtonSpec(translate(staff.NO), Action(self._close_dialog, on_no), PLAIN),
            ButtonSpec(translate(staff.YES), Action(self._close_dialog, on_yes), PRIMARY),
        )
        self._dialog = _Dialog(title, hint, "alert", WARNING, buttons)

    def show_message(self, title: str, hint: str = "") -> None:
        self._dialog = _Dialog(title, hint, "check", SUCCESS, (self._make_ok_button(),))

    def show_error(self, title: str, error_message: str) -> None:
        clause = self.translator.translate_text(error_message)
        hint = clause[:1].upper() + clause[1:]
        self._dialog = _Dialog(title, hint, "alert", DANGER, (self._make_ok_button(),))

    def _make_ok_button(self) -> ButtonSpec:
        label = self.translator.translate(customer.OK)
        return ButtonSpec(label, Action(self._close_dialog, None), PRIMARY)

    def _close_dialog(self, callback: Callback | None) -> None:
        self._dialog = None
        if callback:
            callback()


class StaffNavigator(Navigator[ViewModel]):
    """The UI state of one staff session.

    The window discards it when the panel closes, so a PIN check that completes afterwards cannot
    unlock the next session.
    """

    def __init__(
        self,
        service: StaffService,
        executor: SerialExecutor,
        *,
        post_to_ui_thread: Callable[[Callback], None],
        get_translator: Callable[[], Translator],
        on_close: Callback,
        on_setup: Callback,
    ) -> None:
        super().__init__(
            executor,
            post_to_ui_thread=post_to_ui_thread,
            get_translator=get_translator,
            on_close=on_close,
        )
        self.service, self.open_setup = service, on_setup
