"""`kiosk setup`: options and input handling for `kiosk.cli.setup_wizard`."""

import io
import sys
from pathlib import Path
from typing import Annotated

import typer

app = typer.Typer()


@app.command("setup")
def configure_shop(
    should_pair: Annotated[
        bool, typer.Option("--join", help="Pair with another machine's back office, by its code.")
    ] = False,
    database_url: Annotated[
        str | None,
        typer.Option("--database", envvar="KIOSK_DATABASE_URL", help="Saved as database.url."),
    ] = None,
    ca_path: Annotated[
        Path | None,
        typer.Option(
            "--database-ca", help="The database server's CA certificate; saved as database.ca."
        ),
    ] = None,
    assignments: Annotated[
        list[str] | None,
        typer.Option(
            "--set", metavar="KEY=ANSWER", help="Answer a question, as in label.printer=zpl."
        ),
    ] = None,
    is_on_screen: Annotated[
        bool,
        typer.Option("--on-screen", help="Save only the options; the rest is asked by touch."),
    ] = False,
) -> None:
    """Configure a shop interactively. Run it again to change a setting; Enter keeps a value."""
    from kiosk.cli.setup_wizard import SetupOptions, run_setup_wizard
    from kiosk.config.paths import get_data_directory
    from kiosk.util.errors import KioskError

    if isinstance(sys.stdin, io.TextIOWrapper):
        sys.stdin.reconfigure(encoding="utf-8-sig", errors="strict", newline=None)
    options = SetupOptions(should_pair, database_url, ca_path, assignments or [], is_on_screen)
    try:
        run_setup_wizard(get_data_directory(), options)
    except UnicodeDecodeError as error:
        raise KioskError("standard input is not UTF-8; encode the answers as UTF-8") from error
    except typer.Abort:
        raise KioskError("input ended before the last answer; run `kiosk setup` again") from None
