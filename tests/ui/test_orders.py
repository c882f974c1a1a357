"""Order and payment journeys through the real window of a running application."""

import numpy as np
import zxingcpp

from kiosk.app.bootstrap import open_shop_database
from kiosk.domain.checkout.events import RemoveSale, Timer
from kiosk.domain.checkout.state import Idle
from kiosk.domain.order_code import format_order_code
from kiosk.storage.shop.orders import find_order
from tests.support.harness import STAFF_PIN
from tests.support.printer import MockPrinter
from tests.support.screens import assert_valid_layout, scan_barcodes
from tests.support.shop import execute_sql

LINK = "https://pay.example/{amount}?ref={order}"


def sell_bananas(harness, grams):
    harness.weigh_item("Bananas", grams)
    harness.confirm_sale()
    harness.remove_item()
    return harness.state.order_code


def sell_lemons(harness, count):
    harness.select_by_search("lem", "Lemons")
    harness.tap_buttons(*["plus"] * (count - 1))
    harness.confirm_sale(f"Add {count} piece{'s' * (count > 1)}")


def unlock_panel(harness):
    harness.set_staff_pin()
    harness.tap_buttons("lock", *STAFF_PIN, "Unlock")


def get_takings_and_unpaid(harness):
    harness.shop.sync.send_sales()
    with open_shop_database(harness.data_directory, harness.settings) as database:
        query = "SELECT COALESCE(SUM(total_minor), 0) FROM {}_totals"
        return tuple(execute_sql(database, query.format(name))[0][0] for name in ("hour", "unpaid"))


def test_next_customer_neither_pays_for_nor_voids_a_left_basket(harness):
    left_code = sell_bananas(harness, 500)
    (left_sale,) = harness.state.basket
    harness.expire_inactivity_timer(Timer.HANDOVER)
    harness.weigh_item("Bananas", 250)
    harness.wait_for_texts("Is this your basket?", "Bananas", "$2.05")
    harness.tap_buttons("No, start a new basket")
    harness.application.checkout.post_event(RemoveSale(left_sale.id))
    harness.confirm_sale()
    harness.remove_item()
    harness.tap_buttons("Finish")
    harness.wait_for_texts("Thank you! Please pay at the till.")
    line_barcode, order_code = sorted(scan_barcodes(harness.canvas), key=len, reverse=True)
    assert (line_barcode, harness.list_sale_totals()) == ("2304011001031", [205, 103])
    assert not harness.find_target("back")
    assert get_takings_and_unpaid(harness) == (103, 205)
    with (
        open_shop_database(harness.data_directory, harness.settings) as database,
        database.connect() as connection,
    ):
        assert find_order(connection, order_code).total == 103

    harness.tap_buttons("Done", "Earlier basket", "Yes, it's mine")
    assert sell_bananas(harness, 1000) == left_code
    harness.tap_buttons("Finish")
    harness.wait_for_texts("2 items", "$6.15", "Thank you! Please pay at the till.")
    assert get_takings_and_unpaid(harness) == (718, 0)


def test_basket_and_barcodes_outlast_a_long_pause_and_a_restart(start_kiosk):
    harness = start_kiosk()
    code = sell_bananas(harness, 500)
    harness.expire_inactivity_timer()
    harness.wait_for_texts("Is this your basket?")
    harness.close()

    harness = start_kiosk()
    harness.tap_buttons("Yes, it's mine", "Finish")
    harness.wait_for_texts(f"Order {format_order_code(code)}")
    harness.expire_inactivity_timer()
    harness.tap_buttons("Earlier basket", "Yes, it's mine")
    assert set(scan_barcodes(harness.canvas)) == {"2304011002052", code}
    assert get_takings_and_unpaid(harness) == (205, 0)


def test_qr_payment_is_declared_then_confirmed_or_rejected(start_kiosk):
    harness = start_kiosk(payment={"methods": ["link"], "link": LINK})
    codes = []
    for grams, amount in ((500, "2.05"), (250, "1.03")):
        codes.append(sell_bananas(harness, grams))
        harness.tap_buttons("Finish")
        harness.wait_for_texts("Scan to pay")
        assert scan_barcodes(harness.canvas) == [LINK.format(amount=amount, order=codes[-1])]
        assert get_takings_and_unpaid(harness)[1] == round(float(amount) * 100)
        harness.tap_buttons("I have paid")
        harness.wait_for_texts("Declared paid · Payment link")
        harness.tap_buttons("Done")

    unlock_panel(harness)
    harness.tap_buttons("Close the day")
    harness.wait_for_texts("Declared paid, still to confirm", "$3.08")
    harness.tap_buttons("Confirm payments", format_order_code(codes[0]))
    assert_valid_layout(harness.canvas, "staff-order-declared")
    harness.tap_buttons("Money received", "Yes")
    harness.wait_for_texts("Paid · Payment link")
    harness.tap_buttons("back")
    assert_valid_layout(harness.canvas, "staff-orders")
    harness.tap_buttons(format_order_code(codes[1]), "Not received", "Yes")
    harness.wait_for_texts("Not received · Payment link")
    assert get_takings_and_unpaid(harness) == (205, 103)


def decode_escpos_image(job):
    """Return the raster bands of `job` as one greyscale image."""
    bands = []
    while (start := job.find(b"\x1dv0")) >= 0:
        width, height = np.frombuffer(job, "<u2", 2, start + 4).tolist()
        bands.append(np.frombuffer(job, np.uint8, width * height, start + 8).reshape(height, width))
        job = job[start + 8 + width * height :]
    return 255 - 255 * np.unpackbits(np.vstack(bands), axis=1)


def test_cash_with_change_receipt_refund_and_day_close(start_kiosk):
    with MockPrinter("escpos") as printer:
        harness = start_kiosk(payment={"methods": "cash"}, label=printer.settings)
        with open_shop_database(harness.data_directory, harness.settings) as database:
            execute_sql(database, "UPDATE products SET vat_rate = 7")
            lemon_terms = "vat_rate = 19, multi_buy = '3 for 1.50'"
            execute_sql(database, f"UPDATE products SET {lemon_terms} WHERE plu = '4053'")
        harness.application.catalogue_publisher.request_refresh()
        harness.wait_until(lambda: harness.state.catalogue.by_plu["4053"].multi_buy, "the prices")
        sell_lemons(harness, 2)
        harness.tap_buttons("Finish", "back")
        code = sell_bananas(harness, 500)
        sell_lemons(harness, 1)
        harness.tap_buttons("Finish", *"35")
        assert not harness.find_target("Take $0.35")
        harness.tap_buttons(*"00", "Take $35.00")
        harness.wait_for_texts("Change", "$31.45", "Multi-buy saving", "-$0.30", "$3.55")
        (job,) = harness.wait_until(lambda: printer.jobs, "the receipt, and no label")
        assert zxingcpp.read_barcode(decode_escpos_image(job)).text == code
        harness.tap_buttons("Done")
        harness.wait_for_phase(Idle)

        unlock_panel(harness)
        harness.tap_buttons("Orders", "Find by code", *code[:4].lower(), "Find", "Refund")
        harness.wait_for_texts("Refund $0.90?")
        harness.tap_buttons("Yes")
        harness.wait_for_texts("Give back $0.90")
        harness.tap_buttons("OK")
        assert_valid_layout(harness.canvas, "staff-order-refunded")
        harness.tap_buttons("back", "back", "Close the day")
        harness.wait_for_texts(
            *("Cash", "$2.65", "VAT 7% in $2.05", "$0.13", "VAT 19% in $0.60", "$0.10", "$0.90")
        )
        assert_valid_layout(harness.canvas, "staff-day")
        harness.tap_buttons("Print")
        harness.wait_until(lambda: len(printer.jobs) == 2, "the day's summary")
        assert get_takings_and_unpaid(harness) == (265, 0)
        harness.close()


def test_labelled_items_are_takings_without_finish(start_kiosk):
    with MockPrinter("zpl") as printer:
        harness = start_kiosk(label=printer.settings, screen={"handover_s": 3})
        sell_bananas(harness, 500)
        code = harness.shop.sales.list_today_sales()[0].order_code
        harness.wait_until(lambda: printer.jobs, "the label")
        harness.wait_for_texts("Put your fruit or veg on the scale")
        harness.wait_until(lambda: harness.shop.sales.find_orders(code)[0].events, "the order")
        assert not harness.find_target("Earlier basket")
        assert get_takings_and_unpaid(harness) == (205, 0)
        harness.close()
