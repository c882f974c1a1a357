"""The training task of any registered detector."""

import copy
from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

from kiosk.training.data.batches import Batch
from kiosk.training.data.samples import Sample
from kiosk.training.device import DEVICE, create_autocast
from kiosk.training.evaluation.mean_ap import compute_mean_ap
from kiosk.training.networks.detector import DetectorNetwork
from kiosk.training.networks.registry import build_decoder, build_loss
from kiosk.training.recipe import Recipe
from kiosk.training.tasks.replay import (
    ReplayBuffer,
    ReplayConfig,
    ReplaySampler,
    compute_distillation_loss,
)
from kiosk.vision.detector import Detector
from kiosk.vision.images import FloatArray, RgbImage

BACKBONE_LR_SCALE = 0.5
HEAD_LR_SCALE = 1.5


class DetectionTask:
    """Implements `Task`. The validation metric is mAP@0.5."""

    def __init__(self, kinds: Sequence[str], network: DetectorNetwork, recipe: Recipe) -> None:
        self.kinds, self.recipe = kinds, recipe
        self.network = network.to(DEVICE).to(memory_format=torch.channels_last)
        network.drop_block_probability = recipe.drop_block or network.drop_block_probability
        self._criterion = build_loss(network, kinds, recipe)
        self.collate = self._criterion.collate
        self._replay_keys = network.level_names
        self._replay_samplers: dict[int, ReplaySampler] = {}

    def enable_replay(self, config: ReplayConfig) -> None:
        self._replay_config, self._teacher = config, copy.deepcopy(self.network)
        self._replay_samplers = {
            level: ReplaySampler(features)
            for level, key in enumerate(self._replay_keys)
            if len(features := config.buffer[key])
        }

    def configure_parameters(self) -> dict[Tensor, float]:
        is_frozen = self.recipe.is_backbone_frozen
        self.network.train(not is_frozen).requires_grad_(not is_frozen)
        if is_frozen:
            output_layers = self.network.get_output_layers().requires_grad_()
            return dict.fromkeys(output_layers.parameters(), 1.0)
        return {
            parameter: BACKBONE_LR_SCALE if name.startswith("backbone") else HEAD_LR_SCALE
            for name, parameter in self.network.named_parameters()
        }

    def compute_loss(self, batch: Batch) -> Tensor:
        with create_autocast():
            predictions = self.network(batch["images"])
        return self._criterion.compute_loss(predictions, batch) + self._compute_replay_loss()

    def evaluate_network(self, network: nn.Module, samples: Sequence[Sample]) -> float:
        assert isinstance(network, DetectorNetwork)
        decoder = build_decoder(network, range(len(self.kinds)))

        @torch.no_grad()
        def run_decoder(images: RgbImage) -> list[FloatArray]:
            return [output.cpu().numpy() for output in decoder(torch.tensor(images).to(DEVICE))]

        nms_method = network.architecture.suppression
        detector = Detector(run_decoder, self.recipe.detector_size, nms_method)
        return compute_mean_ap(detector, self.kinds, samples)

    def extract_replay_features(self, batch: Batch) -> ReplayBuffer:
        level_features = self._criterion.sample_positive_features(batch)
        return dict(zip(self._replay_keys, level_features, strict=True))

    def _compute_replay_loss(self) -> Tensor | float:
        total_loss: Tensor | float = 0.0
        for level, sampler in self._replay_samplers.items():
            config, features = self._replay_config, sampler.sample_features()
            with torch.no_grad():
                teacher_outputs, teacher_logits = self._teacher.predict_cells(level, features)
            outputs, logits = self.network.predict_cells(level, features)
            loss = compute_distillation_loss(logits, teacher_logits, config.pretrained_class_mask)
            loss = loss + functional.mse_loss(outputs, teacher_outputs)
            total_loss = total_loss + loss * config.loss_weight / len(self._replay_samplers)
        return total_loss
