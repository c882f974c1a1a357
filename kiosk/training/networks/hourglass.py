"""The stacked hourglass backbones of CornerNet and CornerNet-Squeeze."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import torch
from torch import Tensor, nn

from kiosk.training.networks.blocks import Residual, build_conv, build_conv_bn

STACK_COUNT = 2
BLOCKS_PER_LEVEL = 2
INNERMOST_BLOCK_COUNT = 4


def build_basic_block(in_channels: int, out_channels: int, stride: int = 1) -> nn.Module:
    branch = nn.Sequential(
        build_conv(in_channels, out_channels, 3, stride),
        build_conv_bn(out_channels, out_channels, 3),
    )
    is_same_shape = stride == 1 and in_channels == out_channels
    shortcut = (
        nn.Identity() if is_same_shape else build_conv_bn(in_channels, out_channels, 1, stride)
    )
    return Residual(branch, shortcut)


class FireModule(nn.Module):
    """Squeezes the channels by half, then expands by a 1×1 and a depthwise 3×3 convolution."""

    def __init__(self, in_channels: int, out_channels: int, stride: int = 1) -> None:
        super().__init__()
        channels = out_channels // 2
        self.squeeze = build_conv_bn(in_channels, channels)
        self.pointwise = build_conv_bn(channels, channels, 1, stride)
        self.depthwise = build_conv_bn(channels, channels, 3, stride, groups=channels)
        self.activation = nn.GELU()
        self._has_shortcut = stride == 1 and in_channels == out_channels

    def forward(self, features: Tensor) -> Tensor:
        squeezed = self.squeeze(features)
        expanded = torch.cat([self.pointwise(squeezed), self.depthwise(squeezed)], dim=1)
        output: Tensor = self.activation(expanded + features if self._has_shortcut else expanded)
        return output


@dataclass(frozen=True)
class HourglassConfig:
    channels: Sequence[int]
    """One for each resolution, outermost first."""
    stride: int
    build_block: Callable[[int, int, int], nn.Module]
    """Takes the input and output channel counts and the stride."""
    build_upsampling: Callable[[int], nn.Module]

    def scale_width(self, factor: float) -> "HourglassConfig":
        channels = [4 * max(1, round(count * factor / 4)) for count in self.channels]
        return replace(self, channels=channels)


class Hourglass(nn.Module):
    def __init__(self, config: HourglassConfig) -> None:
        super().__init__()
        outer, inner = config.channels[:2]

        def build_blocks(channels: int, count: int) -> list[nn.Module]:
            return [config.build_block(channels, channels, 1) for _ in range(count)]

        if len(config.channels) > 2:
            center: list[nn.Module] = [Hourglass(replace(config, channels=config.channels[1:]))]
        else:
            center = build_blocks(inner, INNERMOST_BLOCK_COUNT)
        self.skip = nn.Sequential(*build_blocks(outer, BLOCKS_PER_LEVEL))
        self.branch = nn.Sequential(
            config.build_block(outer, inner, 2),
            *build_blocks(inner, BLOCKS_PER_LEVEL - 1),
            *center,
            *build_blocks(inner, BLOCKS_PER_LEVEL - 1),
            config.build_block(inner, outer, 1),
            config.build_upsampling(outer),
        )

    def forward(self, features: Tensor) -> Tensor:
        # An odd size is rounded up on the way down, so the upsampled map may be one too large.
        upsampled = self.branch(features)[..., : features.shape[2], : features.shape[3]]
        output: Tensor = self.skip(features) + upsampled
        return output


class StackedHourglass(nn.Module):
    """Returns the output of each hourglass, since the first is supervised too."""

    def __init__(self, config: HourglassConfig) -> None:
        super().__init__()
        channels = config.channels[0]
        stem = [build_conv(3, channels // 2, 7, 2), build_basic_block(channels // 2, channels, 2)]
        stem += [build_basic_block(channels, channels, 2) for _ in range(config.stride // 8)]
        self.stem = nn.Sequential(*stem)
        self.stacks = nn.ModuleList(
            nn.Sequential(Hourglass(config), build_conv(channels, channels, 3))
            for _ in range(STACK_COUNT)
        )
        self.merge = nn.Sequential(
            build_conv(2 * channels, channels), build_basic_block(channels, channels)
        )

    def forward(self, images: Tensor) -> list[Tensor]:
        features = self.stem(images)
        first_output = self.stacks[0](features)
        merged_features = self.merge(torch.cat([features, first_output], dim=1))
        return [first_output, self.stacks[1](merged_features)]


HOURGLASS_104 = HourglassConfig(
    (256, 256, 384, 384, 384, 512), 4, build_basic_block, lambda _: nn.Upsample(scale_factor=2.0)
)
SQUEEZED_HOURGLASS = HourglassConfig(
    (256, 256, 384, 384, 512),
    8,
    FireModule,
    lambda channels: nn.ConvTranspose2d(channels, channels, 4, 2, 1),
)
