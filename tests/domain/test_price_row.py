from datetime import date
from decimal import ROUND_HALF_UP, Decimal

import pytest
from hypothesis import given
from hypothesis import strategies as st

from kiosk.domain.catalogue import Product, Unit
from kiosk.domain.money import Currency
from kiosk.domain.price_row import COLUMNS, PriceRow, build_catalogue
from kiosk.domain.row_faults import FieldFaultCode, InvalidRowError

USD = Currency("USD", 2)
APPLE_ROW = {"plu": "4135", "name": "Gala", "kind": "Apple", "unit": "kg", "unit_price": "4.1"}
TODAY = date(2027, 3, 10)


@pytest.mark.parametrize(
    ("unit", "price", "grams", "expected_total"),
    [
        (Unit.KG, 410, "250", 103),
        (Unit.HUNDRED_G, 95, "250", 238),
        (Unit.JIN, 380, "750", 570),
        (Unit.LB, 199, "226.796185", 100),
        (Unit.EACH, 89, "999", 267),
    ],
)
def test_compute_total_is_exact_for_each_unit(unit, price, grams, expected_total):
    assert Product("1", "x", unit, price).compute_total(Decimal(grams), 3) == expected_total


@given(st.integers(1, 10**7), st.integers(0, 30_000))
def test_compute_total_rounds_half_up_once(price, grams):
    expected_total = (Decimal(price * grams) / 1000).quantize(1, ROUND_HALF_UP)
    assert Product("1", "x", Unit.KG, price).compute_total(Decimal(grams), 1) == expected_total


@given(st.integers(-(10**12), 10**12), st.sampled_from([0, 2, 3]))
def test_decimal_string_round_trips(minor_units, digits):
    currency = Currency("XXX", digits)
    assert currency.to_minor_units(Decimal(currency.to_decimal_string(minor_units))) == minor_units


@pytest.mark.parametrize(
    ("offer", "price"),
    [
        ({"offer_from": "2027-03-10", "offer_until": "2027-03-10"}, 300),
        ({"offer_from": "2027-03-11"}, 410),
        ({"offer_until": "2027-03-09"}, 410),
        ({}, 300),
        ({"unit_price": "2.5"}, 250),
    ],
)
def test_offer_applies_within_dates_and_never_raises_price(offer, price):
    product = PriceRow.parse(APPLE_ROW | {"offer_price": "3"} | offer, USD).to_product(TODAY)
    assert (product.unit_price, product.on_offer) == (price, price == 300)


def test_parse_reports_every_invalid_column():
    invalid_columns = {"name": " ", "unit_price": "3.205", "offer_from": "2027-03-02"}
    with pytest.raises(InvalidRowError) as exc_info:
        PriceRow.parse(APPLE_ROW | invalid_columns | {"offer_until": "2027-03-01"}, USD)
    assert {column: fault.code for column, fault in exc_info.value.faults.items()} == {
        "name": FieldFaultCode.EMPTY,
        "unit_price": FieldFaultCode.PRICE_PRECISION,
        "offer_until": FieldFaultCode.OFFER_DATES_REVERSED,
    }


@given(
    st.sampled_from(COLUMNS[1:]),
    st.none() | st.text(max_size=12) | st.sampled_from(["NaN", "-inf", "1e-999999999", "sNaN"]),
)
def test_build_catalogue_accepts_any_text(column, text):
    catalogue, faults = build_catalogue(TODAY, [APPLE_ROW | {column: text}], USD)
    product = catalogue.by_plu["4135"]
    assert not product.active if faults else product.unit_price > 0


def test_invalid_row_is_inactive_and_keeps_kind():
    catalogue, _ = build_catalogue(
        TODAY, [APPLE_ROW, APPLE_ROW | {"plu": "94135", "unit_price": "x"}], USD
    )
    assert [product.active for product in catalogue.find_by_kind("apple")] == [True, False]


@pytest.mark.parametrize("unit_price", ["2", "invalid"])
@pytest.mark.parametrize(
    ("stored_kind", "expected_kind", "is_cleared"),
    [(None, "shallot", False), ("onion", "onion", False), ("", None, True), (" ", None, True)],
)
def test_build_catalogue_matches_only_null_kind(stored_kind, expected_kind, is_cleared, unit_price):
    row = APPLE_ROW | {"name": "Banana shallots", "kind": stored_kind, "unit_price": unit_price}
    product = build_catalogue(TODAY, [row], USD)[0].by_plu["4135"]
    assert (product.kind, product.is_kind_cleared) == (expected_kind, is_cleared)


def test_not_produce_product_is_its_own_class():
    catalogue, _ = build_catalogue(TODAY, [APPLE_ROW | {"name": "Apple juice", "kind": None}], USD)
    assert catalogue.by_plu["4135"].kind == "not-produce"
    assert catalogue.kinds_on_sale == {"4135"}
