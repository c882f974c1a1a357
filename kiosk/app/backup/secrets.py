"""Separates a data directory's secrets from the rest of a backup, and merges them back."""

import sqlite3
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

import yaml
from pydantic import BaseModel, ConfigDict
from sqlalchemy import make_url
from sqlalchemy.exc import ArgumentError

from kiosk.app.staff_pin import PIN_FILE
from kiosk.config.settings import SETTINGS_FILE
from kiosk.storage.shop.database import SHOP_DATABASE_FILE
from kiosk.storage.shop.mysql_nodes import format_address, split_hosts
from kiosk.storage.sqlite_files import connect_read_only, list_tables
from kiosk.storage.sqlite_salvage import insert_rows

SECRETS_FILE = "secrets.enc"
SECRET_FILES = (SETTINGS_FILE, PIN_FILE)
# A kiosk's pairing is of no use without the certificate that it pinned.
SECRET_TABLES = ("office_secrets", "kiosks", "tickets", "api_tokens")


class BackupSecrets(BaseModel):
    """The decrypted content of SECRETS_FILE."""

    model_config = ConfigDict(ser_json_bytes="base64", val_json_bytes="base64")

    files: dict[str, bytes]
    rows: list[tuple[str, dict[str, Any]]]


def read_secrets(data_directory: Path, has_shop_database: bool) -> BackupSecrets:
    paths = (data_directory / name for name in SECRET_FILES)
    files = {path.name: path.read_bytes() for path in paths if path.exists()}
    rows = []
    if has_shop_database:
        with connect_read_only(data_directory / SHOP_DATABASE_FILE) as connection:
            connection.row_factory = sqlite3.Row
            for table in set(SECRET_TABLES).intersection(list_tables(connection)):
                rows += [(table, dict(row)) for row in connection.execute(f"SELECT * FROM {table}")]
    return BackupSecrets(files=files, rows=rows)


def merge_secrets(backup_secrets: BackupSecrets, extracted_directory: Path) -> None:
    """Write the secrets back into an extracted backup, before its schema is migrated."""
    for name in backup_secrets.files.keys() & SECRET_FILES:
        (extracted_directory / name).write_bytes(backup_secrets.files[name])
    if rows := [row for row in backup_secrets.rows if row[0] in SECRET_TABLES]:
        with closing(sqlite3.connect(extracted_directory / SHOP_DATABASE_FILE)) as target, target:
            insert_rows(target, iter(rows), skipped_tables=())


def redact_settings(content: bytes) -> bytes:
    """Return the settings without `database.url`'s password, or comments, which may hold one."""
    try:
        document = yaml.safe_load(content)
    except yaml.YAMLError:
        return b""
    if not isinstance(document, dict):
        return b""
    database = document.pop("database", None)
    if isinstance(database, dict) and (url := redact_url(database.get("url"))):
        document["database"] = {"url": url, "ca": database.get("ca")}
    return yaml.safe_dump(document, allow_unicode=True, sort_keys=False).encode()


def redact_url(text: str | None) -> str | None:
    """Return the database URL without its password, or None if it is not a valid URL."""
    with suppress(ArgumentError, ValueError):
        prefix, hosts, suffix = split_hosts(str(text))
        urls = [make_url(f"{prefix}{host}{suffix}") for host in hosts]
        url = urls[0]
        query = {name: value for name, value in url.query.items() if "pass" not in name}
        login = url.create(url.drivername, url.username)
        path = str(url.create("", database=url.database, query=query)).removeprefix("://")
        return f"{login}{','.join(map(format_address, urls))}{path}"
    return None
