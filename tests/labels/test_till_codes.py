"""What an Odoo till reads from each barcode, and the base codes that it needs."""

import re
from dataclasses import replace
from decimal import Decimal

import pytest
from biip.checksums import gs1_standard_check_digit
from hypothesis import given
from hypothesis import strategies as st

from kiosk.app.shop.base_codes import iter_base_codes
from kiosk.config.schema import get_currency
from kiosk.domain.barcodes import BarcodeLayout
from kiosk.domain.catalogue import Unit
from kiosk.domain.pricing import price_line
from kiosk.domain.sale import Line
from kiosk.labels.barcode import build_barcode
from tests.support.checkout import BANANA, PRICING
from tests.support.shop import write_settings

STOCK_RULES = {"weight": "21.....{NNDDD}", "price": "23.....{NNNDD}"}
"""The patterns of Odoo's default nomenclature: N is an integer digit, and D a decimal."""


def scan_at_odoo_till(digits):
    """Return the rule's type, the value and the base code that Odoo derives from `digits`."""
    for rule_type, pattern in STOCK_RULES.items():
        item_pattern, value_pattern = pattern.rstrip("}").split("{")
        if match := re.fullmatch(rf"({item_pattern})(\d{{5}})\d", digits):
            value = Decimal(match[2]).scaleb(-value_pattern.count("D"))
            payload = f"{match[1]}00000"
            return rule_type, value, f"{payload}{gs1_standard_check_digit(payload)}"
    raise AssertionError(f"no rule matches digits={digits}")


def make_line(total, currency_code):
    return Line(
        "4011", "Bananas", Unit.EACH, total, Decimal(0), Decimal(0), 1, total, currency_code
    )


@pytest.mark.parametrize(
    ("total", "currency_code", "expected_price"), [(498, "JPY", "498"), (1250, "KWD", "1.25")]
)
def test_odoo_reads_total_in_currency_without_two_decimals(total, currency_code, expected_price):
    barcode = build_barcode(make_line(total, currency_code), BarcodeLayout.ODOO_PRICE)
    assert scan_at_odoo_till(barcode.digits)[:2] == ("price", Decimal(expected_price))


@pytest.mark.parametrize(("total", "currency_code"), [(1000, "JPY"), (1253, "KWD")])
def test_total_that_odoo_cannot_read_sells_without_barcode(total, currency_code):
    product = replace(BANANA, unit=Unit.EACH, unit_price=total)
    pricing = replace(PRICING, currency=currency_code, barcode_layout=BarcodeLayout.ODOO_PRICE)

    line = price_line(product, None, pricing)

    assert build_barcode(line, BarcodeLayout.ODOO_PRICE) is None
    assert int(build_barcode(line, BarcodeLayout.ODOO_PRICE_MINOR).digits[7:12]) == total


@given(
    layout=st.sampled_from([BarcodeLayout.ODOO_PRICE, BarcodeLayout.ODOO_WEIGHT]),
    currency_code=st.sampled_from(["EUR", "JPY", "KWD"]),
    unit=st.sampled_from([Unit.KG, Unit.LB, Unit.OZ, Unit.EACH]),
    unit_price=st.integers(10, 900),
    grams=st.integers(100, 3000),
    on_offer=st.booleans(),
)
def test_odoo_finds_product_and_charges_total(
    layout, currency_code, unit, unit_price, grams, on_offer
):
    product = replace(BANANA, unit=unit, unit_price=unit_price, on_offer=on_offer)
    pricing = replace(PRICING, currency=currency_code, barcode_layout=layout)
    line = price_line(product, Decimal(grams), pricing)

    if barcode := build_barcode(line, layout):
        rule_type, value, base_code = scan_at_odoo_till(barcode.digits)
        listed_codes = {code.barcode: code.carries for code in iter_base_codes([product], layout)}
        assert listed_codes[base_code] == rule_type
        if rule_type == "weight":
            assert (unit, on_offer, value * 1000) == (Unit.KG, False, line.net_g)
        else:
            assert value == get_currency(currency_code).to_major_units(line.total)
    else:
        assert currency_code != "EUR"


def test_base_codes_command_lists_weight_and_offer_codes(kiosk, data_directory):
    write_settings(data_directory, label={"barcode": "odoo-weight"})
    kiosk("prices", "set", "4011", "1.99", "--name", "Bananas")

    rows = kiosk.run_json("base-codes")

    assert [(row["barcode"], row["carries"]) for row in rows] == [
        ("2104011000009", "weight"),
        ("2304011000003", "price"),
    ]


def test_plu_that_does_not_fit_is_reported_on_import_and_by_doctor(kiosk, data_directory, tmp_path):
    write_settings(data_directory, label={"barcode": "german-price"})
    (path := tmp_path / "prices.csv").write_text(
        "PLU,Name,Unit,Price\n4011,Banana,kg,1.99\n94011,Organic banana,kg,2.49\n"
    )
    expected_text = "PLU 94011 does not fit the german-price barcode"

    import_result = kiosk("prices", "import", path)
    doctor_result = kiosk("doctor", "database")

    assert expected_text in import_result.stdout + import_result.stderr
    assert expected_text in doctor_result.stdout and doctor_result.returncode == 1
