from dataclasses import replace
from datetime import date

import pytest

from kiosk.domain.catalogue import Unit
from kiosk.domain.language import Language
from kiosk.domain.money import Currency
from kiosk.domain.price_row import build_catalogue
from kiosk.domain.pricing import RejectReason
from kiosk.domain.review_flag import FlagCode, ReviewFlag
from kiosk.domain.row_faults import MESSAGE_TEMPLATES, FieldFaultCode
from kiosk.domain.weighing.events import FaultReason
from kiosk.i18n import customer, staff
from kiosk.i18n.translator import Translator
from tests.support.checkout import BANANA, PRICING

ENGLISH = Translator(Language.ENGLISH, "en_US", Currency("USD", 2), PRICING.limits)
CHINESE = replace(ENGLISH, language=Language.CHINESE)


def test_messages_cover_every_code():
    assert set(customer.FAULTS) == set(FaultReason)
    assert set(customer.REJECTIONS) == set(RejectReason)
    assert set(customer.PER_UNIT) == set(customer.PRICE_PER) == set(Unit)
    assert set(staff.FLAGS) == set(FlagCode) - {FlagCode.OTHER}
    assert set(MESSAGE_TEMPLATES) == set(FieldFaultCode)


def test_translate_selects_plural_form():
    assert [ENGLISH.format_piece_count(count) for count in (1, 2)] == ["1 piece", "2 pieces"]
    assert [CHINESE.format_piece_count(count) for count in (1, 2)] == ["1 个", "2 个"]


def test_get_name_falls_back_to_default_name():
    assert (ENGLISH.get_name(BANANA), CHINESE.get_name(BANANA)) == ("Bananas", "香蕉")
    assert CHINESE.get_name(replace(BANANA, names={})) == "Bananas"


@pytest.mark.parametrize("code", FlagCode)
def test_format_flag_translates_known_codes(code):
    flag = ReviewFlag(code, selected="Gala {0}", detected="mango", text="left {early}")
    assert ENGLISH.format_flag(flag) == str(flag)
    assert (CHINESE.format_flag(flag) == str(flag)) is (code is FlagCode.OTHER)


def test_format_row_fault_translates_every_column():
    row = {"plu": "1", "name": "", "unit": "kg", "unit_price": "x"}
    row_fault = build_catalogue(date.min, [row], ENGLISH.currency)[1]["1"]
    expected_text = "name: it is empty; unit_price: 'x' is not a number"
    assert ENGLISH.format_row_fault(row_fault) == str(row_fault) == expected_text
    assert CHINESE.format_row_fault(row_fault) == "name: 不能为空; unit_price: 'x' 不是数字"
