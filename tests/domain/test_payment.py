from decimal import Decimal
from urllib.parse import parse_qsl, urlsplit

import numpy as np
import pytest
import segno.helpers
import zxingcpp
from hypothesis import given, settings
from hypothesis import strategies as st

from kiosk.config.payment import PaymentSettings
from kiosk.config.schema import get_currency
from kiosk.domain.payment import list_tender_amounts
from kiosk.domain.payment_payloads import build_pix_payload
from kiosk.util.errors import KioskError
from tests.support.shop import write_settings

CODE = "7K3M9QXT2B4D"
IBAN = "DE89370400440532013000"


def build_payload(method, total, currency_code, **keys):
    payment = PaymentSettings(methods=method, **keys).to_config()
    return payment.build_payload(payment.methods[0], total, get_currency(currency_code), CODE)


def parse_data_objects(text):
    values = {}
    while text:
        end = 4 + int(text[2:4])
        assert len(text) >= end
        values[text[:2]], text = text[4:end], text[end:]
    return values


def test_epc_payload_equals_an_independent_encoder():
    name = "Müller & Söhne"
    reference = segno.helpers.make_epc_qr(name, IBAN, Decimal("12.34"), CODE, encoding="utf-8")
    image = 255 - 255 * np.array(list(reference.matrix_iter(scale=3)), np.uint8)
    payload = build_payload("epc", 1234, "EUR", payee=name, iban="de89 3704 0044 0532 0130 00")
    assert payload.encode() == zxingcpp.read_barcode(image).bytes


def test_largest_epc_payload_is_within_331_bytes():
    keys = {"payee": "€" * 70, "iban": "MT84MALT011000012345MTLCAST001S", "bic": "MALTMTMTXXX"}
    payload = build_payload("epc", 99_999_999_999, "EUR", **keys)
    assert len(payload.encode()) <= 331
    assert payload.split("\n")[4:8] == [keys["bic"], keys["payee"], keys["iban"], "EUR999999999.99"]


def test_pix_payload_equals_the_central_bank_example():
    key = "123e4567-e12b-12d1-a456-426655440000"
    assert build_pix_payload("Fulano de Tal", "BRASILIA", key, None, "***") == (
        f"00020126580014br.gov.bcb.pix0136{key}5204000053039865802BR"
        "5913Fulano de Tal6008BRASILIA62070503***63041D3D"
    )


@pytest.mark.parametrize(
    ("typed_key", "expected_key"),
    [
        ("390.533.447-05", "39053344705"),
        ("+55 (61) 91234-5678", "+5561912345678"),
        ("Loja@Example.com", "loja@example.com"),
    ],
)
def test_pix_payload_has_amount_and_ascii_fields_within_limits(typed_key, expected_key):
    keys = {"payee": "Quitanda São João da Conceição", "city": "São José dos Campos"}
    values = parse_data_objects(build_payload("pix", 1050, "BRL", pix_key=typed_key, **keys))
    assert parse_data_objects(values["26"]) == {"00": "br.gov.bcb.pix", "01": expected_key}
    assert (values["54"], values["59"]) == ("10.50", "Quitanda Sao Joao da Conc")
    assert (values["60"], parse_data_objects(values["62"])) == ("Sao Jose dos Ca", {"05": CODE})


def test_upi_payee_cannot_add_a_parameter():
    payload = build_payload("upi", 9950, "INR", payee="Fruit &am=1 Veg", upi_id="shop@okbank")
    assert payload.startswith("upi://pay?pa=shop@okbank&pn=Fruit%20%26am%3D1%20Veg&")
    parameters = parse_qsl(urlsplit(payload).query)
    assert parameters[2:] == [("tr", CODE), ("tn", CODE), ("am", "99.50"), ("cu", "INR")]


@pytest.mark.parametrize(("code", "amount"), [("GBP", "12.34"), ("JPY", "1234"), ("KWD", "1.234")])
def test_link_has_the_amount_in_the_currency_digits(code, amount):
    link = "https://pay.example/{amount}{currency}?minor={amount_minor}&ref={order}"
    expected_link = f"https://pay.example/{amount}{code}?minor=1234&ref={CODE}"
    assert build_payload("link", 1234, code, link=link) == expected_link


@pytest.mark.parametrize(
    ("payment", "expected_message"),
    [
        ({"methods": "epc", "payee": "A"}, "needs iban"),
        ({"iban": "DE89370400440532013001"}, "not an IBAN"),
        ({"bic": "COBA"}, "not a BIC"),
        ({"payee": "A\nDE00"}, "one line"),
        ({"methods": "epc", "payee": "A", "iban": IBAN}, "only in EUR, and shop.currency is USD"),
        ({"upi_id": "shop"}, "name@bank"),
        ({"pix_key": "39053344706"}, "not a Pix key"),
        ({"pix_key": 5561912345678}, "in quotes"),
        ({"link": "https://pay.example/shop"}, "contain {amount}"),
        ({"link": "http://pay.example/{amount}"}, "start with https://"),
        ({"link": "https://pay.example/{amount}/{amount.__class__}"}, "not one of"),
        ({"methods": ["cash", "cash"]}, "repeats"),
        ({"methods": []}, "at least 1"),
    ],
)
def test_invalid_payment_settings_are_refused(data_directory, payment, expected_message):
    with pytest.raises(KioskError, match=expected_message):
        write_settings(data_directory, payment=payment)


@settings(derandomize=True, max_examples=50, deadline=None)
@given(st.integers(1, 10**7), st.sampled_from(["USD", "JPY", "KWD"]))
def test_tender_amounts_start_with_the_total_and_increase(total, code):
    amounts = list_tender_amounts(total, get_currency(code), 5)
    assert amounts[0] == total
    assert amounts == sorted(set(amounts))


def test_tender_amounts_are_round():
    assert list_tender_amounts(312, get_currency("GBP"), 5) == [312, 400, 500, 1000, 2000]
