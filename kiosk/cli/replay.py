"""`kiosk replay`."""

from pathlib import Path
from typing import Annotated

import typer

from kiosk.cli.output import JsonFlag, print_result

app = typer.Typer()


@app.command("replay")
def replay_recording(
    trace: Annotated[Path, typer.Argument(help="A `seconds,counts` recording.")],
    zero_counts: Annotated[
        float | None, typer.Option(help="The empty platter's counts; by default, this kiosk's.")
    ] = None,
    counts_per_gram: Annotated[
        float | None, typer.Option(help="The span; by default, this kiosk's.")
    ] = None,
    plot_path: Annotated[
        Path | None, typer.Option("--plot", help="Also plot it, to this PNG file.")
    ] = None,
    as_json: JsonFlag = False,
) -> None:
    """Run a load-cell recording through the weighing logic, and list the scale's events."""
    from kiosk.app.scale.replay import Replay
    from kiosk.config.paths import get_data_directory
    from kiosk.config.settings import load_settings
    from kiosk.devices.scale.recording import read_recording
    from kiosk.domain.weighing.events import Fault, Stable

    data_directory = get_data_directory()
    settings = load_settings(data_directory).scale
    replay = Replay(data_directory, settings, zero_counts, counts_per_gram)
    samples = read_recording(trace)
    events = replay.compute_events(samples)
    for seconds, name, event in events:
        fields: dict[str, object] = {"seconds": round(seconds, 4), "event": name}
        detail = ""
        if isinstance(event, Stable):
            fields["grams"], detail = event.grams, replay.limits.format_weight(event.grams)
        elif isinstance(event, Fault):
            fields |= {"reason": event.reason, "detail": event.detail}
            detail = f"{event.reason}: {event.detail}"
        print_result(as_json, f"{seconds:9.2f} s  {name:<9}  {detail}".rstrip(), **fields)
    if plot_path:
        from kiosk.app.scale.plot import save_plot

        save_plot(plot_path, replay, samples, events)
