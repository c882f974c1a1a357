"""Money as integer minor units, and the only rounding function applied to it."""

import math
from dataclasses import dataclass
from decimal import Decimal
from fractions import Fraction

from kiosk.util.message import Message


def round_half_up(amount: Fraction) -> int:
    return math.floor(amount + Fraction(1, 2))


def describe_currency_mismatch(price_currency: str, configured_currency: str) -> str:
    return Message(
        "the shop's prices are in {price_currency}, and shop.currency is "
        "{configured_currency}, so nothing is sold; set shop.currency to "
        "{price_currency}, or convert the prices with `kiosk prices currency --rate "
        "RATE` (a RATE of 1 keeps the amounts)"
    ).format(price_currency=price_currency, configured_currency=configured_currency)


@dataclass(frozen=True, slots=True)
class Currency:
    code: str
    """ISO 4217 code."""
    digits: int
    """Number of decimal places."""

    def to_minor_units(self, major_units: Decimal) -> int:
        """Convert exactly. Raises ValueError if `major_units` would have to be rounded."""
        minor_units = int(major_units.scaleb(self.digits))
        if self.to_major_units(minor_units) != major_units:
            raise ValueError(
                f"{self.code} has {self.digits} decimal places, and {major_units} has more"
            )
        return minor_units

    def to_major_units(self, minor_units: int) -> Decimal:
        return Decimal(minor_units).scaleb(-self.digits)

    def to_decimal_string(self, minor_units: int) -> str:
        """Return the locale-independent form used in JSON and SQL, such as `1.03`."""
        return f"{self.to_major_units(minor_units):f}"
