"""`kiosk bench forecast`."""

from dataclasses import asdict
from statistics import mean
from typing import Annotated

import typer

from kiosk.cli.output import JsonFlag, Table, print_result

app = typer.Typer()


@app.command("forecast")
def benchmark_forecast(
    seed_count: Annotated[
        int, typer.Option("--seeds", min=1, max=100, help="Simulated shops of each shape.")
    ] = 5,
    use_tuning_shops: Annotated[
        bool, typer.Option("--tuning", help="Use the shops that the forecast may be tuned on.")
    ] = False,
    as_json: JsonFlag = False,
) -> None:
    """Backtest tomorrow's forecast on simulated shops, against the four-week mean."""
    from kiosk.benchmarks.demand_simulation import HELD_OUT_SHAPES, TUNING_SHAPES
    from kiosk.benchmarks.forecast import HELD_OUT_SEEDS, TUNING_SEEDS, run_backtest

    shapes = TUNING_SHAPES if use_tuning_shops else HELD_OUT_SHAPES
    seeds = (TUNING_SEEDS if use_tuning_shops else HELD_OUT_SEEDS)[:seed_count]
    headings = ("shop", ">4-week mean", ">forecast", ">chance", ">in range", ">less error")
    table = Table(headings, (14, 12, 10, 10, 10, 11))

    def print_row(name: str, metrics: dict[str, float]) -> None:
        cells = (name, *(f"{value:.1%}" for value in metrics.values()))
        print_result(as_json, table.format_row(cells), shop=name, **metrics)

    if not as_json:
        print(table.format_header())
    rows = []
    for shape in shapes:
        result = run_backtest(shape, seeds)
        rows.append(asdict(result) | {"error_reduction": result.error_reduction})
        print_row(shape.name, rows[-1])
    print_row("mean", {name: mean(row[name] for row in rows) for name in rows[0]})
