"""Both sides of pairing: the back office issues a code, and a kiosk redeems it."""

import socket
from contextlib import closing, suppress
from datetime import timedelta
from pathlib import Path

from kiosk.config.schema import OfficeSettings, ShopSettings
from kiosk.config.settings import load_settings
from kiosk.protocol.certificate import compute_fingerprint, generate_certificate
from kiosk.protocol.client import request_pairing
from kiosk.protocol.identity import (
    FINGERPRINT_PREFIX_BYTES,
    SECRET_BYTES,
    Identity,
    PairingCode,
    join_address,
    load_identity,
)
from kiosk.storage.local.database import LocalDatabase
from kiosk.storage.local.examples import ExampleStore
from kiosk.storage.shop.credentials import get_or_create_secret, is_ticket_valid, issue_ticket
from kiosk.storage.shop.database import SHOP_DATABASE_FILE, ShopDatabase
from kiosk.util.errors import KioskError
from kiosk.util.file_lock import lock_directory

CODE_LIFETIME_MINUTES = 15


def get_office_certificate(database: ShopDatabase) -> str:
    """Return the back office's PEM certificate and key, generating them on first use."""
    return get_or_create_secret(database, "certificate", generate_certificate)


def get_office_host(settings: OfficeSettings) -> str:
    """Return the host that clients connect to. Raspberry Pi OS advertises HOSTNAME.local."""
    if settings.listen not in ("0.0.0.0", "::"):
        return settings.listen
    hostname = socket.gethostname()
    return hostname if "." in hostname else f"{hostname}.local"


def create_pairing_code(database: ShopDatabase, host: str, port: int) -> PairingCode:
    """Issue a single-use code that expires after `CODE_LIFETIME_MINUTES`."""
    fingerprint = compute_fingerprint(get_office_certificate(database))
    lifetime = timedelta(minutes=CODE_LIFETIME_MINUTES)
    with database.begin_transaction() as connection:
        secret = issue_ticket(connection, "pairing", SECRET_BYTES, lifetime)
    fingerprint_prefix = fingerprint[: 2 * FINGERPRINT_PREFIX_BYTES]
    return PairingCode(join_address(host, port), fingerprint_prefix, secret)


def pair_kiosk(
    data_directory: Path, shop_settings: ShopSettings, code: PairingCode, name: str
) -> None:
    """Redeem `code`, save the pairing, and mark every example for upload to the new back office."""
    with lock_directory(data_directory):
        identity = load_identity(data_directory)
    if not identity.is_id_unique:
        # Pairing replaces the key of this ID, which would lock out any other kiosk that has it.
        identity = Identity.generate_identity()
    is_separate = _has_separate_database(data_directory, code)
    pairing = request_pairing(code, identity.kiosk, name, shop_settings.currency)
    pairing = pairing.model_copy(update={"is_database_separate": is_separate})
    with lock_directory(data_directory):
        identity.model_copy(update={"office": pairing}).save(data_directory)
    with closing(LocalDatabase(data_directory)) as database:
        ExampleStore(database).reset_sync_state()


def _has_separate_database(data_directory: Path, code: PairingCode) -> bool:
    """Return True if this kiosk's shop database lacks the ticket that `code` was issued with.

    A clone of the back office's card has the same certificate and `database.url`, but its prices
    no longer change. An account that may not read tickets was made for a shared database.
    """
    with suppress(KioskError):
        settings = load_settings(data_directory).database
        if settings.url or (data_directory / SHOP_DATABASE_FILE).exists():
            with (
                ShopDatabase(data_directory, settings) as database,
                database.connect() as connection,
            ):
                return not is_ticket_valid(connection, "pairing", code.secret)
    return False
