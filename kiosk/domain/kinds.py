"""The hierarchy of kinds. A product whose kind is a parent also matches its children."""

PARENT_BY_KIND = {
    "butternut-squash": "pumpkin",
    "daikon": "radish",
    "mandarin": "orange",
    "nectarine": "peach",
    "plantain": "banana",
    "red-cabbage": "cabbage",
    "red-radish": "radish",
    "shallot": "onion",
    "spring-onion": "onion",
}


def get_root_kind(kind: str) -> str:
    """Return the parent of `kind`, or `kind` itself if it has none."""
    return PARENT_BY_KIND.get(kind, kind)
