"""`kiosk bench all`, and its parts: `screen`, `processes` and `commands`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from kiosk.cli.bench.decision import ImageDirectoryOption, measure_model
from kiosk.cli.output import JsonFlag, print_json_line, print_table

if TYPE_CHECKING:
    from kiosk.benchmarks.results import MetricSummary

app = typer.Typer()

SizeOption = Annotated[
    float,
    typer.Option("--size", min=0.01, max=20, help="Shop size: 1 is 500 products and 50,000 sales."),
]
SaleCountOption = Annotated[
    int, typer.Option("--sales", min=1, max=1000, help="Sales to time under each condition.")
]
RoundCountOption = Annotated[
    int, typer.Option("--rounds", min=1, max=99, help="Times to start each program.")
]
IdleSecondsOption = Annotated[
    float, typer.Option("--idle-s", min=1, max=3600, help="Seconds of idle CPU to measure.")
]

DEFAULT_SALE_COUNT = 20
DEFAULT_ROUND_COUNT = 5
DEFAULT_IDLE_S = 60
_METRIC_NAMES = {"decision": "Whole decision", "twelve_pieces": "Whole decision, twelve pieces"}


@app.command("all")
def benchmark_all(
    size_factor: SizeOption = 1,
    image_directory: ImageDirectoryOption = None,
    baseline_path: Annotated[
        Path | None, typer.Option("--against", help="YOLO26n as ONNX: the aim is half its time.")
    ] = None,
    published_model_path: Annotated[
        Path | None,
        typer.Option("--published", help="The published YOLOv3-M: the aim is a sixth of its time."),
    ] = None,
    sale_count: SaleCountOption = DEFAULT_SALE_COUNT,
    round_count: RoundCountOption = DEFAULT_ROUND_COUNT,
    idle_s: IdleSecondsOption = DEFAULT_IDLE_S,
    as_json: JsonFlag = False,
) -> None:
    """Measure every target, and then the other screens and commands, the slowest first."""
    from kiosk.ui.application import start_qt

    start_qt()

    from kiosk.benchmarks.commands import measure_commands
    from kiosk.benchmarks.fixtures import create_shop_fixture
    from kiosk.benchmarks.processes import measure_processes
    from kiosk.benchmarks.results import summarize_measurements
    from kiosk.benchmarks.screen import measure_screen

    summaries = _summarize_decisions(
        image_directory, baseline_path, {"decision": 1 / 2, "twelve_pieces": 1}
    )
    if published_model_path:
        summaries += _summarize_decisions(
            image_directory, published_model_path, {"decision": 1 / 6}
        )
    with create_shop_fixture(size_factor, image_directory) as fixture:
        summaries += summarize_measurements(measure_screen(fixture, sale_count))
        summaries += summarize_measurements(measure_processes(fixture, round_count, idle_s))
        summaries += summarize_measurements(measure_commands(fixture, round_count))
    _print_summaries(summaries, as_json)


@app.command("screen")
def benchmark_screen(
    size_factor: SizeOption = 1,
    image_directory: ImageDirectoryOption = None,
    sale_count: SaleCountOption = DEFAULT_SALE_COUNT,
    as_json: JsonFlag = False,
) -> None:
    """Time the running kiosk to the pixels painted: prices, taps, the staff panel and stalls."""
    from kiosk.ui.application import start_qt

    start_qt()

    from kiosk.benchmarks.fixtures import create_shop_fixture
    from kiosk.benchmarks.results import summarize_measurements
    from kiosk.benchmarks.screen import measure_screen

    with create_shop_fixture(size_factor, image_directory) as fixture:
        measurements = measure_screen(fixture, sale_count)
    _print_summaries(summarize_measurements(measurements), as_json)


@app.command("processes")
def benchmark_processes(
    size_factor: SizeOption = 1,
    image_directory: ImageDirectoryOption = None,
    round_count: RoundCountOption = DEFAULT_ROUND_COUNT,
    idle_s: IdleSecondsOption = DEFAULT_IDLE_S,
    as_json: JsonFlag = False,
) -> None:
    """Time the kiosk's start, and measure its memory and its idle CPU."""
    from kiosk.benchmarks.fixtures import create_shop_fixture
    from kiosk.benchmarks.processes import measure_processes
    from kiosk.benchmarks.results import summarize_measurements

    with create_shop_fixture(size_factor, image_directory) as fixture:
        measurements = measure_processes(fixture, round_count, idle_s)
    _print_summaries(summarize_measurements(measurements), as_json)


@app.command("commands")
def benchmark_commands(
    size_factor: SizeOption = 1,
    image_directory: ImageDirectoryOption = None,
    round_count: RoundCountOption = DEFAULT_ROUND_COUNT,
    as_json: JsonFlag = False,
) -> None:
    """Time the shop's commands, start-up included."""
    from kiosk.benchmarks.commands import measure_commands
    from kiosk.benchmarks.fixtures import create_shop_fixture
    from kiosk.benchmarks.results import summarize_measurements

    with create_shop_fixture(size_factor, image_directory) as fixture:
        measurements = measure_commands(fixture, round_count)
    _print_summaries(summarize_measurements(measurements), as_json)


def _summarize_decisions(
    image_directory: Path | None, baseline_path: Path | None, budget_ratios: dict[str, float]
) -> "list[MetricSummary]":
    """`budget_ratios` maps each stage to its budget, as a fraction of the baseline's latency."""
    from kiosk.benchmarks.results import Metric, MetricSummary

    metrics = measure_model(image_directory, baseline_path)

    def summarize_stage(stage: str, name: str, budget_ms: float | None = None) -> MetricSummary:
        metric = Metric(name, budget_ms, is_target=True)
        return MetricSummary(metric, metrics[f"{stage}_ms"], metrics[f"{stage}_p95_ms"])

    if baseline_path is None:
        return [summarize_stage(stage, _METRIC_NAMES[stage]) for stage in budget_ratios]
    return [
        summarize_stage("against", f"{baseline_path.name}, inference alone"),
        *(
            summarize_stage(stage, _METRIC_NAMES[stage], ratio * metrics["against_ms"])
            for stage, ratio in budget_ratios.items()
        ),
    ]


def _print_summaries(summaries: "list[MetricSummary]", as_json: bool) -> None:
    from kiosk.benchmarks.results import sort_summaries

    summaries = sort_summaries(summaries)
    if not as_json:
        print_table(("", "", ">median", ">95th", ">aim", ""), list(map(_format_cells, summaries)))
        return
    for summary in summaries:
        print_json_line(
            name=summary.metric.name,
            aim=summary.metric.budget,
            unit=summary.metric.unit,
            is_target=summary.metric.is_target,
            median=round(summary.median, 1),
            p95=round(summary.p95, 1),
        )


def _format_cells(summary: "MetricSummary") -> tuple[str, ...]:
    metric = summary.metric
    cells = metric.name, metric.unit, f"{summary.median:,.1f}", f"{summary.p95:,.1f}"
    if not metric.budget:
        return *cells, "", ""
    status = "over" if summary.budget_fraction > 1 else "met" if metric.is_target else ""
    return *cells, f"{metric.budget:,.1f}", status
