"""Tiles, undo, the picture menu, search and the tare key, with real Qt events."""

from dataclasses import replace

import pytest
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest

from kiosk.domain.catalogue import Product, Unit
from kiosk.domain.checkout.events import ConfirmQuote, SellProduct
from kiosk.domain.checkout.state import Selecting
from kiosk.domain.examples import Approval
from kiosk.domain.recognition import Recognition, Verdict
from kiosk.ui.toolkit.elements import TouchTarget
from tests.support.checkout import BANANA, GALA, GRANNY, LEMON, PRODUCTS, make_recognition

APPLES = make_recognition("apple")
LEEKS = Product("4629", "Leeks", Unit.KG, 260, "leek")
BOK_CHOY = Product("4545", "Bok choy", Unit.KG, 550, "bok-choy")
HONEY = Product("5021", "Honey", Unit.JAR, 650, "not-produce")
SHOP_PRODUCTS = (*PRODUCTS, LEEKS, BOK_CHOY, HONEY)


def weigh_load(harness, grams, recognition):
    harness.stub_recognition(recognition)
    return harness.weigh_item("Bananas", grams)


def list_sales(harness):
    return [(sale.line.plu, sale.line.total) for sale in harness.shop.sales.list_today_sales()]


def list_selling_tiles(harness):
    return [
        element.name
        for element in harness.canvas.painted_elements
        if isinstance(element, TouchTarget)
        and element.action
        and any(isinstance(argument, SellProduct) for argument in element.action.arguments)
    ]


def test_tile_sells_with_one_tap_and_undo_offers_load_again(harness):
    weigh_load(harness, 500, APPLES)
    harness.wait_for_texts("$1.75", "$3.49/kg", "$1.90", "$3.79/kg")
    harness.tap_buttons(GRANNY.name)
    harness.wait_for_texts("Added")
    harness.tap_buttons("Undo", GALA.name)
    harness.wait_for_texts("Added", GALA.name)
    assert list_sales(harness) == [(GRANNY.plu, 190), (GRANNY.plu, -190), (GALA.plu, 175)]

    harness.remove_item()
    harness.tap_buttons("Undo")
    harness.wait_for_texts("Put your fruit or veg on the scale")
    assert sum(harness.list_sale_totals()) == 0


def test_undone_selection_is_not_learned(harness):
    weigh_load(harness, 500, APPLES)
    harness.tap_buttons(GRANNY.name)
    harness.wait_until(harness.shop.examples.list_examples, "the example")
    harness.tap_buttons("Undo")
    harness.wait_until(
        lambda: harness.shop.examples.list_examples()[0].approval is Approval.WITHDRAWN,
        "the example to be withdrawn",
    )


def test_tile_sells_only_total_that_was_painted(harness):
    weigh_load(harness, 500, APPLES)
    position = harness.locate_button(GALA.name)
    QTest.mousePress(harness.canvas, Qt.MouseButton.LeftButton, pos=position)
    weigh_load(harness, 900, APPLES)
    QTest.mouseRelease(harness.canvas, Qt.MouseButton.LeftButton, pos=position)

    # The price changes, and the tap arrives before the repaint.
    harness.wait_until(harness.canvas.is_painted, "the repaint")
    harness.application.checkout.remove_listener(harness.canvas.schedule_refresh)
    harness.shop.prices.set_price(GALA.plu, 400)
    harness.wait_until(
        lambda: harness.state.catalogue.by_plu[GALA.plu].unit_price == 400, "the new price"
    )
    assert "$3.14" in harness.get_texts()
    QTest.mouseClick(harness.canvas, Qt.MouseButton.LeftButton, pos=position)
    harness.application.checkout.add_listener(harness.canvas.schedule_refresh)
    harness.application.checkout.wait_until_drained()
    assert (harness.state.phase, list_sales(harness)) == (Selecting(), [])


def test_counted_tile_shows_and_sells_corrected_count(harness):
    weigh_load(harness, 360, make_recognition("lemon", "apple", verdict=Verdict.UNSURE, count=3))
    harness.wait_for_texts("3 × $0.60", "$1.80")
    harness.tap_buttons("plus")
    harness.wait_for_texts("4 × $0.60", "$2.40")
    harness.tap_buttons(LEMON.name)
    harness.wait_for_texts("Added")
    assert list_sales(harness) == [(LEMON.plu, 240)]


def test_larger_screen_shows_more_tiles(start_kiosk):
    apples = [replace(GALA, plu=str(3000 + index), name=f"Apple {index}") for index in range(14)]
    harness = start_kiosk(products=[*apples, BANANA])
    weigh_load(harness, 500, make_recognition("apple", "banana"))
    tile_counts = []
    for size in ((1920, 1080), (1280, 720), (480, 800), (800, 480)):
        harness.canvas.resize(*size)
        harness.canvas.grab()
        tile_counts.append(len(list_selling_tiles(harness)))
    assert tile_counts == [12, 12, 10, 9]
    harness.tap_buttons("More")
    assert list_selling_tiles(harness) == [product.name for product in apples[9:]]


def test_menu_sells_by_category_with_and_without_load(start_kiosk):
    harness = start_kiosk(products=SHOP_PRODUCTS)
    weigh_load(harness, 500, APPLES)
    harness.tap_buttons("Something else", "Citrus", "back", "Onions & garlic", LEEKS.name)
    harness.wait_for_texts("Added")
    harness.remove_item()
    harness.tap_buttons("Picture menu", "Everything else", HONEY.name)
    harness.wait_for_texts("Please check the count")
    harness.confirm_sale(harness.get_button_name(ConfirmQuote))
    assert list_sales(harness) == [(LEEKS.plu, 130), (HONEY.plu, 650)]


def test_search_tolerates_typing_errors_and_synonyms(start_kiosk):
    harness = start_kiosk(products=SHOP_PRODUCTS)
    weigh_load(harness, 500, None)
    harness.tap_buttons("Find by name or number")
    for query, name in (("tomatos", "Tomatoes"), ("bananna", "Bananas"), ("pak choi", "Bok choy")):
        harness.tap_buttons(*"\b" * 7, *query)
        assert list_selling_tiles(harness) == [name]
    harness.tap_buttons("Bok choy")
    harness.wait_for_texts("Added")
    assert list_sales(harness) == [(BOK_CHOY.plu, 275)]


def test_sold_out_product_says_so(start_kiosk):
    harness = start_kiosk(products=[GALA, replace(BANANA, active=False)])
    weigh_load(harness, 500, make_recognition(verdict=Verdict.UNSURE, unsold_kind="banana"))
    harness.wait_for_texts("Sorry, this is sold out")
    harness.tap_buttons("Find by name or number", *"ban")
    harness.wait_for_texts("Bananas", "Sold out")
    assert not harness.find_target("Bananas")


@pytest.mark.parametrize(
    "bowl_recognition",
    [Recognition(Verdict.NONE), make_recognition("leek", verdict=Verdict.UNSURE)],
)
def test_tare_key_excludes_own_container(start_kiosk, bowl_recognition):
    harness = start_kiosk(products=SHOP_PRODUCTS)
    weigh_load(harness, 200, bowl_recognition)
    harness.tap_buttons("Tare")
    harness.wait_for_texts("Now fill your container", "Tare 0.200 kg", "0.000")
    harness.remove_item()
    harness.wait_for_texts("Now fill your container", "Tare 0.200 kg")
    weigh_load(harness, 700, make_recognition("leek"))
    harness.wait_for_texts("Net weight", "0.500", "Tare 0.200 kg")
    harness.confirm_sale()
    harness.remove_item()
    assert weigh_load(harness, 700, make_recognition("leek")).line.net_g == 700
    assert list_sales(harness) == [(LEEKS.plu, 130)]
