"""Encodes an order's code as Code 128, and a payment's payload as a QR code."""

import numpy as np
import zxingcpp

from kiosk.domain.order_code import format_order_code
from kiosk.labels.barcode import QUIET_ZONE_MODULES, Barcode

QrMatrix = tuple[tuple[bool, ...], ...]


def build_order_barcode(order_code: str) -> Barcode:
    image = zxingcpp.create_barcode(order_code, zxingcpp.BarcodeFormat.Code128).to_image()
    modules = np.pad(np.trim_zeros(np.asarray(image)[0] == 0), QUIET_ZONE_MODULES)
    return Barcode(format_order_code(order_code), tuple(modules.tolist()))


def build_qr_matrix(payload: str) -> QrMatrix:
    """Return the rows of modules, including the quiet zone. True is black.

    EPC069-12 requires error correction level M, and declares UTF-8 in the payload. zxing-cpp
    would transcode the text to ISO 8859.
    """
    import segno

    qr_code = segno.make_qr(payload, error="M", boost_error=False, encoding="utf-8")
    return tuple(tuple(map(bool, row)) for row in qr_code.matrix_iter())
