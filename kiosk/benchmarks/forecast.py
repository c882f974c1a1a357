"""Backtests the demand forecast against the mean of the same weekday over four weeks."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from kiosk.benchmarks.demand_simulation import ShopShape, SimulatedShop, simulate_shop
from kiosk.domain.demand.count_filter import FloatArray
from kiosk.domain.demand.forecast import HISTORY_DAYS, SalesHistory, forecast_demand

FIRST_FORECAST_DAY = 28
LAST_FORECAST_DAY = 208
FORECAST_STRIDE_DAYS = 5
TUNING_SEEDS = range(100)
HELD_OUT_SEEDS = range(7000, 7100)


@dataclass(frozen=True, slots=True)
class BacktestResult:
    """Each error is the sum of absolute errors over the sum of true demand (WAPE)."""

    baseline_error: float
    forecast_error: float
    oracle_error: float
    """The error of the simulator's own expected demand, which chance alone causes."""
    range_coverage: float

    @property
    def error_reduction(self) -> float:
        return 1 - self.forecast_error / self.baseline_error


def run_backtest(shape: ShopShape, seeds: Iterable[int]) -> BacktestResult:
    """Forecast each product that is on sale, from what was known the evening before.

    A missing forecast counts as 0. Products that are off sale are not scored, although the
    baseline orders them.
    """
    samples = []
    for seed in seeds:
        shop = simulate_shop(shape, seed, LAST_FORECAST_DAY + 1)
        for day in range(FIRST_FORECAST_DAY, LAST_FORECAST_DAY + 1, FORECAST_STRIDE_DAYS):
            if (is_on_sale := shop.expected_demand[day] > 0).any():
                forecast = np.nan_to_num(forecast_demand(_slice_history(shop, day)))
                truth = (shop.demand[day], shop.expected_demand[day])
                samples.append(
                    np.array([*truth, _compute_baseline(shop, day), *forecast])[:, is_on_sale]
                )
    demand, oracle, baseline, expected, low, high = np.concatenate(samples, axis=1)
    errors = np.abs(np.array([baseline, expected, oracle]) - demand).sum(axis=1) / demand.sum()
    coverage = float(((low <= demand) & (demand <= high)).mean())
    return BacktestResult(float(errors[0]), float(errors[1]), float(errors[2]), coverage)


def _slice_history(shop: SimulatedShop, day: int) -> SalesHistory:
    """Return the days before `day`, and of `day` itself only its offers."""
    first_day = max(0, day - HISTORY_DAYS)
    observations = (
        np.pad(array[first_day:day], ((0, 1), (0, 0)))
        for array in (shop.item_counts, shop.quantities, shop.availability)
    )
    item_counts, quantities, availability = observations
    return SalesHistory(
        item_counts, quantities, availability, shop.offer_depth[first_day : day + 1]
    )


def _compute_baseline(shop: SimulatedShop, day: int) -> FloatArray:
    """Return the mean sales of that weekday over the last four weeks in which the shop opened."""
    samples = shop.quantities[day - 28 : day : 7]
    mean: FloatArray = samples.sum(axis=0) / max(1, samples.any(axis=1).sum())
    return mean
