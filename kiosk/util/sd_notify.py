"""systemd readiness and watchdog notifications, as specified by sd_notify(3)."""

import os
import socket
from contextlib import suppress

WATCHDOG_INTERVAL_S = 2


def notify_watchdog() -> None:
    """Send READY=1 and WATCHDOG=1 to `NOTIFY_SOCKET`, if it is set, without blocking."""
    if not (address := os.environ.get("NOTIFY_SOCKET")):
        return
    if address.startswith("@"):
        address = "\0" + address[1:]
    with suppress(OSError), socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as notify_socket:
        notify_socket.setblocking(False)
        notify_socket.sendto(b"READY=1\nWATCHDOG=1", address)
