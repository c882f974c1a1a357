"""`kiosk bench taps`: the number of taps that a sale takes."""

from collections import Counter, defaultdict
from pathlib import Path
from statistics import fmean
from typing import Annotated

import typer

from kiosk.cli.output import JsonFlag, print_json_line, print_table

app = typer.Typer()


@app.command("taps")
def benchmark_taps(
    image_directories: Annotated[
        list[Path],
        typer.Option(
            "--photos", exists=True, help="Photos in directories named by kind. May be repeated."
        ),
    ],
    price_list_path: Annotated[
        Path, typer.Option("--prices", exists=True, dir_okay=False, help="The shop's price list.")
    ],
    currency_code: Annotated[str, typer.Option("--currency", help="Of the price list.")] = "GBP",
    sale_count: Annotated[
        int, typer.Option("--sales", min=1, help="The size of the random sample of photos.")
    ] = 200,
    window_size: Annotated[
        tuple[int, int], typer.Option("--screen", min=200, max=4096, help="Width and height.")
    ] = (800, 480),
    model_directory: Annotated[
        Path | None, typer.Option("--model", help="A model other than the shipped one.")
    ] = None,
    as_json: JsonFlag = False,
) -> None:
    """Buy each photo's produce on the real screen of a new shop, and count every tap."""
    from kiosk.ui.application import start_qt

    start_qt()

    from kiosk.benchmarks.taps import TARGET_TAPS_PER_SALE, open_taps_shop

    sales = []
    with open_taps_shop(price_list_path, currency_code, window_size, model_directory) as shop:
        image_paths, skipped_count = shop.list_sellable_images(image_directories)
        for image_path in image_paths[:sale_count]:
            sales.append(sale := shop.sell_image(image_path))
            if as_json:
                print_json_line(photo=str(image_path), plu=sale.product.plu, taps=sale.taps)

    tap_counts = [len(sale.taps) for sale in sales]
    assumed_count = sum(sale.is_count_assumed for sale in sales)
    if as_json:
        print_json_line(
            sales=len(sales),
            taps_per_sale=round(fmean(tap_counts), 3),
            aim=TARGET_TAPS_PER_SALE,
            sales_by_taps=dict(sorted(Counter(tap_counts).items())),
            assumed_counts=assumed_count,
            skipped_photos=skipped_count,
        )
        return
    counts_by_kind = defaultdict(list)
    for sale in sales:
        counts_by_kind[sale.image_path.parent.name].append(len(sale.taps))
    rows = [
        (name, str(len(counts)), f"{fmean(counts):.2f}", str(counts.count(1)), str(max(counts)))
        for name, counts in [*sorted(counts_by_kind.items()), ("all", tap_counts)]
    ]
    print_table(("kind", ">sales", ">taps a sale", ">in one tap", ">most"), rows)
    print(
        f"The aim is {TARGET_TAPS_PER_SALE} taps a sale. {skipped_count} photos show no kind on "
        f"sale. In {assumed_count} sales by the piece, the camera's count was assumed correct."
    )
