"""Sales made on a doubtful clock are marked, and corrected once the time is known."""

import re
import subprocess
import sys
from contextlib import contextmanager
from datetime import timedelta
from pathlib import Path

import pytest

from kiosk.app.backup.archive import create_backup
from kiosk.app.backup.restore import restore_backup
from kiosk.app.bootstrap import open_shop, open_shop_database
from kiosk.app.shop import host_clock
from kiosk.app.shop.host_clock import HostClock, TimeSource
from kiosk.config.settings import Settings
from kiosk.domain.sale_record import to_record
from kiosk.storage.shop.reports import Period, build_report
from kiosk.storage.shop.sales import iter_sales
from kiosk.storage.shop.totals import verify_totals
from tests.support.clocks import SimulatedClock
from tests.support.shop import BANANAS, NOON, execute_sql, make_sale, store_sales

ROOT_DIRECTORY = Path(__file__).parents[2]
DAY_S = 86_400
PERIOD = Period(NOON.date() - timedelta(9), NOON.date() + timedelta(9))


@contextmanager
def open_kiosk(data_directory, clock, database_settings=None):
    settings = Settings(shop={"timezone": "UTC"}, database=database_settings or {})
    with open_shop(data_directory, settings, clock.get_time, clock) as shop:
        yield shop


def read_takings(database):
    """Return the takings by days from NOON, and the number of sales in doubt."""
    assert not verify_totals(database)
    with database.connect() as connection:
        report = build_report(connection, PERIOD, "USD", NOON)
    takings = {(day - NOON.date()).days: totals.takings for day, totals in report.by_day.items()}
    return {offset: total for offset, total in takings.items() if total}, report.time_in_doubt_count


def test_sales_are_marked_then_corrected(data_directory, backend_settings, shop_database):
    clock = SimulatedClock(NOON.timestamp(), error_s=-3 * DAY_S)
    with open_kiosk(data_directory, clock, backend_settings.database) as shop:
        sale, voided_sale = (shop.sales.record_sale(BANANAS) for _ in range(2))
        shop.sync.sync_all()
        assert sale.time_in_doubt
        assert "clock" in shop.get_status().price_error_message
        assert read_takings(shop_database) == ({-3: 206}, 2)
        stored_rows = execute_sql(shop_database, "SELECT * FROM sales")

        clock.advance_time(600)
        clock.set_time(TimeSource.STAFF, error_s=DAY_S)
        shop.sync.sync_all()
        assert read_takings(shop_database) == ({1: 206}, 0)
        assert execute_sql(shop_database, "SELECT * FROM sales") == stored_rows

        shop.sales.void_sale(voided_sale.id)
        clock.advance_time(600)
        clock.set_time(TimeSource.NETWORK)
        shop.sync.sync_all()
        assert read_takings(shop_database) == ({0: 103}, 0)
        listed_sales = shop.sales.list_today_sales()
        assert [(entry.sold_at - NOON).seconds for entry in listed_sales] == [0, 0, 600]
        assert list(iter_sales(shop_database, PERIOD.first_day, PERIOD.last_day)) == listed_sales
        assert shop.sales.get_today_total() == 103

        clock.set_time(TimeSource.STAFF, error_s=5 * DAY_S)
        shop.sync.sync_all()
        assert read_takings(shop_database) == ({0: 103}, 0)


def test_sale_from_earlier_boot_stays_marked(data_directory, kiosk):
    with open_kiosk(data_directory, SimulatedClock(NOON.timestamp())) as shop:
        shop.sales.record_sale(BANANAS)
    next_boot_clock = SimulatedClock(NOON.timestamp() + DAY_S, source=TimeSource.NETWORK)
    with open_kiosk(data_directory, next_boot_clock) as shop:
        shop.sync.sync_all()
    totals = kiosk.run_json("report", "--to", NOON.date())[0]
    assert (totals["items"], totals["time_in_doubt"]) == (1, 1)


@pytest.mark.parametrize(("error_s", "expected_count"), [(20, 0), (2 * DAY_S, 1)])
def test_trusted_time_is_corrected_only_if_wrong(data_directory, tmp_path, error_s, expected_count):
    clock = SimulatedClock(NOON.timestamp(), error_s, has_rtc=True)
    with open_kiosk(data_directory, clock) as shop:
        assert not shop.sales.record_sale(BANANAS).time_in_doubt
        clock.set_time(TimeSource.NETWORK)
        shop.sync.sync_all()
    (restored_directory := tmp_path / "restored").mkdir()
    list(restore_backup(restored_directory, create_backup(data_directory, tmp_path)))
    with open_shop_database(restored_directory, Settings()) as database:
        assert read_takings(database) == ({0: 103}, 0)
        assert len(execute_sql(database, "SELECT * FROM time_corrections")) == expected_count


def test_correction_may_arrive_before_its_sale(shop_database):
    sale = make_sale(NOON - timedelta(2))
    correction = to_record(make_sale()) | {"corrects": sale.id, "uptime_ms": 5}
    assert store_sales(shop_database, correction, correction).statuses == ["stored", "duplicate"]
    assert not store_sales(shop_database, sale, previous_id=correction["id"]).has_gap
    assert read_takings(shop_database) == ({0: 103}, 0)


@pytest.mark.parametrize(
    ("rtc_time", "is_kept"), [("41", False), ("", False), (str(int(NOON.timestamp())), True)]
)
def test_pi_rtc_must_agree_with_system_time(tmp_path, monkeypatch, rtc_time, is_kept):
    """A Pi 5 without a battery has an RTC, which restarts from 1970."""
    (tmp_path / "since_epoch").write_text(rtc_time)
    monkeypatch.setattr(host_clock, "BOARD_MODEL_PATH", tmp_path)
    monkeypatch.setattr(host_clock, "RTC_TIME_PATH", tmp_path / "since_epoch")
    assert HostClock().has_kept_time(NOON.timestamp()) == is_kept


def test_sandbox_allows_ntp_query():
    script = "from kiosk.app.shop.host_clock import is_ntp_synchronized; is_ntp_synchronized()"
    command = ["strace", "-e", "trace=/adjtime", sys.executable, "-c", script]
    trace = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    (system_call,) = re.findall(r"^(\w+)\(", trace, re.MULTILINE)
    unit = (ROOT_DIRECTORY / "systemd/kiosk.service").read_text()
    assert re.search(rf"^SystemCallFilter=[^~\n]*\b{system_call}\b", unit, re.MULTILINE)


def test_hwclock_is_installed_and_its_failure_is_reported():
    assert "util-linux-extra" in (ROOT_DIRECTORY / "deploy/layout.sh").read_text()
    assert "=-" not in (ROOT_DIRECTORY / "systemd/kiosk-set-clock@.service").read_text()
