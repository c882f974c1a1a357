"""Sends a rendered label to the configured printer."""

import numpy as np
from PIL import Image

from kiosk.config.schema import LabelSettings
from kiosk.devices.printer.base import Dialect, PrinterError, PrinterTimeouts, split_rows
from kiosk.devices.printer.escpos import EscPosDialect
from kiosk.devices.printer.transport import open_connection, read_reply, write_bytes
from kiosk.devices.printer.zpl import ZplDialect
from kiosk.util.message import Message

DEFAULT_TIMEOUTS = PrinterTimeouts()


def print_label(
    image: Image.Image, settings: LabelSettings, timeouts: PrinterTimeouts | None = None
) -> None:
    """Print the 1-bit `image`, or raise PrinterError. No retry: it could print twice.

    An image that is taller than a die-cut label, such as a receipt, continues on the next one.
    """
    bitmap, dialect = np.packbits(~np.asarray(image), axis=1), _create_dialect(settings)
    pages = split_rows(bitmap, settings.height_px or len(bitmap))
    job = b"".join(dialect.encode_job(page, settings.height_px is not None) for page in pages)
    retry_hint = Message("reprint the label").format()
    _send_job(job, settings, timeouts or DEFAULT_TIMEOUTS, retry_hint)


def probe_printer(settings: LabelSettings, timeouts: PrinterTimeouts | None = None) -> None:
    """Raise PrinterError if the printer is unreachable or reports an error. Prints nothing."""
    _send_job(b"", settings, timeouts or DEFAULT_TIMEOUTS, retry_hint=Message("try again").format())


def _create_dialect(settings: LabelSettings) -> Dialect:
    return ZplDialect() if settings.printer == "zpl" else EscPosDialect()


def _send_job(
    job: bytes, settings: LabelSettings, timeouts: PrinterTimeouts, retry_hint: str
) -> None:
    dialect = _create_dialect(settings)
    try:
        with open_connection(settings, timeouts) as descriptor:
            # Check first: a printer without paper would buffer the job and print it much later.
            if settings.ask_status and (status := _query_status(descriptor, dialect, timeouts)):
                raise PrinterError(
                    Message("the printer {status}; see to it, then {retry_hint}").format(
                        status=status, retry_hint=retry_hint
                    )
                )
            write_bytes(descriptor, job, timeouts.send_s)
    except OSError as error:
        reason = error.strerror or Message("it does not answer").format()
        raise PrinterError(
            Message(
                "cannot print on {address}: {reason}; check its power and cable, and "
                "`label.address`, then {retry_hint}"
            ).format(address=settings.address, reason=reason, retry_hint=retry_hint)
        ) from error


def _query_status(descriptor: int, dialect: Dialect, timeouts: PrinterTimeouts) -> str | None:
    """Return the printer's error message, or None if it can print."""
    write_bytes(descriptor, dialect.status_request, timeouts.send_s)
    reply = read_reply(descriptor, dialect.is_reply_complete, timeouts.status_s)
    return dialect.status_timeout_message if reply is None else dialect.parse_status(reply)
