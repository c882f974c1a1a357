"""The published YOLOv3 variants and the default one: a backbone, a neck and an activation each."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from torch import Tensor, nn

from kiosk.training.networks import backbones
from kiosk.training.networks.blocks import (
    build_conv,
    build_conv3x3,
    build_separable_conv,
    replace_gelu,
)
from kiosk.training.networks.detector import DetectorSpec
from kiosk.training.networks.yolo import ANCHORS_PER_CELL, PyramidConfig, Yolo, YoloDecoder
from kiosk.training.networks.yolo_loss import YoloLoss
from kiosk.vision.architecture import Activation, Architecture


@dataclass(frozen=True)
class YoloVariant:
    build_backbone: Callable[[], backbones.Backbone]
    pyramid: PyramidConfig
    default_activation: Activation
    load_pretrained_backbone: Callable[[], backbones.Backbone] | None = None
    drop_block_probability: float = 0.0

    def create_spec(self) -> DetectorSpec[Yolo]:
        return DetectorSpec(
            build_network=self.build_network,
            build_loss=YoloLoss,
            build_decoder=YoloDecoder,
            onnx_weight_prefix="yolo.",
            anchor_count=ANCHORS_PER_CELL * len(self.pyramid.neck_channels),
        )

    def build_network(
        self, architecture: Architecture, class_count: int, anchors: Tensor, pretrained: bool
    ) -> Yolo:
        if pretrained and self.load_pretrained_backbone:
            backbone = self.load_pretrained_backbone()
        else:
            backbone = self.build_backbone()
        network = Yolo(backbone, self.pyramid, architecture, class_count, anchors)
        network.drop_block_probability = self.drop_block_probability
        match architecture.activation or self.default_activation:
            case Activation.RELU6:
                replace_gelu(network, nn.ReLU6())
            case Activation.LEAKY:
                replace_gelu(network, nn.LeakyReLU(0.1))
            case Activation.LATE_GELU:
                replace_gelu(backbone.stages[0], nn.ReLU6())
        return network


def _build_full_neck(in_channels: int, out_channels: int) -> nn.Module:
    hidden_channels = 2 * out_channels
    return nn.Sequential(
        build_conv(in_channels, out_channels),
        build_conv3x3(out_channels, hidden_channels),
        build_conv(hidden_channels, out_channels),
        build_conv3x3(out_channels, hidden_channels),
        build_conv(hidden_channels, out_channels),
    )


def _build_tiny_neck(in_channels: int, out_channels: int) -> nn.Module:
    return nn.Identity() if in_channels == out_channels else build_conv(in_channels, out_channels)


def _build_separable_neck(in_channels: int, out_channels: int) -> nn.Module:
    return nn.Sequential(
        build_conv(in_channels, out_channels),
        build_separable_conv(out_channels, out_channels, kernel_size=5),
    )


_FULL_PYRAMID = PyramidConfig(_build_full_neck, (128, 256, 512), build_conv3x3, (256, 512, 1024))
_TINY_PYRAMID = PyramidConfig(_build_tiny_neck, (384, 256), build_conv3x3, (256, 512))
_LITE_PYRAMID = _TINY_PYRAMID._replace(neck_channels=(640, 256))
_SEPARABLE_PYRAMID = PyramidConfig(
    _build_separable_neck, (48, 128, 256), build_separable_conv, (48, 128, 256)
)

YOLOV3 = YoloVariant(backbones.build_darknet53, _FULL_PYRAMID, Activation.LEAKY)
YOLOV3_TINY = YoloVariant(backbones.build_tiny_darknet, _TINY_PYRAMID, Activation.LEAKY)
YOLOV3_M = YoloVariant(backbones.build_mobilenet_v1, _FULL_PYRAMID, Activation.GELU)
YOLOV3_LITE = YoloVariant(backbones.build_mobilenet_v1, _LITE_PYRAMID, Activation.GELU)
PP_YOLO = YoloVariant(
    backbones.build_deformable_resnet50_vd,
    _FULL_PYRAMID,
    Activation.LEAKY,
    load_pretrained_backbone=partial(backbones.build_deformable_resnet50_vd, pretrained=True),
    drop_block_probability=0.1,
)
DEFAULT = YoloVariant(
    backbones.build_mobilenet_v2,
    _SEPARABLE_PYRAMID,
    Activation.LATE_GELU,
    load_pretrained_backbone=partial(backbones.build_mobilenet_v2, pretrained=True),
)
