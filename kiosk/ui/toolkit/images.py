"""Raster image elements, and the images that represent products and kinds."""

from functools import cache, lru_cache

import numpy as np
from PySide6.QtCore import Qt
from PySide6.QtGui import QFont, QFontDatabase, QImage, QPainter

from kiosk.domain.catalogue import Product
from kiosk.ui import theme
from kiosk.ui.toolkit.elements import CENTER, Elements, Panel, RasterImage, SvgImage, Text
from kiosk.ui.toolkit.geometry import Rect
from kiosk.ui.toolkit.icons import load_svg
from kiosk.ui.toolkit.kind_icons import KIND_ICONS, KindIcon, find_product_icon
from kiosk.vision.images import RgbImage

_EMOJI_FONT_FAMILY = "Noto Color Emoji"
_EMOJI_FONT_SIZE = 109  # The font's only bitmap size.


def build_product_image(rect: Rect, product: Product, thumbnail_jpeg: bytes | None) -> Elements:
    """Show `thumbnail_jpeg`, falling back to the product's icon and then to the name's initial."""
    square = rect.center_box(min(rect.w, rect.h))
    if thumbnail_jpeg and not (image := decode_qimage(thumbnail_jpeg)).isNull():
        yield build_raster_image(square, image, radius=square.w / 5)
    elif icon_elements := list(_build_icon(square, find_product_icon(product))):
        yield from icon_elements
    else:
        yield Panel(square, theme.SUCCESS_SURFACE, square.w / 2)
        initial = product.name[:1].upper()
        yield Text(square, initial, round(square.h / 2), theme.GREEN, bold=True, h_align=CENTER)


def build_kind_icon(square: Rect, kind: str) -> Elements:
    return _build_icon(square, KIND_ICONS.get(kind))


def _build_icon(square: Rect, icon: KindIcon | None) -> Elements:
    """Show the emoji, falling back to the SVG. Yields nothing if there is neither."""
    if icon and icon.emoji and has_emoji_font():
        yield build_raster_image(square, _render_emoji(icon.emoji))
    elif icon and icon.shape:
        yield SvgImage(
            square.inset_by(square.w / 20), load_svg(f"produce-{icon.shape}", icon.color)
        )


def build_raster_image(
    rect: Rect, image: QImage, radius: float = 0, letterbox: bool = False
) -> RasterImage:
    """Scale `image` to cover `rect`, or to fit inside it if `letterbox` is set."""
    scale = (min if letterbox else max)(rect.w / image.width(), rect.h / image.height())
    image_rect = rect.center_box(image.width() * scale, image.height() * scale)
    return RasterImage(rect, image_rect, image, image.cacheKey(), radius)


def convert_to_qimage(image: RgbImage) -> QImage:
    """Return a copy of `image` that owns its pixel buffer."""
    pixels = np.ascontiguousarray(image)
    height, width, _ = pixels.shape
    buffer_view = QImage(pixels.data, width, height, 3 * width, QImage.Format.Format_RGB888)
    return buffer_view.convertToFormat(QImage.Format.Format_RGB32)


@lru_cache(maxsize=64)
def decode_qimage(jpeg: bytes) -> QImage:
    """Return the decoded image, which is null if `jpeg` is invalid."""
    return QImage.fromData(jpeg)


def preload_emoji_font() -> None:
    """Load the emoji font, which is slow, so that it does not delay the first price."""
    if has_emoji_font():
        _render_emoji(KIND_ICONS["apple"].emoji)


@cache
def has_emoji_font() -> bool:
    return QFontDatabase.hasFamily(_EMOJI_FONT_FAMILY)


@cache
def _render_emoji(emoji: str) -> QImage:
    image = QImage(136, 136, QImage.Format.Format_ARGB32_Premultiplied)
    image.fill(Qt.GlobalColor.transparent)
    font = QFont(_EMOJI_FONT_FAMILY)
    font.setPixelSize(_EMOJI_FONT_SIZE)
    with QPainter(image) as painter:
        painter.setFont(font)
        painter.drawText(image.rect(), Qt.AlignmentFlag.AlignCenter, emoji)
    return image
