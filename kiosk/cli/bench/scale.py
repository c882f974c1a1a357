"""`kiosk bench scale`."""

from typing import Annotated

import typer

from kiosk.cli.output import JsonFlag, Table, print_result

app = typer.Typer()

_HEADINGS = (
    "",
    ">weighings",
    ">median s",
    ">95th s",
    ">over 0.5 s",
    ">missed",
    ">wrong",
    ">faults",
)


@app.command("scale")
def benchmark_scale(
    seed_count: Annotated[
        int, typer.Option("--seeds", min=1, max=100_000, help="Recordings per scenario.")
    ] = 200,
    first_seed: int = 1_000_000,
    as_json: JsonFlag = False,
) -> None:
    """Weigh simulated recordings: the delay from settling to a stable weight, and its errors."""
    from kiosk.benchmarks.scale import SCENARIOS, benchmark_scenario

    table = Table(_HEADINGS, [max(map(len, SCENARIOS))] + [0] * (len(_HEADINGS) - 1))
    if not as_json:
        print(table.format_header())
    for name in SCENARIOS:
        metrics = benchmark_scenario(name, range(first_seed, first_seed + seed_count))
        row = table.format_row([name, *map(str, metrics.values())])
        print_result(as_json, row, scenario=name, **metrics)
