"""The local database's connection, schema migrations and key-value metadata.

It uses `sqlite3` directly, so that a kiosk can start selling before SQLAlchemy is imported.
"""

import sqlite3
import threading
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

from kiosk.storage.database_file import DatabaseFile
from kiosk.storage.sqlite_files import (
    BUSY_TIMEOUT_S,
    create_private_file,
    decode_text,
    is_corrupt,
    is_corruption_error,
    is_intact_text,
)
from kiosk.util.errors import KioskError
from kiosk.util.file_lock import lock_directory
from kiosk.util.message import Message

LOCAL_DATABASE_FILE = "kiosk.db"
IMAGE_TABLES = ("crops", "vectors")
"""Most of the file, and too slow to check at every start."""

# Append only: `PRAGMA user_version` is the number of migrations applied to the file.
_MIGRATIONS = (
    """
    CREATE TABLE notes (name TEXT PRIMARY KEY, value TEXT NOT NULL);
    CREATE TABLE journal (
        sequence INTEGER PRIMARY KEY,
        id TEXT NOT NULL UNIQUE,
        day TEXT NOT NULL,
        total INTEGER NOT NULL,
        record TEXT NOT NULL
    );
    CREATE INDEX journal_day ON journal (day, total);
    CREATE TABLE examples (
        id TEXT PRIMARY KEY,
        plu TEXT NOT NULL,
        origin TEXT NOT NULL,
        approval TEXT NOT NULL,
        taught_at TEXT NOT NULL,
        sale_id TEXT,
        shared INTEGER NOT NULL
    );
    CREATE INDEX examples_to_share ON examples (shared) WHERE NOT shared;
    CREATE TABLE crops (
        id TEXT PRIMARY KEY REFERENCES examples ON DELETE CASCADE,
        jpeg BLOB NOT NULL
    );
    CREATE TABLE vectors (
        id TEXT NOT NULL REFERENCES crops ON DELETE CASCADE,
        model TEXT NOT NULL,
        vector BLOB NOT NULL,
        PRIMARY KEY (id, model)
    );
    INSERT INTO notes VALUES ('examples_revision', '0');
    """,
    # Each index repeats its expressions from the view, so that queries of the view can use it.
    """
    CREATE VIEW journal_fields AS SELECT sequence, id, day, record,
        CASE WHEN json_valid(record) THEN CAST(json_extract(record, '$.kiosk') AS TEXT) END
            AS kiosk,
        CASE WHEN json_valid(record) THEN CAST(json_extract(record, '$.sequence') AS INTEGER) END
            AS kiosk_sequence,
        CASE WHEN json_valid(record) THEN json_extract(record, '$.corrects') END AS corrects,
        CASE WHEN json_valid(record) THEN json_extract(record, '$.boot_id') END AS boot_id
    FROM journal;
    CREATE INDEX journal_origin ON journal (
        CASE WHEN json_valid(record) THEN CAST(json_extract(record, '$.kiosk') AS TEXT) END,
        CASE WHEN json_valid(record) THEN CAST(json_extract(record, '$.sequence') AS INTEGER) END,
        id
    );
    CREATE INDEX journal_corrects
        ON journal (CASE WHEN json_valid(record) THEN json_extract(record, '$.corrects') END)
        WHERE CASE WHEN json_valid(record) THEN json_extract(record, '$.corrects') END IS NOT NULL;
    CREATE INDEX journal_boot
        ON journal (CASE WHEN json_valid(record) THEN json_extract(record, '$.boot_id') END)
        WHERE CASE WHEN json_valid(record) THEN json_extract(record, '$.boot_id') END IS NOT NULL;
    """,
    "ALTER TABLE examples ADD COLUMN product TEXT;",
    "ALTER TABLE vectors ADD COLUMN checksum INTEGER;",
    """
    CREATE VIEW journal_orders AS SELECT sequence, day, total, record,
        CASE WHEN json_valid(record) THEN json_extract(record, '$.order_code') END AS order_code,
        CASE WHEN json_valid(record) THEN json_extract(record, '$.status') END AS status,
        CASE WHEN json_valid(record) THEN json_extract(record, '$.sold_at') END AS sold_at
    FROM journal;
    CREATE INDEX journal_order
        ON journal (CASE WHEN json_valid(record) THEN json_extract(record, '$.order_code') END);
    CREATE INDEX journal_void
        ON journal (CASE WHEN json_valid(record) THEN json_extract(record, '$.sold_at') END)
        WHERE total < 0;
    """,
)


class LocalDatabase:
    """One SQLite connection, shared between threads under a lock. Commits are durable.

    The constructor creates or migrates LOCAL_DATABASE_FILE in `data_directory`. SQLite errors are
    raised as KioskError.
    """

    def __init__(self, data_directory: Path) -> None:
        self.path = data_directory / LOCAL_DATABASE_FILE
        self._lock = threading.RLock()
        self._file = DatabaseFile(self.path)
        with lock_directory(data_directory), self._translate_errors(), ExitStack() as on_error:
            on_error.callback(self._file.release_lock)
            if not self._file.acquire_lock() or is_corrupt(self.path, ("journal", *IMAGE_TABLES)):
                raise self._build_damage_error()
            create_private_file(self.path)
            self._connection = sqlite3.connect(
                self.path, timeout=BUSY_TIMEOUT_S, isolation_level=None, check_same_thread=False
            )
            on_error.callback(self._connection.close)
            self._connection.text_factory = decode_text
            self._initialize_schema()
            self._file.purge_wal(self._connection, has_erased=False)
            on_error.pop_all()

    @contextmanager
    def connect(self) -> Iterator[sqlite3.Cursor]:
        """Yield a cursor in autocommit mode, holding the connection's lock."""
        with self._lock, self._translate_errors():
            with closing(self._connection.cursor()) as cursor:
                yield cursor
            self.purge_wal(has_erased=False)

    def purge_wal(self, has_erased: bool) -> None:
        """See `DatabaseFile.purge_wal`."""
        with self._lock:
            self._file.purge_wal(self._connection, has_erased)

    @contextmanager
    def begin_transaction(self) -> Iterator[sqlite3.Cursor]:
        """Yield a cursor in a write transaction that commits on exit or rolls back on error."""
        with self.connect() as cursor, self._connection:
            cursor.execute("BEGIN IMMEDIATE")
            yield cursor

    def get_metadata(self, name: str) -> str | None:
        """See `read_metadata`."""
        with self.connect() as cursor:
            return read_metadata(cursor.connection, name)

    def set_metadata(self, **values: str) -> None:
        checksums = {_get_checksum_name(name): _compute_checksum(values[name]) for name in values}
        with self.begin_transaction() as cursor:
            cursor.executemany("REPLACE INTO notes VALUES (?, ?)", (values | checksums).items())

    def close(self) -> None:
        with self._lock:
            self._connection.close()
            self._file.release_lock()

    def _initialize_schema(self) -> None:
        (file_version,) = self._connection.execute("PRAGMA user_version").fetchone()
        if file_version > len(_MIGRATIONS):
            raise KioskError(
                Message(
                    "{path} was written by a newer release (schema version {file_version}, "
                    "expected at most {migrations}); upgrade this kiosk"
                ).format(path=self.path, file_version=file_version, migrations=len(_MIGRATIONS))
            )
        self._connection.executescript(
            "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL;"
            "PRAGMA foreign_keys = ON; PRAGMA secure_delete = ON; PRAGMA cell_size_check = ON;"
        )
        for version, script in enumerate(_MIGRATIONS[file_version:], start=file_version + 1):
            self._connection.executescript(
                f"BEGIN IMMEDIATE; {script} PRAGMA user_version = {version}; COMMIT;"
            )

    @contextmanager
    def _translate_errors(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.Error, UnicodeDecodeError) as error:
            if is_corruption_error(error):
                self._file.mark_damaged()
                raise self._build_damage_error() from error
            raise KioskError(
                Message(
                    "cannot use {path}: {error}; check that the disk is writable and has free space"
                ).format(path=self.path, error=error)
            ) from error

    def _build_damage_error(self) -> KioskError:
        return KioskError(
            Message(
                "{path} is damaged; to rebuild it, restart the kiosk, or stop it and run `kiosk "
                "db repair`"
            ).format(path=self.path)
        )


def read_metadata(connection: sqlite3.Connection, name: str) -> str | None:
    """Return None if `name` is unset or its value is damaged: all metadata can be rebuilt."""
    checksum_name = _get_checksum_name(name)
    query = "SELECT name, value FROM notes WHERE name IN (?, ?)"
    values = dict(connection.execute(query, (name, checksum_name)))
    value = values.get(name)
    if not isinstance(value, str) or not is_intact_text(value):
        return None
    # The first release wrote no checksums.
    return value if values.get(checksum_name) in (None, _compute_checksum(value)) else None


def _get_checksum_name(name: str) -> str:
    return f"{name}.crc32"


def _compute_checksum(value: str) -> str:
    return str(zlib.crc32(value.encode()))
