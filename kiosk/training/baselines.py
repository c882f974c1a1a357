"""Networks that are exported only for timing: untrained detectors, and a float32 classifier."""

from pathlib import Path

import numpy as np
import torch
from torch.optim.swa_utils import update_bn

from kiosk.app.recognition.installer import copy_model
from kiosk.training import onnx_export
from kiosk.training.export import write_manifest, write_network
from kiosk.training.networks.detector import DetectorNetwork
from kiosk.training.networks.registry import build_detector, get_detector_spec
from kiosk.training.onnx_import import PretrainedModel
from kiosk.training.recipe import NetworkRole
from kiosk.util.errors import KioskError
from kiosk.vision.architecture import Architecture, DetectorType
from kiosk.vision.images import RgbImage

PUBLISHED_INPUT_SIZE = 416
PUBLISHED_CLASS_COUNT = 6


def build_untrained_detector(
    architecture: Architecture, class_count: int = PUBLISHED_CLASS_COUNT
) -> DetectorNetwork:
    anchors = torch.ones(get_detector_spec(architecture).anchor_count, 2)
    return build_detector(architecture, class_count, anchors)


def export_raw_detector(network: DetectorNetwork) -> bytes:
    """Return the ONNX graph of `network` at `PUBLISHED_INPUT_SIZE`, without a decoder."""
    image = _create_blank_image(PUBLISHED_INPUT_SIZE)
    # With initial batch norm statistics, activations decay to denormals, which would slow the
    # baseline and bias the comparison.
    update_bn([torch.randint(256, (1, *image.shape))], network)
    return onnx_export.export_network(network, image, network.level_names)


def write_published_baseline(output_directory: Path) -> Path:
    """Write an untrained YOLOv3-M as published, and return the path of its ONNX file."""
    output_directory.mkdir(parents=True, exist_ok=True)
    path = output_directory / "yolov3-m-published.onnx"
    network = build_untrained_detector(Architecture(network=DetectorType.YOLOV3_M))
    path.write_bytes(export_raw_detector(network))
    return path


def write_float_model(model_directory: Path, output_directory: Path) -> Path:
    """Copy a model with its classifier dequantised to float32, and return `output_directory`."""
    model = PretrainedModel.from_directory(model_directory)
    manifest = model.manifest
    if not manifest.classifier or output_directory.resolve() == model_directory.resolve():
        raise KioskError(
            f"--float needs a model with a namer, and an --out other than {model_directory}"
        )
    copy_model(model_directory, output_directory)
    input_size = manifest.classifier.input_size
    blank_crop = _create_blank_image(input_size)
    graph = onnx_export.export_float_classifier(model.load_embedder(), blank_crop)
    classifier_file = write_network(
        output_directory, NetworkRole.CLASSIFIER, graph, manifest.kinds, input_size
    )
    write_manifest(manifest.model_copy(update={"classifier": classifier_file}), output_directory)
    return output_directory


def _create_blank_image(size: int) -> RgbImage:
    return np.zeros((size, size, 3), np.uint8)
