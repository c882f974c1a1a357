"""Customer flows with real Qt events, the shipped model and a real journal."""

import threading
from dataclasses import replace

import pytest
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest

from kiosk.app.bootstrap import Timing
from kiosk.devices.printer.base import PrinterTimeouts
from kiosk.domain.checkout.state import Clearing, Halted, Idle, Priced, Selecting, Sold
from kiosk.domain.examples import Approval
from kiosk.domain.recognition import Verdict
from kiosk.util.errors import KioskError
from kiosk.vision.manifest import INSTALLED_MODEL_LINK
from tests.support.checkout import BANANA, GALA, make_recognition
from tests.support.printer import NO_PAPER_STATUS, READY_STATUS, MockPrinter
from tests.support.screens import scan_barcodes

LEFT_BUTTON = Qt.MouseButton.LeftButton
NO_MODIFIER = Qt.KeyboardModifier.NoModifier


def click_after_delay(harness, position, delay_ms):
    """Click with an event timestamp `delay_ms` after the previous one, and apply the result."""
    window_handle = harness.canvas.windowHandle()
    QTest.mousePress(window_handle, LEFT_BUTTON, NO_MODIFIER, position, delay_ms)
    QTest.mouseRelease(window_handle, LEFT_BUTTON, NO_MODIFIER, position, 40)
    harness.application.checkout.wait_until_drained()


def test_sale_is_priced_automatically_and_confirmed_by_touch(harness):
    harness.weigh_item("Bananas", 250)
    harness.wait_for_texts("Bananas", "0.250", "4.10", "1.03", "$1.03", "Stable")
    assert harness.list_sale_totals() == []
    touchscreen, position = QTest.createTouchDevice(), harness.locate_button("Add to basket")
    QTest.touchEvent(harness.canvas, touchscreen).press(0, position).commit()
    QTest.touchEvent(harness.canvas, touchscreen).release(0, position).commit()
    harness.wait_for_texts("Added")
    assert harness.list_sale_totals() == [103]
    assert scan_barcodes(harness.canvas) == ["2304011001031"]


def test_total_uses_displayed_weight(start_kiosk):
    harness = start_kiosk(products=[replace(BANANA, unit_price=1000)])
    harness.weigh_item("Bananas", 577.4)
    harness.wait_for_texts("0.578", "5.78")
    harness.confirm_sale()
    lines = [sale.line for sale in harness.shop.sales.list_today_sales()]
    assert [(line.net_g, line.total) for line in lines] == [(578, 578)]


@pytest.mark.parametrize(
    ("shop_settings", "expected_text"),
    [({"currency": "JPY", "locale": "ja_JP"}, "￥103"), ({"currency": "KWD"}, "KWD0.103")],
)
def test_total_uses_currency_digits(start_kiosk, shop_settings, expected_text):
    harness = start_kiosk(products=[BANANA], shop=shop_settings)
    harness.weigh_item("Bananas", 250)
    harness.wait_for_texts(expected_text)
    harness.confirm_sale()
    assert harness.list_sale_totals() == [103]


def test_tare_above_gross_weight_is_rejected(harness):
    harness.weigh_item("Bananas", 100)
    harness.select_by_search("gr", "Green grapes")
    harness.wait_for_texts("That's lighter than its packing", "Tare 0.150 kg")
    assert not harness.find_target("Add to basket")


def test_item_state_resets_between_sales(harness):
    harness.weigh_item("Bananas", 1000)
    harness.tap_buttons("In a bag?", "Paper bag")
    harness.wait_for_texts("0.992", "Tare 0.008 kg", "Net weight")
    harness.confirm_sale()
    harness.remove_item()
    harness.weigh_item("Tomatoes", 400)
    assert "Bananas" not in harness.get_texts()
    harness.select_by_search("4064", "Tomatoes")
    harness.confirm_sale()
    lines = [sale.line for sale in harness.shop.sales.list_today_sales()]
    assert [(line.plu, line.net_g, line.tare_g) for line in lines] == [
        ("4011", 992, 8),
        ("4064", 400, 0),
    ]


def test_next_sale_requires_empty_platter(start_kiosk):
    harness = start_kiosk()
    harness.weigh_item("Bananas", 500)
    harness.confirm_sale()
    for name, grams in (("Bananas", 700), ("Tomatoes", 380)):
        harness.place_item(name, grams)
        harness.wait_until(lambda grams=grams: harness.state.gross_g == grams, "the new weight")
        harness.wait_for_phase(Sold)
        assert not harness.find_target("Add to basket")
    harness.close()

    restarted_harness = start_kiosk(
        initial_phase=None,
        products=(),
        load_cell=harness.load_cell,
        camera_image=harness.simulator.current_item.load_image(),
    )
    restarted_harness.wait_for_phase(Halted, Clearing)
    restarted_harness.tap_buttons("No, start a new basket")
    restarted_harness.wait_for_texts("Please clear the scale")
    harness.load_cell.set_load(0)
    restarted_harness.wait_for_phase(Idle)
    assert restarted_harness.list_sale_totals() == [205]


def test_double_tap_triggers_one_action(harness):
    harness.stub_recognition(make_recognition("apple"))
    harness.weigh_item("Bananas", 500)
    # The undo button of the next screen overlaps the bottom of this tile.
    tile_rect = harness.find_target("Gala apples").rect
    position = (
        tile_rect.split_bottom(80)[0].qrect.center() * harness.canvas.scale_factor
    ).toPoint()
    click_after_delay(harness, position, 10)
    harness.wait_for_texts("Added")
    assert harness.canvas.find_target_at(position).name == "Undo"
    click_after_delay(harness, position, 100)
    assert (harness.state.pending_void_ids, harness.list_sale_totals()) == (set(), [175])


def test_confirm_requires_quote_painted_at_press(harness):
    checkout = harness.application.checkout
    harness.weigh_item("Bananas", 500)
    position = harness.locate_button("Add to basket")
    QTest.mousePress(harness.canvas, LEFT_BUTTON, pos=position)
    harness.weigh_item("Bananas", 900)
    harness.wait_for_texts("$3.69")
    QTest.mouseRelease(harness.canvas, LEFT_BUTTON, pos=position)
    checkout.wait_until_drained()
    assert isinstance(harness.state.phase, Priced)

    # A quote that has been computed but not painted cannot be confirmed either.
    harness.canvas.setUpdatesEnabled(False)
    harness.place_item("Bananas", 1200)
    harness.wait_until(
        lambda: isinstance(harness.state.phase, Priced) and harness.state.gross_g == 1200,
        "the new quote",
    )
    QTest.mouseClick(harness.canvas, LEFT_BUTTON, pos=position)
    checkout.wait_until_drained()
    assert isinstance(harness.state.phase, Priced)
    assert harness.list_sale_totals() == []


def test_inactive_organic_variant_requires_selection(start_kiosk):
    organic_gala = replace(GALA, plu="94135", name="Organic Gala", active=False)
    harness = start_kiosk(products=[GALA, organic_gala])
    harness.stub_recognition(make_recognition("apple"))
    assert harness.weigh_item("Bananas", 500) == Selecting()
    harness.wait_for_texts("Tap yours to add it", "Gala apples", "Organic Gala", "Sold out")
    assert not harness.find_target("Organic Gala")


def test_residual_load_is_not_billed(harness):
    harness.weigh_item("Bananas", 500)
    harness.place_item("Bananas", 14)
    harness.wait_for_texts("Please clear the scale")
    harness.place_item("Bananas", 514)
    # A faulted scale emits no event to wait for, so allow the new load to settle.
    harness.process_events(1.2)
    assert "Please clear the scale" in harness.get_texts()
    harness.remove_item()
    assert harness.weigh_item("Bananas", 500).line.net_g == 500


def test_price_change_applies_from_next_weighing(harness):
    harness.weigh_item("Bananas", 500)
    harness.shop.prices.set_price("4011", 900)
    harness.wait_until(
        lambda: harness.state.catalogue.by_plu["4011"].unit_price == 900, "the new price"
    )
    harness.confirm_sale()
    harness.remove_item()
    harness.weigh_item("Bananas", 500)
    harness.confirm_sale()
    assert harness.list_sale_totals() == [205, 450]


def test_basket_remove_and_finish_in_chinese(harness):
    harness.tap_buttons("中文")
    harness.weigh_item("Bananas", 500)
    harness.tap_buttons("加入购物篮")
    harness.wait_for_texts("已加入", "香蕉")
    harness.remove_item()
    for count in (2, 3):
        harness.tap_buttons("按名称或编码查找", *"nm", "柠檬", *["plus"] * (count - 1))
        harness.tap_buttons(f"加入 {count} 个")
        harness.wait_for_texts("已加入", f"{count} 件")
    harness.tap_buttons("3 件", "删除")
    harness.wait_for_texts("2 件", "$3.25")
    harness.tap_buttons("完成")
    order_code = harness.wait_until(lambda: harness.displayed_state.order, "the order").code
    assert set(scan_barcodes(harness.canvas)) == {"2304011002052", "2304053001204", order_code}
    harness.tap_buttons("完成")
    harness.wait_for_texts("Put your fruit or veg on the scale")
    assert harness.list_sale_totals() == [205, 120, 180, -180]


def test_implausible_count_is_questioned_and_flagged(harness):
    harness.stub_recognition(make_recognition("lemon"))
    harness.weigh_item("Lemons", 2400)
    harness.wait_for_texts("Heavy for 1 piece. How many?")
    harness.tap_buttons("It really is 1 piece")
    harness.confirm_sale("Add 1 piece")
    assert "the weight contradicts" in str(harness.state.basket[0].line.flag)


def test_padlock_then_back_keeps_price(harness):
    harness.stub_recognition(make_recognition("banana"))
    harness.weigh_item("Bananas", 500)
    harness.tap_buttons("lock", "Back")
    harness.confirm_sale()
    assert harness.list_sale_totals() == [205]


def test_auto_confirm_skips_counted_items(start_kiosk):
    harness = start_kiosk(screen={"auto_confirm_s": 2})
    harness.stub_recognition(make_recognition("lemon", count=3))
    assert harness.weigh_item("Lemons", 236).countdown_s is None
    harness.wait_for_texts("Please check the count", "Add 3 pieces")
    harness.tap_buttons("minus")
    harness.confirm_sale("Add 2 pieces")
    harness.remove_item()

    harness.stub_recognition(make_recognition("banana"))
    harness.place_item("Bananas", 500)
    harness.wait_for_texts("Added")
    assert harness.list_sale_totals() == [120, 205]


def test_detected_hand_retries_recognition(start_kiosk):
    harness = start_kiosk(timing=Timing(hand_timeout_s=60))
    harness.stub_recognition(make_recognition("tomato", verdict=Verdict.UNSURE, has_hand=True))
    harness.place_item("Bananas", 500)
    harness.wait_for_texts("Please move your hand away")
    harness.stub_recognition(make_recognition("banana"))
    harness.camera.set_image(harness.simulator.current_item.load_image()[::-1])
    harness.wait_for_texts("Bananas", "$2.05")


def test_cheaper_selection_flags_sale_and_example(harness):
    harness.weigh_item("Bananas", 500)
    harness.select_by_search("gala", "Gala apples")
    harness.confirm_sale()
    (sale,) = harness.shop.sales.list_today_sales()
    assert "cheaper Gala" in str(sale.line.flag)
    (example,) = harness.wait_until(harness.shop.examples.list_examples, "the example")
    assert (example.plu, example.approval, example.sale_id) == ("4135", Approval.FLAGGED, sale.id)


def test_scale_faults_show_hints_and_allow_piece_sales(harness):
    harness.weigh_item("Bananas", 20)
    harness.wait_for_texts(
        "That's too light to weigh", "Bananas · Take it off, then put on 0.040 kg or more."
    )
    harness.place_item("Bananas", 6000)
    harness.wait_for_texts("That's too heavy", "Take some off. The most is 5.000 kg.")
    harness.remove_item()
    harness.load_cell.is_connected = False
    harness.wait_for_texts("The scale is out of order")
    harness.select_by_search("ban", "Bananas")
    harness.wait_for_texts("This cannot be weighed just now")
    harness.select_by_search("lem", "Lemons")
    harness.confirm_sale("Add 1 piece")
    assert harness.list_sale_totals() == [60]


@pytest.mark.parametrize("missing_component", ["camera", "model"])
def test_search_sells_without_camera_or_model(start_kiosk, data_directory, missing_component):
    if missing_component == "model":
        (data_directory / INSTALLED_MODEL_LINK).symlink_to(data_directory / "missing")
    harness = start_kiosk()
    harness.camera.is_connected = missing_component != "camera"
    harness.weigh_item("Bananas", 500)
    harness.wait_for_texts("What are you weighing?")
    harness.select_by_search("4011", "Bananas")
    harness.confirm_sale()
    assert harness.list_sale_totals() == [205]
    assert harness.application.health.get_status_strings()[missing_component] != "ok"


def test_sale_is_not_shown_before_journal_write(harness, monkeypatch):
    resume_write = threading.Event()

    def fail_write(line, order_code):
        resume_write.wait(30)
        raise KioskError("the disk is full")

    monkeypatch.setattr(harness.shop.sales, "record_sale", fail_write)
    harness.weigh_item("Bananas", 500)
    harness.tap_buttons("Add to basket")
    harness.wait_for_texts("Adding…")
    assert scan_barcodes(harness.canvas) == []
    resume_write.set()
    harness.wait_for_texts("That item was not added")
    harness.tap_buttons("OK")
    assert harness.state.basket == ()
    assert harness.application.health.get_status_strings()["journal"] == "the disk is full"


def test_print_failure_neither_drops_nor_duplicates_sale(start_kiosk):
    timing = Timing(printer_timeouts=PrinterTimeouts(status_s=30))
    with MockPrinter("escpos") as printer:
        harness = start_kiosk(label=printer.settings, timing=timing)
        printer.status = NO_PAPER_STATUS["escpos"]
        harness.select_by_search("lem", "Lemons")
        harness.confirm_sale("Add 1 piece")
        harness.wait_for_texts("A label did not print. Tap Finish to show the barcodes.")
        printer.status = READY_STATUS["escpos"]
        harness.select_by_search("lem", "Lemons")
        harness.tap_buttons("plus", "Add 2 pieces")
        harness.wait_until(lambda: printer.jobs, "the second label")
        harness.close()
        assert len(printer.jobs) == 1
    assert [sale.line.total for sale in harness.state.basket] == [60, 120]


def test_window_ignores_close_and_resets_after_inactivity(harness):
    harness.tap_buttons("中文", "按名称或编码查找", "b")
    for key in (Qt.Key.Key_Escape, Qt.Key.Key_F4, Qt.Key.Key_Q):
        QTest.keyClick(harness.canvas, key, Qt.KeyboardModifier.AltModifier)
    assert not harness.canvas.close()
    harness.expire_inactivity_timer()
    harness.wait_for_texts("Put your fruit or veg on the scale")
    harness.tap_buttons("Find by name or number")
    harness.wait_for_texts("Type a name or number")
