"""This kiosk's taught examples, their JPEG images and a cache of their embeddings."""

import sqlite3
import zlib
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from datetime import datetime

from kiosk.domain.examples import Approval, Example, Origin
from kiosk.domain.product_identity import ProductIdentity, is_newer_identity
from kiosk.storage.local.database import LocalDatabase

ExampleWithJpeg = tuple[Example, bytes | None]
"""An example and its JPEG image, which is None if the example is withdrawn."""

# A merge only advances an approval in this order, so replicas converge in any delivery order.
_APPROVAL_ORDER = (Approval.UNREVIEWED, Approval.FLAGGED, Approval.APPROVED, Approval.WITHDRAWN)
_EXAMPLE_COLUMNS = "id, plu, origin, approval, taught_at, sale_id, product"


def is_later_approval(new_approval: Approval, old_approval: Approval) -> bool:
    return _APPROVAL_ORDER.index(new_approval) > _APPROVAL_ORDER.index(old_approval)


class ExampleStore:
    def __init__(self, database: LocalDatabase) -> None:
        self._database = database

    def add_examples(self, examples: Iterable[tuple[Example, bytes]]) -> None:
        with self._begin_revision(may_erase=False) as cursor:
            for example, jpeg in examples:
                _insert_example(cursor, example, jpeg, is_shared=False)

    def list_examples(self) -> list[Example]:
        """Return all examples in insertion order, including withdrawn ones."""
        query = f"SELECT {_EXAMPLE_COLUMNS} FROM examples ORDER BY rowid"
        with self._database.connect() as cursor:
            rows = cursor.execute(query).fetchall()
        return [_parse_example(*row) for row in rows]

    def list_unidentified(self) -> list[Example]:
        """Return the examples that have no `identity` and are not withdrawn."""
        query = f"SELECT {_EXAMPLE_COLUMNS} FROM examples WHERE product IS NULL AND approval != ?"
        with self._database.connect() as cursor:
            rows = cursor.execute(query, (Approval.WITHDRAWN,)).fetchall()
        return [_parse_example(*row) for row in rows]

    def set_identities(
        self, identities: Mapping[str, ProductIdentity], is_derived: bool = False
    ) -> None:
        """Advance identities by example ID. Those that every kiosk derives are not uploaded."""
        with self._begin_revision() as cursor:
            for example_id, identity in identities.items():
                if is_derived and _get_identity(cursor, example_id):
                    continue
                if _advance_identity(cursor, example_id, identity) and not is_derived:
                    cursor.execute("UPDATE examples SET shared = 0 WHERE id = ?", (example_id,))

    def get_jpeg(self, example_id: str) -> bytes | None:
        with self._database.connect() as cursor:
            row = cursor.execute("SELECT jpeg FROM crops WHERE id = ?", (example_id,)).fetchone()
        return bytes(row[0]) if row else None

    def set_approval(self, example_ids: Iterable[str], approval: Approval) -> None:
        """`Approval.WITHDRAWN` is irreversible, and deletes the JPEG image and its embedding."""
        with self._begin_revision() as cursor:
            for example_id in example_ids:
                _update_approval(cursor, example_id, approval, is_shared=False)

    def delete_examples(self, example_ids: Iterable[str]) -> None:
        """Delete without a tombstone, so the deletion is not replicated to other kiosks."""
        with self._begin_revision() as cursor:
            cursor.executemany(
                "DELETE FROM examples WHERE id = ?", [(example_id,) for example_id in example_ids]
            )

    def get_embeddings(self, model_id: str) -> dict[str, bytes]:
        """Return the cached embeddings computed by `model_id`, by example ID, if undamaged."""
        query = "SELECT id, vector, checksum FROM vectors WHERE model = ?"
        with self._database.connect() as cursor:
            return {
                example_id: embedding
                for example_id, embedding, checksum in cursor.execute(query, (model_id,))
                if isinstance(embedding, bytes) and checksum in (None, zlib.crc32(embedding))
            }

    def save_embeddings(self, model_id: str, embeddings: Mapping[str, bytes]) -> None:
        """Cache `embeddings` by example ID, replacing those of any other model.

        IDs of examples that have been deleted or withdrawn are ignored.
        """
        with self._database.begin_transaction() as cursor:
            cursor.executemany(
                "DELETE FROM vectors WHERE id = ?", [(example_id,) for example_id in embeddings]
            )
            cursor.executemany(
                "INSERT INTO vectors SELECT id, ?, ?, ? FROM crops WHERE id = ?",
                [
                    (model_id, embedding, zlib.crc32(embedding), example_id)
                    for example_id, embedding in embeddings.items()
                ],
            )

    def get_revision(self) -> int:
        """Return a counter that increases when any process adds, deletes or updates an example."""
        return int(self._database.get_metadata("examples_revision") or 0)

    def list_unshared(self, limit: int) -> list[ExampleWithJpeg]:
        """Return up to `limit` examples to upload. Unreviewed examples are never uploaded."""
        with self._database.connect() as cursor:
            rows = cursor.execute(
                f"SELECT {_EXAMPLE_COLUMNS}, jpeg FROM examples LEFT JOIN crops USING (id)"
                " WHERE NOT shared AND approval != ? LIMIT ?",
                (Approval.UNREVIEWED, limit),
            ).fetchall()
        return [(_parse_example(*row[:-1]), row[-1]) for row in rows]

    def mark_shared(self, examples: Iterable[Example]) -> None:
        """Mark `examples` as uploaded, except those whose approval or identity has changed."""
        with self._database.begin_transaction() as cursor:
            cursor.executemany(
                "UPDATE examples SET shared = 1 WHERE id = ? AND approval = ?",
                [
                    (example.id, example.approval)
                    for example in examples
                    if _get_identity(cursor, example.id) == example.identity
                ],
            )

    @property
    def synced_revision(self) -> int:
        """The last revision of the shop database's examples that has been merged here."""
        return int(self._database.get_metadata("examples_heard") or 0)

    def merge_examples(self, examples: Iterable[ExampleWithJpeg], synced_revision: int) -> None:
        """Insert new `examples`, advance existing ones, and save the revision."""
        query = "SELECT approval FROM examples WHERE id = ?"
        with self._begin_revision() as cursor:
            for example, jpeg in examples:
                if not (existing_row := cursor.execute(query, (example.id,)).fetchone()):
                    _insert_example(cursor, example, jpeg, is_shared=True)
                elif is_later_approval(example.approval, Approval(existing_row[0])):
                    _update_approval(cursor, example.id, example.approval, is_shared=True)
                _advance_identity(cursor, example.id, example.identity)
        self._database.set_metadata(examples_heard=str(synced_revision))

    def reset_sync_state(self) -> None:
        """Force a full upload and download, for a shop database that is new or was restored."""
        with self._database.begin_transaction() as cursor:
            cursor.execute("UPDATE examples SET shared = 0 WHERE shared")
            cursor.execute("DELETE FROM notes WHERE name = 'examples_heard'")

    @contextmanager
    def _begin_revision(self, may_erase: bool = True) -> Iterator[sqlite3.Cursor]:
        """Begin a transaction that increments the revision counter if it modifies any row.

        With `may_erase`, the WAL is then emptied of any JPEG image that the transaction deleted.
        """
        with self._database.begin_transaction() as cursor:
            initial_change_count = cursor.connection.total_changes
            yield cursor
            if has_changed := cursor.connection.total_changes != initial_change_count:
                cursor.execute(
                    "UPDATE notes SET value = value + 1 WHERE name = 'examples_revision'"
                )
        self._database.purge_wal(has_erased=may_erase and has_changed)


def _parse_example(
    example_id: str,
    plu: str,
    origin: str,
    approval: str,
    taught_at: str,
    sale_id: str | None,
    identity_json: str | None,
) -> Example:
    timestamp = datetime.fromisoformat(taught_at)
    identity = ProductIdentity.from_json(identity_json)
    return Example(
        example_id, plu, Origin(origin), Approval(approval), timestamp, sale_id, identity
    )


def _get_identity(cursor: sqlite3.Cursor, example_id: str) -> ProductIdentity | None:
    row = cursor.execute("SELECT product FROM examples WHERE id = ?", (example_id,)).fetchone()
    return ProductIdentity.from_json(row[0]) if row else None


def _advance_identity(
    cursor: sqlite3.Cursor, example_id: str, identity: ProductIdentity | None
) -> bool:
    """Store `identity` if it is newer than the example's, and return whether it was."""
    if not identity or not is_newer_identity(identity, _get_identity(cursor, example_id)):
        return False
    cursor.execute("UPDATE examples SET product = ? WHERE id = ?", (identity.to_json(), example_id))
    return True


def _insert_example(
    cursor: sqlite3.Cursor, example: Example, jpeg: bytes | None, is_shared: bool
) -> None:
    cursor.execute(
        f"INSERT INTO examples ({_EXAMPLE_COLUMNS}, shared) VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
        (
            *(example.id, example.plu, example.origin, example.approval),
            *(example.taught_at.isoformat(), example.sale_id),
            *(example.identity and example.identity.to_json(), is_shared),
        ),
    )
    if jpeg is not None and example.approval is not Approval.WITHDRAWN:
        cursor.execute("INSERT INTO crops VALUES (?, ?)", (example.id, jpeg))


def _update_approval(
    cursor: sqlite3.Cursor, example_id: str, approval: Approval, is_shared: bool
) -> None:
    cursor.execute(
        "UPDATE examples SET approval = ?, shared = ? WHERE id = ? AND approval NOT IN (?, ?)",
        (approval, is_shared, example_id, approval, Approval.WITHDRAWN),
    )
    if approval is Approval.WITHDRAWN:
        cursor.execute("DELETE FROM crops WHERE id = ?", (example_id,))
