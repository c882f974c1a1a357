"""`kiosk shelf-labels`."""

from pathlib import Path
from typing import Annotated

import typer

from kiosk.cli.output import JsonFlag, print_result

app = typer.Typer()


@app.command("shelf-labels")
def create_shelf_labels(
    output_path: Annotated[
        Path, typer.Option("--out", metavar="FILE.pdf", help="The PDF to write.")
    ],
    plu_codes: Annotated[
        list[str] | None,
        typer.Argument(metavar="[PLU]...", help="By default, all that is on sale."),
    ] = None,
    category: Annotated[str | None, typer.Option(help="Only this category.")] = None,
    as_json: JsonFlag = False,
) -> None:
    """Write shelf-edge labels with today's prices as a PDF, 21 to a page."""
    from kiosk.app.configuration import build_translator
    from kiosk.cli.context import open_command_context
    from kiosk.labels.shelf_label import build_shelf_label_pdf, select_products
    from kiosk.util.atomic_file import check_output_path, save_atomically

    check_output_path(output_path)
    with open_command_context() as context:
        settings = context.settings
        products = map(context.get_product, plu_codes) if plu_codes else context.catalogue.on_sale
        selected_products = select_products(products, category)
    translator = build_translator(settings, context.weighing_limits, settings.screen.language)
    save_atomically(output_path, build_shelf_label_pdf(selected_products, translator))
    label_count = len(selected_products)
    message = f"Wrote {label_count} labels to {output_path}; print it at actual size."
    print_result(as_json, message, labels=label_count, file=str(output_path))
