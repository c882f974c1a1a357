"""`kiosk base-codes`."""

from pathlib import Path
from typing import Annotated

import typer

from kiosk.cli.output import JsonFlag, Table, print_result

app = typer.Typer()


@app.command("base-codes")
def list_base_codes(
    output_path: Annotated[
        Path | None, typer.Option("--out", metavar="FILE.csv", help="Write them to this file.")
    ] = None,
    as_json: JsonFlag = False,
) -> None:
    """List the barcodes under which the till must know each product."""
    from kiosk.app.shop import base_codes
    from kiosk.cli.context import open_command_context
    from kiosk.domain.barcodes import BarcodeLayout
    from kiosk.util.atomic_file import check_output_path, save_atomically
    from kiosk.util.errors import KioskError

    with open_command_context() as context:
        layout, products_by_plu = context.settings.label.barcode, context.catalogue.by_plu
    if layout is BarcodeLayout.NONE:
        raise KioskError("`label.barcode` is none, so labels have no barcodes; choose a layout")
    for warning in base_codes.describe_unencodable_plu_codes(products_by_plu, layout):
        typer.echo(warning, err=True)
    codes = list(base_codes.iter_base_codes(products_by_plu.values(), layout))
    if output_path:
        check_output_path(output_path)
        save_atomically(output_path, base_codes.build_base_code_csv(codes))
        message = f"Wrote {len(codes)} base codes to {output_path}."
        print_result(as_json, message, codes=len(codes), file=str(output_path))
        return
    table = Table(("barcode", "carries", "plu", "name"), (13, 7, 6, 0))
    for code in codes:
        row_text = table.format_row((code.barcode, code.carries, code.plu, code.name))
        print_result(as_json, row_text, **code._asdict())
