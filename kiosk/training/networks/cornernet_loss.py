"""Heatmap targets and the loss function of CornerNet."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from numpy.random import Generator
from torch import Tensor
from torch.nn import functional

from kiosk.training.data.batches import Batch
from kiosk.training.data.samples import Sample
from kiosk.training.networks import losses
from kiosk.training.networks.cornernet import EMBEDDING_INDEX, CornerNet
from kiosk.training.recipe import Recipe

ALPHA = 2
BETA = 4
DELTA = 1.0
EMBEDDING_WEIGHT = 0.1
MIN_IOU = 0.3
"""Corners within the Gaussian's radius of the true ones still give a box with this IoU."""


@dataclass(frozen=True)
class CornerCollator:
    """Adds a row (level, object index, 0, column, row) to `assignments` for each level's corner."""

    kinds: Sequence[str]
    strides: Sequence[int]

    def __call__(self, samples: Sequence[Sample], rng: Generator) -> Batch:
        batch = losses.collate_objects(samples, self.kinds)
        object_indices, level_assignments = torch.arange(len(batch["boxes"])), []
        for level, stride in enumerate(self.strides):
            corners = _get_corners(batch, level) / stride
            cells = corners.long().clamp(max=len(samples[0].image) // stride - 1)
            zeros = torch.zeros_like(object_indices)
            level_assignments.append(
                torch.column_stack([zeros + level, object_indices, zeros, cells])
            )
        return batch | {"assignments": torch.cat(level_assignments)}


class CornerNetLoss:
    """Heatmap, offset, pull and push losses, for each hourglass. Implements `DetectorLoss`."""

    def __init__(self, network: CornerNet, kinds: Sequence[str], recipe: Recipe) -> None:
        self._network, self._recipe = network, recipe
        self.collate = CornerCollator(kinds, network.strides)

    def compute_loss(self, predictions: list[Tensor], batch: Batch) -> Tensor:
        image_indices, level_losses, embeddings = batch["image_indices"], [], []
        for level, stride in enumerate(self._network.strides):
            fields = predictions[level][..., 0, :].float()
            cells = losses.select_assignments(batch, level)[:, 3:]
            positives = fields[image_indices, cells[:, 1], cells[:, 0]]
            embeddings.append(positives[:, EMBEDDING_INDEX])
            offsets = _get_corners(batch, level) / stride - cells
            level_losses += [
                functional.smooth_l1_loss(positives[:, :EMBEDDING_INDEX], offsets, reduction="sum"),
                self._compute_heatmap_loss(fields, cells, stride, batch),
            ]
        embedding_losses = [
            compute_embedding_loss(top_left, bottom_right, image_indices)
            for top_left, bottom_right in zip(embeddings[::2], embeddings[1::2], strict=True)
        ]
        corner_loss = torch.stack(level_losses).sum() / max(1, len(image_indices))
        return corner_loss + EMBEDDING_WEIGHT * torch.stack(embedding_losses).sum()

    def sample_positive_features(self, batch: Batch) -> list[Tensor]:
        return losses.sample_assigned_features(self._network, batch)

    def _compute_heatmap_loss(
        self, fields: Tensor, cells: Tensor, stride: int, batch: Batch
    ) -> Tensor:
        """Return the focal loss, with a penalty that a Gaussian reduces near each true corner."""
        logits = fields[..., self._network.class_offset :].permute(0, 3, 1, 2)
        boxes = batch["boxes"] / stride
        sigmas = (2 * compute_gaussian_radius(boxes[:, 2:] - boxes[:, :2]) + 1) / 6
        distances = cells[..., None] - torch.arange(logits.shape[2], device=cells.device)
        profiles = (-0.5 * (distances / sigmas[:, None, None]) ** 2).exp()
        gaussians = profiles[:, 1, :, None] * profiles[:, 0, None, :]
        map_indices = batch["image_indices"] * logits.shape[1] + batch["labels"]
        targets = logits.new_zeros(logits.shape).flatten(0, 1)
        targets.scatter_reduce_(
            0, map_indices[:, None, None].expand_as(gaussians), gaussians, "amax"
        )
        targets = targets.view(logits.shape)
        is_corner = (targets == 1).float()
        weights = (logits.sigmoid() - is_corner).abs() ** ALPHA * (
            is_corner + (1 - targets) ** BETA
        )
        cell_losses = (weights * losses.compute_bce(logits, is_corner)).sum(dim=1)
        return losses.sum_cell_losses(cell_losses, is_corner.any(dim=1), self._recipe.ohem_ratio)


def compute_gaussian_radius(sizes: Tensor) -> Tensor:
    """Return the inward shift of both corners, the worst case, that gives an IoU of `MIN_IOU`."""
    perimeter, area = sizes.sum(dim=1), sizes.prod(dim=1)
    return (perimeter - (perimeter**2 - 4 * (1 - MIN_IOU) * area).sqrt()) / 4


def compute_embedding_loss(top_left: Tensor, bottom_right: Tensor, image_indices: Tensor) -> Tensor:
    """Pull an object's two embeddings together, and push an image's objects `DELTA` apart."""
    means = (top_left + bottom_right) / 2
    pull_loss = (2 * (top_left - means) ** 2).sum() / max(1, len(means))
    is_pair = (image_indices[:, None] == image_indices).fill_diagonal_(False)
    overlaps = (DELTA - (means[:, None] - means).abs()).relu()
    return pull_loss + (overlaps * is_pair).sum() / is_pair.sum().clamp(min=1)


def _get_corners(batch: Batch, level: int) -> Tensor:
    return batch["boxes"][:, 2:] if level % 2 else batch["boxes"][:, :2]
