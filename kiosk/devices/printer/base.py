"""The interface of a printer command language, and the printer's error and timeouts."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from kiosk.util.errors import KioskError

Bitmap = NDArray[np.uint8]
"""Rows of pixels packed eight to a byte, most significant bit first; 1 is black."""


class PrinterError(KioskError):
    pass


@dataclass(frozen=True, slots=True)
class PrinterTimeouts:
    connect_s: float = 2.0
    send_s: float = 5.0
    status_s: float = 1.0


class Dialect(Protocol):
    """A printer command language. Its error messages complete the sentence "the printer ..."."""

    status_request: bytes
    status_timeout_message: str | None
    """The error to report if `status_request` gets no reply; None to print regardless."""

    def is_reply_complete(self, reply: bytes) -> bool: ...

    def parse_status(self, reply: bytes) -> str | None:
        """Return the error message for a complete status `reply`, or None if it can print."""

    def encode_job(self, bitmap: Bitmap, is_die_cut: bool) -> bytes:
        """Encode one label. If `is_die_cut`, the printer feeds to the next gap after it."""


def split_rows(bitmap: Bitmap, max_row_count: int) -> list[Bitmap]:
    return np.split(bitmap, range(max_row_count, len(bitmap), max_row_count))
