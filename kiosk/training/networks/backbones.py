"""Detector backbones."""

from collections.abc import Sequence
from itertools import pairwise

import timm
from torch import Tensor, nn

from kiosk.training.networks.blocks import (
    DarknetBlock,
    DeformableConv,
    build_conv,
    build_conv3x3,
    build_separable_conv,
)

MOBILENET_V2_NAME = "mobilenetv2_100.ra_in1k"
RESNET50_NAME = "resnet50.a1_in1k"
RESNET50_VD_NAME = "resnet50d.ra2_in1k"


class Backbone(nn.Module):
    """Three sequential stages, whose outputs have strides 8, 16 and 32 and `out_channels`."""

    def __init__(self, stages: Sequence[Sequence[nn.Module]], out_channels: Sequence[int]) -> None:
        super().__init__()
        self.stages = nn.ModuleList(nn.Sequential(*layers) for layers in stages)
        self.out_channels = out_channels

    def forward(self, features: Tensor) -> list[Tensor]:
        return [features := stage(features) for stage in self.stages]


def build_darknet53() -> Backbone:
    def build_stage(channels: int, block_count: int) -> list[nn.Module]:
        downsampling = build_conv(channels // 2, channels, 3, 2)
        return [downsampling, *(DarknetBlock(channels) for _ in range(block_count))]

    stem = [build_conv3x3(3, 32), *build_stage(64, 1), *build_stage(128, 2), *build_stage(256, 8)]
    return Backbone([stem, build_stage(512, 8), build_stage(1024, 4)], (256, 512, 1024))


def build_tiny_darknet() -> Backbone:
    def build_stage(channels: int) -> list[nn.Module]:
        return [nn.MaxPool2d(2), build_conv3x3(channels // 2, channels)]

    stem = [build_conv3x3(3, 16), *build_stage(32), *build_stage(64), *build_stage(128)]
    last_stage = [
        *build_stage(512),
        nn.ZeroPad2d((0, 1, 0, 1)),
        nn.MaxPool2d(2, 1),
        build_conv3x3(512, 1024),
    ]
    return Backbone([stem, build_stage(256), last_stage], (128, 256, 1024))


def build_mobilenet_v1() -> Backbone:
    def build_stage(*channels: int) -> list[nn.Module]:
        return [
            build_separable_conv(in_channels, out_channels, stride=2 if index == 0 else 1)
            for index, (in_channels, out_channels) in enumerate(pairwise(channels))
        ]

    stem = [
        build_conv(3, 32, 3, 2),
        build_separable_conv(32, 64),
        *build_stage(64, 128, 128),
        *build_stage(128, 256, 256),
    ]
    stages = [stem, build_stage(256, *[512] * 6), build_stage(512, 1024, 1024)]
    return Backbone(stages, (256, 512, 1024))


def build_mobilenet_v2(pretrained: bool = False) -> Backbone:
    network = timm.create_model(MOBILENET_V2_NAME, pretrained=pretrained, act_layer=nn.GELU)
    layers = [network.get_submodule("conv_stem"), network.get_submodule("bn1")]
    layers += network.get_submodule("blocks").children()
    return Backbone([layers[:5], layers[5:7], layers[7:]], (32, 96, 320))


def build_resnet50(pretrained: bool = False, name: str = RESNET50_NAME) -> Backbone:
    *stem, stage2, stage3, _, _ = timm.create_model(name, pretrained=pretrained).children()
    return Backbone([stem, [stage2], [stage3]], (512, 1024, 2048))


def build_deformable_resnet50_vd(pretrained: bool = False) -> Backbone:
    """The last stage has deformable convolutions, and is reduced to 512 channels for SPP."""
    backbone = build_resnet50(pretrained, RESNET50_VD_NAME)
    stem, stage2, stage3 = backbone.stages
    for block in stage3.get_submodule("0").children():
        assert isinstance(block.conv2, nn.Conv2d)
        block.conv2 = DeformableConv(block.conv2)
    return Backbone([[stem], [stage2], [stage3, build_conv(2048, 512)]], (512, 1024, 512))
