"""The navigator of the set-up screens, and the base class of those that show a live device."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Generic, TypeVar

from kiosk.app.setup.service import SetupService, SetupStatus
from kiosk.ui.staff.navigator import Callback, Navigator
from kiosk.ui.toolkit.elements import Elements
from kiosk.ui.toolkit.geometry import Rect
from kiosk.util.errors import KioskError
from kiosk.util.serial_executor import SerialExecutor

Value = TypeVar("Value")


class SetupNavigator(Navigator[None]):
    def __init__(
        self,
        service: SetupService,
        executor: SerialExecutor,
        post_to_ui_thread: Callable[[Callback], None],
        on_close: Callback,
    ) -> None:
        super().__init__(
            executor,
            post_to_ui_thread=post_to_ui_thread,
            get_translator=lambda: service.translator,
            on_close=on_close,
        )
        self.service = service
        self.status: SetupStatus | None = None
        """None until the first `save_and_continue` completes."""

    @property
    def has_dialog(self) -> bool:
        return self._dialog is not None

    def save_and_continue(self, save_changes: Callback, show_next: Callback | None = None) -> None:
        """Run `save_changes`, update `status`, return to the menu, and call `show_next`."""

        def run_job() -> SetupStatus:
            save_changes()
            self.service.release_devices()
            return self.service.get_status()

        def on_success(status: SetupStatus) -> None:
            self.status = status
            self.pop_to_root()
            if show_next:
                show_next()

        self.run_modal_job(run_job, on_success)


class LiveScreen(ABC, Generic[Value]):
    """A screen whose `value` the window refreshes from a device while the screen is on top."""

    def __init__(self, navigator: SetupNavigator, read_device: Callable[[], Value]) -> None:
        self.navigator, self._read_device = navigator, read_device
        self.value: Value | None = None
        self.error_message = ""
        self._is_pending = False

    @abstractmethod
    def __call__(self, view: None, screen: Rect) -> Elements: ...

    def request_value(self) -> None:
        # A read behind a dialog could borrow the device again after the last step released it.
        if not (self._is_pending or self.navigator.has_dialog):
            self._is_pending = True
            self.navigator.run_background_job(self._read_value, self._on_value)

    def _read_value(self) -> tuple[Value | None, str]:
        try:
            return self._read_device(), ""
        except KioskError as error:
            return None, self.navigator.translator.format_sentence(str(error))

    def _on_value(self, result: tuple[Value | None, str]) -> None:
        (self.value, self.error_message), self._is_pending = result, False
