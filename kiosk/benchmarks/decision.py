"""Frame-to-verdict latency, interleaved with a baseline network so both see the same CPU load."""

import time
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path

import cv2
import numpy as np

from kiosk.benchmarks.fixtures import find_image_paths
from kiosk.config.schema import RecognitionSettings
from kiosk.demo.sample_produce import get_produce_samples
from kiosk.domain.catalogue import Catalogue, Product, Unit
from kiosk.vision import geometry
from kiosk.vision.class_index import ClassIndex
from kiosk.vision.gallery import Gallery
from kiosk.vision.images import RgbImage, read_image
from kiosk.vision.model import Model
from kiosk.vision.session import OnnxSession

FRAME_WIDTH, FRAME_HEIGHT = 640, 480
MAX_FRAME_COUNT = 200
EXAMPLES_PER_PRODUCT = 40
WARM_UP_ROUND_COUNT = 3
DYNAMIC_AXIS_SIZE = 640


def measure_decisions(
    settings: RecognitionSettings,
    model_directory: Path,
    *,
    image_directory: Path | None,
    baseline_path: Path | None,
    round_count: int,
    taught_product_count: int = 0,
) -> dict[str, float]:
    """Return the median and 95th percentile of each stage in ms, keyed by `--json` field.

    Every frame is used at least once, even if that exceeds `round_count`. With `baseline_path`,
    an ONNX file, the result includes its latency and the ratios to it.
    """
    cv2.setNumThreads(settings.threads)
    model = Model(settings, model_directory)
    frames = _load_frames(image_directory)
    tiled_frames = [_tile_best_object(model, frame) for frame in frames]
    class_index = _build_class_index(model, frames[0], taught_product_count)
    run_baseline = _load_baseline(baseline_path, settings.threads) if baseline_path else None
    durations_s = defaultdict(list)
    for round_index in range(WARM_UP_ROUND_COUNT + max(round_count, len(frames))):
        frame_index = round_index % len(frames)
        started_at = time.perf_counter()
        inference = model.run_inference(frames[frame_index])
        detected_at = time.perf_counter()
        model.decide_verdict(inference, class_index)
        decided_at = time.perf_counter()
        durations_s["decision"].append(decided_at - started_at)
        durations_s["detector"].append(detected_at - started_at)
        durations_s["naming"].append(decided_at - detected_at)
        model.recognize_image(tiled_frames[frame_index], class_index)
        tiled_decided_at = time.perf_counter()
        durations_s["twelve_pieces"].append(tiled_decided_at - decided_at)
        if run_baseline:
            run_baseline()
            durations_s["against"].append(time.perf_counter() - tiled_decided_at)
    metrics = {"photos": float(len(frames)), "threads": float(settings.threads)}
    for stage, stage_durations_s in durations_s.items():
        median_ms, p95_ms = 1000 * np.percentile(stage_durations_s[WARM_UP_ROUND_COUNT:], [50, 95])
        metrics |= {f"{stage}_ms": round(median_ms, 2), f"{stage}_p95_ms": round(p95_ms, 2)}
    if run_baseline:
        for stage in ("decision", "detector", "twelve_pieces"):
            metrics[f"{stage}_ratio"] = round(metrics[f"{stage}_ms"] / metrics["against_ms"], 3)
    return metrics


def _load_frames(image_directory: Path | None) -> list[RgbImage]:
    if image_directory is None:
        return [sample.image for sample in get_produce_samples()]
    image_paths = find_image_paths(image_directory)
    stride = -(-len(image_paths) // MAX_FRAME_COUNT)
    return [
        geometry.resize_image(read_image(path), FRAME_WIDTH, FRAME_HEIGHT)
        for path in image_paths[::stride]
    ]


def _tile_best_object(model: Model, frame: RgbImage) -> RgbImage:
    """Return a 3×4 grid of rotated copies of the highest-scoring detection in `frame`."""
    boxes = model.detector.detect_objects(frame).boxes
    box = boxes[0] if len(boxes) else geometry.get_image_box(frame)
    crop = geometry.crop_square(frame, box, FRAME_WIDTH // 4)
    return np.vstack(
        [np.hstack([np.rot90(crop, row + column) for column in range(4)]) for row in range(3)]
    )


def _build_class_index(model: Model, frame: RgbImage, taught_product_count: int) -> ClassIndex:
    """Index every model kind, plus `taught_product_count` products with random embeddings."""
    kinds = model.manifest.kinds
    if not taught_product_count or not model.classifier:
        return ClassIndex(kinds, Catalogue())
    embedding_size = len(model.run_inference(frame).primary_classification.embedding)
    shape = (taught_product_count, EXAMPLES_PER_PRODUCT, embedding_size)
    embeddings = np.random.default_rng(0).standard_normal(shape, np.float32)
    embeddings /= np.linalg.norm(embeddings, axis=2, keepdims=True)
    gallery = Gallery({str(plu): list(group) for plu, group in enumerate(embeddings)})
    catalogue = Catalogue(Product(name, name, Unit.KG, 1) for name in (*kinds, *gallery.plu_codes))
    return ClassIndex(kinds, catalogue, gallery)


def _load_baseline(onnx_path: Path, thread_count: int) -> Callable[[], object]:
    """Return a function that runs the network once on random input with batch size 1."""
    session = OnnxSession(onnx_path, str(onnx_path), thread_count)
    shape = [
        size if isinstance(size, int) else DYNAMIC_AXIS_SIZE if axis else 1
        for axis, size in enumerate(session.input.shape)
    ]
    noise = np.random.default_rng(0).random(shape, np.float32)
    batch = (255 * noise).astype(np.uint8) if "uint8" in session.input.type else noise
    return lambda: session(batch)
