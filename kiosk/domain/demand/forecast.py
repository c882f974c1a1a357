"""Forecasts tomorrow's demand for each product.

Demand is the shop's traffic, times the product's share of it, times the lift of any offer. Sales
are that demand times the part of the day for which the product was on sale.
"""

from dataclasses import dataclass
from statistics import NormalDist
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from kiosk.domain.demand.count_filter import DISPERSION, FloatArray, NoiseModel, predict_counts

HISTORY_DAYS = 84
RANGE_COVERAGE = 0.8
REFERENCE_PRODUCT_COUNT = 100
"""The first this many products determine the traffic and the usual response to offers."""
PRIOR_ELASTICITY = 1.5
PRIOR_ELASTICITY_WEIGHT = 4.0
MIN_AVAILABILITY = 0.1
MIN_OBSERVED_DAYS = 2
STOCKOUT_EXPECTED_ITEMS = 6.0
"""Days with no sale, in which this many were expected, are a stock-out that nobody recorded."""
MAX_STOCKOUT_DAYS = 6
"""After more trading days than this out of stock, a product is no longer forecast."""

_TRAFFIC_MODELS = (
    NoiseModel(level_sd=0.005, trend_sd=0.0005, shock_sd=0.06, weekday_sd=0.3, offer_sd=0),
    NoiseModel(level_sd=0.01, trend_sd=0.001, shock_sd=0.12, weekday_sd=0.3, offer_sd=0),
    NoiseModel(level_sd=0.02, trend_sd=0.003, shock_sd=0.2, weekday_sd=0.3, offer_sd=0),
)
_SHARE_MODELS = (
    NoiseModel(level_sd=0.01, trend_sd=0.006, shock_sd=0.05, weekday_sd=0.08, offer_sd=0.6),
    NoiseModel(level_sd=0.02, trend_sd=0.001, shock_sd=0.07, weekday_sd=0.1, offer_sd=0.6),
    NoiseModel(level_sd=0.045, trend_sd=0.002, shock_sd=0.12, weekday_sd=0.1, offer_sd=0.6),
    NoiseModel(level_sd=0.07, trend_sd=0.015, shock_sd=0.15, weekday_sd=0.1, offer_sd=0.6),
    NoiseModel(level_sd=0.02, trend_sd=0.002, shock_sd=0.15, weekday_sd=0.5, offer_sd=0.6),
)


@dataclass(frozen=True, slots=True)
class SalesHistory:
    """Arrays of (day, product), best sellers first. The last day is the one to forecast."""

    item_counts: FloatArray
    quantities: FloatArray
    """Weight or pieces, in one unit for each product."""
    availability: FloatArray
    """The share of a day's trade that took place while the product was on sale, from 0 to 1."""
    offer_depth: FloatArray
    """The log of the regular price over the offer price, or 0."""


class DemandForecast(NamedTuple):
    """Quantities by product, NaN where the history supports no forecast."""

    expected: FloatArray
    low: FloatArray
    high: FloatArray


def forecast_demand(history: SalesHistory) -> DemandForecast:
    """Forecast the last day of `history`, for products that are on sale throughout that day."""
    item_counts, offer_depth = np.maximum(history.item_counts, 0), history.offer_depth
    quantities = np.maximum(history.quantities, 0)
    availability = np.where(history.availability >= MIN_AVAILABILITY, history.availability, 0)
    availability[-1] = 0
    availability[np.cumsum(item_counts * (availability > 0), axis=0) == 0] = 0
    is_stockout, trailing_stockout_days = _find_stockouts(item_counts, availability)
    availability[is_stockout] = 0

    total_items, total_quantities = item_counts.sum(axis=0), quantities.sum(axis=0)
    sale_size = np.where(total_quantities > 0, total_quantities / np.maximum(total_items, 1), 1)
    counts = np.where(availability > 0, quantities / sale_size, 0)
    reference = np.s_[:, :REFERENCE_PRODUCT_COUNT]
    elasticity, baseline = _fit_pooled_model(
        counts[reference], availability[reference], offer_depth[reference]
    )
    shop_counts = counts[reference].sum(axis=1, keepdims=True)
    traffic = _divide_or_zero(shop_counts, baseline)
    shop = predict_counts(shop_counts, baseline, np.zeros_like(baseline), _TRAFFIC_MODELS)
    lift = np.exp(elasticity * offer_depth)
    share = predict_counts(counts, availability * lift * traffic, offer_depth, _SHARE_MODELS)

    expected = shop.rate * share.rate * lift[-1]
    relative_variance = DISPERSION / expected + shop.log_variance + share.log_variance
    tail = (1 - RANGE_COVERAGE) / 2
    low, high = (_compute_gamma_quantile(relative_variance, p) for p in (tail, 1 - tail))
    low[np.exp(-1 / relative_variance) > tail] = 0  # A day with no sale at all is within range.
    is_supported = ((availability > 0).sum(axis=0) >= MIN_OBSERVED_DAYS) & (
        trailing_stockout_days <= MAX_STOCKOUT_DAYS
    )
    expected = np.where(is_supported, expected * sale_size, np.nan)
    return DemandForecast(expected, expected * low, expected * np.maximum(high, 1))


def _find_stockouts(
    item_counts: FloatArray, availability: FloatArray
) -> tuple[NDArray[np.bool_], NDArray[np.int64]]:
    """Return the improbable runs of days without a sale, and the length of each product's last."""
    has_sales = item_counts > 0
    truncated_mean = item_counts.sum(axis=0) / np.maximum(has_sales.sum(axis=0), 1)
    rate = truncated_mean
    for _ in range(20):  # Fixed-point iteration for the rate of a zero-truncated Poisson.
        rate = truncated_mean * -np.expm1(-rate)
    day_count, product_count = item_counts.shape
    run_ids = np.cumsum(has_sales, axis=0) + np.arange(product_count) * (day_count + 1)
    is_zero = ~has_sales & (availability > 0)
    run_exposure = np.bincount(run_ids.ravel(), (availability * is_zero).ravel())[run_ids]
    is_stockout = is_zero & (run_exposure * rate >= STOCKOUT_EXPECTED_ITEMS)
    return is_stockout, (is_stockout & (run_ids == run_ids[-1])).sum(axis=0)


def _fit_pooled_model(
    counts: FloatArray, availability: FloatArray, offer_depth: FloatArray
) -> tuple[float, FloatArray]:
    """Fit a Poisson model with product and day effects and one elasticity, by alternation.

    Return the elasticity, and each day's expected total count at a traffic of 1, as a column.
    """
    elasticity, traffic = PRIOR_ELASTICITY, np.ones((len(counts), 1))
    for _ in range(8):
        exposure = availability * np.exp(elasticity * offer_depth)
        rates = _divide_or_zero(counts.sum(axis=0), (exposure * traffic).sum(axis=0))
        baseline = (exposure * rates).sum(axis=1, keepdims=True)
        traffic = _divide_or_zero(counts.sum(axis=1, keepdims=True), baseline)
        expected = exposure * rates * traffic
        # The weights stop one best seller, whose counts are overdispersed, from deciding alone.
        weights = 1 / (DISPERSION + 0.05 * expected)
        gradient = (weights * offer_depth * (counts - expected)).sum()
        gradient += PRIOR_ELASTICITY_WEIGHT * (PRIOR_ELASTICITY - elasticity)
        curvature = (weights * offer_depth**2 * expected).sum() + PRIOR_ELASTICITY_WEIGHT
        elasticity = float(np.clip(elasticity + gradient / curvature, 0, 4))
    return elasticity, baseline


def _compute_gamma_quantile(relative_variance: FloatArray, probability: float) -> FloatArray:
    """Return a quantile of the gamma distribution of mean 1 (Wilson-Hilferty approximation)."""
    z_score = NormalDist().inv_cdf(probability)
    cube_root = 1 - relative_variance / 9 + z_score * np.sqrt(relative_variance) / 3
    return np.maximum(cube_root, 0) ** 3


def _divide_or_zero(numerator: FloatArray, denominator: FloatArray) -> FloatArray:
    quotient: FloatArray = numerator / np.where(denominator > 0, denominator, np.inf)
    return quotient
