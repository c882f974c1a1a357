"""`kiosk demo`: the real kiosk and back office, with a simulated scale and a sample shop."""

from pathlib import Path
from typing import Annotated

import typer

app = typer.Typer()


@app.command("demo")
def run_demo(
    image_directory: Annotated[
        Path | None,
        typer.Option("--photos", metavar="DIR", help="Weigh the photos in this directory."),
    ] = None,
    camera_index: Annotated[
        int | None,
        typer.Option("--camera", metavar="N", min=0, help="Use the real camera with this index."),
    ] = None,
    screenshot_path: Annotated[
        Path,
        typer.Option(
            "--screenshot", metavar="FILE.png", help="With no display, where the screen is saved."
        ),
    ] = Path("kiosk-demo.png"),
) -> None:
    """Try the kiosk with no hardware. With no display it plays a few sales in the terminal."""
    from kiosk.ui.application import handle_stop_signals, has_display, start_qt
    from kiosk.util.errors import KioskError

    if image_directory and camera_index is not None:
        raise KioskError("--photos and --camera are mutually exclusive; pass only one of them")
    qt_application = start_qt()

    from kiosk.demo.items import list_image_items, list_sample_items, list_weight_items
    from kiosk.demo.script import run_script
    from kiosk.demo.shop import open_demo

    if camera_index is not None:
        items = list_weight_items()
    else:
        items = list_image_items(image_directory) if image_directory else list_sample_items()
    if not has_display(qt_application):
        with open_demo(items, camera_index, serve_web=False) as demo:
            return run_script(demo, items, screenshot_path)
    with (
        handle_stop_signals(qt_application) as run_event_loop,
        open_demo(items, camera_index, serve_web=True) as demo,
    ):
        demo.window.show()
        print(*demo.hints, "Close the window, or press Ctrl+C, to stop.", sep="\n", flush=True)
        return run_event_loop()
