"""The training task of the classifier."""

import copy
from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np
import torch
from numpy.random import Generator
from timm.data.imagenet_info import ImageNetInfo
from torch import Tensor, nn
from torch.nn import functional

from kiosk.domain.recognition import HAND, NOT_PRODUCE
from kiosk.training.data.batches import Batch
from kiosk.training.data.samples import Sample
from kiosk.training.device import DEVICE, create_autocast
from kiosk.training.networks.classifier import PATCH_SIZE, ClassifierNetwork, build_vit
from kiosk.training.recipe import Recipe
from kiosk.training.tasks.replay import (
    ReplayBuffer,
    ReplayConfig,
    ReplaySampler,
    compute_distillation_loss,
)
from kiosk.training.taxonomy import load_synsets_by_kind
from kiosk.vision import geometry
from kiosk.vision.images import FloatArray, RgbImage

LAYER_LR_DECAY = 0.85
CLASS_HEAD_LR_SCALE = 3.0
AUXILIARY_HEAD_LR_SCALE = 6.0
PRIOR_EXPONENT = 0.5
"""Approximates how a kind's sampling probability grows with its image count."""
REPLAY_KEY = "namer"


@dataclass(frozen=True)
class CropCollator:
    """Takes one random crop of each sample.

    The batch has `class_fractions`, a soft label per crop, and `patch_labels`, a class index per
    patch, in which `len(kinds)` is the background.
    """

    kinds: Sequence[str]
    crop_size: int

    def __call__(self, samples: Sequence[Sample], rng: Generator) -> Batch:
        crops = [
            sample.crop_square(_choose_crop_box(sample, rng), self.crop_size) for sample in samples
        ]
        class_fractions = np.stack([self._compute_class_fractions(crop) for crop in crops])
        patch_labels = np.stack([self._compute_patch_labels(crop) for crop in crops])
        return {
            "images": torch.from_numpy(np.stack([crop.image for crop in crops])),
            "class_fractions": torch.from_numpy(class_fractions),
            "patch_labels": torch.from_numpy(patch_labels).long(),
        }

    def _compute_class_fractions(self, crop: Sample) -> FloatArray:
        """Return each kind's fraction of the box area. A hand counts only if nothing else does."""
        fractions = np.zeros(len(self.kinds), np.float32)
        for annotation, area in zip(crop.objects, geometry.compute_area(crop.boxes), strict=True):
            if annotation.kind != HAND or crop.kinds == {HAND}:
                fractions[self.kinds.index(annotation.kind)] += area
        if not crop.objects:
            fractions[self.kinds.index(NOT_PRODUCE)] = 1
        fractions /= fractions.sum()
        return fractions

    def _compute_patch_labels(self, crop: Sample) -> np.typing.NDArray[np.int32]:
        label_map = np.full((self.crop_size, self.crop_size), len(self.kinds), np.int32)
        for annotation in crop.objects:
            label = self.kinds.index(annotation.kind)
            cv2.fillPoly(label_map, [annotation.polygon.astype(np.int32)], (label,))
        return label_map[PATCH_SIZE // 2 :: PATCH_SIZE, PATCH_SIZE // 2 :: PATCH_SIZE]


class ClassificationTask:
    """Implements `Task`. The validation metric is top-1 accuracy.

    The class loss covers only the kinds at `class_indices`; the rest keep their initial weights.
    With `image_counts`, one per kind, it is a balanced softmax (Ren et al., 2020), which keeps
    common kinds from suppressing those with few images or none.
    """

    def __init__(
        self,
        kinds: Sequence[str],
        network: ClassifierNetwork,
        recipe: Recipe,
        class_indices: list[int],
        image_counts: Sequence[int] | None = None,
    ) -> None:
        self.kinds, self.recipe = kinds, recipe
        self.network = network.to(DEVICE)
        self.collate = CropCollator(kinds, recipe.namer_size)
        counts = torch.tensor(image_counts or [1] * len(kinds), device=DEVICE)[class_indices]
        self._class_prior = functional.normalize((counts + 0.01) ** PRIOR_EXPONENT, p=1, dim=0)
        self._class_indices = class_indices
        self._replay_sampler: ReplaySampler | None = None

    def enable_replay(self, config: ReplayConfig) -> None:
        self._replay_config, self._teacher_head = config, copy.deepcopy(self.network.kind_head)
        self._replay_sampler = ReplaySampler(config.buffer[REPLAY_KEY])

    def configure_parameters(self) -> dict[Tensor, float]:
        network = self.network.train().requires_grad_(False)
        if self.recipe.is_backbone_frozen:
            return dict.fromkeys(network.kind_head.requires_grad_().parameters(), 1.0)
        layers = [*network.vit.blocks[self.recipe.namer_frozen_blocks :], network.vit.norm]
        lr_scales = {layer: LAYER_LR_DECAY**depth for depth, layer in enumerate(reversed(layers))}
        lr_scales[network.kind_head] = CLASS_HEAD_LR_SCALE
        auxiliary_heads = [network.patch_head, network.mixed_head]
        lr_scales |= dict.fromkeys(auxiliary_heads, AUXILIARY_HEAD_LR_SCALE)
        return {
            parameter.requires_grad_(): lr_scale
            for layer, lr_scale in lr_scales.items()
            for parameter in layer.parameters()
        }

    def compute_loss(self, batch: Batch) -> Tensor:
        patch_labels, patch_indices = batch["patch_labels"].flatten(1), None
        if dropout := self.recipe.namer_patch_dropout:
            patch_count = round((1 - dropout) * patch_labels.shape[1])
            patch_indices = torch.rand(patch_labels.shape, device=DEVICE).topk(patch_count).indices
            patch_labels = patch_labels.gather(1, patch_indices)
        with create_autocast():
            output = self.network(batch["images"], patch_indices)
        class_fractions = batch["class_fractions"]
        logits = output.class_logits[:, self._class_indices] + self._class_prior.log()
        targets = class_fractions[:, self._class_indices]
        targets = targets.lerp(self._class_prior, self.recipe.label_smoothing)
        loss = functional.cross_entropy(logits, targets)
        if not self.recipe.is_backbone_frozen:
            is_mixed = ((class_fractions > 0).sum(dim=1) > 1).float()
            loss = loss + functional.binary_cross_entropy_with_logits(output.mixed_logits, is_mixed)
            loss = loss + 0.5 * functional.cross_entropy(
                output.patch_logits.flatten(0, 1), patch_labels.flatten()
            )
        if self._replay_sampler:
            config, features = self._replay_config, self._replay_sampler.sample_features()
            with torch.no_grad():
                teacher_logits = self._teacher_head(features)
            loss = loss + config.loss_weight * compute_distillation_loss(
                self.network.kind_head(features), teacher_logits, config.pretrained_class_mask
            )
        return loss

    def evaluate_network(self, network: nn.Module, samples: Sequence[Sample]) -> float:
        is_correct = []
        for sample in samples:
            with torch.no_grad(), create_autocast():
                logits = network(_build_input(sample, self.recipe.namer_size)).class_logits
            is_correct.append(self.kinds[logits.argmax()] in sample.kinds)
        return float(np.mean(is_correct))

    def extract_replay_features(self, batch: Batch) -> ReplayBuffer:
        with create_autocast():
            return {REPLAY_KEY: self.network(batch["images"]).pooled_features}


def initialize_class_head(
    network: ClassifierNetwork, kinds: Sequence[str], samples: Sequence[Sample], input_size: int
) -> None:
    """Replace the class head of `network`, in place, with one row for each of `kinds`.

    Each row is a mean of ImageNet-21k classes, which were trained on far more cameras than a small
    dataset covers: the kind's synsets in the taxonomy, or else those that respond to `samples`.
    """
    pretrained_head = build_vit(input_size, pretrained=True).get_classifier().to(DEVICE)
    weight, bias = (pretrained_head.get_parameter(name).data for name in ("weight", "bias"))
    embed_dim = network.eval().to(DEVICE).vit.embed_dim
    responses = torch.full((len(kinds), len(bias)), 1e-9, device=DEVICE)
    with torch.no_grad(), create_autocast():
        for sample in samples:
            if len(sample.kinds) == 1:
                features = network(_build_input(sample, input_size)).pooled_features
                probabilities = pretrained_head(features[0, :embed_dim]).softmax(dim=0)
                responses[kinds.index(min(sample.kinds))] += probabilities
    responses /= responses.sum(dim=1, keepdim=True)
    mixing_matrix = responses * (responses / responses.sum(dim=0)) ** 2
    all_synsets = ImageNetInfo("imagenet-21k-goog").label_names()  # type: ignore[no-untyped-call]
    for row, kind in zip(mixing_matrix, kinds, strict=True):
        if synsets := load_synsets_by_kind().get(kind):
            row.zero_()[[all_synsets.index(synset) for synset in synsets]] = 1
    mixing_matrix = functional.normalize(mixing_matrix, p=1, eps=1e-30)
    network.kind_head.weight.data = functional.pad(mixing_matrix @ weight, (0, embed_dim))
    network.kind_head.bias.data = mixing_matrix @ bias


def crop_objects(sample: Sample, size: int) -> RgbImage:
    """Return the square crop, `size` pixels a side, that encloses every object in `sample`."""
    return geometry.crop_square(sample.image, geometry.compute_enclosing_box(sample.boxes), size)


def _build_input(sample: Sample, size: int) -> Tensor:
    return torch.tensor(crop_objects(sample, size), device=DEVICE)[None]


def _choose_crop_box(sample: Sample, rng: Generator) -> FloatArray:
    """Simulate a detector's output: the whole image, or a jittered box of one or all objects."""
    random_value = rng.random()
    if not sample.objects or random_value < 0.1:
        return geometry.get_image_box(sample.image)
    boxes = sample.boxes
    if random_value < 0.3:
        box: FloatArray = boxes[rng.integers(len(boxes))]
    else:
        box = geometry.compute_enclosing_box(boxes)
    jitter = (box[2:] - box[:2]).max() * rng.normal(0.02, 0.06, 4) * (-1, -1, 1, 1)
    return np.asarray(box + jitter, np.float32)
