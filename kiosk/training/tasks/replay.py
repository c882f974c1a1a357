"""Feature replay, which stops fine-tuning from forgetting kinds that the new dataset lacks."""

from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn import functional

from kiosk.training.device import DEVICE

REPLAY_BATCH_SIZE = 512
JITTER_SCALE = 0.3

ReplayBuffer = dict[str, Tensor]
"""Stored inputs of each output layer, one per row. The keys are those of memories.npz."""


@dataclass(frozen=True)
class ReplayConfig:
    buffer: ReplayBuffer
    pretrained_class_mask: Tensor
    """True for each class that the pretrained model has."""
    loss_weight: float


class ReplaySampler:
    """Samples batches from the stored inputs of one output layer."""

    def __init__(self, features: Tensor) -> None:
        self._features = features.float().to(DEVICE)

    def sample_features(self) -> Tensor:
        """Return random rows with jitter, without which a wide layer would memorise them."""
        indices = torch.randint(len(self._features), (3, REPLAY_BATCH_SIZE))
        rows = self._features[indices]
        return rows[0] + JITTER_SCALE * (rows[1] - rows[2])


def compute_distillation_loss(logits: Tensor, teacher_logits: Tensor, class_mask: Tensor) -> Tensor:
    """Return the mean KL divergence from the teacher, restricted to the classes in `class_mask`.

    The teacher's probability for every other class is zero.
    """
    targets = teacher_logits.masked_fill(~class_mask.to(logits.device), -torch.inf).softmax(dim=-1)
    divergences = functional.kl_div(logits.log_softmax(dim=-1), targets, reduction="none")
    return divergences.sum(dim=-1).mean()
