"""A repeated POST has one effect and one result, and Review decisions can be undone."""

import io
import re
from datetime import timedelta

import pytest
from PIL import Image
from playwright.sync_api import expect

from kiosk.domain.examples import Approval
from kiosk.domain.review_flag import parse_flag
from kiosk.storage.shop.examples import list_changes_since, merge_examples, set_approval_by_sale
from tests.support.browser import click_button, save_screenshots, set_animation_rate
from tests.support.shop import NOON, execute_sql, make_example, make_sale, store_sales


def submit_concurrently(page, button_name, count=3):
    """Send the button's form `count` times at once, as repeated taps do; return the responses."""
    return page.get_by_role("button", name=button_name).evaluate(
        """(button, count) => Promise.all(Array.from({length: count}, async () => {
            const body = new URLSearchParams(new FormData(button.form, button));
            const url = button.form.getAttribute("action") ?? "";
            const response = await fetch(url, {method: "POST", body});
            return [response.status, await response.text()];
        }))""",
        count,
    )


@pytest.fixture
def scripted_page(browser, office, page):
    """Like `page`, but the test's script may call `fetch`, which the pages' policy forbids."""
    options = {"viewport": page.viewport_size, "storage_state": page.context.storage_state()}
    with browser.new_context(base_url=office.page_url, bypass_csp=True, **options) as context:
        yield context.new_page()


@pytest.fixture
def flagged_sales(office):
    """Three flagged sales with photos, newest first."""
    Image.new("RGB", (64, 48), "orange").save(jpeg_buffer := io.BytesIO(), "JPEG")
    flag = parse_flag("chose Banana where the camera saw Orange")
    sales = [make_sale(NOON - timedelta(minutes=index), flag=flag) for index in range(3)]
    store_sales(office.database, *sales)
    examples = [(make_example(Approval.FLAGGED, sale.id), jpeg_buffer.getvalue()) for sale in sales]
    with office.database.begin_transaction() as connection:
        merge_examples(connection, examples)
    return sales


def list_replicated_approvals(office):
    with office.database.connect() as connection:
        return [example.approval for _, (example, _) in list_changes_since(connection, 0, 10)]


def test_repeated_save_reports_success_each_time(office, scripted_page):
    page = scripted_page
    page.goto("/prices/product")
    page.get_by_label("PLU").fill("77")
    page.get_by_label("Name", exact=True).fill("Leek")
    page.get_by_label("Price, USD").fill("2")
    responses = submit_concurrently(page, "Save")
    assert [(status, "Saved 1 product." in html) for status, html in responses] == [(200, True)] * 3
    # A late duplicate does not undo a later edit.
    execute_sql(office.database, "DELETE FROM products WHERE plu = '77'")
    click_button(page, "Save")
    assert execute_sql(office.database, "SELECT name FROM products WHERE plu = '77'") == []


def test_repeated_post_issues_one_pairing_code_and_stores_it_encrypted(office, scripted_page):
    scripted_page.goto("/kiosks")
    responses = submit_concurrently(scripted_page, "Add a kiosk")
    (code,) = {re.search(r"kiosk pair ([^<\s]+)", html)[1] for _, html in responses}
    query = "SELECT COUNT(*) FROM tickets WHERE purpose = 'pairing'"
    assert execute_sql(office.database, query) == [(1,)]
    for (response,) in execute_sql(office.database, "SELECT response FROM form_submissions"):
        assert code.encode() not in response
        assert response.startswith(b"gAAAA")


def test_second_tap_does_not_reach_next_page(office, page, flagged_sales):
    # Frozen animations put the second tap within the guard's time on a machine of any speed.
    page.goto("/review")
    set_animation_rate(page, 0)
    click_button(page, "teach it")
    button = page.get_by_role("button", name="teach it").first
    button.evaluate("button => button.scrollIntoView({block: 'center'})")
    box = button.bounding_box()
    button.evaluate("button => button.onclick = () => { window.wasTapped = true; return false }")
    page.mouse.click(box["x"] + 10, box["y"] + 10)
    assert not page.evaluate("window.wasTapped")
    assert list_replicated_approvals(office) == [Approval.APPROVED]


def test_review_decision_is_undone(office, page, flagged_sales):
    page.goto("/review")
    with page.expect_navigation():
        page.get_by_role("button", name="teach it").last.click()
    expect(page.get_by_text("Taught to every kiosk.")).to_be_in_viewport()
    save_screenshots(page, "review-undo")
    click_button(page, "Undo")
    assert list_replicated_approvals(office) == [Approval.WITHDRAWN]
    expect(page.locator("img.review-image").last).to_have_js_property("naturalWidth", 64)
    click_button(page, "Dismiss")
    click_button(page, "Undo")
    expect(page.locator("nav .badge")).to_have_text("3")
    expect(page.get_by_text("Staff dismissed")).to_have_count(0)


def test_stale_review_shows_voids_and_staff_decisions(office, page, flagged_sales):
    page.goto("/review")
    store_sales(office.database, flagged_sales[0].create_void("till", 9, NOON))
    with office.database.begin_transaction() as connection:
        set_approval_by_sale(connection, flagged_sales[1].id, Approval.APPROVED)
        set_approval_by_sale(connection, flagged_sales[2].id, Approval.WITHDRAWN)
    click_button(page, "teach it")
    expect(page.get_by_role("alert")).to_contain_text("out of date, so nothing was changed")
    expect(page.locator("article")).to_contain_text(["Voided", "Staff approved", "Staff dismissed"])
    assert list_replicated_approvals(office) == [Approval.APPROVED, Approval.WITHDRAWN]
    save_screenshots(page, "review-stale", is_full_page=True)

    other_page = page.context.new_page()
    other_page.goto("/review")
    click_button(other_page, "Dismiss")
    click_button(page, "teach it")
    expect(page.locator("article").first).to_contain_text(
        re.compile("out of date.*Dismissed", re.DOTALL)
    )
