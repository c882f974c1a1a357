"""The back office on MariaDB, and a signed-in Chromium page with a phone-sized viewport."""

import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from kiosk.demo.backoffice import run_local_backoffice
from kiosk.storage.shop.seed import load_sample_catalogue
from tests.support.browser import click_button, set_animation_rate
from tests.support.shop import write_settings


@pytest.fixture(scope="module")
def browser():
    if not (chromium_path := shutil.which("chromium")):
        pytest.skip("Chromium is not installed: apt-get install chromium")
    expect.set_options(timeout=30_000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium_path)


@pytest.fixture
def office(data_directory, mariadb):
    settings = write_settings(data_directory, database={"url": mariadb.url})
    with run_local_backoffice(data_directory, settings) as office:
        load_sample_catalogue(office.database)
        yield office


@pytest.fixture
def page(browser, office):
    """A signed-in page. Teardown asserts that it requested no external URL."""
    viewport = {"width": 360, "height": 740}
    with browser.new_context(viewport=viewport, base_url=office.page_url) as browser_context:
        page = browser_context.new_page()
        set_animation_rate(page, 100)
        requested_urls = []
        page.on("request", lambda request: requested_urls.append(request.url))
        page.goto("/")
        page.get_by_label("Password").fill(office.password)
        click_button(page, "Sign in")
        yield page
        assert all(url.startswith(office.page_url) for url in requested_urls)
