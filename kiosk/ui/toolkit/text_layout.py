"""Fits plain text into a box by wrapping, then shrinking, then breaking words, then eliding."""

import re
from dataclasses import dataclass
from functools import cache, lru_cache

from PySide6.QtCore import Qt
from PySide6.QtGui import QFont, QFontMetricsF, QTextLayout, QTextLine, QTextOption

from kiosk.ui import theme

MIN_FONT_SIZE = 11
LINE_SPACING = 1.2

# Few distinct sizes: each one creates a font engine, and a long name tries them all.
_FALLBACK_FONT_SIZES = (26, 22, 19, 17, 15, 13, 12, MIN_FONT_SIZE)
_CONTROL_CHARACTERS = re.compile("[\x00-\x1f\u2028\u2029]")
_WRAP_MODES = (QTextOption.WrapMode.WordWrap, QTextOption.WrapMode.WrapAtWordBoundaryOrAnywhere)


@dataclass(frozen=True, slots=True)
class TextLayout:
    qt_layout: QTextLayout
    """Owns `lines`, which are invalid once it is destroyed."""
    lines: tuple[QTextLine, ...]
    font_size: int
    is_elided: bool = False


@cache
def get_font(font_size: int, bold: bool) -> QFont:
    font = QFont(list(theme.FONT_FAMILIES))
    font.setPixelSize(font_size)
    font.setWeight(QFont.Weight.DemiBold if bold else QFont.Weight.Normal)
    # Unhinted text scales linearly, so a layout that fits at one resolution fits at all.
    font.setHintingPreference(QFont.HintingPreference.PreferNoHinting)
    return font


@lru_cache(maxsize=1024)
def measure_width(text: str, font_size: int, bold: bool) -> float:
    return QFontMetricsF(get_font(font_size, bold)).horizontalAdvance(text)


@lru_cache(maxsize=1024)
def fit_text(text: str, width: float, height: float, max_font_size: int, bold: bool) -> TextLayout:
    """Lay out `text` at the largest font size that fits `width` and `height`."""
    text = _CONTROL_CHARACTERS.sub(" ", text)
    font_sizes = [max_font_size, *(size for size in _FALLBACK_FONT_SIZES if size < max_font_size)]
    for wrap_mode in _WRAP_MODES:
        for font_size in font_sizes:
            layout = _wrap_text(text, width, font_size, bold, wrap_mode)
            fits_width = all(line.naturalTextWidth() <= width + 0.5 for line in layout.lines)
            if fits_width and len(layout.lines) * font_size * LINE_SPACING <= height + 0.5:
                return layout

    line_count = min(max(int(height / (MIN_FONT_SIZE * LINE_SPACING)), 1), len(layout.lines))
    last_line_start = layout.lines[line_count - 1].textStart()
    last_line = QFontMetricsF(get_font(MIN_FONT_SIZE, bold)).elidedText(
        text[last_line_start:], Qt.TextElideMode.ElideRight, width
    )
    elided_text = text[:last_line_start] + last_line
    layout = _wrap_text(elided_text, width, MIN_FONT_SIZE, bold, _WRAP_MODES[-1])
    return TextLayout(layout.qt_layout, layout.lines[:line_count], MIN_FONT_SIZE, is_elided=True)


def _wrap_text(
    text: str, width: float, font_size: int, bold: bool, wrap_mode: QTextOption.WrapMode
) -> TextLayout:
    qt_layout, option = QTextLayout(text, get_font(font_size, bold)), QTextOption()
    option.setWrapMode(wrap_mode)
    qt_layout.setTextOption(option)
    qt_layout.setCacheEnabled(True)
    qt_layout.beginLayout()
    lines = []
    while (line := qt_layout.createLine()).isValid():
        line.setLineWidth(width)
        lines.append(line)
    qt_layout.endLayout()
    return TextLayout(qt_layout, tuple(lines), font_size)
