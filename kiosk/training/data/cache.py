"""Builds the in-memory dataset, and caches it on disk for all runs on the same images."""

import hashlib
import pickle
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
from rich.progress import track

from kiosk.training.augmentation.synthesis import SceneGenerator
from kiosk.training.data import cutouts
from kiosk.training.data.annotations import LabeledImage
from kiosk.training.data.samples import SegmentedSample
from kiosk.training.formats.kinds import BACKGROUNDS_DIRECTORY_NAME
from kiosk.vision.images import RgbImage, list_image_files, read_image
from kiosk.vision.model import Model

CACHE_VERSION = 3
"""Part of the cache's file name. Increment it when a pickled class or the segmentation changes."""
MIN_PROBE_SAMPLE_COUNT = 100
"""The fewest segmented samples on which the foreground probe can be trained."""


@dataclass(frozen=True)
class Dataset:
    samples: list[SegmentedSample]
    textures: list[RgbImage]
    """Background images for synthetic scenes."""


def list_texture_files(dataset_directories: Sequence[Path]) -> list[Path]:
    return [
        path
        for directory in dataset_directories
        for path in list_image_files(directory / BACKGROUNDS_DIRECTORY_NAME)
    ]


def compute_fingerprint(images: Sequence[LabeledImage], texture_paths: Sequence[Path]) -> str:
    """Return a hash of every file's path and size and of every annotation."""
    paths = (*(image.path for image in images), *texture_paths)
    file_sizes = [(str(path), path.stat().st_size) for path in paths]
    labels = [
        (
            sorted(image.kinds),
            [(annotation.kind, annotation.polygon.tolist()) for annotation in image.objects],
        )
        for image in images
    ]
    return hashlib.sha256(repr((file_sizes, labels)).encode()).hexdigest()[:12]


def load_cached_dataset(
    images: Sequence[LabeledImage],
    texture_paths: Sequence[Path],
    cache_directory: Path,
    model: Model | None = None,
) -> Dataset:
    """Return the dataset from `cache_directory`, building and storing it on a cache miss."""
    fingerprint = compute_fingerprint(images, texture_paths) + (model.checksum if model else "")
    cache_path = cache_directory / f"photos-{fingerprint}.v{CACHE_VERSION}.cache"
    if cache_path.exists():
        with cache_path.open("rb") as file:
            dataset: Dataset = pickle.load(file)
        return dataset
    dataset = build_dataset(images, texture_paths, model)
    temporary_path = cache_path.with_suffix(".part")
    with temporary_path.open("wb") as file:
        pickle.dump(dataset, file)
    temporary_path.replace(cache_path)
    return dataset


def build_dataset(
    images: Sequence[LabeledImage], texture_paths: Sequence[Path], model: Model | None = None
) -> Dataset:
    """Segment every image: from its labels where possible, otherwise with a foreground model.

    That is the detector of `model` if there is one, or else a probe trained on the labelled images.
    """
    textures = [read_image(path) for path in texture_paths]
    with ThreadPoolExecutor() as executor:
        results = list(
            track(executor.map(cutouts.segment_from_labels, images), "Segmenting", len(images))
        )
    samples = [sample for sample in results if sample]
    remaining_images = [image for image, sample in zip(images, results, strict=True) if not sample]
    if remaining_images:
        foreground_model = _create_foreground_model(samples, textures, model)
        with ThreadPoolExecutor() as executor:
            segment_image = partial(cutouts.segment_with_model, foreground_model=foreground_model)
            remaining_samples = executor.map(segment_image, remaining_images)
            samples += track(remaining_samples, "Generating boxes", len(remaining_images))
    return Dataset(samples, textures)


def _create_foreground_model(
    samples: list[SegmentedSample], textures: list[RgbImage], model: Model | None
) -> cutouts.ForegroundModel:
    if model:
        return partial(cutouts.estimate_foreground_from_boxes, detector=model.detector)
    if len(samples) < MIN_PROBE_SAMPLE_COUNT:
        return cutouts.estimate_foreground_from_border
    # Imported lazily, so that previewing a few images does not require torch.
    from kiosk.training.data.foreground import INPUT_SIZE, ForegroundProbe

    return ForegroundProbe(SceneGenerator(samples, textures, INPUT_SIZE), np.random.default_rng(0))
