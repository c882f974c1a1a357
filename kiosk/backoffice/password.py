"""The web interface's single password. There is no default: sign-in fails until it is set."""

from kiosk.storage.shop import credentials
from kiosk.storage.shop.database import ShopDatabase
from kiosk.util.errors import KioskError
from kiosk.util.hashing import hash_secret, verify_secret

MIN_PASSWORD_LENGTH = 8


def set_password(database: ShopDatabase, password: str) -> None:
    """Store the hash of `password` and revoke every session.

    Raises KioskError if `password` is shorter than `MIN_PASSWORD_LENGTH`.
    """
    if len(password) < MIN_PASSWORD_LENGTH:
        raise KioskError(
            f"the password needs at least {MIN_PASSWORD_LENGTH} characters; choose another"
        )
    password_hash = hash_secret(password)
    with database.begin_transaction() as connection:
        credentials.save_secret(connection, "password", password_hash)
        credentials.revoke_tickets(connection, "session")


def has_password(database: ShopDatabase) -> bool:
    return _read_password_hash(database) is not None


def verify_password(database: ShopDatabase, password: str) -> bool:
    return verify_secret(_read_password_hash(database) or "", password)


def _read_password_hash(database: ShopDatabase) -> str | None:
    with database.connect() as connection:
        return credentials.get_secret(connection, "password")
