"""Simulated shops, whose true demand is known, for backtesting the forecast.

The generator has effects that the forecast does not model: seasons, public holidays, a dip after
each offer, bulk purchases, and sell-outs that staff do not record.
"""

from dataclasses import dataclass

import numpy as np

from kiosk.domain.demand.count_filter import FloatArray


@dataclass(frozen=True, slots=True)
class ShopShape:
    name: str
    product_count: int
    daily_sales: float
    weekday_pattern: tuple[float, ...]
    """Relative traffic from Monday; 0 is closed."""
    weather_sd: float
    seasonal_fraction: float
    """The share of products that are sold for only part of the year."""
    offer_fraction: float
    """The share of product-days on offer."""
    stock_cover: float
    """The morning's stock over the recent mean demand; less means more sell-outs."""
    recorded_fraction: float
    """The share of sell-outs that staff mark."""
    weekly_growth: float = 0.0


TUNING_SHAPES = (
    ShopShape("high street", 60, 600, (0.8, 0.8, 0.9, 1, 1.3, 1.6, 0), 0.10, 0.3, 0.08, 1.7, 0.8),
    ShopShape("corner shop", 30, 150, (1, 1, 1, 1, 1.1, 1.2, 0.8), 0.08, 0.2, 0.04, 2.0, 0.5),
    ShopShape(
        "supermarket", 90, 2500, (0.9, 0.8, 0.9, 1, 1.2, 1.4, 0.9), 0.06, 0.25, 0.15, 1.9, 0.9
    ),
)
"""The only shapes on which the forecast's constants may be chosen."""
HELD_OUT_SHAPES = (
    ShopShape("market stall", 35, 450, (0, 0.8, 0, 0.9, 0, 1.5, 0), 0.18, 0.45, 0.06, 1.4, 0.6),
    ShopShape("farm shop", 45, 300, (0, 0.6, 0.7, 0.8, 1.1, 1.9, 1.5), 0.15, 0.6, 0.03, 1.6, 0.7),
    ShopShape("new shop", 50, 400, (0.9, 0.9, 1, 1, 1.2, 1.4, 0), 0.10, 0.3, 0.12, 1.5, 0.8, 0.025),
    ShopShape("discounter", 70, 1800, (1.2, 0.9, 0.8, 1.2, 1.1, 1.3, 0), 0.07, 0.2, 0.22, 1.6, 0.9),
    ShopShape("city grocer", 80, 900, (1.1, 1.1, 1.1, 1.1, 1, 0.7, 0.5), 0.08, 0.3, 0.08, 1.8, 0.7),
    ShopShape("village shop", 25, 70, (1, 0.9, 0.9, 1, 1.2, 1.3, 0.5), 0.10, 0.15, 0.02, 2.4, 0.3),
)


@dataclass(frozen=True, slots=True)
class SimulatedShop:
    """Arrays of (day, product), best sellers first. Day 0 is a Monday."""

    expected_demand: FloatArray
    demand: FloatArray
    quantities: FloatArray
    item_counts: FloatArray
    availability: FloatArray
    """As staff recorded it."""
    offer_depth: FloatArray


def simulate_shop(shape: ShopShape, seed: int, day_count: int) -> SimulatedShop:
    rng = np.random.default_rng([seed, *shape.name.encode()])
    size = (day_count, shape.product_count)
    days = np.arange(day_count)[:, None]
    popularity = np.sort(rng.lognormal(0, 1, shape.product_count))[::-1]
    popularity *= shape.daily_sales / popularity.sum()

    weekday = np.array(shape.weekday_pattern)[:, None] * rng.lognormal(0, 0.1, (7, size[1]))
    holiday = rng.choice([1, 0, 1.4], (day_count, 1), p=[0.97, 0.015, 0.015])
    weather = np.exp(_simulate_ar1(rng, (day_count, 1), shape.weather_sd, 0.5))
    drift = np.exp(_simulate_ar1(rng, size, 0.25, 0.98) + rng.normal(0, 0.1, size))
    growth = (1 + shape.weekly_growth) ** (days / 7)
    usual_rate = popularity * _simulate_seasons(rng, shape, days) * drift * growth
    usual_rate *= weekday[days[:, 0] % 7]
    offer_depth, offer_lift = _simulate_offers(rng, shape, size)
    rate = usual_rate * holiday * weather * offer_lift

    customer_counts = rng.poisson(rate)
    sale_size = rng.uniform(0.3, 1.0, size[1])
    bulk_purchases = rng.poisson(rate / 1000) * rng.uniform(5, 15, size)
    demand = (rng.gamma(3 * customer_counts, 1 / 3) + bulk_purchases) * sale_size
    stock = shape.stock_cover * (usual_rate * np.exp(offer_depth) + 2) * sale_size
    stock *= rng.lognormal(0, 0.3, size) * (rng.random(size) > 0.02)  # A delivery may fail.
    served_fraction = np.minimum(1, stock / np.maximum(demand, 1e-9))
    is_recorded = rng.random(size) < shape.recorded_fraction
    # Staff notice a sell-out some time after it happens.
    recorded_fraction = np.minimum(1, served_fraction + rng.uniform(0, 0.1, size))
    return SimulatedShop(
        expected_demand=rate * sale_size * 1.01,
        demand=demand,
        quantities=demand * served_fraction,
        item_counts=np.ceil(customer_counts * served_fraction),
        availability=np.where(is_recorded, recorded_fraction, 1) * (rate > 0),
        offer_depth=offer_depth,
    )


def _simulate_ar1(
    rng: np.random.Generator, size: tuple[int, int], sd: float, persistence: float
) -> FloatArray:
    """Return a stationary first-order autoregressive series in each column."""
    values = rng.normal(0, sd, size)
    for day in range(1, len(values)):
        values[day] = persistence * values[day - 1] + np.sqrt(1 - persistence**2) * values[day]
    return values


def _simulate_seasons(rng: np.random.Generator, shape: ShopShape, days: np.ndarray) -> FloatArray:
    """Return a mild annual cycle for staples, and a hump of 8 to 24 weeks for seasonal products."""
    count = shape.product_count
    day_of_season = (days + rng.uniform(0, 365, count)) % 365
    cycle = np.exp(rng.uniform(0, 0.4, count) * np.sin(2 * np.pi * day_of_season / 365))
    progress = day_of_season / rng.uniform(56, 168, count)
    hump = (0.4 + 1.6 * np.sin(np.pi * np.minimum(progress, 1))) * (progress < 1)
    seasons: FloatArray = np.where(rng.random(count) < shape.seasonal_fraction, hump, cycle)
    return seasons


def _simulate_offers(
    rng: np.random.Generator, shape: ShopShape, size: tuple[int, int]
) -> tuple[FloatArray, FloatArray]:
    """Return the depth and the true lift of offers of 10% to 40% that last 3 to 10 days."""
    depth, lift = np.zeros(size), np.ones(size)
    elasticities = rng.uniform(0.5, 2.8, size[1])
    for first_day, product in np.argwhere(rng.random(size) < shape.offer_fraction / 6.5):
        end_day = first_day + rng.integers(3, 11)
        offer_depth = -np.log(1 - rng.uniform(0.1, 0.4))
        depth[first_day : end_day + 3, product] = 0
        depth[first_day:end_day, product] = offer_depth
        response = elasticities[product] * offer_depth * rng.lognormal(0, 0.2)
        lift[first_day:end_day, product] = np.exp(response)
        lift[end_day : end_day + 3, product] = 0.9
    return depth, lift
