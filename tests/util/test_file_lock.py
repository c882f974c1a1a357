import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from kiosk.util.file_lock import FileLock, lock_directory, lock_file

HOLD_LOCK_SCRIPT = """
import pathlib, sys
from kiosk.util.file_lock import FileLock
print(FileLock(pathlib.Path(sys.argv[1])).acquire(), flush=True)
sys.stdin.read()
"""


def is_locked_externally(path):
    return subprocess.run(["flock", "--nonblock", path, "true"]).returncode != 0


def test_file_lock_is_exclusive_until_released_from_any_thread(tmp_path):
    first_lock, second_lock = FileLock(tmp_path / "lock"), FileLock(tmp_path / "lock")
    assert first_lock.acquire() and first_lock.acquire()
    assert not second_lock.acquire(timeout_s=0.05) and not second_lock.is_locked

    with ThreadPoolExecutor() as pool:
        pool.submit(first_lock.release)
        assert second_lock.acquire(timeout_s=10)
    second_lock.release()


def test_file_lock_is_released_when_holder_is_killed(tmp_path):
    lock = FileLock(tmp_path / "lock")
    command = [sys.executable, "-c", HOLD_LOCK_SCRIPT, tmp_path / "lock"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        assert process.stdout.readline() == b"True\n"
        assert not lock.acquire()
        process.kill()
    assert lock.acquire()
    lock.release()


def test_file_lock_raises_for_missing_directory(tmp_path):
    with pytest.raises(FileNotFoundError):
        FileLock(tmp_path / "missing/lock").acquire()


def test_lock_file_holds_lock_within_context(tmp_path):
    with lock_file(tmp_path / "lock"):
        assert is_locked_externally(tmp_path / "lock")
    assert not is_locked_externally(tmp_path / "lock")


def test_lock_directory_creates_no_file(data_directory):
    with lock_directory(data_directory):
        assert is_locked_externally(data_directory)
        assert not list(data_directory.iterdir())
    assert not is_locked_externally(data_directory)
