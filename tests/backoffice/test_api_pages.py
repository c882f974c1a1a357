"""The tokens page and the API reference, in Chromium with a phone-sized viewport."""

from playwright.sync_api import expect

from tests.support.api import create_client, create_secret
from tests.support.browser import click_button

MARKUP_NAME = 'Till <b>"1"</b>'


def test_token_is_shown_once_and_revoked(office, page):
    page.goto("/kiosks")
    page.get_by_role("link", name="API tokens").click()
    page.get_by_label("What will use it").fill(MARKUP_NAME)
    click_button(page, "Create token")
    secret = page.locator(".code-block").inner_text()
    page.reload()
    expect(page.locator("article")).to_have_count(1)
    with create_client(office.page_url, secret) as client:
        assert [client.get(path).status_code for path in ("/products", "/sales")] == [200, 403]
        page.goto("/kiosks/tokens")
        assert secret not in page.content()
        expect(page.locator("article")).to_contain_text(MARKUP_NAME)
        expect(page.locator("article")).not_to_contain_text("never")
        page.get_by_text("Lost or retired?").click()
        click_button(page, "Revoke token")
        expect(page.locator("article")).to_contain_text("Revoked")
        assert client.get("/products").status_code == 401


def test_reference_sends_request_with_no_external_resource(office, page):
    console_errors = []
    page.on("console", lambda entry: entry.type == "error" and console_errors.append(entry.text))
    page.goto("/api/docs")
    page.get_by_role("button", name="Authorize").first.click()
    page.locator(".modal-ux input").fill(create_secret(office.database))
    page.get_by_role("button", name="Apply credentials").click()
    page.locator(".modal-ux").get_by_text("Close").click()
    page.locator("#operations-Products-get_product .opblock-summary-method").click()
    page.get_by_role("button", name="Try it out").click()
    page.get_by_placeholder("plu").fill("4011")
    page.get_by_role("button", name="Execute").click()
    expect(page.locator(".live-responses-table")).to_contain_text("Banana")
    assert not console_errors
