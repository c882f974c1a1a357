"""The product picture and the shared search, in Chromium."""

from PIL import Image
from playwright.sync_api import expect

from tests.support.browser import click_button, save_screenshots


def test_picture_is_uploaded_shown_and_removed(page, tmp_path):
    Image.new("RGB", (4000, 3000), "gold").save(image_path := tmp_path / "banana.jpg")
    page.goto("/prices/product?plu=4011")
    page.get_by_label("Photo for its tile").set_input_files(image_path)
    click_button(page, "Upload picture")
    expect(page.get_by_role("img", name="Banana")).to_have_js_property("naturalWidth", 288)
    save_screenshots(page, "picture", is_full_page=True)
    click_button(page, "Remove picture")
    expect(page.get_by_role("img", name="Banana")).to_have_count(0)


def test_search_tolerates_typing_errors_and_synonyms(page):
    for query, name in (
        ("bananna", "Banana"),
        ("smith apples", "Granny Smith"),
        ("capsicum", "pepper"),
    ):
        page.goto(f"/prices?q={query}")
        expect(page.get_by_role("link", name=name)).to_have_count(1)
        expect(page.get_by_role("link", name="Lemon")).to_have_count(0)
