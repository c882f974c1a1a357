"""Suspends the examples of a PLU that may now denote a different product."""

import threading
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace

from kiosk.app.shop.backend import Backend
from kiosk.domain.catalogue import Catalogue, Product
from kiosk.domain.examples import Approval, Example
from kiosk.domain.product_identity import ProductIdentity
from kiosk.protocol.messages import MAX_LOOKUPS, IdentityLookup, TeachRequest, TeachResponse
from kiosk.storage.local.database import LocalDatabase
from kiosk.storage.local.examples import ExampleStore

_UNKNOWN_IDENTITY = ProductIdentity(0, "")


@dataclass(frozen=True, slots=True)
class SuspendedTeaching:
    """The examples of `product`'s PLU that were taught under one earlier identity."""

    product: Product
    previous_name: str
    """Empty if it is unknown."""
    examples: tuple[Example, ...]


class CatalogueExampleStore(ExampleStore):
    """An example store that hides examples whose identity differs from their PLU's product.

    Suspension is derived from `get_catalogue` and never stored, so it takes effect together with
    the price list, whatever changed that. An example whose identity is unknown is suspended until
    `resolve_identities` has run.
    """

    def __init__(self, database: LocalDatabase, get_catalogue: Callable[[], Catalogue]) -> None:
        super().__init__(database)
        self._get_catalogue = get_catalogue
        self._lock = threading.Lock()
        self._catalogue: Catalogue | None = None
        self._identities: dict[str, ProductIdentity] = {}
        self._identity_revision = 0

    def add_examples(self, examples: Iterable[tuple[Example, bytes]]) -> None:
        """Store `examples` with the current identity of their products."""
        identities, _ = self._get_identities()
        super().add_examples(
            (replace(example, identity=example.identity or identities.get(example.plu)), jpeg)
            for example, jpeg in examples
        )

    def list_examples(self) -> list[Example]:
        """Return all examples that are not suspended, in insertion order."""
        identities, _ = self._get_identities()
        return [
            example for example in super().list_examples() if not _is_suspended(example, identities)
        ]

    def get_revision(self) -> int:
        """Return a counter that increases when the result of `list_examples` may have changed."""
        _, identity_revision = self._get_identities()
        return super().get_revision() + identity_revision

    def list_suspended(self) -> list[SuspendedTeaching]:
        catalogue = self._get_catalogue()
        identities = _build_identities(catalogue)
        groups: dict[tuple[str, str], list[Example]] = {}
        for example in super().list_examples():
            if _is_suspended(example, identities):
                previous_name = example.identity.name if example.identity else ""
                groups.setdefault((example.plu, previous_name), []).append(example)
        return [
            SuspendedTeaching(catalogue.by_plu[plu], previous_name, tuple(examples))
            for (plu, previous_name), examples in groups.items()
        ]

    def resolve_teaching(self, teaching: SuspendedTeaching, is_confirmed: bool) -> None:
        """Record that the examples show `teaching.product`, or withdraw them. Both replicate."""
        example_ids = [example.id for example in teaching.examples]
        if not is_confirmed:
            self.set_approval(example_ids, Approval.WITHDRAWN)
            return
        versions = [example.identity.version for example in teaching.examples if example.identity]
        identity = ProductIdentity.from_product(teaching.product, max(versions, default=0) + 1)
        self.set_identities(dict.fromkeys(example_ids, identity))

    def resolve_suspended(self, plu: str, is_confirmed: bool) -> list[Example]:
        """Apply `resolve_teaching` to all suspended examples of `plu`, and return them."""
        teachings = [teaching for teaching in self.list_suspended() if teaching.product.plu == plu]
        for teaching in teachings:
            self.resolve_teaching(teaching, is_confirmed)
        return [example for teaching in teachings for example in teaching.examples]

    def resolve_identities(self, backend: Backend) -> None:
        """Give each example that has no identity the one in the price history at its `taught_at`.

        These come from the first release. If `backend` runs that release, or has no history for
        the PLU, the current product is assumed. Raises KioskError if `backend` is unreachable.
        """
        unidentified_examples = self.list_unidentified()
        for offset in range(0, len(unidentified_examples), MAX_LOOKUPS):
            examples = unidentified_examples[offset : offset + MAX_LOOKUPS]
            lookups = [IdentityLookup.model_validate(example) for example in examples]
            request = TeachRequest(since=self.synced_revision, examples=[], lookups=lookups)
            identities = backend.send_request(request, TeachResponse).identities
            # An empty catalogue has not been fetched yet, so it says nothing about a PLU.
            if current_identities := self._get_identities()[0]:
                for example in examples:
                    fallback = current_identities.get(example.plu, _UNKNOWN_IDENTITY)
                    identities.setdefault(example.id, fallback)
            self.set_identities(identities, is_derived=True)

    def _get_identities(self) -> tuple[dict[str, ProductIdentity], int]:
        """Return the catalogue's identities by PLU, and a counter of their changes."""
        with self._lock:
            if (catalogue := self._get_catalogue()) is not self._catalogue:
                identities = _build_identities(catalogue)
                self._identity_revision += identities != self._identities
                self._catalogue, self._identities = catalogue, identities
            return self._identities, self._identity_revision


def _build_identities(catalogue: Catalogue) -> dict[str, ProductIdentity]:
    return {plu: ProductIdentity.from_product(product) for plu, product in catalogue.by_plu.items()}


def _is_suspended(example: Example, identities: dict[str, ProductIdentity]) -> bool:
    if example.approval is Approval.WITHDRAWN or example.plu not in identities:
        return False
    return not (example.identity and example.identity.is_same_product(identities[example.plu]))
