"""The part that all detectors share: 1×1 predictors over a grid of cells."""

import copy
from abc import abstractmethod
from collections.abc import Callable, Mapping, Sequence
from typing import Self

import torch
from torch import Tensor, nn

from kiosk.training.networks.detector import DetectorNetwork


class DenseDetector(DetectorNetwork):
    """Each cell of each level has `slot_count` predictions, such as one per anchor.

    A prediction's fields are `class_offset` class-agnostic values, then the class logits.
    """

    slot_count = 1
    class_offset: int
    predictors: nn.ModuleList
    """One per level, or a single one that all levels share."""

    @abstractmethod
    def extract_features(self, images: Tensor) -> list[Tensor]:
        """Return the input of each level's predictor."""

    def forward(self, images: Tensor) -> list[Tensor]:
        """Return each level's raw predictions, with shape (batch, row, column, slot, field)."""
        return [
            self._predict_level(level, features)
            for level, features in enumerate(self.extract_features(images))
        ]

    def get_output_layers(self) -> nn.Module:
        return self.predictors

    def predict_cells(self, level: int, features: Tensor) -> tuple[Tensor, Tensor]:
        predictions = self._predict_level(level, features[..., None, None])
        return predictions[..., : self.class_offset], predictions[..., self.class_offset :]

    def remap_class_weights(
        self, weights: Mapping[str, Tensor], remap_rows: Callable[[Tensor], Tensor]
    ) -> dict[str, Tensor]:
        remapped_weights = {}
        for name in self.predictors.state_dict(prefix="predictors."):
            rows = self._unflatten_slots(weights[name]).transpose(0, 1)
            rows = torch.cat([rows[: self.class_offset], remap_rows(rows[self.class_offset :])])
            remapped_weights[name] = rows.transpose(0, 1).flatten(0, 1)
        return remapped_weights

    def select_classes(self, class_indices: Sequence[int]) -> Self:
        """Return a copy in eval mode that predicts only the classes at `class_indices`."""
        network, offset = copy.deepcopy(self).eval(), self.class_offset
        field_indices = [*range(offset), *(offset + index for index in class_indices)]
        for parameter in network.predictors.parameters():
            parameter.data = self._unflatten_slots(parameter.data)[:, field_indices].flatten(0, 1)
        return network

    def _build_predictor(
        self, in_channels: int, class_count: int, presence_fields: slice, bias: float = -5.0
    ) -> nn.Module:
        """Nearly every cell is background, so `presence_fields` start at the logit `bias`."""
        layer = nn.Conv2d(in_channels, self.slot_count * (self.class_offset + class_count), 1)
        self._unflatten_slots(layer.get_parameter("bias").data)[:, presence_fields] = bias
        return layer

    def _predict_level(self, level: int, features: Tensor) -> Tensor:
        predictor = self.predictors[level % len(self.predictors)]
        predictions: Tensor = predictor(features).permute(0, 2, 3, 1)
        return predictions.reshape(*predictions.shape[:3], self.slot_count, -1)

    def _unflatten_slots(self, parameter: Tensor) -> Tensor:
        """Return a view of a predictor's weight or bias with shape (slot, field, ...)."""
        return torch.unflatten(parameter, 0, (self.slot_count, -1))


def build_cell_grid(predictions: Tensor) -> Tensor:
    """Return the (column, row) of each cell of `predictions`, with shape (row, column, 1, 2)."""
    rows, columns = (
        torch.arange(size, device=predictions.device) for size in predictions.shape[1:3]
    )
    return torch.stack(torch.meshgrid(columns, rows, indexing="xy"), dim=-1)[:, :, None]
