"""Links each kind to the ImageNet-21k classes that the classifier's backbone was trained on."""

from functools import cache
from pathlib import Path

from pydantic import RootModel

from kiosk.config.settings import read_yaml


@cache
def load_synsets_by_kind() -> dict[str, tuple[str, ...]]:
    path = Path(__file__).with_suffix(".yaml")
    return read_yaml(path, RootModel[dict[str, tuple[str, ...]]]).root
