"""The backup key, which encrypts the secrets in a backup and is itself in no backup."""

import base64
import re
import secrets
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM

from kiosk.util.atomic_file import save_atomically
from kiosk.util.errors import KioskError
from kiosk.util.file_lock import lock_directory

KEY_FILE = "backup.key"
"""One key a line. The first encrypts, and the others open earlier backups."""

_KEY_BYTES = 16
_NONCE_BYTES = 12


def parse_key(text: str) -> bytes:
    """Parse `format_key`'s text, ignoring case, spaces and hyphens, and reading 0 as O, 1 as I."""
    with suppress(ValueError):
        key = base64.b32decode(re.sub(r"[\s-]", "", text) + "======", casefold=True, map01="I")
        if len(key) == _KEY_BYTES:
            return key
    raise KioskError("a backup key is 26 letters and digits; check it for a missing one")


def format_key(key: bytes) -> str:
    return "-".join(re.findall("[^=]{1,4}", base64.b32encode(key).decode()))


def list_keys(data_directory: Path) -> list[bytes]:
    """Return the keys in KEY_FILE, omitting damaged lines."""
    path, keys = data_directory / KEY_FILE, []
    for line in path.read_text(errors="replace").splitlines() if path.exists() else ():
        with suppress(KioskError):
            keys.append(parse_key(line))
    return keys


def generate_key() -> bytes:
    return secrets.token_bytes(_KEY_BYTES)


def get_or_create_key(data_directory: Path) -> bytes:
    with lock_directory(data_directory):
        if not list_keys(data_directory):
            save_key(data_directory, generate_key())
        return list_keys(data_directory)[0]


def save_key(data_directory: Path, key: bytes) -> None:
    """Make `key` the one that encrypts."""
    keys = dict.fromkeys([key, *list_keys(data_directory)])
    save_atomically(data_directory / KEY_FILE, [f"{format_key(key)}\n".encode() for key in keys])


def encrypt_content(content: bytes, key: bytes) -> bytes:
    nonce = secrets.token_bytes(_NONCE_BYTES)
    return nonce + AESGCM(key).encrypt(nonce, content, None)


def decrypt_content(content: bytes, keys: Iterable[bytes]) -> bytes | None:
    """Return None if none of `keys` encrypted `content`."""
    for key in keys:
        with suppress(InvalidTag, ValueError):
            return AESGCM(key).decrypt(content[:_NONCE_BYTES], content[_NONCE_BYTES:], None)
    return None
