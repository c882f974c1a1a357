"""Exclusive flock(2) locks, which the kernel releases when their process exits.

Paths are opened read-only and passed to `filelock` as descriptors. Unlike `filelock.FileLock`,
this also locks a directory, a file on a read-only file system, and a file that root created.
"""

import os
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path

from filelock import lock_descriptor

_POLL_INTERVAL_S = 0.02
_FILE_FLAGS = os.O_RDONLY | os.O_CREAT
_FILE_MODE = 0o644


class FileLock:
    """A lock on the file `path` that any thread may release. Acquisitions are not counted."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._descriptor: int | None = None

    @property
    def is_locked(self) -> bool:
        """Whether this instance holds the lock."""
        return self._descriptor is not None

    def acquire(self, timeout_s: float = 0) -> bool:
        """Wait up to `timeout_s` for the lock, and return whether this instance holds it.

        Raises OSError if the file cannot be opened or created.
        """
        if self.is_locked:
            return True
        deadline = time.monotonic() + timeout_s
        descriptor = os.open(self._path, _FILE_FLAGS, _FILE_MODE)
        try:
            while not lock_descriptor(descriptor, blocking=False):
                if time.monotonic() >= deadline:
                    return False
                time.sleep(_POLL_INTERVAL_S)
            self._descriptor = descriptor
            return True
        finally:
            if self._descriptor != descriptor:
                os.close(descriptor)

    def release(self) -> None:
        """Release the lock if this instance holds it."""
        descriptor, self._descriptor = self._descriptor, None
        if descriptor is not None:
            os.close(descriptor)


def lock_file(path: Path) -> AbstractContextManager[None]:
    """Hold a lock on `path`, creating the file if necessary. Blocks without a timeout."""
    return _lock_path(path, _FILE_FLAGS)


def lock_directory(directory: Path) -> AbstractContextManager[None]:
    """Hold a lock on `directory` itself, creating no file. Blocks without a timeout."""
    return _lock_path(directory, os.O_RDONLY)


@contextmanager
def _lock_path(path: Path, open_flags: int) -> Iterator[None]:
    descriptor = os.open(path, open_flags, _FILE_MODE)
    try:
        lock_descriptor(descriptor, poll_interval=_POLL_INTERVAL_S)
        yield
    finally:
        os.close(descriptor)
