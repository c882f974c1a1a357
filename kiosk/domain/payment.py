"""Payment methods, and the amounts of cash that a customer is likely to tender."""

from enum import StrEnum

from kiosk.domain.money import Currency

_NOTE_VALUES = (1, 5, 10, 20, 50, 100, 200, 500, 1000, 2000, 5000, 10_000, 50_000, 100_000)
"""In major units. Each is a common coin or banknote in some currency."""


class PaymentMethod(StrEnum):
    TILL = "till"
    CASH = "cash"
    EPC = "epc"
    UPI = "upi"
    PIX = "pix"
    LINK = "link"
    STATIC = "static"

    @property
    def is_qr(self) -> bool:
        """Whether the customer pays by scanning a code. The kiosk cannot verify such a payment."""
        return self not in (PaymentMethod.TILL, PaymentMethod.CASH)


def list_tender_amounts(total: int, currency: Currency, limit: int) -> list[int]:
    """Return `total`, then the next round amounts above it: at most `limit`, in minor units."""
    notes = (value * 10**currency.digits for value in _NOTE_VALUES)
    # A multiple of a note is likely only if a few notes make it up.
    amounts = {-(-total // note) * note for note in notes if total <= 20 * note}
    return sorted(amounts | {total})[:limit]
