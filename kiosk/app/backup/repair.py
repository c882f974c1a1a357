"""Finds and rebuilds a data directory's damaged SQLite databases, without a backup."""

from collections.abc import Iterator
from contextlib import closing, suppress
from pathlib import Path

from kiosk.config.settings import load_settings
from kiosk.protocol.identity import IDENTITY_FILE, load_identity
from kiosk.storage.database_file import DatabaseFile
from kiosk.storage.local.database import LOCAL_DATABASE_FILE, LocalDatabase
from kiosk.storage.local.examples import ExampleStore
from kiosk.storage.local.journal import import_entries
from kiosk.storage.local.recovery import recover_if_corrupt
from kiosk.storage.shop.recovery import rebuild_shop_database
from kiosk.storage.shop.sqlite_file import ShopDatabaseFile
from kiosk.storage.sqlite_files import REPAIR_HINT
from kiosk.util.errors import KioskError
from kiosk.util.file_lock import lock_directory


def verify_databases(data_directory: Path, check_indexes: bool = True) -> None:
    """Check every page of both databases, and raise KioskError for damage. A kiosk may run."""
    local_file = DatabaseFile(data_directory / LOCAL_DATABASE_FILE)
    paths = [local_file.path] if local_file.is_damaged(check_indexes=check_indexes) else []
    shop_file = ShopDatabaseFile(data_directory)
    if shop_file.is_damaged(check_indexes=check_indexes) or _is_shop_database_lost(data_directory):
        paths.append(shop_file.path)
    if paths:
        raise KioskError(f"damaged or missing: {', '.join(map(str, paths))}; {REPAIR_HINT}")


def _is_shop_database_lost(data_directory: Path) -> bool:
    """Return True if the shop's data belongs in a SQLite file that is now empty or missing."""
    is_paired = False
    with suppress(KioskError):
        if load_settings(data_directory).database.url:
            return False
        if (data_directory / IDENTITY_FILE).exists():
            is_paired = load_identity(data_directory).office is not None
    return ShopDatabaseFile(data_directory).is_lost(is_price_source=not is_paired)


def repair_databases(data_directory: Path) -> Iterator[str]:
    """Rebuild each damaged database, yielding a message for it. Requires the instance lock."""
    if recovery_message := recover_if_corrupt(data_directory):
        yield recovery_message
    shop_file = ShopDatabaseFile(data_directory)
    with lock_directory(data_directory):
        shop_file.finish_rebuild()
    if shop_file.is_damaged() or _is_shop_database_lost(data_directory):
        # First, so that an interruption cannot leave lost sales marked as delivered.
        with closing(LocalDatabase(data_directory)) as database:
            import_entries(database, [])
            ExampleStore(database).reset_sync_state()
        yield rebuild_shop_database(data_directory)
