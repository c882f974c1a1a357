"""Running the Alembic migrations. Import this module lazily, because Alembic is slow to import."""

import io
from pathlib import Path

from alembic import command
from alembic.config import Config
from sqlalchemy import Connection

_HEADER = """\
-- The shop database, for MySQL 8 and MariaDB. `kiosk db init` creates the same thing.
-- Generated from the migrations by `kiosk db schema`; do not edit.

"""


def run_migrations(connection: Connection) -> None:
    config = _build_config()
    config.attributes["connection"] = connection
    command.upgrade(config, "head")


def generate_schema_sql() -> str:
    """Return the MySQL script for all migrations, which is the content of sql/schema.sql."""
    output_buffer = io.StringIO()
    command.upgrade(_build_config(output_buffer), "head", sql=True)
    lines = output_buffer.getvalue().strip().split("\n")
    return _HEADER + "".join(f"{line.rstrip()}\n" for line in lines)


def _build_config(output_buffer: io.StringIO | None = None) -> Config:
    config = Config(output_buffer=output_buffer)
    script_directory = str(Path(__file__).with_name("migrations"))
    config.set_main_option("script_location", script_directory.replace("%", "%%"))
    return config
