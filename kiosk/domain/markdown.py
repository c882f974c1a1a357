"""Selection of the products for a closing-time markdown."""

from collections import defaultdict

from kiosk.domain.catalogue import NOT_PRODUCE, Catalogue, Product

MAX_PERISHABLE_DAYS = 3
"""The longest shelf life that counts as short."""


def list_fresh_products(catalogue: Catalogue) -> list[Product]:
    return [product for product in catalogue.on_sale if product.kind != NOT_PRODUCE]


def list_perishable_products(catalogue: Catalogue) -> list[Product]:
    return [
        product
        for product in catalogue.on_sale
        if product.shelf_life_days and product.shelf_life_days <= MAX_PERISHABLE_DAYS
    ]


def list_marked_down_products(catalogue: Catalogue) -> list[Product]:
    return [product for product in catalogue.by_plu.values() if product.markdown_percent]


def group_by_category(catalogue: Catalogue) -> dict[str, list[Product]]:
    """Return the products on sale that have a category, by category in alphabetical order."""
    groups = defaultdict(list)
    for product in catalogue.on_sale:
        if product.category:
            groups[product.category].append(product)
    return {category: groups[category] for category in sorted(groups, key=str.casefold)}
