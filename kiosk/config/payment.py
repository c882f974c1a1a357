"""The `payment` section of the settings. A wrong account would misdirect every payment."""

import re
from typing import Annotated, Self

from pydantic import BeforeValidator, ConfigDict, Field, field_validator, model_validator

from kiosk.config.schema import Section
from kiosk.domain.payment import PaymentMethod
from kiosk.domain.payment_payloads import LINK_PLACEHOLDERS, PLACEHOLDER_PATTERN, PaymentConfig

MAX_METHOD_COUNT = 3
MAX_PAYEE_BYTES = 210
"""Keeps an EPC payload within its limit of 331 bytes."""
MAX_CODE_LENGTH = 400
"""A longer text gives a QR code too fine for an 800x480 screen."""

REQUIRED_KEYS: dict[PaymentMethod, tuple[str, ...]] = {
    PaymentMethod.TILL: (),
    PaymentMethod.CASH: (),
    PaymentMethod.EPC: ("payee", "iban"),
    PaymentMethod.UPI: ("payee", "upi_id"),
    PaymentMethod.PIX: ("payee", "pix_key", "city"),
    PaymentMethod.LINK: ("link",),
    PaymentMethod.STATIC: ("static_code",),
}
REQUIRED_CURRENCIES = {PaymentMethod.EPC: "EUR", PaymentMethod.UPI: "INR", PaymentMethod.PIX: "BRL"}

_UPI_ID_PATTERN = re.compile(r"[A-Za-z0-9._-]{2,100}@[A-Za-z][A-Za-z0-9.]{1,63}")
_PIX_KEY_PATTERN = re.compile(
    r"\+[1-9][0-9]{9,14}"
    r"|[a-z0-9.!#$&'*+/=?^_`{|}~-]+@[a-z0-9-]+(\.[a-z0-9-]+)+"
    r"|[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}"
)


def _wrap_scalar(value: object) -> object:
    return [value] if isinstance(value, str) else value


def list_available_methods(currency_code: str) -> list[PaymentMethod]:
    return [
        method
        for method in PaymentMethod
        if REQUIRED_CURRENCIES.get(method, currency_code) == currency_code
    ]


class PaymentSettings(Section):
    model_config = ConfigDict(str_strip_whitespace=True)

    methods: Annotated[tuple[PaymentMethod, ...], BeforeValidator(_wrap_scalar)] = Field(
        default=(PaymentMethod.TILL,), min_length=1, max_length=MAX_METHOD_COUNT
    )
    """Finish opens the first; the customer can switch to the others."""
    payee: str = Field(default="", max_length=70)
    """The account holder's name, as the bank has it."""
    iban: str = ""
    bic: str = ""
    upi_id: str = ""
    pix_key: str = Field(default="", max_length=77)
    city: str = Field(default="", max_length=70)
    link: str = Field(default="", max_length=MAX_CODE_LENGTH)
    static_code: str = Field(default="", max_length=MAX_CODE_LENGTH)

    def to_config(self) -> PaymentConfig:
        return PaymentConfig(**dict(self))

    def validate_currency(self, currency_code: str) -> None:
        """Raise ValueError if one of `methods` cannot be paid in `currency_code`."""
        for method in self.methods:
            if method not in list_available_methods(currency_code):
                raise ValueError(
                    f"payment.methods has {method}, which pays only in "
                    f"{REQUIRED_CURRENCIES[method]}, and shop.currency is {currency_code}"
                )

    @model_validator(mode="after")
    def _validate_methods(self) -> Self:
        if len(set(self.methods)) < len(self.methods):
            raise ValueError(f"methods repeats one of {', '.join(self.methods)}")
        for method in self.methods:
            if missing_keys := [key for key in REQUIRED_KEYS[method] if not getattr(self, key)]:
                raise ValueError(f"the method {method} needs {' and '.join(missing_keys)}")
        return self

    @field_validator("payee", "city", "link", "static_code")
    @classmethod
    def _validate_printable(cls, text: str) -> str:
        if not text.isprintable():
            raise ValueError(f"{text!r} must be one line of printable characters")
        return text

    @field_validator("payee")
    @classmethod
    def _validate_payee_size(cls, name: str) -> str:
        if len(name.encode()) > MAX_PAYEE_BYTES:
            raise ValueError(f"{name} exceeds {MAX_PAYEE_BYTES} bytes of UTF-8")
        return name

    @field_validator("iban")
    @classmethod
    def _validate_iban(cls, text: str) -> str:
        if not text:
            return text
        from stdnum import iban

        if not iban.is_valid(text, check_country=False):
            raise ValueError(f"{text} is not an IBAN: its length or its check digits are wrong")
        return iban.compact(text)

    @field_validator("bic")
    @classmethod
    def _validate_bic(cls, text: str) -> str:
        if not text:
            return text
        from stdnum import bic

        if not bic.is_valid(text):
            raise ValueError(f"{text} is not a BIC of 8 or 11 characters")
        return bic.compact(text)

    @field_validator("upi_id")
    @classmethod
    def _validate_upi_id(cls, text: str) -> str:
        if text and not _UPI_ID_PATTERN.fullmatch(text):
            raise ValueError(f"{text} is not a UPI ID of the form name@bank")
        return text

    @field_validator("pix_key", mode="before")
    @classmethod
    def _reject_numeric_pix_key(cls, value: object) -> object:
        if isinstance(value, int):
            raise ValueError("write the key in quotes, or YAML drops its leading + or 0")
        return value

    @field_validator("pix_key")
    @classmethod
    def _validate_pix_key(cls, text: str) -> str:
        key = re.sub(r"[ ()-]", "", text) if text.startswith("+") else text.lower()
        if not key or _PIX_KEY_PATTERN.fullmatch(key):
            return key
        from stdnum.br import cnpj, cpf

        for tax_id in (cpf, cnpj):
            if tax_id.is_valid(text):
                return str(tax_id.compact(text))
        raise ValueError(
            f"{text} is not a Pix key: a valid CPF or CNPJ, an e-mail address, "
            "a phone number that starts with +55, or a random key"
        )

    @field_validator("link")
    @classmethod
    def _validate_link(cls, template: str) -> str:
        names = set(PLACEHOLDER_PATTERN.findall(template))
        if unknown_names := names.difference(LINK_PLACEHOLDERS):
            raise ValueError(
                f"{{{min(unknown_names)}}} is not one of the placeholders "
                + ", ".join(f"{{{name}}}" for name in LINK_PLACEHOLDERS)
            )
        has_amount = bool(names & {"amount", "amount_minor"})
        if template and not (has_amount and re.fullmatch(r"https://\S+", template)):
            raise ValueError(
                f"{template} must start with https://, have no spaces, "
                "and contain {amount} or {amount_minor}"
            )
        return template
