"""The training loop, with checkpoints from which an interrupted run resumes exactly."""

import copy
import io
import math
import time
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from pydantic import BaseModel, Field
from rich.progress import Progress, TextColumn
from torch import Tensor, nn

from kiosk.training.data.batches import Batch, BatchSource
from kiosk.training.data.samples import Sample
from kiosk.training.device import DEVICE
from kiosk.training.recipe import Hyperparameters
from kiosk.training.tasks.base import Task
from kiosk.util.atomic_file import save_atomically
from kiosk.util.errors import KioskError

WARMUP_STEPS = 60
WEIGHT_DECAY = 0.05
MAX_GRADIENT_NORM = 10.0
CHECKPOINT_INTERVAL_S = 30
VALIDATION_COUNT = 8
EMA_WINDOW_FRACTION = 0.12
"""The weight average spans about this fraction of the completed steps."""
_LR_SCALE_KEY = "share"
"""The key of a parameter group's learning rate scale in checkpoints."""


class History(BaseModel):
    """Training metrics. Checkpoints and curves.json store the fields under their aliases."""

    losses: list[float] = []
    validation_scores: dict[int, float] = Field(default={}, alias="scores")
    """Keyed by step."""
    elapsed_s: float = Field(default=0.0, alias="seconds")
    data_wait_s: float = Field(default=0.0, alias="waited_seconds")
    """The part of `elapsed_s` spent waiting for the data loader."""


class Trainer:
    """Trains `task.network` with AdamW, and keeps an exponential moving average (EMA) of it."""

    def __init__(self, task: Task, hyperparameters: Hyperparameters, use_ema: bool = True) -> None:
        self.task, self.hyperparameters, self.use_ema = task, hyperparameters, use_ema
        self.network = task.network.to(DEVICE)
        self._optimizer = _create_optimizer(task)
        self._ema_network = copy.deepcopy(self.network).eval()
        self._weights = _list_float_weights(self.network)
        self._ema_weights = _list_float_weights(self._ema_network)
        self.history = History()

    def copy_network(self) -> nn.Module:
        """Return a copy of the network in eval mode, with the EMA weights if `use_ema`."""
        return copy.deepcopy(self._ema_network if self.use_ema else self.network).eval()

    def load_checkpoint(self, path: Path) -> None:
        checkpoint = torch.load(path, map_location=DEVICE)
        self.network.load_state_dict(checkpoint["weights"])
        self._ema_network.load_state_dict(checkpoint["average"])
        self._optimizer.load_state_dict(checkpoint["optimiser"])
        self.history = History.model_validate(checkpoint["history"])

    def save_checkpoint(self, path: Path) -> None:
        checkpoint = {
            "weights": self.network.state_dict(),
            "average": self._ema_network.state_dict(),
            "optimiser": self._optimizer.state_dict(),
            "history": self.history.model_dump(by_alias=True),
        }
        torch.save(checkpoint, buffer := io.BytesIO())
        save_atomically(path, buffer.getvalue())

    def train_network(
        self,
        batch_source: BatchSource,
        last_step: int,
        checkpoint_path: Path,
        validation_samples: Sequence[Sample] = (),
    ) -> None:
        """Run the steps that `history` lacks, up to and including `last_step`.

        Raises `KioskError` if the loss is not finite.
        """
        history = self.history
        steps = range(len(history.losses) + 1, last_step + 1)
        validation_interval = math.ceil(self.hyperparameters.steps / VALIDATION_COUNT)
        columns = *Progress.get_default_columns(), TextColumn("{task.fields[status]}")
        with Progress(*columns) as progress:
            progress_id = progress.add_task(
                checkpoint_path.stem, total=last_step, completed=steps.start - 1, status=""
            )
            checkpoint_time = step_start_time = time.monotonic()
            for step, batch in zip(steps, batch_source.iter_batches(steps), strict=True):
                history.data_wait_s += time.monotonic() - step_start_time
                torch.manual_seed(batch_source.seed * 1_000_003 + step)
                history.losses.append(self._run_step(step, batch))
                history.elapsed_s += time.monotonic() - step_start_time
                if validation_samples and (step % validation_interval == 0 or step == last_step):
                    score = self.task.evaluate_network(self.copy_network(), validation_samples)
                    history.validation_scores[step] = score
                progress.update(progress_id, completed=step, status=_format_status(history))
                if step == last_step or time.monotonic() > checkpoint_time + CHECKPOINT_INTERVAL_S:
                    self.save_checkpoint(checkpoint_path)
                    checkpoint_time = time.monotonic()
                step_start_time = time.monotonic()

    def _run_step(self, step: int, batch: Batch) -> float:
        learning_rate = self.hyperparameters.learning_rate
        lr_factor = compute_lr_factor(step, self.hyperparameters.steps)
        for group in self._optimizer.param_groups:
            group["lr"] = group[_LR_SCALE_KEY] * lr_factor * learning_rate
        loss = self.task.compute_loss(batch)
        if not loss.isfinite():
            raise KioskError(
                f"training diverged at step {step} with learning_rate={learning_rate:g}; "
                "lower it in the recipe"
            )
        self._optimizer.zero_grad()
        torch.autograd.backward(loss)
        nn.utils.clip_grad_norm_(self.network.parameters(), MAX_GRADIENT_NORM)
        self._optimizer.step()
        self._update_ema(step)
        return loss.item()

    def _update_ema(self, step: int) -> None:
        remaining_steps = self.hyperparameters.steps - step
        update_rate = min(1, 1 / (EMA_WINDOW_FRACTION * min(step, remaining_steps + 200)))
        torch._foreach_lerp_(self._ema_weights, self._weights, update_rate)


def compute_lr_factor(step: int, total_steps: int) -> float:
    """Return the learning rate schedule: linear warm-up, 1 until halfway, linear decay to 0."""
    warmup_steps = min(WARMUP_STEPS, total_steps / 10)
    return min(step / warmup_steps, 1, 2 * (total_steps + 1 - step) / total_steps)


def _list_float_weights(network: nn.Module) -> list[Tensor]:
    """Return views of the floating-point parameters and buffers, which share their storage."""
    return [weight for weight in network.state_dict().values() if weight.is_floating_point()]


def _create_optimizer(task: Task) -> torch.optim.AdamW:
    # Few, large parameter groups let the fused kernel update many tensors in one call.
    groups: dict[tuple[float, float], list[Tensor]] = {}
    for parameter, lr_scale in task.configure_parameters().items():
        has_decay = parameter.ndim > 1 and not task.recipe.is_backbone_frozen
        groups.setdefault((lr_scale, WEIGHT_DECAY if has_decay else 0.0), []).append(parameter)
    return torch.optim.AdamW(
        [
            {"params": parameters, _LR_SCALE_KEY: lr_scale, "weight_decay": weight_decay}
            for (lr_scale, weight_decay), parameters in groups.items()
        ],
        fused=True,
    )


def _format_status(history: History) -> str:
    scores = [f"validation {score:.1%}" for score in history.validation_scores.values()]
    return "  ".join([f"loss {np.mean(history.losses[-50:]):.3f}", *scores[-1:]])
