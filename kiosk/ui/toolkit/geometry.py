"""Rectangles in design units. The shorter side of a screen is 480 design units."""

from typing import NamedTuple

from PySide6.QtCore import QRectF

DEFAULT_GAP = 10


class Rect(NamedTuple):
    """Each `split_<side>` method returns the strip on that side, then the remainder."""

    x: float
    y: float
    w: float
    h: float

    @property
    def right(self) -> float:
        return self.x + self.w

    @property
    def bottom(self) -> float:
        return self.y + self.h

    @property
    def is_vertical(self) -> bool:
        return self.h > self.w

    @property
    def qrect(self) -> QRectF:
        return QRectF(*self)

    def contains_point(self, x: float, y: float) -> bool:
        return self.x <= x <= self.right and self.y <= y <= self.bottom

    def inset_by(self, dx: float, dy: float | None = None) -> "Rect":
        """Move each edge inwards, or outwards for a negative value. `dy` defaults to `dx`."""
        dy = dx if dy is None else dy
        return Rect(self.x + dx, self.y + dy, self.w - 2 * dx, self.h - 2 * dy)

    def center_box(self, width: float, height: float | None = None) -> "Rect":
        """Return a rectangle of that size with the same centre. `height` defaults to `width`."""
        height = width if height is None else height
        return self.inset_by((self.w - width) / 2, (self.h - height) / 2)

    def split_top(self, height: float, gap: float = DEFAULT_GAP) -> tuple["Rect", "Rect"]:
        remainder = self._replace(y=self.y + height + gap, h=self.h - height - gap)
        return self._replace(h=height), remainder

    def split_bottom(self, height: float, gap: float = DEFAULT_GAP) -> tuple["Rect", "Rect"]:
        remainder = self._replace(h=self.h - height - gap)
        return self._replace(y=self.bottom - height, h=height), remainder

    def split_left(self, width: float, gap: float = DEFAULT_GAP) -> tuple["Rect", "Rect"]:
        remainder = self._replace(x=self.x + width + gap, w=self.w - width - gap)
        return self._replace(w=width), remainder

    def split_right(self, width: float, gap: float = DEFAULT_GAP) -> tuple["Rect", "Rect"]:
        remainder = self._replace(w=self.w - width - gap)
        return self._replace(x=self.right - width, w=width), remainder

    def split_grid(
        self, column_count: int, row_count: int = 1, gap: float = DEFAULT_GAP
    ) -> list["Rect"]:
        """Return equally sized cells in row-major order."""
        x_pitch, y_pitch = (self.w + gap) / column_count, (self.h + gap) / row_count
        return [
            Rect(self.x + column * x_pitch, self.y + row * y_pitch, x_pitch - gap, y_pitch - gap)
            for row in range(row_count)
            for column in range(column_count)
        ]
