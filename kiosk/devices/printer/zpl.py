"""The ZPL command language."""

from kiosk.devices.printer.base import Bitmap, split_rows
from kiosk.util.message import Message

_ETX = b"\x03"
_STATUS_LINE_COUNT = 3
_MAX_GRAPHIC_BYTES = 99_999 // 2
"""`^GF` takes at most 99,999 bytes, and hexadecimal sends two for each byte of the image."""


class ZplDialect:
    status_request = b"~HS"
    status_timeout_message: str | None = Message(
        "gives no status, as when it is open or out of paper"
    ).format()

    def is_reply_complete(self, reply: bytes) -> bool:
        return reply.count(_ETX) >= _STATUS_LINE_COUNT

    def parse_status(self, reply: bytes) -> str | None:
        first_line, second_line, *_ = (line.split(b",") for line in reply.split(_ETX))
        flags_by_message = {
            Message("is out of paper").format(): first_line[1:2],
            Message("has its cover open").format(): second_line[2:3],
            Message("is paused").format(): first_line[2:3],
        }
        return next((message for message, flag in flags_by_message.items() if flag == [b"1"]), None)

    def encode_job(self, bitmap: Bitmap, is_die_cut: bool) -> bytes:
        height, row_bytes = bitmap.shape
        band_height = _MAX_GRAPHIC_BYTES // row_bytes
        graphics = "".join(
            f"^FO0,{index * band_height}^GFA,{band.size},{band.size},{row_bytes},"
            f"{band.tobytes().hex().upper()}^FS"
            for index, band in enumerate(split_rows(bitmap, band_height))
        )
        # ^LL applies to continuous paper only; ^MNY makes the printer sense the gaps instead.
        media = "^MNY" if is_die_cut else f"^LL{height}"
        return f"^XA^PW{row_bytes * 8}{media}{graphics}^XZ".encode()
