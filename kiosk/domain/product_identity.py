"""What a PLU denoted when an example was taught, and whether it still denotes that product."""

import json
import unicodedata
from dataclasses import astuple, dataclass
from typing import Self

from kiosk.domain.catalogue import Product
from kiosk.domain.language import Language
from kiosk.domain.price_row import MAX_KIND_LENGTH


@dataclass(frozen=True, slots=True, order=True)
class ProductIdentity:
    """Ordered by `version` first, so that replicas converge on the latest confirmation."""

    version: int
    """The number of times that staff have confirmed the example for a changed product."""
    name: str
    name_zh: str = ""
    kind: str = ""

    @classmethod
    def from_product(cls, product: Product, version: int = 0) -> Self:
        name_zh = product.names.get(Language.CHINESE, "")
        # A matched kind follows from the name, and may change between releases.
        kind = "" if product.is_kind_matched else product.kind or ""
        return cls(version, product.name, name_zh, kind[:MAX_KIND_LENGTH])

    @classmethod
    def from_json(cls, text: str | None) -> Self | None:
        """Return None if `text` is missing or malformed."""
        try:
            version, *fields = json.loads(text or "")
            return cls(int(version), *map(str, fields))
        except (ValueError, TypeError):
            return None

    def to_json(self) -> str:
        return json.dumps(astuple(self), ensure_ascii=False)

    def is_same_product(self, other: "ProductIdentity") -> bool:
        """Compare the names and the kind, ignoring case, spacing and punctuation.

        Adding or clearing `name_zh` or `kind` is not a change of product; replacing one is.
        """
        optional_pairs = ((self.name_zh, other.name_zh), (self.kind, other.kind))
        pairs = [(self.name, other.name), *filter(all, optional_pairs)]
        return all(
            first == second or _normalize_name(first) == _normalize_name(second)
            for first, second in pairs
        )


def is_same_product(first: Product | None, second: Product | None) -> bool:
    """Return whether both exist, and are versions of one product: the same PLU and identity."""
    if first is None or second is None or first.plu != second.plu:
        return False
    return ProductIdentity.from_product(first).is_same_product(ProductIdentity.from_product(second))


def is_newer_identity(
    new_identity: ProductIdentity | None, old_identity: ProductIdentity | None
) -> bool:
    return new_identity is not None and (old_identity is None or new_identity > old_identity)


def _normalize_name(name: str) -> str:
    characters = unicodedata.normalize("NFKC", name).casefold()
    return "".join(char for char in characters if unicodedata.category(char)[0] not in "PZC")
