"""Loading YAML files into validated settings models. An unknown key is an error."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Self, TypeVar

import yaml
from pydantic import BaseModel, ValidationError, model_validator

from kiosk.config.payment import PaymentSettings
from kiosk.config.schema import (
    CameraSettings,
    DatabaseSettings,
    LabelSettings,
    OfficeSettings,
    RecognitionSettings,
    ScaleSettings,
    ScreenSettings,
    Section,
    ShopSettings,
)
from kiosk.util.errors import KioskError

SETTINGS_FILE = "settings.yaml"
CALIBRATION_FILE = "calibration.json"

ModelT = TypeVar("ModelT", bound=BaseModel)


class Settings(Section):
    shop: ShopSettings = ShopSettings()
    database: DatabaseSettings = DatabaseSettings()
    office: OfficeSettings = OfficeSettings()
    scale: ScaleSettings = ScaleSettings()
    camera: CameraSettings = CameraSettings()
    recognition: RecognitionSettings = RecognitionSettings()
    screen: ScreenSettings = ScreenSettings()
    label: LabelSettings = LabelSettings()
    payment: PaymentSettings = PaymentSettings()

    @model_validator(mode="after")
    def _validate_payment_currency(self) -> Self:
        self.payment.validate_currency(self.shop.currency)
        return self


def load_settings(data_directory: Path) -> Settings:
    """Read SETTINGS_FILE in `data_directory`; return the defaults if it does not exist.

    A new data directory gets `scale.driver=spi` as an explicit value, which is saved with its first
    settings or calibration. An existing kiosk that names no driver keeps `gpio`.
    """
    path = data_directory / SETTINGS_FILE
    if path.exists():
        return read_yaml(path, Settings)
    if (data_directory / CALIBRATION_FILE).exists():
        return Settings()
    return Settings(scale=ScaleSettings(driver="spi"))


def read_yaml(path: Path, model: type[ModelT]) -> ModelT:
    """Validate the YAML file at `path` as `model`; raise KioskError naming each invalid key."""
    with _translate_errors(path):
        return model.model_validate(yaml.safe_load(path.read_bytes()) or {})


def apply_overrides(settings: ModelT, overrides: Sequence[str]) -> ModelT:
    """Return a validated copy of `settings` with each `--set key.subkey=value` override applied."""
    fields = settings.model_dump(mode="json")
    with _translate_errors("--set"):
        for override in overrides:
            key_path, separator, value = override.partition("=")
            *section_names, key = key_path.strip().split(".")
            section: Any = fields
            for name in section_names:
                section = section.get(name) if isinstance(section, dict) else None
            if not separator or not isinstance(section, dict):
                raise KioskError(f"--set {override} names no setting; write it as `key=value`")
            section[key] = yaml.safe_load(value)
        return type(settings).model_validate(fields)


@contextmanager
def _translate_errors(source: Path | str) -> Iterator[None]:
    """Convert I/O, YAML and validation errors to KioskError messages that name `source`."""
    try:
        yield
    except OSError as error:
        raise KioskError(f"cannot read {source}: {error.strerror}") from error
    except yaml.reader.ReaderError as error:
        raise KioskError(
            f"{source} has a character that is not UTF-8 text, at position {error.position}; "
            "correct it, or save it as UTF-8"
        ) from error
    except yaml.YAMLError as error:
        error_message = " ".join(str(error).split())
        raise KioskError(f"{source} is not valid YAML: {error_message}; correct it") from error
    except ValidationError as error:
        error_message = "; ".join(
            f"{'.'.join(map(str, details['loc'])) or 'the file'}: "
            + (
                "no such key" if details["type"] == "extra_forbidden" else details["msg"]
            ).removeprefix("Value error, ")
            for details in error.errors()
        )
        raise KioskError(f"{source}: {error_message}; correct or remove it") from error
