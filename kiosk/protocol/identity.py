"""The kiosk's ID and pairing credentials, pairing codes, and HOST:PORT addresses.

The identity has its own file, so that one kiosk's data can be restored onto another without
duplicating its ID. It is bound to a machine, so that a cloned SD card cannot duplicate it either.
"""

import base64
import hashlib
import re
import secrets
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, Self

from pydantic import BaseModel, Field, ValidationError

from kiosk.util.atomic_file import save_atomically
from kiosk.util.errors import KioskError
from kiosk.util.file_lock import lock_directory
from kiosk.util.machine_id import compute_machine_hash

IDENTITY_FILE = "identity.json"
FINGERPRINT_PREFIX_BYTES = 15
SECRET_BYTES = 10
KIOSK_ID_BYTES = 8


class Pairing(BaseModel, frozen=True):
    """The address of the paired back office, and the credentials of both ends."""

    address: str
    fingerprint: str
    """SHA-256 digest of the back office's certificate, in hexadecimal."""
    key: str = Field(repr=False)
    """Empty if it was issued to another machine."""
    is_database_separate: bool = False
    """True if this kiosk has a shop database that is not the back office's, such as a clone."""
    failover_addresses: tuple[str, ...] = ()
    """The servers that the back office last announced."""


class Identity(BaseModel, frozen=True):
    """The contents of IDENTITY_FILE. Field names are its JSON keys."""

    format: Literal[1] = 1
    kiosk: str
    office: Pairing | None = None
    machine: str | None = None
    """Hash of the machine that owns this identity; None in a file from before it was recorded."""
    is_id_unique: bool = False
    """False if `kiosk` predates `machine`, so that a clone made until then may have it too."""

    @classmethod
    def generate_identity(cls) -> Self:
        """Return an unpaired identity with a random ID, bound to this machine."""
        kiosk_id = secrets.token_hex(KIOSK_ID_BYTES)
        return cls(kiosk=kiosk_id, machine=compute_machine_hash(), is_id_unique=True)

    @property
    def needs_pairing(self) -> bool:
        """Whether the pairing came from another machine, and has not been replaced."""
        return self.office is not None and not self.office.key

    def bind_to_machine(self, machine_hash: str) -> "Identity":
        """Return this identity as `machine_hash` may use it.

        Another machine's ID and key are dropped. The back office's address is kept, so that
        unsent sales wait for it instead of going to a local database. The new ID is
        deterministic, so every process gets the same one even if it cannot be saved.
        """
        if self.machine in (None, machine_hash):
            return self.model_copy(update={"machine": machine_hash})
        digest = hashlib.sha256(f"{self.kiosk} {self.machine} {machine_hash}".encode()).digest()
        return Identity(
            kiosk=digest[:KIOSK_ID_BYTES].hex(),
            office=self.office and self.office.model_copy(update={"key": ""}),
            machine=machine_hash,
            is_id_unique=True,
        )

    def save(self, data_directory: Path) -> None:
        save_atomically(data_directory / IDENTITY_FILE, self.model_dump_json(indent=2).encode())


def load_identity(data_directory: Path) -> Identity:
    """Read IDENTITY_FILE, creating it if it does not exist, and bind it to this machine."""
    path = data_directory / IDENTITY_FILE
    if not path.exists():
        Identity.generate_identity().save(data_directory)
    try:
        identity = Identity.model_validate_json(path.read_bytes())
    except ValidationError as error:
        raise KioskError(
            f"{path} is damaged, or from a newer release; upgrade this kiosk, "
            "or rename the file and run `kiosk pair` again"
        ) from error
    if (machine_hash := compute_machine_hash()) and machine_hash != identity.machine:
        identity = identity.bind_to_machine(machine_hash)
        with suppress(OSError):  # The disk is full or read-only; the next call retries.
            identity.save(data_directory)
    return identity


def save_failover_addresses(data_directory: Path, key: str, addresses: tuple[str, ...]) -> None:
    """Store `addresses` in the pairing that has `key`, unless it has been replaced."""
    with suppress(OSError), lock_directory(data_directory):  # The next connection retries.
        identity = load_identity(data_directory)
        if identity.office and identity.office.key == key:
            pairing = identity.office.model_copy(update={"failover_addresses": addresses})
            identity.model_copy(update={"office": pairing}).save(data_directory)


@dataclass(frozen=True, slots=True)
class PairingCode:
    """The back office's address, a prefix of its certificate fingerprint and a single-use secret.

    `fingerprint_prefix` and `secret` are hexadecimal; the text form encodes them in Base32.
    """

    address: str
    fingerprint_prefix: str
    secret: str

    def __str__(self) -> str:
        payload = bytes.fromhex(self.fingerprint_prefix + self.secret)
        groups = re.findall(".{5}", base64.b32encode(payload).decode())
        return f"{self.address}/{'-'.join(groups)}"

    @classmethod
    def parse(cls, text: str) -> Self:
        """Parse the text form, ignoring case, spaces and hyphens, and reading 0 as O and 1 as I."""
        address, _, base32_text = text.strip().rpartition("/")
        try:
            payload = base64.b32decode(re.sub(r"[\s-]", "", base32_text), casefold=True, map01="I")
        except ValueError:
            payload = b""
        has_valid_length = len(payload) == FINGERPRINT_PREFIX_BYTES + SECRET_BYTES
        if not has_valid_length or not re.fullmatch(r"\S+:\d{1,5}", address):
            raise KioskError(
                "a pairing code is HOST:PORT, a slash and eight groups of five characters; "
                "copy all of it from the back office's Kiosks page or `kiosk pair --new`"
            )
        prefix, secret = payload[:FINGERPRINT_PREFIX_BYTES], payload[FINGERPRINT_PREFIX_BYTES:]
        return cls(address, prefix.hex(), secret.hex())


def join_address(host: str, port: int) -> str:
    """Return HOST:PORT, with brackets around an IPv6 `host`."""
    return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"


def split_address(address: str) -> tuple[str, int]:
    host, _, port = address.rpartition(":")
    return host.strip("[]"), int(port)
