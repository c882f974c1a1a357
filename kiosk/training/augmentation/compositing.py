"""Alpha blending and random orientation, shared by the scene and bag renderers."""

import cv2
import numpy as np
from numpy.random import Generator

from kiosk.vision.images import FloatArray, RgbImage


def apply_random_orientation(rng: Generator, image: RgbImage) -> RgbImage:
    return np.asarray(cv2.flip(cv2.rotate(image, int(rng.integers(3))), int(rng.integers(-1, 2))))


def blend_images(
    background: RgbImage, foreground: np.typing.ArrayLike, alpha: FloatArray
) -> RgbImage:
    return np.asarray(cv2.blendLinear(background, np.asarray(foreground), 1 - alpha, alpha))


def blend_color(background: RgbImage, color: np.typing.ArrayLike, alpha: FloatArray) -> RgbImage:
    pixel = np.clip(np.asarray(color), 0, 255).astype(np.uint8)[None, None]
    return blend_images(background, cv2.repeat(pixel, *alpha.shape), alpha)
