"""The Find a sale page, in Chromium with a phone-sized viewport, and the search behind it."""

from dataclasses import replace
from datetime import timedelta
from decimal import Decimal

import pytest
from playwright.sync_api import expect

from kiosk.app.bootstrap import open_shop
from kiosk.config.settings import load_settings
from kiosk.domain.barcodes import BarcodeLayout
from kiosk.domain.order_code import format_order_code, generate_order_code
from kiosk.domain.order_event import OrderStatus
from kiosk.domain.payment import PaymentMethod
from kiosk.labels.barcode import build_barcode
from kiosk.storage.shop.sale_search import PAGE_SIZE, search_sales
from tests.support.browser import click_button, save_screenshots
from tests.support.shop import BANANAS, NOON, execute_sql, make_sale, store_sales

LEEKS = replace(
    BANANAS, plu="4629", name="<b>Leek</b>", total=250, tare_g=Decimal(8), on_offer=True
)


def search_for(page, text):
    page.get_by_role("searchbox").fill(text)
    click_button(page, "Find")


def test_find_sale_confirm_payment_and_close_day(data_directory, office, page):
    code, abandoned_code = generate_order_code(), generate_order_code()
    with open_shop(data_directory, load_settings(data_directory)) as shop:
        execute_sql(office.database, "UPDATE kiosks SET name = 'By the door'")
        leeks = shop.sales.record_sale(replace(LEEKS, vat_rate=Decimal(7)), code)
        bananas = shop.sales.record_sale(BANANAS, code)
        shop.sales.record_order_event(code, OrderStatus.DECLARED, PaymentMethod.PIX)
        shop.sales.void_sale(bananas.id)
        shop.sales.record_sale(replace(BANANAS, total=999), abandoned_code)
        shop.sales.record_order_event(abandoned_code, OrderStatus.ABANDONED)
        shop.sync.send_sales()

    page.goto("/")
    page.get_by_role("link", name="Another $9.99 was weighed but not paid").click()
    expect(page.locator("#results li")).to_have_count(3)
    expect(page.locator("#results")).to_contain_text("Abandoned")
    save_screenshots(page, "find", is_full_page=True)
    for text in (leeks.id[:8].upper(), "2 304629 002505", format_order_code(code).lower()):
        search_for(page, text)
        expect(page.get_by_role("heading", level=1)).to_have_text(
            f"Order {format_order_code(code)}"
        )
    for text in ("By the door", "<b>Leek</b>", "0.250 kg", "0.008 kg", "Special offer", "-$1.03"):
        expect(page.locator("main")).to_contain_text(text)
    save_screenshots(page, "order", is_full_page=True)
    for text in ("%", "'", "é" * 12, "2304629002512"):
        search_for(page, text)
        expect(page.locator("#results")).to_contain_text("No sale matches")

    page.goto("/find")
    click_button(page, "Money received")
    expect(page.locator("#declared")).to_have_count(0)
    expect(page.locator("#results")).to_contain_text("Paid · Pix")
    page.get_by_role("link", name="Close the day").click()
    expect(page.locator("#summary li")).to_have_text(
        [
            *("Pix$2.50", "Takings$2.50", "VAT 7% in $2.50$0.16"),
            *("Refunds, already deducted$1.03", "Weighed but not paid$9.99"),
        ]
    )
    save_screenshots(page, "day", is_full_page=True)
    export_rows = page.request.get("/sales.csv").text().splitlines()
    assert sum(Decimal(row.split(",")[-1]) for row in export_rows[1:]) == Decimal("2.50")


def test_search_reads_every_barcode_layout(shop_database):
    sale = make_sale(plu="042")
    store_sales(
        shop_database, sale, make_sale(plu="43"), make_sale(plu="042", total=9, net_g=Decimal(2))
    )
    with shop_database.connect() as connection:
        for layout in set(BarcodeLayout) - {BarcodeLayout.NONE}:
            digits = build_barcode(sale.line, layout).digits
            for text in (digits, digits.zfill(13)):
                page = search_sales(connection, text, None, None)
                assert [match for match, _ in page.entries] == [sale], layout


@pytest.mark.parametrize("text", ["", "2304011001031"])
def test_pages_list_each_sale_of_the_day_once(shop_database, text):
    sales = [make_sale(NOON + timedelta(seconds=index)) for index in range(PAGE_SIZE + 5)]
    store_sales(shop_database, *sales, make_sale(NOON + timedelta(1)))
    with shop_database.connect() as connection:
        first_page = search_sales(connection, text, NOON.date(), None)
        last_page = search_sales(connection, text, NOON.date(), first_page.next_number)
    assert [sale for sale, _ in first_page.entries + last_page.entries] == sales[::-1]
    assert last_page.next_number is None
