"""`kiosk picture`: set or remove the picture on a product's tile."""

from pathlib import Path
from typing import Annotated

import typer

from kiosk.util.errors import KioskError

app = typer.Typer()


@app.command("picture")
def change_picture(
    plu: str,
    image_path: Annotated[
        Path | None, typer.Argument(metavar="file", help="A JPEG, PNG or WebP image.")
    ] = None,
    should_remove: Annotated[bool, typer.Option("--remove", help="Remove the picture.")] = False,
) -> None:
    """Set the picture on a product's tile, for every kiosk."""
    from kiosk.app.shop.picture_upload import MAX_UPLOAD_BYTES, set_picture
    from kiosk.cli.database_context import open_database_context

    if (image_path is not None) == should_remove:
        raise KioskError("give either an image file or --remove")
    content = None
    if image_path:
        with image_path.open("rb") as stream:
            content = stream.read(MAX_UPLOAD_BYTES + 1)
    with open_database_context() as context:
        name = set_picture(context.database, plu, content)
    action = "Removed" if should_remove else "Saved"
    print(f"{action} the picture of {name}. The kiosks follow within a minute.")
