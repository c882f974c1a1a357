"""Draws a bag over produce: clear, milky, printed or net, knotted or open, perhaps labelled."""

import string
from enum import StrEnum
from functools import cache

import cv2
import numpy as np
from numpy.random import Generator

from kiosk.training.augmentation.backgrounds import clip_to_uint8, generate_smooth_noise
from kiosk.training.augmentation.compositing import blend_color, blend_images
from kiosk.vision.images import FloatArray, RgbImage


class BagStyle(StrEnum):
    CLEAR = "clear"
    MILKY = "milky"
    PRINTED = "printed"
    NET = "net"


STYLE_PROBABILITIES = {
    BagStyle.CLEAR: 0.55,
    BagStyle.MILKY: 0.22,
    BagStyle.PRINTED: 0.13,
    BagStyle.NET: 0.1,
}
FILM_TEXTURE_COUNT = 48
STICKER_PROBABILITY = 0.2
TINTED_FILM_PROBABILITY = 0.15
PIGMENT_COLORS = ((205, 35, 30), (240, 120, 20), (235, 205, 40), (30, 125, 60), (30, 70, 160))


class BagRenderer:
    """Draws on square images of `size` pixels."""

    def __init__(self, size: int) -> None:
        self._size = size

    def draw_bag(
        self, rng: Generator, image: RgbImage, points: FloatArray, style: BagStyle | None = None
    ) -> RgbImage:
        """Return `image` with a bag around `points`, of a random style by default."""
        if style is None:
            style = BagStyle(rng.choice([*STYLE_PROBABILITIES], p=[*STYLE_PROBABILITIES.values()]))
        center = (points.min(axis=0) + points.max(axis=0)) / 2
        radius = max(float(np.linalg.norm(points - center, axis=1).max()), self._size / 12)
        angle = rng.uniform(0, 2 * np.pi)
        direction = np.array([np.cos(angle), np.sin(angle)])
        neck = center + direction * radius * rng.uniform(0.2, 1.5)
        slack = radius * (0.03 if style is BagStyle.NET else rng.uniform(0.05, 0.3))
        body = self._fill_hull(np.vstack([points + rng.normal(0, slack, points.shape), points]))
        if style is BagStyle.NET:
            image = self._draw_net(rng, image, body, radius)
        else:
            body = np.maximum(body, self._fill_hull(np.vstack([points, neck])))
            tail_length = radius * rng.uniform(0.4, 1.8)
            tail_points = neck + tail_length * (direction + rng.normal(0, 0.45, (7, 2)))
            # A knot gathers the film into a point; an open bag keeps its width.
            neck_width = radius * (0.06 if rng.random() < 0.6 else 0.5)
            tail = self._fill_hull(np.vstack([tail_points, rng.normal(neck, neck_width, (4, 2))]))
            if style is BagStyle.PRINTED:
                image = self._draw_print(rng, image, body, center, radius)
            image = self._draw_film(rng, image, body, tail, neck, style)
        if rng.random() < STICKER_PROBABILITY:
            image = _draw_sticker(rng, image, points[rng.integers(len(points))], radius)
        return image

    def _draw_film(
        self,
        rng: Generator,
        image: RgbImage,
        body: FloatArray,
        tail: FloatArray,
        neck: FloatArray,
        style: BagStyle,
    ) -> RgbImage:
        size, is_milky = self._size, style is BagStyle.MILKY
        affine = cv2.getRotationMatrix2D((size, size), rng.uniform(0, 360), rng.uniform(0.6, 1.3))
        affine[:, 2] = affine[:, 2] + neck - size
        texture = _generate_film(int(rng.integers(FILM_TEXTURE_COUNT)), 2 * size)
        film = cv2.warpAffine(texture, affine, (size, size), borderMode=cv2.BORDER_REFLECT)
        folds = film[..., 3].astype(np.float32) / 255
        coverage = np.maximum(body, tail)
        # Film scatters light, more so where it is folded.
        blurred_image = cv2.GaussianBlur(image, (0, 0), rng.uniform(0.4, 2.2 if is_milky else 1.2))
        image = blend_images(image, blurred_image, coverage)
        base_haze = rng.uniform(0.22, 0.5) if is_milky else rng.uniform(0.0, 0.2)
        haze = coverage * (base_haze + rng.uniform(0.25, 0.8) * folds)
        haze += tail * (rng.uniform(0.03, 0.25) + 0.3 * folds)
        color: FloatArray = rng.uniform(185, 250) * rng.uniform(0.97, 1.03, 3)
        if rng.random() < TINTED_FILM_PROBABILITY:
            color = color + rng.uniform(0.15, 0.4) * (_choose_pigment(rng) - color)
        # Creases are darker than the film, which makes a bag visible on a white platter.
        image = blend_color(image, color, haze.clip(0, 0.93).astype(np.float32))
        shading = coverage * np.abs(cv2.Laplacian(folds * coverage, cv2.CV_32F, ksize=3))
        image = blend_color(image, (70, 70, 75), (rng.uniform(0, 0.2) * shading).clip(0, 0.4))
        gloss = cv2.merge([coverage * rng.uniform(0.15, 0.6 if is_milky else 1.0)] * 3)
        highlights = cv2.multiply(cv2.cvtColor(film, cv2.COLOR_RGBA2RGB), gloss, dtype=cv2.CV_8U)
        return np.asarray(cv2.add(image, highlights))

    def _draw_print(
        self, rng: Generator, image: RgbImage, body: FloatArray, center: FloatArray, radius: float
    ) -> RgbImage:
        ink = np.zeros(body.shape, np.uint8)
        for row in range(rng.integers(1, 5)):
            text = "".join(rng.choice([*string.ascii_letters, *"    "], rng.integers(4, 14)))
            x, y = center + radius * np.array([rng.uniform(-1, -0.3), 0.35 * row - 0.4])
            scale, thickness = radius * rng.uniform(0.005, 0.014), int(rng.integers(1, 3))
            font = int(rng.integers(5))
            cv2.putText(ink, text, (int(x), int(y)), font, scale, (255,), thickness, cv2.LINE_AA)
        rotation = cv2.getRotationMatrix2D(center.tolist(), rng.uniform(0, 360), 1)
        alpha = cv2.warpAffine(ink, rotation, ink.shape) * body * (rng.uniform(0.6, 1) / 255)
        return blend_color(image, _choose_pigment(rng), alpha.astype(np.float32))

    def _draw_net(
        self, rng: Generator, image: RgbImage, body: FloatArray, radius: float
    ) -> RgbImage:
        y, x = np.indices(body.shape, np.float32)
        pitch_px = max(4.0, radius * rng.uniform(0.07, 0.18))
        first_angle, strand_width = rng.uniform(0, np.pi), rng.uniform(0.08, 0.18)
        alpha = np.zeros_like(body)
        for angle in (first_angle, first_angle + rng.uniform(0.7, 1.5)):
            distance = x * float(np.cos(angle)) + y * float(np.sin(angle))
            phase = 0.5 * generate_smooth_noise(rng, self._size, 5) + distance / pitch_px
            alpha = np.maximum(alpha, (1.5 - np.abs(phase % 1 - 0.5) / strand_width).clip(0, 1))
        return blend_color(image, _choose_pigment(rng), (0.9 * alpha * body).astype(np.float32))

    def _fill_hull(self, points: FloatArray) -> FloatArray:
        mask = np.zeros((self._size, self._size), np.uint8)
        cv2.fillConvexPoly(mask, cv2.convexHull(points.astype(np.int32)), (255,), cv2.LINE_AA)
        return mask.astype(np.float32) / 255


@cache
def _generate_film(seed: int, size: int) -> RgbImage:
    """Return a film with its neck at the centre: specular RGB, and fold density in channel 3.

    The surface is a height field of folds that radiate from the neck, plus anisotropic creases.
    """
    rng = np.random.default_rng(seed)
    y, x = np.indices((size, size), np.float32) - size / 2
    distance = np.hypot(x, y) / size
    polar_noise = generate_smooth_noise(rng, size, 4, int(rng.integers(25, 70)))
    flags = cv2.WARP_INVERSE_MAP | cv2.WARP_FILL_OUTLIERS | cv2.INTER_LINEAR
    radial_noise = cv2.warpPolar(polar_noise, (size, size), (size / 2, size / 2), size, flags)
    warp_x, warp_y = (0.025 * size * generate_smooth_noise(rng, size, 9) for _ in range(2))
    radial_noise = cv2.remap(
        radial_noise, x + size / 2 + warp_x, y + size / 2 + warp_y, cv2.INTER_LINEAR
    )
    height = np.abs(radial_noise) * rng.uniform(3, 11) * distance * np.exp(-4 * distance)
    for _ in range(4):
        noise = generate_smooth_noise(
            rng, size, int(rng.integers(5, 14)), int(rng.integers(12, 45))
        )
        rotation = cv2.getRotationMatrix2D((size / 2, size / 2), rng.uniform(0, 360), 1.42)
        height += rng.uniform(0.4, 1.6) * np.abs(cv2.warpAffine(noise, rotation, (size, size)))
    slope_y, slope_x = np.gradient(cv2.GaussianBlur(height, (0, 0), 0.8) * (size / 130))
    normals = np.dstack([-slope_x, -slope_y, np.ones_like(height)])
    normals /= np.linalg.norm(normals, axis=2, keepdims=True)
    highlights = np.zeros((size, size, 3), np.float32)
    for _ in range(3):
        angle, tilt = rng.uniform(0, 2 * np.pi), rng.uniform(0.35, 0.9)
        half_vector = np.array([tilt * np.cos(angle), tilt * np.sin(angle), 1]) / np.hypot(tilt, 1)
        intensity = (normals @ half_vector.astype(np.float32)).clip(0) ** rng.uniform(60, 300)
        intensity *= (0.4 + 0.6 * generate_smooth_noise(rng, size, 9)).clip(0, 1)
        highlights += intensity[..., None] * rng.uniform(0.85, 1, 3).astype(np.float32)
    folds = 1.6 * (1 - normals[..., 2]) + np.exp(-distance / rng.uniform(0.02, 0.07))
    folds += 0.12 * generate_smooth_noise(rng, size, 10)
    return clip_to_uint8(255 * np.dstack([highlights, folds]))


def _draw_sticker(rng: Generator, image: RgbImage, center: FloatArray, radius: float) -> RgbImage:
    """Draw a barcode label, white or coloured, at `center`."""
    width, height = 40, int(rng.integers(20, 34))
    color = _choose_pigment(rng) if rng.random() < 0.3 else np.full(3, rng.uniform(215, 255))
    sticker = np.full((height, width, 4), [*color, 255], np.uint8)
    sticker[height // 2 : -3, 4:-4, :3] *= rng.random((1, width - 8, 1)) < 0.55
    sticker[3 : height // 2 - 2 : 3, 4:-4, :3] *= rng.random((1, width - 8, 1)) < 0.4
    scale = radius * rng.uniform(0.25, 0.6) / width
    affine = cv2.getRotationMatrix2D((width / 2, height / 2), rng.uniform(0, 360), scale)
    affine[:, 2] = affine[:, 2] + center - (width / 2, height / 2)
    layer = cv2.warpAffine(sticker, affine, image.shape[:2])
    return blend_images(image, layer[..., :3].copy(), layer[..., 3].astype(np.float32) / 255)


def _choose_pigment(rng: Generator) -> FloatArray:
    return np.array(PIGMENT_COLORS[rng.integers(len(PIGMENT_COLORS))], np.float32)
