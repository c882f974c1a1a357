"""The Sales and Kiosks pages, by touch in Chromium at phone size."""

from dataclasses import replace
from datetime import UTC, timedelta
from decimal import Decimal

import pytest
from playwright.sync_api import expect
from sqlalchemy import update

from kiosk.i18n.formatting import ReportFormatter
from kiosk.storage.shop.fleet import record_heartbeats, register_kiosk
from kiosk.storage.shop.tables import kiosks
from tests.support.browser import click_button, has_horizontal_overflow, save_screenshots
from tests.support.demand import BANANA, CARROT, LEMON, edit_product, make_daily_sales
from tests.support.shop import NOON, execute_sql, make_sale, store_sales

NOW = NOON.replace(minute=41)
MORNING, AFTERNOON = ["08:10", "09:30", "11:00"] * 3, ["12:20", "15:00", "17:00"] * 3


@pytest.fixture
def fixed_clock(monkeypatch):
    monkeypatch.setattr(ReportFormatter, "get_now", lambda self: NOW.astimezone(UTC))


def add_kiosks(database, name, *kiosk_ids):
    execute_sql(database, "DELETE FROM kiosks")
    with database.begin_transaction() as connection:
        for kiosk_id in kiosk_ids:
            register_kiosk(connection, kiosk_id, name)
    record_heartbeats(database, {kiosk_id: {} for kiosk_id in kiosk_ids})


def test_sales_page_shows_true_trends_forecast_and_chart_values(fixed_clock, office, page, browser):
    store_sales(
        office.database,
        *make_daily_sales(NOW, range(15), BANANA, MORNING),
        *make_daily_sales(NOW, range(15), LEMON, AFTERNOON),
        *make_daily_sales(NOW, range(7), CARROT, MORNING[:3], net_g=Decimal(4000)),
        make_sale(NOW - timedelta(365)),
    )
    edit_product(office.database, LEMON, "active = 0", NOW)
    page.goto("/?days=1")
    expect(page.locator("#products .delta")).to_have_text(["+0%", "+0%"])
    expect(page.locator("#trends")).to_have_count(0)
    expect(page.locator("#tomorrow li > :first-child")).to_have_text(["Banana", "Carrot"])
    expect(page.locator("#tomorrow li").last).to_contain_text("12 kg")
    expect(page.locator("#tomorrow li small").last).to_contain_text("–")
    expect(page.locator("#sold-out")).to_contain_text("Lemon")
    page.goto("/?days=28")
    expect(page.locator(".delta")).to_have_count(0)

    options = {"viewport": page.viewport_size, "storage_state": page.context.storage_state()}
    with browser.new_context(has_touch=True, is_mobile=True, **options) as touch_context:
        touch_page = touch_context.new_page()
        touch_page.goto(office.page_url)
        visible_values = touch_page.locator(".chart-value:visible")
        expect(visible_values).to_have_count(0)
        for index, expected_text in ((6, "$15.45 · 15.0 kg"), (7, "$28.84 · 33.2 kg")):
            touch_page.locator(".chart-target").nth(index).tap(position={"x": 5, "y": 5})
            expect(visible_values).to_have_text([expected_text])
        save_screenshots(touch_page, "sales", is_full_page=True)
        touch_page.get_by_text("Show the figures").first.tap()
        touch_page.get_by_role("link", name="Tue, Mar 9, 2027").tap()
        expect(touch_page.locator(".metric-grid")).to_contain_text("$21.63")
        assert not has_horizontal_overflow(touch_page)


def test_sales_page_warns_of_silent_kiosk_and_orders_latest(fixed_clock, office, page):
    add_kiosks(office.database, "Door", "a")
    yen_sale = make_sale(NOW - timedelta(hours=2), currency="JPY", total=700, unit_price=2800)
    store_sales(office.database, make_sale(NOW), replace(yen_sale, sequence=2))
    for silence, warning_count in ((timedelta(minutes=1), 0), (timedelta(hours=3), 1)):
        with office.database.begin_transaction() as connection:
            connection.execute(update(kiosks).values(seen_at=NOW - silence))
        page.reload()
        expect(page.get_by_text("Door has been out of touch since")).to_have_count(warning_count)
    expect(page.locator("#latest b")).to_have_text(["$1.03", "¥700"])
    expect(page.locator("#latest li").last).to_contain_text("¥2,800/kg")
    save_screenshots(page, "sales-warning", is_full_page=True)


def test_kiosks_have_distinct_editable_names(office, page):
    add_kiosks(office.database, "raspberrypi", "a", "b")
    page.goto("/kiosks")
    card = page.locator("article", has_text="raspberrypi 2")
    card.get_by_text("Rename").click()
    card.get_by_label("Name").fill("RaspberryPi")
    click_button(page, "Save")
    expect(page.get_by_role("alert")).to_contain_text("Another kiosk is called RaspberryPi")
    save_screenshots(page, "kiosks", is_full_page=True)
    card.get_by_label("Name").fill("<b>Café</b> door")
    click_button(page, "Save")
    expect(page.locator("article h2")).to_contain_text(["<b>Café</b> door", "raspberrypi"])
