import os
import subprocess
import sys
import venv
from pathlib import Path

import pytest

PROJECT_DIRECTORY = Path(__file__).parents[1]


def run_command(*command, **options):
    result = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def assert_demo_runs(executable, working_directory, **extra_environment):
    environment = {
        name: value
        for name, value in os.environ.items()
        if name not in ("DISPLAY", "WAYLAND_DISPLAY")
    }
    output = run_command(
        executable, "demo", cwd=working_directory, env=environment | extra_environment
    )
    assert "Banana" in output
    assert (working_directory / "kiosk-demo.png").stat().st_size > 10_000


def test_wheel_runs_demo(tmp_path):
    build_arguments = ("-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path)
    run_command(sys.executable, *build_arguments, cwd=PROJECT_DIRECTORY)
    [wheel_path], site_directory = tmp_path.glob("*.whl"), tmp_path / "site"
    run_command(
        sys.executable, "-m", "pip", "install", "--no-deps", "--target", site_directory, wheel_path
    )

    assert_demo_runs(site_directory / "bin/kiosk", tmp_path, PYTHONPATH=str(site_directory))

    assert (site_directory / "kiosk/data/sql/schema.sql").exists()


@pytest.mark.soak
def test_git_install_runs_demo(tmp_path):
    venv.create(tmp_path / "venv", with_pip=True)
    run_command(tmp_path / "venv/bin/pip", "install", f"git+{PROJECT_DIRECTORY.as_uri()}")

    assert_demo_runs(tmp_path / "venv/bin/kiosk", tmp_path)
