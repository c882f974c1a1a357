from dataclasses import replace

from kiosk.demo.sample_produce import render_empty_platter
from kiosk.i18n import staff
from tests.support.checkout import BANANA
from tests.support.harness import SAMPLE_ITEMS, STAFF_PIN
from tests.support.screens import assert_valid_layout


def test_staff_teach_unknown_product_from_advice(harness):
    unknown_product = replace(BANANA, plu="7001", name="Zorblat", names={}, kind=None)
    harness.application.staff.add_product(unknown_product)
    harness.wait_until(lambda: "7001" in harness.displayed_state.catalogue.by_plu, "the product")
    harness.set_staff_pin()
    harness.tap_buttons("lock", *STAFF_PIN, "Unlock")
    harness.wait_for_texts("Today's total")
    harness.tap_buttons("Teach next")
    harness.wait_for_texts("Unknown to the camera, so every sale asks")
    assert_valid_layout(harness.canvas, "staff-teach-next")

    harness.tap_buttons("Zorblat")
    harness.place_item("Something odd", 200)
    harness.wait_until(lambda: harness.displayed_state.gross_g, "a stable weight")
    translate = harness.canvas.snapshot.translator.translate
    harness.camera.set_image(render_empty_platter())
    harness.tap_buttons("Take a photo")
    harness.wait_for_texts(translate(staff.IMAGE_UNUSABLE))
    harness.camera.set_image(SAMPLE_ITEMS["Something odd"].load_image())
    harness.tap_buttons("Take a photo", "Save")
    harness.wait_for_texts("Photos learned: 1")

    assert harness.application.staff.list_teaching_advice() == []
