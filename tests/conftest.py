import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import settings

os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

pytest_plugins = ["tests.support.mariadb"]


@pytest.fixture(autouse=True)
def data_directory(tmp_path, monkeypatch):
    """An empty data directory, set as KIOSK_HOME to isolate tests from the developer's data."""
    directory = tmp_path / "home"
    directory.mkdir()
    monkeypatch.setenv("KIOSK_HOME", str(directory))
    return directory


@pytest.fixture(scope="session")
def dataset_directory():
    """The KIOSK_DATA directory, which contains `train/` and `test/`. Skips the test if unset."""
    if not os.environ.get("KIOSK_DATA"):
        pytest.skip("KIOSK_DATA is not set to a dataset directory")
    return Path(os.environ["KIOSK_DATA"])


class CliRunner:
    """Runs `python -m kiosk` in a subprocess."""

    def __call__(self, *arguments, input=None):
        command = [sys.executable, "-m", "kiosk", *map(str, arguments)]
        return subprocess.run(command, input=input, capture_output=True, text=True)

    def run_json(self, *arguments):
        """Run with `--json`, assert exit status 0 and return the parsed lines of stdout."""
        result = self(*arguments, "--json")
        assert result.returncode == 0, result.stderr
        return [json.loads(line) for line in result.stdout.splitlines()]

    def run_expecting_error(self, *arguments):
        """Assert a non-zero exit status without a traceback, and return stderr."""
        result = self(*arguments)
        assert result.returncode != 0
        assert "Traceback" not in result.stderr
        return result.stderr


@pytest.fixture
def kiosk():
    return CliRunner()
