import shutil

import pytest

from tests.golden.support import V1_DIRECTORY, copy_inputs


@pytest.fixture(autouse=True)
def working_directory(tmp_path, monkeypatch):
    """The current directory, holding a copy of the input files that commands refer to."""
    copy_inputs(V1_DIRECTORY, directory := tmp_path / "work")
    monkeypatch.chdir(directory)
    return directory


@pytest.fixture
def released_directory(data_directory):
    """KIOSK_HOME, filled with a copy of the released data directory."""
    source = V1_DIRECTORY / "data_directory"
    return shutil.copytree(source, data_directory, symlinks=True, dirs_exist_ok=True)
