"""`kiosk doctor`: runs the diagnostic checks."""

from collections.abc import Iterator
from enum import StrEnum
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from kiosk.cli.output import JsonFlag, Table, print_result
from kiosk.util.atomic_file import check_output_path, save_atomically
from kiosk.util.errors import KioskError

if TYPE_CHECKING:
    from kiosk.app.diagnostics.result import CheckResult

app = typer.Typer()


class Part(StrEnum):
    SCALE = "scale"
    CAMERA = "camera"
    MODEL = "model"
    DATABASE = "database"
    OFFICE = "office"
    PRINTER = "printer"
    DISK = "disk"
    CLOCK = "clock"


@app.command("doctor")
def run_diagnostics(
    parts: Annotated[list[Part] | None, typer.Argument(help="Check only these.")] = None,
    recording_path: Annotated[
        Path | None,
        typer.Option("--record", help="Save the scale's counts here, for `kiosk replay`."),
    ] = None,
    duration_s: Annotated[
        float | None,
        typer.Option(
            "--seconds", min=2, max=3600, help="How long to sample: 4, or 30 when recording."
        ),
    ] = None,
    is_simulated: Annotated[
        bool, typer.Option("--simulate", help="Use the practice scale and camera.")
    ] = False,
    bundle_path: Annotated[
        Path | None,
        typer.Option(
            "--bundle", metavar="FILE", help="Save a ZIP for a bug report, with no secret or photo."
        ),
    ] = None,
    as_json: JsonFlag = False,
) -> None:
    """Check every part of the kiosk, and say what to do about each failure."""
    from kiosk.app.diagnostics.result import Status

    selected_parts = [Part.SCALE, *(parts or [])] if recording_path else parts or list(Part)
    duration_s = duration_s or (30 if recording_path else 4)
    if recording_path:
        check_output_path(recording_path)
        typer.echo(f"Recording for {duration_s:g} s: use the scale as a customer would.", err=True)

    if bundle_path:
        check_output_path(bundle_path)

    table = Table(("status", "part", "message"), (7, 8, 0))
    rows: list[dict[str, str]] = []
    results = _run_checks(selected_parts, is_simulated, duration_s, recording_path)
    try:
        for part, (status, message) in results:
            rows.append({"part": part, "status": status, "message": message})
            print_result(as_json, table.format_row((status, part, message)), **rows[-1])
    finally:
        # Also if the checks cannot run: that is when a bug report is most likely.
        if bundle_path:
            _save_bundle(bundle_path, rows)
    failed_parts = dict.fromkeys(row["part"] for row in rows if row["status"] is Status.FAILED)
    if failed_parts:
        raise KioskError(
            f"checks failed for: {', '.join(failed_parts)}; fix them, then run `kiosk doctor` again"
        )


def _save_bundle(path: Path, rows: list[dict[str, str]]) -> None:
    from kiosk.app.diagnostics.bundle import build_bundle
    from kiosk.config.paths import get_data_directory

    save_atomically(path, build_bundle(get_data_directory(), rows))
    typer.echo(f"Saved the diagnostics to {path}.", err=True)


def _run_checks(
    parts: list[Part], is_simulated: bool, duration_s: float, recording_path: Path | None
) -> "Iterator[tuple[Part, CheckResult]]":
    from kiosk.app.diagnostics import barcodes, devices, kinds, services, system
    from kiosk.app.diagnostics.certified_scale import check_certified_scale
    from kiosk.app.diagnostics.result import CheckResult, Status
    from kiosk.cli.calibration.target import CalibrationTarget
    from kiosk.config.paths import get_data_directory
    from kiosk.config.settings import load_settings

    data_directory = get_data_directory()
    settings = load_settings(data_directory)
    target = (
        CalibrationTarget.from_simulation() if is_simulated else CalibrationTarget.from_hardware()
    )
    # The checks are generators: only those in `parts` run, and each runs once.
    checks = {
        Part.SCALE: devices.check_scale(
            target.data_directory, target.settings, target.load_cell, duration_s, recording_path
        ),
        Part.CAMERA: devices.check_camera(
            target.data_directory, target.camera, target.preview_path
        ),
        Part.MODEL: services.check_model(data_directory, settings),
        Part.DATABASE: chain(
            services.check_database(data_directory, settings),
            kinds.check_kinds(data_directory, settings),
            barcodes.check_barcodes(data_directory, settings),
        ),
        Part.OFFICE: services.check_office(data_directory, settings),
        Part.PRINTER: services.check_printer(settings.label),
        Part.DISK: system.check_disk(data_directory),
        Part.CLOCK: system.check_clock(data_directory, settings.shop.zone_info),
    }
    if settings.scale.is_certified and not is_simulated:
        if recording_path:
            raise KioskError(f"--record saves an HX711's counts; {settings.scale.driver} has none")
        checks[Part.SCALE] = check_certified_scale(data_directory, settings.scale, duration_s)
    for part in parts:
        try:
            for result in checks[part]:
                yield part, result
        except (KioskError, OSError) as error:
            yield part, CheckResult(Status.FAILED, str(error))
