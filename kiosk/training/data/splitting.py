"""Stratified training, validation and test splits."""

import random
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from kiosk.training.data.annotations import LabeledImage
from kiosk.training.data.duplicates import group_duplicates

DuplicateGroup = list[LabeledImage]


class Split(NamedTuple):
    train: list[LabeledImage]
    validation: list[LabeledImage]
    test: list[LabeledImage]


def split_images(
    images: Sequence[LabeledImage],
    seed: int,
    test_fraction: float = 0.1,
    validation_fraction: float = 0.1,
) -> Split:
    """Hold out `test_fraction` of each kind, then `validation_fraction` of the remainder.

    Near-duplicates go to the same subset, and every kind keeps at least one training image. The
    result depends on image content, kinds and `seed`, and not on file paths.
    """
    paths = [image.path for image in images]
    groups = [[images[index] for index in group] for group in group_duplicates(paths)]
    random.Random(seed).shuffle(groups)
    remainder, test = _hold_out_groups(groups, test_fraction)
    train, validation = _hold_out_groups(remainder, validation_fraction)
    return Split(*(_select_images(images, subset) for subset in (train, validation, test)))


def _hold_out_groups(
    groups: list[DuplicateGroup], fraction: float
) -> tuple[list[DuplicateGroup], list[DuplicateGroup]]:
    """Return (remaining groups, held-out groups).

    The first pass takes groups that keep every kind within `fraction`. The second takes groups
    that reduce the total deviation from it.
    """
    group_counts = [Counter(kind for image in group for kind in image.kinds) for group in groups]
    total_counts = Counter(kind for group in groups for image in group for kind in image.kinds)
    held_out_counts: Counter[str] = Counter()

    def compute_deviation(kind: str, added_count: int) -> float:
        return (held_out_counts[kind] + added_count) / total_counts[kind] - fraction

    def is_within_fraction(kind_counts: Counter[str]) -> bool:
        return all(compute_deviation(kind, count) <= 0 for kind, count in kind_counts.items())

    def is_improvement(kind_counts: Counter[str]) -> bool:
        reductions = (
            abs(compute_deviation(kind, 0)) - abs(compute_deviation(kind, count))
            for kind, count in kind_counts.items()
        )
        return sum(reductions) > 0

    held_out_indices = set()
    for should_hold_out in (is_within_fraction, is_improvement):
        for index, kind_counts in enumerate(group_counts):
            has_remainder = all(
                held_out_counts[kind] + count < total_counts[kind]
                for kind, count in kind_counts.items()
            )
            if index not in held_out_indices and has_remainder and should_hold_out(kind_counts):
                held_out_indices.add(index)
                held_out_counts.update(kind_counts)
    remainder = [group for index, group in enumerate(groups) if index not in held_out_indices]
    return remainder, [groups[index] for index in held_out_indices]


def _select_images(
    images: Sequence[LabeledImage], groups: list[DuplicateGroup]
) -> list[LabeledImage]:
    """Return the members of `groups` in the order of `images`."""
    selected_paths = {image.path for group in groups for image in group}
    return [image for image in images if image.path in selected_paths]
