"""Encodes a line as an EAN-13 or UPC-A barcode."""

from dataclasses import dataclass

import numpy as np
import zxingcpp
from biip.checksums import gs1_price_weight_check_digit, gs1_standard_check_digit

from kiosk.config.schema import get_currency
from kiosk.domain.barcodes import BarcodeFields, BarcodeLayout, build_barcode_fields
from kiosk.domain.sale import Line

QUIET_ZONE_MODULES = 11
_UPC_A_DIGITS = 12


@dataclass(frozen=True, slots=True)
class Barcode:
    digits: str
    modules: tuple[bool, ...]
    """Left to right, including both quiet zones. True is black."""


def encode_digits(fields: BarcodeFields) -> str:
    """Join `fields`, and add the check digits."""
    check_digit = gs1_price_weight_check_digit(fields.value) if fields.has_price_check_digit else ""
    payload = f"{fields.prefix}{fields.item}{check_digit}{fields.value}"
    return f"{payload}{gs1_standard_check_digit(payload)}"


def build_barcode(line: Line, layout: BarcodeLayout) -> Barcode | None:
    """Return None if `layout` is NONE or cannot encode `line`."""
    if (fields := build_barcode_fields(line, layout, get_currency(line.currency).digits)) is None:
        return None
    digits = encode_digits(fields)
    formats = zxingcpp.BarcodeFormat
    symbology = formats.UPCA if len(digits) == _UPC_A_DIGITS else formats.EAN13
    top_row = np.asarray(zxingcpp.create_barcode(digits, symbology).to_image())[0]
    modules = np.pad(np.trim_zeros(top_row == 0), QUIET_ZONE_MODULES)
    return Barcode(digits, tuple(modules.tolist()))
