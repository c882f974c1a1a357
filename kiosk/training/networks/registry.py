"""The detector architectures, keyed by the recipe's `design.network`.

To add one, add a `DetectorType` member and register its `DetectorSpec` in `DETECTORS`.
"""

from collections.abc import Sequence
from functools import partial
from typing import Any

from torch import Tensor, nn

from kiosk.training.networks import backbones, hourglass, yolo_variants
from kiosk.training.networks.cornernet import CornerNet, CornerNetDecoder
from kiosk.training.networks.cornernet_loss import CornerNetLoss
from kiosk.training.networks.detector import DetectorLoss, DetectorNetwork, DetectorSpec
from kiosk.training.networks.fcos import Fcos, FcosConfig, FcosDecoder
from kiosk.training.networks.fcos_loss import FcosLoss
from kiosk.training.networks.pruning import prune_channels
from kiosk.training.recipe import Recipe
from kiosk.vision.architecture import Architecture, DetectorType

_FCOS = FcosConfig(
    backbones.build_resnet50,
    channels=256,
    tower_depth=4,
    is_separable=False,
    strides=(8, 16, 32, 64, 128),
    max_distance_strides=8,
)
_FCOS_MOBILENET = FcosConfig(
    backbones.build_mobilenet_v2,
    channels=96,
    tower_depth=2,
    is_separable=True,
    strides=(8, 16, 32),
    max_distance_strides=4,
)


def _create_fcos_spec(config: FcosConfig) -> DetectorSpec[Fcos]:
    return DetectorSpec(partial(Fcos, config), FcosLoss, FcosDecoder, "network.")


def _create_cornernet_spec(
    config: hourglass.HourglassConfig, head_kernel_size: int
) -> DetectorSpec[CornerNet]:
    build_network = partial(CornerNet, config, head_kernel_size)
    return DetectorSpec(build_network, CornerNetLoss, CornerNetDecoder, "network.")


DETECTORS: dict[DetectorType, DetectorSpec[Any]] = {
    DetectorType.YOLOV3: yolo_variants.YOLOV3.create_spec(),
    DetectorType.YOLOV3_TINY: yolo_variants.YOLOV3_TINY.create_spec(),
    DetectorType.YOLOV3_M: yolo_variants.YOLOV3_M.create_spec(),
    DetectorType.YOLOV3_LITE: yolo_variants.YOLOV3_LITE.create_spec(),
    DetectorType.DEFAULT: yolo_variants.DEFAULT.create_spec(),
    DetectorType.PP_YOLO: yolo_variants.PP_YOLO.create_spec(),
    DetectorType.FCOS: _create_fcos_spec(_FCOS),
    DetectorType.FCOS_MOBILENET: _create_fcos_spec(_FCOS_MOBILENET),
    DetectorType.CORNERNET: _create_cornernet_spec(hourglass.HOURGLASS_104, 3),
    DetectorType.CORNERNET_SQUEEZE: _create_cornernet_spec(hourglass.SQUEEZED_HOURGLASS, 1),
}


def get_detector_spec(architecture: Architecture) -> DetectorSpec[DetectorNetwork]:
    return DETECTORS[architecture.network]


def build_detector(
    architecture: Architecture, class_count: int, anchors: Tensor, pretrained: bool = False
) -> DetectorNetwork:
    """Return a new network. `pretrained` is ignored if its backbone has no pretrained weights."""
    spec = get_detector_spec(architecture)
    network = spec.build_network(architecture, class_count, anchors, pretrained)
    if architecture.pruning:
        prune_channels(network, architecture.pruning)
    return network


def build_loss(network: DetectorNetwork, kinds: Sequence[str], recipe: Recipe) -> DetectorLoss:
    return get_detector_spec(network.architecture).build_loss(network, kinds, recipe)


def build_decoder(network: DetectorNetwork, class_indices: Sequence[int]) -> nn.Module:
    """Return the inference form of `network`, restricted to the classes at `class_indices`."""
    return get_detector_spec(network.architecture).build_decoder(network, class_indices)
