"""The back office in each language, in Chromium at phone size."""

import re
from datetime import UTC, datetime

import pytest
from playwright.sync_api import expect

from kiosk.domain.language import Language
from kiosk.storage.shop.fleet import record_heartbeats
from tests.support.browser import click_button, has_horizontal_overflow, save_screenshots
from tests.support.demand import BANANA, make_daily_sales
from tests.support.shop import store_sales

PAGE_PATHS = ("/", "/prices", "/prices/product?plu=4011", "/prices/import", "/review", "/kiosks")


@pytest.mark.parametrize(
    "languages", [[Language.GERMAN], pytest.param(list(Language), marks=pytest.mark.soak)]
)
def test_pages_fit_translated_text(office, page, languages):
    now = datetime.now(UTC)
    store_sales(office.database, *make_daily_sales(now, range(15), BANANA, ["09:00", "16:00"]))
    for language in languages:
        page.locator(f".language-links [lang={language}]").click()
        expect(page.locator("html")).to_have_attribute("lang", language)
        for path in PAGE_PATHS:
            assert page.goto(path).ok
            assert not has_horizontal_overflow(page), (language, path)
            save_screenshots(page, re.sub(r"\W", "", path) + f"-{language}", is_full_page=True)


def test_browser_language_selects_text_formats_and_errors(office, page):
    now = datetime.now(UTC)
    store_sales(office.database, *make_daily_sales(now, [1], BANANA, ["09:00"], total=123450))
    camera_status = "the camera has stalled; check its cable"
    record_heartbeats(office.database, {"door": {"devices": {"camera": camera_status}}})
    options = {"base_url": office.page_url, "storage_state": page.context.storage_state()}
    with page.context.browser.new_context(locale="de-AT", **options) as german_context:
        page = german_context.new_page()
        page.goto("/")
        expect(page.locator(".metric-grid")).to_contain_text("1.234,50 $")
        page.goto("/kiosks")
        expect(page.get_by_text("die Kamera hängt; prüfen Sie ihr Kabel")).to_be_visible()
        page.goto("/prices")
        page.get_by_label("Preis für Banana").fill("<b>frei</b>")
        click_button(page, "Speichern")
        expect(page.locator(".error-text")).to_contain_text("'<b>frei</b>' ist keine Zahl")
        page.goto("/?first=2027-02-02&last=2027-01-01")
        expect(page.get_by_role("alert")).to_contain_text("Der erste Tag darf nicht")
