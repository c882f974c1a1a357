"""Chooses the PLU of a product that is added at the kiosk."""

from itertools import count

from kiosk.domain.catalogue import Catalogue, build_plu_aliases

FIRST_CUSTOM_PLU = 1000
"""Below the 3000 to 4999 range of the standard produce PLU list."""


def find_free_plu(catalogue: Catalogue) -> str:
    """Return the lowest unused PLU from `FIRST_CUSTOM_PLU`."""
    used_plu_codes = build_plu_aliases(catalogue.by_plu)
    return next(plu for plu in map(str, count(FIRST_CUSTOM_PLU)) if plu not in used_plu_codes)
