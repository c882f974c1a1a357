"""The schema of `manifest.json`, which describes a model's files. Aliases are its stored keys."""

import hashlib
from pathlib import Path
from typing import Literal, Self

from pydantic import BaseModel, ConfigDict, Field, PositiveInt, ValidationError, model_validator

from kiosk.config.paths import get_resource_directory
from kiosk.domain.recognition import HAND, NOT_PRODUCE
from kiosk.util.errors import KioskError
from kiosk.util.message import Message
from kiosk.vision.architecture import Architecture

MANIFEST_FILE = "manifest.json"
INSTALLED_MODEL_LINK = "model"
"""Name of the symlink, in the data directory, to the model that replaces the shipped one."""
REINSTALL_HINT = Message(
    "export or copy the model again, or run `kiosk model install --shipped`"
).format()


class ModelError(KioskError):
    pass


class FrozenModel(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, populate_by_name=True)


def _get_stored_key(field_name: str) -> str:
    return _STORED_KEYS.get(field_name, field_name)


_STORED_KEYS = {
    "training_image_counts": "training_photos",
    "architecture": "design",
    "classifier": "namer",
    "replay_buffer": "memories",
    "thresholds": "rules",
    "classifier_weight": "namer_weight",
    "prior_weight": "popularity_weight",
    "certain_probability": "certain",
    "detector_certain_probability": "detector_alone_certain",
    "mixed_unsure_probability": "mixed_doubt",
    "mixed_verdict_probability": "mixed_sure",
    "taught_new_kind_prior": "taught_newcomer",
    "taught_certain_probability": "taught_certain",
}


class ModelFile(FrozenModel):
    file: str = Field(pattern=r"^\w[\w.-]*$")
    sha256: str

    def verify_path(self, directory: Path) -> Path:
        """Return the file's path. Raises ModelError unless its content matches `sha256`."""
        path = directory / self.file
        try:
            with path.open("rb") as file:
                digest = hashlib.file_digest(file, "sha256")
        except OSError as error:
            raise ModelError(
                Message("cannot read {path}: {reason}; {reinstall_hint}").format(
                    path=path, reason=error.strerror, reinstall_hint=REINSTALL_HINT
                )
            ) from error
        if digest.hexdigest() != self.sha256:
            raise ModelError(
                Message(
                    "{path} is damaged: its SHA-256 differs from the manifest's; {reinstall_hint}"
                ).format(path=path, reinstall_hint=REINSTALL_HINT)
            )
        return path

    def read_bytes(self, directory: Path) -> bytes:
        return self.verify_path(directory).read_bytes()


class NetworkFile(ModelFile):
    input_size: PositiveInt


class Thresholds(FrozenModel):
    """Fusion weights and verdict thresholds, fitted on images held out of the trial model."""

    model_config = ConfigDict(alias_generator=_get_stored_key)

    classifier_weight: float = 1.0
    detector_weight: float = 0.2
    prior_weight: float = 0.0
    """Weight of a kind's log training-image count, a proxy for how often it is sold."""
    certain_probability: float = 0.9
    prototype_weight: float = 0.0
    """Log odds of certainty per unit of cosine similarity to the top kind's prototype."""
    detector_certain_probability: float = 0.95
    mixed_unsure_probability: float = 0.4
    """Probability of two kinds from which no verdict is certain."""
    mixed_verdict_probability: float = 0.85
    taught_midpoint: float = 0.6
    """Similarity at which a shop's examples weigh as much as the networks' whole distribution."""
    taught_sharpness: float = 20.0
    taught_prior_power: float = 0.3
    """Exponent of the networks' probability of a kind, which scales its examples' evidence."""
    taught_new_kind_prior: float = 0.1
    """Substitute for that probability where the kind is not one of the model's."""
    taught_certain_probability: float = 0.9
    taught_min_similarity: float = 0.35
    """Similarity below which examples cannot make a verdict certain."""
    variety_margin: float = 0.15
    """How much more similar than the next variety the best one must be to be certain."""
    variety_min_similarity: float = 0.6


class Manifest(FrozenModel):
    model_config = ConfigDict(alias_generator=_get_stored_key)

    format: Literal[1] = 1
    kinds: tuple[str, ...]
    training_image_counts: tuple[int, ...]
    """One per kind. A kind that fine-tuning added has at least the median count."""
    architecture: Architecture = Architecture()
    anchors: tuple[tuple[float, float], ...]
    detector: NetworkFile
    classifier: NetworkFile | None
    replay_buffer: ModelFile | None = None
    """Features that fine-tuning replays, to retain the kinds that its dataset lacks."""
    prototypes: ModelFile | None = None
    """For each kind, the mean training embedding of its root kind."""
    thresholds: Thresholds = Thresholds()
    low_evidence_kinds: tuple[str, ...] = ()
    """Kinds with too little training data to be certain unless a shop has taught them."""

    @model_validator(mode="after")
    def _validate_kinds(self) -> Self:
        if len(self.training_image_counts) != len(self.kinds):
            raise ValueError("training_photos must have one count for each of kinds")
        if missing_kinds := {HAND, NOT_PRODUCE} - set(self.kinds):
            raise ValueError(f"kinds lacks {sorted(missing_kinds)}")
        return self

    @property
    def files(self) -> list[ModelFile]:
        files = self.detector, self.classifier, self.replay_buffer, self.prototypes
        return [file for file in files if file]

    @property
    def checksum(self) -> str:
        """Covers only the keys in the stored file, so a new field with a default changes none."""
        content = self.model_dump_json(by_alias=True, exclude_unset=True)
        return hashlib.sha256(content.encode()).hexdigest()[:16]

    @property
    def produce_kinds(self) -> tuple[str, ...]:
        return tuple(kind for kind in self.kinds if kind not in (HAND, NOT_PRODUCE))

    def to_json(self) -> str:
        return self.model_dump_json(by_alias=True, indent=2) + "\n"


def resolve_model_directory(data_directory: Path) -> Path:
    """Return the directory of the model installed in `data_directory`, or of the shipped one."""
    link = data_directory / INSTALLED_MODEL_LINK
    return link.resolve() if link.is_symlink() else get_resource_directory("models")


def read_manifest(directory: Path) -> Manifest:
    path = directory / MANIFEST_FILE
    try:
        return Manifest.model_validate_json(path.read_bytes())
    except OSError as error:
        raise ModelError(
            Message("cannot read {path}: {reason}; {reinstall_hint}").format(
                path=path, reason=error.strerror, reinstall_hint=REINSTALL_HINT
            )
        ) from error
    except ValidationError as error:
        raise ModelError(
            Message("{path} is damaged, or from a newer version; {reinstall_hint}").format(
                path=path, reinstall_hint=REINSTALL_HINT
            )
        ) from error


def read_model_kinds(data_directory: Path) -> tuple[str, ...]:
    return read_manifest(resolve_model_directory(data_directory)).produce_kinds
