"""Seeding the shop database with the sample catalogue, for the demo or a new shop."""

from kiosk.config.paths import get_resource_directory
from kiosk.storage.shop.currency import save_currency
from kiosk.storage.shop.database import ShopDatabase
from kiosk.storage.shop.products import count_products


def load_sample_catalogue(database: ShopDatabase, currency_code: str | None = None) -> bool:
    """Insert the sample products and return True, or return False if any product exists.

    Without `currency_code`, the first reader of the prices records its own.
    """
    script = (get_resource_directory("sql") / "sample_catalogue.sql").read_text(encoding="utf-8")
    with database.begin_transaction() as connection:
        if count_products(connection):
            return False
        connection.exec_driver_sql(script[script.index("INSERT") :])
        save_currency(connection, currency_code)
    return True
