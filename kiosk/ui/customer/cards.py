"""Components shared by several screens: barcode and camera preview."""

from functools import lru_cache

from kiosk.domain.recognition import HAND, NOT_PRODUCE
from kiosk.domain.sale import Line
from kiosk.labels.barcode import build_barcode
from kiosk.ui import theme
from kiosk.ui.toolkit.elements import (
    CENTER,
    END,
    Barcode,
    Elements,
    Panel,
    Text,
)
from kiosk.ui.toolkit.geometry import Rect
from kiosk.ui.toolkit.images import build_kind_icon, build_raster_image
from kiosk.ui.toolkit.widgets import build_icon
from kiosk.ui.view_model import ViewModel

_MAX_BOX_COUNT = 12
_MAX_CROP_RATIO = 1.45
"""Scaled image area over visible area, above which the preview is letterboxed, not cropped."""

_build_cached_barcode = lru_cache(maxsize=64)(build_barcode)


def build_barcode_image(view: ViewModel, rect: Rect, line: Line) -> Elements:
    """Show the barcode of `line`, if the layout defines one. `rect` needs a white background."""
    if barcode := _build_cached_barcode(line, view.state.config.pricing.barcode_layout):
        digits_rect, bars_rect = rect.split_bottom(18, gap=1)
        yield Barcode(bars_rect, barcode.modules)
        yield Text(digits_rect, barcode.digits, 15, h_align=CENTER, v_align=END)


def build_camera_preview(view: ViewModel, rect: Rect, show_boxes: bool = True) -> Elements:
    image = view.live_image
    if image is None:
        yield Panel(rect, theme.BORDER)
        yield build_icon(rect, "camera", theme.MUTED, 48)
        return
    yield Panel(rect, theme.DARK_SURFACE_RAISED)
    preview = build_raster_image(rect.inset_by(-1), image, theme.RADIUS)
    if preview.image_rect.w * preview.image_rect.h > _MAX_CROP_RATIO * rect.w * rect.h:
        preview = build_raster_image(rect, image, letterbox=True)
    yield preview

    recognition = view.state.item.recognition
    boxes = recognition.boxes[:_MAX_BOX_COUNT] if recognition and show_boxes else ()
    has_multiple_kinds = len({box.kind for box in boxes}) > 1
    image_rect = preview.image_rect
    scale = image_rect.w / image.width()
    for box in boxes:
        left, top, right, bottom = (coordinate * scale for coordinate in box.xyxy)
        box_rect = Rect(image_rect.x + left, image_rect.y + top, right - left, bottom - top)
        overlap = box_rect.qrect.intersected(rect.inset_by(4).qrect)
        outline = Rect(overlap.x(), overlap.y(), overlap.width(), overlap.height())
        if box.kind in (HAND, NOT_PRODUCE) or min(outline.w, outline.h) < 8:
            continue
        yield Panel(outline, None, 10, theme.DARK_SURFACE, 4.5)
        yield Panel(outline.inset_by(1), None, 9, theme.ACCENT, 2.5)
        if has_multiple_kinds and min(outline.w, outline.h) > 56:
            icon_rect = Rect(outline.x + 5, outline.y + 5, 28, 28)
            yield Panel(icon_rect, theme.WHITE, 14)
            yield from build_kind_icon(icon_rect.inset_by(4), box.kind)
