"""Entry point of the `kiosk` command."""

import io
import sys
from importlib import import_module
from typing import Annotated

import typer

from kiosk import __version__
from kiosk.util.errors import KioskError

COMMANDS = (
    *("demo", "setup", "run", "price", "label", "shelf-labels", "base-codes"),
    *("prices", "picture", "teach", "report", "serve", "pair", "token", "db", "pin"),
    *("calibrate", "doctor", "weigh", "simulate-scale", "replay", "backup", "restore"),
    *("recognize", "model", "bench"),
)
"""Submodules of `kiosk.cli` that each define a Typer `app`, in `--help` order."""


def _handle_version_option(is_requested: bool) -> None:
    if is_requested:
        print(f"kiosk {__version__}")
        raise typer.Exit


def _handle_global_options(
    show_version: Annotated[
        bool, typer.Option("--version", callback=_handle_version_option, help="Show the version.")
    ] = False,
) -> None:
    """A self-service scale that recognises produce and prices it."""


def build_app(arguments: list[str]) -> typer.Typer:
    """Build the Typer app. If `arguments` starts with a command, import only that command."""
    app = typer.Typer(
        callback=_handle_global_options,
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
    )
    for command_name in set(arguments[:1]) & set(COMMANDS) or COMMANDS:
        app.add_typer(import_module(f"kiosk.cli.{command_name.replace('-', '_')}").app)
    return app


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        # The locale's encoding may lack a character of a product name.
        sys.stdout.reconfigure(errors="replace")
    try:
        build_app(sys.argv[1:])()
    except (KioskError, OSError) as error:
        sys.exit(f"kiosk: {error}")
