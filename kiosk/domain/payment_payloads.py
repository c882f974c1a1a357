"""The text of each kind of payment QR code. Every `amount` is in major units.

The arguments must have been validated by `kiosk.config.payment`.
"""

import binascii
import re
from dataclasses import dataclass
from decimal import Decimal
from urllib.parse import quote, urlencode

from anyascii import anyascii

from kiosk.domain.money import Currency
from kiosk.domain.payment import PaymentMethod

LINK_PLACEHOLDERS = ("amount", "amount_minor", "currency", "order")
PLACEHOLDER_PATTERN = re.compile(r"\{([^{}]*)\}")

_PIX_NAME_LENGTH, _PIX_CITY_LENGTH = 25, 15


@dataclass(frozen=True, slots=True)
class PaymentConfig:
    """The shop's payment methods and accounts."""

    methods: tuple[PaymentMethod, ...] = (PaymentMethod.TILL,)
    payee: str = ""
    iban: str = ""
    bic: str = ""
    upi_id: str = ""
    pix_key: str = ""
    city: str = ""
    link: str = ""
    static_code: str = ""

    def build_payload(
        self, method: PaymentMethod, total: int, currency: Currency, order_code: str
    ) -> str:
        """Return the text of the QR code that pays `total` minor units by `method`."""
        amount = currency.to_major_units(total)
        match method:
            case PaymentMethod.EPC:
                return build_epc_payload(self.payee, self.iban, self.bic, amount, order_code)
            case PaymentMethod.UPI:
                return build_upi_payload(self.payee, self.upi_id, amount, order_code)
            case PaymentMethod.PIX:
                return build_pix_payload(self.payee, self.city, self.pix_key, amount, order_code)
            case PaymentMethod.LINK:
                return build_link_payload(self.link, total, currency, order_code)
            case PaymentMethod.STATIC:
                return self.static_code
        raise ValueError(f"method={method} has no QR code")


def build_epc_payload(payee: str, iban: str, bic: str, amount: Decimal, reference: str) -> str:
    """Return a SEPA credit transfer as in EPC069-12 version 002, to be encoded as UTF-8."""
    purpose = structured_reference = ""
    elements = ("BCD", "002", "1", "SCT", bic, payee, iban, f"EUR{amount:.2f}")
    return "\n".join((*elements, purpose, structured_reference, reference))


def build_upi_payload(payee: str, upi_id: str, amount: Decimal, reference: str) -> str:
    """Return a link as in NPCI's UPI Linking Specifications. Without `mam`, the amount is fixed."""
    parameters = {"pa": upi_id, "pn": payee, "tr": reference, "tn": reference}
    parameters |= {"am": f"{amount:.2f}", "cu": "INR"}
    return "upi://pay?" + urlencode(parameters, safe="@", quote_via=quote)


def build_pix_payload(
    payee: str, city: str, pix_key: str, amount: Decimal | None, reference: str
) -> str:
    """Return a static BR Code: EMV data objects that end with a CRC-16/CCITT-FALSE."""
    payload = _encode_data_objects(
        {
            0: "01",
            26: _encode_data_objects({0: "br.gov.bcb.pix", 1: pix_key}),
            52: "0000",
            53: "986",
            54: f"{amount:.2f}" if amount else "",
            58: "BR",
            59: anyascii(payee)[:_PIX_NAME_LENGTH].strip(),
            60: anyascii(city)[:_PIX_CITY_LENGTH].strip(),
            62: _encode_data_objects({5: reference}),
        }
    )
    payload += "6304"
    return f"{payload}{binascii.crc_hqx(payload.encode(), 0xFFFF):04X}"


def build_link_payload(template: str, total: int, currency: Currency, reference: str) -> str:
    """Return `template` with LINK_PLACEHOLDERS replaced. `total` is in minor units."""
    values = (currency.to_decimal_string(total), str(total), currency.code, reference)
    values_by_name = dict(zip(LINK_PLACEHOLDERS, values, strict=True))
    return PLACEHOLDER_PATTERN.sub(lambda match: values_by_name[match[1]], template)


def _encode_data_objects(values_by_id: dict[int, str]) -> str:
    """Encode each non-empty value as ID, length and value."""
    return "".join(
        f"{object_id:02}{len(value):02}{value}"
        for object_id, value in values_by_id.items()
        if value
    )
