"""Assigning the records of a damaged SQLite file to the tables of a new one.

Fields are matched to columns by position, so a migration may only append columns.
"""

import sqlite3
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any

from kiosk.storage.sqlite_files import is_intact_text, list_tables
from kiosk.storage.sqlite_pages import Record, read_records

SalvagedRow = tuple[str, dict[str, Any]]
"""A table name, and values by column name."""


@dataclass(frozen=True, slots=True)
class _Column:
    name: str
    declared_type: str
    is_required: bool
    has_default: bool
    is_rowid: bool

    def accepts_value(self, value: object) -> bool:
        """Return False for a value that cannot have been written to this column."""
        if value is None:
            return not self.is_required
        if isinstance(value, str) and not is_intact_text(value):
            return False
        if self.declared_type.startswith("DATETIME"):
            with suppress(ValueError):
                return isinstance(value, str) and bool(datetime.fromisoformat(value))
            return False
        for keyword, value_type in (("INT", int), ("CHAR", str), ("TEXT", str), ("BLOB", bytes)):
            if keyword in self.declared_type:
                return isinstance(value, value_type)
        return not isinstance(value, bytes)


def salvage_rows(
    damaged_path: Path,
    target: sqlite3.Connection,
    staging_directory: Path,
    is_plausible: Callable[[SalvagedRow], bool] = bool,
) -> Iterator[SalvagedRow]:
    """Yield the rows of `damaged_path` that fit a table of `target`. Neither is modified.

    `is_plausible` narrows the tables to which a row can belong, if the file no longer says.
    """
    schema = {table: _list_columns(target, table) for table in list_tables(target)}
    for record in read_records(damaged_path, staging_directory):
        tables = schema if record.table is None else schema.keys() & {record.table}
        matches = [
            (table, row)
            for table in tables
            if (row := _build_row(record, schema[table])) and is_plausible((table, row))
        ]
        # A record of an unknown table belongs to the narrowest that it fits, if there is only one.
        min_width = min((len(schema[table]) for table, _ in matches), default=0)
        matches = [(table, row) for table, row in matches if len(schema[table]) == min_width]
        if len(matches) == 1:
            yield matches[0]


def insert_rows(
    target: sqlite3.Connection, rows: Iterator[SalvagedRow], skipped_tables: Collection[str]
) -> None:
    """Insert `rows` without firing triggers, omitting those that violate a constraint."""
    query = "SELECT name, sql FROM sqlite_schema WHERE type = 'trigger'"
    triggers = target.execute(query).fetchall()
    for name, _ in triggers:
        target.execute(f'DROP TRIGGER "{name}"')
    for table, row in rows:
        if table not in skipped_tables:
            columns, parameters = '", "'.join(row), ", ".join("?" * len(row))
            statement = f'REPLACE INTO "{table}" ("{columns}") VALUES ({parameters})'
            with suppress(sqlite3.IntegrityError):
                target.execute(statement, tuple(row.values()))
    for _, statement in triggers:
        target.execute(statement)


def _list_columns(connection: sqlite3.Connection, table: str) -> list[_Column]:
    rows = connection.execute("SELECT * FROM pragma_table_info(?)", (table,)).fetchall()
    key_size = sum(bool(key_index) for *_, key_index in rows)
    return [
        _Column(
            name,
            declared_type.upper(),
            is_required=bool(is_not_null or key_index),
            has_default=default is not None,
            is_rowid=bool(key_index) and key_size == 1 and declared_type.upper() == "INTEGER",
        )
        for _, name, declared_type, is_not_null, default, key_index in rows
    ]


def _build_row(record: Record, columns: Sequence[_Column]) -> dict[str, Any] | None:
    """Return None if `record` does not fit `columns`. It lacks those added since it was written."""
    if len(record.fields) > len(columns) or any(
        column.is_required and not column.has_default for column in columns[len(record.fields) :]
    ):
        return None
    row = {}
    for column, value in zip(columns, record.fields, strict=False):
        # A record stores NULL for the column that is an alias of the rowid.
        if not (value is None if column.is_rowid else column.accepts_value(value)):
            return None
        row[column.name] = record.rowid if column.is_rowid else value
    return row
