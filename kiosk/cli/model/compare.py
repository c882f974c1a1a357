"""`kiosk model compare`."""

from itertools import chain
from pathlib import Path
from typing import Annotated

import typer

from kiosk.cli.model.options import require_training_packages
from kiosk.cli.output import JsonFlag, Table, print_result

HEADINGS = ("network", ">px", ">M parameters", ">G mult-adds", ">MB", ">ms", ">mAP@0.5", ">counted")
COLUMN_WIDTHS = (21, 5, 13, 12, 8, 9, 9, 9)

app = typer.Typer()


@app.command("compare")
def compare_networks(
    run_paths: Annotated[
        list[Path] | None, typer.Argument(metavar="[RUN]...", help="Run or model directories.")
    ] = None,
    include_architectures: Annotated[
        bool, typer.Option("--family/--no-family", help="Begin with the family, untrained.")
    ] = True,
    as_json: JsonFlag = False,
) -> None:
    """Parameters, operations, size and latency of the published family and of runs, with mAP."""
    require_training_packages()
    from kiosk.training.evaluation.comparison import profile_architectures, profile_models

    table = Table(HEADINGS, COLUMN_WIDTHS)
    if not as_json:
        print(table.format_header())
    architecture_profiles = profile_architectures() if include_architectures else ()
    for profile in chain(architecture_profiles, profile_models(run_paths or [])):
        cells = [
            profile.name,
            str(profile.input_size),
            f"{profile.parameter_count / 1e6:.2f}",
            f"{profile.multiply_add_count / 1e9:.2f}",
            f"{profile.size_bytes / 1e6:.1f}",
            f"{profile.median_ms:.1f}",
            *(
                "-" if score is None else f"{score:.1%}"
                for score in (profile.map50, profile.count_accuracy)
            ),
        ]
        print_result(
            as_json,
            table.format_row(cells),
            name=profile.name,
            pixels=profile.input_size,
            parameters=profile.parameter_count,
            multiply_adds=profile.multiply_add_count,
            bytes=profile.size_bytes,
            median_ms=profile.median_ms,
            map50=profile.map50,
            count_accuracy=profile.count_accuracy,
        )
