"""`kiosk model`: commands that train, evaluate, export and install a model."""

import typer

from kiosk.cli.model import check, compare, evaluate, export, install, kinds, taught, train

app = typer.Typer(name="model", help="Train, measure and install a model.", no_args_is_help=True)
for command_module in (kinds, check, taught, train, evaluate, export, install, compare):
    app.add_typer(command_module.app)
