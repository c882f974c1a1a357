import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from kiosk.vision import geometry

side_lengths = st.integers(1, 1500)


def make_array(*rows):
    return np.array(rows, np.float32)


def test_letterbox_keeps_aspect_ratio_and_pads_to_stride():
    padded_image = geometry.letterbox_image(np.full((360, 640, 3), 255, np.uint8), 256)

    assert padded_image.shape == (160, 256, 3)
    assert (padded_image[:144] == 255).all()
    assert (padded_image[144:] == geometry.PADDING_COLOR).all()


@given(side_lengths, side_lengths, st.lists(st.floats(0, 1), min_size=4, max_size=4))
def test_crop_square_returns_full_size_for_any_box(width, height, corners):
    xyxy = np.sort(make_array(*corners).reshape(2, 2) * (width, height), axis=0).ravel()

    crop = geometry.crop_square(np.zeros((height, width, 3), np.uint8), xyxy, 160)

    assert crop.shape == (160, 160, 3)
