"""The published system's augmentations, plus mosaic and mixup. All transform the labels too."""

from collections.abc import Callable, Sequence
from functools import partial

import cv2
import numpy as np
from numpy.random import Generator

from kiosk.training.data.samples import Sample, build_affine, transform_objects
from kiosk.training.recipe import AugmentationConfig
from kiosk.vision.geometry import resize_image
from kiosk.vision.images import RgbImage

_SHARPEN_KERNEL = np.array([[0, -1, 0], [-1, 5, -1], [0, -1, 0]], np.float32)
_EMBOSS_KERNEL = np.array([[-2, -1, 0], [-1, 1, 1], [0, 1, 2]], np.float32)


def apply_random_affine(
    rng: Generator, sample: Sample, size: int, config: AugmentationConfig
) -> Sample:
    """Fit `sample` into a square of `size` pixels, with random scaling and rotation."""
    zoom, stretch, angle, center = 1.0, 1.0, 0.0, np.full(2, 0.5)
    if rng.random() < config.scaling:
        zoom, stretch = np.exp([rng.uniform(-0.35, 0.3), rng.normal(0, 0.08)])
        center = rng.normal(0.5, 0.04, 2)
    if should_rotate := rng.random() < config.rotation:
        # Multiples of 90° keep a labelled box exact; other angles only approximate it.
        angle = rng.uniform(-np.pi, np.pi) if rng.random() < 0.5 else rng.integers(4) * np.pi / 2
    scale = zoom * size / max(sample.image.shape[:2])
    should_flip = should_rotate and rng.random() < 0.5
    affine = build_affine(sample.image, size * center, scale, angle, stretch, should_flip)
    image = cv2.warpAffine(
        sample.image,
        affine,
        (size, size),
        borderMode=cv2.BORDER_REPLICATE if rng.random() < 0.25 else cv2.BORDER_CONSTANT,
        borderValue=(int(rng.choice([0, 114, 114])),) * 3,
    )
    return Sample(np.asarray(image), transform_objects(sample.objects, affine))


def apply_random_filters(rng: Generator, sample: Sample, config: AugmentationConfig) -> Sample:
    """Apply upscaling, embossing and brightness changes, each with its probability in `config`."""
    for config_key, apply_filter in _FILTERS.items():
        if rng.random() < getattr(config, config_key):
            sample = apply_filter(rng, sample)
    return sample


def generate_composite_sample(
    rng: Generator, generate_sample: Callable[[Generator], Sample], config: AugmentationConfig
) -> Sample:
    """Return a mosaic of four samples, a mixup of two, or one sample unchanged."""
    if rng.random() < config.mosaic:
        return _build_mosaic(rng, [generate_sample(rng) for _ in range(4)])
    if rng.random() < config.mixup:
        first_sample, second_sample = generate_sample(rng), generate_sample(rng)
        weight = rng.uniform(0.4, 0.6)
        image = cv2.addWeighted(first_sample.image, weight, second_sample.image, 1 - weight, 0)
        return Sample(np.asarray(image), first_sample.objects + second_sample.objects)
    return generate_sample(rng)


def _build_mosaic(rng: Generator, samples: Sequence[Sample]) -> Sample:
    size = len(samples[0].image)
    tile_size = int(size * rng.uniform(0.5, 0.75))
    tiles = [resize_image(sample.image, tile_size, tile_size) for sample in samples]
    offsets = [(0, 0), (tile_size, 0), (0, tile_size), (tile_size, tile_size)]
    scaling = np.eye(2) * tile_size / size
    objects = tuple(
        annotation
        for sample, offset in zip(samples, offsets, strict=True)
        for annotation in transform_objects(
            sample.clip_objects(), np.column_stack([scaling, offset])
        )
    )
    image = np.vstack([np.hstack(tiles[:2]), np.hstack(tiles[2:])])
    return _apply_random_crop(rng, Sample(image, objects), size)


def _apply_random_crop(rng: Generator, sample: Sample, size: int) -> Sample:
    left, top = rng.integers(len(sample.image) - size + 1, size=2)
    objects = transform_objects(sample.objects, np.array([[1, 0, -left], [0, 1, -top]]))
    crop = sample.image[top : top + size, left : left + size].copy()
    return Sample(crop, objects).filter_visible_objects()


def _apply_upscaling(rng: Generator, sample: Sample) -> Sample:
    size = len(sample.image)
    new_size = int(size * rng.uniform(1.2, 1.5))
    image = cv2.resize(sample.image, (new_size, new_size), interpolation=cv2.INTER_CUBIC)
    objects = transform_objects(sample.clip_objects(), np.eye(2, 3) * new_size / size)
    sharpened_image = _convolve_image(np.asarray(image), _SHARPEN_KERNEL)
    return _apply_random_crop(rng, Sample(sharpened_image, objects), size)


def _apply_emboss(rng: Generator, sample: Sample) -> Sample:
    kernel = np.rot90(_EMBOSS_KERNEL, int(rng.integers(4)))
    return Sample(_convolve_image(sample.image, kernel), sample.objects)


def _scale_brightness(rng: Generator, sample: Sample, min_gain: float, max_gain: float) -> Sample:
    image = cv2.convertScaleAbs(sample.image, alpha=rng.uniform(min_gain, max_gain))
    return Sample(np.asarray(image), sample.objects)


def _convolve_image(image: RgbImage, kernel: np.typing.NDArray[np.float32]) -> RgbImage:
    return np.asarray(cv2.filter2D(image, -1, kernel))


_FILTERS: dict[str, Callable[[Generator, Sample], Sample]] = {
    "upscaling": _apply_upscaling,
    "emboss": _apply_emboss,
    "brighter": partial(_scale_brightness, min_gain=1.2, max_gain=1.5),
    "darker": partial(_scale_brightness, min_gain=0.5, max_gain=0.8),
}
