"""The closing-time markdown, through the staff panel of a running application."""

from dataclasses import replace

from kiosk.domain.catalogue import NOT_PRODUCE
from kiosk.storage.shop.database import ShopDatabase
from tests.support.checkout import LEMON, PRODUCTS
from tests.support.screens import assert_valid_layout
from tests.support.shop import execute_sql
from tests.ui.test_staff import unlock_panel

BAG = replace(LEMON, plu="5099", name="Carrier bag", kind=NOT_PRODUCE, names={})


def test_markdown_reduces_selected_products_until_ended(start_kiosk):
    harness = start_kiosk(products=[*PRODUCTS, BAG])
    with ShopDatabase(harness.data_directory, harness.settings.database) as database:
        execute_sql(database, "UPDATE products SET category = 'Aisle ' || plu")
        execute_sql(database, "UPDATE products SET shelf_life_days = 2 WHERE plu = '4040'")
    harness.shop.prices.refresh_prices(30)

    def get_prices():
        return [harness.get_product(plu).unit_price for plu in ("4011", "4040", "5099")]

    unlock_panel(harness)
    harness.tap_buttons("Mark down", "More categories")
    assert_valid_layout(harness.canvas, "staff-markdown")
    harness.tap_buttons("Short shelf life (1)")
    assert_valid_layout(harness.canvas, "staff-markdown-percent")
    harness.tap_buttons("50% off", "OK")
    assert get_prices() == [410, 100, 60]
    harness.tap_buttons("Mark down", "One product", "Bananas", "10% off", "OK")
    assert get_prices() == [369, 100, 60]
    harness.tap_buttons("Mark down", "All fresh produce (7)", "30% off")
    harness.wait_for_texts("7 products are 30% off until midnight")
    assert get_prices() == [287, 139, 60]
    harness.tap_buttons("OK", "Mark down", "End markdown (7)", "OK")
    assert get_prices() == [410, 199, 60]
