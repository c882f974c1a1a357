"""Raw ADC samples, and detection of words that indicate a hardware fault."""

from typing import NamedTuple

from kiosk.domain.device_faults import DeviceFault, FaultCode

ADC_RANGE = (-0x800000, 0x7FFFFF)
"""Minimum and maximum of a signed 24-bit word. A saturated ADC outputs one of them."""


class Sample(NamedTuple):
    seconds: float
    counts: int


class WordValidator:
    """Rejects saturated words, words of the form 2**n - 1, and a third identical word in a row.

    A valid reading occasionally matches one of these patterns; dropping it is harmless.
    """

    def __init__(self) -> None:
        self._previous_counts: int | None = None
        self._repeat_count = 0

    def check_word(self, counts: int) -> DeviceFault | None:
        """Return the fault that `counts` indicates, or None if the word is valid."""
        self._repeat_count = self._repeat_count + 1 if counts == self._previous_counts else 0
        self._previous_counts = counts
        if not ADC_RANGE[0] < counts < ADC_RANGE[1]:
            return DeviceFault(FaultCode.ADC_SATURATED)
        if counts & (counts + 1) == 0:
            return DeviceFault(FaultCode.ADC_INVALID_WORD, {"counts": counts})
        if self._repeat_count >= 2:
            return DeviceFault(FaultCode.ADC_STUCK, {"counts": counts})
        return None
