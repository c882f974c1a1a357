"""The price list and product forms lose no input and overwrite no edit, in Chromium."""

from datetime import date, timedelta

from playwright.sync_api import expect

from kiosk.storage.shop.examples import merge_examples
from kiosk.storage.shop.pictures import save_picture
from tests.support.browser import click_button, get_unit_price, save_screenshots
from tests.support.shop import execute_sql, make_example


def update_product(office, plu, assignments):
    execute_sql(office.database, f"UPDATE products SET {assignments} WHERE plu = '{plu}'")


def read_product(office, plu, columns):
    rows = execute_sql(office.database, f"SELECT {columns} FROM products WHERE plu = '{plu}'")
    return rows[0] if rows else None


def add_filler_products(office, count):
    values = ", ".join(f"('{index}', 'Filler {index}', 'apple', 1)" for index in range(count))
    execute_sql(
        office.database, f"INSERT INTO products (plu, name, kind, unit_price) VALUES {values}"
    )


def test_second_editor_sees_conflict_and_keeps_input(office, page):
    page.goto("/prices")
    page.get_by_label("Price of Gala apple").fill("4.20")
    page.get_by_label("Price of Banana").fill("1.99")
    other_page = page.context.new_page()
    other_page.goto("/prices/product?plu=4135")
    other_page.get_by_label("Price, USD").fill("0.60")
    other_page.get_by_label("Unit").select_option("each")
    click_button(other_page, "Save")
    other_page.close()

    click_button(page, "Save changes")

    expect(page.get_by_role("alert")).to_contain_text("unit kg → each, price 4.10 → 0.60")
    expect(page.get_by_role("alert")).to_be_in_viewport()
    expect(page.get_by_label("Price of Gala apple")).to_have_value("4.20")
    save_screenshots(page, "conflict")
    assert (get_unit_price(office, "4135"), get_unit_price(office, "4011")) == (0.6, 1.79)
    page.get_by_label("Price of Gala apple").fill("0.65")
    click_button(page, "Save changes")
    assert (get_unit_price(office, "4135"), get_unit_price(office, "4011")) == (0.65, 1.99)


def test_product_form_survives_sql_edit_and_deletion(office, page):
    page.goto("/prices/product?plu=4011")
    page.get_by_label("Origin").fill("Ecuador")
    update_product(office, "4011", "unit_price = 2.5")
    click_button(page, "Save")
    expect(page.get_by_role("alert")).to_contain_text("price 1.79 → 2.50")
    expect(page.get_by_label("Price, USD")).to_have_value("2.50")
    execute_sql(office.database, "DELETE FROM products WHERE plu = '4011'")
    click_button(page, "Save")
    expect(page.get_by_role("alert")).to_contain_text("deleted this product")
    click_button(page, "Save")
    assert read_product(office, "4011", "name, origin, unit_price") == ("Banana", "Ecuador", 2.5)


def test_find_and_next_carry_typed_prices(office, page):
    add_filler_products(office, 60)
    page.goto("/prices")
    page.get_by_label("Price of Banana").fill("1.99")
    click_button(page, "Next")
    page.get_by_label("Price of Lemon").fill("3.95")
    page.get_by_label("Name or PLU").fill("carrot")
    with page.expect_navigation():
        page.keyboard.press("Enter")
    expect(page.get_by_text("Not saved")).to_have_count(2)
    save_screenshots(page, "carried")
    page.get_by_label("Name or PLU").fill("zzzz")
    click_button(page, "Find")
    assert get_unit_price(office, "4011") == 1.79
    with page.expect_navigation():
        page.get_by_label("Price of Banana").press("Enter")
    assert (get_unit_price(office, "4011"), get_unit_price(office, "4053")) == (1.99, 3.95)


def test_link_asks_before_discarding_and_back_shows_current_switches(office, page):
    update_product(office, "4562", "active = 0")
    page.goto("/prices")
    page.get_by_label("Banana is on sale").click()
    with page.expect_event("dialog", lambda dialog: not dialog.accept()), page.expect_navigation():
        page.get_by_role("link", name="Kiosks").click()
    update_product(office, "4562", "active = 1")
    page.go_back()
    page.get_by_label("Price of Lemon").fill("3.95")
    click_button(page, "Save changes")
    assert read_product(office, "4562", "active") == (1,)


def test_expired_sign_in_keeps_typed_prices(office, page):
    page.goto("/prices")
    page.get_by_label("Price of Banana").fill("1.99")
    page.context.clear_cookies()
    click_button(page, "Save changes")
    save_screenshots(page, "sign-in")
    for password in ("wrong", office.password):
        page.get_by_label("Password").fill(password)
        click_button(page, "Sign in")
    save_screenshots(page, "resume")
    click_button(page, "Send it again")
    expect(page.get_by_role("status")).to_have_text("Saved 1 product.")
    assert get_unit_price(office, "4011") == 1.99


def test_database_outage_keeps_typed_prices(office, page):
    page.goto("/prices")
    page.get_by_label("Price of Banana").fill("1.99")
    execute_sql(office.database, "RENAME TABLE products TO moved_products")
    click_button(page, "Save changes")
    execute_sql(office.database, "RENAME TABLE moved_products TO products")
    click_button(page, "Send it again")
    assert get_unit_price(office, "4011") == 1.99


def test_confirmation_covers_only_questioned_prices(office, page):
    page.goto("/prices")
    page.get_by_label("Price of Banana").fill("179")
    click_button(page, "Save changes")
    page.get_by_label("Save it as typed").check()
    page.get_by_label("Price of Lemon").fill("380")
    click_button(page, "Save changes")
    expect(page.get_by_role("alert")).to_contain_text("3.8/kg becomes 380/kg")
    assert get_unit_price(office, "4053") == 3.8
    page.get_by_label("Save it as typed").check()
    click_button(page, "Save changes")
    assert (get_unit_price(office, "4011"), get_unit_price(office, "4053")) == (179, 380)


def test_error_names_its_product_and_scrolls_to_it(page):
    page.goto("/prices")
    page.get_by_label("Price of Tomato").fill("free")
    click_button(page, "Save changes")
    expect(page.locator(".error-text")).to_contain_text("Tomato, price: 'free' is not a number.")
    expect(page.locator(".error-text")).to_be_in_viewport(ratio=1)
    save_screenshots(page, "error")


def test_product_form_refuses_ineffective_offers(office, page):
    page.goto("/prices/product?plu=4011")
    for price, last_day, end_time, expected_text in [
        ("1.79", "", "", "must be lower"),
        ("0.99", "2020-01-01", "", "would never apply"),
        ("", "2099-01-01", "", "needs a price"),
        ("0.99", "", "18:00", "needs a day"),
    ]:
        page.get_by_label("Offer price").fill(price)
        page.get_by_label("Last day").fill(last_day)
        page.get_by_label("Ends at").fill(end_time)
        click_button(page, "Save")
        expect(page.locator(".error-text")).to_contain_text(expected_text)
        expect(page.locator(".error-text")).to_be_in_viewport()
    save_screenshots(page, "offer-error")
    page.get_by_label("Last day").fill("2099-01-01")
    click_button(page, "Save")
    assert read_product(office, "4011", "offer_until") == ("2099-01-01 18:00",)


def test_list_marks_future_and_ended_offers_and_ends_one(office, page):
    later_day = date.today() + timedelta(days=2)
    update_product(office, "4011", f"offer_price = 0.99, offer_from = '{later_day} 17:00'")
    update_product(office, "4562", "offer_price = 0.5, offer_until = '2020-01-07'")
    update_product(office, "4053", f"offer_price = 2, offer_until = '{later_day}'")
    page.goto("/prices")
    expect(page.get_by_text("Offer 0.99 starts")).to_contain_text("17:00")
    expect(page.get_by_text("Offer 0.50 ended Jan 7")).to_be_visible()
    save_screenshots(page, "offers")
    click_button(page, "End offer")
    assert read_product(office, "4053", "offer_price, offer_until") == (None, None)


def test_product_form_saves_rules_and_questions_unknown_kind(office, page):
    page.goto("/prices/product?plu=4053")
    page.get_by_label("Unit").select_option("net")
    page.get_by_text("Names in other languages").click()
    inputs = {"Price, USD": "0.40", "Multi-buy": "3 for $1.20", "Looks like": "lemmon"}
    inputs |= {"VAT rate": "5,5", "German name": "Zitronen", "Markdown": "25", "Class": "II"}
    for label, text in inputs.items():
        page.get_by_label(label).fill(text)
    click_button(page, "Save")
    expect(page.locator(".error-text")).to_contain_text("would cost no more")
    page.get_by_label("Multi-buy").fill("3 for $1")
    click_button(page, "Save")
    expect(page.get_by_role("alert")).to_contain_text("is it “lemon”?")
    save_screenshots(page, "product", is_full_page=True)
    page.get_by_label("Save it as typed").check()
    click_button(page, "Save")
    expect(page.get_by_role("link", name="Lemon")).to_contain_text("3 for $1.00")
    columns = "unit, vat_rate, name_de, quality_class, markdown_percent"
    assert read_product(office, "4053", columns) == ("net", 5.5, "Zitronen", "II", 25)
    click_button(page, "End markdown")
    assert read_product(office, "4053", "markdown_percent, markdown_day") == (None, None)


def test_product_is_renumbered_with_its_photos_and_deleted(office, page):
    with office.database.begin_transaction() as connection:
        merge_examples(connection, [(make_example(), b"jpeg")])
        save_picture(connection, "4011", "Banana", b"jpeg")
    page.goto("/prices/product?plu=4011")
    page.get_by_label("PLU").fill("4053")
    click_button(page, "Save")
    expect(page.locator(".error-text")).to_have_text("Lemon already has this PLU")
    page.get_by_label("PLU").fill("4186")
    click_button(page, "Save")
    assert (read_product(office, "4011", "name"), get_unit_price(office, "4186")) == (None, 1.79)
    query = "SELECT plu, approval FROM examples ORDER BY plu"
    assert execute_sql(office.database, query) == [("4011", "withdrawn"), ("4186", "approved")]
    assert execute_sql(office.database, "SELECT plu FROM product_pictures") == [("4186",)]

    page.get_by_role("link", name="Banana").click()
    update_product(office, "4186", "origin = 'Peru'")
    for expected_text in ("origin none → Peru", "Deleted PLU 4186"):
        page.get_by_text("No longer sold?").click()
        click_button(page, "Delete Banana")
        expect(page.locator(".alert")).to_contain_text(expected_text)
    assert read_product(office, "4186", "name") is None
    assert execute_sql(office.database, "SELECT plu FROM product_pictures") == []
