import json
import sqlite3
import threading
import tracemalloc
import zipfile
from contextlib import closing

import pytest

from kiosk.app.backup.archive import create_backup
from kiosk.app.backup.keys import get_or_create_key
from kiosk.app.backup.restore import restore_backup
from kiosk.app.bootstrap import open_shop, open_shop_database, seed_sample_catalogue
from kiosk.app.recognition.installer import install_model, validate_model
from kiosk.app.shop.pairing import get_office_certificate
from kiosk.app.startup import hold_instance_lock
from kiosk.config.settings import Settings, load_settings
from kiosk.demo.backoffice import run_local_backoffice
from kiosk.domain.examples import Approval
from kiosk.domain.review_flag import parse_flag
from kiosk.domain.weighing.calibration import Region, ScaleCalibration
from kiosk.protocol.identity import load_identity
from kiosk.storage.calibration_log import CalibrationLog
from kiosk.storage.restore import restore_shop_database
from kiosk.storage.shop.seed import load_sample_catalogue
from kiosk.util import machine_id
from kiosk.util.errors import KioskError
from kiosk.vision.manifest import read_manifest, resolve_model_directory
from tests.golden.support import V1_DIRECTORY
from tests.support.shop import (
    BANANAS,
    execute_sql,
    make_example,
    make_sale,
    run_server_process,
    store_sales,
    write_settings,
)

OLD_CALIBRATION, NEW_CALIBRATION = ScaleCalibration(1000, 400), ScaleCalibration(2000, 410)
EXAMPLE = make_example()


@pytest.fixture(autouse=True)
def machine_id_path(tmp_path, monkeypatch):
    (path := tmp_path / "serial").write_text("first")
    monkeypatch.setattr(machine_id, "MACHINE_ID_PATHS", (path,))
    return path


@pytest.fixture
def backup_path(data_directory, tmp_path):
    """A backup with three local sales, one of them pending, and one sale from another kiosk."""
    settings = write_settings(data_directory, shop={"name": "Greens"})
    seed_sample_catalogue(data_directory, settings)
    CalibrationLog(data_directory).append_entry(region=Region(10, 10, 90, 90))
    CalibrationLog(data_directory).append_entry(OLD_CALIBRATION, units="kg")
    with open_shop_database(data_directory, settings) as database:
        store_sales(database, make_sale(flag=parse_flag("overruled")))
        execute_sql(database, "UPDATE reviews SET outcome = 'approved'")
        get_office_certificate(database)
    with open_shop(data_directory, settings) as shop:
        shop.prices.refresh_prices()
        shop.examples.add_examples([(EXAMPLE, b"jpeg")])
        shop.examples.save_embeddings("model", {EXAMPLE.id: b"embedding"})
        shop.sales.record_sale(BANANAS)
        shop.sales.record_sale(BANANAS)
        shop.sync.sync_all()
        shop.sales.record_sale(BANANAS)
        return create_backup(data_directory, tmp_path)


@pytest.fixture
def target_directory(tmp_path):
    """An empty data directory to restore into."""
    (directory := tmp_path / "target").mkdir()
    return directory


def run_restore(data_directory, backup_path, key=None):
    return "\n".join(restore_backup(data_directory, backup_path, key))


def query_shop(data_directory, statement):
    with open_shop_database(data_directory, Settings()) as database:
        return execute_sql(database, statement)


def count_synced_sales(data_directory):
    """Upload pending sales, check that the totals are consistent, and return the sale count."""
    with open_shop(data_directory, Settings()) as shop:
        shop.sync.sync_all()
    ((sale_count,),) = query_shop(data_directory, "SELECT COUNT(*) FROM sales")
    totals = query_shop(data_directory, "SELECT SUM(total_minor) FROM hour_totals")
    assert totals == [(sale_count * BANANAS.total,)]
    assert not query_shop(data_directory, "SELECT * FROM rejected_sales")
    return sale_count


def read_data_files(data_directory):
    """Return each file's content by path, except hidden files and SQLite's temporary files."""
    return {
        path: path.read_bytes()
        for path in data_directory.rglob("*")
        if path.is_file() and path.name[0] != "." and not path.name.endswith(("-wal", "-shm"))
    }


def read_calibration_history(data_directory):
    return CalibrationLog(data_directory).read_history()


def test_restore_copies_everything_but_identity(data_directory, target_directory, backup_path):
    with open_shop_database(target_directory, Settings()) as database:
        get_office_certificate(database)

    run_restore(target_directory, backup_path, get_or_create_key(data_directory))

    assert backup_path.stat().st_mode & 0o777 == 0o600
    file_statuses = [path.stat() for path in read_data_files(target_directory)]
    assert all(status.st_mode & 0o077 == 0 for status in file_statuses if status.st_size)
    assert load_settings(target_directory).shop.name == "Greens"
    assert read_calibration_history(target_directory) == read_calibration_history(data_directory)
    with open_shop(target_directory, Settings()) as shop:
        assert shop.kiosk_id != load_identity(data_directory).kiosk
        assert shop.prices.get_catalogue().by_plu["4011"].unit_price == 179
        assert shop.examples.list_examples() == [EXAMPLE]
        assert shop.examples.get_jpeg(EXAMPLE.id) == b"jpeg"
        assert shop.examples.get_embeddings("model") == {EXAMPLE.id: b"embedding"}
    assert count_synced_sales(target_directory) == 4
    for table_name in ("products", "reviews", "office_secrets"):
        query = f"SELECT * FROM {table_name} ORDER BY 1"
        assert query_shop(target_directory, query) == query_shop(data_directory, query)


def test_restore_reverts_prices_and_keeps_newer_records(data_directory, backup_path):
    with open_shop(data_directory, Settings()) as shop:
        shop.sales.record_sale(BANANAS)
        shop.prices.set_price("4011", 999)
        shop.examples.set_approval([EXAMPLE.id], Approval.WITHDRAWN)
    with open_shop_database(data_directory, Settings()) as database:
        store_sales(database, make_sale())
        execute_sql(database, "INSERT INTO products (plu, name, unit_price) VALUES ('1', 'New', 1)")
    CalibrationLog(data_directory).append_entry(NEW_CALIBRATION)
    history, identity = read_calibration_history(data_directory), load_identity(data_directory)

    for _ in range(2):
        assert "keeps the calibration" in run_restore(data_directory, backup_path)

    assert read_calibration_history(data_directory) == history
    assert load_identity(data_directory) == identity
    assert count_synced_sales(data_directory) == 6
    with open_shop(data_directory, Settings()) as shop:
        shop.prices.refresh_prices()
        assert shop.prices.get_catalogue().by_plu["4011"].unit_price == 179
        assert "1" not in shop.prices.get_catalogue().by_plu
        assert shop.examples.get_jpeg(EXAMPLE.id) is None
    pre_restore_paths = (data_directory / "before-restore").iterdir()
    run_restore(data_directory, min(pre_restore_paths, key=lambda path: path.stat().st_mtime_ns))
    price_query = "SELECT unit_price FROM products WHERE plu = '4011'"
    assert query_shop(data_directory, price_query) == [(9.99,)]


def test_restore_merges_with_existing_history(target_directory, backup_path):
    CalibrationLog(target_directory).append_entry(NEW_CALIBRATION)
    with open_shop(target_directory, Settings()) as shop:
        shop.sales.record_sale(BANANAS)
        shop.sync.sync_all()

    run_restore(target_directory, backup_path)

    assert count_synced_sales(target_directory) == 5
    history = read_calibration_history(target_directory)
    assert history.scale == NEW_CALIBRATION
    assert [entry.number for entry in history.entries] == [1, 2, 3]


def test_restore_on_other_machine_requires_check(target_directory, backup_path, machine_id_path):
    machine_id_path.write_text("second")
    log = CalibrationLog(target_directory)
    for _ in range(2):
        assert "check weighing" in run_restore(target_directory, backup_path)
        assert log.read_history().scale is None
    assert log.append_entry(NEW_CALIBRATION).number == 4
    assert log.read_history().scale == NEW_CALIBRATION


def test_restore_on_other_machine_keeps_calibration(target_directory, backup_path, machine_id_path):
    machine_id_path.write_text("second")
    entry = CalibrationLog(target_directory).append_entry(NEW_CALIBRATION)
    run_restore(target_directory, backup_path)
    assert read_calibration_history(target_directory).entries == [entry]


def test_backup_during_sales_contains_earlier_sales(data_directory, tmp_path, target_directory):
    stop_event = threading.Event()
    with open_shop(data_directory, Settings()) as shop:
        sale_ids = [shop.sales.record_sale(BANANAS).id]

        def sell_until_stopped():
            while not stop_event.is_set():
                sale_ids.append(shop.sales.record_sale(BANANAS).id)
                shop.sync.send_sales()

        shop.sync.sync_all()
        (sales_thread := threading.Thread(target=sell_until_stopped)).start()
        try:
            backups = [(len(sale_ids), create_backup(data_directory, tmp_path)) for _ in range(5)]
        finally:
            stop_event.set()
            sales_thread.join()
    for min_sale_count, backup_path in backups:
        run_restore(target_directory, backup_path)
        with closing(sqlite3.connect(target_directory / "kiosk.db")) as connection:
            rows = connection.execute("SELECT id FROM journal ORDER BY sequence")
            restored_ids = [row[0] for row in rows]
        assert restored_ids == sale_ids[: len(restored_ids)]
        assert count_synced_sales(target_directory) == len(restored_ids) >= min_sale_count


@pytest.mark.parametrize("file_name", ["manifest.json", "calibration.json", "kiosk.db", "shop.db"])
def test_restore_rejects_newer_format(data_directory, backup_path, tmp_path, file_name):
    with zipfile.ZipFile(backup_path) as zip_file:
        zip_file.extractall(directory := tmp_path / "extracted")
    if file_name.endswith(".json"):
        (directory / file_name).write_text(json.dumps({"format": 2, "version": 2}))
    else:
        statements = {
            "shop.db": "UPDATE alembic_version SET version_num = '99'",
            "kiosk.db": "PRAGMA user_version = 99",
        }
        with closing(sqlite3.connect(directory / file_name)) as connection:
            connection.executescript(statements[file_name])
    with zipfile.ZipFile(backup_path, "w") as zip_file:
        for path in directory.iterdir():
            zip_file.write(path, path.name)
    expected_files = read_data_files(data_directory)

    with pytest.raises(KioskError, match=r"nothing was restored.*newer release"):
        run_restore(data_directory, backup_path)
    assert read_data_files(data_directory) == expected_files


@pytest.mark.parametrize("corruption", ["truncated", "overwritten"])
def test_restore_rejects_corrupt_archive(data_directory, backup_path, corruption):
    content, expected_files = backup_path.read_bytes(), read_data_files(data_directory)
    suffix = bytes(50) + content[2050:] if corruption == "overwritten" else b""
    backup_path.write_bytes(content[:2000] + suffix)
    with pytest.raises(KioskError, match="damaged"):
        run_restore(data_directory, backup_path)
    assert read_data_files(data_directory) == expected_files


def test_restore_quarantines_corrupt_files(data_directory, backup_path):
    file_names = ("kiosk.db", "shop.db", "calibration.json")
    for file_name in file_names:
        (data_directory / file_name).write_bytes(file_name.encode() * 500)
        (data_directory / f"{file_name}-wal").unlink(missing_ok=True)
    with pytest.raises(KioskError, match="damaged"):
        create_backup(data_directory, backup_path.parent)

    run_restore(data_directory, backup_path)

    corrupt_contents = {file_name.encode() * 500 for file_name in file_names}
    assert corrupt_contents <= set(read_data_files(data_directory).values())
    assert count_synced_sales(data_directory) == 4
    assert read_calibration_history(data_directory).scale == OLD_CALIBRATION


def test_paired_backup_has_no_stale_prices_or_duplicate_sales(
    data_directory, target_directory, tmp_path, backend_settings
):
    seed_sample_catalogue(data_directory, Settings())
    (office_directory := tmp_path / "office").mkdir()
    with run_local_backoffice(
        office_directory, backend_settings, kiosk_directory=data_directory, serve_web=False
    ) as office:
        with open_shop(data_directory, Settings()) as shop:
            shop.sales.record_sale(BANANAS)
            shop.sync.sync_all()
            shop.sales.record_sale(BANANAS)

        assert "Restored" in run_restore(target_directory, create_backup(data_directory, tmp_path))

        assert not query_shop(target_directory, "SELECT * FROM products")
        office.pair_kiosk(target_directory, "Scale 2")
        with open_shop(target_directory, Settings()) as shop:
            shop.sync.sync_all()
        assert execute_sql(office.database, "SELECT SUM(items) FROM hour_totals") == [(2,)]
        assert not execute_sql(office.database, "SELECT * FROM rejected_sales")


def test_restored_back_office_keeps_pairings(data_directory, target_directory, tmp_path):
    (kiosk_directory := tmp_path / "kiosk").mkdir()
    with run_local_backoffice(
        data_directory, Settings(), kiosk_directory=kiosk_directory, serve_web=False
    ) as office:
        load_sample_catalogue(office.database)
        backup_path = create_backup(data_directory, tmp_path)
    assert "--key" in run_restore(target_directory, backup_path)
    run_restore(target_directory, backup_path, get_or_create_key(data_directory))
    with run_server_process(target_directory, "--port", 0, "--no-web") as (_, port):
        settings = Settings(office={"addresses": [f"127.0.0.1:{port}"]})
        with open_shop(kiosk_directory, settings) as shop:
            assert shop.prices.refresh_prices(30)
            assert shop.prices.get_catalogue().on_sale


def test_restore_streams_price_history(data_directory, target_directory):
    query = "SELECT * FROM price_history"
    with (
        open_shop_database(data_directory, Settings()) as source,
        open_shop_database(target_directory, Settings()) as target,
    ):
        load_sample_catalogue(source)
        with source.begin_transaction() as connection:
            for _ in range(150):
                connection.exec_driver_sql("UPDATE products SET unit_price = unit_price + 1")
        expected_rows = execute_sql(source, query)
        restore_shop_database(source, target)
        restored_rows = execute_sql(target, query)
        assert restored_rows[: len(expected_rows)] == expected_rows

        tracemalloc.start()
        try:
            restore_shop_database(source, target)
            _, peak_bytes = tracemalloc.get_traced_memory()
        finally:
            tracemalloc.stop()

        assert peak_bytes < 2 * 10**6
        assert execute_sql(target, query) == restored_rows


def test_restore_installs_own_model(data_directory, target_directory, tmp_path):
    install_model(data_directory, V1_DIRECTORY / "inputs/model")
    write_settings(data_directory)

    assert "model is installed" in run_restore(
        target_directory, create_backup(data_directory, tmp_path)
    )

    expected_manifest = read_manifest(V1_DIRECTORY / "inputs/model")
    assert validate_model(resolve_model_directory(target_directory)) == expected_manifest


def test_restore_fails_while_kiosk_runs(data_directory, backup_path):
    with hold_instance_lock(data_directory), pytest.raises(KioskError, match="already running"):
        run_restore(data_directory, backup_path)


def test_commands_report_mysql_exclusion(data_directory, tmp_path, backup_path, kiosk):
    url = f"mysql://till:new@localhost/shop?unix_socket={tmp_path}/none"
    write_settings(data_directory, database={"url": url})

    assert "mysqldump" in kiosk("backup", tmp_path / "backup.zip").stdout
    assert "already exists" in kiosk.run_expecting_error("backup", tmp_path / "backup.zip")
    invalid_path = tmp_path / "missing" / "backup.zip"
    assert "cannot back up" in kiosk.run_expecting_error("backup", invalid_path)
    assert "mysqldump" in kiosk("restore", backup_path).stdout
    settings = load_settings(data_directory)
    assert (settings.shop.name, settings.database.url) == ("Greens", url)
