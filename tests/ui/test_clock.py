"""Setting the clock of a Pi that has neither NTP nor a real-time clock."""

import os
from datetime import UTC, datetime

import pytest

from kiosk.app.bootstrap import open_shop_database
from kiosk.app.shop import host_clock
from kiosk.ui.toolkit.widgets import BACKSPACE
from tests.support.checkout import BANANA
from tests.support.harness import STAFF_PIN
from tests.support.screens import assert_valid_layout
from tests.support.shop import execute_sql

OFFERS_WARNING = "Offers are off until staff set the clock"


@pytest.fixture
def offline_pi(tmp_path, monkeypatch):
    """A mock `systemctl` writes its arguments to the marker file that the real unit creates."""
    monkeypatch.setattr(host_clock, "is_ntp_synchronized", lambda: False)
    for name in (
        "BOARD_MODEL_PATH",
        "RTC_TIME_PATH",
        "TIMESYNC_MARKER_PATH",
        "MANUAL_SET_MARKER_PATH",
    ):
        monkeypatch.setattr(host_clock, name, tmp_path / name)
    host_clock.BOARD_MODEL_PATH.touch()
    (tmp_path / "systemctl").write_text(
        f'#!/bin/sh\necho "$@" >{host_clock.MANUAL_SET_MARKER_PATH}\n'
    )
    (tmp_path / "systemctl").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=os.pathsep)


def test_clock_setup_restores_offers(offline_pi, start_kiosk, data_directory):
    harness = start_kiosk(shop={"timezone": "Asia/Shanghai"})
    harness.wait_for_texts("Staff need to set the clock")
    assert_valid_layout(harness.canvas, "clock-in-doubt")
    with open_shop_database(data_directory, harness.settings) as database:
        offer = "offer_price = 0.1, offer_from = '2020-01-01'"
        execute_sql(database, f"UPDATE products SET {offer} WHERE plu = '{BANANA.plu}'")
    harness.shop.prices.refresh_prices()
    harness.canvas.refresh_elements()
    harness.wait_for_texts(OFFERS_WARNING)
    assert_valid_layout(harness.canvas, "offers-off")

    harness.set_staff_pin()
    harness.tap_buttons("lock", *STAFF_PIN, "Unlock", "clock")
    for invalid_date in ("10031212", "20270230"):
        harness.tap_buttons(*invalid_date)
        assert not harness.find_target("Next")
        harness.tap_buttons(*[BACKSPACE] * 8)
    harness.tap_buttons(*"20270310")
    assert_valid_layout(harness.canvas, "clock-date")
    harness.tap_buttons("Next", *"0830", "Next")
    harness.wait_for_texts("Is it Wednesday, March 10, 2027, 08:30?")
    assert_valid_layout(harness.canvas, "clock-question")
    assert not harness.get_product(BANANA.plu).on_offer
    harness.tap_buttons("Yes", "OK")
    assert_valid_layout(harness.canvas, "clock-set")
    harness.tap_buttons("Done")

    unix_time = int(datetime(2027, 3, 10, 0, 30, tzinfo=UTC).timestamp())
    systemctl_arguments = host_clock.MANUAL_SET_MARKER_PATH.read_text().split()
    assert f"kiosk-set-clock@{unix_time}.service" in systemctl_arguments
    assert OFFERS_WARNING not in harness.get_texts()
    harness.place_item("Bananas", 1000)
    harness.wait_until(
        lambda: harness.state.catalogue.by_plu[BANANA.plu].unit_price == 10, "the offer price"
    )
