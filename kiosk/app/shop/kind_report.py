"""Finds the products that the camera cannot identify, and describes them for the merchant."""

from collections.abc import Iterable, Sequence
from contextlib import closing, suppress
from pathlib import Path
from typing import TYPE_CHECKING

from kiosk.domain.catalogue import NOT_PRODUCE
from kiosk.domain.examples import Approval
from kiosk.domain.kind_matching import KindMatcher
from kiosk.domain.price_row import RawRow, normalize_kind
from kiosk.domain.unidentified import ProductKind, find_unidentified_products
from kiosk.storage.local.database import LOCAL_DATABASE_FILE, LocalDatabase
from kiosk.storage.local.examples import ExampleStore
from kiosk.util.errors import KioskError
from kiosk.util.message import Message

if TYPE_CHECKING:
    from kiosk.storage.shop.database import ShopDatabase

MAX_LISTED_PRODUCTS = 50


def list_model_kinds(data_directory: Path) -> tuple[str, ...]:
    """Return the installed model's kinds, or () if it is unreadable, so price edits still work."""
    from kiosk.vision.manifest import read_model_kinds

    with suppress(KioskError):
        return read_model_kinds(data_directory)
    return ()


def list_taught_plu_codes(store: ExampleStore) -> set[str]:
    examples = store.list_examples()
    return {example.plu for example in examples if example.approval is Approval.APPROVED}


def describe_unidentified_products(products: Sequence[ProductKind]) -> list[str]:
    """Return a warning for the `products` with no kind, and one for those with an unknown kind."""
    warnings: list[str] = []
    if labels := [f"{plu} {name}" for plu, name, kind in products if not kind]:
        warnings.append(
            Message(
                "No kind: {labels}. Until each is given a kind or taught, the kiosk will ask "
                "before every sale. Goods other than fresh produce take {not_produce}."
            ).format(labels=_join_labels(labels), not_produce=NOT_PRODUCE)
        )
    if labels := [f"{plu} {name} ({kind})" for plu, name, kind in products if kind]:
        warnings.append(
            Message(
                "The camera has not learned: {labels}. Until each is taught, the kiosk will ask "
                "before every sale."
            ).format(labels=_join_labels(labels))
        )
    return warnings


def build_kind_warnings(
    database: "ShopDatabase", data_directory: Path, unsaved_rows: Iterable[RawRow] = ()
) -> list[str]:
    """Describe the unidentified products on sale in `database`, once `unsaved_rows` are applied."""
    from kiosk.storage.shop import products

    with database.connect() as connection:
        rows = merge_rows(products.list_products(connection), unsaved_rows)
    taught_plu_codes: set[str] = set()
    # The merchant's MySQL role cannot read `examples`.
    with suppress(KioskError), database.connect() as connection:
        taught_plu_codes |= products.list_taught_plu_codes(connection)
    # Examples from `kiosk teach` reach `database` only when this kiosk next synchronises.
    if (data_directory / LOCAL_DATABASE_FILE).exists():
        with suppress(KioskError), closing(LocalDatabase(data_directory)) as local_database:
            taught_plu_codes |= list_taught_plu_codes(ExampleStore(local_database))
    matcher = KindMatcher(rows)
    products_on_sale = [
        ProductKind(
            row["plu"] or "",
            row["name"] or "",
            matcher.match_row(row) if row["kind"] is None else normalize_kind(row["kind"]),
        )
        for row in rows
        if row["active"] == "1"
    ]
    return describe_unidentified_products(
        find_unidentified_products(
            products_on_sale, list_model_kinds(data_directory), taught_plu_codes
        )
    )


def merge_rows(stored_rows: Iterable[RawRow], new_rows: Iterable[RawRow]) -> list[RawRow]:
    return list({row["plu"]: row for row in (*stored_rows, *new_rows)}.values())


def _join_labels(labels: list[str]) -> str:
    omitted_count = len(labels) - MAX_LISTED_PRODUCTS
    names = ", ".join(labels[:MAX_LISTED_PRODUCTS])
    if omitted_count > 0:
        return Message("{names} and {count} more").format(names=names, count=omitted_count)
    return names
