"""`kiosk model kinds`."""

import typer

from kiosk.cli.output import JsonFlag, Table, print_result

app = typer.Typer()


@app.command("kinds")
def list_kinds(as_json: JsonFlag = False) -> None:
    """List the kinds of produce that this kiosk's model knows."""
    from kiosk.config.paths import get_data_directory
    from kiosk.domain.kinds import PARENT_BY_KIND
    from kiosk.vision.manifest import read_manifest, resolve_model_directory

    manifest = read_manifest(resolve_model_directory(get_data_directory()))
    image_counts = dict(zip(manifest.kinds, manifest.training_image_counts, strict=True))
    table = Table(("kind", "parent", ">photos", "certain"), (18, 10, 7, 12))
    if not as_json:
        print(table.format_header())
    for kind in manifest.produce_kinds:
        parent = PARENT_BY_KIND.get(kind)
        can_be_certain = kind not in manifest.low_evidence_kinds
        cells = [kind, parent or "", str(image_counts[kind])]
        print_result(
            as_json,
            table.format_row([*cells, "yes" if can_be_certain else "once taught"]),
            kind=kind,
            parent=parent,
            training_photos=image_counts[kind],
            certain=can_be_certain,
        )
