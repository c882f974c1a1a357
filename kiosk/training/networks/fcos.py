"""FCOS (Tian et al., 2019): each location regresses its distances to four sides, with no anchor."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional

from kiosk.training.networks.backbones import Backbone
from kiosk.training.networks.blocks import upsample_features
from kiosk.training.networks.dense import DenseDetector, build_cell_grid
from kiosk.training.networks.normalize import Normalize
from kiosk.vision.architecture import Architecture

# A location's fields are its left, top, right and bottom distances, centre-ness, then the classes.
CENTERNESS_INDEX = 4
CHANNELS_PER_GROUP = 8
MAX_LOG_DISTANCE = 5.0


@dataclass(frozen=True)
class FcosConfig:
    build_backbone: Callable[[bool], Backbone]
    """Takes `pretrained`."""
    channels: int
    tower_depth: int
    is_separable: bool
    strides: tuple[int, ...]
    max_distance_strides: int
    """A level takes the objects whose farthest side is at most this many strides away."""

    def build_conv(self, stride: int = 1) -> nn.Module:
        channels = self.channels
        if not self.is_separable:
            return nn.Conv2d(channels, channels, 3, stride, 1)
        depthwise_conv = nn.Conv2d(channels, channels, 3, stride, 1, groups=channels)
        return nn.Sequential(depthwise_conv, nn.Conv2d(channels, channels, 1))

    def build_tower(self) -> nn.Module:
        """Group normalisation lets levels with different statistics share the tower."""
        group_count = self.channels // CHANNELS_PER_GROUP
        blocks = (
            nn.Sequential(self.build_conv(), nn.GroupNorm(group_count, self.channels), nn.ReLU())
            for _ in range(self.tower_depth)
        )
        return nn.Sequential(*blocks)


class Fcos(DenseDetector):
    class_offset = CENTERNESS_INDEX + 1

    def __init__(
        self,
        config: FcosConfig,
        architecture: Architecture,
        class_count: int,
        anchors: Tensor,
        pretrained: bool,
    ) -> None:
        super().__init__(architecture, config.strides)
        self.max_distance_strides = config.max_distance_strides
        self.normalise = Normalize()
        self.backbone = config.build_backbone(pretrained)
        stage_channels = self.backbone.out_channels
        self.laterals = nn.ModuleList(
            nn.Conv2d(channels, config.channels, 1) for channels in stage_channels
        )
        self.necks = nn.ModuleList(config.build_conv() for _ in stage_channels)
        self.extra_levels = nn.ModuleList(
            config.build_conv(stride=2) for _ in config.strides[len(stage_channels) :]
        )
        self.towers = nn.ModuleList([config.build_tower(), config.build_tower()])
        class_fields = slice(self.class_offset, None)
        predictor = self._build_predictor(2 * config.channels, class_count, class_fields)
        self.predictors = nn.ModuleList([predictor])

    def extract_features(self, images: Tensor) -> list[Tensor]:
        stage_outputs = self.backbone(self.normalise(images))
        levels = [
            lateral(output) for lateral, output in zip(self.laterals, stage_outputs, strict=True)
        ]
        for level in reversed(range(len(levels) - 1)):
            levels[level] = levels[level] + upsample_features(levels[level + 1])
        levels = [neck(features) for neck, features in zip(self.necks, levels, strict=True)]
        for layer in self.extra_levels:
            levels.append(layer(levels[-1].relu()))
        return [torch.cat([tower(level) for tower in self.towers], dim=1) for level in levels]

    def flatten_levels(self, predictions: Sequence[Tensor]) -> tuple[Tensor, Tensor]:
        """Return xyxy boxes in pixels and raw fields, each with shape (batch, location, ...)."""
        level_boxes = []
        for level_predictions, stride in zip(predictions, self.strides, strict=True):
            centers = (build_cell_grid(level_predictions) + 0.5) * stride
            log_distances = level_predictions[..., :CENTERNESS_INDEX].float()
            distances = 2 * stride * log_distances.clamp(max=MAX_LOG_DISTANCE).exp()
            corners = [centers - distances[..., :2], centers + distances[..., 2:]]
            level_boxes.append(torch.cat(corners, dim=-1).flatten(1, 3))
        fields = torch.cat([level.flatten(1, 3) for level in predictions], dim=1)
        return torch.cat(level_boxes, dim=1), fields.float()


class FcosDecoder(nn.Module):
    """Objectness is the geometric mean of a location's centre-ness and its best class score."""

    def __init__(self, network: Fcos, class_indices: Sequence[int]) -> None:
        super().__init__()
        self.network = network.select_classes(class_indices)

    def forward(self, images: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        boxes, fields = self.network.flatten_levels(self.network(images))
        logits = fields[0, :, self.network.class_offset :]
        objectness = logits.amax(dim=1).sigmoid() * fields[0, :, CENTERNESS_INDEX].sigmoid()
        return boxes[0], objectness.sqrt(), -functional.softplus(-logits)
