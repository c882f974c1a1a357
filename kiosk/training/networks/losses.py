"""Target and loss functions that the detectors share."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from kiosk.training.data.batches import Batch
from kiosk.training.data.samples import Sample
from kiosk.training.networks.dense import DenseDetector


def collate_objects(samples: Sequence[Sample], kinds: Sequence[str]) -> Batch:
    """Return `images`, and `boxes`, `labels` and `image_indices` with a row per object."""
    labels = [kinds.index(annotation.kind) for sample in samples for annotation in sample.objects]
    object_counts = [len(sample.objects) for sample in samples]
    arrays = {
        "images": np.stack([sample.image for sample in samples]),
        "boxes": np.concatenate([sample.boxes for sample in samples]),
        "image_indices": np.repeat(np.arange(len(samples)), object_counts),
        "labels": np.array(labels, np.int64),
    }
    return {name: torch.from_numpy(array) for name, array in arrays.items()}


def compute_bce(logits: Tensor, targets: Tensor) -> Tensor:
    return functional.binary_cross_entropy_with_logits(logits, targets, reduction="none")


def sum_cell_losses(losses: Tensor, is_positive: Tensor, ohem_ratio: int | None) -> Tensor:
    """Sum `losses`, with online hard example mining (Shrivastava et al., 2016) if `ohem_ratio`.

    Mining keeps every positive, and for each of them the `ohem_ratio` largest negative losses.
    """
    if not ohem_ratio:
        return losses.sum()
    negative_losses = losses[~is_positive]
    count = min(len(negative_losses), ohem_ratio * max(1, int(is_positive.sum())))
    return losses[is_positive].sum() + negative_losses.topk(count).values.sum()


def select_assignments(batch: Batch, level: int) -> Tensor:
    return batch["assignments"][batch["assignments"][:, 0] == level]


def sample_assigned_features(network: DenseDetector, batch: Batch) -> list[Tensor]:
    """Return, for each level, the features of one random positive cell per image.

    Each row of the batch's `assignments` is (level, object index, any value, column, row).
    """
    level_features = []
    for level, features in enumerate(network.extract_features(batch["images"])):
        assignments = select_assignments(batch, level)
        assignments = assignments[torch.randperm(len(assignments))]
        image_indices = batch["image_indices"][assignments[:, 1]]
        first_indices = np.unique(image_indices.cpu(), return_index=True)[1]
        columns, rows = assignments[first_indices, 3], assignments[first_indices, 4]
        level_features.append(features[image_indices[first_indices], :, rows, columns])
    return level_features
