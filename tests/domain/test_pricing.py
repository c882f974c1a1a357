from dataclasses import replace
from decimal import ROUND_HALF_UP, Decimal

import pytest
from hypothesis import given
from hypothesis import strategies as st

from kiosk.domain.barcodes import BarcodeLayout
from kiosk.domain.catalogue import Unit
from kiosk.domain.language import Language
from kiosk.domain.money import Currency
from kiosk.domain.pricing import RejectReason, price_line
from kiosk.domain.sale import Line
from kiosk.domain.weighing.limits import WeighingLimits
from kiosk.i18n.translator import Translator
from tests.support.checkout import BANANA, GRAPES, LEMON, PRICING


@pytest.mark.parametrize(
    ("product", "grams", "count", "expected_reason"),
    [
        (BANANA, 38, 1, RejectReason.BELOW_MIN_WEIGHT),
        (BANANA, -100, 1, RejectReason.BELOW_MIN_WEIGHT),
        (BANANA, 5020, 1, RejectReason.OVERLOAD),
        (BANANA, None, 1, RejectReason.NO_WEIGHT),
        (GRAPES, 100, 1, RejectReason.TARE_EXCEEDS_GROSS),
        (GRAPES, 188, 1, RejectReason.BELOW_MIN_WEIGHT),
        (LEMON, 100, 0, RejectReason.INVALID_COUNT),
        (LEMON, 100, 100, RejectReason.INVALID_COUNT),
        (replace(BANANA, active=False), 500, 1, RejectReason.OFF_SALE),
        (replace(BANANA, unit_price=1), 400, 1, RejectReason.ZERO_TOTAL),
        (replace(BANANA, unit_price=100_000), 1000, 1, RejectReason.BARCODE_OVERFLOW),
        (replace(BANANA, plu="123456"), 500, 1, RejectReason.PLU_NOT_ENCODABLE),
        (replace(BANANA, plu="A12"), 500, 1, RejectReason.PLU_NOT_ENCODABLE),
    ],
)
def test_price_line_returns_reject_reason(product, grams, count, expected_reason):
    assert price_line(product, grams and Decimal(grams), PRICING, count) is expected_reason


@pytest.mark.parametrize(("grams", "total"), [("40", 16), ("250", 103), ("5018", 2057)])
def test_price_line_accepts_min_and_max_plus_nine_intervals(grams, total):
    assert price_line(BANANA, Decimal(grams), PRICING).total == total


def test_piece_product_needs_no_weight_and_has_no_tare():
    line = price_line(replace(LEMON, tare_g=Decimal(150)), None, PRICING, 3, Decimal(8))
    assert (line.total, line.net_g, line.tare_g) == (180, 0, 0)


def test_no_barcode_layout_accepts_any_plu_and_price():
    product = replace(BANANA, plu="A12", unit_price=10**7)
    assert (
        price_line(
            product, Decimal(1000), replace(PRICING, barcode_layout=BarcodeLayout.NONE)
        ).total
        == 10**7
    )


@given(
    units=st.sampled_from(["kg", "lb"]),
    price=st.integers(100, 9000),
    gross_g=st.decimals(400, 4990, places=1),
    tare_g=st.decimals(0, 150, places=1),
    container_g=st.decimals(0, 150, places=1),
)
def test_total_equals_displayed_weight_times_displayed_price(
    units, price, gross_g, tare_g, container_g
):
    pricing = replace(PRICING, limits=WeighingLimits.create(units, Decimal(5000), Decimal(2)))
    product = replace(BANANA, unit=Unit(units), unit_price=price, tare_g=tare_g)
    line = price_line(product, gross_g, pricing, container_g=container_g)
    assert isinstance(line, Line)
    translator = Translator(Language.ENGLISH, "en_US", Currency("USD", 2), pricing.limits)
    displayed_weight = Decimal(translator.format_weight_value(line.net_g))
    displayed_price = Decimal(translator.format_amount(line.unit_price))
    expected_total = displayed_weight * displayed_price
    assert expected_total.quantize(Decimal("0.01"), ROUND_HALF_UP) == Decimal(line.total) / 100
    assert line.net_g + line.tare_g == pricing.limits.round_to_interval(gross_g)
    assert line.tare_g % pricing.limits.interval_g == 0
