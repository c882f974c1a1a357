"""The interface between the trainer and a network."""

from collections.abc import Sequence
from typing import Protocol

from torch import Tensor, nn

from kiosk.training.data.batches import Batch, Collator
from kiosk.training.data.samples import Sample
from kiosk.training.recipe import Recipe
from kiosk.training.tasks.replay import ReplayBuffer, ReplayConfig


class Task(Protocol):
    @property
    def network(self) -> nn.Module: ...

    @property
    def collate(self) -> Collator: ...

    @property
    def recipe(self) -> Recipe: ...

    def configure_parameters(self) -> dict[Tensor, float]:
        """Set the network's mode and return each trainable parameter's learning rate scale."""

    def compute_loss(self, batch: Batch) -> Tensor: ...

    def evaluate_network(self, network: nn.Module, samples: Sequence[Sample]) -> float:
        """Return the validation metric, from 0 to 1, of `network`, a copy of the task's own."""

    def enable_replay(self, config: ReplayConfig) -> None:
        """Add a distillation loss whose teacher is the network in its current state."""

    def extract_replay_features(self, batch: Batch) -> ReplayBuffer:
        """Return the inputs of the output layers for `batch`."""
