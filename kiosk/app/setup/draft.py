"""Unsaved changes to the settings."""

from pathlib import Path
from typing import Any

from pydantic import ValidationError

from kiosk.config.settings import SETTINGS_FILE, Settings, load_settings
from kiosk.config.template import render_settings
from kiosk.util.atomic_file import save_atomically
from kiosk.util.errors import KioskError


class SettingsDraft:
    """Validates each value when it is set, and the rules between keys in `build_settings`.

    A draft may therefore be incomplete, as between choosing a payment method and its account.
    Keys are written as `section.name`.
    """

    def __init__(self, settings: Settings) -> None:
        self._initial_values = settings.model_dump()
        self._explicit_values = _dump_explicit_values(settings)

    def get_value(self, key: str) -> Any:
        section, name = key.split(".")
        return self._explicit_values.get(section, {}).get(name, self._initial_values[section][name])

    def is_explicit(self, key: str) -> bool:
        """Return whether `key` has been set, now or in the settings file."""
        section, name = key.split(".")
        return name in self._explicit_values.get(section, {})

    def set_value(self, key: str, value: object) -> None:
        """Raises KioskError, and changes nothing, if `value` is invalid for `key`."""
        section, name = key.split(".")
        section_values = {**self._explicit_values.get(section, {}), name: value}
        try:
            settings = Settings.model_validate({section: section_values})
            section_values[name] = settings.model_dump()[section][name]
        except ValidationError as error:
            for details in error.errors():
                if details["loc"][:2] == (section, name):
                    raise _build_error(details["msg"]) from error
        self._explicit_values[section] = section_values

    def build_settings(self) -> Settings:
        """Raises KioskError if the values are inconsistent or incomplete."""
        try:
            return Settings.model_validate(self._explicit_values)
        except ValidationError as error:
            raise _build_error(error.errors()[0]["msg"]) from error


def save_settings(data_directory: Path, settings: Settings) -> None:
    """Write the settings file if it differs. That discards its comments, so keep the old file."""
    path = data_directory / SETTINGS_FILE
    if path.exists():
        if _dump_explicit_values(load_settings(data_directory)) == _dump_explicit_values(settings):
            return
        save_atomically(path.with_suffix(".old.yaml"), path.read_bytes())
    save_atomically(path, render_settings(settings).encode())


def _dump_explicit_values(settings: Settings) -> dict[str, Any]:
    return settings.model_dump(exclude_unset=True)


def _build_error(validation_message: str) -> KioskError:
    return KioskError(validation_message.removeprefix("Value error, "))
