"""`kiosk price`: recognise and price one item, without recording a sale."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from kiosk.cli.output import JsonFlag, print_result
from kiosk.util.errors import KioskError

if TYPE_CHECKING:
    from kiosk.domain.catalogue import Catalogue
    from kiosk.domain.recognition import Recognition, SalesCounts

app = typer.Typer()


@app.command("price")
def price_item(
    weight_text: Annotated[
        str, typer.Option("--grams", help="The gross weight.", show_default=False)
    ],
    image_path: Annotated[Path | None, typer.Argument(metavar="photo")] = None,
    plu: Annotated[str | None, typer.Option(help="The product that the customer selects.")] = None,
    piece_count: Annotated[
        int | None,
        typer.Option("--count", help="The piece count, for a product sold by the piece."),
    ] = None,
    as_json: JsonFlag = False,
) -> None:
    """Price a photo and a weight as the screen would, without recording a sale."""
    from kiosk.cli.context import open_command_context
    from kiosk.domain.piece_weights import compute_count_flag, get_default_count
    from kiosk.domain.recognition import compute_review_flag, select_automatic_product
    from kiosk.domain.review_flag import serialize_flag
    from kiosk.domain.weighing.limits import parse_weight

    if not image_path and not plu:
        raise KioskError("give a photo, or name the product with --plu")
    gross_g = parse_weight(weight_text, allow_zero=True)
    with open_command_context() as context:
        catalogue = context.catalogue
        recognition = context.recognize_file(image_path) if image_path else None
        if plu:
            product = context.get_product(plu)
        else:
            assert recognition is not None
            if not (automatic_product := select_automatic_product(recognition, catalogue)):
                _print_candidates(
                    catalogue, context.shop.tile_data.sales_counts, recognition, as_json
                )
                return
            product = automatic_product
        if piece_count is None:
            piece_count = get_default_count(product, recognition.count if recognition else 1)
        line = context.price_product(product, gross_g, piece_count)
        translator, currency = context.translator, context.settings.shop.currency_spec
    review_flag = compute_review_flag(recognition, catalogue, product) if recognition else None
    calculation = translator.format_calculation(line)
    text = f"{line.name} ({line.plu}): {calculation} = {translator.format_money(line.total)}"
    if count_flag := compute_count_flag(product, line.net_g, line.count):
        text += f"\nThe screen would question this count: it is implausible for {line.net_g} g."
    print_result(
        as_json,
        text,
        verdict=recognition.verdict if recognition else "certain",
        plu=line.plu,
        name=line.name,
        net_g=line.net_g,
        tare_g=line.tare_g,
        count=line.count,
        unit=line.unit,
        unit_price=currency.to_decimal_string(line.unit_price),
        total=currency.to_decimal_string(line.total),
        currency=line.currency,
        flag=serialize_flag(review_flag or count_flag),
    )


def _print_candidates(
    catalogue: "Catalogue", sales_counts: "SalesCounts", recognition: "Recognition", as_json: bool
) -> None:
    """Print the products that the screen would offer for selection, in tile order."""
    from kiosk.domain.recognition import Verdict, list_candidate_products

    if not catalogue.by_plu:
        raise KioskError("the shop has no prices yet; add them with `kiosk prices import FILE`")
    products = list_candidate_products(recognition, catalogue, sales_counts)
    scores = {candidate.kind: round(candidate.score, 4) for candidate in recognition.candidates}
    message = {
        Verdict.MIXED: "there is more than one kind here; weigh one kind at a time",
        Verdict.NONE: "no produce is in view; name the product with --plu",
    }.get(recognition.verdict, "choose the product with --plu")
    if recognition.unsold_kind:
        message = f"this looks like {recognition.unsold_kind}, which has no price here; {message}"
    product_lines = [f"  {product.plu}  {product.name}" for product in products]
    print_result(
        as_json,
        "\n".join([f"{recognition.verdict}: {message}", *product_lines]),
        verdict=recognition.verdict,
        message=message,
        candidates=[
            {
                "plu": product.plu,
                "name": product.name,
                "kind": product.effective_kind,
                "score": scores.get(product.effective_kind, 0),
            }
            for product in products
        ],
    )
