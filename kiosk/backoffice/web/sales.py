"""Routes of the Sales page and the sales export."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from itertools import groupby
from typing import Annotated, Literal

from babel.numbers import format_compact_decimal
from fastapi import APIRouter, Depends, Query, Response
from fastapi.responses import StreamingResponse

from kiosk.backoffice.web.charts import DataPoint, build_column_chart
from kiosk.backoffice.web.context import AuthenticatedContext, build_url
from kiosk.backoffice.web.kiosks import DEVICE_NAMES
from kiosk.i18n.formatting import ReportFormatter
from kiosk.storage.shop.fleet import KioskRecord, list_kiosks
from kiosk.storage.shop.orders import iter_sales_with_orders
from kiosk.storage.shop.reports import Period, Report, SalesTotals, build_report
from kiosk.storage.shop.sales import list_latest_sales
from kiosk.storage.spreadsheets.sales_export import export_sales_csv
from kiosk.util.message import Message

PERIOD_PRESETS = {
    1: Message("Today"),
    7: Message("7 days"),
    28: Message("4 weeks"),
    364: Message("Year"),
}
MAX_PRODUCT_ROWS = 100
LATEST_SALE_COUNT = 8
RETIREMENT_AGE = timedelta(days=30)

Metric = Literal["takings", "weight"]

router = APIRouter()


@dataclass(frozen=True, slots=True)
class _TimeBucket:
    axis_label: str
    title: str
    period: Period
    totals: SalesTotals


def _parse_period(
    context: AuthenticatedContext,
    day_count: Annotated[int, Query(alias="days")] = 7,
    first_day: Annotated[date | None, Query(alias="first")] = None,
    last_day: Annotated[date | None, Query(alias="last")] = None,
) -> Period:
    last_day = last_day or context.formatter.get_today()
    if first_day:
        return Period(first_day, last_day)
    return Period.from_last_day(last_day, max(1, day_count))


RequestedPeriod = Annotated[Period, Depends(_parse_period)]


@router.get("/")
def show_sales(
    context: AuthenticatedContext,
    period: RequestedPeriod,
    metric: Annotated[Metric, Query(alias="measure")] = "takings",
) -> Response:
    formatter = context.formatter
    now = formatter.get_now()
    today = now.date()
    with context.database.connect() as connection:
        report = build_report(connection, period, formatter.currency.code, now, MAX_PRODUCT_ROWS)
        kiosks = list_kiosks(connection)
        includes_today = period.last_day >= today
        latest_sales = (
            list_latest_sales(connection, LATEST_SALE_COUNT, now) if includes_today else []
        )

    def get_metric_value(totals: SalesTotals) -> float:
        if metric == "weight":
            return float(formatter.to_weight_unit(totals.net_mg))
        return float(formatter.currency.to_major_units(totals.takings))

    def build_point(
        label: str, title: str, totals: SalesTotals, url: str | None = None
    ) -> DataPoint:
        summary = f"{formatter.format_money(totals.takings)} · {formatter.format_quantity(totals)}"
        return DataPoint(label, get_metric_value(totals), title, summary, url)

    def build_bucket_point(bucket: _TimeBucket) -> DataPoint:
        first_day, last_day = bucket.period.first_day, bucket.period.last_day
        url = build_url("/", first=first_day, last=last_day, measure=metric)
        return build_point(bucket.axis_label, bucket.title, bucket.totals, url)

    def format_tick(value: float) -> str:
        return format_compact_decimal(round(value, 3), locale=formatter.locale, fraction_digits=2)

    period_chart_title, buckets = _group_days(report, formatter)
    hour_points = [
        build_point(str(hour), f"{hour:02}:00–{hour + 1:02}:00", totals)
        for hour, totals in report.by_hour.items()
    ]
    ranked_products = sorted(
        (product for product in report.products if product.totals.items),
        key=lambda product: -get_metric_value(product.totals),
    )
    max_value = get_metric_value(ranked_products[0].totals) if ranked_products else 0
    return context.render_page(
        "sales",
        report=report,
        today=today,
        tomorrow=today + timedelta(1),
        period_presets=PERIOD_PRESETS,
        metric=metric,
        period_chart_title=period_chart_title,
        period_chart=build_column_chart(list(map(build_bucket_point, buckets)), format_tick),
        hour_chart=build_column_chart(hour_points, format_tick),
        product_bars=[
            (product, max(0, get_metric_value(product.totals)) / (max_value or 1))
            for product in ranked_products[:MAX_PRODUCT_ROWS]
        ],
        omitted_product_count=max(0, len(ranked_products) - MAX_PRODUCT_ROWS),
        device_names=DEVICE_NAMES,
        names_by_plu={product.plu: product.name for product in report.products},
        silent_kiosks=_list_silent_kiosks(kiosks, now),
        faulty_kiosks=[kiosk for kiosk in kiosks if kiosk.get_status(now) == "faulty"],
        latest_sales=latest_sales,
    )


@router.get("/sales.csv")
def download_sales(context: AuthenticatedContext, period: RequestedPeriod) -> Response:
    sales = iter_sales_with_orders(context.database, period.first_day, period.last_day)
    file_name = f"sales-{period.first_day}-to-{period.last_day}.csv"
    return StreamingResponse(
        export_sales_csv(sales, context.formatter.zone),
        media_type="text/csv",
        headers={"Content-Disposition": f'attachment; filename="{file_name}"'},
    )


def _list_silent_kiosks(kiosks: list[KioskRecord], now: datetime) -> list[KioskRecord]:
    """An unpaired kiosk cannot be revoked, so it counts as retired after RETIREMENT_AGE."""
    return [
        kiosk
        for kiosk in kiosks
        if kiosk.get_status(now) == "silent"
        and (kiosk.is_paired or now - (kiosk.last_seen_at or now) < RETIREMENT_AGE)
    ]


def _group_days(report: Report, formatter: ReportFormatter) -> tuple[Message, list[_TimeBucket]]:
    """Return the chart's title, and the totals of each day, week or month.

    Longer periods use coarser buckets, so that the chart's columns stay wide enough to see.
    """
    day_count = report.period.day_count
    get_bucket_key: Callable[[date], object]
    if day_count <= 62:
        chart_title, get_bucket_key = Message("By day"), date.toordinal
        label_skeleton = "E" if day_count <= 7 else "MMMd"
    elif day_count <= 26 * 7:
        chart_title, get_bucket_key = Message("By week"), lambda day: day.isocalendar()[:2]
        label_skeleton = "MMMd"
    else:
        chart_title, get_bucket_key = Message("By month"), lambda day: day.replace(day=1)
        label_skeleton = "MMM" if day_count < 400 else "yMMM"
    buckets = []
    for _, group in groupby(report.by_day, get_bucket_key):
        days = list(group)
        first_day, last_day = days[0], days[-1]
        title = formatter.format_period(first_day, last_day)
        totals = sum((report.by_day[day] for day in days), SalesTotals())
        axis_label = formatter.format_date(first_day, label_skeleton)
        buckets.append(_TimeBucket(axis_label, title, Period(first_day, last_day), totals))
    return chart_title, buckets
