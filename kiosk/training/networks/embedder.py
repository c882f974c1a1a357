"""The classifier's inference form, which adds an embedding for matching taught examples."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from kiosk.training.networks.classifier import PATCH_SIZE, ClassifierNetwork, ClassifierOutput

EMBEDDING_DIM = 256
TEXTURE_WEIGHT = 1.0
COLOR_WEIGHT = 0.6
COLOR_CELL_SIZE = PATCH_SIZE // 2
_OPPONENT_COLOR_MATRIX = torch.tensor([[1.0, -1.0, 0.0], [0.5, 0.5, -1.0]])
_CHROMA_BIN_WIDTH = 0.17


class Embedder(nn.Module):
    """Returns log probabilities over `class_indices`, the mixed probability and a unit vector."""

    CLASSIFIER_PREFIX = "namer."
    PROJECTION_PREFIX = "projection."

    tints: Tensor
    """The bin centres of the chroma histogram, with shape (bin, 2)."""

    def __init__(self, classifier: ClassifierNetwork, class_indices: list[int]) -> None:
        super().__init__()
        self.namer = classifier
        self.class_indices = class_indices
        self.projection: nn.Module = nn.Identity()
        bin_centers = torch.arange(-2, 7) * _CHROMA_BIN_WIDTH
        self.register_buffer("tints", torch.cartesian_prod(bin_centers, bin_centers))

    def forward(self, crops: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        output = self.namer(crops)
        embedding = functional.normalize(self.projection(self._build_features(crops, output)))
        log_probabilities = output.class_logits[:, self.class_indices].log_softmax(dim=1)
        return log_probabilities, output.mixed_logits.sigmoid(), embedding

    @torch.no_grad()
    def fit_projection(self, crops: Tensor) -> None:
        """Set the projection to the first `EMBEDDING_DIM` principal components over `crops`."""
        features = torch.cat(
            [self._build_features(batch, self.namer(batch)) for batch in torch.split(crops, 16)]
        )
        mean = features.mean(dim=0)
        components = torch.linalg.svd(features - mean).Vh[:EMBEDDING_DIM]
        self.set_projection(components, -components @ mean)

    def set_projection(self, weight: Tensor, bias: Tensor) -> None:
        self.projection = nn.Linear(weight.shape[1], len(weight))
        self.projection.load_state_dict({"weight": weight, "bias": bias})

    def _build_features(self, crops: Tensor, output: ClassifierOutput) -> Tensor:
        feature_groups = [
            *map(functional.normalize, output.pooled_features.chunk(2, dim=1)),
            TEXTURE_WEIGHT * functional.normalize(output.texture_features),
        ]
        histogram = self._compute_chroma_histogram(crops, output.patch_weights)
        return torch.cat([*feature_groups, COLOR_WEIGHT * functional.normalize(histogram)], dim=1)

    def _compute_chroma_histogram(self, crops: Tensor, patch_weights: Tensor) -> Tensor:
        """Return a soft histogram of foreground chroma, the feature that separates varieties."""
        cells = functional.avg_pool2d(crops.permute(0, 3, 1, 2).float(), COLOR_CELL_SIZE)
        rgb = cells.flatten(2).transpose(1, 2)
        chroma = rgb @ _OPPONENT_COLOR_MATRIX.T / (rgb.amax(dim=2, keepdim=True) + 20)
        squared_norms = chroma.square().sum(dim=2, keepdim=True) + self.tints.square().sum(dim=1)
        bin_weights = ((2 * chroma @ self.tints.T - squared_norms) / _CHROMA_BIN_WIDTH**2).exp()
        weight_grid = patch_weights.view(len(crops), 1, crops.shape[1] // PATCH_SIZE, -1)
        cell_weights = functional.interpolate(weight_grid, scale_factor=2.0).flatten(2)
        return ((cell_weights @ bin_weights)[:, 0] + 1e-6).sqrt()
