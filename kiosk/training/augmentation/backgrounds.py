"""Procedural textures for platters, cloths and plastic bags."""

from collections.abc import Sequence

import cv2
import numpy as np
from numpy.random import Generator

from kiosk.vision.images import FloatArray, RgbImage


def generate_smooth_noise(
    rng: Generator, size: int, column_count: int, row_count: int | None = None
) -> FloatArray:
    """Return zero-mean Gaussian noise on a coarse grid, upsampled to (size, size).

    The grid has `column_count` columns and `row_count` rows, and is square by default.
    """
    grid = rng.standard_normal((row_count or column_count, column_count), np.float32)
    return np.asarray(cv2.resize(grid, (size, size), interpolation=cv2.INTER_CUBIC))


def clip_to_uint8(values: FloatArray) -> RgbImage:
    return values.clip(0, 255).astype(np.uint8)


def generate_background(rng: Generator, size: int, textures: Sequence[RgbImage]) -> RgbImage:
    """Return an empty surface, procedural or from `textures`, sometimes with a plate or tray."""
    generators = [_generate_matte, _generate_steel, _generate_steel, _generate_cloth]
    if textures and rng.random() < 0.3:
        texture = textures[int(rng.integers(len(textures)))]
        side = int(min(texture.shape[:2]) * rng.uniform(0.4, 1))
        surface = cv2.resize(texture[:side, :side], (size, size)) * rng.uniform(0.6, 1.3)
    else:
        surface = generators[rng.integers(len(generators))](rng, size)
    illumination = 1 + rng.uniform(0, 0.15) * generate_smooth_noise(rng, size, 3)
    background = clip_to_uint8(surface * illumination[..., None])
    if rng.random() < 0.45:
        _draw_dish(rng, background)
    return background


def _sample_color(rng: Generator) -> FloatArray:
    tint = rng.uniform(-1, 1, 3) * (0.5 if rng.random() < 0.3 else 0.07)
    return (rng.uniform(25, 250) * (1 + tint)).astype(np.float32)


def _generate_matte(rng: Generator, size: int) -> FloatArray:
    amplitude = rng.uniform(0, 0.2) ** 1.5
    speckle = amplitude * generate_smooth_noise(rng, size, int(rng.integers(20, size)))
    return np.asarray((1 + speckle[..., None]) * _sample_color(rng))


def _generate_steel(rng: Generator, size: int) -> FloatArray:
    grain = rng.uniform(0.01, 0.06) * generate_smooth_noise(rng, size, 4, size)
    reflection_gain = rng.uniform(0.05, 0.3)
    reflections = generate_smooth_noise(rng, size, *map(int, rng.integers(2, 9, 2)))
    glare_gain = rng.uniform(0, 2.5)
    glare = (generate_smooth_noise(rng, size, int(rng.integers(4, 12))) - 1.1).clip(0)
    base_color = (rng.uniform(70, 190) * rng.uniform(0.93, 1.07, 3)).astype(np.float32)
    shading = 1 + grain + reflection_gain * reflections + glare_gain * glare
    return np.asarray(shading[..., None] * base_color)


def _generate_cloth(rng: Generator, size: int) -> FloatArray:
    stripes = np.sin(np.arange(size, dtype=np.float32) * rng.uniform(0.08, 1.5)) > 0
    pattern = (stripes[:, None] * rng.random() + stripes[None, :] * rng.random()) * rng.random() / 2
    colors = pattern[..., None] * _sample_color(rng) + (1 - pattern[..., None]) * _sample_color(rng)
    folds = 0.12 * np.abs(generate_smooth_noise(rng, size, 4, 10))
    shading = 1 + folds + 0.03 * generate_smooth_noise(rng, size, size // 2)
    cloth: FloatArray = colors * shading[..., None]
    return cloth


def _draw_dish(rng: Generator, background: RgbImage) -> None:
    size = len(background)
    is_steel = rng.random() < 0.5
    color = np.full(3, rng.uniform(190, 250)) if rng.random() < 0.7 else _sample_color(rng)
    if is_steel:
        texture = _generate_steel(rng, size)
    else:
        texture = (1 + 0.03 * generate_smooth_noise(rng, size, 4))[..., None] * color
    mask = np.zeros((size, size), np.uint8)
    x, y = (size * rng.uniform(0.4, 0.6, 2)).astype(int).tolist()
    radii = size * rng.uniform(0.3, 0.55) * rng.uniform(0.85, 1.15, 2)
    x_radius, y_radius = radii.astype(int).tolist()
    if rng.random() < (0.3 if is_steel else 0.8):
        cv2.ellipse(mask, (x, y), (x_radius, y_radius), 0, 0, 360, (1,), cv2.FILLED)
    else:
        top_left, bottom_right = (x - x_radius, y - y_radius), (x + x_radius, y + y_radius)
        cv2.rectangle(mask, top_left, bottom_right, (1,), cv2.FILLED)
    distances = cv2.distanceTransform(mask, cv2.DIST_L2, 5).clip(max=size)
    rim = rng.uniform(-0.4, 0.4) * np.exp(-(((distances - rng.uniform(2, size / 8)) / 3) ** 2))
    background[mask > 0] = clip_to_uint8(texture * (1 + rim[..., None]))[mask > 0]
