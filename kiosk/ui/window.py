"""The main window: renders checkout snapshots, and posts taps as events."""

from collections.abc import Callable
from functools import partial
from typing import Self

from PySide6.QtCore import Qt, QTimer, Signal
from PySide6.QtGui import QCloseEvent, QFontDatabase, QImage

from kiosk.app.checkout_client import CheckoutClient
from kiosk.app.staff_service import StaffService
from kiosk.domain.checkout.events import OpenPage, UserActivity, UserEvent
from kiosk.domain.checkout.state import Page
from kiosk.domain.language import Language
from kiosk.i18n.catalogues import load_translations
from kiosk.ui.customer.router import build_customer_screen
from kiosk.ui.staff.home import HomeScreen
from kiosk.ui.staff.login import show_login
from kiosk.ui.staff.navigator import StaffNavigator
from kiosk.ui.toolkit.canvas import Canvas
from kiosk.ui.toolkit.elements import Elements
from kiosk.ui.toolkit.geometry import Rect
from kiosk.ui.toolkit.images import convert_to_qimage, preload_emoji_font
from kiosk.ui.view_model import BrowseState, ViewModel
from kiosk.util.errors import KioskError
from kiosk.util.serial_executor import SerialExecutor

STATUS_INTERVAL_S = 1.0


class KioskWindow(Canvas):
    """A context manager: the window is subscribed to `checkout` while the context is active.

    The staff panel's status is polled every `status_interval_s`.
    Raises `KioskError` if the language is Chinese and no installed font supports it.
    """

    setup_requested = Signal()
    """Emitted after the PIN was entered, or while there is none."""
    _callback_posted = Signal(object)

    def __init__(
        self,
        checkout: CheckoutClient,
        staff_service: StaffService,
        status_interval_s: float = STATUS_INTERVAL_S,
    ) -> None:
        super().__init__(self._build_screen)
        self._checkout, self._staff_service = checkout, staff_service
        self.snapshot = checkout.get_snapshot()
        """The snapshot from which the current elements were built."""
        self.is_closable = False
        self._last_posted_sequence = 0
        self._browse_state = BrowseState()
        self._live_image: QImage | None = None
        self._staff_navigator: StaffNavigator | None = None
        self._staff_executor = SerialExecutor("staff")
        self._status_timer = QTimer(self, interval=round(status_interval_s * 1000))
        self._status_timer.timeout.connect(self._poll_staff_status)
        self._has_chinese_font = bool(
            QFontDatabase.families(QFontDatabase.WritingSystem.SimplifiedChinese)
        )

        if self.snapshot.state.language is Language.CHINESE and not self._has_chinese_font:
            raise KioskError(
                "screen.language is zh, but no installed font supports Chinese; "
                "run `sudo apt-get install fonts-noto-cjk`"
            )
        preload_emoji_font()
        for language in self.snapshot.state.offered_languages:  # Or the first tap would wait.
            self._staff_executor.submit(partial(load_translations, language))
        self.setWindowTitle("Produce kiosk")
        self._callback_posted.connect(self._run_callback, Qt.ConnectionType.QueuedConnection)
        self.tapped.connect(lambda: self._post_event(UserActivity()))

    def __enter__(self) -> Self:
        self._checkout.add_listener(self.schedule_refresh)
        self.schedule_refresh()  # The snapshot may have changed since construction.
        return self

    def __exit__(self, *exc_info: object) -> None:
        self._checkout.remove_listener(self.schedule_refresh)
        self._status_timer.stop()
        self._staff_executor.close()

    def closeEvent(self, event: QCloseEvent) -> None:
        """Reject the request unless `is_closable`, so that no key or gesture exits the kiosk."""
        event.setAccepted(self.is_closable)

    def is_painted(self) -> bool:
        """Also require the painted snapshot to include every event that the window has posted."""
        return self.snapshot.event_sequence >= self._last_posted_sequence and super().is_painted()

    def _post_event(self, event: UserEvent) -> None:
        self._last_posted_sequence = self._checkout.post_event(event)

    def _update_model(self) -> None:
        """Fetch a new snapshot, and update the UI-local state that depends on it."""
        previous_snapshot, self.snapshot = self.snapshot, self._checkout.get_snapshot()
        previous_state, state = previous_snapshot.state, self.snapshot.state
        if state.page is not previous_state.page:
            self._browse_state = BrowseState()
        elif state.page is Page.SALE and state.weighing_id != previous_state.weighing_id:
            self._browse_state.paginator.reset()

        if (frame := self.snapshot.live_frame) is None:
            self._live_image = None
        elif self._live_image is None or frame is not previous_snapshot.live_frame:
            self._live_image = convert_to_qimage(frame.image)

        if state.page is not Page.STAFF:
            self._staff_navigator = None
            self._status_timer.stop()
        elif self._staff_navigator is None:
            self._open_staff_panel()

    def _build_screen(self, screen: Rect) -> Elements:
        snapshot = self.snapshot
        view_model = ViewModel(
            state=snapshot.state,
            translator=snapshot.translator,
            browse_state=self._browse_state,
            search=snapshot.search,
            live_image=self._live_image,
            get_thumbnail=self._checkout.get_thumbnail,
            post_event=self._post_event,
            shop_name=snapshot.shop_name,
            has_printer=snapshot.has_printer,
            has_chinese_font=self._has_chinese_font,
            offers_withheld=snapshot.offers_withheld,
            scale_factor=self.scale_factor,
            is_clock_in_doubt=snapshot.is_clock_in_doubt,
        )
        if self._staff_navigator:
            return self._staff_navigator.build_screen(view_model, screen)
        return build_customer_screen(view_model, screen)

    def _open_staff_panel(self) -> None:
        self._staff_navigator = StaffNavigator(
            self._staff_service,
            self._staff_executor,
            post_to_ui_thread=self._callback_posted.emit,
            get_translator=lambda: self.snapshot.translator,
            on_close=lambda: self._post_event(OpenPage(Page.SALE)),
            on_setup=self.setup_requested.emit,
        )
        show_login(self._staff_navigator)
        self._status_timer.start()

    def _run_callback(self, callback: Callable[[], object]) -> None:
        callback()
        self.refresh_elements()

    def _poll_staff_status(self) -> None:
        navigator = self._staff_navigator
        if navigator and isinstance(screen := navigator.current_screen, HomeScreen):
            screen.request_overview()
