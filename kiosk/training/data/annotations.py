"""Labelled images and their object annotations."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from kiosk.vision.images import FloatArray

_ANGLES = np.linspace(0, 2 * np.pi, 16, endpoint=False)
_UNIT_CIRCLE = np.stack([np.cos(_ANGLES), np.sin(_ANGLES)], axis=1)


@dataclass(frozen=True)
class ObjectAnnotation:
    """One labelled object, stored as a polygon so that its box stays tight under rotation."""

    kind: str
    polygon: FloatArray
    """Vertices in pixels, with shape (vertex_count, 2)."""
    is_segmented: bool = False
    """True if `polygon` follows the object's contour, False if it is inscribed in a box."""

    @classmethod
    def from_box(cls, kind: str, x1: float, y1: float, x2: float, y2: float) -> "ObjectAnnotation":
        """Return an annotation whose polygon is the ellipse inscribed in the box."""
        ellipse = (_UNIT_CIRCLE + 1) / 2 * (x2 - x1, y2 - y1) + (x1, y1)
        return cls(kind, ellipse.astype(np.float32))

    @property
    def xyxy(self) -> FloatArray:
        return np.concatenate([self.polygon.min(axis=0), self.polygon.max(axis=0)])


@dataclass(frozen=True)
class LabeledImage:
    path: Path
    source: str
    kinds: frozenset[str]
    objects: tuple[ObjectAnnotation, ...] = ()
    """Empty if the only label is the name of the image's class directory."""
