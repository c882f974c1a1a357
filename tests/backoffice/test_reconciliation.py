"""The shop's records and totals converge on the kiosks' journals, in the shop's time zone."""

from contextlib import closing
from datetime import UTC, date, datetime, timedelta

import pytest

from kiosk.app.backup.archive import create_backup
from kiosk.app.backup.restore import restore_backup
from kiosk.app.bootstrap import open_shop
from kiosk.app.shop.request_handler import RequestHandler
from kiosk.config.settings import Settings
from kiosk.demo.backoffice import run_local_backoffice
from kiosk.protocol.messages import SalesRequest
from kiosk.storage.local.database import LocalDatabase
from kiosk.storage.shop.sales import iter_sales
from tests.support.shop import BANANAS, NOON, execute_sql, make_sale, store_sales, write_settings
from tests.support.waiting import wait_until

TOTALS_TABLES = ("hour_totals", "product_totals")
SALES_TABLE_MARKER = "-- Table structure for table `sales`"


def sell_bananas(data_directory, settings, sale_count, clock=NOON.timestamp):
    with open_shop(data_directory, settings, clock) as shop:
        sales = [shop.sales.record_sale(BANANAS) for _ in range(sale_count)]
        shop.sync.sync_all()
        assert shop.sales.count_pending() == 0
    return sales


def count_items(mariadb):
    """Return the number of sales according to `sales` and to each table of totals."""
    queries = ["SELECT COUNT(*) FROM sales"]
    queries += [f"SELECT SUM(items) FROM {table}" for table in TOTALS_TABLES]
    return [mariadb.execute_sql(query)[0][0] for query in queries]


def test_new_card_resends_sales_that_precede_restored_ones(tmp_path, mariadb):
    old_card, new_card = tmp_path / "old", tmp_path / "new"
    settings = write_settings(old_card, database={"url": mariadb.url})
    write_settings(new_card, database={"url": mariadb.url})
    sell_bananas(old_card, settings, 21)
    backup_path, dump = create_backup(old_card, tmp_path), mariadb.dump_sql()

    sell_bananas(new_card, settings, 5)
    list(restore_backup(new_card, backup_path))
    sell_bananas(new_card, settings, 0)
    mariadb.run_script(dump)
    with open_shop(new_card, settings) as shop:
        shop.start_sync()
        wait_until(lambda: count_items(mariadb) == [26] * 3, timeout_s=20)


def test_reconciliation_resends_only_differing_blocks(
    data_directory, shop_database, backend_settings, monkeypatch
):
    sales = sell_bananas(data_directory, backend_settings, 300)
    sent_counts, handle_request = [], RequestHandler.handle_request

    def count_sent_records(handler, request):
        sent_counts.append(len(request.sales) if isinstance(request, SalesRequest) else 0)
        return handle_request(handler, request)

    def sync_kiosk():
        sent_counts.clear()
        sell_bananas(data_directory, backend_settings, 0)
        return sum(sent_counts)

    monkeypatch.setattr(RequestHandler, "handle_request", count_sent_records)
    assert sync_kiosk() == 0
    # The count of the second block stays the same, so only its content differs.
    execute_sql(shop_database, "DELETE FROM sales WHERE sequence = 280")
    store_sales(shop_database, make_sale(kiosk_id=sales[0].kiosk, sequence=280))
    assert sync_kiosk() == 300 - 255
    assert execute_sql(shop_database, "SELECT COUNT(*) FROM sales") == [(301,)]
    sync_kiosk()
    assert sync_kiosk() == 0


@pytest.mark.parametrize("record", ["garbage", '{"kiosk": "é", "sequence": "x"}', '{"kiosk": "a"}'])
def test_corrupt_record_does_not_block_reconciliation(data_directory, record):
    sell_bananas(data_directory, Settings(), 3)
    with closing(LocalDatabase(data_directory)) as database, database.connect() as cursor:
        cursor.execute("UPDATE journal SET record = ? WHERE sequence = 2", (record,))
    sell_bananas(data_directory, Settings(), 1)


def test_totals_are_repaired_after_sales_during_restore(data_directory, mariadb):
    settings = write_settings(data_directory, database={"url": mariadb.url})
    sell_bananas(data_directory, settings, 30)
    dump = mariadb.dump_sql()
    header = dump[: dump.index("-- Table structure")]
    first_half, second_half = dump.split(SALES_TABLE_MARKER)
    with open_shop(data_directory, settings, NOON.timestamp) as shop:
        shop.start_sync(sync_interval_s=0.1)
        mariadb.run_script(first_half)
        for _ in range(3):
            shop.sales.record_sale(BANANAS)
        wait_until(lambda: shop.sales.count_pending() == 0)
        mariadb.run_script(header + second_half)
        wait_until(lambda: count_items(mariadb)[0] == 33)
        wait_until(lambda: count_items(mariadb) == [33] * 3, timeout_s=20)


def test_report_command_repairs_totals(data_directory, backend_settings, shop_database, kiosk):
    write_settings(data_directory, database={"url": backend_settings.database.url})
    store_sales(shop_database, make_sale(), make_sale(NOON + timedelta(20), plu="4062", total=50))
    arguments = ("report", "--from", "2027-03-01", "--to", "2027-04-30")
    expected_rows = kiosk.run_json(*arguments)
    for statement in (
        "UPDATE hour_totals SET day = '2027-04-20', hour = 3 WHERE day = '2027-03-10'",
        "UPDATE product_totals SET net_mg = 1 WHERE plu = '4011'",
        "DELETE FROM product_totals WHERE plu = '4062'",
    ):
        execute_sql(shop_database, statement)
    assert kiosk.run_json(*arguments) == expected_rows


@pytest.mark.parametrize("is_paired", [True, False])
def test_shop_time_zone_decides_day(data_directory, tmp_path, mariadb, is_paired):
    now, expected_day = datetime(2027, 3, 11, 2, 45, tzinfo=UTC), date(2027, 3, 10)
    database = {"url": mariadb.url}
    office_settings = Settings(shop={"timezone": "America/New_York"}, database=database)
    kiosk_directory = tmp_path / "till"
    kiosk_settings = write_settings(
        kiosk_directory, shop={"timezone": "Asia/Kolkata"}, database={} if is_paired else database
    )
    with run_local_backoffice(data_directory, office_settings, serve_web=False) as office:
        if is_paired:
            office.pair_kiosk(kiosk_directory)
        with open_shop(kiosk_directory, kiosk_settings, now.timestamp) as shop:
            shop.sales.record_sale(BANANAS)
            shop.sales.void_sale(shop.sales.record_sale(BANANAS).id)
            shop.sync.sync_all()
        (later_sale,) = sell_bananas(kiosk_directory, kiosk_settings, 1, now.timestamp)
        assert len(list(iter_sales(office.database, expected_day, expected_day))) == 4
    assert mariadb.execute_sql("SELECT day, hour, items FROM hour_totals") == [
        (expected_day, 21, 2)
    ]
    assert (later_sale.day, later_sale.hour) == (expected_day, 21)
