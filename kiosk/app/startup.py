"""Preconditions on the data directory: exclusive use, and a writable disk."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from kiosk.util.errors import KioskError
from kiosk.util.file_lock import FileLock

INSTANCE_LOCK_FILE = ".kiosk.held"
MIN_FREE_BYTES = 10**6


@contextmanager
def hold_instance_lock(data_directory: Path) -> Iterator[None]:
    """Exclude other kiosks and restores from `data_directory`, or raise KioskError.

    The kernel releases the lock when the process exits, so a crash leaves no stale lock.
    """
    lock = FileLock(data_directory / INSTANCE_LOCK_FILE)
    try:
        is_acquired = lock.acquire()
    except OSError as error:
        raise KioskError(
            f"cannot write to {data_directory}: {error.strerror}; run `kiosk doctor disk`"
        ) from error
    if not is_acquired:
        raise KioskError(
            f"a kiosk or a restore is already running on {data_directory}; stop it first"
        )
    try:
        yield
    finally:
        lock.release()


def probe_disk_write(data_directory: Path) -> str | None:
    """Allocate and fsync a temporary file; return the OS error message, or None on success.

    Checking free space is insufficient: exhausted quotas and worn SD cards still report some.
    """
    try:
        with tempfile.TemporaryFile(dir=data_directory, buffering=0) as file:
            os.posix_fallocate(file.fileno(), 0, MIN_FREE_BYTES)
            file.write(bytes(4096))
            os.fsync(file.fileno())
    except OSError as error:
        return error.strerror
    return None
