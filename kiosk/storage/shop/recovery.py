"""Replacing a damaged or missing SQLite shop database with one that contains its intact rows."""

import sqlite3
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path
from typing import get_args

from sqlalchemy import func, select, update

from kiosk.config.schema import DatabaseSettings
from kiosk.domain.price_row import COLUMNS
from kiosk.storage.database_file import DatabaseFile
from kiosk.storage.shop import tables
from kiosk.storage.shop.credentials import SecretName
from kiosk.storage.shop.currency import get_stored_currency, save_currency
from kiosk.storage.shop.database import SHOP_DATABASE_FILE, ShopDatabase
from kiosk.storage.shop.products import count_products, save_products
from kiosk.storage.shop.sqlite_file import read_price_cache
from kiosk.storage.shop.totals import verify_totals
from kiosk.storage.sqlite_files import connect_read_only, passes_check
from kiosk.storage.sqlite_salvage import SalvagedRow, insert_rows, salvage_rows
from kiosk.storage.sqlite_wal import has_lost_commits
from kiosk.util.file_lock import lock_directory

# The migrations fill the first, and the totals are computed again from the sales.
_SKIPPED_TABLES = (
    "alembic_version",
    "tickets",
    "form_submissions",
    "hour_totals",
    "product_totals",
    "unpaid_totals",
)
_DELETE_UNCONFIRMED_PRODUCTS = f"""
    DELETE FROM products WHERE ({", ".join(COLUMNS)}) IS NOT (
        SELECT {", ".join(COLUMNS)} FROM price_history WHERE plu = products.plu
        ORDER BY number DESC LIMIT 1
    )"""


def rebuild_shop_database(data_directory: Path) -> str:
    """Rebuild SHOP_DATABASE_FILE, and return a message that says where its prices came from.

    Raises KioskError if another process has it open.
    """
    file = DatabaseFile(data_directory / SHOP_DATABASE_FILE)
    with (
        lock_directory(data_directory),
        file.begin_rebuild() as (staging_directory, quarantine_path),
    ):
        has_intact_products = _has_intact_products(file)
        cache = read_price_cache(data_directory)
        cached_rows = [] if has_intact_products else cache.products
        with ShopDatabase(staging_directory, DatabaseSettings()) as database:
            database.initialize_schema()
            skipped_tables = (*_SKIPPED_TABLES, "products") if cached_rows else _SKIPPED_TABLES
            _copy_intact_rows(file.path, staging_directory, skipped_tables, has_intact_products)
            with database.begin_transaction() as connection:
                save_products(connection, cached_rows)
                if cached_rows or not get_stored_currency(connection):
                    save_currency(connection, cache.currency)
                product_count = count_products(connection)
                revision = select(func.coalesce(func.max(tables.examples.c.revision), 0))
                connection.execute(
                    update(tables.revisions).values(examples=revision.scalar_subquery())
                )
            verify_totals(database)
        cause = f"damaged, and is kept as {quarantine_path}" if file.path.exists() else "missing"
    if has_intact_products:
        price_source = "its prices were intact"
    elif cached_rows:
        price_source = "its prices are this kiosk's copy; repeat any change that the kiosk missed"
    else:
        price_source = "some may be lost, so import the price list or run `kiosk restore`"
    return (
        f"{SHOP_DATABASE_FILE} was {cause}. It is rebuilt with {product_count} products: "
        f"{price_source}. Each kiosk sends again the sales that it lacks."
    )


def _has_intact_products(file: DatabaseFile) -> bool:
    if file.is_empty or has_lost_commits(file.path):
        return False
    with connect_read_only(file.path) as connection:
        return passes_check(connection, ["products"])


def _copy_intact_rows(
    damaged_path: Path,
    staging_directory: Path,
    skipped_tables: Sequence[str],
    has_intact_products: bool,
) -> None:
    with closing(sqlite3.connect(staging_directory / SHOP_DATABASE_FILE)) as target, target:
        target.execute("BEGIN")
        rows = salvage_rows(damaged_path, target, staging_directory, _is_plausible_row)
        insert_rows(target, rows, skipped_tables)
        if not has_intact_products:
            # Damage can change a price without invalidating its row. The history is a second copy.
            target.execute(_DELETE_UNCONFIRMED_PRODUCTS)


def _is_plausible_row(salvaged_row: SalvagedRow) -> bool:
    """Tell the tables of names and values apart, since their columns have the same types."""
    table, row = salvaged_row
    if row.keys() != {"name", "value"}:
        return True
    return (table == "office_secrets") == (row["name"] in get_args(SecretName))
