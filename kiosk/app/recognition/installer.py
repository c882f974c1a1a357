"""Validates a model and installs it atomically, so that a failure leaves the previous one."""

import shutil
from collections.abc import Collection
from pathlib import Path

import numpy as np

from kiosk.config.paths import get_resource_directory
from kiosk.config.schema import RecognitionSettings
from kiosk.domain.catalogue import Catalogue
from kiosk.util.atomic_file import link_atomically, save_atomically
from kiosk.util.errors import KioskError
from kiosk.vision.class_index import ClassIndex
from kiosk.vision.manifest import INSTALLED_MODEL_LINK, MANIFEST_FILE, Manifest, read_manifest
from kiosk.vision.model import Model

MODELS_DIRECTORY_NAME = "models"


def validate_model(model_directory: Path) -> Manifest:
    """Verify every file and run a blank image through the model. Raises ModelError on failure."""
    model = Model(RecognitionSettings(), model_directory)
    if model.manifest.replay_buffer:
        model.manifest.replay_buffer.verify_path(model_directory)
    blank_image = np.full((480, 640, 3), 128, np.uint8)
    model.recognize_image(blank_image, ClassIndex(model.manifest.kinds, Catalogue()))
    return model.manifest


def find_unsupported_kinds(
    old_manifest: Manifest,
    new_manifest: Manifest,
    catalogue: Catalogue,
    taught_plu_codes: Collection[str],
) -> list[str]:
    """Return the kinds on sale that the old model recognises and the new one would not."""
    removed_kinds = set(old_manifest.kinds) - set(new_manifest.kinds)
    untaught_kinds = {
        product.effective_kind
        for product in catalogue.on_sale
        if product.plu not in taught_plu_codes
    }
    unsupported_kinds = sorted(removed_kinds & untaught_kinds)
    if taught_plu_codes and not new_manifest.classifier:
        unsupported_kinds.append("the taught products")
    return unsupported_kinds


def copy_model(source: Path, target: Path) -> None:
    """Copy the manifest last, so that a partial copy is not a valid model."""
    manifest = read_manifest(source)
    if target.is_dir() and any(target.iterdir()) and not (target / MANIFEST_FILE).exists():
        raise KioskError(f"{target} holds other files; name a new or empty directory")
    target.mkdir(parents=True, exist_ok=True)
    for file in manifest.files:
        save_atomically(target / file.file, file.read_bytes(source))
    save_atomically(target / MANIFEST_FILE, (source / MANIFEST_FILE).read_bytes())
    # World-readable, because the kiosk runs as another user than the one who exports.
    for file_name in (MANIFEST_FILE, *(file.file for file in manifest.files)):
        (target / file_name).chmod(0o644)


def install_model(data_directory: Path, model_directory: Path) -> None:
    link = data_directory / INSTALLED_MODEL_LINK
    models_directory = data_directory / MODELS_DIRECTORY_NAME
    target = models_directory / read_manifest(model_directory).checksum
    if model_directory == get_resource_directory("models"):
        link.unlink(missing_ok=True)
    else:
        if not (target / MANIFEST_FILE).exists():
            shutil.rmtree(target, ignore_errors=True)
        copy_model(model_directory, target)
        link_atomically(link, target.relative_to(data_directory))
    for directory in models_directory.glob("*"):
        if directory.resolve() != link.resolve():
            shutil.rmtree(directory)
