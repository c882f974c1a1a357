from dataclasses import replace
from decimal import Decimal

import numpy as np
import pytest
import zxingcpp
from biip import ParseConfig
from biip.gtin import Gtin
from biip.rcn import RcnRegion
from hypothesis import given
from hypothesis import strategies as st

from kiosk.config.schema import LabelSettings
from kiosk.domain.barcodes import BarcodeLayout
from kiosk.domain.catalogue import Unit
from kiosk.domain.language import Language
from kiosk.domain.money import Currency
from kiosk.domain.sale import Line
from kiosk.i18n.translator import Translator
from kiosk.labels import renderer
from kiosk.labels.barcode import build_barcode
from kiosk.labels.canvas import LabelCanvas
from tests.support.checkout import BANANA, PRICING, make_sale
from tests.support.screens import LONG_NAME, LONG_NAME_ZH

LINE = Line("4011", "Bananas", Unit.KG, 199, Decimal(1250), Decimal(0), 1, 249, "EUR")
DETAILED_PRODUCT = replace(BANANA, origin="Ecuador", quality_class="I", shelf_life_days=5)
EXPECTED_DIGITS = {
    BarcodeLayout.ODOO_WEIGHT: "2104011012507",
    BarcodeLayout.ODOO_PRICE: "2304011002496",
    BarcodeLayout.SWEDISH_WEIGHT: "2300401112509",
    BarcodeLayout.SWEDISH_PRICE: "2000401102493",
    BarcodeLayout.UK_PRICE: "2004011102492",
    BarcodeLayout.GERMAN_PRICE: "2240117002490",
    BarcodeLayout.US_UPC: "204011102498",
}


def make_label(
    line=LINE, name="Bananas", language=Language.ENGLISH, product=None, **settings_fields
):
    translator = Translator(language, "de_DE", Currency("EUR", 2), PRICING.limits)
    return renderer.render_label(
        make_sale(line), name, "Müller", translator, LabelSettings(**settings_fields), product
    )


def scan_barcodes(image):
    return [barcode.text for barcode in zxingcpp.read_barcodes(image.convert("L"))]


@pytest.mark.parametrize(("width_mm", "dpi"), [(40, 203), (48, 203), (72, 300)])
@pytest.mark.parametrize(("layout", "digits"), EXPECTED_DIGITS.items())
def test_label_barcode_scans_in_each_layout(layout, digits, width_mm, dpi):
    assert build_barcode(LINE, layout).digits == digits
    assert scan_barcodes(make_label(barcode=layout, width_mm=width_mm, dpi=dpi)) == [
        digits.zfill(13)
    ]


@given(st.integers(1, 9999), st.integers(1, 9999))
def test_barcode_decodes_to_total_and_weight(total, grams):
    line = replace(LINE, total=total, net_g=Decimal(grams))

    def parse_gtin(layout, region):
        config = ParseConfig(rcn_region=region, rcn_verify_variable_measure=True)
        return Gtin.parse(build_barcode(line, layout).digits, config=config)

    assert parse_gtin(BarcodeLayout.UK_PRICE, RcnRegion.GREAT_BRITAIN).price * 100 == total
    assert parse_gtin(BarcodeLayout.GERMAN_PRICE, RcnRegion.GERMANY).price * 100 == total
    assert parse_gtin(BarcodeLayout.SWEDISH_PRICE, RcnRegion.SWEDEN).price * 100 == total
    assert parse_gtin(BarcodeLayout.SWEDISH_WEIGHT, RcnRegion.SWEDEN).weight * 1000 == grams


@pytest.mark.parametrize(
    "line_fields", [{"on_offer": True}, {"unit": Unit.EACH}, {"net_g": Decimal("453.59237")}]
)
def test_weight_layout_falls_back_to_price(line_fields):
    line = replace(LINE, **line_fields)
    assert (
        build_barcode(line, BarcodeLayout.ODOO_WEIGHT).digits
        == EXPECTED_DIGITS[BarcodeLayout.ODOO_PRICE]
    )
    assert (
        build_barcode(line, BarcodeLayout.SWEDISH_WEIGHT).digits
        == EXPECTED_DIGITS[BarcodeLayout.SWEDISH_PRICE]
    )


def test_barcode_overflow_returns_none():
    assert build_barcode(replace(LINE, total=10_000), BarcodeLayout.UK_PRICE) is None
    assert build_barcode(replace(LINE, plu="94011"), BarcodeLayout.GERMAN_PRICE) is None
    assert build_barcode(replace(LINE, total=12_345), BarcodeLayout.SWEDISH_PRICE) is None
    assert (
        build_barcode(replace(LINE, total=12_340), BarcodeLayout.SWEDISH_PRICE).digits[:12]
        == "210040111234"
    )


@pytest.fixture
def drawn_texts(monkeypatch):
    """The texts that labels have drawn. Each is asserted to lie within its box."""
    drawn_texts, draw_text = [], LabelCanvas.draw_text

    def draw_and_assert_bounds(canvas, text, *box, **style):
        previous_pixels = np.asarray(canvas.image).copy()
        draw_text(canvas, text, *box, **style)
        rows, columns = np.nonzero(previous_pixels != np.asarray(canvas.image))
        left, top, right, bottom = canvas.convert_to_pixels(*box)
        assert left - 2 <= columns.min() and columns.max() <= right + 2, text
        assert top - 2 <= rows.min() and rows.max() <= bottom + 2, text
        drawn_texts.append(text.replace("\xa0", " "))

    monkeypatch.setattr(LabelCanvas, "draw_text", draw_and_assert_bounds)
    return drawn_texts


@pytest.mark.parametrize(("paper", "max_height_mm"), [("58x40", 38), ("58x60", 58)])
@pytest.mark.parametrize(("width_mm", "dpi"), [(48, 203), (72, 300)])
def test_die_cut_label_fits_and_has_details(drawn_texts, paper, max_height_mm, width_mm, dpi):
    line = replace(LINE, tare_g=Decimal(8), on_offer=True)

    image = make_label(
        line, LONG_NAME, product=DETAILED_PRODUCT, paper=paper, width_mm=width_mm, dpi=dpi
    )

    width_mm, height_mm = (size_px * 25.4 / dpi for size_px in image.size)
    assert width_mm < 57 and max_height_mm - 1 < height_mm <= max_height_mm
    assert scan_barcodes(image) == [EXPECTED_DIGITS[BarcodeLayout.ODOO_PRICE]]
    details = {"Origin: Ecuador · Class I", "Packed 2 Jan 2027", "Use by 7 Jan 2027"}
    assert {LONG_NAME, "1,250 kg", "1,99 €/kg", "2,49 €", *details} <= set(drawn_texts)


def test_label_has_no_use_by_date_from_untrusted_clock(drawn_texts):
    translator = Translator(Language.ENGLISH, "de_DE", Currency("EUR", 2), PRICING.limits)
    sale = replace(make_sale(LINE), time_in_doubt=True)
    renderer.render_label(sale, "Bananas", "Müller", translator, LabelSettings(), DETAILED_PRODUCT)
    assert not [text for text in drawn_texts if text.startswith(("Use by", "Packed"))]


def test_label_text_is_complete_and_within_bounds(drawn_texts):
    line = replace(LINE, tare_g=Decimal(8), on_offer=True)
    make_label(line, LONG_NAME)
    make_label(line, LONG_NAME_ZH, Language.CHINESE)
    sale_id = make_sale(line).id
    assert {LONG_NAME, "1,250 kg", "1,99 €/kg", "2,49 €", "2 Jan 2027", sale_id} <= set(drawn_texts)
    assert {LONG_NAME_ZH, "净重", "皮重 0,008 kg", "特价", "2027年1月2日"} <= set(drawn_texts)


def test_label_without_barcode_layout_has_no_barcode():
    assert scan_barcodes(make_label(barcode=BarcodeLayout.NONE)) == []
