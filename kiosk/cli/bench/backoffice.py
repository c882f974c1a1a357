"""`kiosk bench office`."""

from typing import Annotated

import typer

from kiosk.cli.output import JsonFlag, Table, print_result

app = typer.Typer()


@app.command("office")
def benchmark_backoffice(
    database_url: Annotated[
        str | None,
        typer.Option("--url", help="An empty MySQL database to fill; by default, SQLite."),
    ] = None,
    kiosk_count: Annotated[int, typer.Option("--kiosks", min=1, max=1900)] = 500,
    duration_s: Annotated[
        float, typer.Option("--seconds", min=0.1, max=600, help="Duration of the load test.")
    ] = 10,
    backlog_size: Annotated[
        int, typer.Option("--backlog", min=1, help="Unsent sales on one kiosk.")
    ] = 100_000,
    sale_count: Annotated[
        int, typer.Option("--sales", min=1, help="Sales stored before the pages are timed.")
    ] = 1_000_000,
    row_count: Annotated[
        int, typer.Option("--rows", min=1, max=200_000, help="Rows in the price list.")
    ] = 10_000,
    as_json: JsonFlag = False,
) -> None:
    """Time a temporary back office: a price import, a fleet, a backlog, and every page."""
    from kiosk.benchmarks.backoffice import start_backoffice_benchmark

    table = Table(("metric", ">value"), (36, 10))

    def print_metrics(metrics: dict[str, float]) -> None:
        rows = (table.format_row((name, f"{value:,}")) for name, value in metrics.items())
        print_result(as_json, "\n".join(rows), **metrics)

    with start_backoffice_benchmark(database_url) as benchmark:
        if not as_json:
            print(table.format_header())
        print_metrics(benchmark.measure_price_import(row_count))
        print_metrics(benchmark.measure_throughput(kiosk_count, duration_s))
        print_metrics(benchmark.measure_backlog(backlog_size))
        print_metrics(benchmark.measure_pages(sale_count))
