"""Draws text and barcodes on a 1-bit image, in units that do not depend on the resolution."""

import re
from functools import cache
from typing import Literal

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from kiosk.labels.barcode import Barcode

Font = ImageFont.FreeTypeFont | ImageFont.ImageFont

LEFT, CENTER, RIGHT = 3, 50, 97
_CJK_PATTERN = re.compile("[\u2e80-\u9fff\uac00-\ud7af\uff00-\uffef]")
_WRAP_TOKEN_PATTERN = re.compile(r"[^\s\u2e80-\u9fff]{1,20}\s*|\S\s*")
_SIMPLIFIED_CHINESE_FACE_INDEX = 2


class LabelCanvas:
    """Coordinates and font sizes are percentages of the width.

    With `height_px`, y coordinates are scaled so that `height` fills it, and text shrinks to fit.
    """

    def __init__(self, width_px: int, height: float, height_px: int | None = None) -> None:
        self._px_per_unit = width_px / 100
        self._y_px_per_unit = height_px / height if height_px else self._px_per_unit
        self.image = Image.new("1", (width_px, round(height * self._y_px_per_unit)), 1)
        self._draw = ImageDraw.Draw(self.image)

    def convert_to_pixels(self, *box: float) -> tuple[float, float, float, float]:
        """Convert `box`, which is left, top, right and bottom."""
        (left, top, right, bottom), x_scale, y_scale = box, self._px_per_unit, self._y_px_per_unit
        return left * x_scale, top * y_scale, right * x_scale, bottom * y_scale

    def draw_separator(self, y: float) -> None:
        box = self.convert_to_pixels(LEFT, y, RIGHT, y + 0.3)
        self._draw.rectangle(list(map(round, box)), fill=0)

    def draw_barcode(self, barcode: Barcode, top: float, bottom: float) -> None:
        """Draw each module a whole number of pixels wide, because scanners decode bar widths."""
        row = ~np.repeat(barcode.modules, self.image.width // len(barcode.modules))
        bars = Image.fromarray(np.tile(row, (round((bottom - top) * self._y_px_per_unit), 1)))
        left_px = (self.image.width - bars.width) // 2
        self.image.paste(bars, (left_px, round(top * self._y_px_per_unit)))

    def draw_text(
        self,
        text: str,
        *box: float,
        size: float,
        bold: bool = False,
        h_align: Literal["left", "center", "right"] = "left",
    ) -> None:
        """Wrap `text`, reducing `size` until it fits `box` (left, top, right, bottom)."""
        left, top, right, bottom = self.convert_to_pixels(*box)
        for size_px in range(round(size * self._px_per_unit), 5, -1):
            font = _load_font(size_px, bold, has_cjk=bool(_CJK_PATTERN.search(text)))
            line_height = size_px * 1.2
            lines = _wrap_text(text, font, right - left)
            is_within_width = all(font.getlength(line) <= right - left for line in lines)
            if is_within_width and len(lines) * line_height <= bottom - top + 1:
                break
        x, anchor = {
            "left": (left, "ls"),
            "center": ((left + right) / 2, "ms"),
            "right": (right, "rs"),
        }[h_align]
        baseline = (top + bottom - len(lines) * line_height) / 2 + 0.96 * size_px
        for index, line in enumerate(lines):
            y = baseline + index * line_height
            self._draw.text((x, y), line, fill=0, font=font, anchor=anchor)


def _wrap_text(text: str, font: Font, max_width_px: float) -> list[str]:
    lines = [""]
    for token in _WRAP_TOKEN_PATTERN.findall(" ".join(text.split())):
        if lines[-1] and font.getlength((lines[-1] + token).rstrip()) > max_width_px:
            lines.append("")
        lines[-1] += token
    return [line.rstrip() for line in lines]


@cache
def _load_font(size_px: int, bold: bool, has_cjk: bool) -> Font:
    weight = "Bold" if bold else "Regular"
    faces = [(f"NotoSansCJK-{weight}.ttc", _SIMPLIFIED_CHINESE_FACE_INDEX)] if has_cjk else []
    faces += [(f"Inter-{weight}.otf", 0), ("DejaVuSans-Bold.ttf" if bold else "DejaVuSans.ttf", 0)]
    for file_name, face_index in faces:
        if path := _find_font_path(file_name):
            return ImageFont.truetype(path, size_px, face_index)
    return ImageFont.load_default(size_px)


@cache
def _find_font_path(file_name: str) -> str | None:
    """Resolve `file_name` once: Pillow scans the system font directories on every lookup."""
    try:
        return str(ImageFont.truetype(file_name).path)
    except OSError:
        return None
