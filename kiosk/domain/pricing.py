"""Prices a product and a gross weight, giving a line or a reason for rejection."""

from dataclasses import dataclass
from decimal import Decimal
from enum import StrEnum

from kiosk.domain.barcodes import BarcodeLayout, build_barcode_fields, is_plu_encodable
from kiosk.domain.catalogue import Product
from kiosk.domain.sale import Line
from kiosk.domain.weighing.limits import WeighingLimits

MAX_COUNT = 99


@dataclass(frozen=True, slots=True)
class PricingConfig:
    currency: str
    limits: WeighingLimits
    barcode_layout: BarcodeLayout


class RejectReason(StrEnum):
    OFF_SALE = "off-sale"
    NO_WEIGHT = "no-weight"
    OVERLOAD = "overload"
    TARE_EXCEEDS_GROSS = "tare"
    BELOW_MIN_WEIGHT = "too-light"
    INVALID_COUNT = "count"
    ZERO_TOTAL = "too-cheap"
    BARCODE_OVERFLOW = "too-dear"
    """The total or the weight overflows the barcode's value field."""
    PLU_NOT_ENCODABLE = "unlabelled"
    """The PLU is not numeric, or overflows the barcode's item field."""


def price_line(
    product: Product,
    gross_g: Decimal | None,
    config: PricingConfig,
    count: int = 1,
    container_g: Decimal = Decimal(0),
) -> Line | RejectReason:
    """Return the line to charge, or the reason that `product` cannot be sold.

    `gross_g` is None if there is no stable weight, which is valid only for a counted unit.
    `container_g` is added to the product's own tare.
    """
    if not product.active:
        return RejectReason.OFF_SALE
    rounded_gross_g = config.limits.round_gross(gross_g or Decimal(0))
    if rounded_gross_g > config.limits.display_limit_g:
        return RejectReason.OVERLOAD

    if product.unit.is_by_piece:
        if not 1 <= count <= MAX_COUNT:
            return RejectReason.INVALID_COUNT
        tare_g, net_g = Decimal(0), max(rounded_gross_g, Decimal(0))
    else:
        count, tare_g = 1, compute_tare(product, container_g, config)
        net_g = rounded_gross_g - tare_g
        if gross_g is None:
            return RejectReason.NO_WEIGHT
        if tare_g and net_g <= 0:
            return RejectReason.TARE_EXCEEDS_GROSS
        if net_g < config.limits.min_g:
            return RejectReason.BELOW_MIN_WEIGHT

    total = product.compute_total(net_g, count)
    is_bundled = product.unit.is_by_piece and total < product.unit_price * count
    line = Line(
        plu=product.plu,
        name=product.name,
        unit=product.unit,
        unit_price=product.unit_price,
        net_g=net_g,
        tare_g=tare_g,
        count=count,
        total=total,
        currency=config.currency,
        on_offer=product.on_offer or is_bundled,
        vat_rate=product.vat_rate,
        multi_buy=product.multi_buy,
    )
    if line.total <= 0:
        return RejectReason.ZERO_TOTAL
    layout = config.barcode_layout
    if not is_plu_encodable(line.plu, layout):
        return RejectReason.PLU_NOT_ENCODABLE
    # This limits the minor units. A total that only the till's decimals cannot express, such as
    # 1.253 dinars, is sold without a barcode.
    if layout is not BarcodeLayout.NONE and not build_barcode_fields(line, layout):
        return RejectReason.BARCODE_OVERFLOW
    return line


def compute_tare(product: Product, container_g: Decimal, config: PricingConfig) -> Decimal:
    """Return the product's tare plus `container_g`, in grams rounded to the interval e."""
    return config.limits.round_to_interval(product.tare_g + container_g)
