"""An edited price keeps its unit, its currency and its validity period, or the edit is refused."""

import tracemalloc
from datetime import date, datetime, timedelta
from decimal import Decimal
from fractions import Fraction

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from kiosk.config.schema import ShopSettings
from kiosk.domain.catalogue import UNIT_GRAMS
from kiosk.domain.price_edit import merge_edit
from kiosk.domain.price_row import PriceRow
from kiosk.storage.shop.database import ShopDatabase
from kiosk.storage.shop.price_changes import PriceJumpError
from kiosk.storage.spreadsheets.price_list import parse_product_edit, read_price_list
from kiosk.util.errors import KioskError
from tests.storage.test_price_lists import SETTINGS, import_content, make_xlsx, read_products
from tests.support.shop import execute_sql

CURRENCY = SETTINGS.shop.currency_spec
TODAY = date(2027, 3, 10)
GINGER_CSV = "plu,name,unit,price,offer\n4612,Ginger,100g,0.85,0.70\n"
OFFER_COLUMNS = ("offer_price", "offer_from", "offer_until")


@pytest.fixture
def database(data_directory):
    with ShopDatabase(data_directory, SETTINGS.database) as database:
        import_content(database, GINGER_CSV)
        yield database


@pytest.mark.parametrize(
    ("headings", "cells", "expected_row"),
    [
        ("Price per kg", "8.50", ("kg", "8.5", "7")),
        ("unit,price", "jin,4.25", ("jin", "4.25", "3.5")),
        ("price", "$8.50/kg", ("kg", "8.5", "7")),
        ("price,offer", "0.89 each,", ("each", "0.89", None)),
        ("Price per kg,Offer price per 100g", "8.50,0.60", ("kg", "8.5", "6")),
        ("Offer (USD/kg)", "6.00", ("100g", "0.85", "0.6")),
        ("售价/斤,特价/公斤", "4.25,6", ("jin", "4.25", "3")),
        ("offer", "6.00 per kg", ("100g", "0.85", "0.6")),
        ("Price per kg,offer", "8.50,6.50", ("kg", "8.5", "6.5")),
        ("price,currency", "US$0.90,usd", ("100g", "0.9", "0.7")),
    ],
)
def test_import_keeps_unit_of_each_price(database, headings, cells, expected_row):
    import_content(database, f"plu,{headings}\n4612,{cells}\n")
    assert read_products(database, "unit", "unit_price", "offer_price") == [expected_row]


@pytest.mark.parametrize(
    ("headings", "cells", "expected_message"),
    [
        ("price", "500g", "'500g' is not a number"),
        ("price", "1.20 kg", "is not a number"),
        ("Offer price per lb", "3.00", "3 per lb is not an exact USD price per 100g"),
        ("Price per lb", "3.90", "0.7 per 100g is not an exact USD price per lb"),
        ("unit,price", "each,0.90", "0.7 per 100g does not convert"),
        ("unit,Price per kg", "100g,8.50", "is per kg, and the unit column says 100g"),
        ("Price per kg", "0.79/lb", "its heading says kg"),
        ("name,Price per 250g", "Ginger,2.00", "'Price per 250g' names no known unit"),
        ("price", "0.90 kr", "is not in USD"),
        ("price", "€0.90", "is not in USD"),
        ("price", "CA$0.90", "is not in USD"),
        ("price,Currency", "0.90,EUR", "'EUR' is not USD"),
        ("offer,offer from", "0.50,2027-03-08 18:00Z", "text after its time"),
        ("offer,offer until", "0.50,25/03/2027 18.30", "unclear time of day"),
    ],
)
def test_import_rejects_price_that_would_change_meaning(
    database, headings, cells, expected_message
):
    original_rows = read_products(database)
    with pytest.raises(KioskError, match=expected_message):
        import_content(database, f"plu,{headings}\n4612,{cells}\n", allow_jumps=True)
    assert read_products(database) == original_rows


def test_workbook_time_of_day_is_not_truncated(database):
    rows = [["plu", "offer", "offer from"], [4612, 0.5, datetime(2027, 3, 8, 18)]]
    import_content(database, make_xlsx(Prices=rows))
    assert ("4612", "2027-03-08 18:00") in read_products(database, "plu", "offer_from")


@pytest.mark.parametrize("time_text", [" 0:00:00", "T00:00:00Z", " 23:59:59", " 12:00 AM"])
def test_day_boundary_is_accepted_as_date(database, time_text):
    import_content(database, f"plu,offer,offer until\n4612,0.5,2027-03-08{time_text}\n")
    assert ("4612", "2027-03-08") in read_products(database, "plu", "offer_until")


@pytest.mark.parametrize(
    ("currency", "text"),
    [
        ("ARS", "$2"),
        ("CAD", "C$2"),
        ("CNY", "￥2"),
        ("CNY", "2元"),
        ("SEK", "2 kr"),
        ("CHF", "Fr. 2"),
    ],
)
def test_local_currency_symbol_is_accepted(currency, text):
    edit = parse_product_edit({"unit_price": text}, ShopSettings(currency=currency))
    assert edit.row == {"unit_price": "2"}


@pytest.mark.parametrize(
    ("headings", "cells"), [("unit,offer", "kg,"), ("unit,price,offer", "kg,8.50,0.70")]
)
def test_unit_change_that_keeps_amount_requires_confirmation(database, headings, cells):
    content = f"plu,{headings}\n4612,{cells}\n"
    with pytest.raises(PriceJumpError, match="/100g becomes"):
        import_content(database, content)
    (change,) = import_content(database, content, allow_jumps=True).plan.changes
    assert read_products(database) == [change.new_row]


@pytest.mark.parametrize(
    ("old_until", "headings", "cells", "expected_offer"),
    [
        ("2020-01-07", "offer", "0.50", ("0.5", None, None)),
        ("2020-01-07", "offer", "0.70", ("0.7", None, None)),
        ("2020-01-07", "offer,offer from", "0.50,2021-01-01", ("0.5", "2021-01-01", None)),
        ("2020-01-07", "price", "0.90", ("0.7", "2020-01-01", "2020-01-07")),
        ("2020-01-07", "Price per lb", "3.90", (None, None, None)),
        ("2099-01-07", "offer", "0.50", ("0.5", "2020-01-01", "2099-01-07")),
        ("2099-01-07", "offer", "none", (None, None, None)),
    ],
)
def test_offer_inherits_only_current_dates(database, old_until, headings, cells, expected_offer):
    import_content(database, f"plu,offer from,offer until\n4612,2020-01-01,{old_until}\n")
    import_content(database, f"plu,{headings}\n4612,{cells}\n")
    assert read_products(database, *OFFER_COLUMNS) == [expected_offer]


def test_sql_unit_change_clears_only_inherited_offer(shop_database):
    for assignments, expected_offer in [
        ("unit = 'kg', unit_price = 8.50", None),
        ("unit = 'kg', unit_price = 8.50, offer_price = 7", "7"),
        ("unit = '100G', unit_price = 0.90", "0.7"),
    ]:
        import_content(shop_database, GINGER_CSV, allow_jumps=True)
        execute_sql(shop_database, f"UPDATE products SET {assignments}")
        assert read_products(shop_database, "offer_price") == [(expected_offer,)]


def test_new_offer_with_exported_expired_dates_is_rejected(database):
    content = "plu,offer,offer until\n4612,0.70,2020-01-07\n"
    import_content(database, content)
    assert import_content(database, content).plan.changes == []
    with pytest.raises(KioskError, match="ended on 2020-01-07"):
        import_content(database, content.replace("0.70", "0.50"))


@given(
    st.permutations(list(UNIT_GRAMS)),
    st.integers(1, 2000),
    st.integers(-3, 3),
    st.none() | st.integers(1, 2000),
)
def test_merged_offer_keeps_price_per_gram(units, old_minor, remaining_days, new_minor):
    old_unit, new_unit, stated_unit = units[:3]
    old_row = {
        **{"plu": "1", "name": "Ginger", "unit": old_unit, "unit_price": "900"},
        "offer_price": CURRENCY.to_decimal_string(old_minor),
        "offer_until": (TODAY + timedelta(remaining_days)).isoformat(),
    }
    edited_row = {"unit": new_unit, "unit_price": "900"}
    expected_minor, expected_unit = (old_minor if remaining_days >= 0 else None), old_unit
    if new_minor:
        edited_row["offer_price"] = CURRENCY.to_decimal_string(new_minor)
        expected_minor, expected_unit = new_minor, stated_unit

    result = merge_edit(old_row, edited_row, new_minor and stated_unit, CURRENCY, TODAY)

    if expected_minor is None:
        assert not PriceRow.parse(result.row, CURRENCY).to_product(TODAY).on_offer
        return
    ratio = Fraction(UNIT_GRAMS[new_unit]) / Fraction(UNIT_GRAMS[expected_unit])
    assert bool(result.errors) == ((expected_minor * ratio).denominator != 1)
    if not result.errors:
        product = PriceRow.parse(result.row, CURRENCY).to_product(TODAY)
        assert product.compute_total(UNIT_GRAMS[expected_unit], 1) == expected_minor


def measure_peak_bytes(content):
    tracemalloc.start()
    try:
        return read_price_list(content, "list", SETTINGS.shop), tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def test_sparse_sheets_are_not_materialized(tmp_path):
    workbook = openpyxl.Workbook()
    for row in (["plu", "price"], [4612, Decimal("0.9")]):
        workbook.active.append(row)
    for _ in range(150):
        workbook.create_sheet().cell(199_999, 200, "x")
    workbook.save(path := tmp_path / "sparse.xlsx")
    price_list, peak_bytes = measure_peak_bytes(path.read_bytes())
    assert [edit.row for edit in price_list.edits] == [{"plu": "4612", "unit_price": "0.9"}]
    assert peak_bytes < 50 * 2**20


def test_empty_headings_are_trimmed_or_rejected():
    padding, rows = "," * 100_000, "".join(f"{plu},1\n" for plu in range(1, 2001))
    price_list = read_price_list(f"plu,price{padding}\n{rows}".encode(), "list", SETTINGS.shop)
    assert len(price_list.edits) == 2000
    with pytest.raises(KioskError, match="line 1 has over 16,384 columns"):
        read_price_list(f"plu,price{padding}notes\n{rows}".encode(), "list", SETTINGS.shop)
