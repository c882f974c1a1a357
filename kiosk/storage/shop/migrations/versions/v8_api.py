"""Add the API's tokens, and the time at which each sale was stored.

Every step is idempotent: loading an older dump replaces `sales` but leaves the new table.
"""

from alembic import op
from sqlalchemy import inspect

revision = "8"
down_revision = "7"

_MYSQL_SYNTAX = {
    "digest": "CHAR(64) CHARACTER SET ascii COLLATE ascii_bin",
    "options": " ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_unicode_ci",
}
_SQLITE_SYNTAX = {"digest": "TEXT", "options": ""}
_CREATE_API_TOKENS = """\
CREATE TABLE IF NOT EXISTS api_tokens (
  digest {digest} NOT NULL PRIMARY KEY,
  name VARCHAR(60) NOT NULL,
  access VARCHAR(10) NOT NULL,
  created_at DATETIME(6) NOT NULL,
  used_at DATETIME(6),
  revoked BOOLEAN NOT NULL DEFAULT 0
){options}"""


def upgrade() -> None:
    context = op.get_context()
    syntax = _SQLITE_SYNTAX if context.dialect.name == "sqlite" else _MYSQL_SYNTAX
    op.execute(_CREATE_API_TOKENS.format_map(syntax))
    columns = [] if context.as_sql else inspect(op.get_bind()).get_columns("sales")
    if all(column["name"] != "received_at" for column in columns):
        op.execute("ALTER TABLE sales ADD COLUMN received_at DATETIME(6)")
