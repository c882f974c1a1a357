"""Measures the size, latency and mAP of networks, for `kiosk model compare`."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import torch
from torch import nn
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.utils.flop_counter import FlopCounterMode

from kiosk.config.schema import RecognitionSettings
from kiosk.training.baselines import (
    PUBLISHED_INPUT_SIZE,
    build_untrained_detector,
    export_raw_detector,
)
from kiosk.training.data.samples import Sample, load_sample
from kiosk.training.evaluation.mean_ap import compute_mean_ap
from kiosk.training.evaluation.metrics import NON_PRODUCE_KINDS
from kiosk.training.networks.registry import DETECTORS
from kiosk.training.onnx_import import PretrainedModel
from kiosk.training.run_directory import RunDirectory, find_model_directory
from kiosk.vision.architecture import Architecture
from kiosk.vision.model import Model
from kiosk.vision.session import OnnxSession

TIMING_RUN_COUNT = 15
MAX_TIMING_DURATION_S = 5


@dataclass(frozen=True)
class NetworkProfile:
    """Costs are for one square image of `input_size` pixels, on one thread."""

    name: str
    input_size: int
    parameter_count: int
    multiply_add_count: int
    size_bytes: int
    median_ms: float
    map50: float | None = None
    count_accuracy: float | None = None
    """The fraction of images whose pieces of produce are counted exactly."""


def profile_architectures() -> Iterator[NetworkProfile]:
    """Profile every registered detector, untrained, with the published classes and input size."""
    for detector_type in DETECTORS:
        network = build_untrained_detector(Architecture(network=detector_type))
        graph = export_raw_detector(network)
        yield _profile_network(detector_type, network, graph, PUBLISHED_INPUT_SIZE)


def profile_models(paths: Sequence[Path]) -> Iterator[NetworkProfile]:
    """Profile the networks of each run or model directory.

    A run's accuracy is measured on those of its test images that have box annotations.
    """
    samples_by_split: dict[tuple[Path, ...], list[Sample]] = {}
    for path in paths:
        model_directory, run_directory = find_model_directory(path), RunDirectory(path)
        model = Model(RecognitionSettings(namer=False), model_directory)
        manifest, name = model.manifest, path.resolve().name
        profile = _profile_network(
            name,
            build_untrained_detector(manifest.architecture, len(manifest.kinds)),
            manifest.detector.read_bytes(model_directory),
            manifest.detector.input_size,
        )
        test_paths = tuple(run_directory.read_split().test) if run_directory.is_initialized else ()
        if test_paths and test_paths not in samples_by_split:
            samples_by_split[test_paths] = [
                load_sample(image) for image in run_directory.load_test_images() if image.objects
            ]
        if samples := samples_by_split.get(test_paths):
            map50 = compute_mean_ap(model.detector, manifest.kinds, samples)
            profile = replace(
                profile, map50=map50, count_accuracy=_compute_count_accuracy(model, samples)
            )
        yield profile
        if manifest.classifier:
            yield _profile_network(
                f"{name}'s namer",
                PretrainedModel.from_directory(model_directory).load_embedder(),
                manifest.classifier.read_bytes(model_directory),
                manifest.classifier.input_size,
            )


def _compute_count_accuracy(model: Model, samples: Sequence[Sample]) -> float | None:
    results = [
        model.run_inference(sample.image).object_count == len(sample.objects)
        for sample in samples
        if not sample.kinds & NON_PRODUCE_KINDS
    ]
    return float(np.mean(results)) if results else None


def _profile_network(
    name: str, network: nn.Module, graph: bytes, input_size: int
) -> NetworkProfile:
    shape = 1, input_size, input_size, 3
    images = np.random.default_rng(0).integers(256, size=shape, dtype=np.uint8)
    # FlopCounterMode does not count the operations inside a fused attention kernel.
    with FlopCounterMode(display=False) as flop_counter, sdpa_kernel(SDPBackend.MATH):
        network.eval().requires_grad_(False)(torch.from_numpy(images))
    session, durations_s = OnnxSession(graph, name), []
    for _ in range(TIMING_RUN_COUNT):
        start_time = time.perf_counter()
        session(images)
        durations_s.append(time.perf_counter() - start_time)
        if sum(durations_s) > MAX_TIMING_DURATION_S:
            break
    return NetworkProfile(
        name=name,
        input_size=input_size,
        parameter_count=sum(parameter.numel() for parameter in network.parameters()),
        multiply_add_count=flop_counter.get_total_flops() // 2,
        size_bytes=len(graph),
        median_ms=round(1000 * float(np.median(durations_s)), 2),
    )
