import numpy as np
import pytest

from kiosk.training.augmentation.transforms import (
    apply_random_affine,
    apply_random_filters,
    generate_composite_sample,
)
from kiosk.training.data.annotations import ObjectAnnotation
from kiosk.training.data.samples import Sample
from kiosk.training.recipe import AugmentationConfig

ZERO_PROBABILITIES = dict.fromkeys(AugmentationConfig.model_fields, 0.0)


def make_red_square_sample():
    image = np.full((200, 200, 3), 60, np.uint8)
    image[40:100, 90:150] = (200, 20, 20)
    polygon = np.array([[90, 40], [150, 40], [150, 100], [90, 100]], np.float32)
    return Sample(image, (ObjectAnnotation("tomato", polygon),))


def make_augmented_sample(seed, **probabilities):
    config = AugmentationConfig(**ZERO_PROBABILITIES | probabilities)

    def generate_sample(rng):
        sample = apply_random_affine(rng, make_red_square_sample(), 128, config)
        return apply_random_filters(rng, sample, config).filter_visible_objects()

    return generate_composite_sample(np.random.default_rng(seed), generate_sample, config)


@pytest.mark.parametrize("config_key", sorted(ZERO_PROBABILITIES.keys() - {"kiosk_scenes"}))
def test_augmentation_changes_sample_and_keeps_boxes_aligned(config_key):
    baseline_sample = make_augmented_sample(0)
    samples = [make_augmented_sample(seed, **{config_key: 1.0}) for seed in range(8)]

    assert any(
        len(sample.objects) > 1 or not np.array_equal(sample.image, baseline_sample.image)
        for sample in samples
    )
    for sample in samples:
        assert sample.objects
        for x1, y1, x2, y2 in sample.boxes.round().astype(int):
            crop = sample.image[y1:y2, x1:x2].astype(int)
            assert (crop[..., 0] > crop[..., 1] + 30).mean() > 0.45
