"""`kiosk teach`: add or withdraw a product's example images."""

import itertools
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from kiosk.cli.output import JsonFlag, print_result
from kiosk.util.errors import KioskError

if TYPE_CHECKING:
    from kiosk.cli.context import CommandContext
    from kiosk.vision.images import RgbImage

app = typer.Typer()


@app.command("teach")
def teach_product(
    plu: str,
    image_paths: Annotated[list[Path] | None, typer.Argument(metavar="[PHOTO]...")] = None,
    use_camera: Annotated[
        bool, typer.Option("--live", help="Capture the photos with the camera.")
    ] = False,
    capture_count: Annotated[
        int, typer.Option("--shots", min=1, max=40, help="The number of photos, with --live.")
    ] = 5,
    withdraw_latest: Annotated[
        bool, typer.Option("--undo", help="Withdraw the most recently taught photos.")
    ] = False,
    withdraw_all: Annotated[
        bool, typer.Option("--forget", help="Withdraw all of the product's taught photos.")
    ] = False,
    confirm_suspended: Annotated[
        bool, typer.Option("--confirm", help="Use the photos suspended by a change of product.")
    ] = False,
    discard_suspended: Annotated[
        bool, typer.Option("--discard", help="Withdraw only the suspended photos.")
    ] = False,
    as_json: JsonFlag = False,
) -> None:
    """Teach a product from about five photos, with no training run."""
    from kiosk.app.recognition.example_index import withdraw_examples
    from kiosk.cli.context import open_command_context

    flags = (use_camera, withdraw_latest, withdraw_all, confirm_suspended, discard_suspended)
    if bool(image_paths) + sum(flags) != 1:
        raise KioskError(
            "give either photos, or one of --live, --undo, --forget, --confirm and --discard"
        )
    with open_command_context() as context:
        store = context.shop.examples
        if confirm_suspended or discard_suspended:
            if not (count := len(store.resolve_suspended(plu, confirm_suspended))):
                raise KioskError(f"PLU {plu} has no suspended photos; see `kiosk prices list`")
            verb, key = ("Confirmed", "confirmed") if confirm_suspended else ("Forgot", "forgotten")
            print_result(as_json, f"{verb} {count} photos of {plu}.", plu=plu, **{key: count})
            return
        if withdraw_latest or withdraw_all:
            examples = withdraw_examples(store, plu, include_all=withdraw_all)
            if withdraw_all:
                examples += store.resolve_suspended(plu, is_confirmed=False)
            if not examples:
                raise KioskError(f"nothing has been taught for PLU {plu}; check the number")
            text = f"Forgot {len(examples)} photos of {plu}."
            print_result(as_json, text, plu=plu, forgotten=len(examples))
            return
        product = context.get_product(plu)
        if image_paths:
            images = _read_images(image_paths)
        else:
            images = _capture_images(context, capture_count)
        # `zip` advances the counter once per image, without holding the images in memory.
        counter = itertools.count()
        images = (image for image, _ in zip(images, counter, strict=False))
        example_count = len(context.recognizer.teach_product(product, images))
    if skipped_count := next(counter) - example_count:
        print(
            f"kiosk: skipped {skipped_count} photos that show mostly the platter", file=sys.stderr
        )
    print_result(
        as_json,
        f"Learned {product.name} from {example_count} photos; "
        f"`kiosk teach {plu} --undo` undoes it.",
        plu=product.plu,
        name=product.name,
        kind=product.effective_kind,
        learned=example_count,
    )


def _read_images(paths: list[Path]) -> "Iterator[RgbImage]":
    from kiosk.vision.images import list_image_files, read_image

    for path in paths:
        yield from map(read_image, list_image_files(path) if path.is_dir() else [path])


def _capture_images(context: "CommandContext", capture_count: int) -> "Iterator[RgbImage]":
    """Capture one image per line of standard input. Raises typer.Abort at end of input."""
    from kiosk.app.camera.probe import borrow_camera
    from kiosk.devices.camera.usb import UsbCamera

    with borrow_camera(context.data_directory, UsbCamera(context.settings.camera)) as probe:
        for index in range(capture_count):
            instruction = "Put it on the platter" if index == 0 else "Turn it, or use other pieces"
            prompt = f"{instruction}, take your hand away and press Enter."
            print(f"{index + 1}/{capture_count}: {prompt}", file=sys.stderr)
            if not sys.stdin.readline():
                raise typer.Abort
            yield probe.capture_image()
