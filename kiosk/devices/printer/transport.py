"""Byte I/O with timeouts on a printer's TCP socket or USB character device."""

import fcntl
import os
import select
import socket
import stat
import termios
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from kiosk.config.schema import LabelSettings
from kiosk.devices.printer.base import PrinterError, PrinterTimeouts
from kiosk.util.message import Message


@contextmanager
def open_connection(settings: LabelSettings, timeouts: PrinterTimeouts) -> Iterator[int]:
    """Yield a non-blocking file descriptor for `settings.address`.

    Raises OSError on an I/O failure, and PrinterError if a path is not a character device.
    """
    if tcp_address := settings.tcp_address:
        with socket.create_connection(tcp_address, timeouts.connect_s) as connection:
            yield connection.fileno()
            _wait_for_peer_close(connection, timeouts.send_s)
        return
    descriptor = os.open(settings.address, os.O_RDWR | os.O_NONBLOCK | os.O_NOCTTY)
    try:
        if not stat.S_ISCHR(os.fstat(descriptor).st_mode):
            raise PrinterError(
                Message("{address} is not a printer; correct `label.address`").format(
                    address=settings.address
                )
            )
        yield descriptor
        # Closing the USB device cancels a write that is still in progress.
        _wait_until_writable(descriptor, timeouts.send_s)
    finally:
        os.close(descriptor)


def write_bytes(descriptor: int, data: bytes, timeout_s: float) -> None:
    """Write all of `data`; raise TimeoutError if that takes longer than `timeout_s`."""
    deadline = time.monotonic() + timeout_s
    while data:
        _wait_until_writable(descriptor, max(deadline - time.monotonic(), 0))
        data = data[os.write(descriptor, data) :]


def read_reply(
    descriptor: int, is_complete: Callable[[bytes], bool], timeout_s: float
) -> bytes | None:
    """Read until `is_complete` accepts the bytes received; return None after `timeout_s`."""
    deadline, reply = time.monotonic() + timeout_s, b""
    while not is_complete(reply):
        remaining_s = deadline - time.monotonic()
        if remaining_s <= 0 or not select.select([descriptor], [], [], remaining_s)[0]:
            return None
        if not (chunk := os.read(descriptor, 256)):
            time.sleep(0.02)  # USB printers send empty packets while they have no data.
        reply += chunk
    return reply


def _wait_for_peer_close(connection: socket.socket, timeout_s: float) -> None:
    """Half-close `connection`, and discard its input until the printer closes it.

    Closing a socket with unread input, such as a late status, resets the connection and discards
    the rest of the job. Raises TimeoutError if bytes are still unacknowledged after `timeout_s`.
    """
    connection.shutdown(socket.SHUT_WR)
    deadline = time.monotonic() + timeout_s
    while (remaining_s := deadline - time.monotonic()) > 0:
        if select.select([connection], [], [], remaining_s)[0] and not connection.recv(4096):
            return
    # On a socket, TIOCOUTQ is SIOCOUTQ: the number of unacknowledged bytes.
    if any(fcntl.ioctl(connection, termios.TIOCOUTQ, bytes(4))):
        raise TimeoutError


def _wait_until_writable(descriptor: int, timeout_s: float) -> None:
    if not select.select([], [descriptor], [], timeout_s)[1]:
        raise TimeoutError
