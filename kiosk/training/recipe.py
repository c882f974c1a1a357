"""The configuration of a training run. Field names are the keys in docs/training.md."""

from collections.abc import Sequence
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Literal, get_args

from pydantic import (
    Field,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    field_validator,
)

from kiosk.config.paths import get_resource_directory
from kiosk.config.schema import Section
from kiosk.config.settings import apply_overrides, read_yaml
from kiosk.vision.architecture import Architecture

InitialWeights = Literal["shipped", "pretrained", "random"]
Probability = Annotated[float, Field(ge=0, le=1)]
SmallFraction = Annotated[float, Field(ge=0, le=0.5)]


class NetworkRole(StrEnum):
    """The values appear in recipe keys, file names and ONNX metadata."""

    DETECTOR = "detector"
    CLASSIFIER = "namer"


class Hyperparameters(Section):
    steps: int
    batch: PositiveInt
    learning_rate: float


_FROZEN_DEFAULTS = {
    NetworkRole.DETECTOR: Hyperparameters(steps=200, batch=16, learning_rate=5e-3),
    NetworkRole.CLASSIFIER: Hyperparameters(steps=200, batch=16, learning_rate=2e-3),
}
_ALL_LAYERS_DEFAULTS = {
    NetworkRole.DETECTOR: Hyperparameters(steps=5800, batch=16, learning_rate=1e-3),
    NetworkRole.CLASSIFIER: Hyperparameters(steps=2900, batch=32, learning_rate=8e-5),
}


class HyperparameterOverrides(Section):
    """A field that is None takes a default, which depends on `Recipe.is_backbone_frozen`."""

    steps: NonNegativeInt | None = None
    batch: int | None = Field(default=None, ge=2, le=1024)
    learning_rate: PositiveFloat | None = None


class AugmentationConfig(Section):
    """The probability of applying each augmentation to a sample."""

    rotation: Probability = 0.6
    scaling: Probability = 1.0
    upscaling: Probability = 0.05
    emboss: Probability = 0.02
    brighter: Probability = 0.03
    darker: Probability = 0.03
    mosaic: Probability = 0.1
    mixup: Probability = 0.03
    kiosk_scenes: Probability = 0.55


class HoldoutConfig(Section):
    test: SmallFraction = 0.1
    validation: SmallFraction = 0.1
    sources: tuple[str, ...] = ()
    """Sources used only for validation. An unseen camera best predicts accuracy in a new shop."""
    kinds: tuple[str, ...] = ()
    """Kinds used only for validation, to measure behaviour on unseen classes."""
    absorb: bool = False
    """Export a trial model halfway, for threshold tuning, then add validation to training."""
    side_views: str | None = None
    """A glob of file names to exclude from threshold tuning, as a kiosk's camera points down."""


class Recipe(Section):
    start: InitialWeights | Path | None = None
    """Defaults to `shipped`, or to `pretrained` if `design` is incompatible with those weights."""
    all_layers: bool = False
    """When fine-tuning, train every layer. By default only output layers train, with replay."""
    kinds: tuple[str, ...] = ()
    """If not empty, images that contain any other kind are excluded."""
    taxonomy: bool = False
    """Also output the kinds of taxonomy.yaml that have no images, from pretrained knowledge."""
    foreground: Literal["dinov2", "detector"] = "dinov2"
    """What locates the objects in images without boxes. `detector` is that of the `start` model."""
    relabel: dict[str, str] = Field(default_factory=dict)
    """Maps a glob of image paths to the kind that replaces their class directory's."""
    seed: NonNegativeInt = 0
    held_out: HoldoutConfig = HoldoutConfig()
    augmentation: AugmentationConfig = AugmentationConfig()
    design: Architecture = Architecture()
    ema: bool = True
    label_smoothing: SmallFraction = 0.03
    drop_block: SmallFraction = 0.0
    iou_loss: bool = True
    ohem_ratio: PositiveInt | None = None
    """The hardest negative cells that the detector trains on, per positive. None keeps all."""
    scene_size: int = Field(default=192, ge=96, le=1024, multiple_of=32)
    detector_size: int = Field(default=192, ge=96, le=1024, multiple_of=32)
    detector: HyperparameterOverrides = HyperparameterOverrides()
    with_namer: bool = True
    namer_size: int = Field(default=160, ge=64, le=448, multiple_of=16)
    namer: HyperparameterOverrides = HyperparameterOverrides()
    namer_patch_dropout: float = Field(default=0.0, ge=0, le=0.75)
    """The fraction of patch tokens dropped in training, which saves that fraction of the time."""
    namer_frozen_blocks: int = Field(default=4, ge=0, le=12)
    namer_drift: float = Field(default=0.6, gt=0, le=1)
    """WiSE-FT coefficient of the exported classifier: 0 is pretrained, 1 is fully trained.

    A value below 1 preserves pretrained robustness to other cameras and varieties.
    """
    workers: NonNegativeInt | None = None
    """The number of data loader processes. The default depends on the device and core count."""

    @field_validator("start", mode="before")
    @classmethod
    def _normalize_start_case(cls, start: object) -> object:
        return keyword if (keyword := str(start).lower()) in get_args(InitialWeights) else start

    @property
    def pretrained_model_path(self) -> Path | None:
        """The model or run directory to fine-tune, or None to train new networks."""
        is_compatible = self.design.is_weight_compatible(Architecture())
        if self.start == "shipped" or (not self.start and is_compatible):
            return get_resource_directory("models")
        return self.start if isinstance(self.start, Path) else None

    @property
    def is_backbone_frozen(self) -> bool:
        """Whether only the output layers are trained."""
        return self.pretrained_model_path is not None and not (self.all_layers or self.taxonomy)

    @property
    def has_new_class_head(self) -> bool:
        """Whether the class head starts from ImageNet-21k, and the thresholds are tuned anew."""
        return self.pretrained_model_path is None or self.taxonomy

    def get_hyperparameters(self, role: NetworkRole) -> Hyperparameters:
        overrides = self.detector if role is NetworkRole.DETECTOR else self.namer
        defaults = (_FROZEN_DEFAULTS if self.is_backbone_frozen else _ALL_LAYERS_DEFAULTS)[role]
        return defaults.model_copy(update=overrides.model_dump(exclude_none=True))

    def is_checkpoint_compatible(self, other: "Recipe") -> bool:
        """Return whether `other` differs only in keys that do not affect checkpoints."""
        ignored_keys: dict[str, bool | set[str]] = {"design": {"suppression"}}
        ignored_keys |= dict.fromkeys(["ema", "detector_size", "namer_drift", "workers"], True)
        return self.model_dump(exclude=ignored_keys) == other.model_dump(exclude=ignored_keys)


def read_recipe(path: Path | None, overrides: Sequence[str] = ()) -> Recipe:
    """Read the YAML file `path`, or use the defaults, then apply `key=value` overrides."""
    return apply_overrides(read_yaml(path, Recipe) if path else Recipe(), overrides)
