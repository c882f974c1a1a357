"""Reads a USB HID point-of-sale scale through hidraw."""

import os
import select
from contextlib import suppress
from pathlib import Path

from kiosk.config.schema import ScaleSettings
from kiosk.devices.scale.certified.base import CertifiedDevice, LinkError
from kiosk.devices.scale.certified.hid_report import (
    SCALE_PAGE_ITEM,
    STANDARD_LAYOUT,
    parse_descriptor,
)
from kiosk.domain.device_faults import FaultCode
from kiosk.domain.weighing.certified import Report

SYSFS_DIRECTORY = Path("/sys/class/hidraw")
REPORT_TIMEOUT_S = 2.0
ZERO_REQUEST = b"\x02\x02"


class HidDevice(CertifiedDevice):
    poll_interval_s = 0.02
    can_set_zero = True

    def __init__(self, settings: ScaleSettings, timeout_s: float = REPORT_TIMEOUT_S) -> None:
        super().__init__(settings.port)
        self._timeout_s = timeout_s
        self._file_descriptor: int | None = None
        self._layout = STANDARD_LAYOUT
        self._has_discarded_first = False

    def request_zero(self) -> None:
        if self._file_descriptor is not None:
            with suppress(OSError):  # A scale without the zero report stalls the request.
                os.write(self._file_descriptor, ZERO_REQUEST)

    def close(self) -> None:
        file_descriptor, self._file_descriptor = self._file_descriptor, None
        if file_descriptor is not None:
            os.close(file_descriptor)

    def _list_ports(self) -> list[Path]:
        ports = sorted(Path("/dev", path.name) for path in SYSFS_DIRECTORY.glob("*"))
        return [port for port in ports if _read_descriptor(port).startswith(SCALE_PAGE_ITEM)]

    def _read_report(self) -> Report:
        if self._file_descriptor is None:
            self._file_descriptor = self._open_port()
        if not self._has_discarded_first:
            # The scale's first report may date from before the device was opened.
            self._read_latest(self._file_descriptor)
            self._has_discarded_first = True
        data = self._read_latest(self._file_descriptor)
        if (report := self._layout.parse_report(data)) is None:
            raise self._create_response_error(data)
        return report

    def _read_latest(self, file_descriptor: int) -> bytes:
        """Wait for a report, and return the newest of those that are queued."""
        data, timeout_s = b"", self._timeout_s
        while select.select([file_descriptor], [], [], timeout_s)[0]:
            data, timeout_s = os.read(file_descriptor, 4096), 0
            if not data:
                raise OSError("end of file")
        if not data:
            raise self._create_response_error(data)
        # hidraw returns one report a read, whereas a simulator's pseudo-terminal joins them.
        byte_count = self._layout.byte_count
        report_ids = set(data[::byte_count])
        is_joined = len(data) % byte_count == 0 and report_ids == {self._layout.report_id}
        return data[-byte_count:] if is_joined else data

    def _open_port(self) -> int:
        port = self._resolve_port()
        descriptor = _read_descriptor(port)
        if descriptor and not descriptor.startswith(SCALE_PAGE_ITEM):
            raise LinkError(FaultCode.CERTIFIED_NOT_A_SCALE, port=port)
        self._layout = parse_descriptor(descriptor) or STANDARD_LAYOUT
        self._has_discarded_first = False
        return os.open(port, os.O_RDWR | os.O_NONBLOCK | os.O_NOCTTY)


def _read_descriptor(port: Path) -> bytes:
    """Return the report descriptor of `port`; empty if it is not a hidraw device."""
    try:
        return (SYSFS_DIRECTORY / port.resolve().name / "device/report_descriptor").read_bytes()
    except FileNotFoundError:
        return b""
