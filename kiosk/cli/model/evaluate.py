"""`kiosk model eval`."""

import random
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from kiosk.cli.model.options import DEFAULT_RUN_PATH
from kiosk.cli.output import JsonFlag, Table, print_result
from kiosk.util.errors import KioskError

if TYPE_CHECKING:
    from kiosk.domain.catalogue import Product
    from kiosk.training.data.annotations import LabeledImage
    from kiosk.training.evaluation.metrics import Metrics, Prediction
    from kiosk.vision.model import Model

METRIC_HEADINGS = (
    ">photos",
    ">first",
    ">top three",
    ">top six",
    ">certain",
    ">of it right",
    ">mixed",
)
COLUMN_WIDTHS = (18, 7, 7, 10, 8, 8, 11, 7)

app = typer.Typer()


@app.command("eval")
def evaluate_model(
    directories: Annotated[
        list[Path] | None, typer.Argument(metavar="[DIR]...", help="Labelled photos, or one run.")
    ] = None,
    output_directory: Annotated[
        Path | None, typer.Option("--out", help="A directory for the three plots.")
    ] = None,
    model_path: Annotated[
        Path | None, typer.Option("--model", help="A run or a model; by default, the kiosk's.")
    ] = None,
    use_classifier: Annotated[
        bool, typer.Option("--namer/--no-namer", help="--no-namer evaluates the detector alone.")
    ] = True,
    kind_list: Annotated[
        str, typer.Option("--kinds", help="Only photos of these, as `apple,pear`.")
    ] = "",
    file_pattern: Annotated[
        str, typer.Option("--match", help="Only these file names, as `bagged*`.")
    ] = "*",
    teach_count: Annotated[
        int, typer.Option("--teach", min=0, help="First teach this many photos of each kind.")
    ] = 0,
    teach_directory: Annotated[
        Path | None, typer.Option("--teach-from", help="Teach from this directory.")
    ] = None,
    use_varieties: Annotated[
        bool,
        typer.Option("--varieties/--no-varieties", help="Label by file name, as `gala_01.jpg`."),
    ] = False,
    sale_count: Annotated[
        int, typer.Option("--choices", min=0, help="First simulate this many customers' choices.")
    ] = 0,
    sales_directory: Annotated[
        Path | None,
        typer.Option("--sales-from", help="First sell --choices photos of each product from here."),
    ] = None,
    use_catalogue: Annotated[
        bool, typer.Option("--shop", help="Rank the tiles of this kiosk's own price list.")
    ] = False,
    seed: int = 0,
    as_json: JsonFlag = False,
) -> None:
    """Measure a model on labelled photos, or a run on its test photos. Needs no torch."""
    from rich.console import Console
    from rich.progress import track

    from kiosk.config.paths import get_data_directory
    from kiosk.config.settings import load_settings
    from kiosk.training.evaluation.metrics import compute_metrics
    from kiosk.training.evaluation.simulation import SimulatedShop, split_support_set
    from kiosk.training.run_directory import RunDirectory, collect_images, find_model_directory
    from kiosk.vision.manifest import resolve_model_directory
    from kiosk.vision.model import Model

    selected_kinds = set(kind_list.replace(",", " ").split())

    def filter_images(images: "list[LabeledImage]") -> "list[LabeledImage]":
        return [
            image
            for image in images
            if image.path.match(file_pattern)
            and (not selected_kinds or image.kinds <= selected_kinds)
        ]

    run_directory = RunDirectory(directories[0] if directories else DEFAULT_RUN_PATH)
    is_run = not directories or (len(directories) == 1 and run_directory.is_initialized)
    model_path = model_path or (run_directory.path if is_run else None)
    data_directory = get_data_directory()
    installed_directory = resolve_model_directory(data_directory)
    settings = load_settings(data_directory).recognition
    settings = settings.model_copy(update={"namer": use_classifier})
    model = Model(settings, find_model_directory(model_path) if model_path else installed_directory)
    if (teach_count or teach_directory or sale_count) and not model.classifier:
        raise KioskError(
            "--teach, --teach-from and --choices need a model with a namer, and no --no-namer"
        )

    products = _load_products() if use_catalogue else []
    shop = SimulatedShop(model, use_varieties, products)
    images = run_directory.load_test_images() if is_run else collect_images(directories or [])
    images = filter_images(images)
    if teach_directory:
        candidates = filter_images(collect_images([teach_directory]))
        support_images, _ = split_support_set(candidates, teach_count or len(candidates), seed)
        shop.teach_images(support_images)
    elif teach_count:
        support_images, images = split_support_set(images, teach_count, seed)
        shop.teach_images(support_images)
    if products:
        images = [image for image in images if len(image.kinds) == 1 and shop.find_product(image)]
    if sales_directory:
        candidates = list(filter(shop.find_product, collect_images([sales_directory])))
        sale_images, _ = split_support_set(candidates, sale_count, seed, shop.find_product)
        random.Random(seed).shuffle(sale_images)
        shop.simulate_sales(sale_images, seed)
    elif sale_count:
        random.Random(seed).shuffle(images)
        shop.simulate_sales(images[:sale_count], seed)
        images = images[sale_count:]
    if not images:
        raise KioskError("no photos are left to measure; check --kinds, --match and --teach")

    console = Console(stderr=True, quiet=as_json)
    predictions = list(map(shop.predict_image, track(images, "Recognising", console=console)))
    _print_grouped_metrics(predictions, as_json)
    _print_mean_ap(model, images, selected_kinds or set(model.manifest.produce_kinds), as_json)
    if is_run:
        baseline_shop = SimulatedShop(Model(settings, installed_directory), use_varieties)
        metrics_by_model = {
            "the kiosk's": compute_metrics(list(map(baseline_shop.predict_image, images))),
            "the run's": compute_metrics(predictions),
        }
        _print_metrics_table("model", metrics_by_model, as_json)
        if not as_json:
            print(f"\nIf it is better: kiosk model export {run_directory.path}")
    if output_directory:
        from kiosk.training.evaluation.plots import save_evaluation_plots

        save_evaluation_plots(predictions, output_directory)


def _load_products() -> "list[Product]":
    from kiosk.cli.context import open_command_context

    with open_command_context() as context:
        if not context.catalogue.by_plu:
            raise KioskError("--shop needs prices; add them with `kiosk prices import FILE`")
        return list(context.catalogue.by_plu.values())


def _print_grouped_metrics(predictions: "list[Prediction]", as_json: bool) -> None:
    from kiosk.training.evaluation.metrics import compute_grouped_metrics

    single_kind_predictions = [
        prediction for prediction in predictions if prediction.is_single_kind
    ]
    tables = {
        "kind": compute_grouped_metrics(
            single_kind_predictions, lambda prediction: prediction.label
        ),
        "source": compute_grouped_metrics(
            single_kind_predictions, lambda prediction: prediction.image.source
        ),
        "photos": compute_grouped_metrics(
            predictions,
            lambda prediction: "one kind" if prediction.is_single_kind else prediction.label,
        ),
    }
    for group_by, metrics_by_name in tables.items():
        _print_metrics_table(group_by, metrics_by_name, as_json)


def _print_metrics_table(
    group_by: str, metrics_by_name: "dict[str, Metrics]", as_json: bool
) -> None:
    table = Table((group_by, *METRIC_HEADINGS), COLUMN_WIDTHS)
    if not as_json:
        print("\n" + table.format_header())
    for name, metrics in metrics_by_name.items():
        rates = {
            "first": metrics.top1_accuracy,
            "top_three": metrics.top3_accuracy,
            "top_six": metrics.top6_accuracy,
            "certain": metrics.certain_rate,
            "certain_right": metrics.certain_precision,
            "called_mixed": metrics.mixed_rate,
        }
        percentages = ["-" if rate is None else f"{rate:.1%}" for rate in rates.values()]
        text = table.format_row([name, str(metrics.image_count), *percentages])
        print_result(as_json, text, by=group_by, name=name, photos=metrics.image_count, **rates)


def _print_mean_ap(
    model: "Model", images: "list[LabeledImage]", kinds: set[str], as_json: bool
) -> None:
    """Print mAP@0.5 over `kinds` for each source that has box annotations."""
    from kiosk.training.data.samples import load_sample
    from kiosk.training.evaluation.mean_ap import compute_mean_ap

    annotated_images = [image for image in images if image.objects and image.kinds & kinds]
    for source in sorted({image.source for image in annotated_images}):
        samples = (load_sample(image) for image in annotated_images if image.source == source)
        map50 = compute_mean_ap(model.detector, model.manifest.kinds, samples, kinds)
        text = f"mAP@0.5 on {source}: {map50:.1%}"
        print_result(as_json, text, by="boxes", name=source, map50=map50)
