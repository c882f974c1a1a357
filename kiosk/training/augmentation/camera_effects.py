"""Photometric augmentation that simulates low-cost cameras and varied lighting."""

import cv2
import numpy as np
from numpy.random import Generator

from kiosk.training.augmentation.backgrounds import clip_to_uint8, generate_smooth_noise
from kiosk.vision.images import RgbImage

TINTED_LIGHT_PROBABILITY = 0.15
_INPUT_LEVELS = np.linspace(0, 1, 256)[:, None]


def apply_color_jitter(rng: Generator, image: RgbImage, strength: float = 1.0) -> RgbImage:
    """Randomise exposure, white balance, contrast and saturation, in proportion to `strength`.

    Hue is unchanged, because it distinguishes kinds.
    """
    temperature, tint = rng.normal(0, [0.07 * strength, 0.025 * strength])
    gain = np.exp(rng.normal(-0.03, 0.22 * strength) + np.array([temperature, tint, -temperature]))
    black_level = rng.normal(0, 0.05 * strength)
    gamma = np.exp(rng.normal(0, 0.2 * strength))
    tone_curve = black_level + (1 - black_level) * gain * _INPUT_LEVELS**gamma
    image = np.asarray(cv2.LUT(image, clip_to_uint8(255 * tone_curve)[None]))
    gray_image = cv2.cvtColor(cv2.cvtColor(image, cv2.COLOR_RGB2GRAY), cv2.COLOR_GRAY2RGB)
    saturation = np.exp(rng.normal(0.02, 0.2 * strength))
    return np.asarray(cv2.addWeighted(image, saturation, gray_image, 1 - saturation, 0))


def apply_camera_effects(rng: Generator, image: RgbImage) -> RgbImage:
    """Apply random lighting, colour jitter, blur, noise and JPEG loss to the square `image`."""
    size = len(image)
    if rng.random() < 0.4:
        illumination = cv2.merge([1 + 0.15 * generate_smooth_noise(rng, size, 3)] * 3)
        image = np.asarray(cv2.multiply(image, illumination, dtype=cv2.CV_8U))
    if rng.random() < TINTED_LIGHT_PROBABILITY:
        image = np.asarray(cv2.transform(image, np.diag(np.exp(rng.normal(0, 0.1, 3)))))
    image = apply_color_jitter(rng, image)
    if rng.random() < 0.35:
        small_image = cv2.resize(image, None, fx=rng.uniform(0.35, 0.9), fy=rng.uniform(0.35, 0.9))
        image = np.asarray(cv2.resize(small_image, (size, size)))
    elif rng.random() < 0.25:
        blurred_image = cv2.GaussianBlur(image, (5, 5), rng.uniform(0.6, 1.6))
        sharpness = rng.uniform(-1, 1.2)
        image = np.asarray(cv2.addWeighted(image, 1 + sharpness, blurred_image, -sharpness, 0))
    if rng.random() < 0.25:
        amplitude = rng.integers(2, 12)
        noise = rng.integers(-amplitude, amplitude + 1, image.shape, np.int16)
        image = np.asarray(cv2.add(image, noise, dtype=cv2.CV_8U))
    if rng.random() < 0.5:
        jpeg_options = [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(35, 92))]
        _, jpeg = cv2.imencode(".jpg", cv2.cvtColor(image, cv2.COLOR_RGB2BGR), jpeg_options)
        image = np.asarray(cv2.imdecode(jpeg, cv2.IMREAD_COLOR_RGB))
    return image
