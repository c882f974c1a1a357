"""Locations of the data directory and of the resources installed with the package."""

import os
from pathlib import Path

from platformdirs import user_data_path

_PACKAGE_DIRECTORY = Path(__file__).resolve().parents[1]


def get_data_directory() -> Path:
    """Return `$KIOSK_HOME` or the user's default data directory, creating it with mode 0700.

    It contains the settings, calibration log, databases and installed model. Only the CLI calls
    this function; lower layers take the directory as a parameter.
    """
    directory = Path(os.environ.get("KIOSK_HOME") or user_data_path("produce-kiosk")).expanduser()
    directory.mkdir(mode=0o700, parents=True, exist_ok=True)
    return directory


def get_resource_directory(name: str) -> Path:
    """Return the resource directory `name`, which is `models` or `sql`.

    It is under `kiosk/data` in an installed package, and at the root of a source checkout.
    """
    installed_directory = _PACKAGE_DIRECTORY / "data" / name
    return installed_directory if installed_directory.exists() else _PACKAGE_DIRECTORY.parent / name
