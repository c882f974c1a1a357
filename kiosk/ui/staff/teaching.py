"""The screen that captures example images of a product for teaching."""

from collections.abc import Callable
from functools import partial

from PySide6.QtGui import QImage

from kiosk.devices.camera.validation import is_same_scene
from kiosk.domain.catalogue import Product
from kiosk.domain.weighing.events import Empty
from kiosk.i18n import staff
from kiosk.ui import theme
from kiosk.ui.customer.cards import build_camera_preview
from kiosk.ui.staff.navigator import StaffNavigator
from kiosk.ui.toolkit.elements import CENTER, Action, Elements, Panel, Text
from kiosk.ui.toolkit.geometry import Rect
from kiosk.ui.toolkit.images import build_raster_image, convert_to_qimage
from kiosk.ui.toolkit.widgets import DARK, PRIMARY, build_button, build_heading, split_heading
from kiosk.ui.view_model import ViewModel
from kiosk.vision.images import RgbImage

MAX_IMAGE_COUNT = 5


def show_teach_screen(
    navigator: StaffNavigator, product: Product, on_taught: Callable[[], None] = lambda: None
) -> None:
    def save_images(images: list[RgbImage]) -> None:
        job = partial(navigator.service.teach_product, product, images)
        navigator.run_modal_job(job, on_saved)

    def on_saved(image_count: int) -> None:
        navigator.pop_screen()
        navigator.show_message(
            navigator.translator.translate(staff.TAUGHT_COUNT, count=image_count)
        )
        on_taught()

    navigator.push_screen(TeachScreen(navigator, product, save_images))


class TeachScreen:
    """Passes the captured images to `on_save`. The list may be empty only if `is_optional`."""

    def __init__(
        self,
        navigator: StaffNavigator,
        product: Product,
        on_save: Callable[[list[RgbImage]], None],
        is_optional: bool = False,
    ) -> None:
        self._navigator, self._product = navigator, product
        self._on_save, self._is_optional = on_save, is_optional
        self._images: list[RgbImage] = []
        self._thumbnails: list[QImage] = []
        self._hint = staff.TEACH_INSTRUCTIONS

    def __call__(self, view: ViewModel, screen: Rect) -> Elements:
        translate, image_count = view.translator.translate, len(self._images)
        heading_row, body = split_heading(screen)
        title = view.translator.get_name(self._product)
        yield from build_heading(heading_row, title, self._navigator.back_action)
        if screen.is_vertical:
            images_rect, sidebar = body.split_top(430)
        else:
            images_rect, sidebar = body.split_left(430, gap=16)
        thumbnail_row, preview_rect = images_rect.split_bottom(70)
        yield from build_camera_preview(view, preview_rect, show_boxes=False)
        for index, rect in enumerate(thumbnail_row.split_grid(MAX_IMAGE_COUNT, gap=6)):
            yield Panel(rect, theme.WHITE, 10, theme.BORDER)
            if index < image_count:
                yield build_raster_image(rect, self._thumbnails[index], 10)
            else:
                yield Text(rect, str(index + 1), 22, theme.MUTED, bold=True, h_align=CENTER)

        save_rect, sidebar = sidebar.split_bottom(58)
        capture_rect, hint_rect = sidebar.split_bottom(76)
        hint_color = theme.TEXT if self._hint is staff.TEACH_INSTRUCTIONS else theme.RED
        yield Text(hint_rect, translate(self._hint, count=MAX_IMAGE_COUNT), 22, hint_color)
        capture_action = Action(self._capture_image, isinstance(view.state.platter, Empty))
        yield from build_button(
            capture_rect,
            translate(staff.TAKE_PHOTO),
            capture_action if image_count < MAX_IMAGE_COUNT else None,
            DARK,
            icon_name="camera",
            font_size=22,
        )
        save_message = staff.SKIP_PHOTOS if self._is_optional and not image_count else staff.SAVE
        save_action = Action(self._save_images) if image_count or self._is_optional else None
        yield from build_button(
            save_rect, translate(save_message), save_action, PRIMARY, font_size=20
        )

    def _capture_image(self, is_platter_empty: bool) -> None:
        navigator = self._navigator
        if is_platter_empty:
            self._hint = staff.PLATTER_EMPTY
        else:
            navigator.run_background_job(navigator.service.capture_example, self._add_image)

    def _add_image(self, image: RgbImage | None) -> None:
        if image is None:
            self._hint = staff.IMAGE_UNUSABLE
        elif any(is_same_scene(image, previous_image) for previous_image in self._images):
            self._hint = staff.IMAGE_UNCHANGED
        elif len(self._images) < MAX_IMAGE_COUNT:
            self._images.append(image)
            self._thumbnails.append(convert_to_qimage(image))
            self._hint = staff.TEACH_INSTRUCTIONS

    def _save_images(self) -> None:
        self._on_save(list(self._images))
