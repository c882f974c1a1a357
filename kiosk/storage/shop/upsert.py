"""An upsert for both MySQL and SQLite, whose syntax for it differs."""

from collections.abc import Mapping, Sequence
from typing import Any

from sqlalchemy import Connection, Table


def upsert_rows(
    connection: Connection,
    table: Table,
    rows: Sequence[Mapping[str, Any]],
    *,
    replace_columns: Sequence[str] = (),
    increment_columns: Sequence[str] = (),
) -> None:
    """Insert `rows`. On a key conflict, set `replace_columns` and add to `increment_columns`."""
    if not rows:
        return

    def build_assignments(new_row: Any) -> dict[str, Any]:
        increments = {column: table.c[column] + new_row[column] for column in increment_columns}
        return {column: new_row[column] for column in replace_columns} | increments

    if connection.dialect.name == "sqlite":
        from sqlalchemy.dialects import sqlite

        sqlite_insert = sqlite.insert(table)
        assignments = build_assignments(sqlite_insert.excluded)
        connection.execute(sqlite_insert.on_conflict_do_update(set_=assignments), rows)
    else:
        from sqlalchemy.dialects import mysql

        mysql_insert = mysql.insert(table)
        assignments = build_assignments(mysql_insert.inserted)
        connection.execute(mysql_insert.on_duplicate_key_update(assignments), rows)
