"""End-to-end tests of the web interface, in Chromium with a phone-sized viewport."""

import io
from dataclasses import replace
from datetime import UTC, datetime

from PIL import Image
from playwright.sync_api import expect

from kiosk.app.bootstrap import open_shop
from kiosk.app.shop.pairing import pair_kiosk
from kiosk.domain.examples import Approval
from kiosk.domain.review_flag import parse_flag
from kiosk.protocol.identity import PairingCode
from tests.support.browser import click_button, get_unit_price, has_horizontal_overflow
from tests.support.shop import (
    BANANAS,
    execute_sql,
    make_example,
    make_sale,
    store_sales,
)

MARKUP_TEXT = 'Crème <b>doux</b> "白菜" <script>'


def test_sales_page_charts_exports_and_escapes_names(office, page):
    expect(page.get_by_text("No sales in these days")).to_be_visible()
    now = datetime.now(UTC).astimezone()
    voided_sale = make_sale(now, total=9900)
    markup_sale = make_sale(
        now, plu="77", name=MARKUP_TEXT + "x" * 60, total=200, flag=parse_flag(MARKUP_TEXT)
    )
    void = voided_sale.create_void("till", 4, now)
    store_sales(office.database, make_sale(now), markup_sale, voided_sale, void)
    page.reload()
    expect(page.locator(".metric-grid")).to_contain_text("$3.03")
    expect(page.locator("#products")).to_contain_text(MARKUP_TEXT)
    page.get_by_role("link", name="Weight").click()
    page.get_by_text("Show the figures").first.click()
    page.locator(".chart-figures a").last.click()
    expect(page.locator(".chart")).to_have_count(1)
    expect(page.locator(".chart")).to_contain_text("$3.03 · 0.50 kg")
    with page.expect_download() as download:
        page.get_by_role("button", name="Download sales").click()
    assert len(download.value.path().read_text(encoding="utf-8").splitlines()) == 5
    for path in ("/", "/?days=28", "/?days=120", "/?days=364", "/prices", "/review", "/kiosks"):
        assert page.goto(path).ok
        assert not has_horizontal_overflow(page), path
        expect(page.locator("script:not([src]), b:text-is('doux')")).to_have_count(0)


def test_price_list_validates_and_saves_only_changed_fields(office, page):
    page.goto("/prices")
    execute_sql(office.database, "UPDATE products SET unit_price = 9 WHERE plu = '4053'")
    page.get_by_label("Price of Banana").fill("free")
    page.get_by_label("Carrot is on sale").uncheck()
    click_button(page, "Save changes")
    expect(page.locator(".error-text")).to_contain_text("'free' is not a number")
    page.get_by_label("Price of Banana").fill("320")
    click_button(page, "Save changes")
    expect(page.get_by_role("alert")).to_contain_text("1.79/kg becomes 320/kg")
    assert get_unit_price(office, "4011") == 1.79
    page.get_by_label("Price of Banana").fill("3,20")
    click_button(page, "Save changes")
    expect(page.get_by_role("status")).to_have_text("Saved 2 products.")
    assert (get_unit_price(office, "4011"), get_unit_price(office, "4053")) == (3.2, 9)
    assert execute_sql(office.database, "SELECT plu FROM products WHERE NOT active") == [("4562",)]


def test_price_pages_show_invalid_row_fault(office, page):
    execute_sql(office.database, "UPDATE products SET unit_price = 1.795 WHERE plu = '4011'")
    for path in ("/prices", "/prices/product?plu=4011"):
        page.goto(path)
        expect(page.get_by_text("Off sale until corrected.")).to_contain_text("unit_price")


def test_product_form_creates_product_and_offer(office, page):
    page.goto("/prices/product")
    page.get_by_label("PLU").fill("4011")
    page.locator("[name='name:']").fill(MARKUP_TEXT)
    page.get_by_label("Price, USD").fill("2.40")
    page.get_by_label("Unit").select_option("jin")
    click_button(page, "Save")
    expect(page.locator(".error-text")).to_have_text("Banana already has this PLU")
    page.get_by_label("PLU").fill("77")
    click_button(page, "Save")
    page.get_by_role("link", name=MARKUP_TEXT).click()
    page.get_by_label("Offer price").fill("1.99")
    page.get_by_label("Last day").fill("2099-01-31")
    click_button(page, "Save")
    expect(page.get_by_text("Offer 1.99 until")).to_be_visible()
    page.get_by_role("link", name=MARKUP_TEXT).click()
    expect(page.get_by_text("New at 2.40/jin")).to_be_visible()


def test_product_form_replaces_expired_offer(office, page):
    expired_offer = "offer_price = 0.99, offer_from = '2020-01-01', offer_until = '2020-01-07'"
    execute_sql(office.database, f"UPDATE products SET {expired_offer} WHERE plu = '4011'")
    page.goto("/prices/product?plu=4011")
    page.get_by_label("Offer price").fill("1.29")
    click_button(page, "Save")
    expect(page.get_by_text("Offer 1.29")).to_be_visible()


def test_product_form_matches_kind_and_keeps_it_cleared(office, page):
    page.goto("/prices/product")
    page.get_by_label("PLU").fill("77")
    page.locator("[name='name:']").fill("Cherry tomatoes")
    page.get_by_label("Price, USD").fill("2.40")
    click_button(page, "Save")
    expect(page.locator(".tag")).to_have_text("tomato")
    page.get_by_role("link", name="Cherry tomatoes").click()
    expect(page.get_by_label("Looks like")).to_have_value("tomato")
    page.get_by_label("Looks like").fill("")
    click_button(page, "Save")
    expect(page.get_by_text("No kind: 77 Cherry tomatoes.")).to_contain_text("before every sale")
    assert execute_sql(office.database, "SELECT kind FROM products WHERE plu = '77'") == [("",)]


def test_review_page_shows_flagged_sale_and_approves_example(data_directory, office, page):
    Image.new("RGB", (64, 48), "yellow").save(jpeg_buffer := io.BytesIO(), "JPEG")
    flag_text = "chose Banana where the camera saw Lemon"
    with open_shop(data_directory, office.settings) as shop:
        sale = shop.sales.record_sale(replace(BANANAS, flag=parse_flag(flag_text)))
        example = make_example(Approval.FLAGGED, sale.id)
        shop.examples.add_examples([(example, jpeg_buffer.getvalue())])
        shop.sync.sync_all()
        store_sales(office.database, {"id": "malformed"})
        page.goto("/review")
        expect(page.locator("nav .badge")).to_have_text("2")
        expect(page.get_by_text(f"The customer {flag_text}.")).to_be_visible()
        expect(page.locator("img.review-image")).to_have_js_property("naturalWidth", 64)
        click_button(page, "teach it")
        click_button(page, "Dismiss")
        expect(page.get_by_text("Nothing to review")).to_be_visible()
        shop.sync.sync_all()
        assert shop.examples.list_examples()[0].approval is Approval.APPROVED


def test_kiosks_page_pairs_and_revokes_kiosk(tmp_path, office, page):
    page.goto("/kiosks")
    click_button(page, "Add a kiosk")
    code = PairingCode.parse(page.locator(".code-block").inner_text().removeprefix("kiosk pair "))
    pair_kiosk(tmp_path, office.settings.shop, code, "By the door")
    page.goto("/kiosks")
    page.get_by_text("Lost or retired?").first.click()
    click_button(page, "Revoke its key")
    expect(page.get_by_role("heading", name="By the door")).to_contain_text("Revoked")
    click_button(page, "Sign out")
    assert page.goto("/kiosks").url.endswith("/sign-in")
