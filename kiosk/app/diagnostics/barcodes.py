"""The diagnostic check that every product on sale gets a barcode that the till can read."""

from collections.abc import Iterator
from pathlib import Path

from kiosk.app.bootstrap import open_shop
from kiosk.app.diagnostics.result import CheckResult, Status
from kiosk.app.shop.base_codes import describe_unencodable_plu_codes
from kiosk.config.settings import Settings
from kiosk.domain.barcodes import TILL_DECIMAL_PLACES, BarcodeLayout


def check_barcodes(data_directory: Path, settings: Settings) -> Iterator[CheckResult]:
    """Check the cached catalogue, which `check_database` has refreshed."""
    layout, currency = settings.label.barcode, settings.shop.currency_spec
    with open_shop(data_directory, settings) as shop:
        plu_codes = [product.plu for product in shop.prices.get_catalogue().on_sale]
    for message in describe_unencodable_plu_codes(plu_codes, layout):
        yield CheckResult(Status.FAILED, message)
    has_fixed_decimals = layout not in (BarcodeLayout.NONE, BarcodeLayout.ODOO_PRICE_MINOR)
    if has_fixed_decimals and currency.digits != TILL_DECIMAL_PLACES:
        yield CheckResult(
            Status.WARNING,
            f"{layout} prices have {TILL_DECIMAL_PLACES} decimals and {currency.code} has "
            f"{currency.digits}, so some labels get no barcode; give the till a price rule with "
            f"{currency.digits} decimals, and set `label.barcode` to odoo-price-minor",
        )
