"""Target assignment and the loss function of FCOS."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from numpy.random import Generator
from numpy.typing import NDArray
from torch import Tensor
from torchvision.ops import generalized_box_iou_loss, sigmoid_focal_loss

from kiosk.training.data.batches import Batch
from kiosk.training.data.samples import Sample
from kiosk.training.networks import losses
from kiosk.training.networks.fcos import CENTERNESS_INDEX, Fcos
from kiosk.training.recipe import Recipe
from kiosk.vision.geometry import compute_area

CENTER_RADIUS_STRIDES = 1.5
"""Only locations this near an object's centre are positive."""


@dataclass(frozen=True)
class FcosCollator:
    """Adds a row to `assignments` and `centerness` for each positive location.

    An assignment is (level, object index, index among all levels' locations, column, row).
    """

    kinds: Sequence[str]
    strides: Sequence[int]
    max_distance_strides: int

    def __call__(self, samples: Sequence[Sample], rng: Generator) -> Batch:
        batch = losses.collate_objects(samples, self.kinds)
        boxes, image_indices = batch["boxes"].numpy(), batch["image_indices"].numpy()
        levels, cells = self._list_locations(len(samples[0].image))
        strides = np.array(self.strides)[levels, None]
        centers = (cells + 0.5) * strides
        near_sides, far_sides = centers - boxes[:, None, :2], boxes[:, None, 2:] - centers
        min_distances = np.minimum(near_sides, far_sides)
        max_distances = np.maximum(near_sides, far_sides)
        level_limits = self.max_distance_strides * np.array(self.strides[:-1])
        is_positive = (
            (min_distances > 0).all(axis=2)
            & (max_distances - min_distances < 2 * CENTER_RADIUS_STRIDES * strides).all(axis=2)
            & (np.searchsorted(level_limits, max_distances.max(axis=2)) == levels)
        )
        # A location that lies in several objects takes the smallest.
        order = np.argsort(compute_area(boxes))
        ranks, locations = is_positive[order].nonzero()
        keys = image_indices[order[ranks]] * len(cells) + locations
        first_indices = np.unique(keys, return_index=True)[1]
        objects, locations = order[ranks[first_indices]], locations[first_indices]
        ratios = min_distances[objects, locations] / max_distances[objects, locations]
        assignments = np.column_stack([levels[locations], objects, locations, cells[locations]])
        return batch | {
            "assignments": torch.from_numpy(assignments),
            "centerness": torch.from_numpy(np.sqrt(ratios.prod(axis=1))).float(),
        }

    def _list_locations(self, image_size: int) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
        """Return the level and the (column, row) of each location, in the network's order."""
        grids = [
            np.indices((-(-image_size // stride),) * 2)[::-1].reshape(2, -1).T
            for stride in self.strides
        ]
        return np.repeat(np.arange(len(grids)), [*map(len, grids)]), np.concatenate(grids)


class FcosLoss:
    """Focal, GIoU and centre-ness losses. Implements `DetectorLoss`."""

    def __init__(self, network: Fcos, kinds: Sequence[str], recipe: Recipe) -> None:
        self._network, self._recipe = network, recipe
        self.collate = FcosCollator(kinds, network.strides, network.max_distance_strides)

    def compute_loss(self, predictions: list[Tensor], batch: Batch) -> Tensor:
        boxes, fields = self._network.flatten_levels(predictions)
        object_indices, centerness = batch["assignments"][:, 1], batch["centerness"]
        indices = batch["image_indices"][object_indices], batch["assignments"][:, 2]
        logits = fields[..., self._network.class_offset :]
        targets = torch.zeros_like(logits)
        targets[*indices, batch["labels"][object_indices]] = 1
        class_loss = losses.sum_cell_losses(
            sigmoid_focal_loss(logits, targets).sum(dim=2),
            targets.any(dim=2),
            self._recipe.ohem_ratio,
        )
        centerness_loss = losses.compute_bce(fields[*indices, CENTERNESS_INDEX], centerness).sum()
        box_losses = generalized_box_iou_loss(boxes[indices], batch["boxes"][object_indices])
        box_loss: Tensor = (box_losses * centerness).sum() / centerness.sum().clamp(min=1)
        return box_loss + (class_loss + centerness_loss) / max(1, len(object_indices))

    def sample_positive_features(self, batch: Batch) -> list[Tensor]:
        return losses.sample_assigned_features(self._network, batch)
