"""The classifier network: a small vision transformer over one square crop."""

from typing import NamedTuple, cast

import timm
import torch
from timm.data.constants import IMAGENET_INCEPTION_MEAN, IMAGENET_INCEPTION_STD
from timm.models.vision_transformer import VisionTransformer
from torch import Tensor, nn

from kiosk.training.networks.normalize import Normalize

BACKBONE_NAME = "vit_small_patch16_224.augreg_in21k"
PATCH_SIZE = 16
TEXTURE_BLOCK_COUNT = 6
"""Tokens at this depth still separate surface textures that the last block maps to one class."""


class ClassifierOutput(NamedTuple):
    class_logits: Tensor
    mixed_logits: Tensor
    """The logit of the crop containing more than one kind."""
    patch_logits: Tensor
    """Class logits for each patch. The last class is the background."""
    pooled_features: Tensor
    """The class token and the foreground-weighted mean of the patch tokens, concatenated."""
    texture_features: Tensor
    patch_weights: Tensor
    """Each patch's foreground probability, normalised to sum to 1."""


def build_vit(input_size: int, pretrained: bool) -> VisionTransformer:
    network = timm.create_model(BACKBONE_NAME, pretrained, img_size=input_size)
    return cast(VisionTransformer, network)


class ClassifierNetwork(nn.Module):
    PRETRAINED_PREFIXES = ("vit.", "kind_head.")
    """The state dict keys that are initialised from pretrained weights."""

    def __init__(self, vit: VisionTransformer, class_count: int) -> None:
        super().__init__()
        embed_dim = vit.embed_dim
        vit.reset_classifier(0)
        self.normalise = Normalize(IMAGENET_INCEPTION_MEAN, IMAGENET_INCEPTION_STD)
        self.vit = vit
        self.patch_head = nn.Linear(embed_dim, class_count + 1)
        self.kind_head = nn.Linear(2 * embed_dim, class_count)
        self.mixed_head = nn.Sequential(nn.Linear(2 * embed_dim, 128), nn.GELU(), nn.Linear(128, 1))

    def forward(self, crops: Tensor, patch_indices: Tensor | None = None) -> ClassifierOutput:
        """Encode all patches, or in training only those at `patch_indices` (batch, patch)."""
        texture_tokens, output_tokens = self._encode_tokens(crops, patch_indices)
        class_token, patch_tokens = output_tokens[:, 0], output_tokens[:, 1:]
        patch_logits = self.patch_head(patch_tokens).float()
        # Pooling over the foreground only keeps a shop's platter out of the embedding.
        foreground = 1.001 - patch_logits.detach().softmax(dim=2)[..., -1:]
        patch_weights = foreground / foreground.sum(dim=1, keepdim=True)
        mean = (patch_weights * patch_tokens).sum(dim=1)
        variance = (patch_weights * (patch_tokens - mean[:, None]).square()).sum(dim=1)
        std = (variance + 1e-4).sqrt()
        pooled_features = torch.cat([class_token, mean], dim=1)
        return ClassifierOutput(
            class_logits=self.kind_head(pooled_features).float(),
            mixed_logits=self.mixed_head(torch.cat([class_token, std], dim=1))[:, 0].float(),
            patch_logits=patch_logits,
            pooled_features=pooled_features,
            texture_features=(patch_weights * texture_tokens[:, 1:]).sum(dim=1),
            patch_weights=patch_weights,
        )

    def _encode_tokens(self, crops: Tensor, patch_indices: Tensor | None) -> tuple[Tensor, Tensor]:
        """Return the tokens after `TEXTURE_BLOCK_COUNT` blocks, and after the last block."""
        tokens = self.vit._pos_embed(self.vit.patch_embed(self.normalise(crops)))
        if patch_indices is not None:
            patch_tokens = tokens[:, 1:].take_along_dim(patch_indices[..., None], dim=1)
            tokens = torch.cat([tokens[:, :1], patch_tokens], dim=1)
        texture_tokens = self.vit.blocks[:TEXTURE_BLOCK_COUNT](tokens)
        output_tokens = self.vit.norm(self.vit.blocks[TEXTURE_BLOCK_COUNT:](texture_tokens))
        return texture_tokens, output_tokens.float()
