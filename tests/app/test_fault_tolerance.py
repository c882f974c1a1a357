"""Behaviour with a second instance, a corrupt database, a full disk and an incorrect clock."""

import signal
import sqlite3
import subprocess
import sys
from contextlib import closing, contextmanager
from datetime import timedelta

import pytest

from kiosk.app.bootstrap import open_shop, open_shop_database, seed_sample_catalogue
from kiosk.app.health import HealthCode
from kiosk.app.shop import clock, host_clock
from kiosk.config.settings import Settings
from kiosk.storage.local.database import IMAGE_TABLES, LocalDatabase
from kiosk.storage.local.recovery import recover_if_corrupt
from kiosk.util.errors import KioskError
from tests.support.shop import BANANAS, NOON, execute_sql

SETTINGS = Settings(shop={"timezone": "UTC"})
PAGE_BYTES = 4096
CLOCK_PATH_NAMES = (
    "BOARD_MODEL_PATH",
    "RTC_TIME_PATH",
    "TIMESYNC_MARKER_PATH",
    "MANUAL_SET_MARKER_PATH",
)


@contextmanager
def run_kiosk_process():
    """Start `kiosk run`, yield its start-up stderr, and send SIGKILL on exit."""
    command = [sys.executable, "-m", "kiosk", "run"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            stderr = ""
            while "kiosk calibrate" not in stderr:
                line = process.stderr.readline()
                assert line, stderr
                stderr += line
            yield stderr
        finally:
            process.send_signal(signal.SIGKILL)


def test_instance_lock_is_exclusive_and_released_on_kill(kiosk):
    for _ in range(2):
        with run_kiosk_process():
            assert "already running" in kiosk.run_expecting_error("run")


def test_startup_quarantines_unreadable_database(data_directory):
    (data_directory / "kiosk.db").write_bytes(invalid_content := b"not a database" * 100)
    with run_kiosk_process() as stderr:
        (quarantine_path,) = data_directory.glob("damaged-*/kiosk.db")
    assert str(quarantine_path) in stderr
    assert quarantine_path.read_bytes() == invalid_content


def test_recovery_keeps_sales_outside_corrupt_page(data_directory):
    with open_shop(data_directory, SETTINGS) as shop:
        sale_ids = [shop.sales.record_sale(BANANAS).id for _ in range(60)]
    assert recover_if_corrupt(data_directory, IMAGE_TABLES) is None
    content = bytearray((data_directory / "kiosk.db").read_bytes())
    page_offset = content.rindex(f'"id":"{sale_ids[30]}"'.encode()) // PAGE_BYTES * PAGE_BYTES
    page = slice(page_offset, page_offset + PAGE_BYTES)
    expected_ids = {sale_id for sale_id in sale_ids if sale_id.encode() not in content[page]}
    content[page] = bytes(PAGE_BYTES)
    (data_directory / "kiosk.db").write_bytes(content)

    assert "damaged" in recover_if_corrupt(data_directory, IMAGE_TABLES)

    assert next(data_directory.glob("damaged-*/kiosk.db")).read_bytes() == content
    with open_shop(data_directory, SETTINGS) as shop:
        expected_ids.add(shop.sales.record_sale(BANANAS).id)
        shop.sync.sync_all()
    with open_shop_database(data_directory, SETTINGS) as database:
        assert {row[0] for row in execute_sql(database, "SELECT id FROM sales")} == expected_ids


def test_recovery_ignores_newer_schema(data_directory):
    with closing(sqlite3.connect(data_directory / "kiosk.db")) as connection:
        connection.execute("PRAGMA user_version = 99")
    assert recover_if_corrupt(data_directory, IMAGE_TABLES) is None


@pytest.mark.parametrize(
    ("fault_pragma", "reset_pragma", "expected_error"),
    [
        ("max_page_count = 1", "max_page_count = 100000", "disk is full"),
        ("query_only = 1", "query_only = 0", "readonly"),
    ],
)
def test_write_failure_rejects_sale_and_loses_none(
    data_directory, fault_pragma, reset_pragma, expected_error
):
    with open_shop(data_directory, SETTINGS, clock=NOON.timestamp) as shop:
        # These pragmas are per connection, so they must be set on the journal's own.
        database = shop.sales._journal._database
        sales = [shop.sales.record_sale(BANANAS)]
        with database.connect() as cursor:
            cursor.execute(f"PRAGMA {fault_pragma}")
        with pytest.raises(KioskError, match=expected_error):
            sales.extend(shop.sales.record_sale(BANANAS) for _ in range(100))
        with database.connect() as cursor:
            cursor.execute(f"PRAGMA {reset_pragma}")
        sales.append(shop.sales.record_sale(BANANAS))
    with open_shop(data_directory, SETTINGS, clock=NOON.timestamp) as shop:
        assert shop.sales.list_today_sales() == sales


class ClockScenario:
    """A shop whose banana offer ends on `NOON`'s date, and whose lime offer has no dates."""

    def __init__(self, data_directory):
        self.data_directory, self.is_ntp_synchronized = data_directory, False
        seed_sample_catalogue(data_directory, SETTINGS)
        with open_shop_database(data_directory, SETTINGS) as database:
            for statement in (
                "UPDATE products SET offer_price = 0.1 WHERE plu IN ('4011', '4048')",
                "UPDATE products SET offer_until = '2027-03-10' WHERE plu = '4011'",
            ):
                execute_sql(database, statement)

    def has_offer_after_restart(self, day_offset):
        """Reopen the shop at `NOON` + `day_offset` days; return whether bananas are on offer."""
        now = NOON + timedelta(days=day_offset)
        with open_shop(self.data_directory, SETTINGS, now.timestamp) as shop:
            assert shop.prices.refresh_prices(30)
            products, self.status = shop.prices.get_catalogue().by_plu, shop.get_status()
        assert products["4048"].on_offer
        return products["4011"].on_offer


@pytest.fixture
def scenario(data_directory, tmp_path, monkeypatch):
    scenario = ClockScenario(data_directory)
    monkeypatch.setattr(host_clock, "is_ntp_synchronized", lambda: scenario.is_ntp_synchronized)
    for name in CLOCK_PATH_NAMES:
        monkeypatch.setattr(host_clock, name, tmp_path / name)
    return scenario


def test_clock_rollback_does_not_reactivate_offer(scenario):
    assert scenario.has_offer_after_restart(0)
    assert not scenario.has_offer_after_restart(2)
    assert scenario.status.price_error_message is None
    assert not scenario.has_offer_after_restart(0)
    assert "clock" in scenario.status.price_error_message
    assert [fault.code for fault in scenario.status.price_faults] == [HealthCode.CLOCK_UNTRUSTED]


def test_ntp_sync_discards_future_time(scenario):
    assert not scenario.has_offer_after_restart(3650)
    scenario.is_ntp_synchronized = True
    assert scenario.has_offer_after_restart(-1)
    scenario.is_ntp_synchronized = False
    assert scenario.has_offer_after_restart(0)


def test_manual_clock_set_discards_future_time(scenario):
    assert not scenario.has_offer_after_restart(3650)
    host_clock.MANUAL_SET_MARKER_PATH.touch()
    assert scenario.has_offer_after_restart(0)


@pytest.mark.parametrize("path_name", CLOCK_PATH_NAMES[1:])
def test_pi_clock_is_untrusted_without_time_source(scenario, path_name):
    host_clock.BOARD_MODEL_PATH.touch()
    assert not scenario.has_offer_after_restart(0)
    getattr(host_clock, path_name).write_text(str(int(NOON.timestamp())))
    assert scenario.has_offer_after_restart(0)


def test_clock_monitor_is_trusted_has_no_side_effects(scenario, data_directory):
    now = NOON + timedelta(days=3650)
    with closing(LocalDatabase(data_directory)) as database:
        monitor = clock.ClockMonitor(database, lambda: now.timestamp(), None)
        assert monitor.is_trusted()
        now = NOON
        assert monitor.is_trusted()
        monitor.record_time()
        now = NOON - timedelta(days=1)
        assert not monitor.is_trusted()
