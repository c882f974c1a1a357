"""The interfaces through which training, export and evaluation use any detector architecture."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Generic, Protocol, TypeVar

from torch import Tensor, nn

from kiosk.training.data.batches import Batch, Collator
from kiosk.training.recipe import Recipe
from kiosk.vision.architecture import Architecture


class DetectorNetwork(nn.Module, ABC):
    """Maps uint8 NHWC images to one raw prediction tensor for each of `strides`.

    Parameters whose names start with `backbone` are trained at a lower learning rate.
    """

    def __init__(self, architecture: Architecture, strides: Sequence[int]) -> None:
        super().__init__()
        self.architecture = architecture
        self.strides = strides
        self.level_names = [f"stride{stride}" for stride in strides]
        self.drop_block_probability = 0.0

    def get_anchor_sizes(self) -> list[tuple[float, float]]:
        """Return each anchor's (width, height) in pixels; empty for an anchor-free detector."""
        return []

    @abstractmethod
    def get_output_layers(self) -> nn.Module:
        """Return the layers that are trained while the rest of the network is frozen."""

    @abstractmethod
    def predict_cells(self, level: int, features: Tensor) -> tuple[Tensor, Tensor]:
        """Apply the output layers of `level` to `features`, with shape (cell, channel).

        Returns the class-agnostic outputs and the class logits, both along the last dimension.
        """

    @abstractmethod
    def remap_class_weights(
        self, weights: Mapping[str, Tensor], remap_rows: Callable[[Tensor], Tensor]
    ) -> dict[str, Tensor]:
        """Return the class-dependent entries of `weights`, converted to this network's classes.

        `weights` is the state dict of a network with other classes. `remap_rows` converts a
        tensor with one row per class of that network to one with a row per class of this one.
        """


class DetectorLoss(Protocol):
    """The target assignment and loss function of one network."""

    @property
    def collate(self) -> Collator:
        """Builds a batch with the targets that the other methods read."""

    def compute_loss(self, predictions: list[Tensor], batch: Batch) -> Tensor:
        """Return the scalar loss of `predictions`, the network's output for `batch`."""

    def sample_positive_features(self, batch: Batch) -> list[Tensor]:
        """Return, for each level, `predict_cells` inputs from cells assigned to an object."""


NetworkT = TypeVar("NetworkT", bound=DetectorNetwork)


@dataclass(frozen=True)
class DetectorSpec(Generic[NetworkT]):
    """One entry of the detector registry."""

    build_network: Callable[[Architecture, int, Tensor, bool], NetworkT]
    """Takes the architecture, the class count, the anchor sizes and `pretrained`."""
    build_loss: Callable[[NetworkT, Sequence[str], Recipe], DetectorLoss]
    """Takes the network, its class names and the recipe."""
    build_decoder: Callable[[NetworkT, Sequence[int]], nn.Module]
    """Takes the network and the class indices to keep, and returns the module to export.

    That module maps a batch of one image to xyxy boxes in pixels (N, 4), objectness
    probabilities (N,) and class logits (N, class count).
    """
    onnx_weight_prefix: str
    """The prefix of the network's weight names in the decoder's state dict."""
    anchor_count: int = 0
