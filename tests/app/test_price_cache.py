import json
import sqlite3
from contextlib import closing

import pytest

from kiosk.app.bootstrap import open_shop, seed_sample_catalogue
from kiosk.app.shop.backend import BackendRouter
from kiosk.config.settings import Settings
from kiosk.storage.local.database import LocalDatabase
from kiosk.util.errors import KioskError


def get_banana_price(shop):
    product = shop.prices.get_catalogue().by_plu.get("4011")
    return product and product.unit_price


def disconnect_backend(monkeypatch):
    def raise_connection_error(_):
        raise KioskError("the server is unreachable")

    monkeypatch.setattr(BackendRouter, "get_price_backend", raise_connection_error)


@pytest.mark.parametrize("is_offline", [False, True])
def test_failed_cache_write_is_retried(data_directory, monkeypatch, is_offline):
    def read_cached_price():
        with closing(LocalDatabase(data_directory)) as database:
            rows = json.loads(database.get_metadata("prices"))["products"]
        return next(row["unit_price"] for row in rows if row["plu"] == "4011")

    seed_sample_catalogue(data_directory, Settings())
    with (
        open_shop(data_directory, Settings()) as shop,
        closing(sqlite3.connect(data_directory / "kiosk.db", isolation_level=None)) as connection,
    ):
        assert shop.prices.refresh_prices(30)
        connection.execute(
            "CREATE TRIGGER disk_full BEFORE INSERT ON notes WHEN NEW.name = 'prices'"
            " BEGIN SELECT RAISE(ABORT, 'disk is full'); END"
        )
        shop.prices.set_price("4011", 320)
        assert (get_banana_price(shop), read_cached_price()) == (320, "1.79")
        assert "disk is full" in shop.get_status().price_error_message
        connection.execute("DROP TRIGGER disk_full")
        if is_offline:
            disconnect_backend(monkeypatch)
        shop.prices.refresh_prices(30)
        assert read_cached_price() == "3.2"
