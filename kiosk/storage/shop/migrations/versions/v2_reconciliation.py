"""Add time corrections, shop settings, and the indexes for reconciling journals with `sales`.

Every step is idempotent: loading an older dump replaces `sales` but leaves the new tables.
"""

from alembic import op
from sqlalchemy import inspect

revision = "2"
down_revision = "1"

_MYSQL_SYNTAX = {
    "id": "VARCHAR(36) CHARACTER SET ascii COLLATE ascii_bin",
    "options": " ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_unicode_ci",
}
_SQLITE_SYNTAX = {"id": "TEXT", "options": ""}

_CREATE_SHOP_SETTINGS = """\
CREATE TABLE IF NOT EXISTS shop_settings (
  name VARCHAR(40) NOT NULL PRIMARY KEY,
  value VARCHAR(200)
){options}"""
_CREATE_TIME_CORRECTIONS = """\
CREATE TABLE IF NOT EXISTS time_corrections (
  id {id} NOT NULL PRIMARY KEY,
  kiosk {id} NOT NULL,
  sequence BIGINT NOT NULL,
  corrects {id} NOT NULL,
  uptime_ms BIGINT NOT NULL,
  sold_at DATETIME(6) NOT NULL,
  day DATE NOT NULL,
  hour SMALLINT NOT NULL{indexes}
){options}"""
_CORRECTION_INDEXES = {
    "time_corrections_origin": "kiosk, sequence, id",
    "time_corrections_sale": "corrects",
    "time_corrections_day": "day",
}
_ADD_DOUBT_COLUMN = "ALTER TABLE sales ADD COLUMN time_in_doubt BOOLEAN NOT NULL DEFAULT 0"
_SALES_INDEXES = {
    "sales_origin": "kiosk, sequence, id",
    "sales_voids": "voids",
    "sales_doubt": "time_in_doubt, day",
}


def upgrade() -> None:
    if op.get_context().dialect.name == "sqlite":
        _upgrade_sqlite()
    else:
        _upgrade_mysql()


def _upgrade_sqlite() -> None:
    op.execute(_CREATE_SHOP_SETTINGS.format_map(_SQLITE_SYNTAX))
    op.execute(_CREATE_TIME_CORRECTIONS.format(indexes="", **_SQLITE_SYNTAX))
    if not _has_doubt_column():
        op.execute(_ADD_DOUBT_COLUMN)
    for table, indexes in (("time_corrections", _CORRECTION_INDEXES), ("sales", _SALES_INDEXES)):
        for name, columns in indexes.items():
            op.execute(f"CREATE INDEX IF NOT EXISTS {name} ON {table} ({columns})")


def _upgrade_mysql() -> None:
    op.execute(_CREATE_SHOP_SETTINGS.format_map(_MYSQL_SYNTAX))
    indexes = _format_index_clauses("INDEX", _CORRECTION_INDEXES)
    op.execute(_CREATE_TIME_CORRECTIONS.format(indexes=indexes, **_MYSQL_SYNTAX))
    if not _has_doubt_column():
        # One statement, so that the column implies the indexes.
        op.execute(_ADD_DOUBT_COLUMN + _format_index_clauses("ADD INDEX", _SALES_INDEXES))


def _format_index_clauses(keyword: str, indexes: dict[str, str]) -> str:
    return "".join(f",\n  {keyword} {name} ({columns})" for name, columns in indexes.items())


def _has_doubt_column() -> bool:
    if op.get_context().as_sql:
        return False
    columns = inspect(op.get_bind()).get_columns("sales")
    return any(column["name"] == "time_in_doubt" for column in columns)
