"""`kiosk model check`."""

from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from kiosk.cli.output import JsonFlag, Table, print_result
from kiosk.util.errors import KioskError

if TYPE_CHECKING:
    from kiosk.training.data.splitting import Split
    from kiosk.training.data.statistics import KindStatistics
    from kiosk.training.formats.labels import Diagnostic

MAX_REPEATED_WARNINGS = 5
HEADINGS = ("kind", ">photos", ">boxes", ">train", ">validation", ">test")
COLUMN_WIDTHS = (22, 9, 9, 9, 9, 9)

app = typer.Typer()


@app.command("check")
def check_dataset(
    dataset_directory: Annotated[Path, typer.Argument(metavar="DIR")],
    output_path: Annotated[
        Path | None,
        typer.Option("--out", metavar="SHEET.png", help="Draw some boxes of every kind."),
    ] = None,
    as_json: JsonFlag = False,
) -> None:
    """Count a dataset's photos and boxes, and list each invalid label. Needs no torch."""
    from kiosk.config.paths import get_data_directory
    from kiosk.domain.recognition import HAND, NOT_PRODUCE
    from kiosk.training.data.splitting import split_images
    from kiosk.training.data.statistics import compute_kind_statistics, verify_images
    from kiosk.training.evaluation.plots import draw_annotation_sheet
    from kiosk.training.formats.loader import load_dataset
    from kiosk.vision.manifest import read_model_kinds

    if output_path and output_path.suffix.lower() != ".png":
        raise KioskError(
            f"--out {output_path} is not a PNG file; give a name such as {output_path.stem}.png"
        )
    model_kinds = (*read_model_kinds(get_data_directory()), HAND, NOT_PRODUCE)
    load_result = load_dataset(dataset_directory)
    images, decode_errors = verify_images(load_result.images)
    errors = load_result.errors + decode_errors
    split = split_images(images, seed=0)
    table = Table(HEADINGS, COLUMN_WIDTHS)
    if not as_json:
        print(table.format_header())
    for statistics in compute_kind_statistics(split, model_kinds):
        _print_kind_row(table, statistics, as_json)
    _print_total_row(table, split, len(errors), as_json)
    _print_warnings(load_result.warnings, as_json)
    for error in errors:
        _print_diagnostic(error, "broken", as_json)
    if output_path and images:
        output_path.parent.mkdir(parents=True, exist_ok=True)
        draw_annotation_sheet(images).save(output_path)
        print_result(as_json, f"Drew {output_path}", type="sheet", file=str(output_path))
    if errors:
        raise KioskError(
            f"{dataset_directory} has invalid labels or images ({len(errors)} in all); "
            "correct them, then check again"
        )


def _print_kind_row(table: Table, statistics: "KindStatistics", as_json: bool) -> None:
    counts = {
        "photos": statistics.image_count,
        "boxes": statistics.box_count,
        "train": statistics.train_count,
        "validation": statistics.validation_count,
        "test": statistics.test_count,
    }
    text = table.format_row([statistics.kind, *map(str, counts.values())])
    if not statistics.is_in_model:
        text += "  new to the model"
    if statistics.suggested_kind:
        text += f"; did you mean {statistics.suggested_kind}?"
    print_result(
        as_json,
        text,
        type="kind",
        kind=statistics.kind,
        **counts,
        known=statistics.is_in_model,
        resembles=statistics.suggested_kind,
    )


def _print_total_row(table: Table, split: "Split", error_count: int, as_json: bool) -> None:
    counts = {
        "photos": sum(map(len, split)),
        "boxes": sum(len(image.objects) for subset in split for image in subset),
        "train": len(split.train),
        "validation": len(split.validation),
        "test": len(split.test),
    }
    text = table.format_row(["total", *map(str, counts.values())])
    print_result(as_json, text, type="total", **counts, broken=error_count)


def _print_warnings(warnings: "list[Diagnostic]", as_json: bool) -> None:
    """Print every warning as JSON, or at most `MAX_REPEATED_WARNINGS` per message as text."""
    message_counts: Counter[str] = Counter()
    omitted_count = 0
    for warning in warnings:
        message_counts[warning.message] += 1
        if as_json or message_counts[warning.message] <= MAX_REPEATED_WARNINGS:
            _print_diagnostic(warning, "note", as_json)
        else:
            omitted_count += 1
    if omitted_count:
        print(f"note: and {omitted_count} more like these, which --json lists")


def _print_diagnostic(diagnostic: "Diagnostic", row_type: str, as_json: bool) -> None:
    print_result(
        as_json,
        f"{row_type}: {diagnostic}",
        type=row_type,
        file=str(diagnostic.file),
        place=diagnostic.location or None,
        cause=diagnostic.message,
    )
