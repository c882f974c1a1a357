import pytest

from kiosk.domain.catalogue import Catalogue
from kiosk.domain.recognition import (
    Candidate,
    Recognition,
    Verdict,
    compute_review_flag,
    list_candidate_products,
    select_automatic_product,
)
from kiosk.domain.review_flag import FlagCode, ReviewFlag
from tests.support.recognition import make_product

GALA, GRANNY = make_product("4135", "apple", 410), make_product("4017", "apple", 380)
POTATO, MANGO = make_product("4072", "potato", 120), make_product("4051", "mango", 900)
CATALOGUE = Catalogue([GALA, GRANNY, POTATO, MANGO])


def make_certain_recognition(kind):
    return Recognition(Verdict.CERTAIN, (Candidate(kind, 0.99),))


def test_automatic_product_requires_certain_verdict_and_single_match():
    assert select_automatic_product(make_certain_recognition("potato"), CATALOGUE) == POTATO
    assert select_automatic_product(make_certain_recognition("apple"), CATALOGUE) is None
    assert (
        select_automatic_product(
            Recognition(Verdict.UNSURE, (Candidate("potato", 0.9),)), CATALOGUE
        )
        is None
    )


def test_inactive_product_of_same_kind_prevents_automatic_product():
    catalogue = Catalogue([GALA, make_product("94135", "apple", active=False)])

    assert select_automatic_product(make_certain_recognition("apple"), catalogue) is None
    assert list_candidate_products(make_certain_recognition("apple"), catalogue) == (GALA,)


@pytest.mark.parametrize("kind", ["4447", "94447"])
def test_organic_variant_prevents_automatic_product(kind):
    catalogue = Catalogue([make_product("4447", None), make_product("94447", None)])

    assert select_automatic_product(make_certain_recognition(kind), catalogue) is None
    assert {
        product.plu
        for product in list_candidate_products(make_certain_recognition(kind), catalogue)
    } == {"4447", "94447"}


def test_candidate_products_are_ordered_by_rank_then_kind():
    candidates = (Candidate("apple", 0.6), Candidate("potato", 0.3))
    recognition = Recognition(Verdict.UNSURE, candidates, product_scores={"4017": 0.6, "gone": 0.6})

    assert list_candidate_products(recognition, CATALOGUE) == (
        GRANNY,
        GALA,
        POTATO,
    )


def test_review_flag_requires_confident_mismatch():
    unsure_recognition = Recognition(
        Verdict.UNSURE, (Candidate("apple", 0.5), Candidate("potato", 0.4))
    )
    unsold_recognition = Recognition(Verdict.UNSURE, unsold_kind="kiwi")
    mixed_recognition = Recognition(Verdict.MIXED)

    assert compute_review_flag(unsure_recognition, CATALOGUE, POTATO) is None
    assert compute_review_flag(make_certain_recognition("apple"), CATALOGUE, GRANNY) is None
    assert compute_review_flag(make_certain_recognition("apple"), CATALOGUE, POTATO) == ReviewFlag(
        FlagCode.CHEAPER_MISMATCH, POTATO.name, "apple"
    )
    assert (
        compute_review_flag(make_certain_recognition("apple"), CATALOGUE, MANGO).code
        is FlagCode.MISMATCH
    )
    assert compute_review_flag(unsold_recognition, CATALOGUE, POTATO).detected == "kiwi"
    assert compute_review_flag(mixed_recognition, CATALOGUE, POTATO).code is FlagCode.MIXED_KINDS
