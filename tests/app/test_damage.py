"""Damage to a stored file is never taken for data."""

import random
import shutil
import sqlite3
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

import pytest

from kiosk.app.backup.archive import create_backup
from kiosk.app.backup.keys import get_or_create_key
from kiosk.app.backup.repair import repair_databases, verify_databases
from kiosk.app.backup.restore import restore_backup
from kiosk.app.bootstrap import open_shop, open_shop_database, seed_sample_catalogue
from kiosk.app.shop.pairing import get_office_certificate
from kiosk.app.staff_pin import StaffPin
from kiosk.config.settings import load_settings
from kiosk.domain.weighing.calibration import ScaleCalibration
from kiosk.storage.calibration_log import CalibrationLog
from kiosk.storage.local.database import IMAGE_TABLES
from kiosk.storage.local.recovery import recover_if_corrupt
from kiosk.storage.sqlite_wal import has_lost_commits, list_committed_frames
from kiosk.util.errors import KioskError
from tests.support.damage import MODES, PAGE_BYTES, Damage, find_page_index, list_damages
from tests.support.shop import BANANAS, execute_sql, make_example, write_settings

CALIBRATION = ScaleCalibration(1000, 400)
EMBEDDING = random.Random(0).randbytes(1536)
DELIVERED_COUNT, UNSENT_COUNT, WAL_SALE_COUNT = 40, 260, 6
SAMPLE_SIZE = 2
FILE_PATTERNS = ("kiosk.db", "shop.db", "kiosk.db-wal", "shop.db-wal", "*.json", "*.yaml", "*.key")


@dataclass
class Template:
    """A lone kiosk's data directory, and the values that are expected from it."""

    directory: Path
    products: dict
    records_by_id: dict

    def copy_to(self, directory):
        shutil.rmtree(directory)
        shutil.copytree(self.directory, directory)


def capture_template(shop, data_directory, template_directory):
    """Copying the files while they are open leaves them as a power cut would."""
    products = dict(shop.prices.get_catalogue().by_plu)
    with closing(sqlite3.connect(data_directory / "kiosk.db")) as connection:
        records_by_id = dict(connection.execute("SELECT id, record FROM journal"))
    shutil.copytree(data_directory, template_directory, ignore=shutil.ignore_patterns("*-shm"))
    return Template(template_directory, products, records_by_id)


@pytest.fixture(scope="module")
def templates(tmp_path_factory):
    """The directory after a clean stop, and after a power cut with transactions in both WALs."""
    root = tmp_path_factory.mktemp("templates")
    settings = write_settings(directory := root / "live", shop={"currency": "EUR"})
    seed_sample_catalogue(directory, settings)
    CalibrationLog(directory).append_entry(CALIBRATION)
    StaffPin(directory).set_pin("2580")
    get_or_create_key(directory)
    with open_shop_database(directory, settings) as database:
        get_office_certificate(database)
    with open_shop(directory, settings) as shop:
        assert shop.prices.refresh_prices()
        examples = [make_example() for _ in range(3)]
        shop.examples.add_examples((example, b"jpeg" * 1500) for example in examples)
        shop.examples.save_embeddings("model", {example.id: EMBEDDING for example in examples})
        for index in range(DELIVERED_COUNT + UNSENT_COUNT):
            if index == DELIVERED_COUNT:
                shop.sync.sync_all()
            shop.sales.record_sale(BANANAS)
    stopped_template = capture_template(shop, directory, root / "stopped")
    with open_shop(directory, settings) as shop:
        for index in range(WAL_SALE_COUNT):
            shop.prices.set_price("4011", 200 + index)
            shop.sales.record_sale(BANANAS)
        # Damage to the last transaction is indistinguishable from a commit that was interrupted.
        for _ in range(2):
            shop.examples.add_examples([(make_example(), b"jpeg")])
        with open_shop_database(directory, settings) as database:
            for _ in range(3):
                execute_sql(database, "UPDATE revisions SET prices = HEX(RANDOMBLOB(16))")
        return stopped_template, capture_template(shop, directory, root / "power-cut")


@pytest.fixture
def template(templates, data_directory):
    templates[0].copy_to(data_directory)
    return templates[0]


def list_intact_sale_ids(template, data_directory):
    content = b"".join(path.read_bytes() for path in data_directory.glob("kiosk.db*"))
    records = template.records_by_id
    return {sale_id for sale_id in records if records[sale_id].encode() in content}


def start_and_sell(template, data_directory, sale_ids):
    """Run `kiosk run`'s storage code, adding its sale to `sale_ids`. Return its error messages."""
    try:
        settings = load_settings(data_directory)
        recover_if_corrupt(data_directory, IMAGE_TABLES)
        assert CalibrationLog(data_directory).read_history().scale == CALIBRATION
        with open_shop(data_directory, settings) as shop:
            is_current = shop.prices.refresh_prices()
            assert (shop.currency.code, shop.prices.get_catalogue().by_plu) == (
                "EUR",
                template.products,
            )
            sale_ids.add(shop.sales.record_sale(BANANAS).id)
            assert set(shop.examples.get_embeddings("model").values()) <= {EMBEDDING}
            shop.examples.list_examples()
            shop.sync.sync_all()
            return "" if is_current else shop.get_status().price_error_message
    except KioskError as error:
        return str(error)


def check_damage(template, data_directory, damage):
    template.copy_to(data_directory)
    damage.apply_to(data_directory)
    expected_ids = list_intact_sale_ids(template, data_directory)

    error_message = start_and_sell(template, data_directory, expected_ids)

    if ".db" not in damage.file_name and error_message:
        assert damage.file_name in error_message
        assert any(hint in error_message for hint in ("`kiosk ", "correct it"))
        return
    assert not error_message or "`kiosk db repair`" in error_message
    list(repair_databases(data_directory))
    assert not start_and_sell(template, data_directory, expected_ids)
    verify_databases(data_directory)
    with open_shop_database(data_directory, load_settings(data_directory)) as database:
        totals_by_id = dict(execute_sql(database, "SELECT id, total_minor FROM sales"))
        reported_totals = execute_sql(database, "SELECT SUM(total_minor) FROM hour_totals")
    assert expected_ids <= totals_by_id.keys() <= expected_ids | template.records_by_id.keys()
    assert reported_totals == [(len(totals_by_id) * BANANAS.total,)]


def list_cases(templates, pattern):
    template = templates[pattern.endswith("-wal")]
    names = [path.name for path in sorted(template.directory.glob(pattern))]
    return template, [damage for name in names for damage in list_damages(template.directory, name)]


def check_damages(template, data_directory, damages):
    failures = []
    for damage in damages:
        try:
            check_damage(template, data_directory, damage)
        except Exception as error:
            failures.append(f"{damage}: {error!r:.300}")
    print(f"{len(damages)} cases")
    assert damages and not failures, "\n".join(failures)


@pytest.mark.parametrize("pattern", FILE_PATTERNS)
def test_sampled_damaged_pages_are_survived(templates, data_directory, pattern):
    template, damages = list_cases(templates, pattern)
    check_damages(template, data_directory, random.Random(0).sample(damages, SAMPLE_SIZE))


@pytest.mark.soak
@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("pattern", FILE_PATTERNS)
def test_every_damaged_page_is_survived(templates, data_directory, pattern, mode):
    template, damages = list_cases(templates, pattern)
    check_damages(template, data_directory, [damage for damage in damages if damage.mode == mode])


@pytest.mark.parametrize("page_name", ["schema", "root", "leaf header"])
def test_recovery_reads_every_intact_sale(template, data_directory, page_name):
    with closing(sqlite3.connect(path := data_directory / "kiosk.db")) as connection:
        query = "SELECT rootpage - 1 FROM sqlite_schema WHERE name = 'journal'"
        (root_index,) = connection.execute(query).fetchone()
    leaf_index = find_page_index(path, list(template.records_by_id.values())[100].encode())
    page_index = {"schema": 0, "root": root_index, "leaf header": leaf_index}[page_name]
    Damage(
        "kiosk.db", page_index, "zero-first-sector" if page_name == "leaf header" else "zero-page"
    ).apply_to(data_directory)
    content, intact_count = path.read_bytes(), len(list_intact_sale_ids(template, data_directory))
    assert intact_count >= DELIVERED_COUNT + UNSENT_COUNT - (page_name == "leaf header")

    assert f"sales read from it: {intact_count}." in recover_if_corrupt(
        data_directory, IMAGE_TABLES
    )

    assert next(data_directory.glob("damaged-*/kiosk.db")).read_bytes() == content
    with open_shop(data_directory, load_settings(data_directory)) as shop:
        assert shop.prices.get_catalogue().by_plu == template.products
        assert len(shop.examples.list_examples()) == 3


@pytest.mark.parametrize("loss", ["missing", "empty", "missing since the first release"])
def test_lost_shop_database_keeps_cached_prices(template, data_directory, loss):
    (data_directory / "shop.db").unlink()
    if loss == "empty":
        (data_directory / "shop.db").touch()
    elif loss != "missing":
        (data_directory / ".shop.db.created").unlink()
    with pytest.raises(KioskError, match="kiosk db repair"):
        create_backup(data_directory, data_directory.parent)

    assert "`kiosk db repair`" in start_and_sell(template, data_directory, sale_ids := set())

    assert "this kiosk's copy" in "".join(repair_databases(data_directory))
    with open_shop_database(data_directory, load_settings(data_directory)) as database:
        assert execute_sql(database, "SELECT currency FROM revisions") == [("EUR",)]
    assert not start_and_sell(template, data_directory, sale_ids)
    with open_shop_database(data_directory, load_settings(data_directory)) as database:
        stored_ids = {row[0] for row in execute_sql(database, "SELECT id FROM sales")}
    assert stored_ids == sale_ids | template.records_by_id.keys()


def test_office_without_price_cache_keeps_its_data(template, data_directory):
    settings, path = load_settings(data_directory), data_directory / "shop.db"
    queries = [
        f"SELECT * FROM {name} ORDER BY 1" for name in ("products", "office_secrets", "sales")
    ]
    with open_shop_database(data_directory, settings) as database:
        expected_rows = [execute_sql(database, query) for query in queries]
    (data_directory / "kiosk.db").unlink()
    Damage(path.name, 0).apply_to(data_directory)

    assert "damaged" in "".join(repair_databases(data_directory))

    with open_shop_database(data_directory, settings) as database:
        assert [execute_sql(database, query) for query in queries] == expected_rows


@pytest.mark.parametrize("replacement", [bytes(6), b'"9.79"'])
def test_damaged_price_cache_is_discarded_and_restored(template, data_directory, replacement):
    backup_path, path = (
        create_backup(data_directory, data_directory.parent),
        data_directory / "kiosk.db",
    )
    path.write_bytes(path.read_bytes().replace(b'"1.79"', replacement))
    with open_shop(data_directory, load_settings(data_directory)) as shop:
        assert not shop.prices.get_catalogue().by_plu

    list(restore_backup(data_directory, backup_path))

    with open_shop(data_directory, load_settings(data_directory)) as shop:
        assert shop.prices.get_catalogue().by_plu == template.products


def test_interrupted_commit_is_not_damage(templates, data_directory):
    templates[1].copy_to(data_directory)
    path, wal_path = data_directory / "kiosk.db", data_directory / "kiosk.db-wal"
    content = wal_path.read_bytes()
    for frame in list_committed_frames(path)[-2:]:
        end = frame.offset + PAGE_BYTES
        wal_path.write_bytes(content[: frame.offset] + b"?" * PAGE_BYTES + content[end:])
        assert not has_lost_commits(path)


def test_interrupted_rebuild_is_completed(template, data_directory, monkeypatch):
    Damage("kiosk.db", 0).apply_to(data_directory)
    replace_path = Path.replace

    def fail_final_rename(source, target):
        if target == data_directory / "kiosk.db":
            raise KeyboardInterrupt
        return replace_path(source, target)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Path, "replace", fail_final_rename)
        recover_if_corrupt(data_directory)

    assert recover_if_corrupt(data_directory) is None
    with open_shop(data_directory, load_settings(data_directory)) as shop:
        assert shop.sales.count_pending() == len(template.records_by_id)


def test_repair_refuses_open_database(template, data_directory):
    with open_shop_database(data_directory, load_settings(data_directory)) as database:
        execute_sql(database, "SELECT 1")
        Damage("shop.db", 1).apply_to(data_directory)
        with pytest.raises(KioskError, match="still open"):
            list(repair_databases(data_directory))


def test_commands_name_the_repair(template, data_directory, kiosk):
    (data_directory / "shop.db").write_bytes(b"")
    assert "kiosk db repair" in kiosk("doctor", "database").stdout
    assert f"{len(template.products)} products" in kiosk("db", "repair").stdout
