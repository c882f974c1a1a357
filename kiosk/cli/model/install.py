"""`kiosk model install`."""

from pathlib import Path
from typing import Annotated

import typer

from kiosk.cli.model.options import ForceFlag
from kiosk.util.errors import KioskError

app = typer.Typer()


@app.command("install")
def install_model(
    model_directory: Annotated[
        Path | None, typer.Argument(metavar="[DIR]", help="From `model export --out`.")
    ] = None,
    use_shipped_model: Annotated[
        bool, typer.Option("--shipped", help="Go back to the shipped model.")
    ] = False,
    force: ForceFlag = False,
) -> None:
    """Validate a model and install it on this kiosk. A running kiosk loads it automatically."""
    from kiosk.app.recognition import installer
    from kiosk.cli.context import open_command_context
    from kiosk.config.paths import get_data_directory, get_resource_directory
    from kiosk.domain.examples import Approval
    from kiosk.vision.manifest import ModelError, read_manifest, resolve_model_directory

    if use_shipped_model == bool(model_directory):
        raise KioskError("give either a model directory or --shipped")
    model_directory = model_directory or get_resource_directory("models")
    try:
        new_manifest = installer.validate_model(model_directory)
    except ModelError as error:
        raise KioskError(f"the kiosk keeps its model: {error}") from error
    try:
        old_manifest = read_manifest(resolve_model_directory(get_data_directory()))
    except ModelError:
        # A corrupt installed model must not block its own replacement.
        old_manifest = new_manifest
    with open_command_context() as context:
        catalogue = context.catalogue
        taught_plu_codes = {
            example.plu
            for example in context.shop.examples.list_examples()
            if example.approval is Approval.APPROVED
        }
        unsupported_kinds = installer.find_unsupported_kinds(
            old_manifest, new_manifest, catalogue, taught_plu_codes
        )
        if unsupported_kinds and not force:
            raise KioskError(
                f"the kiosk keeps its model: the new one cannot recognise "
                f"{', '.join(unsupported_kinds)}; "
                "train with those, teach them or take them off sale, or give --anyway"
            )
        installer.install_model(context.data_directory, model_directory)
        context.recognizer.sync_embeddings()
    kind_count = len(new_manifest.produce_kinds)
    print(f"Installed model {new_manifest.checksum}, which knows {kind_count} kinds.")
    for kind in sorted(set(new_manifest.kinds) - set(old_manifest.kinds) - catalogue.kinds_on_sale):
        print(f"To sell {kind}: kiosk prices set PLU PRICE --name NAME --kind {kind}")
