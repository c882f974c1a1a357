"""Identifies the computer, so that data copied from another one can be detected."""

import hashlib
from contextlib import suppress
from pathlib import Path

# A Pi's serial number is in its SoC, so it is neither cloned nor replaced with the SD card.
MACHINE_ID_PATHS = (
    Path("/sys/firmware/devicetree/base/serial-number"),
    Path("/proc/device-tree/serial-number"),
    Path("/etc/machine-id"),
)


def compute_machine_hash() -> str | None:
    """Return a SHA-256 digest of the machine's ID, or None if it has no ID."""
    for path in MACHINE_ID_PATHS:
        with suppress(OSError):
            if machine_id := path.read_bytes().strip():
                return hashlib.sha256(b"produce-kiosk " + machine_id).hexdigest()
    return None


def is_other_machine(machine_hash: str | None) -> bool:
    """Return True if `machine_hash` and this machine's hash are both known, and differ."""
    return machine_hash is not None and compute_machine_hash() not in (None, machine_hash)
