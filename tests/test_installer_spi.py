"""The installer's `configure_spi`, with a mock raspi-config that stores the setting in a file."""

import subprocess
import sys
from pathlib import Path

import pytest

LAYOUT_PATH = Path(__file__).parents[1] / "deploy/layout.sh"
SCRIPT = """
set -euo pipefail
source "$1"
raspi-config() { if [[ $2 == get_spi ]]; then cat spi; else echo "$3" >spi; fi; }
configure_spi "$2"
"""
ENABLED, DISABLED = "0\n", "1\n"


@pytest.mark.parametrize(
    ("settings_text", "initial_state", "expected_state"),
    [
        pytest.param(None, DISABLED, ENABLED, id="new install"),
        pytest.param("scale: {units: kg}", DISABLED, DISABLED, id="upgrade"),
        pytest.param("scale: {units: kg}", ENABLED, DISABLED, id="old backup on a new card"),
        pytest.param("scale: {dout_pin: 5, sck_pin: 6}", ENABLED, ENABLED, id="other pins"),
    ],
)
def test_spi_follows_driver(data_directory, tmp_path, settings_text, initial_state, expected_state):
    if settings_text:
        (data_directory / "settings.yaml").write_text(settings_text)
    (tmp_path / "spi").write_text(initial_state)
    subprocess.run(
        ["bash", "-c", SCRIPT, "test", LAYOUT_PATH, sys.executable], cwd=tmp_path, check=True
    )
    assert (tmp_path / "spi").read_text() == expected_state
