"""Loads annotated images in the formats that labelling tools export.

`scan` lists the directory tree, `dispatch` parses each annotation file by its format, `matching`
finds each annotation's image, `coordinates` converts its shapes to pixels, and `loader` combines
them.
"""

from pathlib import Path

from kiosk.training.data.annotations import LabeledImage
from kiosk.training.formats.loader import load_dataset
from kiosk.util.errors import KioskError

MAX_REPORTED_ERRORS = 3


def load_annotated_images(dataset_directory: Path) -> list[LabeledImage]:
    """Load one source, or a directory of sources. Raises KioskError on any invalid annotation."""
    result = load_dataset(dataset_directory)
    if result.errors:
        details = "".join(f"\n  {error}" for error in result.errors[:MAX_REPORTED_ERRORS])
        raise KioskError(
            f"{len(result.errors)} invalid annotation(s) in {dataset_directory}; "
            f"run `kiosk model check {dataset_directory}` to list them all:{details}"
        )
    return result.images
