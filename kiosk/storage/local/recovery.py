"""Replacing a damaged local database with a new one that contains its intact rows."""

import json
import mmap
import re
import sqlite3
from collections.abc import Collection, Iterator
from contextlib import closing
from datetime import date
from pathlib import Path

from kiosk.storage.database_file import DatabaseFile
from kiosk.storage.local.database import LOCAL_DATABASE_FILE, LocalDatabase
from kiosk.storage.local.examples import ExampleStore
from kiosk.storage.local.journal import import_entries
from kiosk.storage.sqlite_salvage import SalvagedRow, insert_rows, salvage_rows
from kiosk.storage.sqlite_wal import PAGE_BYTES, get_wal_path, list_committed_frames
from kiosk.util.file_lock import lock_directory

# The journal writes a record as ASCII JSON that starts with its ID.
_RECORD_PATTERN = re.compile(rb'\{"id":"(?=([ -\x7f]{50,4000}))')
_CREATE_ENTRIES = """
    CREATE TABLE entries (id TEXT PRIMARY KEY, sequence, day, total, record, is_intact)"""


def recover_if_corrupt(data_directory: Path, skipped_tables: Collection[str] = ()) -> str | None:
    """Check all but `skipped_tables`, and rebuild the database if it is damaged.

    Indexes are compared with their tables only if none is skipped.
    Returns a message that describes the recovery, or None if none was needed. Raises KioskError if
    the database is damaged and another process has it open.
    """
    file = DatabaseFile(data_directory / LOCAL_DATABASE_FILE)
    with lock_directory(data_directory):
        file.finish_rebuild()
    if not file.is_damaged(skipped_tables, check_indexes=not skipped_tables):
        return None
    with (
        lock_directory(data_directory),
        file.begin_rebuild() as (staging_directory, quarantine_path),
        closing(LocalDatabase(staging_directory)) as database,
    ):
        record_count = _copy_intact_rows(file.path, database, staging_directory)
    return (
        f"{LOCAL_DATABASE_FILE} was damaged, and is kept as {quarantine_path}; "
        f"sales read from it: {record_count}."
    )


def _copy_intact_rows(damaged_path: Path, target: LocalDatabase, staging_directory: Path) -> int:
    """Return the number of intact journal records."""
    # Entries are merged and sorted on disk, because a journal can exceed the memory.
    with closing(sqlite3.connect(staging_directory / "entries")) as entries:
        entries.execute(_CREATE_ENTRIES)
        with target.connect() as cursor:
            cursor.execute("PRAGMA foreign_keys = OFF")
        with target.begin_transaction() as cursor:
            rows = salvage_rows(damaged_path, cursor.connection, staging_directory)
            insert_rows(cursor.connection, _divert_journal_rows(rows, entries), ["vectors"])
            cursor.execute("DELETE FROM crops WHERE id NOT IN (SELECT id FROM examples)")
            # The shop sends an approved example again, but only to a kiosk that lacks its row.
            cursor.execute(
                "DELETE FROM examples"
                " WHERE approval != 'withdrawn' AND id NOT IN (SELECT id FROM crops)"
            )
        for record_json in _scan_records(damaged_path):
            _add_intact_entry(entries, record_json)
        query = "SELECT id, day, total, record FROM entries ORDER BY sequence"
        import_entries(target, entries.execute(query))
        ExampleStore(target).reset_sync_state()
        return int(entries.execute("SELECT TOTAL(is_intact) FROM entries").fetchone()[0])


def _divert_journal_rows(
    rows: Iterator[SalvagedRow], entries: sqlite3.Connection
) -> Iterator[SalvagedRow]:
    """Add the journal's rows to `entries`, and yield the others."""
    for table, row in rows:
        if table != "journal":
            yield table, row
        elif not _add_intact_entry(entries, row["record"], row["sequence"]):
            # It is uploaded as a damaged record, which the merchant sees in the review queue.
            values = "(:id, :sequence, :day, :total, :record, 0)"
            entries.execute(f"INSERT OR IGNORE INTO entries VALUES {values}", row)


def _add_intact_entry(entries: sqlite3.Connection, text: str, sequence: int | None = None) -> bool:
    """Add the record that `text` starts with, unless it is present; return False if invalid."""
    try:
        record, length = json.JSONDecoder().raw_decode(text)
        day = date.fromisoformat(record["day"]).isoformat()
        values = (str(record["id"]), sequence or int(record["sequence"]), day)
        total = int(record.get("total", 0))
    except (ValueError, TypeError, KeyError):
        return False
    entries.execute("DELETE FROM entries WHERE id = ? AND NOT is_intact", values[:1])
    statement = "INSERT OR IGNORE INTO entries VALUES (?, ?, ?, ?, ?, 1)"
    entries.execute(statement, (*values, total, text[:length]))
    return True


def _scan_records(damaged_path: Path) -> Iterator[str]:
    """Yield the text at each start of a record, in the file and in its WAL's committed frames.

    SQLite reads no row of a page whose header is lost, although most of them are intact.
    """
    sizes_by_path = {damaged_path: damaged_path.stat().st_size if damaged_path.exists() else 0}
    if frames := list_committed_frames(damaged_path):
        sizes_by_path[get_wal_path(damaged_path)] = frames[-1].offset + PAGE_BYTES
    for path, size in sizes_by_path.items():
        if size:
            with (
                path.open("rb") as file,
                mmap.mmap(file.fileno(), size, prot=mmap.PROT_READ) as data,
            ):
                for match in _RECORD_PATTERN.finditer(data):
                    yield (match[0] + match[1]).decode()
