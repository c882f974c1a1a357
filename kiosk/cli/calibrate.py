"""`kiosk calibrate`."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from kiosk.cli.output import JsonFlag

app = typer.Typer()

UNATTENDED_PANEL = "Without questions"


class CalibrationMode(StrEnum):
    SCALE = "scale"
    CAMERA = "camera"
    CHECK = "check"


@app.command("calibrate")
def calibrate_devices(
    only: Annotated[
        CalibrationMode | None,
        typer.Argument(help="Redo just this part, or check the scale with one weight."),
    ] = None,
    is_simulated: Annotated[
        bool, typer.Option("--simulate", help="Practise with no hardware; the kiosk is untouched.")
    ] = False,
    should_list_log: Annotated[
        bool, typer.Option("--log", help="List every calibration so far.")
    ] = False,
    preview_path: Annotated[
        Path | None, typer.Option("--preview", help="Where to save the JPEG of the camera's view.")
    ] = None,
    weights: Annotated[
        list[str] | None,
        typer.Option(
            "--weight",
            help="Measure the empty platter, then wait for this known weight. May be repeated.",
            rich_help_panel=UNATTENDED_PANEL,
        ),
    ] = None,
    zero_counts: Annotated[
        float | None,
        typer.Option(help="A zero that is already known.", rich_help_panel=UNATTENDED_PANEL),
    ] = None,
    counts_per_gram: Annotated[
        float | None,
        typer.Option(help="A span that is already known.", rich_help_panel=UNATTENDED_PANEL),
    ] = None,
    capacity: Annotated[
        str | None,
        typer.Option("--max", help="Max, such as 5kg.", rich_help_panel=UNATTENDED_PANEL),
    ] = None,
    interval: Annotated[
        str | None,
        typer.Option(help="The interval e, such as 2g.", rich_help_panel=UNATTENDED_PANEL),
    ] = None,
    region: Annotated[
        str | None,
        typer.Option(
            help="The platter's left, top, right and bottom in percent, such as 10,5,90,95.",
            rich_help_panel=UNATTENDED_PANEL,
        ),
    ] = None,
    as_json: JsonFlag = False,
) -> None:
    """Calibrate the scale with known weights, and set the camera's platter region."""
    from kiosk.cli.calibration import interactive, report, unattended
    from kiosk.cli.calibration.target import CalibrationTarget
    from kiosk.util.errors import KioskError

    if is_simulated:
        target = CalibrationTarget.from_simulation(preview_path)
    else:
        target = CalibrationTarget.from_hardware(preview_path)
    if should_list_log:
        report.print_log(target, as_json)
        return
    options = unattended.CalibrationOptions(
        weights or [], zero_counts, counts_per_gram, capacity, interval, region
    )
    if target.settings.is_certified and not is_simulated:
        if (only and only is not CalibrationMode.CAMERA) or options.devices - {"camera"}:
            raise KioskError(
                f"a {target.settings.driver} scale needs no calibration; copy scale.max_g and "
                "scale.interval_g from its plate, and run `kiosk calibrate camera`"
            )
        only = CalibrationMode.CAMERA
    try:
        if options.devices:
            if only and options.devices != {only}:
                raise KioskError(f"those options are not for the {only} alone; leave `{only}` out")
            entry = unattended.run_calibration(target, options)
        elif as_json:
            raise KioskError("--json is for --log, --weight, --zero-counts and --region; add one")
        elif only is CalibrationMode.CHECK:
            if capacity or interval:
                raise KioskError(
                    "`check` does not accept --max or --interval; run `kiosk calibrate scale`"
                )
            entry = interactive.run_check_weighing(target)
        else:
            entry = interactive.run_calibration(
                target,
                capacity,
                interval,
                include_scale=only is not CalibrationMode.CAMERA,
                include_camera=only is not CalibrationMode.SCALE,
            )
    except (KeyboardInterrupt, EOFError):
        raise KioskError(
            "interrupted, and the calibration is unchanged; run the command again to finish"
        ) from None
    report.print_saved_entry(target, entry, as_json)
