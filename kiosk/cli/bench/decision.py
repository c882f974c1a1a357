"""`kiosk bench` with no subcommand."""

from pathlib import Path
from typing import Annotated

import typer

from kiosk.cli.output import JsonFlag, print_json_line, print_table

ImageDirectoryOption = Annotated[
    Path | None, typer.Option("--photos", help="A directory; by default, the drawn samples.")
]

DEFAULT_ROUND_COUNT = 100


def benchmark_decision(
    context: typer.Context,
    image_directory: ImageDirectoryOption = None,
    thread_count: Annotated[int, typer.Option("--threads", min=1, max=64)] = 1,
    baseline_path: Annotated[
        Path | None, typer.Option("--against", help="An ONNX network to time as a baseline.")
    ] = None,
    taught_product_count: Annotated[
        int, typer.Option("--taught", min=0, max=5000, help="Taught products, of 40 photos each.")
    ] = 0,
    round_count: Annotated[int, typer.Option("--rounds", min=1, max=10_000)] = DEFAULT_ROUND_COUNT,
    model_directory: Annotated[
        Path | None, typer.Option("--model", help="A directory; by default, the installed model.")
    ] = None,
    as_json: JsonFlag = False,
) -> None:
    """Time a decision from frame to verdict, or run one of the subcommands."""
    if context.invoked_subcommand:
        return
    metrics = measure_model(
        image_directory,
        baseline_path,
        thread_count=thread_count,
        taught_product_count=taught_product_count,
        round_count=round_count,
        model_directory=model_directory,
    )
    if as_json:
        print_json_line(**metrics)
    else:
        print_table(("metric", ">value"), [(name, f"{value:g}") for name, value in metrics.items()])


def measure_model(
    image_directory: Path | None,
    baseline_path: Path | None,
    *,
    thread_count: int = 1,
    taught_product_count: int = 0,
    round_count: int = DEFAULT_ROUND_COUNT,
    model_directory: Path | None = None,
) -> dict[str, float]:
    """Run `measure_decisions` with this kiosk's settings and, by default, its installed model."""
    from kiosk.benchmarks.decision import measure_decisions
    from kiosk.config.paths import get_data_directory
    from kiosk.config.settings import load_settings
    from kiosk.vision.manifest import resolve_model_directory

    data_directory = get_data_directory()
    return measure_decisions(
        load_settings(data_directory).recognition.model_copy(update={"threads": thread_count}),
        model_directory or resolve_model_directory(data_directory),
        image_directory=image_directory,
        baseline_path=baseline_path,
        round_count=round_count,
        taught_product_count=taught_product_count,
    )
