"""Weighing limits (Max, Min and the interval e) in kilograms or pounds, and weight parsing."""

import re
from dataclasses import dataclass, replace
from decimal import Decimal
from fractions import Fraction
from typing import Literal, Self

from kiosk.domain.catalogue import GRAMS_PER_POUND
from kiosk.domain.money import round_half_up
from kiosk.util.errors import KioskError

Units = Literal["kg", "lb"]

GRAMS_PER_UNIT = {
    "g": Decimal(1),
    "kg": Decimal(1000),
    "lb": GRAMS_PER_POUND,
    "oz": GRAMS_PER_POUND / 16,
}
MIN_INTERVAL_COUNT, MAX_INTERVAL_COUNT = 100, 10_000

_VALID_INTERVALS = [Decimal(digit).scaleb(power) for power in range(-5, 1) for digit in (1, 2, 5)]
_WEIGHT_PATTERN = re.compile(r"(\d{1,7}(?:[.,]\d{1,9})?|[.,]\d{1,9}) ?([a-z]*)\.?")
_UNIT_ALIASES = {
    "g": ("", "g", "gr", "gram", "gramme"),
    "kg": ("kg", "kilo", "kilogram", "kilogramme"),
    "lb": ("lb", "pound"),
    "oz": ("oz", "ounce"),
}


def round_up_interval(units: Units, grams: Decimal) -> Decimal | None:
    """Round `grams` up to 1, 2 or 5 times a power of ten in `units`, so that it displays exactly.

    Returns grams, or None if `grams` exceeds the largest valid interval.
    """
    intervals_g = (interval * GRAMS_PER_UNIT[units] for interval in _VALID_INTERVALS)
    return next((interval_g for interval_g in intervals_g if interval_g >= grams), None)


@dataclass(frozen=True, slots=True)
class WeighingLimits:
    units: Units = "kg"
    max_g: Decimal = Decimal(5000)
    interval_g: Decimal = Decimal(2)
    is_certified: bool = False
    """Whether the scale rounds its own weights. A dual-range scale has a second interval."""

    @classmethod
    def create(cls, units: Units, max_g: Decimal, interval_g: Decimal) -> Self:
        """Build limits with `interval_g` rounded up to a valid interval in `units`.

        Raises ValueError if `max_g / interval_g` is out of range.
        """
        valid_interval_g = round_up_interval(units, interval_g)
        if (
            valid_interval_g is None
            or not MIN_INTERVAL_COUNT <= max_g / interval_g <= MAX_INTERVAL_COUNT
        ):
            raise ValueError(
                f"Max must be {MIN_INTERVAL_COUNT} to {MAX_INTERVAL_COUNT} times the interval e, "
                f"but max_g={max_g:f} and interval_g={interval_g:f}"
            )
        return cls(units, max_g, Decimal(f"{valid_interval_g.normalize():f}"))

    @classmethod
    def from_plate(cls, units: Units, max_g: Decimal, interval_g: Decimal) -> Self:
        """Build a certified scale's limits. `interval_g` may be inexact: 4.54 selects 0.01 lb."""
        plate_interval_g = round_up_interval(units, interval_g * Decimal("0.9")) or interval_g
        return replace(cls.create(units, max_g, plate_interval_g), is_certified=True)

    @property
    def min_g(self) -> Decimal:
        """Minimum weight that may be sold: 20 e."""
        return 20 * self.interval_g

    @property
    def display_limit_g(self) -> Decimal:
        """Maximum weight that may be displayed: Max + 9 e."""
        return self.max_g + 9 * self.interval_g

    def round_to_interval(self, grams: Decimal | float) -> Decimal:
        """Round a gross weight or a tare half up to a multiple of e."""
        return round_half_up(Fraction(grams) / Fraction(self.interval_g)) * self.interval_g

    def round_gross(self, grams: Decimal) -> Decimal:
        """Round a gross weight to e, or for a certified scale to the display's last digit."""
        if not self.is_certified:
            return self.round_to_interval(grams)
        grams = self.convert_to_units(grams) * GRAMS_PER_UNIT[self.units]
        return Decimal(f"{grams.normalize():f}")

    def convert_to_units(self, grams: Decimal) -> Decimal:
        """Convert `grams` to `units`, with as many decimal places as e has."""
        unit_g = GRAMS_PER_UNIT[self.units]
        return (grams / unit_g).quantize((self.interval_g / unit_g).normalize())

    def format_weight(self, grams: Decimal) -> str:
        return f"{self.convert_to_units(grams):f} {self.units}"


def parse_weight(text: str, *, allow_zero: bool = False) -> Decimal:
    """Parse text such as `500`, `500 g`, `0,5 kg` or `1 lb` into grams.

    Raises KioskError if `text` is malformed, ambiguous, or zero without `allow_zero`.
    """
    match = _WEIGHT_PATTERN.fullmatch(" ".join(text.lower().split()))
    suffix = re.sub(r"(?<=.)s$", "", match[2]) if match else None
    unit = next((unit for unit, aliases in _UNIT_ALIASES.items() if suffix in aliases), None)
    if match is None or unit is None:
        raise KioskError(f"{text!r} is not a weight; type it like 500, 500 g, 0,5 kg or 1 lb")
    # Three decimals are usual in kilograms and pounds; in grams they may be a thousands group.
    if unit == "g" and re.fullmatch(r"[1-9]\d{0,2}[.,]\d{3}", match[1]):
        digits = re.sub("[.,]", "", match[1])
        raise KioskError(f"{text!r} can be read in two ways; type {digits} g, or fewer decimals")
    grams = Decimal(match[1].replace(",", ".")) * GRAMS_PER_UNIT[unit]
    if not grams and not allow_zero:
        raise KioskError(f"{text!r} weighs nothing; type a weight above zero")
    return grams
