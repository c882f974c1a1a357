from dataclasses import replace

import pytest

from kiosk.domain.search import ProductSearch
from tests.support.checkout import BANANA, GALA, GRANNY, PRODUCTS

SEARCH = ProductSearch(
    [
        *PRODUCTS,
        replace(BANANA, plu="4430", name="Pineapple", names={"zh": "菠萝"}, kind="pineapple"),
        replace(BANANA, plu="94011", name="Aged organic bananas", names={}),
        replace(BANANA, plu="4693", name="Farmer's Jalapeño", names={}, kind=None),
        replace(BANANA, plu="4545", name="Bok choy", names={}, kind="bok-choy"),
        replace(BANANA, plu="4045", name="Cherries", names={}, kind=None),
        replace(BANANA, plu="4081", name="Organic aubergine", names={}, kind="aubergine"),
        replace(BANANA, plu="4552", name="大白菜", names={}, kind=None),
    ]
)


@pytest.mark.parametrize(
    ("query", "expected_plu_codes"),
    [
        ("4011", ["4011", "94011"]),
        ("ban", ["4011", "94011"]),
        ("apple", ["4135", "4017", "4430"]),
        ("SMITH  gr", ["4017"]),
        ("jalapeno", ["4693"]),
        ("farmers", ["4693"]),
        ("pingguo", ["4135", "4017"]),
        ("qpg", ["4017"]),
        ("fanqie", ["4064"]),
        ("dbc", ["4552"]),
        ("zzz", []),
    ],
)
def test_search_ranks_matches(query, expected_plu_codes):
    assert [product.plu for product in SEARCH.find_products(query)] == expected_plu_codes


@pytest.mark.parametrize(
    ("query", "expected_plu_codes"),
    [
        ("tomatos", ["4064"]),
        ("bananna", ["4011", "94011"]),
        ("bnaana", ["4011", "94011"]),
        ("pak choi", ["4545"]),
        ("pak ch", ["4545"]),
        ("apples gala", ["4135"]),
        ("cherry", ["4045"]),
        ("eggplant", ["4081"]),
        ("eggpl", ["4081"]),
        ("organic eggplants", ["4081"]),
        ("aubergene", ["4081"]),
        ("JALAPEÑO", ["4693"]),
        ("Äpfel", ["4135", "4017"]),
        ("苹果", ["4135", "4017"]),
        ("4012", []),
        ("%", []),
        ("bicycle", []),
    ],
)
def test_search_tolerates_plurals_typos_and_synonyms(query, expected_plu_codes):
    assert [product.plu for product in SEARCH.find_products(query)] == expected_plu_codes


def test_equal_matches_list_best_sellers_first_and_inactive_products_last():
    sold_out = replace(GALA, plu="4103", name="Braeburn apples", active=False)
    search = ProductSearch([sold_out, GALA, GRANNY], {GRANNY.plu: 3, sold_out.plu: 9})
    assert search.find_products("apple") == [GRANNY, GALA, sold_out]


def test_empty_query_lists_all_products_by_name():
    names = [product.name for product in ProductSearch(PRODUCTS).find_products(" ")]
    assert names == sorted(product.name for product in PRODUCTS)
