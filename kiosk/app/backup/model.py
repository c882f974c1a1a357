"""The shop's own recognition model in a backup. The shipped model is never included."""

import re
import zipfile
from collections.abc import Iterator
from pathlib import Path

from kiosk.util.errors import KioskError
from kiosk.vision.manifest import INSTALLED_MODEL_LINK


def add_model(archive: zipfile.ZipFile, data_directory: Path) -> None:
    for path in sorted((data_directory / INSTALLED_MODEL_LINK).glob("*")):
        if is_model_member(name := f"{INSTALLED_MODEL_LINK}/{path.name}"):
            archive.write(path, name)


def is_model_member(name: str) -> bool:
    return bool(re.fullmatch(rf"{INSTALLED_MODEL_LINK}/[^./][^/]*", name))


def restore_model(source_directory: Path, data_directory: Path) -> Iterator[str]:
    """Install the backup's model, unless `data_directory` has one, and yield the outcome."""
    model_directory = source_directory / INSTALLED_MODEL_LINK
    if not model_directory.exists() or (data_directory / INSTALLED_MODEL_LINK).exists():
        return
    from kiosk.app.recognition.installer import install_model, validate_model

    try:
        validate_model(model_directory)
        install_model(data_directory, model_directory)
    except KioskError as error:
        yield f"The backup's model cannot be used: {error}."
    else:
        yield "The backup's model is installed."
