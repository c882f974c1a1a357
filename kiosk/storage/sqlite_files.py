"""File-level operations on SQLite databases: online backup and integrity checks."""

import sqlite3
from collections.abc import Collection
from contextlib import closing
from pathlib import Path

from kiosk.util.errors import KioskError
from kiosk.util.message import Message

BUSY_TIMEOUT_S = 10
REPAIR_HINT = Message("stop the kiosk and `kiosk serve`, then run `kiosk db repair`").format()

_CORRUPTION_ERROR_CODES = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)


def create_private_file(path: Path) -> None:
    """Create `path` with mode 0600 if it is missing; its WAL and SHM files inherit that mode."""
    if not path.exists():
        path.touch(mode=0o600)


def connect_read_only(path: Path) -> closing[sqlite3.Connection]:
    connection = sqlite3.connect(_build_read_only_uri(path), uri=True, timeout=BUSY_TIMEOUT_S)
    connection.text_factory = decode_text
    return closing(connection)


def _build_read_only_uri(path: Path) -> str:
    return f"{path.resolve().as_uri()}?mode=ro"


def decode_text(content: bytes) -> str:
    """A `text_factory` with which one damaged value does not fail the whole query."""
    return content.decode(errors="replace")


def is_intact_text(text: str) -> bool:
    """Return False if `text`, from `decode_text`, has zeroed or undecodable bytes."""
    return "\0" not in text and "\ufffd" not in text


def list_tables(connection: sqlite3.Connection) -> list[str]:
    query = "SELECT name FROM sqlite_schema WHERE type = 'table' AND name NOT LIKE 'sqlite%'"
    return [name for (name,) in connection.execute(query)]


def copy_database(
    source_path: Path, target_path: Path, emptied_tables: Collection[str] = ()
) -> None:
    """Write a consistent snapshot of `source_path` to `target_path` without blocking writers.

    The rows of `emptied_tables` are never written to the target. Raises KioskError if the copy
    fails or is corrupt.
    """
    target_path.touch(mode=0o600)
    try:
        with closing(sqlite3.connect(target_path, timeout=BUSY_TIMEOUT_S, uri=True)) as target:
            if emptied_tables:
                _copy_tables(source_path, target, emptied_tables)
            else:
                with connect_read_only(source_path) as source:
                    source.backup(target)
    except sqlite3.Error as error:
        raise KioskError(
            f"cannot copy {source_path}: {error}; check the free disk space"
        ) from error
    if is_corrupt(target_path):
        raise KioskError(f"the copy of {source_path} is damaged; try another drive")


def _copy_tables(
    source_path: Path, target: sqlite3.Connection, emptied_tables: Collection[str]
) -> None:
    target.execute("ATTACH ? AS source", (_build_read_only_uri(source_path),))
    with target:
        target.execute("BEGIN")
        # Indexes and triggers come after the rows, so that no trigger fires.
        schema = target.execute(
            "SELECT type, name, sql FROM source.sqlite_schema"
            " WHERE name NOT LIKE 'sqlite%' ORDER BY type != 'table', rowid"
        ).fetchall()
        for object_type, name, statement in schema:
            target.execute(statement)
            if object_type == "table" and name not in emptied_tables:
                identifier = quote_identifier(name)
                target.execute(f"INSERT INTO main.{identifier} SELECT * FROM source.{identifier}")


def quote_identifier(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def is_corruption_error(error: BaseException | None) -> bool:
    # `sqlite3` cannot decode an error message that quotes a damaged schema.
    error_code = getattr(error, "sqlite_errorcode", None) or 0
    return isinstance(error, UnicodeDecodeError) or error_code & 0xFF in _CORRUPTION_ERROR_CODES


def is_corrupt(
    path: Path, skipped_tables: Collection[str] = (), check_indexes: bool = False
) -> bool:
    """Check the structure of all but `skipped_tables`. False if the file cannot be opened.

    `check_indexes` also compares each index with its table, which is several times slower.
    """
    try:
        with connect_read_only(path) as connection:
            tables = set(list_tables(connection)) - set(skipped_tables)
            return not passes_check(connection, tables if skipped_tables else None, check_indexes)
    except (sqlite3.Error, UnicodeDecodeError) as error:
        return is_corruption_error(error)


def passes_check(
    connection: sqlite3.Connection, tables: Collection[str] | None, check_indexes: bool = True
) -> bool:
    """Check `tables`, or with None the whole file. Raises only errors other than damage."""
    pragma = "PRAGMA integrity_check" if check_indexes else "PRAGMA quick_check"
    arguments = [""] if tables is None else [f"({quote_identifier(name)})" for name in tables]
    try:
        # A violated CHECK constraint is a fault of one row, which a merchant's SQL can cause.
        return all(
            message == "ok" or message.startswith("CHECK constraint failed")
            for argument in arguments
            for (message,) in connection.execute(pragma + argument).fetchall()
        )
    except (sqlite3.Error, UnicodeDecodeError) as error:
        if is_corruption_error(error):
            return False
        raise
