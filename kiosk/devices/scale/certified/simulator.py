"""A simulated scale of any protocol, on a pseudo-terminal."""

import os
import select
import struct
import threading
import tty
from collections.abc import Callable
from contextlib import suppress
from decimal import Decimal
from enum import StrEnum
from pathlib import Path

from kiosk.devices.scale.certified.hid_device import ZERO_REQUEST
from kiosk.devices.scale.certified.protocols import ACK, ENQ, SERIAL_PROTOCOLS, compute_bcc
from kiosk.domain.weighing.limits import GRAMS_PER_UNIT, Units
from kiosk.util.errors import KioskError

HID_REPORT_INTERVAL_S = 0.05
ZERO_RANGE_G = 300
HID_DESCRIPTOR = bytes.fromhex(
    "058d 0920 a101 0932 a102 8503 7508 9501"  # The data report.
    "0970 a102 1971 2978 1501 2508 8100 c0"  # Status.
    "0950 a102 1951 295c 1501 250c 8100 c0"  # Unit.
    "0941 1581 257f 8102"  # Scaling.
    "0940 1500 27ffff0000 7510 8102 c0 c0"  # Weight.
)
"""For a simulated hidraw device. A pseudo-terminal has no descriptor."""


class Condition(StrEnum):
    STABLE = "stable"
    MOTION = "motion"
    OVERLOAD = "overload"
    CORRUPT = "corrupt"
    PARTIAL = "partial"
    SILENT = "silent"


def _encode_toledo(value: Decimal, units: Units, condition: Condition) -> bytes:
    status = (condition is Condition.MOTION) | (condition is Condition.OVERLOAD) << 1
    status |= (value < 0) << 2
    return b"\x02?%c\r" % (0x40 | status) if status else f"\x02{value:06f}\r".encode()


def _encode_nci(value: Decimal, units: Units, condition: Condition) -> bytes:
    first = (condition is Condition.MOTION) | (value == 0) << 1
    second = (value < 0) | (condition is Condition.OVERLOAD) << 1
    return f"\n{value:7f}{units}\r\n{first}{second}\r\x03".encode()


def _encode_cas(value: Decimal, units: Units, condition: Condition) -> bytes:
    state = "U" if condition is Condition.MOTION else "S"
    weight = f"{'-' if value < 0 else ' '}{abs(value):6f}"
    payload = f"{state}{'F' * 7 if condition is Condition.OVERLOAD else weight}{units}".encode()
    return b"\x01\x02%b%c\x03\x04" % (payload, compute_bcc(payload))


def _encode_sics(value: Decimal, units: Units, condition: Condition) -> bytes:
    if condition is Condition.OVERLOAD:
        return b"S +\r\n"
    return f"S {'D' if condition is Condition.MOTION else 'S'} {value:10f} {units}\r\n".encode()


def encode_hid_report(value: Decimal, units: Units, condition: Condition) -> bytes:
    stable_status = 5 if value < 0 else 4 if value else 2
    status = {Condition.MOTION: 3, Condition.OVERLOAD: 6}.get(condition, stable_status)
    unit_code, exponent = (3, -3) if units == "kg" else (12, -2)
    return struct.pack("<BBBbH", 3, status, unit_code, exponent, int(abs(value).scaleb(-exponent)))


ENCODERS: dict[str, Callable[[Decimal, Units, Condition], bytes]] = {
    "toledo-8217": _encode_toledo,
    "nci": _encode_nci,
    "cas": _encode_cas,
    "mt-sics": _encode_sics,
    "usb-hid": encode_hid_report,
}


class ScaleSimulator:
    """Serves `driver`'s protocol at the symbolic link `port`, from `connect` to `disconnect`."""

    def __init__(self, driver: str, port: Path, units: Units = "kg") -> None:
        self.port = port
        self._driver, self._units = driver, units
        self._load = (Decimal(0), Condition.STABLE)
        self._zero_g = Decimal(0)
        self._stop_event = threading.Event()
        self._thread: threading.Thread | None = None

    def set_load(self, grams: Decimal | int, condition: Condition = Condition.STABLE) -> None:
        self._load = (Decimal(grams), condition)

    def connect(self) -> None:
        if self._thread:
            return
        if self.port.is_symlink() and not self.port.exists():
            self.port.unlink()
        if self.port.exists():
            raise KioskError(f"{self.port} exists; name a new path for the simulator's port")
        controller_fd, terminal_fd = os.openpty()
        tty.setraw(terminal_fd)
        os.set_blocking(controller_fd, False)
        self.port.symlink_to(os.ttyname(terminal_fd))
        self._stop_event.clear()
        self._thread = threading.Thread(
            target=self._serve_requests, args=(controller_fd, terminal_fd), daemon=True
        )
        self._thread.start()

    def disconnect(self) -> None:
        if self._thread:
            self.port.unlink(missing_ok=True)
            self._stop_event.set()
            self._thread.join()
            self._thread = None

    def _serve_requests(self, controller_fd: int, terminal_fd: int) -> None:
        received = b""
        while not self._stop_event.is_set():
            if select.select([controller_fd], [], [], HID_REPORT_INTERVAL_S)[0]:
                received = received[-8:] + os.read(controller_fd, 1)
            if (response := self._handle_request(received)) is not None:
                received = b"" if self._driver in SERIAL_PROTOCOLS else received[-1:]
                with suppress(BlockingIOError):  # Nothing is reading the port.
                    os.write(controller_fd, response)
        os.close(controller_fd)
        os.close(terminal_fd)

    def _handle_request(self, received: bytes) -> bytes | None:
        """Return the response to the request that `received` ends with; None if there is none."""
        grams, condition = self._load
        protocol = SERIAL_PROTOCOLS.get(self._driver)
        zero_request = protocol.zero_request if protocol else ZERO_REQUEST
        if condition is Condition.SILENT:
            return b""
        if zero_request and received.endswith(zero_request):
            if condition is Condition.STABLE and abs(grams) <= ZERO_RANGE_G:
                self._zero_g = grams
            return b"Z A\r\n" if self._driver == "mt-sics" else self._encode_load(grams, condition)
        if protocol and protocol.has_handshake and received.endswith(ENQ):
            return ACK
        if protocol is None or received.endswith(protocol.weight_request):
            return self._encode_load(grams, condition)
        return None

    def _encode_load(self, grams: Decimal, condition: Condition) -> bytes:
        value = (grams - self._zero_g) / GRAMS_PER_UNIT[self._units]
        value = round(value, 3 if self._units == "kg" else 2)
        response = bytearray(ENCODERS[self._driver](value, self._units, condition))
        if condition is Condition.CORRUPT:
            # In CAS this turns one digit into another, which only the checksum reveals.
            index, mask = (7, 0x01) if self._driver == "cas" else (2, 0x40)
            response[index] ^= mask
        return bytes(response[:-1] if condition is Condition.PARTIAL else response)
