"""Plots a replayed recording: grams against time, with a coloured band for each scale state."""

import io
import math
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from PIL import Image, ImageDraw, ImageFont

from kiosk.app.scale.replay import Replay, TimedEvent
from kiosk.domain.weighing.adc import Sample
from kiosk.domain.weighing.events import Fault, Stable
from kiosk.util.atomic_file import save_atomically

WIDTH, HEIGHT = 1400, 640
LEFT, TOP, RIGHT, BOTTOM = 90, 60, WIDTH - 30, HEIGHT - 45
BAND_COLORS = {
    "stable": "#cdeccd",
    "below-min": "#dbe6f6",
    "loaded": "#fdf0c8",
    "fault": "#f9d2d0",
}


def save_plot(
    path: Path, replay: Replay, samples: Sequence[Sample], events: Sequence[TimedEvent]
) -> None:
    """Write the plot of `samples` and `events` to `path` as a PNG."""
    seconds, counts = np.array(samples, dtype=float).T
    grams = (counts - replay.zero_counts) / replay.counts_per_gram
    # The y axis fits the median-filtered signal; spikes and saturated words are clipped to it.
    filtered_g = np.median(sliding_window_view(np.pad(grams, 3, "reflect"), 7), axis=1)
    axis_limit_g = 1.5 * float(replay.limits.max_g)
    min_g, max_g = np.clip(
        [min(filtered_g.min(), -2), max(filtered_g.max(), 2)], -axis_limit_g, axis_limit_g
    )
    margin_g = (max_g - min_g) / 10
    weight_range = (min_g - margin_g, max_g + margin_g)
    time_range = (seconds[0], max(seconds[-1], seconds[0] + 1))

    def time_to_x(time_s: float) -> float:
        return float(np.interp(time_s, time_range, (LEFT, RIGHT)))

    image = Image.new("RGB", (WIDTH, HEIGHT), "white")
    draw, font = ImageDraw.Draw(image), ImageFont.load_default(15)
    end_times_s = [event.seconds for event in events[1:]] + [time_range[1]]
    for (start_s, name, _), end_s in zip(events, end_times_s, strict=False):
        draw.rectangle((time_to_x(start_s), TOP, time_to_x(end_s), BOTTOM), BAND_COLORS.get(name))
    for tick_g in _compute_ticks(*weight_range):
        y = float(np.interp(tick_g, weight_range, (BOTTOM, TOP)))
        draw.line((LEFT, y, RIGHT, y), "#cccccc")
        draw.text((LEFT - 8, y), f"{tick_g:g} g", "black", font, "rm")
    for tick_s in _compute_ticks(*time_range):
        x = time_to_x(tick_s)
        draw.line((x, BOTTOM, x, BOTTOM + 5), "black")
        draw.text((x, BOTTOM + 9), f"{tick_s:g} s", "black", font, "mt")
    points = np.column_stack(
        [
            np.interp(seconds, time_range, (LEFT, RIGHT)),
            np.interp(grams, weight_range, (BOTTOM, TOP)),
        ]
    )
    for segment in np.split(points, np.flatnonzero(np.diff(seconds) > 0.5) + 1):
        draw.line(segment.ravel().tolist(), "#17407a", width=2)
    draw.rectangle((LEFT, TOP, RIGHT, BOTTOM), outline="black")
    min_label_x = 0.0
    for start_s, _, event in events:
        x = time_to_x(start_s)
        if isinstance(event, Stable | Fault) and x >= min_label_x:
            label = (
                event.reason
                if isinstance(event, Fault)
                else replay.limits.format_weight(event.grams)
            )
            draw.text((x, TOP - 4), label, "black", font, "lb")
            min_label_x = x + font.getlength(label) + 10
    for index, (name, color) in enumerate(BAND_COLORS.items()):
        x = LEFT + 130 * index
        draw.rectangle((x, 10, x + 20, 26), color, "grey")
        draw.text((x + 26, 18), name, "black", font, "lm")
    buffer = io.BytesIO()
    image.save(buffer, "PNG")
    save_atomically(path, buffer.getvalue())


def _compute_ticks(start: float, end: float) -> list[float]:
    """Return the multiples of a step of 1, 2 or 5 times a power of ten, in at most 12 steps."""
    magnitude = 10 ** math.floor(math.log10((end - start) / 10))
    steps = (magnitude * factor for factor in (1, 2, 5, 10))
    step = next(step for step in steps if (end - start) / step <= 12)
    return [step * index for index in range(math.ceil(start / step), math.floor(end / step) + 1)]
