"""Cooperative handover of a device from the running kiosk to a command.

Both sides use file locks, so the device is released even if a command is killed.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from kiosk.util.errors import KioskError
from kiosk.util.file_lock import FileLock

REQUEST_TIMEOUT_S = 1.0
HANDOVER_TIMEOUT_S = 12.0
"""Longer than a stalled camera read, which must return before the kiosk can release the lock."""


class DeviceLock:
    """Two locks: one held by the device's user, and one by a command that requests the device."""

    def __init__(self, data_directory: Path, device_name: str) -> None:
        self._device_name = device_name
        self._owner_lock = FileLock(data_directory / f".{device_name}.held")
        self._request_lock = FileLock(data_directory / f".{device_name}.wanted")

    def is_requested(self) -> bool:
        """Return whether a command needs the device. If so, close it and call `release`."""
        is_free = self._request_lock.acquire()
        self._request_lock.release()
        return not is_free

    def try_acquire(self) -> bool:
        """Acquire the lock without blocking; return False if it is held or requested elsewhere."""
        return not self.is_requested() and self._owner_lock.acquire()

    def release(self) -> None:
        self._owner_lock.release()

    @contextmanager
    def borrow(self) -> Iterator[None]:
        """Request the device, wait for a running kiosk to release it, and hold the lock.

        Raises KioskError if another command has the device, or after `HANDOVER_TIMEOUT_S`.
        """
        try:
            if not self._request_lock.acquire(REQUEST_TIMEOUT_S):
                raise KioskError(
                    f"another `kiosk calibrate` or `kiosk doctor` has the {self._device_name}; "
                    "finish that one first"
                )
            if not self._owner_lock.acquire(HANDOVER_TIMEOUT_S):
                raise KioskError(
                    f"the running kiosk did not release the {self._device_name} within "
                    f"{HANDOVER_TIMEOUT_S:g} s; stop it and try again"
                )
            yield
        finally:
            self._owner_lock.release()
            self._request_lock.release()
