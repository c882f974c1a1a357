"""The window's contract with the checkout client."""

import threading

from PySide6.QtCore import Qt
from PySide6.QtTest import QTest

from kiosk.domain.checkout.events import OpenPage
from kiosk.domain.checkout.state import Page
from kiosk.ui.window import KioskWindow


def test_window_exit_unsubscribes_without_stopping_controller(harness):
    application = harness.application
    with KioskWindow(application.checkout, application.staff) as window:
        application.checkout.post_event(OpenPage(Page.SEARCH))
        harness.wait_until(lambda: window.snapshot.state.page is Page.SEARCH, "the search page")
        application.checkout.wait_until_drained()
    harness.process_events(0)

    harness.tap_buttons("Back")

    assert harness.state.page is Page.SALE
    assert window.snapshot.state.page is Page.SEARCH


def test_window_is_not_painted_until_tap_is_applied(harness):
    controller_blocked, resume_controller = threading.Event(), threading.Event()

    def block_controller():
        if harness.state.page is Page.SEARCH:
            controller_blocked.set()
            resume_controller.wait(30)

    checkout = harness.application.checkout
    checkout.add_listener(block_controller)
    try:
        checkout.post_event(OpenPage(Page.SEARCH))
        harness.wait_until(controller_blocked.is_set, "the controller to block")
        harness.canvas.refresh_elements()
        position = harness.locate_button("Back")
        QTest.mouseClick(harness.canvas, Qt.MouseButton.LeftButton, pos=position)
        harness.canvas.grab()
        assert not harness.canvas.is_painted()
    finally:
        resume_controller.set()
    harness.wait_until(harness.canvas.is_painted, "the repaint")
    assert harness.displayed_state.page is Page.SALE
