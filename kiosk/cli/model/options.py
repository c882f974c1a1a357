"""Options and checks shared by the `kiosk model` commands."""

import os
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

import typer

from kiosk.util.errors import KioskError

DEFAULT_RUN_PATH = Path("runs/latest")
TRAINING_PACKAGES = ("torch", "torchvision", "timm", "onnx", "matplotlib")

ForceFlag = Annotated[
    bool, typer.Option("--anyway", help="Even if it cannot recognise all that the shop sells.")
]


def require_training_packages() -> None:
    """Raise `KioskError` unless the `train` extra is installed. Call it before importing torch."""
    if missing_packages := [name for name in TRAINING_PACKAGES if not find_spec(name)]:
        raise KioskError(
            f"this command needs {', '.join(missing_packages)}; "
            "in the project's directory, run `pip install '.[train]'`"
        )
    # Busy-waiting OpenMP threads are ten times slower when another process competes for a core.
    os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")
