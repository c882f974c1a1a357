"""Generates domain-randomised training samples, balanced by kind and by source."""

from collections import Counter
from collections.abc import Sequence

import cv2
import numpy as np
from numpy.random import Generator

from kiosk.domain.recognition import HAND, NOT_PRODUCE
from kiosk.training.augmentation.backgrounds import generate_background
from kiosk.training.augmentation.bags import BagRenderer
from kiosk.training.augmentation.camera_effects import apply_camera_effects, apply_color_jitter
from kiosk.training.augmentation.compositing import apply_random_orientation, blend_images
from kiosk.training.augmentation.transforms import apply_random_affine, apply_random_filters
from kiosk.training.data.annotations import ObjectAnnotation
from kiosk.training.data.samples import (
    Cutout,
    Sample,
    SegmentedSample,
    build_affine,
    transform_objects,
)
from kiosk.training.recipe import AugmentationConfig
from kiosk.vision.geometry import compute_enclosing_box
from kiosk.vision.images import FloatArray, RgbImage

HIGH_COUNT_KINDS = frozenset(
    {
        *("blackberry", "blueberry", "brussels-sprout", "cherry", "chestnut", "chilli"),
        *("cranberry", "date", "gooseberry", "grape", "hazelnut", "jujube", "kumquat", "longan"),
        *("lychee", "mulberry", "mushroom", "okra", "pecan", "physalis", "pistachio"),
        *("raspberry", "strawberry", "walnut"),
    }
)
CORE_KINDS = ("apple", "orange", "potato", "napa-cabbage", "cabbage", "banana", "cucumber")
KIND_WEIGHTS = dict.fromkeys(CORE_KINDS, 1.3) | {NOT_PRODUCE: 2.0}
PILE_WEIGHT = 0.35
EMPTY_PROBABILITY = 0.025
MIXED_PROBABILITY = 0.17
HAND_PROBABILITY = 0.05
BAG_PROBABILITY = 0.45
WIDE_OBJECT_SCALES = (0.17, 0.85)
CLOSE_UP_OBJECT_SCALES = (0.5, 0.95)
"""Ranges of a single object's size, as a fraction of the scene's side."""
MIN_REAL_IMAGE_SIDE_PX = 128
BACKGROUND_COUNT = 500


class WeightedSampler:
    """Samples indices with weights that reduce the imbalance between kinds and between sources.

    `strata` has each item's (kind, source), and `item_weights` a further factor for each item.
    """

    def __init__(self, strata: Sequence[tuple[str, str]], item_weights: Sequence[float]) -> None:
        stratum_sizes = Counter(strata)
        kind_totals: dict[str, float] = {}
        for (kind, _), size in stratum_sizes.items():
            kind_totals[kind] = kind_totals.get(kind, 0) + size**0.4
        weights = [
            stratum_sizes[kind, source] ** -0.6 * kind_totals[kind] ** -0.3
            for kind, source in strata
        ]
        self._cumulative_weights = np.cumsum(np.multiply(weights, item_weights))

    def sample_index(self, rng: Generator) -> int:
        total_weight = self._cumulative_weights[-1]
        return int(np.searchsorted(self._cumulative_weights, rng.random() * total_weight))


class SceneGenerator:
    """Generates square samples of `size` pixels from real images and from pasted cutouts.

    With `is_close_up` the objects fill the frame, so that a crop of them keeps its resolution.
    """

    def __init__(
        self,
        samples: Sequence[SegmentedSample],
        textures: Sequence[RgbImage],
        size: int,
        config: AugmentationConfig | None = None,
        is_close_up: bool = False,
    ) -> None:
        self.size, self.config = size, config or AugmentationConfig()
        self._is_close_up = is_close_up

        real_samples = [sample for sample in samples if not _is_cutout_only(sample)] or samples
        self._real_samples = [segmented_sample.sample for segmented_sample in real_samples]
        real_strata = [
            (min(segmented_sample.sample.kinds), segmented_sample.source)
            for segmented_sample in real_samples
        ]
        self._real_sampler = WeightedSampler(
            real_strata, [KIND_WEIGHTS.get(kind, 1) for kind, _ in real_strata]
        )

        self._cutouts = [cutout for sample in samples for cutout in sample.cutouts]
        # Piles form their own stratum, so that a load never mixes them with single objects.
        self._cutout_strata = [
            (cutout.kind, "" if cutout.is_pile else sample.source)
            for sample in samples
            for cutout in sample.cutouts
        ]
        cutout_weights = [
            KIND_WEIGHTS.get(cutout.kind, 1) * (PILE_WEIGHT if cutout.is_pile else 1)
            for cutout in self._cutouts
        ]
        self._cutout_sampler = WeightedSampler(self._cutout_strata, cutout_weights)
        self._cutouts_by_stratum: dict[tuple[str, str], list[Cutout]] = {}
        for cutout, stratum in zip(self._cutouts, self._cutout_strata, strict=True):
            self._cutouts_by_stratum.setdefault(stratum, []).append(cutout)
        self._hand_cutouts = [cutout for cutout in self._cutouts if cutout.kind == HAND]

        rng = np.random.default_rng(0)
        self._backgrounds = [
            generate_background(rng, size, textures) for _ in range(BACKGROUND_COUNT)
        ]
        self._bag_renderer = BagRenderer(size)

    def generate_sample(
        self, rng: Generator, mixed_probability: float = MIXED_PROBABILITY
    ) -> Sample:
        """Return an augmented sample, synthetic with probability `config.kiosk_scenes`."""
        if rng.random() < self.config.kiosk_scenes:
            sample = self.synthesize_scene(rng, mixed_probability)
        else:
            sample = self._augment_real_sample(rng)
        return apply_random_filters(rng, sample, self.config)

    def choose_real_sample(self, rng: Generator) -> Sample:
        return self._real_samples[self._real_sampler.sample_index(rng)]

    def synthesize_scene(
        self, rng: Generator, mixed_probability: float = MIXED_PROBABILITY
    ) -> Sample:
        """Paste cutouts on a background, adding a second kind with `mixed_probability`.

        Falls back to a real sample if the dataset has no cutouts.
        """
        if not self._cutouts:
            return self._augment_real_sample(rng)
        if rng.random() < EMPTY_PROBABILITY:
            return self._compose_scene(rng, [])
        is_mixed = rng.random() < mixed_probability
        return self._compose_scene(rng, self._choose_cutouts(rng, is_mixed))

    def _augment_real_sample(self, rng: Generator) -> Sample:
        sample = self.choose_real_sample(rng)
        if self._is_close_up and sample.objects and rng.random() < 0.8:
            box = compute_enclosing_box(sample.boxes)
            margins = 0.08 * (box[2:] - box[:2]).max() * np.array([-1, -1, 1, 1], np.float32)
            sample = sample.crop_square(box + margins, self.size)
        sample = apply_random_affine(rng, sample, self.size, self.config)
        return self._apply_effects(rng, sample, BAG_PROBABILITY / 2)

    def _compose_scene(self, rng: Generator, cutouts: list[Cutout]) -> Sample:
        canvas = apply_random_orientation(rng, self._backgrounds[rng.integers(BACKGROUND_COUNT)])
        scales = CLOSE_UP_OBJECT_SCALES if self._is_close_up else WIDE_OBJECT_SCALES
        object_size = self.size * rng.uniform(*scales) / max(1, len(cutouts)) ** 0.4
        centers = self._choose_centers(rng, len(cutouts), object_size)
        objects: list[ObjectAnnotation] = []
        for cutout, center in zip(cutouts, centers, strict=True):
            size = max(object_size, self.size / 2) if cutout.is_pile else object_size
            objects += _paste_cutout(rng, canvas, cutout, center, size * rng.uniform(0.85, 1.15))
        if self._hand_cutouts and rng.random() < HAND_PROBABILITY:
            hand = self._hand_cutouts[rng.integers(len(self._hand_cutouts))]
            center = self.size * rng.permutation([rng.choice([0.12, 0.88]), rng.random()])
            objects += _paste_cutout(rng, canvas, hand, center, self.size * rng.uniform(0.4, 0.85))
        return self._apply_effects(rng, Sample(canvas, tuple(objects)), BAG_PROBABILITY)

    def _choose_cutouts(self, rng: Generator, is_mixed: bool) -> list[Cutout]:
        """Return the cutouts of one load: one stratum's, plus a second sample's if `is_mixed`."""
        cutout_index = self._cutout_sampler.sample_index(rng)
        base_cutout = self._cutouts[cutout_index]
        candidates = self._cutouts_by_stratum[self._cutout_strata[cutout_index]]
        object_count = int(rng.choice([1, 1, 1, 1, 2, 2, 3, 3, 4, 5, 7]))
        if base_cutout.kind in HIGH_COUNT_KINDS:
            object_count = int(rng.integers(4, 13))
        is_single = base_cutout.is_pile or base_cutout.kind in (HAND, NOT_PRODUCE)
        cutout_count = 1 if is_single else max(1, object_count // len(base_cutout.objects))
        # Adjacent images show the same variety, as the objects in one load do.
        base_index = next(index for index, cutout in enumerate(candidates) if cutout is base_cutout)
        indices = np.clip(base_index + rng.integers(-2, 3, cutout_count), 0, len(candidates) - 1)
        cutouts = [candidates[index] for index in indices]
        if is_mixed:
            second_cutout = self._cutouts[self._cutout_sampler.sample_index(rng)]
            cutouts = cutouts[:4] + [second_cutout] * int(rng.choice([1, 1, 2]))
        return [cutouts[index] for index in rng.permutation(len(cutouts))]

    def _choose_centers(self, rng: Generator, count: int, object_size: float) -> list[FloatArray]:
        """Return `count` points about `object_size` pixels apart, which limits occlusion."""
        margin = min(0.42 * object_size, 0.48 * self.size)
        spacing = object_size * rng.uniform(0.6, 1.25)
        centers: list[FloatArray] = []
        for _ in range(count):
            candidates = rng.uniform(margin, self.size - margin, (24, 2)).astype(np.float32)
            distances = np.linalg.norm(candidates[:, None] - np.reshape(centers, (-1, 2)), axis=2)
            spacing_errors = np.abs(distances.min(axis=1, initial=1e6) - spacing)
            centers.append(candidates[spacing_errors.argmin()])
        return centers

    def _apply_effects(self, rng: Generator, sample: Sample, bag_probability: float) -> Sample:
        image = self._draw_bag(rng, sample) if rng.random() < bag_probability else sample.image
        return Sample(apply_camera_effects(rng, image), sample.objects).filter_visible_objects()

    def _draw_bag(self, rng: Generator, sample: Sample) -> RgbImage:
        polygons = [
            annotation.polygon[:: 1 + len(annotation.polygon) // 12]
            for annotation in sample.objects
            if annotation.kind != HAND
        ]
        points = np.concatenate(polygons or [rng.uniform(0, self.size, (5, 2))])
        return self._bag_renderer.draw_bag(rng, sample.image, points)


def _is_cutout_only(segmented_sample: SegmentedSample) -> bool:
    """Return whether the image is too small to be used as a full frame.

    Upscaled to a frame, a thumbnail of a cherry is indistinguishable from a tomato.
    """
    sample = segmented_sample.sample
    is_thumbnail = max(sample.image.shape) < MIN_REAL_IMAGE_SIDE_PX
    return is_thumbnail and bool(segmented_sample.cutouts) and HAND not in sample.kinds


def _paste_cutout(
    rng: Generator, canvas: RgbImage, cutout: Cutout, center: FloatArray, size: float
) -> tuple[ObjectAnnotation, ...]:
    """Draw `cutout` and its shadow on `canvas`, about `size` pixels wide. Return its objects."""
    height, width = cutout.rgba.shape[:2]
    # An elongated object must be longer than a round one to have the same apparent size.
    scale = size / (max(height, width) ** 0.75 * min(height, width) ** 0.25)
    stretch = np.exp(rng.normal(0, 0.07))
    angle, should_flip = rng.uniform(0, 7), rng.random() < 0.5
    affine = build_affine(cutout.rgba, center, scale, angle, stretch, should_flip)
    layer = cv2.warpAffine(cutout.rgba, affine, canvas.shape[1::-1])
    alpha = layer[..., 3].astype(np.float32) / 255
    shadow_affine = np.column_stack([np.eye(2), rng.normal(0, size / 14, 2)])
    blur_size = 2 * int(size * rng.uniform(0.03, 0.12)) + 1
    shadow = cv2.blur(cv2.warpAffine(alpha, shadow_affine, alpha.shape[::-1]), (blur_size,) * 2)
    shadow_alpha = np.asarray(shadow * float(rng.uniform(0.1, 0.7)))
    background = blend_images(canvas, np.zeros_like(canvas), shadow_alpha)
    foreground: RgbImage = np.asarray(cv2.cvtColor(layer, cv2.COLOR_RGBA2RGB))
    if rng.random() < 0.2:
        foreground = _add_specular_highlight(rng, foreground, center, size)
    canvas[:] = blend_images(background, apply_color_jitter(rng, foreground, 0.35), alpha)
    return transform_objects(cutout.objects, affine)


def _add_specular_highlight(
    rng: Generator, image: RgbImage, center: FloatArray, object_size: float
) -> RgbImage:
    peak = center + rng.normal(0, object_size / 7, 2)
    x_profile, y_profile = (
        np.exp(-(((np.arange(len(image)) - mean) / (object_size * rng.uniform(0.04, 0.16))) ** 2))
        for mean in peak
    )
    alpha = (rng.uniform(0.4, 1.4) * np.outer(y_profile, x_profile)).clip(0, 1).astype(np.float32)
    return blend_images(image, np.full_like(image, 255), alpha)
