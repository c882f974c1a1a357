"""Organic products, which no camera can tell from their conventional twins."""

import re

from kiosk.domain.catalogue import Product

ORGANIC_PREFIX = "9"
"""Precedes a four-digit standard PLU."""
_ORGANIC_NAME_PATTERN = re.compile(
    r"\b(org|org[aáâ]nic\w*|bio|biol[oó]gi\w*|[eé]co|ecol[oó]gic\w*|öko|demeter)\b|有机", re.I
)


def get_conventional_plu(plu: str) -> str:
    return plu.removeprefix(ORGANIC_PREFIX) if len(plu) == 5 else plu


def list_twin_plu_codes(plu: str) -> tuple[str, ...]:
    """Return the conventional and the organic form of a standard `plu`, or else just `plu`."""
    conventional_plu = get_conventional_plu(plu)
    if len(conventional_plu) != 4:
        return (plu,)
    return conventional_plu, ORGANIC_PREFIX + conventional_plu


def is_organic(product: Product) -> bool:
    has_prefix = get_conventional_plu(product.plu) != product.plu
    return has_prefix or bool(_ORGANIC_NAME_PATTERN.search(product.name))
