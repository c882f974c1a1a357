"""The requests and responses of the serial protocols, without I/O."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from decimal import Decimal
from functools import reduce
from operator import xor

from kiosk.domain.device_faults import FaultCode
from kiosk.domain.weighing.certified import (
    INTERNAL_ERROR,
    MOTION,
    NEEDS_ZERO,
    OVERLOAD,
    Report,
    Weight,
    create_link_fault,
)

BUSY = create_link_fault(FaultCode.CERTIFIED_BUSY)
ENQ, ACK, DC1, NAK = b"\x05", b"\x06", b"\x11", b"\x15"

_NUMBER_PATTERN = re.compile(rb" *[-+]? *\d{1,7}(\.\d{1,6})? *")
_UNITS = ("g", "kg", "lb", "oz")


@dataclass(frozen=True, slots=True)
class SerialProtocol:
    framing: str
    weight_request: bytes
    zero_request: bytes | None
    response_pattern: re.Pattern[bytes]
    """Matches exactly one complete response."""
    parse_response: Callable[[re.Match[bytes]], Report | None]
    """Returns None if the response is invalid."""
    poll_interval_s: float = 0.1
    has_handshake: bool = False
    """Whether ENQ must get ACK before each request."""
    has_checksum: bool = False


def compute_bcc(payload: bytes) -> int:
    return reduce(xor, payload)


def _parse_weight(number: bytes, unit: bytes, is_net: bool = False) -> Weight | None:
    unit_name = unit.decode("latin-1").strip().lower()
    if unit_name not in _UNITS or not _NUMBER_PATTERN.fullmatch(number):
        return None
    if unit_name != "g" and b"." not in number:
        return None  # The position of an implied decimal point is unknown.
    return Weight(+Decimal(number.replace(b" ", b"").decode()), unit_name, is_net)


def _parse_toledo_response(match: re.Match[bytes]) -> Report | None:
    if match["weight"]:
        # No unit is sent: kilograms have three decimals, and pounds two.
        unit = b"kg" if len(match["decimals"]) == 3 else b"lb"
        return _parse_weight(match["weight"], unit, is_net=bool(match["net"]))
    is_moving, is_overloaded, is_negative, is_zero_invalid, is_at_zero, is_net = (
        bool(match["status"][0] >> bit_index & 1) for bit_index in range(6)
    )
    if is_overloaded:
        return OVERLOAD
    if is_moving:
        return MOTION
    if is_negative or is_zero_invalid:
        return NEEDS_ZERO
    return Weight(Decimal(0), "g", is_net) if is_at_zero else BUSY


def _parse_nci_response(match: re.Match[bytes]) -> Report | None:
    first, second, third = (match["status"] + b"0")[:3]
    is_net = bool(third & 0b0100)
    if (first | second) & 0b1100:  # RAM, EEPROM, ROM or calibration.
        return INTERNAL_ERROR
    if second & 0b0010:
        return OVERLOAD
    if first & 0b0001:
        return MOTION
    if second & 0b0001 or third & 0b1000:  # Underload, or a failed initial zero.
        return NEEDS_ZERO
    if match["weight"]:
        return _parse_weight(match["weight"], match["unit"], is_net)
    # The ECR variant omits a negative weight.
    return Weight(Decimal(0), "g", is_net) if first & 0b0010 else NEEDS_ZERO


def _parse_cas_response(match: re.Match[bytes]) -> Report | None:
    if compute_bcc(match["payload"]) != match["bcc"][0]:
        return None
    if match["sign"] == b"F":
        return OVERLOAD
    if match["state"] == b"U":
        return MOTION
    return _parse_weight(match["sign"] + match["weight"], match["unit"])


def _parse_sics_response(match: re.Match[bytes]) -> Report | None:
    if match["state"] == b"S":
        return _parse_weight(match["weight"], match["unit"])
    if match["state"] == b"D":
        return MOTION
    return {b"I": BUSY, b"+": OVERLOAD, b"-": NEEDS_ZERO}[match["status"]]


SERIAL_PROTOCOLS = {
    "toledo-8217": SerialProtocol(
        framing="7E1",
        weight_request=b"W",
        zero_request=b"Z",
        response_pattern=re.compile(
            rb"\x02(\?(?P<status>.)|(?P<weight> *\d{1,3}\.(?P<decimals>\d{2,3}))(?P<net>N?))\r",
            re.DOTALL,
        ),
        parse_response=_parse_toledo_response,
        poll_interval_s=0.2,
    ),
    "nci": SerialProtocol(
        framing="7E1",
        weight_request=b"W\r",
        zero_request=b"Z\r",
        # Status bytes have bits 4 and 5 set. From the second one, bit 6 announces another.
        response_pattern=re.compile(
            rb"(\n(?P<weight>[-+ .\d^_]+)(?P<unit>[A-Za-z]{1,2} ?)\r)?"
            rb"\nS?(?P<status>[0-?p-\x7f][p-\x7f]*[0-?])\r\x03"
        ),
        parse_response=_parse_nci_response,
    ),
    "cas": SerialProtocol(
        framing="8N1",
        weight_request=DC1,
        zero_request=None,
        response_pattern=re.compile(
            rb"\x01\x02(?P<payload>(?P<state>[SU])(?P<sign>[- F])(?P<weight>.{6})(?P<unit>..))"
            rb"(?P<bcc>.)\x03\x04",
            re.DOTALL,
        ),
        parse_response=_parse_cas_response,
        has_handshake=True,
        has_checksum=True,
    ),
    "mt-sics": SerialProtocol(
        framing="8N1",
        weight_request=b"SI\r\n",
        zero_request=b"Z\r\n",
        response_pattern=re.compile(
            rb"S +((?P<status>[-+I])|(?P<state>[SD]) +(?P<weight>-? *[\d.]+) +(?P<unit>\w+)) *\r\n"
        ),
        parse_response=_parse_sics_response,
    ),
}
