"""Groups the products into the sections of the picture menu."""

from collections.abc import Iterable
from dataclasses import dataclass
from enum import Enum

from kiosk.domain.catalogue import Product


class Category(Enum):
    """The sections for products that have no category of their own.

    Each value lists the section's kinds, beginning with the one whose icon represents it.
    """

    APPLES = "apple pear quince loquat"
    CITRUS = "orange mandarin lemon lime grapefruit pomelo kumquat"
    BERRIES = (
        "strawberry raspberry blueberry blackberry cranberry currant gooseberry mulberry grape "
        "physalis rhubarb"
    )
    STONE_FRUIT = "peach nectarine plum apricot cherry fig date jujube persimmon"
    TROPICAL = (
        "banana plantain pineapple mango papaya avocado kiwi coconut pomegranate passion-fruit "
        "lychee longan rambutan mangosteen guava feijoa cherimoya dragon-fruit durian jackfruit "
        "star-fruit salak sapodilla tamarillo prickly-pear"
    )
    MELONS = "melon watermelon kiwano pepino"
    TOMATOES = "tomato bell-pepper chilli"
    SALAD = "lettuce cucumber rocket watercress radicchio chicory celery radish red-radish"
    ROOTS = (
        "potato sweet-potato carrot parsnip swede turnip beetroot celeriac daikon cassava taro "
        "lotus-root"
    )
    ONIONS = "onion shallot spring-onion leek garlic"
    GREENS = (
        "cabbage red-cabbage napa-cabbage bok-choy broccoli cauliflower brussels-sprout kale "
        "spinach chard kohlrabi"
    )
    VEGETABLES = (
        "aubergine zucchini mushroom corn asparagus artichoke fennel green-bean peas snow-pea okra "
        "bean-sprout pumpkin butternut-squash celtuce luffa tinda bitter-melon bottle-gourd "
        "winter-melon"
    )
    HERBS = "basil chives coriander dill mint parsley lemongrass ginger galangal turmeric"
    OTHER = ""


_CATEGORY_BY_KIND = {kind: category for category in Category for kind in category.value.split()}


@dataclass(frozen=True, slots=True)
class MenuSection:
    key: Category | str
    """A derived category, or the merchant's own name for one."""
    products: tuple[Product, ...]


def build_menu(products: Iterable[Product]) -> list[MenuSection]:
    """Return the merchant's categories by name, then the derived ones in their declared order.

    Each section keeps the order of `products`. Categories that differ only in case are merged.
    """
    products_by_key: dict[Category | str, list[Product]] = {}
    for product in products:
        derived_category = _CATEGORY_BY_KIND.get(product.effective_kind, Category.OTHER)
        key = product.category.casefold() if product.category else derived_category
        products_by_key.setdefault(key, []).append(product)
    keys: list[Category | str] = [*sorted(key for key in products_by_key if isinstance(key, str))]
    keys += [category for category in Category if category in products_by_key]
    return [
        MenuSection(products_by_key[key][0].category or key, tuple(products_by_key[key]))
        for key in keys
    ]
