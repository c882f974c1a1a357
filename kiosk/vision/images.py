"""Image decoding and encoding, to and from RGB arrays."""

import io
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image

from kiosk.util.errors import KioskError

RgbImage = NDArray[np.uint8]
FloatArray = NDArray[np.floating[Any]]

MAX_MEGAPIXELS = 64
IMAGE_SUFFIXES = frozenset({".jpg", ".jpeg", ".png", ".webp", ".bmp"})

_TILE_SIDE_PX = 512
# By EXIF orientation: the steps along an upright image's rows and columns, and whether its axes
# are then swapped, that give the stored pixel order.
_STORED_ORDERS = {
    2: (1, -1, False),
    3: (-1, -1, False),
    4: (-1, 1, False),
    5: (1, 1, True),
    6: (1, -1, True),
    7: (-1, -1, True),
    8: (-1, 1, True),
}

# `open_image` enforces MAX_MEGAPIXELS, which is below Pillow's limit.
warnings.filterwarnings("ignore", category=Image.DecompressionBombWarning)


class ImageError(KioskError):
    def __init__(self, source: object, error_message: str) -> None:
        super().__init__(source, error_message)
        self.error_message = error_message

    def __str__(self) -> str:
        return f"cannot read {self.args[0]}: {self.error_message}"


def list_image_files(directory: Path, pattern: str = "*") -> list[Path]:
    """Return the image files that match the glob `pattern`, sorted, without hidden files."""
    paths = (path for path in directory.glob(pattern) if path.suffix.lower() in IMAGE_SUFFIXES)
    return sorted(path for path in paths if not path.name.startswith("."))


def read_image(path: Path) -> RgbImage:
    """Decode `path`, applying its EXIF orientation and compositing transparency onto white."""
    with open_image(path) as image:
        return _convert_to_rgb(image)


def decode_jpeg(jpeg: bytes) -> RgbImage:
    with open_image(io.BytesIO(jpeg)) as image:
        return _convert_to_rgb(image)


def encode_jpeg(image: RgbImage) -> bytes:
    buffer = io.BytesIO()
    Image.fromarray(image).save(buffer, "JPEG", quality=95, subsampling=0)
    return buffer.getvalue()


@contextmanager
def open_image(source: Path | io.BytesIO) -> Iterator[Image.Image]:
    """Open `source` without decoding it. Raises ImageError if it is invalid or too large."""
    source_name = "a stored photo" if isinstance(source, io.BytesIO) else source
    try:
        with Image.open(source) as image:
            if image.width * image.height > MAX_MEGAPIXELS * 1_000_000:
                raise Image.DecompressionBombError
            yield image
    except Image.DecompressionBombError:
        error_message = f"it has more than {MAX_MEGAPIXELS} megapixels; save a smaller copy"
        raise ImageError(source_name, error_message) from None
    except (OSError, SyntaxError, ValueError) as error:
        error_message = getattr(error, "strerror", None) or "it is damaged or not a picture"
        raise ImageError(source_name, f"{error_message}; give a JPEG or PNG photo") from error


def _convert_to_rgb(image: Image.Image) -> RgbImage:
    """Convert one tile at a time, so that the only full-size copy is the returned array."""
    image.load()
    orientation = image.getexif().get(ExifTags.Base.Orientation, 1)
    row_step, column_step, is_transposed = _STORED_ORDERS.get(orientation, (1, 1, False))
    width, height = image.size
    upright_image = np.empty((width, height, 3) if is_transposed else (height, width, 3), np.uint8)
    stored_view = upright_image[::row_step, ::column_step].swapaxes(0, int(is_transposed))
    for top, left in product(range(0, height, _TILE_SIDE_PX), range(0, width, _TILE_SIDE_PX)):
        right, bottom = min(left + _TILE_SIDE_PX, width), min(top + _TILE_SIDE_PX, height)
        stored_view[top:bottom, left:right] = _convert_tile(image.crop((left, top, right, bottom)))
    return upright_image


def _convert_tile(image: Image.Image) -> RgbImage:
    if image.mode.startswith("I;16"):
        # Pillow clips 16-bit greyscale values instead of scaling them.
        image = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
    if image.has_transparency_data:
        background = Image.new("RGBA", image.size, "white")
        image = Image.alpha_composite(background, image.convert("RGBA"))
    return np.asarray(image.convert("RGB"))
