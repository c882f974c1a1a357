"""Items for the simulated platter: rendered samples, image files, or weights with no image."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache, partial
from itertools import islice
from pathlib import Path

from kiosk.demo.sample_produce import get_produce_samples
from kiosk.util.errors import KioskError
from kiosk.vision.geometry import downscale_image
from kiosk.vision.images import IMAGE_SUFFIXES, RgbImage, read_image

IMAGE_ITEM_GRAMS = 500
MAX_IMAGE_COUNT = 2000
_CAMERA_WIDTH_PX = 640
_WEIGHTS_G = (30, 100, 250, 500, 750, 1000, 1500, 2500, 6000)


@dataclass(frozen=True, slots=True, eq=False)
class DemoItem:
    name: str
    grams: float
    load_image: Callable[[], RgbImage] | None = None


def list_sample_items() -> list[DemoItem]:
    return [
        DemoItem(sample.name, sample.grams, partial(getattr, sample, "image"))
        for sample in get_produce_samples()
    ]


def list_weight_items() -> list[DemoItem]:
    """Return items with no image, for use with a real camera."""
    return [DemoItem(f"{grams} g", grams) for grams in _WEIGHTS_G]


def make_image_item(path: Path) -> DemoItem:
    return DemoItem(path.stem, IMAGE_ITEM_GRAMS, partial(_read_camera_frame, path))


def list_image_items(directory: Path) -> list[DemoItem]:
    """Return one item per image under `directory`; raise `KioskError` if there is none."""
    image_paths = (
        path
        for path in directory.rglob("*")
        if path.suffix.lower() in IMAGE_SUFFIXES and not path.name.startswith(".")
    )
    if sorted_paths := sorted(islice(image_paths, MAX_IMAGE_COUNT)):
        return [make_image_item(path) for path in sorted_paths]
    raise KioskError(
        f"no JPEG or PNG images in --photos {directory}; pass a directory that contains some"
    )


@lru_cache(maxsize=16)
def _read_camera_frame(path: Path) -> RgbImage:
    return downscale_image(read_image(path), _CAMERA_WIDTH_PX)
