"""Drawing primitives: immutable, hashable values that paint themselves."""

import math
from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import groupby
from typing import NamedTuple

from PySide6.QtCore import QByteArray, QPointF, QRectF, Qt
from PySide6.QtGui import QBrush, QColor, QFontMetricsF, QImage, QPainter, QPen, QTransform
from PySide6.QtSvg import QSvgRenderer

from kiosk.ui import theme
from kiosk.ui.toolkit.geometry import Rect
from kiosk.ui.toolkit.text_layout import LINE_SPACING, TextLayout, fit_text, get_font, measure_width

# Alignments: the fraction of the free space that precedes the content.
START, CENTER, END = 0.0, 0.5, 1.0


@dataclass(frozen=True, slots=True)
class Panel:
    rect: Rect
    fill: str | None
    radius: float = theme.RADIUS
    border: str | None = None
    border_width: float = 1.5

    def render(self, painter: QPainter) -> None:
        pen = QPen(QColor(self.border), self.border_width) if self.border else Qt.PenStyle.NoPen
        painter.setPen(pen)
        painter.setBrush(QColor(self.fill) if self.fill else Qt.BrushStyle.NoBrush)
        outline = self.rect.inset_by(self.border_width / 2) if self.border else self.rect
        painter.drawRoundedRect(outline.qrect, self.radius, self.radius)


@dataclass(frozen=True, slots=True)
class Text:
    """Plain text, shrunk from `font_size` to fit `rect`. Markup is never interpreted."""

    rect: Rect
    text: str
    font_size: int
    color: str = theme.TEXT
    bold: bool = False
    h_align: float = START
    v_align: float = CENTER

    @property
    def layout(self) -> TextLayout:
        return fit_text(self.text, self.rect.w, self.rect.h, self.font_size, self.bold)

    @property
    def height(self) -> float:
        return len(self.layout.lines) * self.layout.font_size * LINE_SPACING

    def render(self, painter: QPainter) -> None:
        layout, rect = self.layout, self.rect
        painter.setPen(QColor(self.color))
        baseline = rect.y + (rect.h - self.height) * self.v_align + layout.font_size * 0.96
        for line in layout.lines:
            x = rect.x + (rect.w - line.naturalTextWidth()) * self.h_align
            line.draw(painter, QPointF(x, baseline - line.ascent()))
            baseline += layout.font_size * LINE_SPACING


class _TextRun(NamedTuple):
    text: str
    font_size: int
    advance: float


@dataclass(frozen=True, slots=True)
class Readout:
    """A number with fixed-pitch digits as tall as `rect`, condensed if it is too wide."""

    rect: Rect
    text: str
    color: str
    prefix: str = ""
    suffix: str = ""
    h_align: float = START

    @property
    def horizontal_scale(self) -> float:
        return min(1.0, self.rect.w / sum(run.advance for run in self._build_runs()))

    def _build_runs(self) -> list[_TextRun]:
        font_size = math.ceil(100 * self.rect.h / QFontMetricsF(get_font(100, True)).capHeight())
        affix_size = round(font_size * 0.4)
        digit_pitch = 0.94 * measure_width("0", font_size, True)
        runs = []
        if self.prefix:
            advance = measure_width(self.prefix, affix_size, True) + 6
            runs.append(_TextRun(self.prefix, affix_size, advance))
        for char in self.text:
            advance = digit_pitch if char.isdigit() else measure_width(char, font_size, True)
            runs.append(_TextRun(char, font_size, advance))
        if self.suffix:
            advance = measure_width(self.suffix, affix_size, True) + 10
            runs.append(_TextRun(self.suffix, affix_size, advance))
        return runs

    def render(self, painter: QPainter) -> None:
        runs, horizontal_scale = self._build_runs(), self.horizontal_scale
        width = sum(run.advance for run in runs) * horizontal_scale
        painter.save()
        painter.translate(self.rect.x + (self.rect.w - width) * self.h_align, self.rect.bottom)
        painter.scale(horizontal_scale, 1)
        painter.setPen(QColor(self.color))
        for text, font_size, advance in runs:
            painter.setFont(get_font(font_size, True))
            painter.drawText(QPointF((advance - measure_width(text, font_size, True)) / 2, 0), text)
            painter.translate(advance, 0)
        painter.restore()


@dataclass(frozen=True, slots=True)
class SvgImage:
    """Trusted SVG markup, scaled to fit `rect` with its aspect ratio preserved."""

    rect: Rect
    svg: str

    def render(self, painter: QPainter) -> None:
        _get_svg_renderer(self.svg).render(painter, self.rect.qrect)


@lru_cache(maxsize=256)
def _get_svg_renderer(svg: str) -> QSvgRenderer:
    renderer = QSvgRenderer(QByteArray(svg.encode()))
    renderer.setAspectRatioMode(Qt.AspectRatioMode.KeepAspectRatio)
    return renderer


@dataclass(frozen=True, slots=True)
class RasterImage:
    """`image` scaled to `image_rect` and clipped to `rect`."""

    rect: Rect
    image_rect: Rect
    image: QImage = field(compare=False)
    cache_key: int
    """`image.cacheKey()`, which is compared instead of the pixels."""
    radius: float = 0

    def render(self, painter: QPainter) -> None:
        brush, image_rect = QBrush(self.image), self.image_rect
        transform = QTransform.fromTranslate(image_rect.x, image_rect.y)
        brush.setTransform(
            transform.scale(image_rect.w / self.image.width(), image_rect.h / self.image.height())
        )
        painter.setPen(Qt.PenStyle.NoPen)
        painter.setBrush(brush)
        # A texture brush tiles, so without the inset the opposite edge would bleed in.
        visible_rect = self.rect.qrect.intersected(image_rect.inset_by(0.75).qrect)
        painter.drawRoundedRect(visible_rect, self.radius, self.radius)


@dataclass(frozen=True, slots=True)
class Barcode:
    rect: Rect
    modules: tuple[bool, ...]

    def render(self, painter: QPainter) -> None:
        _paint_modules(painter, self.rect, (self.modules,), is_square=False)


@dataclass(frozen=True, slots=True)
class QrCode:
    rect: Rect
    rows: tuple[tuple[bool, ...], ...]

    def render(self, painter: QPainter) -> None:
        _paint_modules(painter, self.rect, self.rows, is_square=True)


def _paint_modules(
    painter: QPainter, rect: Rect, rows: tuple[tuple[bool, ...], ...], is_square: bool
) -> None:
    """Make each module a whole number of device pixels, because a scanner decodes their widths."""
    transform = painter.deviceTransform()
    scale = math.hypot(transform.m11(), transform.m12())
    width_px = min(rect.w, rect.h) * scale if is_square else rect.w * scale
    module_px = max(int(width_px + 0.5) // len(rows[0]), 1)
    width = module_px / scale
    height = width if is_square else round(rect.h * scale) / scale
    box = rect.center_box(width * len(rows[0]), height * len(rows))
    origin = transform.inverted()[0].map(QPointF(transform.map(QPointF(box.x, box.y)).toPoint()))
    painter.save()
    painter.setRenderHint(QPainter.RenderHint.Antialiasing, False)
    for row_index, row in enumerate(rows):
        x, y = origin.x(), origin.y() + row_index * height
        for is_black, run in groupby(row):
            run_rect = QRectF(x, y, width * len(list(run)), height)
            painter.fillRect(run_rect, Qt.GlobalColor.black if is_black else Qt.GlobalColor.white)
            x = run_rect.right()
    painter.restore()


class Action:
    """A function with bound arguments. Unlike a closure or `partial`, it compares by value."""

    def __init__(self, function: Callable[..., object], *arguments: Hashable) -> None:
        self.function, self.arguments = function, arguments

    def __call__(self) -> None:
        self.function(*self.arguments)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Action) and vars(self) == vars(other)

    def __hash__(self) -> int:
        return hash((self.function, self.arguments))


@dataclass(frozen=True, slots=True)
class TouchTarget:
    """An invisible tappable area. If `action` is None, it only blocks the targets below it."""

    rect: Rect
    name: str
    action: Action | None
    is_repeatable: bool = False
    """Exempts the target from double-tap suppression, as a keyboard key needs."""

    def render(self, painter: QPainter) -> None:
        pass


Element = Panel | Text | Readout | SvgImage | RasterImage | Barcode | QrCode | TouchTarget
Elements = Iterator[Element]
