"""The ESC/POS command language."""

import struct

from kiosk.devices.printer.base import Bitmap, split_rows
from kiosk.util.message import Message

_RESET = b"\x1b@"
_PRINT_RASTER = b"\x1dv0\x00"
_FEED_AND_CUT = b"\x1dVB\x00"
_FEED_TO_NEXT_LABEL = b"\x1d\x0c"  # GS FF
_MAX_BAND_ROWS = 128
"""Small printers discard a raster that is taller than their buffer."""
_MESSAGES_BY_STATUS_BIT = {
    0x04: Message("has its cover open").format(),
    0x20: Message("is out of paper").format(),
    0x40: Message("reports an error").format(),
}


class EscPosDialect:
    status_request = b"\x10\x04\x02"  # DLE EOT 2: offline cause
    status_timeout_message: str | None = None  # Many cheap printers print but never reply.

    def is_reply_complete(self, reply: bytes) -> bool:
        return bool(reply)

    def parse_status(self, reply: bytes) -> str | None:
        messages = (message for bit, message in _MESSAGES_BY_STATUS_BIT.items() if reply[-1] & bit)
        return next(messages, None)

    def encode_job(self, bitmap: Bitmap, is_die_cut: bool) -> bytes:
        rasters = (
            _PRINT_RASTER + struct.pack("<HH", band.shape[1], len(band)) + band.tobytes()
            for band in split_rows(bitmap, _MAX_BAND_ROWS)
        )
        return _RESET + b"".join(rasters) + (_FEED_TO_NEXT_LABEL if is_die_cut else _FEED_AND_CUT)
