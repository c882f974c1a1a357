import subprocess
import sys
import threading
from dataclasses import replace
from datetime import timedelta

import pytest

from kiosk.app.bootstrap import open_shop, seed_sample_catalogue
from kiosk.config.settings import Settings
from kiosk.domain.catalogue import Product, Unit
from kiosk.storage.local.database import LocalDatabase
from kiosk.util.errors import KioskError
from tests.support.shop import BANANAS, NOON, execute_sql, write_settings
from tests.support.waiting import wait_until


def get_banana(shop):
    return shop.prices.get_catalogue().by_plu["4011"]


@pytest.fixture
def mariadb_settings(data_directory, mariadb):
    """Settings for a kiosk that has already cached the sample prices from MariaDB."""
    settings = write_settings(data_directory, database={"url": mariadb.url})
    seed_sample_catalogue(data_directory, settings)
    with open_shop(data_directory, settings) as shop:
        assert shop.prices.refresh_prices(30)
    return settings


def test_refresh_applies_sql_update(data_directory, mariadb, mariadb_settings):
    with open_shop(data_directory, mariadb_settings) as shop:
        initial_catalogue = shop.prices.get_catalogue()
        assert shop.prices.refresh_prices(30)
        assert shop.prices.get_catalogue() is initial_catalogue
        mariadb.run_script("UPDATE products SET unit_price = 3.20 WHERE plu = '4011'")
        shop.prices.request_refresh()
        assert shop.prices.wait_for_refresh(30)
        assert get_banana(shop).unit_price == 320
        mariadb.run_script("TRUNCATE products")
        assert shop.prices.refresh_prices(30)
        assert not shop.prices.get_catalogue().by_plu


def test_invalid_row_disables_only_its_product(data_directory, backend_settings, shop_database):
    seed_sample_catalogue(data_directory, backend_settings)
    execute_sql(shop_database, "UPDATE products SET unit_price = 3.205 WHERE plu = '4011'")
    with open_shop(data_directory, backend_settings) as shop:
        assert shop.prices.refresh_prices(30)
        assert not get_banana(shop).active
        catalogue = shop.prices.get_catalogue()
        assert len(catalogue.on_sale) == len(catalogue.by_plu) - 1
        assert "decimal places" in str(shop.get_status().invalid_products["4011"])
        shop.prices.set_price("4011", 320)
        assert get_banana(shop).active


def test_unresponsive_database_does_not_block_sales(data_directory, mariadb, mariadb_settings):
    with mariadb.server.suspend_process(), open_shop(data_directory, mariadb_settings) as shop:
        shop.start_sync()
        assert not shop.prices.refresh_prices(0.05)
        assert not shop.prices.wait_for_refresh(600)
        assert get_banana(shop).unit_price == 179
        shop.sales.record_sale(BANANAS)
        assert shop.get_status().pending_sale_count == 1
        assert "did not answer" in shop.get_status().price_error_message


def test_sync_resumes_after_database_restart(data_directory, mariadb, mariadb_settings):
    mariadb.run_script("UPDATE products SET unit_price = 3.20 WHERE plu = '4011'")
    mariadb.server.kill_process()
    price_change_event = threading.Event()
    with open_shop(data_directory, mariadb_settings) as shop:
        shop.start_sync(lambda: {"scale": "ok"}, on_prices_changed=price_change_event.set)
        sale = shop.sales.record_sale(BANANAS)
        wait_until(
            lambda: "server is running" in (shop.get_status().sync_error_message or ""),
            timeout_s=60,
        )
        assert get_banana(shop).unit_price == 179
        mariadb.server.start()
        assert price_change_event.wait(60)
        assert get_banana(shop).unit_price == 320
        wait_until(lambda: mariadb.execute_sql("SELECT id FROM kiosks"), timeout_s=60)
        assert mariadb.execute_sql("SELECT id FROM sales") == [(sale.id,)]


def test_offer_starts_and_ends_without_refresh(data_directory, backend_settings, shop_database):
    seed_sample_catalogue(data_directory, backend_settings)
    offer_columns = "offer_price = 0.99, offer_from = '2027-03-11', offer_until = '2027-03-11'"
    execute_sql(shop_database, f"UPDATE products SET {offer_columns} WHERE plu = '4011'")
    now = NOON
    settings = Settings(database=backend_settings.database, shop={"timezone": "UTC"})
    with open_shop(data_directory, settings, clock=lambda: now.timestamp()) as shop:
        assert shop.prices.refresh_prices(30)
        daily_prices = []
        for _ in range(3):
            daily_prices.append(get_banana(shop).unit_price)
            now += timedelta(days=1)
    assert daily_prices == [179, 99, 179]


def test_price_cache_ignores_other_currency(data_directory):
    seed_sample_catalogue(data_directory, Settings())
    with open_shop(data_directory, Settings()) as shop:
        shop.prices.refresh_prices()
    with open_shop(data_directory, Settings(shop={"currency": "JPY"})) as shop:
        assert not shop.prices.get_catalogue().by_plu


def test_void_sale_succeeds_only_once(data_directory):
    with open_shop(data_directory, Settings(), clock=NOON.timestamp) as shop:
        first_sale, second_sale = shop.sales.record_sale(BANANAS), shop.sales.record_sale(BANANAS)
        void_record = shop.sales.void_sale(first_sale.id)
        for sale_id in (first_sale.id, void_record.id, "unknown"):
            with pytest.raises(KioskError):
                shop.sales.void_sale(sale_id)
    with open_shop(data_directory, Settings(), clock=NOON.timestamp) as shop:
        assert shop.sales.list_today_sales() == [first_sale, second_sale, void_record]
        assert shop.sales.get_today_total() == 103


def test_corrupt_record_does_not_block_sync(data_directory, backend_settings, shop_database):
    with open_shop(data_directory, backend_settings) as shop:
        shop.sales.record_sale(BANANAS)
        intact_sale = shop.sales.record_sale(BANANAS)
        local_database = LocalDatabase(data_directory)
        with local_database.begin_transaction() as cursor:
            cursor.execute("UPDATE journal SET record = 'torn' WHERE sequence = 1")
        local_database.close()
        shop.sync.sync_all()
        assert shop.get_status().pending_sale_count == 0
        assert shop.sales.list_today_sales() == [intact_sale]
    assert execute_sql(shop_database, "SELECT id FROM sales") == [(intact_sale.id,)]
    assert "torn" in execute_sql(shop_database, "SELECT record FROM rejected_sales")[0][0]


def test_save_product_keeps_regular_price(data_directory, backend_settings, shop_database):
    with open_shop(data_directory, backend_settings) as shop:
        shop.prices.save_product(Product("4011", "Banana", Unit.KG, 179))
        execute_sql(shop_database, "UPDATE products SET offer_price = 1")
        assert shop.prices.refresh_prices(30)
        shop.prices.save_product(replace(get_banana(shop), name="Plantain"))
        with pytest.raises(KioskError, match="above zero"):
            shop.prices.set_price("4011", 0)
    ((name, unit_price),) = execute_sql(shop_database, "SELECT name, unit_price FROM products")
    assert (name, float(unit_price)) == ("Plantain", 1.79)


def test_prices_list_skips_slow_imports_and_keeps_files_private(data_directory):
    seed_sample_catalogue(data_directory, Settings())
    slow_modules = {"alembic", "fastapi", "cryptography", "cv2", "onnxruntime", "PySide6"}
    script = (
        "import sys; from kiosk.cli.main import main; sys.argv = ['kiosk', 'prices', 'list']\n"
        "try: main()\n"
        f"finally: print({slow_modules} & set(sys.modules))"
    )
    output = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout
    assert "Banana" in output
    assert output.endswith("set()\n")
    assert {path.stat().st_mode & 0o077 for path in data_directory.iterdir()} == {0}
