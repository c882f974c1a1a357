"""`kiosk model export`."""

from pathlib import Path
from typing import Annotated

import typer

from kiosk.cli.model.install import install_model
from kiosk.cli.model.options import DEFAULT_RUN_PATH, ForceFlag, require_training_packages
from kiosk.util.errors import KioskError

app = typer.Typer()


@app.command("export")
def export_model(
    run_path: Annotated[
        Path, typer.Argument(metavar="[RUN]", help="A finished run, or a model directory.")
    ] = DEFAULT_RUN_PATH,
    output_directory: Annotated[
        Path | None, typer.Option("--out", help="A directory to copy to another kiosk.")
    ] = None,
    write_baseline: Annotated[
        bool, typer.Option("--published", help="Write the untrained speed baseline instead.")
    ] = False,
    use_float: Annotated[
        bool, typer.Option("--float", help="Leave the namer in float, to time it.")
    ] = False,
    force: ForceFlag = False,
) -> None:
    """Install a run's model on this kiosk, or write it to the directory given with --out."""
    from kiosk.app.recognition.installer import copy_model, validate_model
    from kiosk.training.run_directory import find_model_directory

    if write_baseline or use_float:
        if output_directory is None:
            raise KioskError(
                "--published and --float write models for timing only; name a directory with --out"
            )
        require_training_packages()
        from kiosk.training.baselines import write_float_model, write_published_baseline

        if write_baseline:
            output_path = write_published_baseline(output_directory)
        else:
            output_path = write_float_model(find_model_directory(run_path), output_directory)
        print(f"Wrote {output_path}")
    elif output_directory is None:
        install_model(find_model_directory(run_path), force=force)
    else:
        model_directory = find_model_directory(run_path)
        validate_model(model_directory)
        copy_model(model_directory, output_directory)
        print(
            f"Wrote {output_directory}. Copy it to the kiosk, and run there: "
            f"kiosk model install {output_directory.name}"
        )
