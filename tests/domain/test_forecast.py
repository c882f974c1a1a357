import numpy as np
import pytest

from kiosk.benchmarks.demand_simulation import HELD_OUT_SHAPES, TUNING_SHAPES
from kiosk.benchmarks.forecast import HELD_OUT_SEEDS, run_backtest
from kiosk.domain.demand.forecast import SalesHistory, forecast_demand

DAYS = np.arange(57)
STEADY = np.full(57, 40.0)


def forecast_first_product(counts, other_counts=STEADY * 10):
    """Forecast the last day of `counts`, in a shop with one other product."""
    item_counts = np.transpose([counts, other_counts]).astype(float)
    item_counts[-1] = 0
    ones = np.ones_like(item_counts)
    return forecast_demand(SalesHistory(item_counts, item_counts, ones, 0 * ones)).expected[0]


def test_forecast_follows_product_weekday_pattern():
    assert forecast_first_product(np.where(DAYS % 7 == 0, 120, 40)) == pytest.approx(120, rel=0.1)


def test_forecast_follows_trend():
    counts = 20 * 1.02**DAYS
    assert forecast_first_product(counts) == pytest.approx(counts[-1], rel=0.06)


def test_forecast_ignores_bulk_purchase():
    assert forecast_first_product(np.where(DAYS == 49, 900, 40)) == pytest.approx(40, rel=0.15)


def test_forecast_ignores_unrecorded_stockout_until_it_lasts():
    assert forecast_first_product(STEADY * (DAYS < 53)) == pytest.approx(40, rel=0.03)
    assert np.isnan(forecast_first_product(STEADY * (DAYS < 45)))


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("seed", range(20))
def test_forecast_of_sparse_history_is_ordered_or_absent(seed):
    rng = np.random.default_rng(seed)
    size = (rng.integers(2, 30), rng.integers(1, 6))
    item_counts = rng.integers(-1, 10 ** rng.integers(1, 5), size) * (
        rng.random(size) < rng.random()
    )
    quantities = item_counts * rng.uniform(0, 5e6, size)
    availability = rng.choice([0, 0.05, 0.5, 1], size)
    history = SalesHistory(item_counts * 1.0, quantities, availability, rng.choice([0, 1.0], size))
    for expected, low, high in np.transpose(forecast_demand(history)):
        assert np.isnan(expected) or 0 <= low <= expected <= high < np.inf


def test_backtest_beats_four_week_mean():
    result = run_backtest(TUNING_SHAPES[0], [0])
    assert result.oracle_error < result.forecast_error < 0.85 * result.baseline_error
    assert 0.72 < result.range_coverage < 0.88


@pytest.mark.soak
@pytest.mark.parametrize("shape", HELD_OUT_SHAPES, ids=lambda shape: shape.name)
def test_backtest_beats_four_week_mean_in_every_held_out_shop(shape):
    result = run_backtest(shape, HELD_OUT_SEEDS[:5])
    assert result.error_reduction > 0.05
    assert 0.7 < result.range_coverage < 0.9
