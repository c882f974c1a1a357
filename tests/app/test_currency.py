"""Prices are never read in a currency other than the one in which they were entered."""

from dataclasses import replace
from decimal import Decimal

import pytest

from kiosk.app.bootstrap import open_shop, seed_sample_catalogue
from kiosk.config.schema import get_currency
from kiosk.config.settings import Settings
from kiosk.storage.shop.currency import convert_prices, get_stored_currency
from kiosk.storage.shop.database import ShopDatabase
from kiosk.util.errors import KioskError
from tests.app.test_price_cache import disconnect_backend, get_banana_price
from tests.support.shop import BANANAS, execute_sql, make_sale, store_sales, write_settings


def set_currency(settings, code):
    return Settings(database=settings.database, shop={"currency": code})


def test_changed_currency_stops_sales_until_reverted(
    data_directory, backend_settings, shop_database
):
    execute_sql(
        shop_database, "INSERT INTO products (plu, name, unit_price) VALUES ('4011', 'B', 1.79)"
    )
    for code, expected_price in (("USD", 179), ("CNY", None), ("USD", 179)):
        with open_shop(data_directory, set_currency(backend_settings, code)) as shop:
            assert shop.prices.refresh_prices(30) == bool(expected_price)
            assert get_banana_price(shop) == expected_price
            if not expected_price:
                assert "kiosk prices currency" in shop.get_status().price_error_message
                with pytest.raises(KioskError, match="prices are in USD"):
                    shop.prices.set_price("4011", 1290)


def test_conversion_stops_kiosk_in_previous_currency(
    data_directory, backend_settings, shop_database, monkeypatch
):
    seed_sample_catalogue(data_directory, backend_settings)
    execute_sql(shop_database, "UPDATE products SET offer_price = 1.50 WHERE plu = '4011'")
    with open_shop(data_directory, backend_settings) as shop:
        assert shop.prices.refresh_prices(30)
        with pytest.raises(KioskError, match="becomes 0 JPY"):
            convert_prices(shop_database, get_currency("JPY"), Decimal("0.5"))
        convert_prices(shop_database, get_currency("JPY"), Decimal(150))
        assert not shop.prices.refresh_prices(30)
        assert get_banana_price(shop) is None
    with monkeypatch.context() as patch, open_shop(data_directory, backend_settings) as shop:
        disconnect_backend(patch)
        shop.prices.refresh_prices(30)
        assert get_banana_price(shop) is None
        assert "prices are in JPY" in shop.get_status().price_error_message
    with open_shop(data_directory, set_currency(backend_settings, "JPY")) as shop:
        assert shop.prices.refresh_prices(30)
        banana = shop.prices.get_catalogue().by_plu["4011"]
        assert (banana.regular_price, banana.unit_price) == (269, 225)


def test_migration_infers_currency_from_last_sale(data_directory):
    with ShopDatabase(data_directory, Settings().database) as database:
        execute_sql(database, "INSERT INTO products (plu, name, unit_price) VALUES ('1', 'B', 1)")
        store_sales(database, make_sale(currency="EUR"))
        execute_sql(database, "UPDATE alembic_version SET version_num = '1'")
    with ShopDatabase(data_directory, Settings().database) as database, database.connect() as link:
        assert get_stored_currency(link) == "EUR"


def test_today_total_excludes_other_currency(data_directory):
    with open_shop(data_directory, Settings()) as shop:
        shop.sales.record_sale(BANANAS)
    with open_shop(data_directory, Settings(shop={"currency": "CNY"})) as shop:
        sale = shop.sales.record_sale(replace(BANANAS, currency="CNY", unit_price=2000, total=500))
        assert shop.sales.get_today_total() == 500
        assert shop.sales.list_today_sales() == [sale]


def test_currency_command_converts_once_and_restore_reverts(data_directory, kiosk, tmp_path):
    seed_sample_catalogue(data_directory, Settings())
    assert kiosk("backup", tmp_path / "usd.zip").returncode == 0
    write_settings(data_directory, shop={"currency": "CNY"})
    price_arguments = ("price", "--plu", "4011", "--grams", "1000")
    for arguments in (price_arguments, ("prices", "export")):
        assert "prices are in USD" in kiosk.run_expecting_error(*arguments)
    assert kiosk.run_json("prices", "currency", "--rate", "7,2")[0]["currency"] == "CNY"
    assert "already in CNY" in kiosk.run_expecting_error("prices", "currency", "--rate", "7.2")
    assert kiosk.run_json(*price_arguments)[0]["total"] == "12.89"
    assert kiosk("restore", tmp_path / "usd.zip").returncode == 0
    (line,) = kiosk.run_json(*price_arguments)
    assert (line["total"], line["currency"]) == ("1.79", "USD")
