"""Secrets stay out of backups, and erased photos out of every file."""

import gzip
import random
import shlex
import sqlite3
import subprocess
import sys
import zipfile
from contextlib import closing
from pathlib import Path

import pytest

from kiosk.app.backup import archive
from kiosk.app.backup.archive import create_backup
from kiosk.app.backup.keys import KEY_FILE, format_key, get_or_create_key, list_keys, parse_key
from kiosk.app.backup.restore import restore_backup
from kiosk.app.backup.secrets import redact_settings
from kiosk.app.bootstrap import open_shop, open_shop_database
from kiosk.app.shop.pairing import get_office_certificate
from kiosk.app.staff_pin import StaffPin
from kiosk.backoffice.password import set_password, verify_password
from kiosk.config.settings import SETTINGS_FILE, Settings, load_settings
from kiosk.domain.examples import Approval
from kiosk.domain.review_flag import parse_flag
from kiosk.protocol.certificate import generate_certificate
from kiosk.storage.shop.reviews import resolve_review
from kiosk.util.errors import KioskError
from tests.support.shop import make_example, make_sale, store_sales

DUMP_SCRIPT = Path(__file__).parents[2] / "deploy/files/dump.sh"
JPEG = random.Random(0).randbytes(20_000)
URL = "mysql://till:hunter2@localhost/shop"
SECRET_MARKERS = (b"hunter2", b"PRIVATE KEY", b"$argon2")


@pytest.fixture
def secret_directory(data_directory):
    with open_shop_database(data_directory, Settings()) as database:
        get_office_certificate(database)
        set_password(database, "correct horse")
    StaffPin(data_directory).set_pin("2580")
    settings_text = f"# Was {URL}\nshop: {{name: Greens}}\ndatabase: {{url: '{URL}'}}\n"
    (data_directory / SETTINGS_FILE).write_text(settings_text)
    return data_directory


def test_backup_drive_never_holds_a_secret(secret_directory, tmp_path, monkeypatch):
    contents, copy_database = [], archive.copy_database

    def copy_and_capture(source_path, target_path, emptied_tables):
        copy_database(source_path, target_path, emptied_tables)
        contents.append(target_path.read_bytes())

    monkeypatch.setattr(archive, "copy_database", copy_and_capture)
    with zipfile.ZipFile(create_backup(secret_directory, tmp_path)) as zip_file:
        contents += map(zip_file.read, zip_file.namelist())

    key = get_or_create_key(secret_directory)
    for secret in (*SECRET_MARKERS, key, format_key(key).encode()):
        assert not any(secret in content for content in contents), secret


@pytest.mark.parametrize(
    "content",
    [
        "database: {url: 'mysql://till:a@hunter2@db/shop'}",
        "database: {url: 'mysql://till@db/shop?password=hunter2'}",
        "database: {url: 'till:hunter2@db'}",
        "database: {url: 'mysql://till:hunter2@db/shop'",
        "database: mysql://till:hunter2@db/shop",
    ],
)
def test_redaction_covers_malformed_settings(content):
    assert b"hunter2" not in redact_settings(content.encode())


def test_new_card_gets_secrets_only_with_key(secret_directory, tmp_path):
    backup_path, key = (
        create_backup(secret_directory, tmp_path),
        get_or_create_key(secret_directory),
    )
    (card := tmp_path / "card").mkdir()
    with pytest.raises(KioskError, match=r"nothing was restored.*not its backup key"):
        list(restore_backup(card, backup_path, bytes(16)))

    assert "--key" in "".join(restore_backup(card, backup_path))
    settings = load_settings(card)
    assert (settings.shop.name, settings.database.url) == ("Greens", "mysql://till@localhost/shop")
    assert not StaffPin(card).is_set

    typed_key = format_key(key).lower().replace("-", " ").replace("o", "0")
    assert "--key" not in "".join(restore_backup(card, backup_path, parse_key(typed_key)))
    assert (card / SETTINGS_FILE).read_text() == (secret_directory / SETTINGS_FILE).read_text()
    assert StaffPin(card).verify_pin("2580")
    with open_shop_database(card, Settings()) as database:
        assert verify_password(database, "correct horse")
    assert list_keys(card)[0] == key


def test_daily_dump_encrypts_secrets(mariadb, data_directory, tmp_path):
    certificate, key = generate_certificate(), format_key(get_or_create_key(data_directory))
    mariadb.execute_sql("INSERT INTO office_secrets VALUES ('certificate', %s)", certificate)
    if mariadb.server.is_mysql:
        pytest.skip("the installer dumps only its own MariaDB")
    dump_command = shlex.join(map(str, mariadb.server.build_client_command("mysqldump")))

    def run_function(*arguments):
        script = f'set -euo pipefail; mariadb-dump() {{ {dump_command} "$@"; }}; source "$0"; "$@"'
        return subprocess.run(["bash", "-c", script, DUMP_SCRIPT, *arguments], capture_output=True)

    dump = run_function("dump_database", mariadb.name, key).stdout
    (dump_path := tmp_path / "dump.sql.gz").write_bytes(gzip.compress(dump))
    assert b"PRIVATE KEY" not in dump
    (key_path := tmp_path / KEY_FILE).write_text("OTHER-KEY\n")
    assert run_function("decrypt_secrets", dump_path, key_path).returncode == 1
    key_path.write_text(f"OTHER-KEY\n{key}\n")
    mariadb.run_script(dump.decode())
    assert "PRIVATE" not in mariadb.run_script("SELECT value FROM office_secrets")
    mariadb.run_script(run_function("decrypt_secrets", dump_path, key_path).stdout.decode())
    assert "PRIVATE" in mariadb.run_script("SELECT value FROM office_secrets")

    dump_path.write_bytes(gzip.compress(mariadb.dump_sql().encode()))
    released_result = run_function("decrypt_secrets", dump_path, key_path)
    assert (released_result.returncode, released_result.stdout) == (0, b"")


def list_files_with_photo(data_directory):
    """Search in a subprocess: closing a database file here would release SQLite's locks."""
    script = "import sys, pathlib; photo = sys.stdin.buffer.read(); print(*sorted(" + (
        "path.name for path in pathlib.Path(sys.argv[1]).glob('*.db*') if any("
        "photo[start : start + 32] in path.read_bytes() for start in range(0, len(photo), 500))))"
    )
    output = subprocess.check_output([sys.executable, "-c", script, data_directory], input=JPEG)
    return output.decode().split()


@pytest.mark.parametrize("has_reader", [False, True])
def test_dismissed_photo_leaves_every_file(data_directory, has_reader):
    sale = make_sale(flag=parse_flag("overruled"))
    with (
        open_shop(data_directory, Settings()) as shop,
        open_shop_database(data_directory, Settings()) as database,
        closing(sqlite3.connect(data_directory / "kiosk.db")) as local_reader,
        closing(sqlite3.connect(data_directory / "shop.db")) as shop_reader,
    ):
        store_sales(database, sale)
        shop.examples.add_examples([(make_example(Approval.FLAGGED, sale.id), JPEG)])
        shop.sync.sync_all()
        assert list_files_with_photo(data_directory) == ["kiosk.db-wal", "shop.db-wal"]
        readers = (local_reader, shop_reader) if has_reader else ()
        for reader in readers:
            reader.executescript("BEGIN; SELECT COUNT(*) FROM examples")

        with database.begin_transaction() as connection:
            resolve_review(connection, sale.id, Approval.WITHDRAWN)
        shop.sync.sync_all()
        for reader in readers:
            reader.rollback()
            shop.sync.sync_all()

        assert not list_files_with_photo(data_directory)
