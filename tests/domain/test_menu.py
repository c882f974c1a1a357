from dataclasses import replace

from kiosk.domain.lexicon import list_kinds
from kiosk.domain.menu import Category, MenuSection, build_menu
from tests.support.checkout import BANANA, GALA, GRANNY, LEMON


def test_merchant_categories_precede_derived_ones_and_keep_product_order():
    granny, lemon = replace(GRANNY, category="Local"), replace(LEMON, category="LOCAL")
    hamper = replace(GALA, plu="1", kind=None)
    assert build_menu([hamper, BANANA, granny, GALA, lemon]) == [
        MenuSection("Local", (granny, lemon)),
        MenuSection(Category.APPLES, (GALA,)),
        MenuSection(Category.TROPICAL, (BANANA,)),
        MenuSection(Category.OTHER, (hamper,)),
    ]


def test_every_kind_but_nuts_and_eggs_has_one_category():
    grouped_kinds = [kind for category in Category for kind in category.value.split()]
    other_kinds = ["chestnut", "egg", "hazelnut", "peanut", "pecan", "pistachio", "walnut"]
    assert sorted(grouped_kinds + other_kinds) == list(list_kinds())
