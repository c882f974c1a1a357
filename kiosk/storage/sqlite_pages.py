"""Reading every record of a damaged SQLite file, including those that no root page leads to.

This is the method of the SQLite shell's `.recover`, which Debian 12 builds without the
`sqlite_dbpage` table that it needs. In a copy of the file, each leaf page in turn is made the root
of a table, so that SQLite itself decodes its records and follows their overflow pages.
"""

import secrets
import shutil
import sqlite3
import struct
from collections.abc import Iterator
from contextlib import closing, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO

from kiosk.storage.sqlite_files import decode_text
from kiosk.storage.sqlite_wal import PAGE_BYTES, get_wal_path, list_committed_frames

MAX_FIELD_COUNT = 40

_INTERIOR_TABLE_PAGE, _LEAF_TABLE_PAGE = 0x05, 0x0D
# Page type, cell count, and for an interior page its rightmost child.
_PAGE_HEADER = struct.Struct(">B2xH3xI")
_PAGE_COUNT_FIELD = slice(28, 32)


@dataclass(frozen=True, slots=True)
class Record:
    table: str | None
    """None if the schema or the page's parent is lost."""
    rowid: int
    fields: tuple[Any, ...]


def read_records(damaged_path: Path, staging_directory: Path) -> Iterator[Record]:
    """Yield every leaf page's records, those of unknown tables first. The file is only read."""
    image_path = staging_directory / "image"
    _write_image(damaged_path, image_path)
    root_pages = _read_root_pages(image_path)
    with image_path.open("r+b") as image:
        tables_by_page = {
            page_number: table
            for table, root_page in root_pages.items()
            for page_number in _list_tree_pages(image, root_page)
        }
        cell_counts = {}
        for page_number in range(2, image_path.stat().st_size // PAGE_BYTES + 1):
            page_type, cell_count, _ = _PAGE_HEADER.unpack_from(_read_page(image, page_number))
            if page_type == _LEAF_TABLE_PAGE:
                cell_counts[page_number] = cell_count
        absent_value = secrets.token_bytes(16)
        image.seek(0)
        image.write(_build_schema_page(absent_value))
    with closing(sqlite3.connect(image_path, isolation_level=None)) as connection:
        connection.text_factory = decode_text
        for page_number in sorted(cell_counts, key=tables_by_page.__contains__):
            for rowid, *values in _read_leaf(connection, page_number, cell_counts[page_number]):
                fields = tuple(value for value in values if value != absent_value)
                yield Record(tables_by_page.get(page_number), rowid, fields)
    image_path.unlink()


def _write_image(damaged_path: Path, image_path: Path) -> None:
    """Copy the database, applying each valid WAL frame, even one that follows a damaged frame."""
    image_path.touch()
    if damaged_path.exists():
        shutil.copyfile(damaged_path, image_path)
    if frames := list_committed_frames(damaged_path):
        max_page_number = image_path.stat().st_size // PAGE_BYTES + 2 * len(frames)
        with get_wal_path(damaged_path).open("rb") as wal, image_path.open("r+b") as image:
            for frame in frames:
                if frame.is_valid and frame.page_number <= max_page_number:
                    wal.seek(frame.offset)
                    image.seek((frame.page_number - 1) * PAGE_BYTES)
                    image.write(wal.read(PAGE_BYTES))


def _read_root_pages(image_path: Path) -> dict[str, int]:
    """Return the root page number of each table; none if the schema is damaged."""
    uri = f"{image_path.resolve().as_uri()}?immutable=1"
    with suppress(sqlite3.Error, ValueError), closing(sqlite3.connect(uri, uri=True)) as connection:
        query = "SELECT name, rootpage FROM sqlite_schema WHERE type = 'table'"
        return dict(connection.execute(query))
    return {}


def _read_page(image: BinaryIO, page_number: int) -> bytes:
    image.seek(max(page_number - 1, 0) * PAGE_BYTES)
    return image.read(PAGE_BYTES).ljust(PAGE_BYTES, b"\0")


def _list_tree_pages(image: BinaryIO, root_page: int) -> set[int]:
    page_numbers, pending_pages = set(), [root_page]
    while pending_pages:
        if (page_number := pending_pages.pop()) in page_numbers:
            continue
        page_numbers.add(page_number)
        page = _read_page(image, page_number)
        page_type, cell_count, last_child = _PAGE_HEADER.unpack_from(page)
        if page_type == _INTERIOR_TABLE_PAGE:
            with suppress(struct.error):
                offsets = struct.unpack_from(f">{cell_count}H", page, _PAGE_HEADER.size)
                pending_pages += [last_child, *(int.from_bytes(page[i : i + 4]) for i in offsets)]
    return page_numbers


def _build_schema_page(absent_value: bytes) -> bytes:
    """Return a first page with one untyped table, whose missing fields are `absent_value`."""
    columns = (f"c{index} DEFAULT x'{absent_value.hex()}'" for index in range(MAX_FIELD_COUNT))
    with closing(sqlite3.connect(":memory:")) as connection:
        connection.execute(f"PRAGMA page_size = {PAGE_BYTES}")
        connection.execute(f"CREATE TABLE leaf ({', '.join(columns)})")
        page = bytearray(connection.serialize()[:PAGE_BYTES])
    page[_PAGE_COUNT_FIELD] = bytes(4)  # SQLite then takes the count from the file's size.
    return bytes(page)


def _read_leaf(connection: sqlite3.Connection, page_number: int, cell_count: int) -> list[Any]:
    connection.executescript(
        "PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; PRAGMA writable_schema = ON;"
        f"UPDATE sqlite_schema SET rootpage = {page_number}; PRAGMA writable_schema = RESET"
    )
    with suppress(sqlite3.DatabaseError):
        return connection.execute("SELECT rowid, * FROM leaf").fetchall()
    # A damaged cell ends a scan, so each is read alone.
    rows: list[Any] = []
    for index in range(min(cell_count, PAGE_BYTES)):
        with suppress(sqlite3.DatabaseError):
            rows += connection.execute("SELECT rowid, * FROM leaf LIMIT 1 OFFSET ?", (index,))
    return rows
