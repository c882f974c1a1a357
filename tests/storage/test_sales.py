import csv
import json
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal

import pytest

from kiosk.app.bootstrap import open_shop
from kiosk.config.settings import Settings
from kiosk.domain.catalogue import Unit
from kiosk.domain.review_flag import FlagCode
from kiosk.domain.sale_record import to_record
from kiosk.storage.shop.reports import Period, SalesTotals, build_report
from kiosk.storage.shop.reviews import list_flagged_sales
from kiosk.storage.shop.sales import iter_sales
from kiosk.storage.spreadsheets.sales_export import export_sales_csv
from tests.support.shop import BANANAS, NOON, execute_sql, make_sale, store_sales, write_settings

DAY = NOON.date()


def read_report(database, period, now=NOON):
    with database.connect() as connection:
        return build_report(connection, period, "USD", now)


def test_sale_round_trips_exactly(shop_database):
    sale = make_sale(
        NOON.replace(microsecond=123456),
        name="白菜 🥬 '; --",
        unit=Unit.LB,
        net_g=Decimal("4533.65573815"),
        tare_g=Decimal("2.26796185"),
        on_offer=True,
    )
    store_sales(shop_database, sale)
    assert list(iter_sales(shop_database, DAY, DAY)) == [sale]


@pytest.mark.parametrize(
    ("flag_text", "expected_code"),
    [
        ("chose Banana where the camera saw Lemon", FlagCode.MISMATCH),
        ("did something that this release has no code for", FlagCode.OTHER),
    ],
)
def test_stored_flag_text_loads_as_code_and_round_trips(shop_database, flag_text, expected_code):
    store_sales(shop_database, to_record(make_sale()) | {"flag": flag_text})
    with shop_database.connect() as connection:
        (flagged_sale,) = list_flagged_sales(connection, 10)
    assert flagged_sale.sale.line.flag.code is expected_code
    assert store_sales(shop_database, flagged_sale.sale).statuses == ["duplicate"]
    csv_text = b"".join(export_sales_csv([(flagged_sale.sale, None)], UTC)).decode()
    assert [row["flag"] for row in csv.DictReader(csv_text.splitlines())] == [flag_text]


def test_ingest_deduplicates_regardless_of_serialization(shop_database):
    record = to_record(make_sale())
    equal_record = record | {"net_g": "250.00", "sold_at": "2027-03-10T13:00:00+01:00", "new": 1}
    assert store_sales(shop_database, record, record).statuses == ["stored", "duplicate"]
    assert store_sales(shop_database, equal_record).statuses == ["duplicate"]
    assert read_report(shop_database, Period(DAY, DAY)).totals == SalesTotals(1, 0, 250_000, 103)


def test_ingest_allows_repeated_sequence_numbers(shop_database):
    sales = [make_sale(kiosk_id=kiosk_id, sequence=1) for kiosk_id in ("a", "b", "a")]
    assert store_sales(shop_database, *sales).statuses == ["stored"] * 3


def test_ingest_stores_id_conflict_as_rejection(shop_database):
    record = to_record(make_sale())
    store_sales(shop_database, record)
    for _ in range(2):
        assert store_sales(shop_database, record | {"total": 1}).statuses == ["conflict"]
    ((rejected_json,),) = execute_sql(shop_database, "SELECT record FROM rejected_sales")
    assert json.loads(rejected_json)["total"] == 1
    assert execute_sql(shop_database, "SELECT total_minor FROM sales") == [(103,)]


def test_ingest_rejects_invalid_records_without_blocking(shop_database):
    invalid_fields = [
        *({"total": 10**30}, {"total": -5}, {"total": 1.5}, {"net_g": "NaN"}, {"hour": 24}),
        *({"name": "x" * 9999}, {"name": "\ud800"}, {"sold_at": "0001-01-01T00:00:00+09:00"}),
        *({"id": "é"}, {"unit": "mile"}, {"net_g": "9" * 30}, {"unit_price": -1}),
    ]
    invalid_records = [None, [], *(to_record(make_sale()) | fields for fields in invalid_fields)]
    invalid_count = len(invalid_records)
    result = store_sales(shop_database, *invalid_records, make_sale())
    assert result.statuses == ["rejected"] * invalid_count + ["stored"]
    assert execute_sql(shop_database, "SELECT COUNT(*) FROM rejected_sales") == [(invalid_count,)]
    assert not store_sales(
        shop_database, make_sale(), previous_id=invalid_records[-1]["id"]
    ).has_gap


def test_ingest_skips_batch_after_gap(shop_database):
    assert store_sales(shop_database, make_sale(), previous_id="never-stored").has_gap
    assert execute_sql(shop_database, "SELECT COUNT(*) FROM sales") == [(0,)]


def test_concurrent_ingest_counts_each_sale_once(shop_database):
    sales = [make_sale() for _ in range(200)]
    store_sales(shop_database)
    with ThreadPoolExecutor(4) as executor:
        batches = [sales, sales[::-1], sales, sales[::-1]]
        results = list(executor.map(lambda batch: store_sales(shop_database, *batch), batches))
    assert sum(len(result.stored_records) for result in results) == 200
    assert read_report(shop_database, Period(DAY, DAY)).totals.takings == 200 * 103


def test_report_matches_views_and_subtracts_voids(shop_database):
    voided_sale = make_sale(total=5000)
    lime_sale = make_sale(NOON + timedelta(hours=2), plu="4048", unit=Unit.EACH, count=3, total=135)
    void = voided_sale.create_void("till", 9, NOON + timedelta(days=1))
    yen_sale = make_sale(currency="JPY", total=700)
    store_sales(shop_database, make_sale(), voided_sale, lime_sale, void, yen_sale)
    report = read_report(shop_database, Period(DAY, DAY + timedelta(1)))
    assert list(report.by_day.values()) == [SalesTotals(2, 3, 250_000, 238), SalesTotals()]
    takings_by_hour = {hour: totals.takings for hour, totals in report.by_hour.items()}
    assert takings_by_hour == {12: 103, 13: 0, 14: 135}
    takings_by_plu = [(product.plu, product.totals.takings) for product in report.products]
    assert takings_by_plu == [("4048", 135), ("4011", 103)]
    assert report.other_currencies == ["JPY"]
    for view in ("sales_by_day", "sales_by_hour", "sales_by_product"):
        query = f"SELECT SUM(takings), SUM(kilograms) FROM {view} GROUP BY currency ORDER BY 1"
        values = [float(value) for row in execute_sql(shop_database, query) for value in row]
        assert values == pytest.approx([2.38, 0.25, 700, 0.25])


def test_report_compares_with_same_time_of_previous_week(shop_database):
    def make_sales(days_ago, **counts_by_plu):
        sold_at = NOON.replace(hour=9) - timedelta(days_ago)
        return [
            make_sale(sold_at, plu=plu)
            for plu, count in counts_by_plu.items()
            for _ in range(count)
        ]

    morning_sales = make_sales(days_ago=7, up=10, down=10, same=10)
    afternoon_sales = [replace(sale, id=sale.id[1:], hour=15) for sale in morning_sales]
    today_sales = make_sales(days_ago=0, up=15, down=5, same=10)
    store_sales(shop_database, *morning_sales, *afternoon_sales, *today_sales)
    store_sales(shop_database, *make_sales(days_ago=6, up=4), *make_sales(days_ago=13, up=8))
    report = read_report(shop_database, Period(DAY, DAY))
    assert [
        (product.plu, product.relative_change)
        for product in report.rising_products + report.falling_products
    ] == [("up", 0.5), ("down", -0.5)]
    # The previous period of a 14-day report starts before the first sale.
    two_week_report = read_report(shop_database, Period.from_last_day(DAY, 14))
    assert two_week_report.previous_totals == SalesTotals()


@pytest.mark.parametrize(
    ("utc_time", "expected_day", "expected_hour"),
    [
        ("2027-03-14 04:59", "2027-03-13", 23),
        ("2027-03-14 07:00", "2027-03-14", 3),
        ("2027-03-15 04:00", "2027-03-15", 0),
        ("2027-11-07 05:30", "2027-11-07", 1),
        ("2027-11-07 06:30", "2027-11-07", 1),
        ("2027-11-08 04:59", "2027-11-07", 23),
    ],
)
def test_sale_day_follows_daylight_saving(data_directory, utc_time, expected_day, expected_hour):
    now = datetime.fromisoformat(utc_time).replace(tzinfo=UTC)
    settings = Settings(shop={"timezone": "America/New_York"})
    with open_shop(data_directory, settings, clock=now.timestamp) as shop:
        shop.sales.record_sale(BANANAS)
        (sale,) = shop.sales.list_today_sales()
    assert sale.sold_at == now.astimezone()
    assert (sale.day, sale.hour) == (date.fromisoformat(expected_day), expected_hour)


def test_iter_sales_spans_pages_and_days(shop_database):
    sales = [make_sale(NOON + timedelta(offset)) for offset in (-1, 0, 0, 0, 0, 3, 3, 3, 4)]
    store_sales(shop_database, *sales)
    assert list(iter_sales(shop_database, DAY, DAY + timedelta(3), page_size=2)) == sales[1:-1]


def test_report_command_works_without_server(data_directory, tmp_path, kiosk):
    settings = write_settings(data_directory, shop={"currency": "JPY"})
    with open_shop(data_directory, settings) as shop:
        line = replace(BANANAS, currency="JPY", name="=1+2")
        shop.sales.record_sale(line)
        shop.sales.void_sale(shop.sales.record_sale(line).id)
    totals = kiosk.run_json("report")[0]
    assert (totals["takings"], totals["items"], totals["kilograms"]) == ("103", 1, 0.25)
    assert kiosk("report").stdout.splitlines()[0].endswith(": ¥103")
    csv_path = tmp_path / "sales.csv"
    kiosk("report", "--csv", csv_path)
    rows = [csv_line.split(",") for csv_line in csv_path.read_text().splitlines()[1:]]
    expected_rows = [("'=1+2", total) for total in ("103", "103", "-103")]
    assert [(row[3], row[9]) for row in rows] == expected_rows
