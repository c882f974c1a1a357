"""Layout and accessibility checks that apply to every screen at every resolution."""

import os
from functools import cache
from itertools import combinations
from pathlib import Path

import numpy as np
import pytest
import zxingcpp
from PySide6.QtCore import QRect, QRectF
from PySide6.QtGui import QColor, QImage

from kiosk.domain.language import Language
from kiosk.ui.theme import BACKGROUND
from kiosk.ui.toolkit.elements import Panel, Readout, Text, TouchTarget
from kiosk.ui.toolkit.geometry import Rect

SCREEN_SIZES = [(800, 480), (1280, 720), (1920, 1080), (480, 800), (720, 1280), (1080, 1920)]
LONG_NAME = "Organic heirloom Brandywine tomatoes on the vine, hand-grown"
LONG_NAME_ZH = "有机传家宝带藤大番茄" * 6
MIN_TARGET_SIZE = 44
SMALLEST_SIZES = [(800, 480), (480, 800)]
_SINGLE_PIXEL = QRect(0, 0, 1, 1)
_checked_sizes = SCREEN_SIZES


@pytest.fixture(
    params=[
        *((language, False) for language in Language),
        *(pytest.param((language, True), marks=pytest.mark.soak) for language in Language),
    ],
    ids=lambda param: f"{param[0]}-every-size" if param[1] else str(param[0]),
)
def language(request, monkeypatch):
    """Each language, which also selects the sizes that `assert_valid_layout` checks.

    Text has least room at the smallest sizes, so English adds two more and `soak` the rest.
    """
    language, is_full_matrix = request.param
    if not (is_full_matrix or os.environ.get("KIOSK_SCREENS")):
        larger_sizes = [(1280, 720), (1080, 1920)] if language is Language.ENGLISH else []
        monkeypatch.setitem(globals(), "_checked_sizes", SMALLEST_SIZES + larger_sizes)
    return language


def assert_valid_layout(canvas, screen_name):
    """Check `canvas` at each size, saving screenshots to the directory `KIOSK_SCREENS`, if set."""
    for width, height in _checked_sizes:
        canvas.resize(width, height)
        canvas.refresh_elements()
        if output_directory := os.environ.get("KIOSK_SCREENS"):
            canvas.grab().save(str(Path(output_directory) / f"{screen_name}-{width}x{height}.png"))
        canvas.grab(_SINGLE_PIXEL)  # Updates `painted_elements` at a fraction of the cost.
        screen = Rect(0, 0, width / canvas.scale_factor, height / canvas.scale_factor)
        violations = list(_find_violations(canvas.painted_elements, screen))
        assert violations == [], f"{screen_name} at {width}x{height}"
    canvas.resize(*SCREEN_SIZES[0])
    canvas.grab(_SINGLE_PIXEL)


def scan_barcodes(widget):
    """Return the sorted digit strings of the barcodes in a screenshot of `widget`."""
    return sorted(barcode.text for barcode in read_barcodes(widget))


def read_barcodes(widget):
    image = widget.grab().toImage().convertToFormat(QImage.Format.Format_Grayscale8)
    pixels = np.frombuffer(image.constBits(), np.uint8).reshape(image.height(), -1)
    return zxingcpp.read_barcodes(pixels)


def _find_violations(elements, screen):
    elements = _get_top_layer(elements, screen)
    for index, element in enumerate(elements):
        min_side = min(element.rect.w, element.rect.h)
        if not _is_inside(element.rect.qrect, screen) or min_side < 0:
            yield "outside the screen", element
        if isinstance(element, TouchTarget) and min_side < MIN_TARGET_SIZE:
            yield "touch target too small", element
        if isinstance(element, Readout) and element.horizontal_scale < 0.5:
            yield "readout too condensed", element
        if isinstance(element, Text) and element.text and _is_clipped(element):
            yield "text clipped", element
        if isinstance(element, Text | Readout):
            background = _find_background(element, elements[:index], screen)
            if not _is_inside(element.rect.qrect, background.rect):
                yield "text overflows its panel", element
            min_contrast = 3 if isinstance(element, Readout) else 4.5
            if _compute_contrast_ratio(element.color, background.fill) < min_contrast:
                yield "contrast too low", element

    text_bounds = [(_get_text_bounds(e), e) for e in elements if isinstance(e, Text) and e.text]
    target_bounds = [(e.rect.qrect, e) for e in elements if isinstance(e, TouchTarget)]
    for group in (text_bounds, target_bounds):
        for (first_bounds, first), (second_bounds, second) in combinations(group, 2):
            if first_bounds.adjusted(1, 1, -1, -1).intersects(second_bounds):
                yield "overlap", first, second


def _get_top_layer(elements, screen):
    """Return the elements above the last modal backdrop, or all of them if there is none."""
    for index, element in reversed(list(enumerate(elements))):
        if isinstance(element, TouchTarget) and element.rect == screen:
            return elements[index + 1 :]
    return elements


def _find_background(element, lower_elements, screen):
    center = element.rect.qrect.center()
    panels = (e for e in reversed(lower_elements) if isinstance(e, Panel) and e.fill)
    return next((p for p in panels if p.rect.qrect.contains(center)), Panel(screen, BACKGROUND))


def _is_clipped(text):
    return text.layout.is_elided or not _is_inside(_get_text_bounds(text), text.rect)


def _get_text_bounds(text):
    rect, width = text.rect, max(line.naturalTextWidth() for line in text.layout.lines)
    x = rect.x + (rect.w - width) * text.h_align
    y = rect.y + (rect.h - text.height) * text.v_align
    return QRectF(x, y, width, text.height)


def _is_inside(inner_bounds, outer_rect):
    return inner_bounds.isEmpty() or outer_rect.inset_by(-0.6).qrect.contains(inner_bounds)


@cache
def _compute_contrast_ratio(*colors):
    """Return the WCAG 2 contrast ratio of two colours."""
    min_luminance, max_luminance = sorted(map(_compute_luminance, colors))
    return (max_luminance + 0.05) / (min_luminance + 0.05)


def _compute_luminance(color):
    srgb = np.array(QColor(color).getRgbF()[:3])
    linear_rgb = np.where(srgb <= 0.04045, srgb / 12.92, ((srgb + 0.055) / 1.055) ** 2.4)
    return linear_rgb @ [0.2126, 0.7152, 0.0722]
