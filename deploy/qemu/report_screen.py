"""For check-qemu: runs `kiosk run` with its real devices, and prints each new screen as a line.

A line is `PHASE X Y CLOCK TEXTS`. X and Y locate the next tap of a sale as fractions of the
window's size, or are dashes. The check sends that tap through the kernel.
"""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from unittest.mock import patch

from kiosk.app.bootstrap import Application
from kiosk.app.shop.host_clock import is_ntp_synchronized
from kiosk.cli.main import main
from kiosk.cli.run import open_kiosk_window
from kiosk.demo.ui_driver import UiDriver
from kiosk.domain.checkout import events
from kiosk.domain.checkout.state import Page, Priced, Rejected, Selecting, Sold
from kiosk.ui.toolkit.elements import TouchTarget
from kiosk.ui.window import KioskWindow

EVENTS_BY_PRIORITY = (
    lambda event: isinstance(event, events.SellProduct) and not event.line.unit.is_by_piece,
    lambda event: isinstance(event, events.ConfirmQuote),
    lambda event: isinstance(event, events.SelectProduct),
    lambda event: event in (events.OpenPage(Page.MENU), events.OpenPage(Page.SEARCH)),
    # Declines the basket that is on hold after a restart.
    lambda event: event == events.OpenPage(Page.SALE),
)


def locate_next_tap(window: KioskWindow) -> str:
    if isinstance(window.snapshot.state.phase, Selecting | Priced | Rejected):
        for is_match in EVENTS_BY_PRIORITY:
            for element in window.painted_elements:
                action = element.action if isinstance(element, TouchTarget) else None
                if action and any(map(is_match, action.arguments)):
                    point = window.map_to_widget(element.rect.qrect.center())
                    return f"{point.x() / window.width():.3f} {point.y() / window.height():.3f}"
    return "- -"


@contextmanager
def open_reporting_window(application: Application, is_windowed: bool) -> Iterator[KioskWindow]:
    previous_line = ""

    def print_screen() -> None:
        nonlocal previous_line
        phase = window.snapshot.state.phase
        is_recording = isinstance(phase, Sold) and phase.sale is None
        phase_name = "Recording" if is_recording else type(phase).__name__
        clock = "synchronised" if is_ntp_synchronized() else "unsynchronised"
        texts = UiDriver(window).get_texts()
        line = f"{phase_name} {locate_next_tap(window)} {clock} {texts}"
        if line != previous_line:
            print(previous_line := line, flush=True)

    with open_kiosk_window(application, is_windowed) as window:
        window.painted.connect(print_screen)
        yield window


sys.argv[1:] = ["run"]
with patch("kiosk.cli.run.open_kiosk_window", open_reporting_window):
    main()
