"""Column chart layout. Coordinates are percentages, so the SVG scales without JavaScript."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

# The number of x-axis label characters that fit across a phone screen.
MAX_AXIS_CHARACTERS = 36
# Bounds of the plot area. The margins contain the axis labels and the tapped values.
PLOT_TOP_PERCENT = 27
PLOT_BOTTOM_PERCENT = 89
PLOT_LEFT_PERCENT = 11


@dataclass(frozen=True, slots=True)
class DataPoint:
    label: str
    value: float
    title: str
    summary: str
    """The values as text, which a tap on the column shows below `title`."""
    url: str | None = None


@dataclass(frozen=True, slots=True)
class Column:
    point: DataPoint
    center_x: float
    width: float
    band_width: float
    """The width of the touch target, which includes the gaps between columns."""
    top: float
    height: float
    has_label: bool
    is_maximum: bool


@dataclass(frozen=True, slots=True)
class Chart:
    columns: list[Column]
    gridlines: list[tuple[float, str]]
    """The y coordinate and tick label of each horizontal gridline."""


def build_column_chart(points: Sequence[DataPoint], format_tick: Callable[[float], str]) -> Chart:
    """Lay out one column per point. `format_tick` formats a y-axis value as its label."""
    max_value = max((point.value for point in points), default=0)
    tick_step = _round_up_tick_step(max_value / 4 if max_value > 0 else 1)
    step_count = max(1, math.ceil(max_value / tick_step))
    y_scale = (PLOT_BOTTOM_PERCENT - PLOT_TOP_PERCENT) / (tick_step * step_count)
    band_width = (100 - PLOT_LEFT_PERCENT) / max(1, len(points))
    max_label_length = max((len(point.label) for point in points), default=0)
    label_stride = math.ceil(len(points) / (MAX_AXIS_CHARACTERS // (max_label_length + 2)))
    columns = [
        Column(
            point,
            center_x=PLOT_LEFT_PERCENT + band_width * (index + 0.5),
            width=min(band_width * 0.72, 12),
            band_width=band_width,
            top=PLOT_BOTTOM_PERCENT - max(0, point.value) * y_scale,
            height=max(0, point.value) * y_scale,
            has_label=index % label_stride == label_stride // 2,
            is_maximum=point.value == max_value > 0,
        )
        for index, point in enumerate(points)
    ]
    ticks = [index * tick_step for index in range(step_count + 1)]
    gridlines = [(PLOT_BOTTOM_PERCENT - tick * y_scale, format_tick(tick)) for tick in ticks]
    return Chart(columns, gridlines)


def _round_up_tick_step(min_step: float) -> float:
    """Return the smallest value >= `min_step` that is 1, 2 or 5 times a power of ten."""
    magnitude = 10.0 ** math.floor(math.log10(min_step))
    return next(factor * magnitude for factor in (1, 2, 5, 10) if factor * magnitude >= min_step)
