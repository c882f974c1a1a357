"""Argon2 hashing of the staff PIN and the back office password."""

from argon2 import PasswordHasher
from argon2.exceptions import InvalidHashError, VerificationError

# OWASP's lowest-memory profile: the default 64 MiB would be a sixth of the kiosk's memory use.
_HASHER = PasswordHasher(time_cost=5, memory_cost=7 * 1024, parallelism=1)


def hash_secret(secret: str) -> str:
    return _HASHER.hash(secret)


def verify_secret(secret_hash: str, secret: str) -> bool:
    """Return whether `secret` matches `secret_hash`; False if the hash is malformed."""
    try:
        return _HASHER.verify(secret_hash, secret)
    except (VerificationError, InvalidHashError):
        return False
