"""Layers shared by the detectors."""

import torch
from torch import Tensor, nn
from torch.nn import functional

SPP_KERNEL_SIZES = (5, 9, 13)


def build_conv_bn(
    in_channels: int, out_channels: int, kernel_size: int = 1, stride: int = 1, groups: int = 1
) -> nn.Sequential:
    padding = kernel_size // 2
    return nn.Sequential(
        nn.Conv2d(
            in_channels, out_channels, kernel_size, stride, padding, groups=groups, bias=False
        ),
        nn.BatchNorm2d(out_channels),
    )


def build_conv(
    in_channels: int, out_channels: int, kernel_size: int = 1, stride: int = 1, groups: int = 1
) -> nn.Module:
    """Return a convolution followed by batch normalisation and GELU."""
    return build_conv_bn(in_channels, out_channels, kernel_size, stride, groups).append(nn.GELU())


def build_conv3x3(in_channels: int, out_channels: int) -> nn.Module:
    return build_conv(in_channels, out_channels, 3)


def build_separable_conv(
    in_channels: int, out_channels: int, stride: int = 1, kernel_size: int = 3
) -> nn.Module:
    return nn.Sequential(
        build_conv(in_channels, in_channels, kernel_size, stride, groups=in_channels),
        build_conv(in_channels, out_channels),
    )


def replace_gelu(network: nn.Module, activation: nn.Module) -> None:
    for parent in list(network.modules()):
        for name, child in parent.named_children():
            if isinstance(child, nn.GELU):
                setattr(parent, name, activation)


def upsample_features(features: Tensor) -> Tensor:
    """Double the height and width by nearest-neighbour interpolation."""
    output: Tensor = functional.interpolate(features, scale_factor=2.0)
    return output


def apply_spatial_pyramid_pooling(features: Tensor) -> Tensor:
    """Concatenate `features` with its max pooling at each of `SPP_KERNEL_SIZES`."""
    pooled_features = (
        functional.max_pool2d(features, kernel_size, 1, kernel_size // 2)
        for kernel_size in SPP_KERNEL_SIZES
    )
    return torch.cat([features, *pooled_features], dim=1)


def append_coordinate_channels(features: Tensor) -> Tensor:
    """Append CoordConv's row and column channels, scaled to the range -1 to 1."""
    ones = torch.ones_like(features[:, :1])
    grids = (ones.cumsum(dim=axis) for axis in (2, 3))
    return torch.cat([features, *(2 * grid / grid.amax() - 1 for grid in grids)], dim=1)


class DarknetBlock(nn.Module):
    def __init__(self, channels: int) -> None:
        super().__init__()
        self.branch = nn.Sequential(
            build_conv(channels, channels // 2), build_conv3x3(channels // 2, channels)
        )

    def forward(self, features: Tensor) -> Tensor:
        output: Tensor = features + self.branch(features)
        return output


class Residual(nn.Module):
    """The activation of the sum of `branch` and `shortcut`."""

    def __init__(self, branch: nn.Module, shortcut: nn.Module) -> None:
        super().__init__()
        self.branch, self.shortcut, self.activation = branch, shortcut, nn.GELU()

    def forward(self, features: Tensor) -> Tensor:
        output: Tensor = self.activation(self.branch(features) + self.shortcut(features))
        return output


class DeformableConv(nn.Module):
    """Makes the 3×3 `conv` a modulated deformable convolution (Zhu et al., 2019).

    It samples with `grid_sample`, which every onnxruntime version can run.
    """

    def __init__(self, conv: nn.Conv2d) -> None:
        super().__init__()
        self.weight, self._stride = conv.weight, conv.stride[0]
        # For each of the nine taps: a row offset, a column offset and a modulation logit.
        self.offset_conv = nn.Conv2d(conv.in_channels, 27, 3, self._stride, 1)
        for parameter in self.offset_conv.parameters():
            nn.init.zeros_(parameter)

    def forward(self, features: Tensor) -> Tensor:
        row_offsets, column_offsets, logits = self.offset_conv(features).float().chunk(3, dim=1)
        ones = torch.ones_like(logits)
        taps = ones.cumsum(dim=1) - 1
        tap_rows = (taps / 3 + 0.1).floor()
        rows = (ones.cumsum(dim=2) - 1) * self._stride + tap_rows - 1 + row_offsets
        columns = (ones.cumsum(dim=3) - 1) * self._stride + taps - 3 * tap_rows - 1 + column_offsets
        height, width = features.shape[2:]
        grid = torch.stack([(2 * columns + 1) / width, (2 * rows + 1) / height], dim=4) - 1
        samples = functional.grid_sample(features, grid.flatten(1, 2), align_corners=False)
        # A modulation of 1 at a logit of 0 preserves the pretrained convolution.
        samples = samples * 2 * logits.sigmoid().flatten(1, 2)[:, None]
        samples = samples.reshape(logits.shape[0], 9 * self.weight.shape[1], *logits.shape[2:])
        return functional.conv2d(samples, self.weight.flatten(1)[..., None, None])
