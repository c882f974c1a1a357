"""Polls a scale on a serial port."""

import re
import termios
import time
from contextlib import suppress
from pathlib import Path

from serial import Serial

from kiosk.config.schema import ScaleSettings
from kiosk.devices.scale.certified.base import CertifiedDevice
from kiosk.devices.scale.certified.protocols import ACK, BUSY, ENQ, NAK, SERIAL_PROTOCOLS
from kiosk.domain.weighing.certified import MOTION, Report, Weight

PORT_DIRECTORY = Path("/dev/serial/by-id")
RESPONSE_TIMEOUT_S = 1.0
MAX_RESPONSE_BYTES = 64

_READ_TIMEOUT_S = 0.05
_HANDSHAKE_PATTERN = re.compile(b"%b|%b" % (ACK, NAK))


class SerialDevice(CertifiedDevice):
    def __init__(self, settings: ScaleSettings, timeout_s: float = RESPONSE_TIMEOUT_S) -> None:
        super().__init__(settings.port)
        self._protocol = SERIAL_PROTOCOLS[settings.driver]
        self._baud_rate = settings.baud_rate
        self._framing = settings.framing or self._protocol.framing
        self._timeout_s = timeout_s
        self._serial: Serial | None = None
        self._previous_report: Report | None = None
        self.poll_interval_s = self._protocol.poll_interval_s
        self.can_set_zero = self._protocol.zero_request is not None

    def request_zero(self) -> None:
        if self._serial and self._protocol.zero_request:
            with suppress(OSError):  # The next read reports the error.
                self._serial.write(self._protocol.zero_request)

    def close(self) -> None:
        serial, self._serial = self._serial, None
        if serial:
            with suppress(termios.error):
                serial.reset_output_buffer()  # Otherwise a stalled adapter blocks for 30 s.
            serial.close()

    def _list_ports(self) -> list[Path]:
        return sorted(PORT_DIRECTORY.glob("*"))

    def _read_report(self) -> Report:
        protocol = self._protocol
        previous_report, self._previous_report = self._previous_report, None
        if protocol.has_handshake and self._send_request(ENQ, _HANDSHAKE_PATTERN)[0] == NAK:
            return BUSY
        match = self._send_request(protocol.weight_request, protocol.response_pattern)
        if (report := protocol.parse_response(match)) is None:
            raise self._create_response_error(match[0])
        self._previous_report = report
        # Without a checksum, a lost or altered digit can leave a well-formed response.
        is_verified = protocol.has_checksum or report == previous_report
        return MOTION if isinstance(report, Weight) and not is_verified else report

    def _send_request(self, request: bytes, pattern: re.Pattern[bytes]) -> re.Match[bytes]:
        """Discard stale input, send `request`, and read until the response matches `pattern`."""
        serial = self._serial or self._open_port()
        serial.reset_input_buffer()
        serial.write(request)
        response, deadline = b"", time.monotonic() + self._timeout_s
        while not (match := pattern.fullmatch(response)):
            byte = serial.read(1)
            response += byte
            if len(response) > MAX_RESPONSE_BYTES or (not byte and time.monotonic() > deadline):
                raise self._create_response_error(response)
        return match

    def _open_port(self) -> Serial:
        data_bits, parity, stop_bits = self._framing[0], self._framing[1], self._framing[2]
        self._serial = serial = Serial(
            str(self._resolve_port()),
            self._baud_rate,
            int(data_bits),
            parity,
            int(stop_bits),
            timeout=_READ_TIMEOUT_S,
            write_timeout=RESPONSE_TIMEOUT_S,
            exclusive=True,
        )
        # pyserial does not check received parity. With INPCK, a damaged byte is read as NUL.
        input_flags, *other_attributes = termios.tcgetattr(serial)
        input_flags = input_flags & ~termios.IGNPAR | termios.INPCK
        termios.tcsetattr(serial, termios.TCSANOW, [input_flags, *other_attributes])
        return serial
