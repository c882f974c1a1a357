"""Near-duplicate detection: copies, re-encoded files and repeated frames.

Two images are duplicates if no pixel of their thumbnails differs by more than a threshold. A mean
difference or a perceptual hash would fail: under a fixed camera, most of every image is the same
platter.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import chain
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from kiosk.vision.images import RgbImage, open_image

THUMBNAIL_SIZE = 16
DESCRIPTOR_SIZE = 4
TARGET_BRIGHTNESS = 128
MAX_PIXEL_DIFFERENCE = 18
"""Out of 255. Re-encoding changes a thumbnail pixel by a few levels, a moved object by dozens."""
NEIGHBOR_COUNT = 4
CHUNK_SIZE = 128

IndexPairs = Iterator[tuple[int, int]]


def group_duplicates(paths: Sequence[Path]) -> list[list[int]]:
    """Return groups of indices into `paths`, in an order that depends only on image content."""
    with ThreadPoolExecutor() as executor:
        thumbnails = list(executor.map(read_thumbnail, paths))
    sorted_indices = sorted(range(len(paths)), key=lambda index: thumbnails[index].tobytes())
    parents = list(range(len(sorted_indices)))

    def find_root(node: int) -> int:
        while parents[node] != node:
            parents[node] = parents[parents[node]]
            node = parents[node]
        return node

    similar_pairs = _find_similar_pairs(np.array([thumbnails[index] for index in sorted_indices]))
    roboflow_pairs = _find_roboflow_pairs([paths[index] for index in sorted_indices])
    for first_node, second_node in chain(similar_pairs, roboflow_pairs):
        parents[find_root(first_node)] = find_root(second_node)
    groups = defaultdict(list)
    for node, index in enumerate(sorted_indices):
        groups[find_root(node)].append(index)
    return list(groups.values())


def read_thumbnail(path: Path) -> RgbImage:
    """Return an EXIF-oriented thumbnail, normalised in brightness because exposure drifts."""
    with open_image(path) as image:
        image.draft("RGB", (4 * THUMBNAIL_SIZE, 4 * THUMBNAIL_SIZE))
        ImageOps.exif_transpose(image, in_place=True)
        size = THUMBNAIL_SIZE, THUMBNAIL_SIZE
        pixels = np.asarray(image.convert("RGB").resize(size, Image.Resampling.BILINEAR))
    gain = TARGET_BRIGHTNESS / max(pixels.mean(), 1)
    return np.asarray((pixels * gain).clip(max=255), np.uint8)


def _find_similar_pairs(thumbnails: RgbImage) -> IndexPairs:
    """Compare each thumbnail with its nearest predecessors only, which still connects a burst."""
    block_size = THUMBNAIL_SIZE // DESCRIPTOR_SIZE
    blocks = thumbnails.reshape(-1, DESCRIPTOR_SIZE, block_size, DESCRIPTOR_SIZE, block_size, 3)
    # Integer values keep the sums exact, and therefore identical on every machine.
    descriptors = blocks.mean((2, 4), np.float32).round().reshape(-1, 3 * DESCRIPTOR_SIZE**2)
    half_squared_norms = (descriptors**2).sum(axis=1) / 2
    for start in range(0, len(descriptors), CHUNK_SIZE):
        end = min(start + CHUNK_SIZE, len(descriptors))
        rows = np.arange(start, end)
        similarities = descriptors[rows] @ descriptors[:end].T
        similarities -= half_squared_norms[:end]
        similarities[:, start:][np.triu_indices(len(rows))] = -np.inf
        for _ in range(NEIGHBOR_COUNT):
            neighbors = similarities.argmax(axis=1)
            similarities[rows - start, neighbors] = -np.inf
            differences = np.abs(thumbnails[rows].astype(np.int16) - thumbnails[neighbors])
            is_match = differences.max(axis=(1, 2, 3)) <= MAX_PIXEL_DIFFERENCE
            yield from zip(rows[is_match].tolist(), neighbors[is_match].tolist(), strict=True)


def _find_roboflow_pairs(paths: Sequence[Path]) -> IndexPairs:
    """Pair Roboflow's augmented copies of an image, which it names `ORIGINAL.rf.HASH.jpg`."""
    first_indices: dict[tuple[Path, str], int] = {}
    for index, path in enumerate(paths):
        original_name, separator, _ = path.name.rpartition(".rf.")
        if separator:
            yield index, first_indices.setdefault((path.parent, original_name), index)
