"""Reads the sales and price history that the demand forecast needs."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal

import numpy as np
from sqlalchemy import Connection, func, select

from kiosk.config.schema import get_currency
from kiosk.domain.demand.count_filter import FloatArray
from kiosk.domain.demand.forecast import HISTORY_DAYS, SalesHistory, forecast_demand
from kiosk.domain.demand.product_timeline import RowRevision, TradingCalendar, compute_timeline
from kiosk.domain.demand.trading_days import RECENT_DAYS, find_next_trading_day, find_trading_days
from kiosk.storage.shop.products import list_revisions_since
from kiosk.storage.shop.tables import hour_totals, product_totals, products

COMPLETE_DAY_SHARE = 0.97
"""Today counts once this share of a usual day's trade is over: products peak at different hours."""
BATCH_SIZE = 500


@dataclass(frozen=True, slots=True)
class ProductForecast:
    """Quantities are pieces if `is_by_piece`, and otherwise milligrams."""

    is_by_piece: bool
    expected: int
    low: int
    high: int
    is_on_offer: bool

    @property
    def pieces(self) -> int:
        return self.expected if self.is_by_piece else 0

    @property
    def net_mg(self) -> int:
        return 0 if self.is_by_piece else self.expected

    @property
    def kilograms(self) -> Decimal:
        return round(Decimal(self.net_mg).scaleb(-6), 3)

    @property
    def quantity_range(self) -> list[float]:
        """`low` and `high`, in pieces or kilograms."""
        return [
            bound if self.is_by_piece else round(bound / 1e6, 3) for bound in (self.low, self.high)
        ]


@dataclass(frozen=True, slots=True)
class ShopForecast:
    """Forecasts by PLU, best sellers first."""

    day: date
    """Tomorrow, or the next day on which the shop usually opens."""
    on_sale: dict[str, ProductForecast]
    sold_out: dict[str, ProductForecast]
    """The products that sold today and are now off sale, supposing that they are restocked."""


def build_forecast(
    connection: Connection, currency: str, now: datetime, product_limit: int | None = None
) -> ShopForecast:
    """Forecast the `product_limit` recent best sellers. `now` must be in the shop's time zone."""
    today = now.date()
    first_day = today - timedelta(HISTORY_DAYS - 1)
    trading_days, hourly_shares = _read_trading_pattern(connection, first_day, today)
    forecast_day = find_next_trading_day(trading_days, today)
    shop_forecast = ShopForecast(forecast_day or today + timedelta(1), {}, {})
    is_active_by_plu = _list_best_sellers(connection, today, product_limit)
    if not (forecast_day and is_active_by_plu):
        return shop_forecast

    plu_codes = list(is_active_by_plu)
    first_day = min(trading_days)
    calendar = TradingCalendar(first_day, (forecast_day - first_day).days + 1, hourly_shares)
    today_index = (today - first_day).days
    batches = [plu_codes[i : i + BATCH_SIZE] for i in range(0, len(plu_codes), BATCH_SIZE)]
    item_counts, pieces, net_mg = np.concatenate(
        [_read_daily_sales(connection, calendar, today, batch) for batch in batches], axis=2
    )
    availability, offer_depth = np.concatenate(
        [_read_timelines(connection, calendar, currency, now, batch) for batch in batches], axis=2
    )
    if calendar.get_position(now) - today_index < COMPLETE_DAY_SHARE:
        trading_days.discard(today)
    is_trading = [first_day + timedelta(i) in trading_days for i in range(calendar.day_count)]
    availability *= np.array(is_trading)[:, None]

    # A product's unit may have changed, so only the days in its latest unit count.
    last_sale_indices = calendar.day_count - 1 - np.argmax(item_counts[::-1] > 0, axis=0)
    is_by_piece = pieces[last_sale_indices, np.arange(len(plu_codes))] > 0
    quantities = np.where(is_by_piece, pieces, net_mg)
    history = SalesHistory(item_counts * (quantities > 0), quantities, availability, offer_depth)
    for index, (expected, low, high) in enumerate(np.transpose(forecast_demand(history))):
        plu = plu_codes[index]
        if not np.isnan(expected) and (is_active_by_plu[plu] or item_counts[today_index, index]):
            forecasts = shop_forecast.on_sale if is_active_by_plu[plu] else shop_forecast.sold_out
            forecasts[plu] = ProductForecast(
                is_by_piece=bool(is_by_piece[index]),
                expected=round(expected),
                low=round(low),
                high=round(high),
                is_on_offer=bool(offer_depth[-1, index] > 0),
            )
    return shop_forecast


def _read_trading_pattern(
    connection: Connection, first_day: date, last_day: date
) -> tuple[set[date], FloatArray]:
    """Return the trading days of the inclusive range, and each hour's share of their sales."""
    columns = hour_totals.c
    query = select(columns.day, columns.hour, columns["items"]).where(
        columns.day.between(first_day, last_day), columns["items"] > 0
    )
    counts_by_day: dict[date, FloatArray] = defaultdict(lambda: np.zeros(24))
    for day, hour, item_count in connection.execute(query):
        counts_by_day[day][hour] += item_count
    trading_days = find_trading_days({day: int(row.sum()) for day, row in counts_by_day.items()})
    hourly_counts = sum((counts_by_day[day] for day in trading_days - {last_day}), np.zeros(24))
    return trading_days, hourly_counts / max(1, hourly_counts.sum())


def _list_best_sellers(connection: Connection, today: date, limit: int | None) -> dict[str, bool]:
    """Return whether each listed product that sold recently is on sale, by PLU, best first."""
    columns = product_totals.c
    item_count = func.sum(columns["items"]).label("item_count")
    recent_sales = (
        select(columns.plu, item_count)
        .where(columns.day.between(today - timedelta(RECENT_DAYS - 1), today))
        .group_by(columns.plu)
        .having(item_count > 0)
        .subquery()
    )
    query = (
        select(products.c.plu, products.c.active)
        .join(recent_sales, recent_sales.c.plu == products.c.plu)
        .order_by(recent_sales.c.item_count.desc(), products.c.plu)
        .limit(limit)
    )
    return {plu: active == 1 for plu, active in connection.execute(query)}


def _read_daily_sales(
    connection: Connection, calendar: TradingCalendar, today: date, plu_codes: Sequence[str]
) -> FloatArray:
    """Return item counts, pieces and milligrams in all currencies, each by day and product."""
    columns = product_totals.c
    query = select(columns.day, columns.plu, columns["items"], columns.pieces, columns.net_mg)
    query = query.where(columns.day.between(calendar.first_day, today), columns.plu.in_(plu_codes))
    product_indices = {plu: index for index, plu in enumerate(plu_codes)}
    totals = np.zeros((calendar.day_count, len(plu_codes), 3))
    rows = [
        ((day - calendar.first_day).days, product_indices[plu], *amounts)
        for day, plu, *amounts in connection.execute(query).all()
    ]
    cells = np.array(rows, np.int64).reshape(-1, 5)
    np.add.at(totals, (cells[:, 0], cells[:, 1]), cells[:, 2:])
    return totals.transpose(2, 0, 1)


def _read_timelines(
    connection: Connection,
    calendar: TradingCalendar,
    currency: str,
    now: datetime,
    plu_codes: Sequence[str],
) -> FloatArray:
    """Return availability and offer depth, each by day and product."""
    start = datetime.combine(calendar.first_day, time.min, now.tzinfo).astimezone(UTC)
    revisions_by_plu = defaultdict(list)
    for entry in list_revisions_since(connection, plu_codes, start):
        changed_at = min(entry.changed_at.astimezone(now.tzinfo), now)
        row = None if entry.action == "removed" else entry.row
        revisions_by_plu[entry.row["plu"]].append(RowRevision(changed_at, row))
    timelines = [
        compute_timeline(calendar, revisions_by_plu[plu], get_currency(currency))
        for plu in plu_codes
    ]
    return np.array(timelines).transpose(1, 2, 0)
