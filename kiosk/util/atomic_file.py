"""Atomic, durable replacement of files and symbolic links."""

import errno
import os
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from kiosk.util.errors import KioskError

TEMPORARY_PREFIX = ".kiosk-unfinished"


def prepare_temporary_prefix(directory: Path) -> str:
    """Return the name prefix for this process's temporary files in `directory`.

    Temporary files of processes that no longer exist are deleted first.
    """
    for path in directory.glob(f"{TEMPORARY_PREFIX}-*"):
        # Skip a path that belongs to another user, or whose name holds no valid PID.
        with suppress(OSError, ValueError, OverflowError):
            if _is_process_running(int(path.name.split("-")[2])):
                continue
            if path.is_dir() and not path.is_symlink():
                shutil.rmtree(path)
            else:
                path.unlink()
    return f"{TEMPORARY_PREFIX}-{os.getpid()}-"


@contextmanager
def create_staging_directory(parent_directory: Path) -> Iterator[Path]:
    """Yield a private temporary directory. After a crash, a later process deletes it."""
    prefix = prepare_temporary_prefix(parent_directory)
    with tempfile.TemporaryDirectory(dir=parent_directory, prefix=prefix) as directory:
        yield Path(directory)


def _is_process_running(pid: int) -> bool:
    try:
        os.kill(pid, 0)
    except ProcessLookupError:
        return False
    return True


def check_output_path(path: Path) -> None:
    """Raise KioskError unless `path` names a file in an existing directory."""
    hint = "name a file in an existing directory"
    if not path.parent.is_dir():
        raise KioskError(f"directory {path.parent} does not exist; {hint}")
    if path.is_dir():
        raise KioskError(f"{path} is a directory; {hint}")


def save_atomically(path: Path, content: bytes | Iterable[bytes]) -> None:
    """Write `content` to `path` with mode 0600.

    After a power failure `path` holds either the old or the new content in full.
    Raises OSError if `path` exists and is not a regular file.
    """
    if path.exists() and not path.is_file():
        raise OSError(errno.EINVAL, "Not a regular file", str(path))
    path = path.resolve()
    prefix = prepare_temporary_prefix(path.parent)
    descriptor, temporary_name = tempfile.mkstemp(dir=path.parent, prefix=prefix)
    temporary_path = Path(temporary_name)
    try:
        with os.fdopen(descriptor, "wb") as file:
            file.writelines([content] if isinstance(content, bytes) else content)
            file.flush()
            os.fsync(file.fileno())
        temporary_path.replace(path)
    finally:
        temporary_path.unlink(missing_ok=True)
    fsync_path(path.parent)


def link_atomically(link: Path, target: Path) -> None:
    """Point the symbolic link `link` at `target`, which is relative to the link's directory.

    The caller must already have flushed the files under `target` to disk.
    """
    fsync_path((link.parent / target).parent)
    temporary_link = link.with_name(prepare_temporary_prefix(link.parent) + link.name)
    temporary_link.symlink_to(target)
    temporary_link.replace(link)
    fsync_path(link.parent)


def fsync_path(path: Path) -> None:
    """Flush a file's content, or a directory's entries, to disk."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
