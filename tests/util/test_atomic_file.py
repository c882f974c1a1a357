import os
import subprocess
import sys

import pytest

from kiosk.util.atomic_file import prepare_temporary_prefix, save_atomically

KILLED_SAVE_SCRIPT = """
import os, pathlib, sys
from kiosk.util.atomic_file import save_atomically
save_atomically(pathlib.Path(sys.argv[1]), (os.kill(os.getpid(), 9) for _ in "x"))
"""


def test_save_deletes_only_temporary_files_of_dead_processes(data_directory):
    live_path = data_directory / f"{prepare_temporary_prefix(data_directory)}backup"
    live_path.mkdir()
    subprocess.run([sys.executable, "-c", KILLED_SAVE_SCRIPT, data_directory / "zero.json"])
    assert len(list(data_directory.iterdir())) == 2

    save_atomically(data_directory / "other.json", b"{}")

    assert set(data_directory.iterdir()) == {live_path, data_directory / "other.json"}


def test_save_follows_symlink_and_rejects_special_file(data_directory):
    (data_directory / "link").symlink_to(data_directory / "file")
    save_atomically(data_directory / "link", b"new")
    assert (data_directory / "file").read_bytes() == b"new"

    os.mkfifo(data_directory / "pipe")
    with pytest.raises(OSError, match="regular file"):
        save_atomically(data_directory / "pipe", b"new")


def test_failed_export_keeps_previous_file(kiosk, data_directory):
    settings_text = "database: {url: 'mysql://nobody@127.0.0.1:1/shop'}"
    (data_directory / "settings.yaml").write_text(settings_text)
    (export_path := data_directory / "sales.csv").write_text("last week")
    assert "cannot use the database" in kiosk.run_expecting_error("report", "--csv", export_path)
    assert export_path.read_text() == "last week"
