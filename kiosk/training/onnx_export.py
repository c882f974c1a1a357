"""Converts torch networks to serialised ONNX graphs, and verifies their outputs."""

import io
import logging
import tempfile
import warnings
from pathlib import Path

import numpy as np
import onnx
import torch
from torch import nn

from kiosk.training.networks.embedder import Embedder
from kiosk.training.onnx_import import TRANSPOSED_SUFFIX
from kiosk.util.errors import KioskError
from kiosk.vision.images import RgbImage
from kiosk.vision.session import OnnxSession

OPSET_VERSION = 20
OUTPUT_TOLERANCE = 5e-3
MIN_INT8_AGREEMENT = 0.9
INPUT_NAME = "pictures"
DETECTOR_OUTPUT_NAMES = ["boxes", "presence", "kinds"]
CLASSIFIER_OUTPUT_NAMES = ["log_votes", "mixed", "vector"]


def export_detector(decoder: nn.Module, image: RgbImage) -> bytes:
    """Return a graph that accepts any multiple of 32 as height and width.

    A 4:3 frame therefore needs no padding. `image` is the example input for tracing.
    """
    return export_network(decoder, image, DETECTOR_OUTPUT_NAMES, dynamic_size=True)


def export_float_classifier(embedder: Embedder, crop: RgbImage) -> bytes:
    return export_network(embedder, crop, CLASSIFIER_OUTPUT_NAMES)


def export_int8_classifier(embedder: Embedder, crops: list[RgbImage]) -> bytes:
    """Return a graph whose transformer weights are quantised to int8.

    Raises `KioskError` if its agreement with the float graph on `crops` is too low.
    """
    float_graph = export_float_classifier(embedder, crops[0])
    int8_graph = _quantize_transformer(float_graph)
    sessions = (
        OnnxSession(float_graph, "the float classifier"),
        OnnxSession(int8_graph, "the int8 classifier"),
    )
    float_scores, int8_scores = (
        np.concatenate([session(crop[None])[0] for crop in crops]) for session in sessions
    )
    # Agreement is the float probability of the int8 top-1 class relative to the float top-1
    # class, so a near tie is not penalised.
    int8_classes = int8_scores.argmax(axis=1)
    regret = float_scores.max(axis=1) - float_scores[np.arange(len(crops)), int8_classes]
    if (agreement := np.exp(-regret).mean()) < MIN_INT8_AGREEMENT:
        raise KioskError(
            f"the int8 classifier's agreement with float is {agreement:.0%}, below "
            f"{MIN_INT8_AGREEMENT:.0%}; increase namer.steps"
        )
    return int8_graph


def export_network(
    network: nn.Module, image: RgbImage, output_names: list[str], dynamic_size: bool = False
) -> bytes:
    """Trace `network` on `image`. Raises `KioskError` if the ONNX and torch outputs differ."""
    images = torch.tensor(image)[None]
    buffer = io.BytesIO()
    with torch.no_grad(), warnings.catch_warnings(action="ignore"):
        expected_outputs = network.eval()(images)
        torch.onnx.export(
            network,
            (images,),
            buffer,  # type: ignore[arg-type]
            input_names=[INPUT_NAME],
            output_names=output_names,
            dynamic_axes={INPUT_NAME: {1: "height", 2: "width"}} if dynamic_size else None,
            opset_version=OPSET_VERSION,
            dynamo=False,
            # Fine-tuning reads the weights by name. onnxruntime folds constants at load time.
            do_constant_folding=False,
        )
    graph = _fold_weight_transposes(buffer.getvalue())
    actual_outputs = OnnxSession(graph, "the exported network")(image[None])
    for name, actual, expected in zip(output_names, actual_outputs, expected_outputs, strict=True):
        if not np.allclose(actual, expected.numpy(), rtol=OUTPUT_TOLERANCE, atol=OUTPUT_TOLERANCE):
            raise KioskError(
                f"ONNX and torch differ by more than {OUTPUT_TOLERANCE:g} on output `{name}`; "
                "check the versions of onnxruntime and torch"
            )
    return graph


def set_metadata(graph: bytes, metadata: dict[str, str]) -> bytes:
    """Return `graph` with its metadata properties replaced."""
    model = onnx.load_from_string(graph)
    onnx.helper.set_model_props(model, metadata)
    return bytes(model.SerializeToString())


def _quantize_transformer(graph: bytes) -> bytes:
    # Imported after kiosk.vision.session, which disables onnxruntime's telemetry.
    from onnxruntime.quantization import quantize_dynamic

    nodes = onnx.load_from_string(graph).graph.node
    with tempfile.TemporaryDirectory() as directory:
        float_path, int8_path = Path(directory, "float.onnx"), Path(directory, "int8.onnx")
        float_path.write_bytes(graph)
        # Suppress a warning about preprocessing that applies only to static quantisation.
        logging.disable(logging.WARNING)
        quantize_dynamic(
            float_path,
            int8_path,
            op_types_to_quantize=["MatMul"],
            nodes_to_quantize=[node.name for node in nodes if "blocks" in node.name],
            per_channel=True,
            # Seven-bit weights cannot overflow on processors without a dot-product instruction.
            reduce_range=True,
        )
        logging.disable(logging.NOTSET)
        return int8_path.read_bytes()


def _fold_weight_transposes(graph: bytes) -> bytes:
    """Store linear weights transposed, since the quantiser skips a weight behind a Transpose."""
    model = onnx.load_from_string(graph)
    weights = {
        initializer.name: initializer
        for initializer in model.graph.initializer
        if initializer.name.endswith("weight")
    }
    new_names: dict[str, str] = {}
    for node in list(model.graph.node):
        node.input[:] = [new_names.get(name, name) for name in node.input]
        if node.op_type == "Transpose" and (weight := weights.get(node.input[0])):
            new_names[node.output[0]] = name = weight.name + TRANSPOSED_SUFFIX
            array = onnx.numpy_helper.to_array(weight)
            weight.CopyFrom(onnx.numpy_helper.from_array(array.T, name))
            model.graph.node.remove(node)
    return bytes(model.SerializeToString())
