"""`kiosk report`: print sales totals, or export the sales as CSV."""

import sys
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from kiosk.cli.output import JsonFlag, print_json_line, print_result, print_table
from kiosk.util.errors import KioskError

if TYPE_CHECKING:
    from kiosk.cli.database_context import DatabaseContext
    from kiosk.i18n.formatting import ReportFormatter
    from kiosk.storage.shop.reports import Period, Report, SalesTotals

app = typer.Typer()

MAX_BAR_WIDTH = 24


@app.command("report")
def show_report(
    day_count: Annotated[
        int, typer.Option("--days", min=1, help="The number of days, ending at --to or today.")
    ] = 7,
    first_day: Annotated[datetime | None, typer.Option("--from", formats=["%Y-%m-%d"])] = None,
    last_day: Annotated[datetime | None, typer.Option("--to", formats=["%Y-%m-%d"])] = None,
    csv_path: Annotated[
        Path | None, typer.Option("--csv", help="Write every sale to this file instead.")
    ] = None,
    as_json: JsonFlag = False,
) -> None:
    """Show sales by day, hour and product, with trends and a forecast for tomorrow."""
    from kiosk.cli.database_context import open_database_context
    from kiosk.storage.shop.reports import Period, build_report
    from kiosk.storage.shop.totals import verify_totals

    with open_database_context() as context:
        formatter = context.formatter
        end_date = last_day.date() if last_day else formatter.get_today()
        if first_day:
            period = Period(first_day.date(), end_date)
        else:
            period = Period.from_last_day(end_date, day_count)
        _send_pending_sales(context)
        if csv_path:
            _write_sales_csv(context, period, csv_path)
            text = f"Wrote {period.first_day} to {period.last_day} to {csv_path}."
            print_result(as_json, text, csv=str(csv_path))
            return
        verify_totals(context.database, period.first_day, period.last_day)
        with context.database.connect() as connection:
            report = build_report(connection, period, formatter.currency.code, formatter.get_now())
    if report.other_currencies:
        print(f"kiosk: sales in {', '.join(report.other_currencies)} are left out", file=sys.stderr)
    if report.time_in_doubt_count:
        print(
            "kiosk: sales whose day and hour may be wrong, as a kiosk's clock was not set: "
            f"{report.time_in_doubt_count}; --csv marks them",
            file=sys.stderr,
        )
    (_print_json if as_json else _print_tables)(report, formatter)


def _send_pending_sales(context: "DatabaseContext") -> None:
    from kiosk.app.bootstrap import open_shop

    with open_shop(context.data_directory, context.settings) as shop:
        try:
            shop.sync.send_sales()
        except KioskError as error:
            if pending_count := shop.get_status().pending_sale_count:
                message = f"kiosk: {pending_count} sales here are not counted yet: {error}"
                print(message, file=sys.stderr)


def _write_sales_csv(context: "DatabaseContext", period: "Period", csv_path: Path) -> None:
    from kiosk.storage.shop.orders import iter_sales_with_orders
    from kiosk.storage.spreadsheets.sales_export import export_sales_csv
    from kiosk.util.atomic_file import save_atomically

    sales = iter_sales_with_orders(context.database, period.first_day, period.last_day)
    try:
        save_atomically(csv_path, export_sales_csv(sales, context.formatter.zone))
    except OSError as error:
        raise KioskError(
            f"cannot write {csv_path}: {error.strerror}; choose another path"
        ) from error


def _print_json(report: "Report", formatter: "ReportFormatter") -> None:
    def print_totals(group_by: str, totals: "SalesTotals", **extra_fields: object) -> None:
        print_json_line(
            by=group_by,
            **extra_fields,
            items=totals.items,
            pieces=totals.pieces,
            kilograms=totals.kilograms,
            takings=formatter.currency.to_decimal_string(totals.takings),
            currency=formatter.currency.code,
        )

    period = report.period
    print_totals(
        "total",
        report.totals,
        first=str(period.first_day),
        last=str(period.last_day),
        time_in_doubt=report.time_in_doubt_count,
        unpaid=formatter.currency.to_decimal_string(report.unpaid),
        forecast_day=str(report.forecast.day),
    )
    for day, totals in report.by_day.items():
        print_totals("day", totals, day=str(day))
    for hour, totals in report.by_hour.items():
        print_totals("hour", totals, hour=hour)
    for product in report.products:
        print_totals(
            "product",
            product.totals,
            plu=product.plu,
            name=product.name,
            change=product.relative_change and round(product.relative_change, 3),
            tomorrow_kilograms=product.forecast and product.forecast.kilograms,
            tomorrow_pieces=product.forecast and product.forecast.pieces,
            tomorrow_range=product.forecast and product.forecast.quantity_range,
        )


def _print_tables(report: "Report", formatter: "ReportFormatter") -> None:
    from kiosk.i18n.formatting import format_percent_change

    period_text = f"{report.period.first_day} to {report.period.last_day}"
    if report.unpaid:
        print(f"Weighed but not paid, and left out below: {formatter.format_money(report.unpaid)}")
    if not report.by_hour:
        print(f"No sales from {period_text}.")
        return
    print(f"Takings from {period_text}: {formatter.format_money(report.totals.takings)}")

    def format_totals(totals: "SalesTotals") -> tuple[str, ...]:
        return (
            formatter.format_number(totals.items),
            formatter.format_quantity(totals),
            formatter.format_money(totals.takings),
        )

    totals_headings = (">Items", ">Sold", ">Takings")
    for title, totals_by_label in (
        ("Day", {f"{day:%a %Y-%m-%d}": totals for day, totals in report.by_day.items()}),
        ("Hour", {f"{hour:02}:00": totals for hour, totals in report.by_hour.items()}),
    ):
        max_takings = max(1, *(totals.takings for totals in totals_by_label.values()))
        rows = []
        for label, totals in totals_by_label.items():
            bar = "█" * round(MAX_BAR_WIDTH * totals.takings / max_takings)
            rows.append((label, *format_totals(totals), bar))
        print()
        print_table((title, *totals_headings, ""), rows)
    print()
    print_table(
        ("PLU", "Product", *totals_headings, ">Change", f">For {report.forecast.day:%a}", ">Range"),
        [
            (
                product.plu,
                product.name,
                *format_totals(product.totals),
                format_percent_change(product.relative_change),
                *formatter.format_forecast(product.forecast),
            )
            for product in report.products
        ],
    )
    for title, products in (
        ("Rising", report.rising_products),
        ("Falling", report.falling_products),
    ):
        if products:
            trends = [
                f"{product.name} {format_percent_change(product.relative_change)}"
                for product in products[:5]
            ]
            print(f"\n{title}: {', '.join(trends)}")
