"""Units, multi-buys, offer times and markdowns, from a price row to a total."""

from datetime import datetime
from decimal import Decimal

import pytest
from hypothesis import given
from hypothesis import strategies as st

from kiosk.domain.catalogue import Product, Unit
from kiosk.domain.checkout import events
from kiosk.domain.money import Currency
from kiosk.domain.multi_buy import MultiBuy, compute_order_savings
from kiosk.domain.price_row import PriceRow, build_catalogue, list_price_boundaries
from kiosk.domain.pricing import price_line
from tests.support.checkout import PRICING, CheckoutDriver, make_recognition

GBP = Currency("GBP", 2)
KIWI_ROW = {"plu": "4030", "name": "Kiwi", "unit": "each", "unit_price": "0.35"}


def parse_product(now="2027-03-10 12:00", **columns):
    return PriceRow.parse(KIWI_ROW | columns, GBP).to_product(datetime.fromisoformat(now))


def test_ounce_is_a_sixteenth_of_a_pound():
    product = parse_product(unit="oz", unit_price="1.25")
    assert product.compute_total(Decimal("453.59237"), 1) == 2000
    assert product.compute_total(Decimal(100), 1) == 441


def test_multi_buy_charges_bundles_plus_singles_up_to_next_bundle():
    product = parse_product(multi_buy="4 for 1")
    lines = [price_line(product, None, PRICING, count) for count in range(1, 10)]
    assert [line.total for line in lines] == [35, 70, 100, 100, 135, 170, 200, 200, 235]
    assert [line.on_offer for line in lines[:4]] == [False, False, True, True]


@given(st.integers(1, 300), st.integers(2, 9), st.integers(1, 1500), st.integers(1, 40))
def test_multi_buy_total_is_the_cheapest_way_to_buy(unit_price, bundle_count, price, count):
    expected_total = min(
        bundles * price + max(count - bundles * bundle_count, 0) * unit_price
        for bundles in range(count + 1)
    )
    assert MultiBuy(bundle_count, price).compute_total(unit_price, count) == expected_total


@given(st.lists(st.integers(1, 9), max_size=6), st.integers(2, 6), st.integers(1, 200))
def test_order_costs_the_same_however_pieces_are_split(counts, bundle_count, price):
    multi_buy = MultiBuy(bundle_count, price)
    product = Product("4030", "Kiwi", Unit.EACH, 35, multi_buy=multi_buy)
    lines = [price_line(product, None, PRICING, count) for count in counts]
    savings = compute_order_savings(lines, {"4030": multi_buy})
    assert sum(line.total for line in lines) - sum(savings) == product.compute_total(0, sum(counts))
    assert all(0 <= saving <= line.total for line, saving in zip(lines, savings, strict=True))


def test_order_does_not_bundle_other_products_or_weighed_lines():
    products = [parse_product(), parse_product(plu="1"), parse_product(unit="kg")]
    lines = [price_line(product, Decimal(900), PRICING, 2) for product in products]
    assert compute_order_savings(lines, {"4030": MultiBuy(3, 100)}) == (0, 0, 0)


@pytest.mark.parametrize(
    ("name", "unit", "expected_count"),
    [
        ("Kiwi", Unit.EACH, 12),
        ("Kiwi", Unit.PUNNET, 1),
        ("Kiwi", Unit.BUNCH, 1),
        ("Kiwi", Unit.HEAD, 1),
        ("Kiwi, net of six", Unit.EACH, 1),
    ],
)
def test_pack_is_not_counted_by_its_contents(name, unit, expected_count):
    driver = CheckoutDriver([Product("4030", name, unit, 100, "kiwi")])
    driver.weigh_item(900, make_recognition("kiwi", count=12))
    assert driver.phase.line.total == 100 * expected_count
    driver.send_events(events.AdjustCount(1))
    assert driver.phase.line.count == expected_count + 1


@pytest.mark.parametrize(
    ("offer_from", "offer_until", "now", "is_on_offer"),
    [
        ("2027-03-10 17:00", None, "2027-03-10 16:59:59", False),
        ("2027-03-10 17:00", None, "2027-03-10 17:00", True),
        (None, "2027-03-10 18:30", "2027-03-10 18:29:59", True),
        (None, "2027-03-10 18:30", "2027-03-10 18:30", False),
        (None, "2027-03-10 00:00", "2027-03-10 00:00", False),
        (None, "2027-03-10 00:00:00", "2027-03-10 23:59:59", True),
        ("2027-03-10 17:00", "2027-03-10", "2027-03-10 23:59:59", True),
        (None, "2027-3-10", "2027-03-11 00:00", False),
        (None, "9999-12-31 23:59:59", "2027-03-11 00:00", True),
    ],
)
def test_offer_honours_time_of_day(offer_from, offer_until, now, is_on_offer):
    offer = {"offer_price": "0.2", "offer_from": offer_from, "offer_until": offer_until}
    assert parse_product(now, **offer).on_offer == is_on_offer


@pytest.mark.parametrize(
    ("columns", "now", "expected_price"),
    [
        ({}, "2027-03-10 23:59", 25),
        ({}, "2027-03-11 00:00", 35),
        ({"offer_price": "0.30"}, "2027-03-10 18:00", 25),
        ({"offer_price": "0.20"}, "2027-03-10 18:00", 20),
        ({"offer_price": "0.30"}, "2027-03-11 08:00", 30),
        ({"unit_price": "0.01", "markdown_percent": "75"}, "2027-03-10 18:00", 1),
    ],
)
def test_markdown_lasts_one_day_and_keeps_offer(columns, now, expected_price):
    markdown = {"markdown_percent": "30", "markdown_day": "2027-03-10"}
    assert parse_product(now, **markdown | columns).unit_price == expected_price


_MOMENTS = st.datetimes(datetime(2027, 3, 9), datetime(2027, 3, 12))
_BOUNDS = st.none() | _MOMENTS.map(str) | _MOMENTS.map(lambda moment: str(moment.date()))


@given(_BOUNDS, _BOUNDS, _BOUNDS, _MOMENTS, _MOMENTS)
def test_catalogue_changes_only_at_boundaries(offer_from, offer_until, day, first, second):
    row = KIWI_ROW | {"offer_price": "0.2", "offer_from": offer_from, "offer_until": offer_until}
    row |= {"kind": "kiwi", "markdown_percent": "10", "markdown_day": day}
    if all((first < bound) == (second < bound) for bound in list_price_boundaries([row])):
        catalogues = [build_catalogue(now, [row], GBP)[0] for now in (first, second)]
        assert catalogues[0].by_plu == catalogues[1].by_plu


@pytest.mark.parametrize(
    "columns",
    [
        {"multi_buy": "1 for 1"},
        {"multi_buy": "3 for 0.999"},
        {"multi_buy": "3 for 1", "unit": "kg"},
        {"markdown_percent": "100"},
        {"vat_rate": "-1"},
        {"vat_rate": "NaN"},
        {"shelf_life_days": "1.5"},
        {"offer_from": "2027-03-10 25:00"},
        {"offer_from": "2027-03-10 17:00", "offer_until": "2027-03-10 17:00"},
    ],
)
def test_invalid_rule_takes_product_off_sale(columns):
    catalogue, faults = build_catalogue(datetime.min, [KIWI_ROW | columns], GBP)
    assert not catalogue.on_sale
    assert faults["4030"].faults.keys() <= columns.keys()
