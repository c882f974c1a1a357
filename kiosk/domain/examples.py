"""Metadata of the example images that adapt recognition to one shop's products."""

from dataclasses import dataclass, field
from datetime import datetime
from enum import StrEnum

from kiosk.domain.catalogue import Product
from kiosk.domain.product_identity import ProductIdentity


class Origin(StrEnum):
    STAFF = "staff"
    CUSTOMER = "customer"


class Approval(StrEnum):
    APPROVED = "approved"
    """Can contribute to a `certain` verdict."""
    UNREVIEWED = "unreviewed"
    """From a customer's selection; affects only the order of candidates."""
    FLAGGED = "flagged"
    """Contradicts a confident recognition; unused until approved."""
    WITHDRAWN = "withdrawn"
    """A tombstone: the image is deleted, and the record propagates that to other kiosks."""


@dataclass(frozen=True, slots=True)
class Example:
    """Metadata of one crop. Its JPEG and embeddings are stored separately under `id`."""

    id: str
    plu: str
    origin: Origin
    approval: Approval
    taught_at: datetime
    """Equal for all examples of one batch, which are withdrawn together."""
    sale_id: str | None = None
    identity: ProductIdentity | None = field(default=None, compare=False)
    """The product that `plu` denoted when this was taught or last confirmed; None if unknown."""


class AdviceReason(StrEnum):
    UNIDENTIFIED = "unidentified"
    """It has no known kind and no examples, which prevents all automatic pricing."""
    CONFUSED = "confused"
    OFTEN_SELECTED = "often-selected"
    UNTAUGHT_VARIETY = "untaught-variety"
    """No variety of a kind is certain until all of them are taught."""


@dataclass(frozen=True, slots=True)
class TeachingAdvice:
    product: Product
    reason: AdviceReason
    selection_count: int = 0
    """The number of stored examples from customers who selected `product` by hand."""
    other_product: Product | None = None
    """The product that `product` is confused with."""
