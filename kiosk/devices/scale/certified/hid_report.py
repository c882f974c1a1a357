"""The data report of a HID point-of-sale scale, and the descriptor that gives its layout."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from decimal import Decimal

from kiosk.domain.weighing.certified import (
    INTERNAL_ERROR,
    MOTION,
    NEEDS_ZERO,
    OVERLOAD,
    Report,
    Weight,
)

SCALE_PAGE_ITEM = b"\x05\x8d"
"""The first item of a scale's report descriptor. The udev rule matches the same bytes."""
WEIGHT, SCALING, UNIT, STATUS = 0x40, 0x41, 0x50, 0x70
"""Usage IDs."""

_STABLE_AT_ZERO, _STABLE = 2, 4
_REPORTS_BY_STATUS: dict[int, Report] = {
    1: INTERNAL_ERROR,
    3: MOTION,
    5: NEEDS_ZERO,
    6: OVERLOAD,
    7: INTERNAL_ERROR,
    8: NEEDS_ZERO,
}
_UNITS = {2: "g", 3: "kg", 11: "oz", 12: "lb"}
_MAX_EXPONENT = 6

_INPUT, _COLLECTION, _END_COLLECTION = 0x80, 0xA0, 0xC0
_USAGE, _REPORT_SIZE, _REPORT_ID, _REPORT_COUNT = 0x08, 0x74, 0x84, 0x94
_ITEM_TYPE_MASK = 0x0C


@dataclass(frozen=True, slots=True)
class ReportLayout:
    report_id: int
    byte_count: int
    fields: Mapping[int, tuple[int, int]]
    """The bit offset and bit count of each usage. Offsets include the report ID's byte."""

    def parse_report(self, data: bytes) -> Report | None:
        """Return None if `data` is not a valid data report."""
        if len(data) != self.byte_count or data[0] != self.report_id:
            return None
        bits = int.from_bytes(data, "little")
        values = {
            usage: bits >> offset & (1 << bit_count) - 1
            for usage, (offset, bit_count) in self.fields.items()
        }
        if values[STATUS] == _STABLE_AT_ZERO:
            return Weight(Decimal(0), "g")
        if values[STATUS] != _STABLE:
            return _REPORTS_BY_STATUS.get(values[STATUS])
        sign_bit = 1 << self.fields[SCALING][1] - 1
        exponent = (values[SCALING] ^ sign_bit) - sign_bit
        if values[UNIT] not in _UNITS or abs(exponent) > _MAX_EXPONENT:
            return None
        return Weight(Decimal(values[WEIGHT]).scaleb(exponent), _UNITS[values[UNIT]])


STANDARD_LAYOUT = ReportLayout(
    3, 6, {STATUS: (8, 8), UNIT: (16, 8), SCALING: (24, 8), WEIGHT: (32, 16)}
)


def parse_descriptor(descriptor: bytes) -> ReportLayout | None:
    """Return the layout of the input report that has all four usages, or None if none has."""
    global_items = dict.fromkeys((_REPORT_ID, _REPORT_SIZE, _REPORT_COUNT), 0)
    usages: list[int] = []
    collection_usages: list[list[int]] = []
    bit_counts: Counter[int] = Counter()
    fields_by_report: dict[int, dict[int, tuple[int, int]]] = {}
    for tag, value in _split_items(descriptor):
        if tag in global_items:
            global_items[tag] = value
        elif tag == _USAGE:
            usages.append(value & 0xFFFF)
        elif tag == _COLLECTION:
            collection_usages.append(usages[-1:])
        elif tag == _END_COLLECTION:
            del collection_usages[-1:]
        elif tag == _INPUT:
            report_id, size, count = global_items.values()
            # Status and unit are arrays, which their enclosing collection names.
            if collection_usages[-1:] in ([[STATUS]], [[UNIT]]):
                usages = collection_usages[-1]
            for index, usage in enumerate(usages[:count]):
                if usage in STANDARD_LAYOUT.fields and size:
                    offset = 8 + bit_counts[report_id] + index * size
                    fields_by_report.setdefault(report_id, {}).setdefault(usage, (offset, size))
            bit_counts[report_id] += size * count
        if not tag & _ITEM_TYPE_MASK:
            usages = []  # A main item ends the scope of the local items.
    for report_id, fields in fields_by_report.items():
        if report_id and fields.keys() == STANDARD_LAYOUT.fields.keys():
            return ReportLayout(report_id, 1 + (bit_counts[report_id] + 7) // 8, fields)
    return None


def _split_items(descriptor: bytes) -> Iterator[tuple[int, int]]:
    """Yield each short item's prefix without its size bits, and its unsigned value."""
    index = 0
    while index < len(descriptor):
        prefix = descriptor[index]
        end_index = index + 1 + (0, 1, 2, 4)[prefix & 0b11]
        yield prefix & ~0b11, int.from_bytes(descriptor[index + 1 : end_index], "little")
        index = end_index
