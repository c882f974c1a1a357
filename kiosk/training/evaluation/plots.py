"""Plots of datasets, evaluation results and training curves."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from anyascii import anyascii
from PIL import Image, ImageDraw, ImageFont, ImageOps

from kiosk.training.data.annotations import LabeledImage
from kiosk.training.evaluation.metrics import Prediction, compute_coverage_curve
from kiosk.training.recipe import NetworkRole
from kiosk.vision.images import RgbImage, read_image

if TYPE_CHECKING:
    from kiosk.training.trainer import History

TILE_SIZE_PX = 200
CAPTION_HEIGHT_PX = 34
COLUMN_COUNT = 8
TILE_COUNT = 48
MATRIX_CELL_PX = 22
MATRIX_MARGIN_PX = 110
SMOOTHING_WINDOW_FRACTION = 0.04
METRIC_NAMES = {NetworkRole.DETECTOR: "mAP@0.5", NetworkRole.CLASSIFIER: "top-1 accuracy"}
FONT = ImageFont.load_default(13)
_THUMBNAIL_SIZE = TILE_SIZE_PX - 4, TILE_SIZE_PX - 4


class Tile(NamedTuple):
    image: RgbImage
    boxes: Iterable[Sequence[float]]
    caption: str


def draw_contact_sheet(tiles: Sequence[Tile]) -> Image.Image:
    row_count = max(1, math.ceil(len(tiles) / COLUMN_COUNT))
    row_height = TILE_SIZE_PX + CAPTION_HEIGHT_PX
    sheet = Image.new("RGB", (COLUMN_COUNT * TILE_SIZE_PX, row_count * row_height), "white")
    for index, tile in enumerate(tiles):
        thumbnail = Image.fromarray(tile.image)
        thumbnail.thumbnail(_THUMBNAIL_SIZE)
        scale = thumbnail.width / tile.image.shape[1]
        for box in tile.boxes:
            scaled_box = [coordinate * scale for coordinate in box]
            ImageDraw.Draw(thumbnail).rectangle(scaled_box, outline="lime", width=2)
        x, y = index % COLUMN_COUNT * TILE_SIZE_PX, index // COLUMN_COUNT * row_height
        sheet.paste(thumbnail, (x, y))
        ImageDraw.Draw(sheet).text((x, y + thumbnail.height), anyascii(tile.caption), "black", FONT)
    return sheet


def draw_annotation_sheet(images: Sequence[LabeledImage]) -> Image.Image:
    """Return evenly spaced images of every kind, preferring those with annotations to draw."""
    images_by_kind = defaultdict(list)
    for image in images:
        for kind in image.kinds:
            images_by_kind[kind].append(image)
    tiles_per_kind = max(2, TILE_COUNT // len(images_by_kind))
    tiles = []
    for kind, kind_images in sorted(images_by_kind.items()):
        candidates = [image for image in kind_images if image.objects] or kind_images
        step = math.ceil(len(candidates) / tiles_per_kind)
        tiles += [_draw_annotation_tile(image, kind) for image in candidates[::step]]
    return draw_contact_sheet(tiles)


def draw_error_sheet(predictions: Sequence[Prediction]) -> Image.Image:
    """Return the incorrect predictions with the highest confidence."""
    errors = [prediction for prediction in predictions if not prediction.is_correct]
    errors.sort(key=lambda prediction: (prediction.is_certain, prediction.top_score), reverse=True)
    return draw_contact_sheet([_build_error_tile(prediction) for prediction in errors[:TILE_COUNT]])


def draw_confusion_matrix(predictions: Sequence[Prediction]) -> Image.Image:
    """Return a matrix with a row for each label and a column for each top-1 kind."""
    cell_size, margin = MATRIX_CELL_PX, MATRIX_MARGIN_PX
    counts = Counter(
        (prediction.label, prediction.ranked_kinds[0])
        for prediction in predictions
        if prediction.is_single_kind
    )
    label_counts = Counter(prediction.label for prediction in predictions)
    rows = sorted({label for label, _ in counts})
    columns = rows + sorted({predicted_kind for _, predicted_kind in counts} - set(rows))
    # The column headings are drawn horizontally on a transposed canvas, which is then rotated.
    transposed_size = margin + cell_size * len(rows), margin + cell_size * len(columns)
    canvas = Image.new("RGB", transposed_size, "white")
    for index, predicted_kind in enumerate(columns):
        position = canvas.width - margin + 4, margin + index * cell_size + 3
        ImageDraw.Draw(canvas).text(position, predicted_kind, "black", FONT)
    canvas = canvas.rotate(90, expand=True)
    draw = ImageDraw.Draw(canvas)
    for index, label in enumerate(rows):
        draw.text((margin - 4, margin + index * cell_size + 3), label, "black", FONT, "ra")
    for (label, predicted_kind), count in counts.items():
        x = margin + cell_size * columns.index(predicted_kind)
        y = margin + cell_size * rows.index(label)
        level = round(235 - 150 * (count / label_counts[label]) ** 0.5)
        color = (level, 220, level) if label == predicted_kind else (255, level, level)
        draw.rectangle((x, y, x + cell_size - 2, y + cell_size - 2), color)
        draw.text((x + cell_size / 2, y + cell_size / 2), str(count), "black", anchor="mm")
    return canvas


def draw_coverage_curve(predictions: Sequence[Prediction]) -> Image.Image:
    """Return a plot of precision, from 80% to 100%, against coverage."""
    canvas = Image.new("RGB", (640, 440), "white")
    draw = ImageDraw.Draw(canvas)

    def to_pixel(coverage: float, precision: float) -> tuple[float, float]:
        return 60 + 550 * coverage, 30 + 360 * min(1, (1 - precision) / 0.2)

    for tick in range(11):
        coverage, precision = tick / 10, 1 - tick / 50
        draw.line([to_pixel(coverage, 1), to_pixel(coverage, 0.8)], "gainsboro")
        draw.line([to_pixel(0, precision), to_pixel(1, precision)], "gainsboro")
        draw.text((to_pixel(coverage, 0)[0], 396), f"{coverage:.0%}", "black", FONT, "ma")
        draw.text((54, to_pixel(0, precision)[1]), f"{precision:.0%}", "black", FONT, "rm")
    draw.text((60, 8), "Precision on the highest-scoring photos", "black", FONT)
    draw.text((335, 416), "Coverage", "black", FONT, "ma")
    draw.line([to_pixel(*point) for point in compute_coverage_curve(predictions)], "darkgreen", 2)
    return canvas


def save_evaluation_plots(predictions: Sequence[Prediction], output_directory: Path) -> None:
    output_directory.mkdir(parents=True, exist_ok=True)
    draw_confusion_matrix(predictions).save(output_directory / "confusion.png")
    draw_coverage_curve(predictions).save(output_directory / "coverage.png")
    draw_error_sheet(predictions).save(output_directory / "mistakes.png")


def save_training_curves(histories: Mapping[NetworkRole, "History"], output_path: Path) -> None:
    """Plot each network's loss and validation metric against the training step."""
    # Imported lazily: matplotlib is installed only with the `train` extra.
    from matplotlib.figure import Figure
    from matplotlib.ticker import PercentFormatter

    figure = Figure((10, 3.5 * len(histories)), layout="constrained")
    axes_rows = figure.subplots(len(histories), 2, squeeze=False)
    for (loss_axes, score_axes), (role, history) in zip(axes_rows, histories.items(), strict=True):
        losses, scores = history.losses, history.validation_scores
        steps, window = range(1, len(losses) + 1), 1 + int(SMOOTHING_WINDOW_FRACTION * len(losses))
        moving_average = [np.mean(losses[max(0, step - 1 - window) : step]) for step in steps]
        loss_axes.plot(steps, losses, color="lightgrey")
        loss_axes.plot(steps, moving_average, color="darkgreen")
        loss_axes.set(title=f"The {role}'s loss", xlabel="step", yscale="log")
        score_axes.plot([*scores], [*scores.values()], "o-", color="darkgreen")
        title = f"The {role}'s {METRIC_NAMES[role]} on validation photos"
        score_axes.set(title=title, xlabel="step", xlim=(0, None), ylim=(0, 1.03))
        score_axes.yaxis.set_major_formatter(PercentFormatter(1))
        score_axes.grid()
    figure.savefig(output_path)


def _draw_annotation_tile(labeled_image: LabeledImage, kind: str) -> Tile:
    image = Image.fromarray(read_image(labeled_image.path))
    thumbnail = ImageOps.contain(image, _THUMBNAIL_SIZE)
    draw, scale = ImageDraw.Draw(thumbnail), thumbnail.width / image.width
    for annotation in labeled_image.objects:
        if annotation.is_segmented:
            draw.polygon((annotation.polygon * scale).ravel().tolist(), outline="yellow")
        draw.rectangle((annotation.xyxy * scale).tolist(), outline="lime", width=2)
    for annotation in labeled_image.objects:
        # The built-in font has no CJK glyphs.
        text = anyascii(annotation.kind)
        left, top = (annotation.xyxy[:2] * scale).tolist()
        position = max(0, min(left, thumbnail.width - FONT.getlength(text))), max(0, top - 16)
        draw.rectangle(draw.textbbox(position, text, FONT), "lime")
        draw.text(position, text, "black", FONT)
    location = f"{labeled_image.source}/{labeled_image.path.name}"
    return Tile(np.asarray(thumbnail), [], f"{kind:.30}\n{location[-28:]}")


def _build_error_tile(prediction: Prediction) -> Tile:
    path, recognition = prediction.image.path, prediction.recognition
    expected = f"{prediction.label}: {path.name}"
    actual = f"{recognition.verdict} {prediction.ranked_kinds[0]} {prediction.top_score:.2f}"
    boxes = [box.xyxy for box in recognition.boxes]
    return Tile(read_image(path), boxes, f"{expected:.32}\n{actual}")
