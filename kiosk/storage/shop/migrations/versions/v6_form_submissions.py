"""Add the idempotency records of the back office's forms."""

from alembic import op

revision = "6"
down_revision = "5"

_CREATE_TABLE = """\
CREATE TABLE IF NOT EXISTS form_submissions (
  digest CHAR(64) NOT NULL PRIMARY KEY,
  expires_at DATETIME(6) NOT NULL,
  attempt CHAR(32) NOT NULL,
  response MEDIUMBLOB
)"""


def upgrade() -> None:
    is_sqlite = op.get_context().dialect.name == "sqlite"
    op.execute(_CREATE_TABLE + ("" if is_sqlite else " ENGINE=InnoDB DEFAULT CHARSET=ascii"))
