import subprocess
import sys

from kiosk import __version__
from kiosk.cli.main import COMMANDS

SLOW_IMPORTS = {
    *("numpy", "cv2", "onnxruntime", "PySide6"),
    *("sqlalchemy", "pydantic", "torch", "fastapi"),
}


def test_help_lists_commands(kiosk):
    assert set(COMMANDS) <= set(kiosk("--help").stdout.split())


def test_version_option_prints_version(kiosk):
    assert kiosk("--version").stdout == f"kiosk {__version__}\n"


def test_build_app_defers_slow_imports():
    script = "import sys; from kiosk.cli.main import build_app; build_app([]); print(*sys.modules)"

    module_names = subprocess.check_output([sys.executable, "-c", script], text=True).split()

    assert not SLOW_IMPORTS & set(module_names)
