"""Comparisons and forecasts, from sales and price history in both kinds of shop database."""

from dataclasses import replace
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from zoneinfo import ZoneInfo

import pytest
from sqlalchemy import update

from kiosk.domain.catalogue import Unit
from kiosk.domain.time_correction import TimeCorrection
from kiosk.storage.shop.fleet import list_kiosks, register_kiosk
from kiosk.storage.shop.kiosk_names import KioskNameError, rename_kiosk
from kiosk.storage.shop.reports import Period, SalesTotals, build_report
from kiosk.storage.shop.sales import list_latest_sales
from kiosk.storage.shop.seed import load_sample_catalogue
from kiosk.storage.shop.tables import price_history
from tests.support.demand import BANANA, CARROT, LEMON, edit_product, make_daily_sales
from tests.support.shop import NOON, execute_sql, make_sale, store_sales

NOW = NOON.replace(minute=41)
TODAY = NOW.date()


@pytest.fixture
def database(shop_database):
    load_sample_catalogue(shop_database)
    with shop_database.begin_transaction() as connection:
        connection.execute(update(price_history).values(changed_at=NOW - timedelta(400)))
    return shop_database


def read_report(database, day_count=1, now=NOW):
    with database.connect() as connection:
        return build_report(connection, Period.from_last_day(now.date(), day_count), "USD", now)


def get_changes(report):
    return {product.plu: product.relative_change for product in report.products}


@pytest.mark.parametrize(
    "now", [NOW, datetime(2027, 3, 16, 12, 41, tzinfo=ZoneInfo("America/New_York"))], ids=str
)
def test_identical_days_show_no_change_at_any_time(database, now):
    store_sales(
        database,
        *make_daily_sales(now, range(15), BANANA, ["08:10", "09:30", "12:40", "12:42"]),
        *make_daily_sales(now, range(15), CARROT, ["12:05", "12:50", "16:00", "17:00"]),
    )
    for day_count in (1, 7):
        report = read_report(database, day_count, now)
        assert get_changes(report) == {BANANA: 0, CARROT: 0}
        assert report.previous_totals == report.totals


@pytest.mark.parametrize("days_ago", [365, 15, 13])
def test_stray_sale_enables_no_comparison(database, days_ago):
    times = [f"{hour:02}:00" for hour in range(6, 18)]
    store_sales(database, *make_daily_sales(NOW, range(9), BANANA, times))
    store_sales(database, make_sale(NOW - timedelta(days_ago)))
    report = read_report(database, 7)
    assert (report.previous_totals, get_changes(report)) == (SalesTotals(), {BANANA: None})


def test_product_introduced_in_previous_period_has_no_trend(database):
    store_sales(
        database,
        *make_daily_sales(NOW, range(15), BANANA, ["09:00", "10:00"]),
        *make_daily_sales(NOW, range(8), CARROT, ["09:00", "10:00"]),
    )
    assert get_changes(read_report(database, 7)) == {BANANA: 0, CARROT: None}


def test_forecast_of_new_off_sale_and_piece_products(database):
    times = ["09:00", "10:00", "11:00", "15:00"]
    store_sales(
        database,
        *make_daily_sales(NOW, range(35), BANANA, times),
        *make_daily_sales(NOW, range(35), LEMON, times, unit=Unit.EACH, count=3),
        *make_daily_sales(NOW, range(7), CARROT, times, net_g=Decimal(3000)),
    )
    edit_product(database, BANANA, "active = 0", NOW - timedelta(minutes=5))
    forecast = read_report(database).forecast
    assert (forecast.day, set(forecast.on_sale)) == (TODAY + timedelta(1), {CARROT, LEMON})
    carrots = forecast.on_sale[CARROT]
    assert carrots.kilograms == pytest.approx(Decimal(12), rel=Decimal("0.03"))
    assert carrots.low < carrots.expected < carrots.high
    assert forecast.on_sale[LEMON].pieces == 12
    assert forecast.sold_out[BANANA].kilograms == pytest.approx(Decimal(1), rel=Decimal("0.03"))


def test_forecast_corrects_for_recorded_sell_outs(database):
    times = ["09:00", "10:00", "15:00", "16:00"]
    store_sales(
        database,
        *make_daily_sales(NOW, range(1, 22), BANANA, times * 4),
        *make_daily_sales(NOW, range(8, 22), CARROT, times),
        *make_daily_sales(NOW, range(1, 8), CARROT, times[:2]),
    )
    for days_ago in range(7, 0, -1):
        edit_product(database, CARROT, "active = 0", NOON - timedelta(days_ago))
        edit_product(database, CARROT, "active = 1", NOON - timedelta(days_ago, hours=-8))
    assert read_report(database).forecast.on_sale[CARROT].net_mg == pytest.approx(1e6, rel=0.06)


def test_forecast_follows_offers_and_skips_closed_day(database):
    open_days = [days_ago for days_ago in range(1, 29) if days_ago % 7 != 6]
    times = ["09:00", "10:00", "15:00", "16:00"]
    offer_days = (1, 2, 3, 4, 5)
    store_sales(
        database,
        *make_daily_sales(NOW, open_days, BANANA, times * 4),
        *make_daily_sales(NOW, open_days, CARROT, times),
        *make_daily_sales(NOW, offer_days, CARROT, times),
    )
    offer = "offer_price = ROUND(unit_price * 0.65, 2), offer_from = '{}', offer_until = '{}'"
    past_offer = offer.format(TODAY - timedelta(5), TODAY - timedelta(1))
    edit_product(database, CARROT, past_offer, NOW - timedelta(9))
    forecast = read_report(database).forecast
    assert forecast.day == TODAY + timedelta(2)
    assert forecast.on_sale[CARROT].net_mg == pytest.approx(1e6, rel=0.1)
    edit_product(database, CARROT, offer.format(forecast.day, forecast.day), NOW)
    carrots = read_report(database).forecast.on_sale[CARROT]
    assert carrots.is_on_offer and carrots.net_mg == pytest.approx(2e6, rel=0.1)


def test_latest_sales_are_ordered_by_corrected_time(database):
    newest, older, voided = (make_sale(NOW - timedelta(hours=hours)) for hours in (1, 3, 90))
    void = voided.create_void("till", 2, NOW - timedelta(hours=2))
    misdated = replace(make_sale(datetime(2020, 1, 1, tzinfo=UTC)), time_in_doubt=True)
    correction = TimeCorrection(
        id="c", kiosk="till", sequence=3, corrects=misdated.id, uptime_ms=1,
        sold_at=NOW, day=TODAY, hour=12,
    )  # fmt: skip
    late_arrivals = [make_sale(NOW - timedelta(2, minutes=minutes)) for minutes in range(9)]
    store_sales(database, newest, older, misdated, correction.model_dump(mode="json"))
    store_sales(database, voided, *late_arrivals, make_sale(NOW + timedelta(300)), void)
    with database.connect() as connection:
        latest_ids = [sale.id for sale in list_latest_sales(connection, 5, NOW)]
    assert latest_ids == [misdated.id, newest.id, void.id, older.id, late_arrivals[0].id]


def test_kiosk_names_are_distinct(shop_database):
    def list_names():
        with shop_database.connect() as connection:
            return [kiosk.name for kiosk in list_kiosks(connection)]

    with shop_database.begin_transaction() as connection:
        for kiosk_id in ("a", "b", "b", "c"):
            register_kiosk(connection, kiosk_id, "raspberrypi")
    assert list_names() == ["raspberrypi", "raspberrypi 2", "raspberrypi 3"]
    execute_sql(shop_database, "UPDATE kiosks SET name = 'Door'")
    assert list_names() == ["Door", "Door 2", "Door 3"]
    with shop_database.begin_transaction() as connection:
        for name in ("", "  ", "x" * 101, "a\0b", " DOOR  2"):
            with pytest.raises(KioskNameError):
                rename_kiosk(connection, "c", name)
        rename_kiosk(connection, "c", " Café  corner ")
    assert list_names() == ["Café corner", "Door", "Door 2"]
