"""Dataset statistics for `kiosk model check`."""

from collections import Counter
from collections.abc import Collection, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from difflib import get_close_matches

from kiosk.training.data.annotations import LabeledImage
from kiosk.training.data.duplicates import read_thumbnail
from kiosk.training.data.splitting import Split
from kiosk.training.formats.labels import Diagnostic
from kiosk.vision.images import ImageError

MIN_MISSPELLING_SIMILARITY = 0.8


@dataclass(frozen=True)
class KindStatistics:
    kind: str
    image_count: int
    box_count: int
    train_count: int
    validation_count: int
    test_count: int
    is_in_model: bool
    suggested_kind: str | None
    """A similarly spelled kind, from the model or more frequent in the dataset."""


def verify_images(images: Sequence[LabeledImage]) -> tuple[list[LabeledImage], list[Diagnostic]]:
    """Decode every image, which loading its labels does not. Return (valid images, errors)."""
    with ThreadPoolExecutor() as executor:
        errors = list(executor.map(_find_decode_error, images))
    valid_images = [image for image, error in zip(images, errors, strict=True) if not error]
    return valid_images, [error for error in errors if error]


def compute_kind_statistics(split: Split, model_kinds: Collection[str]) -> list[KindStatistics]:
    """Return the statistics of each kind in `split`, in alphabetical order."""
    train_counts, validation_counts, test_counts = (
        Counter(kind for image in subset for kind in image.kinds) for subset in split
    )
    image_counts = train_counts + validation_counts + test_counts
    box_counts = Counter(
        annotation.kind for subset in split for image in subset for annotation in image.objects
    )
    return [
        KindStatistics(
            kind=kind,
            image_count=image_counts[kind],
            box_count=box_counts[kind],
            train_count=train_counts[kind],
            validation_count=validation_counts[kind],
            test_count=test_counts[kind],
            is_in_model=kind in model_kinds,
            suggested_kind=_suggest_kind(kind, model_kinds, image_counts),
        )
        for kind in sorted(image_counts)
    ]


def _find_decode_error(image: LabeledImage) -> Diagnostic | None:
    try:
        read_thumbnail(image.path)
    except ImageError as error:
        return Diagnostic(image.path, error.error_message)
    return None


def _suggest_kind(
    kind: str, model_kinds: Collection[str], image_counts: Counter[str]
) -> str | None:
    # PLUs that differ in one digit are different products, not misspellings.
    if kind in model_kinds or any(map(str.isdigit, kind)):
        return None
    frequent_kinds = [name for name, count in image_counts.items() if count > image_counts[kind]]
    candidates = [*model_kinds, *frequent_kinds]
    return next(iter(get_close_matches(kind, candidates, 1, MIN_MISSPELLING_SIMILARITY)), None)
