from dataclasses import replace
from decimal import Decimal

import pytest
from hypothesis import given
from hypothesis import strategies as st

from kiosk.domain.pricing import price_line
from kiosk.domain.review_flag import FlagCode, ReviewFlag, parse_flag, serialize_flag
from kiosk.domain.sale_record import SaleRecord, to_record
from tests.support.checkout import BANANA, PRICING, make_sale

STORED_FLAGS = {
    "chose Gala where the camera saw more than one kind": ReviewFlag(FlagCode.MIXED_KINDS, "Gala"),
    "chose Gala where the camera saw kiwi": ReviewFlag(FlagCode.MISMATCH, "Gala", "kiwi"),
    "chose the cheaper 苹果 where the camera saw Red plums": ReviewFlag(
        FlagCode.CHEAPER_MISMATCH, "苹果", "Red plums"
    ),
    "left without paying": ReviewFlag(FlagCode.OTHER, text="left without paying"),
    None: None,
}
FRAGMENTS = ["chose ", "the cheaper ", " where the camera saw ", "more than one kind", "{0}", "\n"]


@pytest.mark.parametrize(("text", "flag"), STORED_FLAGS.items())
def test_sale_record_stores_flag_as_english_clause(text, flag):
    sale = make_sale(replace(price_line(BANANA, Decimal(500), PRICING), flag=flag))
    record = to_record(sale)
    assert record["flag"] == text
    assert SaleRecord.model_validate(record).to_sale() == sale


@given(st.lists(st.sampled_from(FRAGMENTS) | st.text(min_size=1), min_size=1).map("".join))
def test_parse_flag_round_trips_any_text(text):
    assert serialize_flag(parse_flag(text)) == text
