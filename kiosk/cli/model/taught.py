"""`kiosk model taught`."""

import sys
from collections import Counter
from pathlib import Path
from typing import Annotated

import typer

from kiosk.cli.output import JsonFlag, print_result
from kiosk.util.errors import KioskError

app = typer.Typer()


@app.command("taught")
def export_examples(
    output_directory: Annotated[
        Path, typer.Argument(metavar="DIR", help="A new or empty directory.")
    ],
    as_json: JsonFlag = False,
) -> None:
    """Write this kiosk's taught photos as a directory for each kind, to train on."""
    from kiosk.cli.context import open_command_context
    from kiosk.domain.examples import Approval
    from kiosk.training.formats.kinds import encode_kind_directory

    # An earlier export may contain examples that have since been withdrawn or relabelled.
    if output_directory.exists() and (
        not output_directory.is_dir() or any(output_directory.iterdir())
    ):
        raise KioskError(f"{output_directory} is already in use; give a new or empty directory")
    image_counts: Counter[str] = Counter()
    unknown_plu_codes = set()
    with open_command_context() as context:
        example_store = context.shop.examples
        for example in example_store.list_examples():
            if example.approval is not Approval.APPROVED:
                continue
            if not (product := context.catalogue.by_plu.get(example.plu)):
                unknown_plu_codes.add(example.plu)
            elif jpeg := example_store.get_jpeg(example.id):
                kind_directory = output_directory / encode_kind_directory(product.effective_kind)
                kind_directory.mkdir(parents=True, exist_ok=True)
                (kind_directory / f"{example.id}.jpg").write_bytes(jpeg)
                image_counts[product.effective_kind] += 1
    if unknown_plu_codes:
        plu_list = ", ".join(sorted(unknown_plu_codes))
        print(f"kiosk: skipped PLUs that are not in the price list: {plu_list}", file=sys.stderr)
    if not image_counts:
        raise KioskError("no product has taught photos; teach one with `kiosk teach PLU PHOTO...`")
    for kind, image_count in sorted(image_counts.items()):
        kind_directory = output_directory / encode_kind_directory(kind)
        text = f"{image_count:5} in {kind_directory}"
        print_result(as_json, text, kind=kind, photos=image_count, folder=str(kind_directory))
