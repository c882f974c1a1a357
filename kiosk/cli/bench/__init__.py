"""`kiosk bench` and its subcommands."""

import typer

from kiosk.cli.bench import backoffice, decision, end_to_end, forecast, scale, taps

app = typer.Typer(name="bench")
app.callback(invoke_without_command=True)(decision.benchmark_decision)
for module in (end_to_end, taps, scale, backoffice, forecast):
    app.add_typer(module.app)
