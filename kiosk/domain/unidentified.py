"""Finds the products that the camera cannot identify, which prevent automatic pricing."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

from kiosk.domain.catalogue import NOT_PRODUCE, Product
from kiosk.domain.kinds import get_root_kind


class ProductKind(NamedTuple):
    plu: str
    name: str
    kind: str | None


def find_unidentified_products(
    products: Sequence[Product | ProductKind],
    model_kinds: Collection[str],
    taught_plu_codes: Collection[str],
) -> list[ProductKind]:
    """Return the `products` whose kind neither the model nor a taught example describes.

    If `model_kinds` is empty, which means that the model is unreadable, any kind counts.
    """
    taught_kinds = {product.kind for product in products if product.plu in taught_plu_codes}
    known_kinds = {NOT_PRODUCE, *model_kinds, *taught_kinds}

    def is_known(kind: str) -> bool:
        return not model_kinds or kind in known_kinds or get_root_kind(kind) in model_kinds

    return [
        ProductKind(product.plu, product.name, product.kind)
        for product in products
        if product.plu not in taught_plu_codes and not (product.kind and is_known(product.kind))
    ]
