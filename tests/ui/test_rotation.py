"""`screen.rotation`: the picture and the touch input rotate together."""

import pytest
from PySide6.QtCore import QPoint, Qt
from PySide6.QtGui import QImage, QTransform
from PySide6.QtTest import QTest

from kiosk.demo.ui_driver import UiDriver
from kiosk.ui.toolkit.canvas import Canvas
from kiosk.ui.toolkit.elements import Action, Barcode
from kiosk.ui.toolkit.geometry import Rect
from kiosk.ui.toolkit.widgets import build_button


def grab_displayed_image(canvas):
    """Read the backing store, which `QWidget.grab` would bypass by painting everything again."""
    image = canvas.screen().grabWindow(canvas.winId()).toImage()
    return image.convertToFormat(QImage.Format.Format_RGB32)


def tap_counter_button(degrees, size, position):
    """Tap `position` on a canvas with a button at its top left; return the taps and picture."""
    taps = []

    def record_tap():
        taps.append(True)

    def build_screen(screen):
        yield from build_button(Rect(10, 10, 120, 60), f"Tap {len(taps)}", Action(record_tap))
        yield Barcode(Rect(screen.w - 210, screen.h - 90, 200, 80), (True, False, True, True) * 9)

    canvas = Canvas(build_screen)
    canvas.set_rotation(degrees)
    canvas.resize(*size)
    canvas.show()
    driver = UiDriver(canvas)
    assert driver.locate_button("Tap 0") == position
    QTest.mouseClick(canvas, Qt.MouseButton.LeftButton, pos=position)
    driver.wait_until(canvas.is_painted, "the repaint")
    image = grab_displayed_image(canvas)
    canvas.hide()
    return len(taps), image


@pytest.mark.parametrize(
    ("degrees", "size", "position"),
    [(90, (480, 800), (440, 70)), (180, (800, 480), (730, 440)), (270, (480, 800), (40, 730))],
)
def test_rotation_applies_to_picture_and_taps(qapp, degrees, size, position):
    _, upright_image = tap_counter_button(0, (800, 480), QPoint(70, 40))

    tap_count, image = tap_counter_button(degrees, size, QPoint(*position))

    assert tap_count == 1
    assert image.size().toTuple() == size
    assert image == upright_image.transformed(QTransform().rotate(degrees))
