"""Renders Blinn-Phong shaded solids on a steel platter, viewed from above."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
from numpy.typing import ArrayLike, NDArray

IMAGE_WIDTH, IMAGE_HEIGHT = 640, 480
_LIGHT_DIRECTION = np.array([-0.35, -0.45, 0.82], np.float32)
_LIGHT_PLUS_VIEW = _LIGHT_DIRECTION + np.array([0, 0, 1])
_HALF_VECTOR = _LIGHT_PLUS_VIEW / np.linalg.norm(_LIGHT_PLUS_VIEW)
_SPHERE_COUNT = 70

FloatArray = NDArray[np.floating[Any]]
Color = tuple[int, int, int]
Point = tuple[float, float]
Region = tuple[slice, slice]


@dataclass(frozen=True)
class Solid:
    """A sphere swept along a parabola from `start` to `end`, in pixel coordinates.

    `radii` and `colors` are interpolated at equal intervals along the curve. `ridge_depth` is the
    amplitude of longitudinal ridges, and `crease_depth` that of transverse creases.
    """

    start: Point
    end: Point
    radii: Sequence[float]
    colors: Sequence[Color]
    bend_px: float = 0
    gloss: float = 0.2
    fine_bump: float = 0
    coarse_bump: float = 0
    ridge_depth: float = 0
    crease_depth: float = 0
    patch_color: Color | None = None
    speckle_color: Color | None = None


class SceneRenderer:
    """Draws solids in call order. The noise is seeded, so the output is deterministic."""

    def __init__(self) -> None:
        self._rng = np.random.default_rng(1)
        luminance = 176 + 2.0 * self._sample_noise(3, IMAGE_HEIGHT) + 5 * self._sample_noise(3, 3)
        self._pixels = luminance[..., None] * np.array([0.99, 1.0, 1.01], np.float32)

    @property
    def image(self) -> NDArray[np.uint8]:
        """The scene as an RGB image."""
        return np.asarray(cv2.GaussianBlur(self._pixels.clip(0, 255).astype(np.uint8), (3, 3), 0.6))

    def draw_solid(self, solid: Solid) -> None:
        height_map, axial_position, radial_angle, region = _rasterize_solid(solid)
        mask = height_map > 0

        def sample_noise(column_count: int) -> FloatArray:
            row_count = column_count * IMAGE_HEIGHT // IMAGE_WIDTH
            return self._sample_noise(column_count, row_count)[region]

        bump_map = solid.fine_bump * sample_noise(260) + solid.coarse_bump * sample_noise(22)
        ridges = np.abs(np.sin(2.5 * radial_angle + 0.6))
        creases = np.interp(axial_position, np.linspace(0, 1, 70), self._rng.random(70) ** 5)
        crease_map = solid.crease_depth * creases * sample_noise(30).clip(0, 1)
        bump_map += solid.ridge_depth * ridges - crease_map
        channels = zip(*solid.colors, strict=True)
        albedo = np.dstack([_interpolate_stops(channel, axial_position) for channel in channels])
        albedo *= (1 + 0.025 * sample_noise(60) + 0.02 * sample_noise(200))[..., None]
        for color, opacity in (
            (solid.patch_color, 0.4 + 0.25 * sample_noise(14) + 0.15 * sample_noise(150)),
            (solid.speckle_color, 1.5 * (sample_noise(170) + 0.4 * sample_noise(25) - 1.7)),
        ):
            if color:
                albedo += opacity.clip(0, 1)[..., None] * (np.array(color) - albedo)
        smoothed_height_map = np.asarray(cv2.GaussianBlur(height_map, (0, 0), 1.5), np.float32)
        shaded_pixels = _shade_surface(albedo, smoothed_height_map + bump_map, solid.gloss)
        self._draw_shadow(mask, region, max(solid.radii))
        self._pixels[region][mask] = shaded_pixels[mask]

    def _draw_shadow(self, mask: NDArray[np.bool_], region: Region, radius_px: float) -> None:
        shadow = np.zeros((IMAGE_HEIGHT, IMAGE_WIDTH), np.float32)
        shadow[region] = mask
        kernel_size = (int(radius_px / 2) + 1,) * 2
        offset_shadow = np.roll(shadow, int(radius_px / 6), axis=(0, 1))
        blurred_shadow = cv2.blur(cv2.blur(offset_shadow, kernel_size), kernel_size)
        self._pixels *= (1 - 0.55 * blurred_shadow)[..., None]

    def _sample_noise(self, column_count: int, row_count: int) -> FloatArray:
        """Return a grid of Gaussian noise, upsampled to the image size."""
        grid = self._rng.standard_normal((row_count, column_count), np.float32)
        image_size = IMAGE_WIDTH, IMAGE_HEIGHT
        return np.asarray(cv2.resize(grid, image_size, interpolation=cv2.INTER_CUBIC))


def _interpolate_stops(values: ArrayLike, positions: ArrayLike) -> FloatArray:
    """Interpolate `values`, equally spaced over [0, 1], at `positions`."""
    stops = np.asarray(values, np.float32)
    return np.asarray(
        np.interp(np.asarray(positions), np.linspace(0, 1, len(stops)), stops), np.float32
    )


def _rasterize_solid(solid: Solid) -> tuple[FloatArray, FloatArray, FloatArray, Region]:
    """Return per-pixel height, axial position (0 to 1) and radial angle, and their image region."""
    positions = np.linspace(0, 1, _SPHERE_COUNT)
    start, chord = np.array(solid.start), np.subtract(solid.end, solid.start)
    normal = np.array([-chord[1], chord[0]]) / np.hypot(*chord)
    deflection = 4 * solid.bend_px * positions * (1 - positions)
    centers = start + np.outer(positions, chord) + np.outer(deflection, normal)
    radii = _interpolate_stops(solid.radii, positions)
    image_size = IMAGE_WIDTH, IMAGE_HEIGHT
    left, top = np.maximum(centers.min(axis=0) - radii.max() - 4, 0).astype(int)
    right, bottom = np.minimum(centers.max(axis=0) + radii.max() + 4, image_size).astype(int)
    rows, columns = (axis.astype(np.float32) for axis in np.ogrid[top:bottom, left:right])
    x, y = centers.T.astype(np.float32)
    squared_heights = radii**2 - (columns[..., None] - x) ** 2 - (rows[..., None] - y) ** 2
    sphere_index = squared_heights.argmax(axis=2)
    height_map = np.sqrt(squared_heights.max(axis=2).clip(0))
    lateral_offset = (columns - x[sphere_index]) * normal[0] + (rows - y[sphere_index]) * normal[1]
    radial_angle = np.arctan2(lateral_offset, height_map).astype(np.float32)
    region = slice(top, bottom), slice(left, right)
    return height_map, positions[sphere_index].astype(np.float32), radial_angle, region


def _shade_surface(albedo: FloatArray, height_map: FloatArray, gloss: float) -> FloatArray:
    gradient_y, gradient_x = np.gradient(height_map)
    normals = np.dstack([-gradient_x, -gradient_y, np.ones_like(height_map)])
    normals /= np.linalg.norm(normals, axis=2, keepdims=True)
    diffuse = (0.48 + 0.56 * (normals @ _LIGHT_DIRECTION).clip(0))[..., None]
    specular = (gloss * (normals @ _HALF_VECTOR).clip(0) ** (20 + 160 * gloss))[..., None]
    shaded_pixels: FloatArray = albedo * diffuse * (1 - specular) + 255 * specular
    return shaded_pixels
