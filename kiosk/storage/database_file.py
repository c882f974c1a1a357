"""A live SQLite file: who has it open, whether it is damaged, and its atomic replacement."""

import fcntl
import io
import os
import sqlite3
import tempfile
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from datetime import datetime
from pathlib import Path

from filelock import lock_descriptor

from kiosk.storage.sqlite_files import BUSY_TIMEOUT_S, is_corrupt
from kiosk.storage.sqlite_wal import get_wal_path, has_lost_commits
from kiosk.util.atomic_file import create_staging_directory, fsync_path
from kiosk.util.errors import KioskError
from kiosk.util.file_lock import lock_directory


class DatabaseFile:
    """Every user of the database holds a shared lock, from `acquire_lock` until `release_lock`.

    `acquire_lock`, `begin_rebuild` and `finish_rebuild` require the lock on the file's directory.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        self._lock_file: io.FileIO | None = None
        self._replacement_path = self.get_sidecar_path("rebuilt")
        self._damage_marker_path = self.get_sidecar_path("damaged")
        self._erasure_marker_path = self.get_sidecar_path("erased")

    @property
    def is_empty(self) -> bool:
        return not self.path.exists() or not self.path.stat().st_size

    def get_sidecar_path(self, suffix: str) -> Path:
        return self.path.with_name(f".{self.path.name}.{suffix}")

    def acquire_lock(self) -> bool:
        """Take the shared lock; return False instead if opening the file would discard data."""
        if self._lock_file:
            return True
        if self._has_data_at_risk():
            return False
        with self._try_exclusive_lock() as is_only_user:
            if is_only_user and get_wal_path(self.path).exists():
                # A crash may have left erased pages, or the frames of an interrupted commit.
                self._touch_marker(self._erasure_marker_path)
        self._lock_file = self._open_lock_file()
        fcntl.flock(self._lock_file, fcntl.LOCK_SH)
        return True

    def release_lock(self) -> None:
        lock_file, self._lock_file = self._lock_file, None
        if lock_file:
            lock_file.close()

    def is_damaged(self, skipped_tables: Collection[str] = (), check_indexes: bool = True) -> bool:
        """Check the WAL and the file. The parameters are those of `is_corrupt`."""
        with lock_directory(self.path.parent):
            if self._damage_marker_path.exists() or self._has_data_at_risk():
                return True
        return is_corrupt(self.path, skipped_tables, check_indexes)

    def mark_damaged(self) -> None:
        """Make `is_damaged` return True, whichever tables it skips, until it is rebuilt."""
        self._touch_marker(self._damage_marker_path)

    def purge_wal(self, connection: sqlite3.Connection, has_erased: bool) -> None:
        """Empty the WAL if it may hold old versions of pages whose content has been erased.

        This never waits. If another connection is using the WAL, a marker makes the next call,
        from any process, try again. `connection` must have no open transaction.
        """
        if not has_erased and not self._erasure_marker_path.exists():
            return
        is_busy = True
        with suppress(sqlite3.Error, OSError):
            self._erasure_marker_path.unlink(missing_ok=True)
            connection.execute("PRAGMA busy_timeout = 0")
            try:
                is_busy, _, _ = connection.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()
            finally:
                connection.execute(f"PRAGMA busy_timeout = {BUSY_TIMEOUT_S * 1000}")
        if is_busy:
            self._touch_marker(self._erasure_marker_path)

    def finish_rebuild(self) -> None:
        """Install a complete replacement, if there is one. It survives an interrupted rebuild."""
        if self._replacement_path.exists():
            for suffix in ("-wal", "-shm"):
                Path(f"{self.path}{suffix}").unlink(missing_ok=True)
            self._damage_marker_path.unlink(missing_ok=True)
            fsync_path(self.path.parent)
            self._replacement_path.replace(self.path)
            fsync_path(self.path.parent)

    @contextmanager
    def begin_rebuild(self) -> Iterator[tuple[Path, Path]]:
        """Yield a staging directory, and the path at which the damaged file will be kept.

        The caller writes a database of the same name in that directory, which replaces the file on
        exit. After an error nothing has changed. Raises KioskError if the file has another user.
        """
        directory = self.path.parent
        with self._try_exclusive_lock() as is_only_user:
            if not is_only_user:
                raise KioskError(
                    f"{self.path} is damaged and still open; stop the kiosk and `kiosk serve` first"
                )
            prefix = f"damaged-{datetime.now().astimezone():%Y%m%d}-"
            quarantine_directory = Path(tempfile.mkdtemp(dir=directory, prefix=prefix))
            try:
                with create_staging_directory(directory) as staging_directory:
                    yield staging_directory, quarantine_directory / self.path.name
                    for path in filter(Path.exists, (self.path, get_wal_path(self.path))):
                        (quarantine_directory / path.name).hardlink_to(path)
                    fsync_path(quarantine_directory)
                    fsync_path(staging_directory / self.path.name)
                    (staging_directory / self.path.name).replace(self._replacement_path)
            except (OSError, sqlite3.Error) as error:
                raise KioskError(
                    f"cannot rebuild the damaged {self.path}: {error}; "
                    "free disk space of four times its size, then run `kiosk db repair`"
                ) from error
            finally:
                with suppress(OSError):
                    quarantine_directory.rmdir()  # Succeeds only if it is empty.
            self.finish_rebuild()

    def _has_data_at_risk(self) -> bool:
        if self._replacement_path.exists():
            return True
        # SQLite reads the WAL from the start only for the first user.
        if not get_wal_path(self.path).exists():
            return False
        with self._try_exclusive_lock() as is_only_user:
            return is_only_user and has_lost_commits(self.path)

    @contextmanager
    def _try_exclusive_lock(self) -> Iterator[bool]:
        with self._open_lock_file() as lock_file:
            yield lock_descriptor(lock_file.fileno(), blocking=False)

    def _open_lock_file(self) -> io.FileIO:
        # Not the database itself: closing a descriptor of that releases SQLite's POSIX locks.
        flags = os.O_RDONLY | os.O_CREAT | os.O_NOFOLLOW
        lock_file = io.FileIO(os.open(self.get_sidecar_path("lock"), flags, 0o600))
        # A command run as root must not leave a file that the directory's owner cannot open.
        owner_id = self.path.parent.stat().st_uid
        if os.fstat(lock_file.fileno()).st_uid != owner_id:
            with suppress(OSError):
                os.fchown(lock_file.fileno(), owner_id, -1)
        return lock_file

    @staticmethod
    def _touch_marker(path: Path) -> None:
        with suppress(OSError):
            path.touch(mode=0o600)
