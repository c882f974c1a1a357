"""A contact sheet with one row per augmentation, and a last row with all of them."""

import numpy as np
from numpy.random import Generator
from PIL.Image import Image

from kiosk.training.augmentation.synthesis import SceneGenerator
from kiosk.training.augmentation.transforms import (
    apply_random_affine,
    apply_random_filters,
    generate_composite_sample,
)
from kiosk.training.data.samples import Sample
from kiosk.training.evaluation.plots import COLUMN_COUNT, Tile, draw_contact_sheet
from kiosk.training.recipe import AugmentationConfig

_NO_AUGMENTATION = AugmentationConfig(**dict.fromkeys(AugmentationConfig.model_fields, 0.0))


def draw_augmentation_preview(scene_generator: SceneGenerator) -> Image:
    rng, size = np.random.default_rng(0), scene_generator.size
    samples = [scene_generator.choose_real_sample(rng) for _ in range(COLUMN_COUNT)]
    rows = {
        "as labelled": [
            apply_random_affine(rng, sample, size, _NO_AUGMENTATION) for sample in samples
        ]
    }
    for config_key in AugmentationConfig.model_fields:
        config = _NO_AUGMENTATION.model_copy(update={config_key: 1.0})
        if config_key == "kiosk_scenes":
            rows["kiosk scene"] = [scene_generator.synthesize_scene(rng) for _ in samples]
        else:
            rows[config_key] = [
                _augment_samples(rng, samples[column:] + samples, size, config)
                for column in range(COLUMN_COUNT)
            ]
    rows["as trained on"] = [
        generate_composite_sample(rng, scene_generator.generate_sample, scene_generator.config)
        for _ in samples
    ]
    return draw_contact_sheet(
        [
            Tile(sample.image, sample.boxes.tolist(), caption)
            for caption, row in rows.items()
            for sample in row
        ]
    )


def _augment_samples(
    rng: Generator, samples: list[Sample], size: int, config: AugmentationConfig
) -> Sample:
    """Augment the first of `samples`; mosaic and mixup also consume the following ones."""
    augmented_samples = (
        apply_random_filters(rng, apply_random_affine(rng, sample, size, config), config)
        for sample in samples
    )
    return generate_composite_sample(
        rng, lambda _: next(augmented_samples).filter_visible_objects(), config
    )
