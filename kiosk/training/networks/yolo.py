"""The YOLOv3 network (a top-down feature pyramid with anchor-based heads) and its decoder."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torchvision.ops import drop_block2d

from kiosk.training.networks.backbones import Backbone
from kiosk.training.networks.blocks import (
    SPP_KERNEL_SIZES,
    append_coordinate_channels,
    apply_spatial_pyramid_pooling,
    build_conv,
    upsample_features,
)
from kiosk.training.networks.dense import DenseDetector, build_cell_grid
from kiosk.training.networks.normalize import Normalize
from kiosk.vision.architecture import Architecture

STRIDES = (8, 16, 32)
ANCHORS_PER_CELL = 3
# An anchor's fields are four box offsets, objectness, IoU (if IoU-aware), then the class logits.
OBJECTNESS_INDEX = 4
IOU_INDEX = 5
IOU_EXPONENT = 0.4
DROP_BLOCK_SIZE = 3

BlockBuilder = Callable[[int, int], nn.Module]
"""Takes the input and output channel counts."""


class PyramidConfig(NamedTuple):
    """Channel counts are per level, finest first. With two levels, stride 8 is omitted."""

    build_neck: BlockBuilder
    neck_channels: Sequence[int]
    build_head: BlockBuilder
    head_channels: Sequence[int]


class Yolo(DenseDetector):
    slot_count = ANCHORS_PER_CELL
    anchors: Tensor
    """Sizes in pixels, with shape (level, anchor, 2)."""

    def __init__(
        self,
        backbone: Backbone,
        pyramid: PyramidConfig,
        architecture: Architecture,
        class_count: int,
        anchors: Tensor,
    ) -> None:
        level_count = len(pyramid.neck_channels)
        super().__init__(architecture, STRIDES[-level_count:])
        self.class_offset = OBJECTNESS_INDEX + 1 + architecture.iou_aware
        self.normalise = Normalize()
        self.backbone = backbone
        anchors = anchors.view(level_count, ANCHORS_PER_CELL, 2)
        self.register_buffer("anchors", anchors, persistent=False)
        stage_channels = backbone.out_channels[-level_count:]
        extra_channels = [channels // 2 for channels in pyramid.neck_channels[1:]]
        extra_channels.append(stage_channels[-1] * len(SPP_KERNEL_SIZES) * architecture.spp)
        in_channels = [
            stage_channels[level] + extra_channels[level] + 2 * architecture.coord_conv
            for level in range(level_count)
        ]
        self.laterals = nn.ModuleList(
            build_conv(channels, channels // 2) for channels in pyramid.neck_channels[1:]
        )
        self.necks = nn.ModuleList(map(pyramid.build_neck, in_channels, pyramid.neck_channels))
        self.heads = nn.ModuleList(
            map(pyramid.build_head, pyramid.neck_channels, pyramid.head_channels)
        )
        objectness_field = slice(OBJECTNESS_INDEX, OBJECTNESS_INDEX + 1)
        self.predictors = nn.ModuleList(
            self._build_predictor(channels, class_count, objectness_field)
            for channels in pyramid.head_channels
        )

    def extract_features(self, images: Tensor) -> list[Tensor]:
        stage_outputs = self.backbone(self.normalise(images))[-len(self.strides) :]
        features = stage_outputs[-1]
        if self.architecture.spp:
            features = apply_spatial_pyramid_pooling(features)
        neck_outputs = [self._apply_neck(-1, features)]
        for level in reversed(range(len(self.laterals))):
            top_down_features = upsample_features(self.laterals[level](neck_outputs[0]))
            features = torch.cat([stage_outputs[level], top_down_features], dim=1)
            neck_outputs.insert(0, self._apply_neck(level, features))
        return [head(output) for head, output in zip(self.heads, neck_outputs, strict=True)]

    def decode_boxes(self, offsets: Tensor, cells: Tensor, anchors: Tensor, stride: int) -> Tensor:
        """Return xyxy boxes in pixels. `cells` holds (column, row) grid coordinates.

        With grid sensitivity, a box centre can lie up to half a cell outside its own.
        """
        center_offsets = offsets[..., :2].sigmoid()
        if self.architecture.grid_sensitivity:
            center_offsets = 2 * center_offsets - 0.5
        centers = (cells + center_offsets) * stride
        half_sizes = anchors * offsets[..., 2:].clamp(max=3).exp() / 2
        return torch.cat([centers - half_sizes, centers + half_sizes], dim=-1)

    def get_anchor_sizes(self) -> list[tuple[float, float]]:
        sizes = self.anchors.view(-1, 2).double().round(decimals=2)
        return [(width, height) for width, height in sizes.tolist()]

    def _apply_neck(self, level: int, features: Tensor) -> Tensor:
        if self.architecture.coord_conv:
            features = append_coordinate_channels(features)
        output: Tensor = self.necks[level](features)
        if self.training and self.drop_block_probability:
            dtype = output.dtype
            output = drop_block2d(output, self.drop_block_probability, DROP_BLOCK_SIZE).to(dtype)
        return output


class YoloDecoder(nn.Module):
    """A copy of `network` that returns every anchor's box, objectness and class logits.

    Only the classes at `class_indices` are kept.
    """

    def __init__(self, network: Yolo, class_indices: Sequence[int]) -> None:
        super().__init__()
        self.yolo = network.select_classes(class_indices)

    def forward(self, images: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        network, level_boxes, level_fields = self.yolo, [], []
        levels = zip(network(images), network.anchors, network.strides, strict=True)
        for predictions, anchors, stride in levels:
            cells = build_cell_grid(predictions)
            offsets = predictions[..., :OBJECTNESS_INDEX]
            level_boxes.append(network.decode_boxes(offsets, cells, anchors, stride).flatten(0, 3))
            level_fields.append(predictions.flatten(0, 3))
        fields = torch.cat(level_fields)
        objectness = fields[:, OBJECTNESS_INDEX].sigmoid()
        if network.architecture.iou_aware:
            objectness = objectness ** (1 - IOU_EXPONENT)
            objectness = objectness * fields[:, IOU_INDEX].sigmoid() ** IOU_EXPONENT
        return torch.cat(level_boxes), objectness, fields[:, network.class_offset :]
