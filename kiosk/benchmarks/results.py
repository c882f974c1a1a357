"""Metrics, their budgets, and summary statistics."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Literal

import numpy as np

TOUCH_BUDGET_MS = 100
CUSTOMER_TAP_BUDGET_MS = 50
COMMAND_BUDGET_MS = 1000
BATCH_JOB_BUDGET_MS = 10_000


@dataclass(frozen=True, slots=True)
class Metric:
    name: str
    budget: float | None = None
    """Upper limit for the median, in `unit`."""
    unit: Literal["ms", "MB", "%"] = "ms"
    is_target: bool = False
    """True if `budget` is a project requirement, False if it is only a guideline."""


Measurements = dict[Metric, list[float]]


@dataclass(frozen=True, slots=True)
class MetricSummary:
    metric: Metric
    median: float
    p95: float

    @property
    def budget_fraction(self) -> float:
        """`median / budget`, or 0 if the metric has no budget."""
        return self.median / self.metric.budget if self.metric.budget else 0


def summarize_measurements(measurements: Mapping[Metric, list[float]]) -> list[MetricSummary]:
    return [
        MetricSummary(metric, *map(float, np.percentile(values, (50, 95))))
        for metric, values in measurements.items()
        if values
    ]


def sort_summaries(summaries: Iterable[MetricSummary]) -> list[MetricSummary]:
    """Return the targets in their original order, then the rest by descending `budget_fraction`."""
    return sorted(
        summaries,
        key=lambda summary: (0, 0) if summary.metric.is_target else (1, -summary.budget_fraction),
    )
