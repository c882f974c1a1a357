"""`kiosk weigh`: one stable reading from the configured scale."""

from typing import Annotated

import typer

from kiosk.cli.output import JsonFlag, print_result

app = typer.Typer()


@app.command("weigh")
def print_weight(
    timeout_s: Annotated[
        float, typer.Option("--timeout", min=0.1, max=3600, help="Seconds to wait for stability.")
    ] = 10,
    as_json: JsonFlag = False,
) -> None:
    """Print one stable weight. A running kiosk releases the scale meanwhile."""
    from kiosk.app.scale.single_weighing import weigh_on_certified_scale, weigh_on_load_cell
    from kiosk.config.paths import get_data_directory
    from kiosk.config.settings import load_settings
    from kiosk.devices.scale.hx711.process import Hx711Process
    from kiosk.storage.calibration_log import load_weighing_limits

    data_directory = get_data_directory()
    settings = load_settings(data_directory).scale
    if settings.is_certified:
        weight = weigh_on_certified_scale(data_directory, settings, timeout_s)
        print_result(as_json, f"{weight}{' net' if weight.is_net else ''}", grams=weight.grams)
    else:
        load_cell = Hx711Process(data_directory, settings)
        grams = weigh_on_load_cell(data_directory, settings, load_cell, timeout_s)
        limits = load_weighing_limits(data_directory, settings)
        print_result(as_json, limits.format_weight(grams), grams=grams)
