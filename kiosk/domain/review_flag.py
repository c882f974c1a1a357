"""The reason that a sale needs the merchant's review, as a code with parameters.

The journal, the protocol and the shop database store a flag as an English clause that completes
"The customer ...". The clause is part of a sale's digest, so parsing and serialising any stored
text must reproduce it exactly.
"""

import re
from dataclasses import dataclass
from enum import StrEnum


class FlagCode(StrEnum):
    MIXED_KINDS = "mixed-kinds"
    """The customer selected a product although several kinds were detected."""
    CHEAPER_MISMATCH = "cheaper-mismatch"
    """The selected product differs from the detected one, and costs less."""
    MISMATCH = "mismatch"
    """The selected product differs from the detected one."""
    IMPLAUSIBLE_COUNT = "implausible-count"
    """The customer confirmed a piece count that the weight contradicts."""
    TARED_PRODUCE = "tared-produce"
    """The customer pressed the tare key with recognised produce on the platter."""
    OTHER = "other"
    """Free text, which the protocol allows from other clients."""


# A stored format, not display text. Ordered from most to least specific, for `parse_flag`.
_TEMPLATES = {
    FlagCode.MIXED_KINDS: "chose {selected} where the camera saw more than one kind",
    FlagCode.CHEAPER_MISMATCH: "chose the cheaper {selected} where the camera saw {detected}",
    FlagCode.MISMATCH: "chose {selected} where the camera saw {detected}",
    FlagCode.IMPLAUSIBLE_COUNT: "confirmed a count of {selected} that the weight contradicts",
    FlagCode.TARED_PRODUCE: "bought {selected} after taring what the camera saw as {detected}",
    FlagCode.OTHER: "{text}",
}
_PATTERNS = {
    code: re.compile(re.sub(r"\{(\w+)\}", r"(?P<\1>.+)", template), re.DOTALL)
    for code, template in _TEMPLATES.items()
}


@dataclass(frozen=True, slots=True)
class ReviewFlag:
    code: FlagCode
    selected: str = ""
    """Name of the product that the customer selected."""
    detected: str = ""
    """Product name or kind that recognition reported."""
    text: str = ""
    """The whole clause, for `FlagCode.OTHER`."""

    def __str__(self) -> str:
        template = _TEMPLATES[self.code]
        return template.format(selected=self.selected, detected=self.detected, text=self.text)


def parse_flag(text: str | None) -> ReviewFlag | None:
    """Parse a stored flag. Returns None for None or an empty string."""
    for code, pattern in _PATTERNS.items():
        if text and (match := pattern.fullmatch(text)):
            return ReviewFlag(code, **match.groupdict())
    return None


def serialize_flag(flag: ReviewFlag | None) -> str | None:
    return str(flag) if flag else None
