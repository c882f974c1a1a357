"""Rebuilds torch networks from an exported model, whose ONNX files hold its only weights."""

import io
from collections.abc import Sequence
from functools import partial
from pathlib import Path

import numpy as np
import onnx
import torch
from torch import Tensor, nn

from kiosk.training.networks.classifier import ClassifierNetwork, build_vit
from kiosk.training.networks.detector import DetectorNetwork
from kiosk.training.networks.embedder import Embedder
from kiosk.training.networks.pruning import prune_channels
from kiosk.training.networks.registry import build_detector, get_detector_spec
from kiosk.training.recipe import Recipe
from kiosk.training.tasks.replay import ReplayBuffer
from kiosk.util.errors import KioskError
from kiosk.vision.manifest import NetworkFile, read_manifest

TRANSPOSED_SUFFIX = ".T"
_QUANTIZER_TRANSPOSED_SUFFIX = "_Transposed"
DISABLED_CLASS_BIAS = -30.0
"""Gives a new class zero probability in a layer that stays frozen."""


class PretrainedModel:
    """The model in `directory`, loaded for training with `recipe`.

    Raises `KioskError` if the two are incompatible.
    """

    def __init__(self, directory: Path, recipe: Recipe) -> None:
        self.directory, self._recipe = directory, recipe
        self.manifest = manifest = read_manifest(directory)
        if not recipe.design.is_weight_compatible(manifest.architecture):
            raise KioskError(
                f"the model in {directory} has a different design ({manifest.architecture}); "
                "use that design in the recipe, or set `start: pretrained`"
            )
        if recipe.with_namer and not manifest.classifier:
            raise KioskError(f"the model in {directory} has no namer; set `with_namer: false`")
        has_same_features = all(
            getattr(recipe.design, name) == getattr(manifest.architecture, name)
            for name in ("activation", "pruning")
        )
        if recipe.is_backbone_frozen and not (manifest.replay_buffer and has_same_features):
            raise KioskError(
                f"the model in {directory} has no replay buffer or a different "
                "design.activation or design.pruning; set `all_layers: true`"
            )

    @classmethod
    def from_directory(cls, directory: Path) -> "PretrainedModel":
        """Load the model with its own architecture and input size."""
        manifest = read_manifest(directory)
        recipe = Recipe(
            start=directory, all_layers=True, design=manifest.architecture, with_namer=False
        )
        if manifest.classifier:
            recipe = recipe.model_copy(update={"namer_size": manifest.classifier.input_size})
        return cls(directory, recipe)

    def get_class_mask(self, kinds: Sequence[str]) -> Tensor:
        """Return True for each of `kinds` that this model has."""
        return torch.tensor([kind in self.manifest.kinds for kind in kinds])

    def load_replay_buffer(self) -> ReplayBuffer:
        """Return the stored features, or an empty buffer if the model has none."""
        if not self.manifest.replay_buffer:
            return {}
        arrays = np.load(io.BytesIO(self.manifest.replay_buffer.read_bytes(self.directory)))
        return {key: torch.from_numpy(features) for key, features in arrays.items()}

    def load_detector(self, kinds: Sequence[str]) -> DetectorNetwork:
        """Return the detector, with its class outputs remapped to `kinds`."""
        pruning = self._recipe.design.pruning
        stored_pruning = self.manifest.architecture.pruning
        architecture = self._recipe.design.model_copy(update={"pruning": stored_pruning})
        network = build_detector(architecture, len(kinds), torch.tensor(self.manifest.anchors))
        prefix = get_detector_spec(architecture).onnx_weight_prefix
        weights = self._read_weights(self.manifest.detector, prefix)
        weights |= network.remap_class_weights(weights, partial(self._remap_rows, kinds=kinds))
        self._load_weights(network, weights)
        if pruning > stored_pruning:
            prune_channels(network, pruning)
            network.architecture = self._recipe.design
        return network

    def load_classifier(self, kinds: Sequence[str]) -> ClassifierNetwork:
        """Return the classifier, with its class outputs remapped to `kinds`."""
        assert self.manifest.classifier
        input_size = self._recipe.namer_size
        network = ClassifierNetwork(build_vit(input_size, pretrained=False), len(kinds))
        weights = self._read_weights(self.manifest.classifier, Embedder.CLASSIFIER_PREFIX)
        if weights["vit.pos_embed"].shape != network.vit.get_parameter("pos_embed").shape:
            raise KioskError(
                f"namer_size={input_size} does not match the model in {self.directory}; "
                f"set `namer_size: {self.manifest.classifier.input_size}`"
            )
        for name in ("kind_head.weight", "kind_head.bias"):
            weights[name] = self._remap_rows(weights[name], kinds)
        for name in ("patch_head.weight", "patch_head.bias"):
            background_row = weights[name][-1:]
            weights[name] = torch.cat([self._remap_rows(weights[name], kinds), background_row])
        if self._recipe.is_backbone_frozen:
            weights["patch_head.bias"][:-1][~self.get_class_mask(kinds)] = DISABLED_CLASS_BIAS
        self._load_weights(network, weights)
        return network

    def load_embedder(self) -> Embedder:
        """Return the classifier's inference form, with the model's own kinds."""
        kinds = self.manifest.kinds
        embedder = Embedder(self.load_classifier(kinds), list(range(len(kinds))))
        self.copy_projection(embedder)
        return embedder

    def copy_projection(self, embedder: Embedder) -> None:
        """Give `embedder` this model's projection, for which the thresholds were tuned."""
        assert self.manifest.classifier
        weights = self._read_weights(self.manifest.classifier, Embedder.PROJECTION_PREFIX)
        embedder.set_projection(weights["weight"], weights["bias"])

    def _remap_rows(self, rows: Tensor, kinds: Sequence[str]) -> Tensor:
        """Return one row for each of `kinds`. A new kind gets the mean of `rows`."""
        rows_by_kind = dict(zip(self.manifest.kinds, rows, strict=False))
        return torch.stack([rows_by_kind.get(kind, rows.mean(dim=0)) for kind in kinds])

    def _read_weights(self, network_file: NetworkFile, prefix: str) -> dict[str, Tensor]:
        """Return the dequantised weights whose names start with `prefix`, as a state dict."""
        graph = onnx.load_from_string(network_file.read_bytes(self.directory)).graph
        arrays = {}
        for initializer in graph.initializer:
            name = initializer.name.replace(_QUANTIZER_TRANSPOSED_SUFFIX, TRANSPOSED_SUFFIX)
            arrays[name] = onnx.numpy_helper.to_array(initializer)
        # The exporter deduplicates equal weights with Identity nodes.
        arrays |= {
            node.output[0]: arrays[node.input[0]]
            for node in graph.node
            if node.op_type == "Identity" and node.input[0] in arrays
        }
        for quantized_name in [name for name in arrays if name.endswith("_quantized")]:
            name = quantized_name.removesuffix("_quantized")
            values = arrays.pop(quantized_name).astype(np.float32)
            arrays[name] = (values - arrays.pop(f"{name}_zero_point")) * arrays.pop(f"{name}_scale")
        return {
            name.removeprefix(prefix).removesuffix(TRANSPOSED_SUFFIX): torch.tensor(
                array.T if name.endswith(TRANSPOSED_SUFFIX) else array
            )
            for name, array in arrays.items()
            if name.startswith(prefix)
        }

    def _load_weights(self, network: nn.Module, weights: dict[str, Tensor]) -> None:
        """Require every parameter. Constant buffers may have been folded out of the graph."""
        missing_keys = network.load_state_dict(weights, strict=False).missing_keys
        if missing_parameters := set(missing_keys) & dict(network.named_parameters()).keys():
            raise KioskError(
                f"the model in {self.directory} lacks the parameter {min(missing_parameters)}; "
                "export it again"
            )
