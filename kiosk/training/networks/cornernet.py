"""CornerNet (Law and Deng, 2018): boxes as pairs of corners, matched by their embeddings."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

from kiosk.training.networks.blocks import Residual, build_conv, build_conv_bn, replace_gelu
from kiosk.training.networks.dense import DenseDetector, build_cell_grid
from kiosk.training.networks.hourglass import STACK_COUNT, HourglassConfig, StackedHourglass
from kiosk.training.networks.normalize import Normalize
from kiosk.vision.architecture import Architecture

# A cell's fields are the corner's offset within it, its embedding, then a heatmap for each class.
EMBEDDING_INDEX = 2
CORNER_NAMES = ("top_left", "bottom_right")
POOLING_SHIFTS = tuple(2**power for power in range(8))
"""Together these span 256 cells, the widest feature map of a 1,024 px input."""
MAX_CORNER_COUNT = 40
MIN_CORNER_SCORE = 0.05
MAX_EMBEDDING_DISTANCE = 0.5
_PADDING_VALUE = -1e4


def apply_corner_pooling(features: Tensor, dim: int, is_top_left: bool) -> Tensor:
    """Return the maximum of each element and all after it on `dim`, or before if not top-left.

    ONNX has no cumulative maximum, so this takes the maximum over doubling shifts.
    """
    for shift in POOLING_SHIFTS:
        padding = [0, 0] * (3 - dim) + ([0, shift] if is_top_left else [shift, 0])
        window = slice(shift, None) if is_top_left else slice(-shift)
        padded = functional.pad(features, padding, value=_PADDING_VALUE)
        features = torch.maximum(features, padded[*[slice(None)] * dim, window])
    return features


class CornerPooling(nn.Module):
    """A corner often lies outside its object, so it collects evidence along both sides."""

    def __init__(self, channels: int, is_top_left: bool) -> None:
        super().__init__()
        self.vertical = build_conv(channels, channels // 2, 3)
        self.horizontal = build_conv(channels, channels // 2, 3)
        self.projection = build_conv_bn(channels // 2, channels, 3)
        self._is_top_left = is_top_left

    def forward(self, features: Tensor) -> Tensor:
        vertical = apply_corner_pooling(self.vertical(features), 2, self._is_top_left)
        horizontal = apply_corner_pooling(self.horizontal(features), 3, self._is_top_left)
        output: Tensor = self.projection(vertical + horizontal)
        return output


class CornerNet(DenseDetector):
    """Its levels are the top-left and the bottom-right corners of each hourglass in turn."""

    class_offset = EMBEDDING_INDEX + 1

    def __init__(
        self,
        config: HourglassConfig,
        head_kernel_size: int,
        architecture: Architecture,
        class_count: int,
        anchors: Tensor,
        pretrained: bool,
    ) -> None:
        super().__init__(architecture, [config.stride] * STACK_COUNT * len(CORNER_NAMES))
        config = config.scale_width(architecture.hourglass_width)
        channels = config.channels[0]
        self.level_names = [
            f"{corner}{stack}" for stack in range(STACK_COUNT) for corner in CORNER_NAMES
        ]
        self.normalise = Normalize()
        self.hourglass = StackedHourglass(config)
        self.heads = nn.ModuleList(
            nn.Sequential(
                Residual(
                    CornerPooling(channels, level % 2 == 0), build_conv_bn(channels, channels)
                ),
                build_conv(channels, channels, 3),
                # The hidden layers of the heatmap, embedding and offset branches, side by side.
                build_conv(channels, 3 * channels, head_kernel_size),
            )
            for level in range(len(self.strides))
        )
        class_fields = slice(self.class_offset, None)
        self.predictors = nn.ModuleList(
            self._build_predictor(3 * channels, class_count, class_fields) for _ in self.strides
        )
        replace_gelu(self, nn.ReLU())

    def extract_features(self, images: Tensor) -> list[Tensor]:
        stack_outputs = self.hourglass(self.normalise(images))
        return [head(stack_outputs[level // 2]) for level, head in enumerate(self.heads)]


class CornerNetDecoder(nn.Module):
    """Returns every pair of the last hourglass's best corners. An unmatched pair is all zeros."""

    def __init__(self, network: CornerNet, class_indices: Sequence[int]) -> None:
        super().__init__()
        self.network = network.select_classes(class_indices)

    def forward(self, images: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        top_left, bottom_right = map(self._find_corners, self.network(images)[-2:])
        top_left = top_left[:, None].repeat(1, MAX_CORNER_COUNT, 1).flatten(0, 1)
        pairs = torch.stack([top_left, bottom_right.repeat(MAX_CORNER_COUNT, 1)], dim=1)
        points, embeddings = pairs[..., :EMBEDDING_INDEX], pairs[..., EMBEDDING_INDEX]
        logits, scores = pairs[..., self.network.class_offset : -1], pairs[..., -1]
        class_indices = logits.argmax(dim=2)
        is_matched = (
            (scores.amin(dim=1) > MIN_CORNER_SCORE)
            & (class_indices[:, 0] == class_indices[:, 1])
            & ((embeddings[:, 0] - embeddings[:, 1]).abs() < MAX_EMBEDDING_DISTANCE)
            & ((points[:, 1] - points[:, 0]).amin(dim=1) > 0)
        ).float()
        log_scores = -functional.softplus(-logits).mean(dim=1)
        boxes = points.flatten(1) * is_matched[:, None]
        return boxes, scores.mean(dim=1) * is_matched, log_scores * is_matched[:, None]

    def _find_corners(self, predictions: Tensor) -> Tensor:
        """Return the best local maxima's fields, with a position in pixels and a final score."""
        offsets, other_fields = (
            predictions[..., :EMBEDDING_INDEX],
            predictions[..., EMBEDDING_INDEX:],
        )
        points = (build_cell_grid(predictions) + offsets) * self.network.strides[-1]
        scores = predictions[..., 0, self.network.class_offset :].amax(dim=3).sigmoid()[None]
        scores = (scores * (scores >= functional.max_pool2d(scores, 3, 1, 1))).flatten()
        corners = torch.cat([points, other_fields], dim=4).flatten(0, 3)
        corners = torch.cat([corners, scores[:, None]], dim=1)
        # Padding keeps the count valid for an input with fewer cells.
        corners = functional.pad(corners, [0, 0, 0, MAX_CORNER_COUNT])
        return corners[corners[:, -1].topk(MAX_CORNER_COUNT).indices]
