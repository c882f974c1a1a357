"""Channel pruning of MobileNetV2's inverted residual blocks."""

import torch
from timm.models._efficientnet_blocks import InvertedResidual
from torch import nn

from kiosk.util.errors import KioskError

CHANNEL_MULTIPLE = 8
EXPANSION_FACTOR = 6


def prune_channels(network: nn.Module, fraction: float) -> None:
    """Remove `fraction` of each block's original hidden channels, in place.

    A channel's importance is its batch norm scale (Liu et al., 2017) times the norm of the weights
    that read it. Raises `KioskError` if `network` has no such block.
    """
    blocks = [module for module in network.modules() if isinstance(module, InvertedResidual)]
    if not blocks:
        raise KioskError(
            f"design.pruning={fraction:g} needs the network `ours` or `fcos-mobilenet`"
        )
    for block in blocks:
        original_count = EXPANSION_FACTOR * block.conv_pw.in_channels
        count = CHANNEL_MULTIPLE * round((1 - fraction) * original_count / CHANNEL_MULTIPLE)
        importance = (
            block.bn2.weight.abs() * block.conv_pwl.weight.square().sum(dim=(0, 2, 3)).sqrt()
        )
        indices = importance.topk(count).indices.sort().values
        with torch.no_grad():
            for layer in (block.conv_pw, block.bn1, block.conv_dw, block.bn2):
                for weight in (*layer.parameters(), *layer.buffers()):
                    if weight.ndim:
                        weight.data = weight[indices]
            block.conv_pwl.weight.data = block.conv_pwl.weight[:, indices]
        block.conv_dw.groups = count
