"""`kiosk simulate-scale`: a certified scale on a pseudo-terminal, controlled by standard input."""

import sys
from decimal import Decimal
from pathlib import Path
from typing import Annotated, Literal

import typer

from kiosk.util.errors import KioskError

MAX_LOAD_G = 60_000

app = typer.Typer()


@app.command("simulate-scale")
def simulate_scale(
    driver: Annotated[Literal["toledo-8217", "nci", "cas", "mt-sics", "usb-hid"], typer.Argument()],
    port: Annotated[Path, typer.Argument(help="The link to create, for scale.port.")],
    units: Annotated[Literal["kg", "lb"], typer.Option(help="The units that it reports.")] = "kg",
) -> None:
    """Simulate a certified scale, to try a driver without one."""
    from kiosk.devices.scale.certified.simulator import Condition, ScaleSimulator
    from kiosk.domain.weighing.limits import parse_weight

    simulator, grams = ScaleSimulator(driver, port, units), Decimal(0)
    simulator.connect()
    usage = f"type a weight such as 500 g, or one of: {', '.join(Condition)}, unplug"
    print(f"{driver} on {port}; {usage}. Ctrl-D ends it.", flush=True)
    try:
        for command in map(str.strip, sys.stdin):
            if command == "unplug":
                simulator.disconnect()
                continue
            try:
                if command in list(Condition):
                    simulator.set_load(grams, Condition(command))
                else:
                    grams = min(parse_weight(command, allow_zero=True), Decimal(MAX_LOAD_G))
                    simulator.set_load(grams)
                simulator.connect()
            except KioskError as error:
                print(error, file=sys.stderr)
    finally:
        simulator.disconnect()
