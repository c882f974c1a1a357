"""Determines which data a backup excludes, and describes it to the user."""

from contextlib import closing, suppress
from pathlib import Path

from kiosk.app.shop.backend import BackendRouter
from kiosk.config.settings import Settings, load_settings
from kiosk.protocol.identity import IDENTITY_FILE, load_identity
from kiosk.util.errors import KioskError


def has_remote_back_office(data_directory: Path) -> bool:
    """Return False on any error, so that a backup never excludes the shop database by mistake."""
    if (data_directory / IDENTITY_FILE).exists():
        with suppress(KioskError), closing(BackendRouter(data_directory, Settings())) as router:
            return not router.has_local_prices()
    return False


def describe_excluded_data(data_directory: Path) -> str | None:
    """Return a notice if the shop's data is in MySQL or a remote back office; otherwise None."""
    if load_settings(data_directory).database.url:
        return (
            "The MySQL database is neither backed up nor restored: use `mysqldump` for the shop's "
            "prices and its other kiosks' sales. This kiosk's own sales and photos are covered."
        )
    if has_remote_back_office(data_directory):
        return "The shop's prices and other kiosks' sales are the back office's; back it up too."
    return None


def get_pairing_hint(data_directory: Path) -> str | None:
    """Return a reminder to pair the kiosk, or None if it is paired."""
    if load_identity(data_directory).office:
        return None
    return "A backup holds no pairing: if this kiosk belongs to a back office, run `kiosk pair`."
