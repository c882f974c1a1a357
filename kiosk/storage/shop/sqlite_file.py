"""Tells a SQLite shop database that has been lost from one that has yet to be created."""

import json
import sqlite3
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from kiosk.domain.price_row import RawRow
from kiosk.storage.database_file import DatabaseFile
from kiosk.storage.local.database import LOCAL_DATABASE_FILE, read_metadata
from kiosk.storage.sqlite_files import connect_read_only

SHOP_DATABASE_FILE = "shop.db"


class CachedPrices(NamedTuple):
    products: list[RawRow]
    currency: str | None


class ShopDatabaseFile(DatabaseFile):
    def __init__(self, data_directory: Path) -> None:
        super().__init__(data_directory / SHOP_DATABASE_FILE)
        self._creation_marker_path = self.get_sidecar_path("created")

    def mark_created(self) -> None:
        if not self._creation_marker_path.exists():
            self._touch_marker(self._creation_marker_path)

    def is_lost(self, is_price_source: bool = True) -> bool:
        """Return True if the file is empty or missing, although it has held the shop's data.

        The first release left no marker. Cached prices serve as one if `is_price_source`.
        """
        return self.is_empty and (
            self._creation_marker_path.exists()
            or (is_price_source and bool(read_price_cache(self.path.parent).products))
        )


def read_price_cache(data_directory: Path) -> CachedPrices:
    """Return the kiosk's price cache, which is empty if it is missing or damaged."""
    with (
        suppress(sqlite3.Error, ValueError),
        connect_read_only(data_directory / LOCAL_DATABASE_FILE) as connection,
    ):
        document = json.loads(read_metadata(connection, "prices") or "{}")
        return CachedPrices(document.get("products", []), document.get("currency"))
    return CachedPrices([], None)
