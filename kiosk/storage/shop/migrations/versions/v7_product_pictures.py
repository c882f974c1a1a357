"""Add the merchant's pictures of products."""

from alembic import op

revision = "7"
down_revision = "6"

_CREATE_TABLE = """\
CREATE TABLE IF NOT EXISTS product_pictures (
  plu VARCHAR(16){collation} NOT NULL PRIMARY KEY,
  name TEXT NOT NULL,
  digest CHAR(32) NOT NULL,
  jpeg BLOB NOT NULL
){options}"""
_MYSQL_SYNTAX = {
    "collation": " COLLATE utf8mb4_bin",
    "options": " ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_unicode_ci",
}
_SQLITE_SYNTAX = {"collation": "", "options": ""}


def upgrade() -> None:
    is_sqlite = op.get_context().dialect.name == "sqlite"
    op.execute(_CREATE_TABLE.format_map(_SQLITE_SYNTAX if is_sqlite else _MYSQL_SYNTAX))
