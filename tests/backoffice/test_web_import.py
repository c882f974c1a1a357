"""The price import page, in Chromium with a phone-sized viewport."""

from playwright.sync_api import expect

from kiosk.backoffice.web import price_import
from tests.storage.test_price_lists import make_xlsx
from tests.support.browser import click_button, get_unit_price, save_screenshots
from tests.support.shop import execute_sql


def upload(page, content, name="week.csv"):
    page.goto("/prices/import")
    content = content.encode() if isinstance(content, str) else content
    file = {"name": name, "mimeType": "text/csv", "buffer": content}
    page.get_by_label("Price list").set_input_files(file)
    click_button(page, "Show what would change")


def get_shown_fields(page, name):
    fields = page.locator(".change-list > li", has_text=name).locator("dl > div")
    return [" ".join(text.split()) for text in fields.all_text_contents()]


def read_product(office, plu, columns):
    return tuple(
        execute_sql(office.database, f"SELECT {columns} FROM products WHERE plu = '{plu}'")[0]
    )


def test_preview_shows_every_field_under_its_heading(office, page):
    upload(page, "Code;Preis\n4011;ask\n")
    expect(page.get_by_role("alert")).to_contain_text("Line 2, Preis: 'ask' is not a number")
    save_screenshots(page, "import-errors", is_full_page=True)

    upload(
        page,
        "Code;Artikel;Preis;Tara;Herkunft;Archiviert;Lager\n4011;Banana;179;0;;nein;4\n"
        "77;New <b>potatoes</b>;2,40;6;Pfalz;ja;9\n",
    )
    save_screenshots(page, "import-preview", is_full_page=True)
    assert get_shown_fields(page, "Banana") == ["Preis1.79/kg → 179.00/kg"]
    assert get_shown_fields(page, "New <b>potatoes</b>")[:5] == [
        *("unitkg", "Preis2.40/kg", "Tara6", "on sale, from Archiviertno", "HerkunftPfalz")
    ]
    click_button(page, "Save these changes")
    assert get_unit_price(office, "4011") == 1.79
    page.get_by_label("These prices are meant").check()
    click_button(page, "Save these changes")
    assert get_unit_price(office, "4011") == 179
    assert read_product(office, "77", "tare_g, origin, active") == (6, "Pfalz", 0)


def test_preview_lists_every_change_up_to_its_limit(office, page, monkeypatch):
    content = "plu,name,price\n" + "".join(f"{plu},Jam {plu},2\n" for plu in range(1, 251))
    upload(page, content)
    expect(page.locator(".change-list > li")).to_have_count(250)
    monkeypatch.setattr(price_import, "MAX_PREVIEWED_CHANGES", 249)
    upload(page, content)
    expect(page.get_by_role("alert")).to_contain_text("over 249 products")


def test_save_keeps_edits_made_after_the_preview(office, page):
    apple_price = get_unit_price(office, "4135")
    content = f"plu,price,active\n4011,1.99,1\n4135,{apple_price},1\n"
    upload(page, content)
    execute_sql(office.database, "UPDATE products SET active = 0 WHERE plu = '4011'")
    execute_sql(office.database, "UPDATE products SET unit_price = 5.55 WHERE plu = '4135'")
    click_button(page, "Save these changes")
    expect(page.get_by_text("Saved 1 product.")).to_be_visible()
    assert (get_unit_price(office, "4011"), get_unit_price(office, "4135")) == (1.99, 5.55)
    assert read_product(office, "4011", "active") == (0,)


def test_save_refuses_a_price_whose_product_has_changed(office, page):
    upload(page, "plu,price\n4011,1.99\n4135,4.44\n")
    execute_sql(office.database, "UPDATE products SET unit = 'each' WHERE plu = '4011'")
    click_button(page, "Save these changes")
    expect(page.get_by_role("alert")).to_contain_text("Nothing was saved")
    expect(page.locator(".change-list > li", has=page.locator(".tag"))).to_contain_text("4011")
    assert get_shown_fields(page, "Banana") == ["price1.79 each → 1.99 each"]
    save_screenshots(page, "import-stale")
    assert get_unit_price(office, "4135") != 4.44
    click_button(page, "Save these changes")
    assert get_unit_price(office, "4135") == 4.44


def test_sheet_and_columns_are_chosen_and_remembered(office, page):
    def make_workbook(price):
        rows = [["Kod", "Nazwa", "Koszt", "Cena"], [4011, "Banan", 0.9, price]]
        return make_xlsx(Hurt=[["Kod", "Cena"], [4011, 0.5]], Sklep=rows)

    upload(page, make_workbook(2.29), "cennik.xlsx")
    page.get_by_label("Sheet").select_option("Sklep")
    click_button(page, "Continue")
    save_screenshots(page, "import-columns")
    page.get_by_label("Kod").select_option(label="PLU")
    click_button(page, "Continue")
    expect(page.get_by_role("alert")).to_contain_text("'Cena' may be a price")
    save_screenshots(page, "import-questions")
    page.get_by_label("Cena").select_option(label="price")
    click_button(page, "Continue")
    assert get_shown_fields(page, "Banana") == ["Cena1.79/kg → 2.29/kg"]
    click_button(page, "Save these changes")

    upload(page, make_workbook(2.39), "cennik.xlsx")
    click_button(page, "Save these changes")
    assert get_unit_price(office, "4011") == 2.39


def test_changed_choice_is_previewed_before_it_is_saved(office, page):
    upload(page, "plu;name;price\n9;Äpfel;2,10\n".encode("mac-roman"))
    page.get_by_text("How the file is read").click()
    page.get_by_label("Encoding").select_option("mac-roman")
    click_button(page, "Save these changes")
    expect(page.get_by_role("alert").first).to_contain_text("Nothing is saved yet")
    click_button(page, "Save these changes")
    assert read_product(office, "9", "name") == ("Äpfel",)
