"""Converts a merchant's image file to a product picture, and stores it in the shop database."""

import io

from kiosk.domain.pictures import MAX_PICTURE_BYTES, PICTURE_SIDE_PX
from kiosk.storage.shop import pictures, products
from kiosk.storage.shop.database import ShopDatabase
from kiosk.util.errors import KioskError
from kiosk.util.message import Message

MAX_UPLOAD_BYTES = 16 * 1024 * 1024
_JPEG_QUALITIES = (88, 70, 40)


def set_picture(database: ShopDatabase, plu: str, content: bytes | None) -> str:
    """Store the image file `content`, or remove the picture if it is None.

    Returns the product's name. Raises KioskError for an unknown `plu` or an invalid image.
    """
    jpeg = None if content is None else _convert_to_picture(content)
    with database.begin_transaction() as connection:
        if not (row := products.find_by_plu(connection, plu)):
            raise KioskError(
                Message("no product has the PLU {plu}; check the price list").format(plu=plu)
            )
        stored_plu, name = str(row["plu"]), row["name"] or ""
        if jpeg:
            pictures.save_picture(connection, stored_plu, name, jpeg)
        else:
            pictures.delete_picture(connection, stored_plu)
    return name


def _convert_to_picture(content: bytes) -> bytes:
    """Return the upright central square as a JPEG without metadata, such as a phone's location."""
    from PIL import Image, ImageOps

    from kiosk.vision.images import MAX_MEGAPIXELS, ImageError, decode_jpeg

    try:
        pixels = decode_jpeg(content) if len(content) <= MAX_UPLOAD_BYTES else None
    except ImageError:
        pixels = None
    if pixels is None:
        message = Message(
            "that file cannot be used as a picture; choose a JPEG, PNG or WebP image of at most "
            "{megabytes} MB and {megapixels} megapixels"
        )
        raise KioskError(
            message.format(megabytes=MAX_UPLOAD_BYTES >> 20, megapixels=MAX_MEGAPIXELS)
        )
    size = PICTURE_SIDE_PX, PICTURE_SIDE_PX
    image = ImageOps.fit(Image.fromarray(pixels), size, Image.Resampling.LANCZOS)
    for quality in _JPEG_QUALITIES:
        image.save(buffer := io.BytesIO(), "JPEG", quality=quality)
        if buffer.tell() <= MAX_PICTURE_BYTES:
            break
    return buffer.getvalue()
