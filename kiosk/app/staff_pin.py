"""Storage and rate-limited verification of the staff PIN. There is no default PIN."""

import math
import time
from collections.abc import Callable
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ValidationError

from kiosk.util.atomic_file import save_atomically
from kiosk.util.errors import KioskError
from kiosk.util.hashing import hash_secret, verify_secret
from kiosk.util.message import Message

PIN_FILE = "staff-pin.json"
MIN_PIN_DIGITS, MAX_PIN_DIGITS = 4, 12
LOCKOUT_THRESHOLD = 5
"""Number of consecutive failures that starts the first lockout."""
INITIAL_LOCKOUT_S, MAX_LOCKOUT_S = 60, 3600


class _PinRecord(BaseModel):
    version: Literal[1] = 1
    hash: str
    failures: int = 0


def validate_pin(pin: str) -> None:
    """Raise KioskError if `pin` is malformed or easily guessed."""
    if not (pin.isascii() and pin.isdigit() and MIN_PIN_DIGITS <= len(pin) <= MAX_PIN_DIGITS):
        raise KioskError(
            Message("a PIN is {min_pin_digits} to {max_pin_digits} digits; choose another").format(
                min_pin_digits=MIN_PIN_DIGITS, max_pin_digits=MAX_PIN_DIGITS
            )
        )
    if len(set(pin)) == 1 or pin in "01234567890" or pin in "09876543210":
        raise KioskError(
            Message(
                "a PIN of repeated or consecutive digits is easily guessed; choose another"
            ).format()
        )


class StaffPin:
    """The failure count persists across restarts.

    `clock` must be monotonic, so that setting the system time cannot end a lockout.
    """

    def __init__(self, data_directory: Path, clock: Callable[[], float] = time.monotonic) -> None:
        self._path, self._clock = data_directory / PIN_FILE, clock
        self._last_attempt_at = clock()
        self._unsaved_failure_count = 0

    @property
    def is_set(self) -> bool:
        return self._path.exists()

    def set_pin(self, pin: str) -> None:
        """Store the hash of `pin`, after `validate_pin`."""
        validate_pin(pin)
        self._write_record(_PinRecord(hash=hash_secret(pin)))

    def get_lockout_s(self) -> int:
        """Return the remaining lockout in seconds. Each further failure doubles the duration."""
        failure_count = self._read_record().failures + self._unsaved_failure_count
        exponent = failure_count - LOCKOUT_THRESHOLD
        lockout_s = min(INITIAL_LOCKOUT_S * 2**exponent, MAX_LOCKOUT_S) if exponent >= 0 else 0
        return max(math.ceil(self._last_attempt_at + lockout_s - self._clock()), 0)

    def verify_pin(self, pin: str) -> bool:
        """Return True if `pin` is correct and no lockout is active."""
        if self.get_lockout_s():
            return False
        record, self._last_attempt_at = self._read_record(), self._clock()
        is_correct = verify_secret(record.hash, pin)
        if is_correct:
            self._unsaved_failure_count = 0
        failure_count = 0 if is_correct else record.failures + 1
        if failure_count != record.failures:
            try:
                self._write_record(_PinRecord(hash=record.hash, failures=failure_count))
            except OSError:
                # A full disk must neither lock staff out nor disable the rate limit.
                self._unsaved_failure_count += not is_correct
        return is_correct

    def _read_record(self) -> _PinRecord:
        try:
            return _PinRecord.model_validate_json(self._path.read_bytes())
        except (OSError, ValidationError) as error:
            raise KioskError(
                Message(
                    "{path} is missing, damaged or from a newer version; upgrade, or set the PIN "
                    "again with `kiosk pin`"
                ).format(path=self._path)
            ) from error

    def _write_record(self, record: _PinRecord) -> None:
        save_atomically(self._path, record.model_dump_json().encode())
