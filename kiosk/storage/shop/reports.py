"""Sales reports. They read running totals, and individual sales for only a part of one day."""

from dataclasses import dataclass
from datetime import date, datetime, timedelta
from decimal import Decimal
from typing import Any, Self

from sqlalchemy import ColumnClause, Connection, func, select

from kiosk.domain.demand.trading_days import LEAD_IN_DAYS, find_trading_days, is_comparable
from kiosk.storage.shop.demand import ProductForecast, ShopForecast, build_forecast
from kiosk.storage.shop.orders import sum_unpaid
from kiosk.storage.shop.sales import count_sales_in_doubt
from kiosk.storage.shop.tables import TOTAL_COLUMNS, hour_totals, product_totals, products
from kiosk.storage.shop.totals import sum_products_until
from kiosk.util.errors import KioskError
from kiosk.util.message import Message

MAX_DAYS = 3660
MAX_IN_CLAUSE_SIZE = 1000
# With fewer items than this across both periods, a change is likely to be sampling noise.
TREND_MIN_ITEMS = 10
TREND_MIN_CHANGE = 0.1
_LEAD_IN = timedelta(LEAD_IN_DAYS - 1)


@dataclass(frozen=True, slots=True)
class Period:
    """An inclusive range of dates in the shop's time zone."""

    first_day: date
    last_day: date

    def __post_init__(self) -> None:
        has_valid_years = 1970 <= self.first_day.year <= self.last_day.year < 9000
        if not (1 <= self.day_count <= MAX_DAYS and has_valid_years):
            raise KioskError(
                Message(
                    "choose a first day no later than the last, at most ten years apart"
                ).format()
            )

    @classmethod
    def from_last_day(cls, last_day: date, day_count: int) -> Self:
        return cls(date.fromordinal(max(1, last_day.toordinal() - day_count + 1)), last_day)

    @property
    def day_count(self) -> int:
        return (self.last_day - self.first_day).days + 1

    @property
    def comparison_offset(self) -> timedelta:
        """Offset to the previous period, rounded up to whole weeks so that weekdays align."""
        return timedelta(weeks=-(-self.day_count // 7))


@dataclass(frozen=True, slots=True)
class SalesTotals:
    items: int = 0
    """Number of sales, net of voids."""
    pieces: int = 0
    net_mg: int = 0
    takings: int = 0
    """Revenue in minor units."""

    def __add__(self, other: "SalesTotals") -> "SalesTotals":
        return SalesTotals(
            self.items + other.items,
            self.pieces + other.pieces,
            self.net_mg + other.net_mg,
            self.takings + other.takings,
        )

    @property
    def kilograms(self) -> Decimal:
        return round(Decimal(self.net_mg).scaleb(-6), 3)


_ZERO_TOTALS = SalesTotals()


@dataclass(frozen=True, slots=True)
class ProductSales:
    plu: str
    name: str
    totals: SalesTotals
    previous_totals: SalesTotals
    """Zero if the product was introduced after the previous period began."""
    forecast: ProductForecast | None
    """None if it is off sale, or has too few recent sales."""

    @property
    def relative_change(self) -> float | None:
        """Change in quantity sold (0.25 is +25%), or None if the periods are not comparable.

        It measures quantity rather than revenue, because merchants use it to order stock.
        """
        if self.previous_totals.net_mg > 0 and not self.totals.pieces:
            return self.totals.net_mg / self.previous_totals.net_mg - 1
        if self.previous_totals.pieces > 0 and not self.totals.net_mg:
            return self.totals.pieces / self.previous_totals.pieces - 1
        return None

    @property
    def trend(self) -> float:
        """`relative_change` if it meets TREND_MIN_ITEMS and TREND_MIN_CHANGE, otherwise 0."""
        item_count = self.totals.items + self.previous_totals.items
        change = self.relative_change or 0
        return change if item_count >= TREND_MIN_ITEMS and abs(change) >= TREND_MIN_CHANGE else 0


@dataclass(frozen=True, slots=True)
class Report:
    period: Period
    totals: SalesTotals
    previous_totals: SalesTotals
    by_day: dict[date, SalesTotals]
    by_hour: dict[int, SalesTotals]
    products: list[ProductSales]
    """Sorted by revenue, descending."""
    forecast: ShopForecast
    other_currencies: list[str]
    """Currencies of the sales in `period` that the report excludes."""
    time_in_doubt_count: int
    """Number of the sales in `period` that may belong to another day or hour."""
    unpaid: int
    """Value in minor units of what was weighed in `period` and is not takings."""

    @property
    def rising_products(self) -> list[ProductSales]:
        matches = (product for product in self.products if product.trend > 0)
        return sorted(matches, key=lambda product: -product.trend)

    @property
    def falling_products(self) -> list[ProductSales]:
        matches = (product for product in self.products if product.trend < 0)
        return sorted(matches, key=lambda product: product.trend)


def build_report(
    connection: Connection,
    period: Period,
    currency: str,
    now: datetime,
    forecast_limit: int | None = None,
) -> Report:
    """Aggregate the sales in `currency` over `period`. `now` must be in the shop's time zone.

    `forecast_limit` restricts the forecast to that many best sellers.
    """
    reader = _TotalsReader(connection, currency)
    first_day, last_day = period.first_day, period.last_day
    by_day = reader.sum_totals(hour_totals.c.day, first_day, last_day)
    by_hour = reader.sum_totals(hour_totals.c.hour, first_day, last_day)
    current_by_plu = reader.sum_totals(product_totals.c.plu, first_day, last_day)
    previous_by_plu = reader.sum_previous_period(period, now)
    established_plu_codes = reader.list_established_products(first_day - period.comparison_offset)
    comparable_by_plu = {
        plu: totals for plu, totals in previous_by_plu.items() if plu in established_plu_codes
    }
    forecast = build_forecast(connection, currency, now, forecast_limit)
    plu_codes = {*current_by_plu, *previous_by_plu, *forecast.on_sale, *forecast.sold_out}
    names = _get_product_names(connection, plu_codes)
    product_sales = [
        ProductSales(
            plu=plu,
            name=name,
            totals=current_by_plu.get(plu, _ZERO_TOTALS),
            previous_totals=comparable_by_plu.get(plu, _ZERO_TOTALS),
            forecast=forecast.on_sale.get(plu),
        )
        for plu, name in names.items()
    ]
    currencies_query = (
        select(hour_totals.c.currency)
        .distinct()
        .where(hour_totals.c.currency != currency, hour_totals.c.day.between(first_day, last_day))
    )
    days = (first_day + timedelta(offset) for offset in range(period.day_count))
    hours = range(min(by_hour), max(by_hour) + 1) if by_hour else ()
    return Report(
        period=period,
        totals=sum(by_day.values(), _ZERO_TOTALS),
        previous_totals=sum(previous_by_plu.values(), _ZERO_TOTALS),
        by_day={day: by_day.get(day, _ZERO_TOTALS) for day in days},
        by_hour={hour: by_hour.get(hour, _ZERO_TOTALS) for hour in hours},
        products=sorted(product_sales, key=lambda product: (-product.totals.takings, product.plu)),
        forecast=forecast,
        other_currencies=sorted(connection.scalars(currencies_query)),
        unpaid=sum_unpaid(connection, first_day, last_day, currency),
        time_in_doubt_count=count_sales_in_doubt(connection, first_day, last_day),
    )


@dataclass(frozen=True, slots=True)
class _TotalsReader:
    connection: Connection
    currency: str

    def sum_totals(
        self, group_column: ColumnClause[Any], first_day: date, last_day: date
    ) -> dict[Any, SalesTotals]:
        """Sum the table of `group_column` over an inclusive date range, grouped by that column."""
        assert group_column.table is not None
        columns = group_column.table.c
        query = (
            select(group_column, *(func.sum(columns[name]) for name in TOTAL_COLUMNS))
            .where(columns.day.between(first_day, last_day), columns.currency == self.currency)
            .group_by(group_column)
        )
        return {row[0]: SalesTotals(*map(int, row[1:])) for row in self.connection.execute(query)}

    def sum_previous_period(self, period: Period, now: datetime) -> dict[str, SalesTotals]:
        """Return the previous period's totals by PLU, up to the time that corresponds to `now`.

        The result is empty if `period` has not started, or the shop was not trading throughout
        the previous period.
        """
        offset, plu_column = period.comparison_offset, product_totals.c.plu
        first_day, last_day = period.first_day - offset, min(period.last_day, now.date())
        by_day = self.sum_totals(hour_totals.c.day, first_day - _LEAD_IN, last_day)
        trading_days = find_trading_days({day: totals.items for day, totals in by_day.items()})
        if not is_comparable(trading_days, period.first_day, last_day, offset):
            return {}
        if last_day < now.date():
            return self.sum_totals(plu_column, first_day, last_day - offset)
        cutoff = _subtract_days(now, offset)
        totals_by_plu = self.sum_totals(plu_column, first_day, cutoff.date() - timedelta(1))
        for plu, sums in sum_products_until(self.connection, cutoff, self.currency).items():
            totals_by_plu[plu] = totals_by_plu.get(plu, _ZERO_TOTALS) + SalesTotals(*sums)
        return totals_by_plu

    def list_established_products(self, day: date) -> set[str]:
        """Return the PLUs that sold on `day` or in the LEAD_IN_DAYS up to it."""
        columns = product_totals.c
        query = select(columns.plu).where(columns.day.between(day - _LEAD_IN, day))
        return set(self.connection.scalars(query.where(columns["items"] > 0).distinct()))


def _subtract_days(now: datetime, offset: timedelta) -> datetime:
    """Return the same wall-clock time `offset` earlier, across any daylight saving change."""
    # The system's zone is attached as a fixed UTC offset, so it has to be resolved again.
    is_system_zone = now.tzinfo == now.astimezone().tzinfo
    return (now - offset).replace(tzinfo=None).astimezone() if is_system_zone else now - offset


def _get_product_names(connection: Connection, plu_codes: set[str]) -> dict[str, str]:
    """Return current names by PLU; for a deleted product, use a name from its recorded sales."""
    catalogue_query = select(products.c.plu, products.c.name)
    if len(plu_codes) <= MAX_IN_CLAUSE_SIZE:
        catalogue_query = catalogue_query.where(products.c.plu.in_(plu_codes))
    names = {
        plu: str(name) for plu, name in connection.execute(catalogue_query) if plu in plu_codes
    }
    if deleted_plu_codes := plu_codes - names.keys():
        query = select(product_totals.c.plu, func.max(product_totals.c.name))
        query = query.where(product_totals.c.plu.in_(deleted_plu_codes)).group_by(
            product_totals.c.plu
        )
        names |= {plu: str(name) for plu, name in connection.execute(query)}
    return names
