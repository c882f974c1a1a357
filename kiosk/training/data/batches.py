"""Deterministic batch generation."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.random import Generator
from torch import Tensor
from torch.utils.data import DataLoader, Dataset

from kiosk.training.data.samples import Sample
from kiosk.training.device import DEVICE

Batch = dict[str, Tensor]
"""`images`, as uint8 (batch, height, width, channel), and the targets of one task."""

Collator = Callable[[Sequence[Sample], Generator], Batch]
"""Runs in the data loader's worker processes, so it must not reference a network."""


@dataclass(frozen=True)
class BatchSource(Dataset[Batch]):
    """Batches indexed by training step. Each depends only on `seed` and the step."""

    generate_sample: Callable[[Generator], Sample]
    collate: Collator
    batch_size: int
    seed: int
    worker_count: int = 0

    def __getitem__(self, step: int) -> Batch:
        rng = np.random.default_rng([self.seed, step])
        return self.collate([self.generate_sample(rng) for _ in range(self.batch_size)], rng)

    def iter_batches(self, steps: range) -> Iterator[Batch]:
        """Yield the batch of each step, on `DEVICE`."""
        # A forked worker does not inherit OpenCV's threads, and would deadlock waiting for them.
        cv2.setNumThreads(0)
        for batch in DataLoader(self, None, sampler=steps, num_workers=self.worker_count):
            yield {name: tensor.to(DEVICE) for name, tensor in batch.items()}
