import numpy as np
import pytest

from kiosk.training.augmentation.bags import BagRenderer, BagStyle

SIZE = 96
POINTS = np.array([[36, 36], [60, 36], [60, 60], [36, 60]], np.float32)


@pytest.mark.parametrize("style", BagStyle)
def test_bag_covers_produce_and_leaves_its_color_visible(style):
    image = np.full((SIZE, SIZE, 3), 90, np.uint8)
    image[36:60, 36:60] = (150, 20, 170)

    outputs = np.stack(
        [
            BagRenderer(SIZE).draw_bag(np.random.default_rng(seed), image, POINTS, style)
            for seed in range(20)
        ]
    )

    produce_pixels = outputs[:, 38:58, 38:58].astype(float)
    assert np.abs(produce_pixels - (150, 20, 170)).mean(axis=(1, 2, 3)).min() > 3
    assert (produce_pixels[..., 2] - produce_pixels[..., 1]).mean() > 40
    assert np.median(outputs[:, :8, :8]) == 90
