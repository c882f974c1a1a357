"""Validation faults of a price list row, as codes with parameters."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import Enum, auto

from kiosk.util.message import Message


class FieldFaultCode(Enum):
    EMPTY = auto()
    TOO_LONG = auto()
    UNPRINTABLE = auto()
    INVALID_PLU = auto()
    INVALID_UNIT = auto()
    INVALID_NUMBER = auto()
    INVALID_BOOLEAN = auto()
    INVALID_DATE = auto()
    TOO_LARGE = auto()
    PRICE_NOT_POSITIVE = auto()
    PRICE_PRECISION = auto()
    TARE_NEGATIVE = auto()
    TARE_PRECISION = auto()
    OFFER_DATES_REVERSED = auto()
    OUT_OF_RANGE = auto()
    NOT_WHOLE_NUMBER = auto()
    INVALID_MULTI_BUY = auto()
    MULTI_BUY_BY_WEIGHT = auto()


MESSAGE_TEMPLATES = {
    FieldFaultCode.EMPTY: Message("it is empty"),
    FieldFaultCode.TOO_LONG: Message("it has {length} characters, and {max_length} is the most"),
    FieldFaultCode.UNPRINTABLE: Message("it has a character that cannot be shown; type it again"),
    FieldFaultCode.INVALID_PLU: Message(
        "{text!r} is not a code of up to 16 digits or letters, such as 4011"
    ),
    FieldFaultCode.INVALID_UNIT: Message("{text!r} is not one of {units}"),
    FieldFaultCode.INVALID_NUMBER: Message("{text!r} is not a number"),
    FieldFaultCode.INVALID_BOOLEAN: Message("{text!r} is neither 1 (on sale) nor 0 (off sale)"),
    FieldFaultCode.INVALID_DATE: Message("{text!r} is not a date such as 2027-03-31"),
    FieldFaultCode.TOO_LARGE: Message("{text} is too large"),
    FieldFaultCode.PRICE_NOT_POSITIVE: Message("a price must be above zero, and {text} is not"),
    FieldFaultCode.PRICE_PRECISION: Message(
        "{currency} has {digits} decimal places, and {price} has more"
    ),
    FieldFaultCode.TARE_NEGATIVE: Message("a tare cannot be negative, and {text} is"),
    FieldFaultCode.TARE_PRECISION: Message("{text} g has more than 3 decimal places"),
    FieldFaultCode.OFFER_DATES_REVERSED: Message(
        "the offer ends on {offer_until}, before it starts on {offer_from}"
    ),
    FieldFaultCode.OUT_OF_RANGE: Message("{text} is not between {minimum} and {maximum}"),
    FieldFaultCode.NOT_WHOLE_NUMBER: Message("{text} is not a whole number"),
    FieldFaultCode.INVALID_MULTI_BUY: Message(
        "{text!r} is not a multi-buy of 2 to 99, such as 3 for 1.00"
    ),
    FieldFaultCode.MULTI_BUY_BY_WEIGHT: Message("a product sold by weight cannot have a multi-buy"),
}


@dataclass(frozen=True, slots=True)
class FieldFault:
    """The fault in one column. `str` gives the English message."""

    code: FieldFaultCode
    parameters: Mapping[str, object] = field(default_factory=dict, hash=False)

    def __str__(self) -> str:
        return MESSAGE_TEMPLATES[self.code].format(**self.parameters)


@dataclass(frozen=True, slots=True)
class RowFault:
    """All faults of one row, by column. `str` gives the English message."""

    faults: Mapping[str, FieldFault] = field(hash=False)

    def __str__(self) -> str:
        return "; ".join(f"{column}: {fault}" for column, fault in self.faults.items())


class InvalidRowError(ValueError):
    def __init__(self, faults: dict[str, FieldFault]) -> None:
        super().__init__(str(RowFault(faults)))
        self.faults = faults
