"""Dragging the platter region on the camera's live picture."""

from dataclasses import astuple
from functools import partial
from itertools import product

from PySide6.QtGui import QImage

from kiosk.domain.weighing.calibration import MIN_REGION_PERCENT, Region
from kiosk.i18n import setup, staff
from kiosk.ui import theme
from kiosk.ui.setup.navigator import LiveScreen, SetupNavigator
from kiosk.ui.toolkit.elements import CENTER, Action, Elements, Panel, Text
from kiosk.ui.toolkit.geometry import Rect
from kiosk.ui.toolkit.images import build_raster_image, convert_to_qimage
from kiosk.ui.toolkit.widgets import PRIMARY, build_button, build_card, build_heading, split_heading

_HANDLE_SIZE = 32


class RegionScreen(LiveScreen[QImage]):
    """A press on the picture takes the nearest corner of the region, and a drag moves it."""

    def __init__(self, navigator: SetupNavigator, region: Region) -> None:
        super().__init__(navigator, lambda: convert_to_qimage(navigator.service.capture_image()))
        self._region = region
        self._image_rect: Rect | None = None
        self._dragged_corner: tuple[bool, bool] | None = None
        """Whether the corner is on the right, and whether it is at the bottom."""

    def __call__(self, view: None, screen: Rect) -> Elements:
        navigator, translate = self.navigator, self.navigator.translator.translate
        heading_row, body = split_heading(screen)
        yield from build_heading(heading_row, translate(setup.CAMERA), navigator.back_action)
        side_rect, picture_rect = (
            body.split_bottom(200) if screen.is_vertical else body.split_right(220)
        )
        save_rect, hint_rect = side_rect.split_bottom(64)
        yield Text(hint_rect, translate(setup.DRAG_CORNERS), 20)
        action = Action(self._save_region) if self.value else None
        yield from build_button(save_rect, translate(staff.SAVE), action, PRIMARY, font_size=22)
        if self.value is None:
            yield build_card(picture_rect)
            message = self.error_message or translate(staff.BUSY)
            yield Text(picture_rect.inset_by(20), message, 20, theme.MUTED, h_align=CENTER)
            return
        picture_rect = picture_rect.inset_by(_HANDLE_SIZE / 2)
        yield (image := build_raster_image(picture_rect, self.value, letterbox=True))
        self._image_rect = image.image_rect
        yield from self._build_region(image.image_rect)

    def start_drag(self, x: float, y: float) -> None:
        self.cancel_drag()
        if self._image_rect and self._image_rect.inset_by(-_HANDLE_SIZE / 2).contains_point(x, y):
            center = self._get_region_rect(self._image_rect).qrect.center()
            self._dragged_corner = x > center.x(), y > center.y()
            self.continue_drag(x, y)

    def cancel_drag(self) -> None:
        self._dragged_corner = None

    def continue_drag(self, x: float, y: float) -> None:
        if not (self._dragged_corner and (rect := self._image_rect)):
            return
        left, top, right, bottom = astuple(self._region)
        is_right, is_bottom = self._dragged_corner
        left, right = _move_edge(left, right, is_right, (x - rect.x) / rect.w)
        top, bottom = _move_edge(top, bottom, is_bottom, (y - rect.y) / rect.h)
        self._region = Region(left, top, right, bottom)

    def _get_region_rect(self, image_rect: Rect) -> Rect:
        left, top, right, bottom = self._region.to_pixels(round(image_rect.w), round(image_rect.h))
        return Rect(image_rect.x + left, image_rect.y + top, right - left, bottom - top)

    def _build_region(self, image_rect: Rect) -> Elements:
        rect = self._get_region_rect(image_rect)
        for outside_rect in (
            image_rect._replace(h=rect.y - image_rect.y),
            image_rect._replace(y=rect.bottom, h=image_rect.bottom - rect.bottom),
            rect._replace(x=image_rect.x, w=rect.x - image_rect.x),
            rect._replace(x=rect.right, w=image_rect.right - rect.right),
        ):
            if min(outside_rect.w, outside_rect.h) > 0:
                yield Panel(outside_rect, theme.MODAL_BACKDROP, 0)
        yield Panel(rect, None, 0, theme.ACCENT, 3)
        for x, y in product((rect.x, rect.right), (rect.y, rect.bottom)):
            handle_rect = Rect(x, y, 0, 0).center_box(_HANDLE_SIZE)
            yield Panel(handle_rect, theme.ACCENT, _HANDLE_SIZE / 2, theme.DARK_SURFACE, 3)

    def _save_region(self) -> None:
        self.navigator.save_and_continue(partial(self.navigator.service.save_region, self._region))


def _move_edge(start: float, end: float, is_end: bool, fraction: float) -> tuple[float, float]:
    """Move one edge to `fraction` of the picture, keeping the edges `MIN_REGION_PERCENT` apart."""
    percent = min(max(round(100 * fraction), 0), 100)
    start, end = round(start), round(end)
    if is_end:
        return start, max(percent, start + MIN_REGION_PERCENT)
    return min(percent, end - MIN_REGION_PERCENT), end
