"""The diagnostic check that the camera can identify every product on sale."""

from collections.abc import Iterator
from pathlib import Path

from kiosk.app.bootstrap import open_shop
from kiosk.app.diagnostics.result import CheckResult, Status
from kiosk.app.shop import kind_report
from kiosk.config.settings import Settings
from kiosk.domain.unidentified import find_unidentified_products


def check_kinds(data_directory: Path, settings: Settings) -> Iterator[CheckResult]:
    """Check the cached catalogue, which `check_database` has refreshed."""
    with open_shop(data_directory, settings) as shop:
        products_on_sale = shop.prices.get_catalogue().on_sale
        taught_plu_codes = kind_report.list_taught_plu_codes(shop.examples)
    unidentified_products = find_unidentified_products(
        products_on_sale,
        kind_report.list_model_kinds(data_directory),
        taught_plu_codes,
    )
    for warning in kind_report.describe_unidentified_products(unidentified_products):
        yield CheckResult(Status.WARNING, warning)
