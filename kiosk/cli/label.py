"""`kiosk label`: render or print a test label, to check a till or a printer."""

from pathlib import Path
from typing import Annotated

import typer

from kiosk.cli.output import JsonFlag, print_result

app = typer.Typer()


@app.command("label")
def create_label(
    plu: Annotated[str, typer.Option(help="The product's PLU.")],
    weight_text: Annotated[
        str | None, typer.Option("--grams", help="The gross weight, such as 250 or '1.2 lb'.")
    ] = None,
    piece_count: Annotated[
        int, typer.Option("--count", help="The piece count, for a product sold by the piece.")
    ] = 1,
    output_path: Annotated[
        Path | None, typer.Option("--out", metavar="FILE.png", help="Save the label to this file.")
    ] = None,
    should_print: Annotated[
        bool, typer.Option("--print", help="Send the label to the printer.")
    ] = False,
    language_code: Annotated[
        str | None, typer.Option("--language", metavar="en|zh", help="The label's language.")
    ] = None,
    as_json: JsonFlag = False,
) -> None:
    """Render a product's label and show its barcode, without recording a sale."""
    import io
    from datetime import UTC, datetime

    from kiosk.app.configuration import build_translator
    from kiosk.cli.context import open_command_context
    from kiosk.devices.printer.client import print_label
    from kiosk.domain.language import Language
    from kiosk.domain.weighing.limits import parse_weight
    from kiosk.labels.barcode import build_barcode
    from kiosk.labels.renderer import create_unrecorded_sale, render_label
    from kiosk.util.atomic_file import check_output_path, save_atomically
    from kiosk.util.errors import KioskError

    if language_code and language_code not in list(Language):
        raise KioskError(f"--language {language_code!r} is not supported; use en or zh")
    with open_command_context() as context:
        settings, product = context.settings, context.get_product(plu)
    if should_print and settings.label.printer == "none":
        raise KioskError("no printer is configured; set `label.printer` to escpos or zpl")
    if weight_text is None and not product.unit.is_by_piece:
        raise KioskError(f"{product.name} is sold by weight; give --grams")
    gross_g = parse_weight(weight_text or "0", allow_zero=True)
    line = context.price_product(product, gross_g, piece_count)

    now = datetime.now(UTC).astimezone(settings.shop.zone_info)
    sale = create_unrecorded_sale(line, now)
    language = Language(language_code or settings.screen.language)
    label_translator = build_translator(settings, context.weighing_limits, language)
    product_name = label_translator.get_name(product)
    image = render_label(
        sale, product_name, settings.shop.name, label_translator, settings.label, product
    )
    if output_path:
        check_output_path(output_path)
        image.save(png_buffer := io.BytesIO(), "PNG", dpi=(settings.label.dpi,) * 2)
        save_atomically(output_path, png_buffer.getvalue())
    if should_print:
        print_label(image, settings.label)

    barcode = build_barcode(line, settings.label.barcode)
    barcode_text = f"barcode {barcode.digits}" if barcode else "no barcode"
    calculation = context.translator.format_calculation(line)
    total_text = context.translator.format_money(line.total)
    print_result(
        as_json,
        f"{line.name}: {calculation} = {total_text}; {barcode_text}",
        barcode=barcode.digits if barcode else None,
        plu=line.plu,
        net_g=line.net_g,
        total=settings.shop.currency_spec.to_decimal_string(line.total),
        currency=line.currency,
    )
