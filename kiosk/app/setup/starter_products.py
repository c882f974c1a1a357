"""Produce that a new shop can put on sale by entering only a price."""

from functools import cache

from kiosk.domain.lexicon import ENGLISH, Role, iter_terms, list_kinds

_COMMON_KINDS = (
    *("banana", "apple", "tomato", "potato", "onion", "orange", "carrot", "cucumber", "lemon"),
    *("grape", "pear", "avocado", "bell-pepper", "broccoli", "strawberry", "garlic"),
)


@cache
def list_starter_names(language_code: str) -> dict[str, str]:
    """Map each kind to its name in `language_code`: common kinds first, then by name."""
    if language_code == ENGLISH:
        names = {kind: kind.replace("-", " ") for kind in list_kinds()}
    else:
        # Reversed, so that the first of a kind's terms is the one that remains.
        terms = reversed(list(iter_terms(language_code)))
        names = {str(entry.kind): term for term, entry in terms if entry.role is Role.NOUN}
    kinds = (*_COMMON_KINDS, *sorted(names.keys() & list_kinds(), key=names.__getitem__))
    return {kind: names[kind][0].upper() + names[kind][1:] for kind in kinds if kind in names}
