"""A widget that paints elements at any resolution and hit-tests taps against the last paint."""

from collections.abc import Callable

from PySide6.QtCore import QPoint, QPointF, QRect, QRectF, Qt, Signal
from PySide6.QtGui import (
    QColor,
    QImage,
    QMouseEvent,
    QPainter,
    QPaintEvent,
    QResizeEvent,
    QTransform,
)
from PySide6.QtWidgets import QWidget

from kiosk.ui import theme
from kiosk.ui.toolkit.elements import Element, Elements, Panel, TouchTarget
from kiosk.ui.toolkit.geometry import Rect

DOUBLE_TAP_MS = 400
_DOUBLE_TAP_DISTANCE = 40
_TOUCH_SLOP = 16
_REPAINT_MARGIN = 20  # Commas, accents and descenders extend beyond an element's rectangle.


class Canvas(QWidget):
    painted = Signal()
    tapped = Signal()
    _refresh_requested = Signal()

    def __init__(
        self, build_elements: Callable[[Rect], Elements], min_size: tuple[int, int] = (800, 480)
    ) -> None:
        """`min_size` is the smallest area that `build_elements` supports, in either orientation."""
        super().__init__()
        self._build_elements, self._min_size = build_elements, min_size
        self._elements: list[Element] = []
        self.painted_elements: list[Element] = []
        """The elements of the last paint. Only these accept taps."""
        self._pressed_target: TouchTarget | None = None
        self._last_tap: tuple[int, QPointF] | None = None
        self._is_refresh_pending = False
        self._rotation_degrees = 0
        self._refresh_requested.connect(self.refresh_elements, Qt.ConnectionType.QueuedConnection)
        self.setAttribute(Qt.WidgetAttribute.WA_OpaquePaintEvent)

    @property
    def scale_factor(self) -> float:
        """Pixels per design unit."""
        short_side, long_side = sorted((self.width(), self.height()))
        return max(min(long_side / max(self._min_size), short_side / min(self._min_size)), 0.01)

    def set_rotation(self, degrees: int) -> None:
        """Rotate the picture and the touch input clockwise by `degrees`, a multiple of 90.

        The compositor cannot do it: cage 0.1 has no output management, and no version of cage
        rotates touch input with the output.
        """
        if degrees != self._rotation_degrees:
            self._rotation_degrees = degrees
            self.schedule_refresh()
            self.update()

    def map_to_design(self, widget_point: QPointF) -> QPointF:
        return self._get_rotation().inverted()[0].map(widget_point) / self.scale_factor

    def map_to_widget(self, design_point: QPointF) -> QPoint:
        return self._get_rotation().map(design_point * self.scale_factor).toPoint()

    def schedule_refresh(self) -> None:
        """Queue `refresh_elements`. Thread-safe; calls are coalesced until it runs."""
        if not self._is_refresh_pending:
            self._is_refresh_pending = True
            self._refresh_requested.emit()

    def refresh_elements(self) -> None:
        """Rebuild the elements, and schedule a repaint of those that changed."""
        # Cleared before the model is read, so that a concurrent change queues another refresh.
        self._is_refresh_pending = False
        self._update_model()
        previous_elements = set(self._elements)
        size = self._map_to_upright(self.rect()).size()
        bounds = Rect(0, 0, size.width() / self.scale_factor, size.height() / self.scale_factor)
        self._elements = list(self._build_elements(bounds))
        for element in previous_elements.symmetric_difference(self._elements):
            self._invalidate_rect(element.rect)

    def is_painted(self) -> bool:
        """Return whether no refresh or repaint is pending."""
        return self.painted_elements == self._elements and not self._is_refresh_pending

    def find_target_at(self, point: QPointF) -> TouchTarget | None:
        """Return the topmost painted target that contains `point`, in design units."""
        x, y = point.x(), point.y()
        for element in reversed(self.painted_elements):
            if isinstance(element, TouchTarget) and element.rect.contains_point(x, y):
                return element
        return None

    def resizeEvent(self, event: QResizeEvent) -> None:
        self.refresh_elements()

    def paintEvent(self, event: QPaintEvent) -> None:
        upright_rect = self._map_to_upright(event.rect())
        with QPainter(self) as painter:
            if self._rotation_degrees:
                painter.setTransform(self._get_rotation())
                painter.drawImage(upright_rect.topLeft(), self._render_image(upright_rect))
            else:
                self._render_elements(painter, upright_rect)
        self.painted_elements = self._elements
        self.painted.emit()

    def mousePressEvent(self, event: QMouseEvent) -> None:
        point = self.map_to_design(event.position())
        target = self.find_target_at(point)
        if not (target and target.action):
            return
        if target.is_repeatable or not self._is_double_tap(event, point):
            self._pressed_target = target
            self._invalidate_rect(target.rect)

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        target, self._pressed_target = self._pressed_target, None
        if not (target and target.action):
            return
        self._invalidate_rect(target.rect)
        point = self.map_to_design(event.position())
        is_inside = target.rect.inset_by(-_TOUCH_SLOP).contains_point(point.x(), point.y())
        if is_inside and target in self._elements:
            self._last_tap = event.timestamp(), point
            target.action()
            self.tapped.emit()
            self.refresh_elements()

    def _update_model(self) -> None:
        """Hook that runs before each rebuild, so that `build_elements` needs no side effects."""

    def _get_rotation(self) -> QTransform:
        """Return the transform from upright pixels to widget pixels."""
        width, height = self.width(), self.height()
        origins = {0: (0, 0), 90: (width, 0), 180: (width, height), 270: (0, height)}
        degrees = self._rotation_degrees
        return QTransform.fromTranslate(*origins[degrees]).rotate(degrees)

    def _map_to_upright(self, widget_rect: QRect) -> QRect:
        return self._get_rotation().inverted()[0].mapRect(QRectF(widget_rect)).toRect()

    def _render_elements(self, painter: QPainter, upright_rect: QRect) -> None:
        scale = self.scale_factor
        dirty_rect = QTransform.fromScale(1 / scale, 1 / scale).mapRect(QRectF(upright_rect))
        painter.fillRect(upright_rect, QColor(theme.BACKGROUND))
        hints = QPainter.RenderHint
        painter.setRenderHints(hints.Antialiasing | hints.SmoothPixmapTransform)
        painter.scale(scale, scale)
        for element in self._elements:
            if dirty_rect.intersects(element.rect.inset_by(-_REPAINT_MARGIN).qrect):
                element.render(painter)
        if self._pressed_target in self._elements:
            Panel(self._pressed_target.rect, theme.PRESSED_OVERLAY, radius=12).render(painter)

    def _render_image(self, upright_rect: QRect) -> QImage:
        """Render upright, so that text and barcodes are aligned to pixels as without rotation."""
        pixel_ratio = self.devicePixelRatio()
        image = QImage(upright_rect.size() * pixel_ratio, QImage.Format.Format_RGB32)
        image.setDevicePixelRatio(pixel_ratio)
        with QPainter(image) as painter:
            painter.translate(-upright_rect.topLeft())
            self._render_elements(painter, upright_rect)
        return image

    def _invalidate_rect(self, rect: Rect) -> None:
        pixel_rect = QRectF(*(v * self.scale_factor for v in rect.inset_by(-_REPAINT_MARGIN)))
        self.update(self._get_rotation().mapRect(pixel_rect).toAlignedRect())

    def _is_double_tap(self, event: QMouseEvent, point: QPointF) -> bool:
        """Detect the second press of a double tap, which would hit a button on the next screen."""
        if self._last_tap is None:
            return False
        last_timestamp_ms, last_point = self._last_tap
        is_recent = 0 <= event.timestamp() - last_timestamp_ms < DOUBLE_TAP_MS
        return is_recent and (point - last_point).manhattanLength() < _DOUBLE_TAP_DISTANCE
