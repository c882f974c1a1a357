"""Anchor assignment and the loss function of the YOLO detectors."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor
from torch.nn import functional
from torchvision.ops import complete_box_iou_loss

from kiosk.training.data.batches import Batch
from kiosk.training.data.samples import Sample
from kiosk.training.networks import losses
from kiosk.training.networks.yolo import IOU_INDEX, OBJECTNESS_INDEX, Yolo
from kiosk.training.recipe import Recipe
from kiosk.vision.images import FloatArray

MAX_ANCHOR_RATIO = 2.2
_CELL_OFFSETS = np.array([[0, 0], [0.5, 0], [-0.5, 0], [0, 0.5], [0, -0.5]])


@dataclass(frozen=True)
class YoloCollator:
    """Assigns each object to the anchors of similar size.

    `assignments` has a row (level, object index, anchor index, column, row) per positive anchor.
    """

    kinds: Sequence[str]
    anchors: FloatArray
    strides: Sequence[int]
    assign_adjacent_cells: bool

    def __call__(self, samples: Sequence[Sample], rng: Generator) -> Batch:
        batch = losses.collate_objects(samples, self.kinds)
        assignments = self._assign_anchors(batch["boxes"].numpy(), len(samples[0].image))
        return batch | {"assignments": torch.from_numpy(assignments)}

    def _assign_anchors(self, boxes: FloatArray, image_size: int) -> np.typing.NDArray[np.int64]:
        ratios = (boxes[:, 2:] - boxes[:, :2])[None, :, None] / self.anchors[:, None]
        max_ratios = np.maximum(ratios, 1 / ratios).max(axis=3)
        is_best_anchor = max_ratios == max_ratios.min(axis=(0, 2), keepdims=True)
        is_positive = (max_ratios < MAX_ANCHOR_RATIO) | is_best_anchor
        levels, object_indices, anchor_indices = is_positive.nonzero()
        strides = np.array(self.strides)[levels, None, None]
        centers = (boxes[object_indices, None, :2] + boxes[object_indices, None, 2:]) / 2 / strides
        offsets = _CELL_OFFSETS if self.assign_adjacent_cells else _CELL_OFFSETS[:1]
        cells = (centers + offsets).clip(0, image_size / strides - 1).astype(np.int64)
        matches = np.stack([levels, object_indices, anchor_indices], axis=1)
        assignments = np.hstack([matches.repeat(len(offsets), axis=0), cells.reshape(-1, 2)])
        return np.unique(assignments, axis=0)


class YoloLoss:
    """Box, class and objectness losses. Implements `DetectorLoss`."""

    def __init__(self, network: Yolo, kinds: Sequence[str], recipe: Recipe) -> None:
        self._network, self._recipe = network, recipe
        self.collate = YoloCollator(
            kinds,
            network.anchors.cpu().numpy(),
            network.strides,
            assign_adjacent_cells=network.architecture.grid_sensitivity,
        )

    def compute_loss(self, predictions: list[Tensor], batch: Batch) -> Tensor:
        level_losses = [
            self._compute_level_losses(level, level_predictions, batch)
            for level, level_predictions in enumerate(predictions)
        ]
        positive_losses, objectness_losses = zip(*level_losses, strict=True)
        # Down-weight crowded images, so that one with thirty objects does not dominate the batch.
        image_indices = batch["image_indices"][batch["assignments"][:, 1]]
        weights = torch.bincount(image_indices)[image_indices] ** -0.7
        positive_loss = (weights * torch.cat(positive_losses)).sum() / weights.sum().clamp(min=1)
        loss: Tensor = positive_loss + 2 * sum(objectness_losses) / max(1, len(image_indices))
        return loss

    def sample_positive_features(self, batch: Batch) -> list[Tensor]:
        return losses.sample_assigned_features(self._network, batch)

    def _compute_level_losses(
        self, level: int, predictions: Tensor, batch: Batch
    ) -> tuple[Tensor, Tensor]:
        """Return each positive anchor's box and class loss, and the summed objectness loss."""
        network, assignments = self._network, losses.select_assignments(batch, level)
        object_indices, anchor_indices = assignments[:, 1], assignments[:, 2]
        cells, stride = assignments[:, 3:], network.strides[level]
        indices = batch["image_indices"][object_indices], cells[:, 1], cells[:, 0], anchor_indices
        positives, target_boxes = predictions[indices].float(), batch["boxes"][object_indices]
        anchors = network.anchors[level, anchor_indices]
        boxes = network.decode_boxes(positives[:, :OBJECTNESS_INDEX], cells, anchors, stride)
        ciou_loss = complete_box_iou_loss(boxes, target_boxes)
        box_quality = 1 - ciou_loss.detach().clamp(0, 1)
        if self._recipe.iou_loss:
            loss = 2 * ciou_loss
        else:
            loss = _compute_offset_loss(boxes, target_boxes, stride)
        loss = loss + functional.cross_entropy(
            positives[:, network.class_offset :],
            batch["labels"][object_indices],
            reduction="none",
            label_smoothing=self._recipe.label_smoothing,
        )
        if network.architecture.iou_aware:
            loss = loss + losses.compute_bce(positives[:, IOU_INDEX], box_quality)
        logits = predictions[..., OBJECTNESS_INDEX].float()
        targets = torch.zeros_like(logits).index_put(indices, (1 + box_quality) / 2)
        # Quality focal loss: anchors whose objectness is already correct contribute little.
        cell_losses = losses.compute_bce(logits, targets) * (logits.sigmoid() - targets).abs()
        return loss, losses.sum_cell_losses(cell_losses, targets > 0, self._recipe.ohem_ratio)


def _compute_offset_loss(boxes: Tensor, targets: Tensor, stride: int) -> Tensor:
    """Return YOLOv3's box loss: the L1 error of the centre, in cells, and of the log size."""
    center_errors = (boxes[:, :2] + boxes[:, 2:] - targets[:, :2] - targets[:, 2:]) / 2 / stride
    size_errors = ((boxes[:, 2:] - boxes[:, :2]) / (targets[:, 2:] - targets[:, :2])).log()
    return (center_errors.abs() + size_errors.abs()).sum(dim=1)
