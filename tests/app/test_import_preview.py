"""Saving a preview stores exactly the rows that it showed."""

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from kiosk.app.shop.import_preview import PreviewedChange, apply_previewed_changes
from kiosk.storage.shop.price_changes import PriceValidationError, StaleProductError
from tests.storage.test_price_lists import (
    SETTINGS,
    database,
    import_content,
    migrated_directory,
    read_products,
)
from tests.support.shop import execute_sql

__all__ = ["database", "migrated_directory"]

CELLS = {
    "kind": st.sampled_from(["", "lime", "none"]),
    "unit": st.sampled_from(["kg", "100g", "each"]),
    "price": st.sampled_from(["0.50", "5.00", "90.00"]),
    "offer": st.sampled_from(["", "0", "0.40", "7.00"]),
    "offer until": st.sampled_from(["", "2020-01-07", "2099-01-07 17:00"]),
    "cost": st.sampled_from(["", "0.20"]),
    "active": st.sampled_from(["", "no"]),
}


def format_csv(cells):
    return f"plu;name;{';'.join(cells)}\n1;Lime;{';'.join(cells.values())}\n"


def preview_content(database, content):
    changes = import_content(database, content, dry_run=True).plan.changes
    return changes, [PreviewedChange.from_change(change) for change in changes]


@settings(max_examples=60, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.fixed_dictionaries(CELLS), st.fixed_dictionaries({}, optional=CELLS))
def test_saved_row_equals_previewed_row(database, first_cells, second_cells):
    execute_sql(database, "DELETE FROM products")
    for cells in (first_cells, second_cells):
        try:
            changes, previewed_changes = preview_content(database, format_csv(cells))
        except PriceValidationError:
            return
        expected_rows = [change.new_row for change in changes] or read_products(database)
        for _ in range(2):
            apply_previewed_changes(database, SETTINGS.shop, previewed_changes)
            assert read_products(database) == expected_rows


@pytest.mark.parametrize(
    "statement",
    [
        "UPDATE products SET unit_price = 9",
        "UPDATE products SET offer_price = 0.5",
        "UPDATE products SET name = 'Truffle'",
        "DELETE FROM products",
        "INSERT INTO products (plu, name, unit, unit_price) VALUES ('2', 'Leek', 'kg', 3)",
    ],
)
def test_conflicting_edit_saves_nothing(database, statement):
    import_content(database, "plu,name,price\n1,Lime,1\n")
    _, previewed_changes = preview_content(database, "plu,name,price\n1,Lime,2\n2,Fig,4\n")
    execute_sql(database, statement)
    expected_rows = read_products(database)
    with pytest.raises(StaleProductError):
        apply_previewed_changes(database, SETTINGS.shop, previewed_changes)
    assert read_products(database) == expected_rows
