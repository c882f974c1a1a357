import io

import zplkit
import zxingcpp
from PIL import Image

from tests.support.harness import STAFF_PIN
from tests.support.printer import MockPrinter
from tests.support.screens import assert_valid_layout


def scan_job(job):
    (label,) = zplkit.render(job).labels
    (barcode,) = zxingcpp.read_barcodes(Image.open(io.BytesIO(label.png())).convert("L"))
    return barcode.text


def test_prepack_prints_labels_and_records_no_sale(start_kiosk, monkeypatch):
    with MockPrinter("zpl") as printer:
        harness = start_kiosk(label=printer.settings, screen={"auto_confirm_s": 2})
        harness.set_staff_pin()
        harness.tap_buttons("lock", *STAFF_PIN, "Unlock")
        harness.locate_button("Pre-pack")
        assert_valid_layout(harness.canvas, "staff-menu-with-printer")
        harness.tap_buttons("Pre-pack", *"4011", harness.get_product("4011").name)
        assert not harness.find_target("Print the label")

        harness.place_item("Bananas", 258)
        harness.tap_buttons("Paper bag")
        harness.wait_for_texts("$1.03")
        assert_valid_layout(harness.canvas, "prepack")
        harness.tap_buttons("Print the label")
        harness.wait_for_texts("1 label printed; no sale is recorded")
        harness.wait_until(lambda: printer.jobs, "the label")

        monkeypatch.setattr(harness.shop.clock, "is_trusted", lambda: False)
        harness.tap_buttons("Print the label", "OK")

    assert list(map(scan_job, printer.jobs)) == ["2304011001031"]
    assert harness.list_sale_totals() == []
