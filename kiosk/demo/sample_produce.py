"""Rendered produce for the simulated camera. The model processes it like any other image."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np
from numpy.typing import NDArray

from kiosk.demo.renderer import Color, Point, SceneRenderer, Solid

STALK_COLOR: Color = (84, 66, 36)
LEAF_COLOR: Color = (70, 110, 40)


@dataclass(frozen=True)
class ProduceSample:
    name: str
    grams: int
    build_solids: Callable[[], Iterator[Solid]]

    @cached_property
    def image(self) -> NDArray[np.uint8]:
        renderer = SceneRenderer()
        for solid in self.build_solids():
            renderer.draw_solid(solid)
        return renderer.image


def render_empty_platter() -> NDArray[np.uint8]:
    return SceneRenderer().image


@cache
def get_produce_samples() -> tuple[ProduceSample, ...]:
    """Return the samples. The last one is of no kind, to demonstrate an uncertain verdict."""
    return (
        ProduceSample("Bananas", 486, _build_bananas),
        ProduceSample("Oranges", 642, _build_oranges),
        ProduceSample("Tomatoes", 378, _build_tomatoes),
        ProduceSample("Potatoes", 754, _build_potatoes),
        ProduceSample("Cucumber", 312, _build_cucumber),
        ProduceSample("Carrots", 290, _build_carrots),
        ProduceSample("Lemons", 236, _build_lemons),
        ProduceSample("Aubergine", 344, _build_aubergine),
        ProduceSample("Something odd", 180, _build_unknown_object),
    )


def _build_calyx(center: Point, length_px: float, width_px: float, color: Color) -> Iterator[Solid]:
    for index in range(5):
        angle = center[0] + index * math.tau / 5
        tip = center[0] + length_px * math.cos(angle), center[1] + length_px * math.sin(angle)
        yield Solid(center, tip, [width_px, width_px, 1], [color], bend_px=length_px / 8)


def _build_bananas() -> Iterator[Solid]:
    radii = [8, 8, 10, 24, 31, 33, 34, 34, 34, 34, 33, 32, 30, 25, 14, 6]
    peel_colors = [(150, 150, 50), (222, 200, 60), *[(246, 208, 62)] * 11, (215, 190, 56)]
    for end, bend_px in (((440, 400), 84), ((505, 325), 80), ((530, 232), 68)):
        yield Solid(
            (130, 110),
            end,
            radii,
            [STALK_COLOR, *peel_colors, STALK_COLOR],
            bend_px=bend_px,
            gloss=0.1,
            ridge_depth=3,
            speckle_color=(140, 92, 30),
        )


def _build_oranges() -> Iterator[Solid]:
    for x, y in ((235, 175), (405, 200), (300, 325)):
        yield Solid(
            (x, y), (x + 3, y), [80], [(250, 138, 18)], gloss=0.35, fine_bump=0.16, coarse_bump=0.4
        )
        yield from _build_calyx((x + 18, y - 10), 7, 3, (120, 120, 44))


def _build_tomatoes() -> Iterator[Solid]:
    for x, y in ((245, 190), (395, 185), (325, 315)):
        yield Solid((x, y), (x + 6, y), [70], [(222, 44, 26)], gloss=0.85, coarse_bump=0.3)
        yield from _build_calyx((x + 8, y + 2), 34, 4, LEAF_COLOR)


def _build_potatoes() -> Iterator[Solid]:
    for start, end in (
        ((190, 170), (265, 140)),
        ((405, 160), (440, 235)),
        ((235, 315), (320, 330)),
    ):
        yield Solid(
            start,
            end,
            [54, 62, 63, 56],
            [(206, 166, 104)],
            bend_px=6,
            gloss=0.03,
            fine_bump=0.05,
            coarse_bump=1.6,
            patch_color=(176, 130, 78),
            speckle_color=(104, 72, 42),
        )


def _build_cucumber() -> Iterator[Solid]:
    yield Solid(
        (110, 330),
        (530, 160),
        [22, 36, 39, 40, 40, 39, 37, 26],
        [(96, 130, 52), *[(40, 88, 34)] * 6, (110, 146, 60)],
        bend_px=26,
        gloss=0.3,
        fine_bump=0.15,
        ridge_depth=2.5,
        speckle_color=(130, 165, 90),
    )


def _build_carrots() -> Iterator[Solid]:
    for start, end in (
        ((140, 150), (500, 135)),
        ((130, 235), (520, 255)),
        ((150, 320), (490, 370)),
    ):
        yield Solid((start[0] - 36, start[1]), start, [7, 9], [LEAF_COLOR])
        yield Solid(
            start,
            end,
            [29, 28, 23, 17, 6],
            [(238, 118, 36)],
            bend_px=6,
            gloss=0.08,
            fine_bump=0.1,
            coarse_bump=0.6,
            crease_depth=3,
        )


def _build_lemons() -> Iterator[Solid]:
    radii = [9, 30, 52, 64, 69, 64, 52, 30, 11]
    for start, end in (((140, 230), (320, 160)), ((320, 290), (510, 290))):
        yield Solid(start, end, radii, [(255, 210, 36)], gloss=0.35, fine_bump=0.16)


def _build_aubergine() -> Iterator[Solid]:
    radii, calyx_color = [42, 56, 72, 80], (98, 128, 58)
    yield Solid(
        (200, 175), (430, 290), radii, [(44, 20, 48)], bend_px=18, gloss=0.8, coarse_bump=0.2
    )
    for tip in ((235, 145), (250, 195), (205, 228)):
        yield Solid((175, 158), tip, [22, 17, 2], [calyx_color])
    yield Solid((115, 122), (172, 156), [9, 10, 18], [calyx_color], bend_px=-8)


def _build_unknown_object() -> Iterator[Solid]:
    colors = [(112, 132, 52)]
    yield Solid((280, 250), (360, 225), [62, 78], colors, fine_bump=0.1, patch_color=(140, 104, 60))
