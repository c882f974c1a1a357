"""Staff flows through the real window of a running application."""

from dataclasses import replace

import pytest

from kiosk.app.bootstrap import Timing
from kiosk.devices.printer.base import PrinterTimeouts
from kiosk.domain.catalogue import Unit
from kiosk.domain.checkout.state import Page
from kiosk.domain.examples import Approval
from kiosk.i18n import customer, markdown, staff
from kiosk.ui.toolkit.elements import RasterImage
from kiosk.ui.toolkit.widgets import BACKSPACE
from kiosk.util.errors import KioskError
from tests.support.checkout import BANANA, LEMON
from tests.support.harness import SAMPLE_ITEMS, STAFF_PIN
from tests.support.printer import MockPrinter
from tests.support.screens import LONG_NAME, LONG_NAME_ZH, assert_valid_layout

WRONG_PIN = "1379"


def unlock_panel(harness):
    harness.set_staff_pin()
    harness.tap_buttons("lock", *STAFF_PIN, "Unlock")
    harness.wait_for_texts("Today's total")


def capture_images(harness, item_name, grams, image_count):
    """On the teaching screen, capture `image_count` differently flipped images of an item."""

    def count_images():
        return sum(isinstance(element, RasterImage) for element in harness.canvas.painted_elements)

    harness.place_item(item_name, grams)
    harness.wait_until(lambda: harness.displayed_state.gross_g, "a stable weight")
    image = SAMPLE_ITEMS[item_name].load_image()
    for flipped_image in (image, image[::-1], image[:, ::-1])[:image_count]:
        previous_count = max(count_images(), 1)  # The camera preview is also a raster image.
        harness.camera.set_image(flipped_image)
        harness.tap_buttons(harness.canvas.snapshot.translator.translate(staff.TAKE_PHOTO))
        harness.wait_until(lambda n=previous_count: count_images() > n, "a new thumbnail")


def wait_for_any_button(harness, *names):
    return harness.wait_until(lambda: next(filter(harness.find_target, names), None), repr(names))


def test_pin_has_no_default_and_locks_out(harness):
    harness.tap_buttons("lock")
    harness.wait_for_texts("No staff PIN is set")
    harness.tap_buttons("Back")
    harness.set_staff_pin()
    harness.tap_buttons("lock")
    for _ in range(4):
        harness.tap_buttons(*WRONG_PIN, "Unlock")
        harness.wait_for_texts("That PIN is wrong.")
    for pin in (WRONG_PIN, STAFF_PIN):
        harness.tap_buttons(*pin, "Unlock")
        harness.wait_for_texts("Too many wrong tries. Wait 1 min.")
    assert not harness.find_target("Shut down")


def test_panel_locks_after_inactivity(harness):
    unlock_panel(harness)
    harness.expire_inactivity_timer()
    harness.tap_buttons("lock")
    harness.wait_for_texts("Enter the staff PIN")


def test_panel_zeroes_scale_and_shuts_down(harness):
    harness.load_cell.set_load(-60)
    harness.wait_for_texts("The scale needs zeroing")
    unlock_panel(harness)
    harness.wait_for_texts("Fault: tap to see why", "Sales to send", "$0.00")
    harness.tap_buttons("Zero the scale", "Yes")
    while harness.locate_button("OK") and "The scale is zeroed" not in harness.get_texts():
        assert any("not still" in text for text in harness.get_texts())
        harness.process_events(0.5)
        harness.tap_buttons("OK", "Zero the scale", "Yes")
    harness.tap_buttons("OK", "Shut down", "No")
    assert not harness.shutdown_requests
    harness.tap_buttons("Shut down", "Yes")
    harness.wait_until(lambda: harness.shutdown_requests, "the shutdown request")
    harness.tap_buttons("Done")
    harness.wait_for_texts("Zero", "0.000")


def test_status_error_is_shown_once(start_kiosk, monkeypatch):
    def raise_journal_error():
        raise KioskError("the journal is damaged")

    status_interval_s = 0.02
    harness = start_kiosk(status_interval_s=status_interval_s)
    monkeypatch.setattr(harness.shop.sales, "get_today_total", raise_journal_error)
    harness.set_staff_pin()
    harness.tap_buttons("lock", *STAFF_PIN, "Unlock")
    harness.wait_for_texts("The journal is damaged")
    harness.tap_buttons("OK", "Shut down")
    harness.process_events(10 * status_interval_s)
    assert harness.find_target("Yes")


def test_product_screen_sets_price_and_sold_out(harness, monkeypatch):
    unlock_panel(harness)
    harness.tap_buttons("Products", *"ban", "Bananas", "Change price", *"3201", BACKSPACE)
    harness.wait_for_texts("$3.20")
    harness.tap_buttons("Save")
    harness.wait_for_texts("$3.20/kg")
    harness.tap_buttons("Mark sold out")
    harness.wait_for_texts("Sold out")
    assert harness.get_product("4011") == replace(BANANA, unit_price=320, active=False)

    def raise_permission_error(*_):
        raise KioskError("this kiosk may only read prices")

    monkeypatch.setattr(harness.shop.prices, "set_sold_out", raise_permission_error)
    harness.tap_buttons("Put on sale")
    harness.wait_for_texts("That did not work", "This kiosk may only read prices")


def test_price_keypad_shows_old_price_and_questions_jump(harness):
    unlock_panel(harness)
    old_text = f"${BANANA.unit_price / 100:.2f}"
    harness.tap_buttons("Products", *"ban", "Bananas", "Change price", *"45000")
    harness.wait_for_texts(f"Bananas, now {old_text}")
    assert_valid_layout(harness.canvas, "staff-price-keypad")
    for answer, expected_price in (("No", BANANA.unit_price), ("Yes", 45000)):
        harness.tap_buttons("Save")
        harness.wait_for_texts(f"Change {old_text} to $450.00?")
        assert_valid_layout(harness.canvas, "staff-price-jump")
        harness.tap_buttons(answer)
        harness.wait_for_texts("$450.00/kg" if answer == "Yes" else "$450.00")
        assert harness.get_product("4011").unit_price == expected_price


@pytest.mark.parametrize(("answer", "usable_count"), [("Yes, learn it", 2), ("No, discard", 0)])
def test_review_resolves_suspended_teaching(harness, answer, usable_count):
    store, service = harness.shop.examples, harness.application.staff
    images = [SAMPLE_ITEMS["Something odd"].load_image()] * 2
    service.teach_product(BANANA, images)
    harness.shop.prices.save_product(replace(BANANA, name="Chanterelles", names={}))
    with pytest.raises(KioskError, match="has just become Chanterelles"):
        service.teach_product(BANANA, images)
    unlock_panel(harness)
    harness.wait_for_texts("Review choices (1)")
    harness.tap_buttons("Review choices")
    harness.wait_for_texts("Is this Chanterelles?", "It was taught as Bananas. Photos suspended: 2")
    assert_valid_layout(harness.canvas, "staff-suspended-teaching")
    harness.tap_buttons(answer)
    harness.wait_for_texts("Nothing is waiting for review.")
    assert sum(item.approval is Approval.APPROVED for item in store.list_examples()) == usable_count


def test_new_product_is_added_taught_and_recognized(harness):
    unlock_panel(harness)
    harness.tap_buttons("New product", *"odd fruit", "Next", *[BACKSPACE] * 4, *"4011", "Next")
    harness.wait_for_texts("That number belongs to Bananas.")
    harness.tap_buttons(BACKSPACE, "9", "Next", "per kg", *"750", "Next", "Take a photo")
    harness.wait_for_texts("The platter is empty. Put the product on it.")
    capture_images(harness, "Something odd", 200, image_count=3)
    harness.tap_buttons("Take a photo")
    harness.wait_for_texts("Nothing has moved. Turn it, then take the next.")
    harness.tap_buttons("Save")
    while wait_for_any_button(harness, "No", "OK") == "No":
        harness.tap_buttons("No")
    harness.wait_for_texts("It is on sale", "Photos learned: 3")
    harness.tap_buttons("OK", "back", "Done")
    harness.wait_for_texts("Please clear the scale")
    harness.remove_item()

    product = harness.get_product("4019")
    assert (product.name, product.unit, product.unit_price) == ("Odd fruit", Unit.KG, 750)
    harness.weigh_item("Something odd", 200)
    harness.wait_for_texts("Odd fruit")
    assert harness.state.candidate_products[0] == product
    checkout = harness.application.checkout
    assert harness.wait_until(lambda: checkout.get_thumbnail("4019"), "the thumbnail")

    harness.tap_buttons("lock", *STAFF_PIN, "Unlock", "Products", *"odd", "Odd fruit")
    harness.tap_buttons("Undo last teaching", "Yes")
    harness.wait_for_texts("Photos forgotten: 3")


def test_new_product_rejects_zero_padded_duplicate_plu(start_kiosk):
    harness = start_kiosk(products=[replace(BANANA, plu="01000")])
    with pytest.raises(KioskError, match="belongs to Bananas"):
        harness.application.staff.add_product(replace(LEMON, plu="1000"))
    unlock_panel(harness)
    harness.tap_buttons("New product", *"lime", "Next")
    harness.wait_for_texts("1001")
    harness.tap_buttons(BACKSPACE, "0", "Next")
    harness.wait_for_texts("That number belongs to Bananas.")


def test_new_product_kind_is_suggested_from_images(harness):
    unlock_panel(harness)
    harness.tap_buttons("New product", *"mini", "Next", "Next", "each", *"45", "Next")
    capture_images(harness, "Bananas", 200, image_count=1)
    harness.tap_buttons("Save")
    harness.wait_for_texts("Is it a kind of banana?")
    harness.tap_buttons("Yes", "OK", "back", "Done")
    harness.remove_item()
    harness.weigh_item("Bananas", 200)
    harness.wait_for_texts("Tap yours to add it", "Mini", "Bananas")


def test_new_product_kind_is_suggested_from_name(harness):
    unlock_panel(harness)
    harness.tap_buttons("New product", *"red banana", "Next", "Next", "per kg", *"900", "Next")
    harness.tap_buttons("Save without photos")
    assert wait_for_any_button(harness, "Yes", "OK") == "Yes"
    harness.tap_buttons("Yes", "OK")
    assert harness.get_product("1000").kind == "banana"


def test_refused_kind_stays_cleared_and_panel_warns(harness):
    unlock_panel(harness)
    harness.tap_buttons("New product", *"apple jam", "Next", "Next", "each", *"90", "Next")
    harness.tap_buttons("Save without photos")
    harness.wait_for_texts("Is it something other than fresh produce?")
    harness.tap_buttons("No")
    harness.wait_for_texts(staff.PRODUCT_UNIDENTIFIED.msgid)
    product = harness.get_product("1000")
    assert (product.kind, product.is_kind_cleared) == (None, True)


def test_panel_reviews_reprints_and_voids_sale(start_kiosk):
    timing = Timing(printer_timeouts=PrinterTimeouts(status_s=30))
    with MockPrinter("zpl") as printer:
        harness = start_kiosk(label=printer.settings, timing=timing)
        example_store = harness.shop.examples
        harness.weigh_item("Bananas", 500)
        harness.select_by_search("gala", "Gala apples")
        harness.confirm_sale()
        harness.wait_until(example_store.list_examples, "the flagged example")
        unlock_panel(harness)
        harness.wait_for_texts("$0.00", "Review choices (1)")  # The order is still open.
        harness.tap_buttons("Review choices")
        harness.wait_for_texts("Is this Gala apples?")
        harness.tap_buttons("Yes, learn it")
        harness.wait_for_texts("Nothing is waiting for review.")
        approvals = [example.approval for example in example_store.list_examples()]
        assert approvals == [Approval.APPROVED]

        harness.tap_buttons("back", "Today's sales", "$1.75", "Reprint", "OK")
        harness.wait_until(lambda: len(printer.jobs) == 2, "the second label")
        assert printer.jobs[0] == printer.jobs[1]
        harness.tap_buttons("Void", "Yes")
        harness.wait_until(
            lambda: any(text.startswith("Voided") for text in harness.get_texts()), "the void"
        )
        assert harness.list_sale_totals() == [175, -175]
        harness.application.checkout.wait_until_drained()
        assert harness.state.basket == ()
        harness.close()


def test_staff_screens_have_valid_layout(start_kiosk, language):
    product = replace(LEMON, name=LONG_NAME, names={"zh": LONG_NAME_ZH}, unit=Unit.KG)
    label = {"printer": "zpl", "address": "/nowhere/lp0"}
    harness = start_kiosk(products=[BANANA, product], screen={"language": language}, label=label)
    translator = harness.application.checkout.get_translator(language)
    product_name = translator.get_name(product)

    def resolve_text(text):
        return text if isinstance(text, str) else translator.translate(text)

    def check_screen(screen_name, *buttons, expected_text=None):
        harness.tap_buttons(*map(resolve_text, buttons))
        if expected_text:
            harness.wait_for_texts(resolve_text(expected_text))
        assert_valid_layout(harness.canvas, f"staff-{screen_name}-{language}")

    harness.weigh_item("Bananas", 500)
    harness.tap_buttons(resolve_text(customer.CHANGE_PRODUCT))
    if not harness.find_target(product_name):
        harness.tap_buttons(resolve_text(customer.OTHER_PRODUCT))
    harness.tap_buttons(product_name)
    harness.wait_until(harness.shop.examples.list_examples, "the flagged example")
    harness.wait_until(lambda: harness.state.has_print_failure, "the print failure")

    check_screen("no-pin", "lock")
    harness.set_staff_pin()
    check_screen(
        "pin", customer.BACK, "lock", *WRONG_PIN, staff.UNLOCK, expected_text=staff.WRONG_PIN
    )
    check_screen("home", *STAFF_PIN, staff.UNLOCK, expected_text=staff.TODAY_TOTAL)
    check_screen("fault", staff.COMPONENT_NAMES["printer"])
    check_screen("shut-down", customer.OK, staff.SHUT_DOWN)
    check_screen("zero", staff.NO, staff.ZERO)
    check_screen("review", staff.NO, staff.REVIEW, expected_text=staff.APPROVE)
    check_screen("reviewed", staff.DISMISS, expected_text=staff.REVIEW_EMPTY)
    check_screen("markdown", "back", markdown.TITLE)
    check_screen("markdown-percent", markdown.ONE_PRODUCT, product_name)
    check_screen("sales", "back", customer.BACK, "back", staff.SALES, expected_text=product_name)
    check_screen("sale", translator.format_money(harness.list_sale_totals()[0]))
    check_screen("void", staff.VOID)
    check_screen("products", staff.NO, "back", "back", staff.PRODUCTS)
    check_screen("product", product_name)
    check_screen("price", staff.CHANGE_PRICE, *"9999999")
    check_screen("teach", "back", staff.TEACH)
    check_screen("name", "back", "back", customer.BACK, staff.NEW_PRODUCT, *"pink lady")
    check_screen("plu", staff.NEXT)
    check_screen("unit", staff.NEXT)
    check_screen("new-photos", customer.PER_UNIT[Unit.KG], "5", staff.NEXT)
    capture_images(harness, "Bananas", 500, image_count=2)
    check_screen("photos")
    check_screen("kind", staff.SAVE, expected_text=staff.YES)
    assert harness.state.page is Page.STAFF
