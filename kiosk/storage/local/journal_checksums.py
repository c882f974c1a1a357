"""The kiosk's side of reconciliation: checksums of the journal's delivered records."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator
from typing import Any

from kiosk.domain.checksums import BLOCK_SIZE, BlockChecksum, BlockRange, compute_crc
from kiosk.domain.sale_record import ID_PATTERN
from kiosk.storage.local.database import LocalDatabase
from kiosk.storage.local.journal import decode_record

_MAX_SEQUENCE = 10**12
_FROM_BLOCK_RANGE = (
    "FROM journal_fields WHERE kiosk = ? AND kiosk_sequence BETWEEN ? AND ? "
    "AND +sequence <= (SELECT CAST(value AS INTEGER) FROM notes WHERE name = 'delivered')"
)


class JournalChecksums:
    """Give it a connection of its own, so that a query never delays a sale."""

    def __init__(self, database: LocalDatabase) -> None:
        self._database = database

    def iter_pages(self) -> Iterator[BlockRange]:
        """Yield block ranges that cover the journal, including records of other kiosk IDs."""
        kiosk_query = "SELECT kiosk FROM journal_fields WHERE kiosk > ? ORDER BY kiosk LIMIT 1"
        sequence_query = (
            "SELECT kiosk_sequence FROM journal_fields "
            "WHERE kiosk = ? AND kiosk_sequence BETWEEN ? AND ? ORDER BY 1 LIMIT 1"
        )
        kiosk = ""
        while kiosk := self._fetch_value(kiosk_query, kiosk):
            next_sequence = 0
            while re.fullmatch(ID_PATTERN, kiosk):
                sequence = self._fetch_value(sequence_query, kiosk, next_sequence, _MAX_SEQUENCE)
                if sequence is None:
                    break
                page = BlockRange(kiosk, sequence // BLOCK_SIZE)
                yield page
                next_sequence = page.last_sequence + 1

    def compute_checksums(self, blocks: BlockRange) -> dict[int, BlockChecksum]:
        """Return the checksum of each non-empty block in `blocks`, by block number."""
        # With GROUP BY, SQLite 3.40 would read every record instead of only the index.
        rows = self._fetch_rows(f"SELECT kiosk_sequence, id {_FROM_BLOCK_RANGE}", blocks)
        crcs_by_block: defaultdict[int, list[int]] = defaultdict(list)
        for sequence, record_id in rows:
            crcs_by_block[sequence // BLOCK_SIZE].append(compute_crc(record_id))
        return {block: BlockChecksum(len(crcs), sum(crcs)) for block, crcs in crcs_by_block.items()}

    def read_records(self, blocks: BlockRange) -> list[Any]:
        """Return the JSON objects of the records in `blocks`."""
        rows = self._fetch_rows(f"SELECT id, record {_FROM_BLOCK_RANGE}", blocks)
        return [decode_record(record_id, record_json) for record_id, record_json in rows]

    def load_known_supersets(self) -> set[str]:
        return set((self._database.get_metadata("known_supersets") or "").splitlines())

    def save_known_supersets(self, comparisons: Collection[str]) -> None:
        self._database.set_metadata(known_supersets="\n".join(sorted(comparisons)))

    def _fetch_value(self, query: str, *parameters: object) -> Any:
        with self._database.connect() as cursor:
            row = cursor.execute(query, parameters).fetchone()
        return row[0] if row else None

    def _fetch_rows(self, query: str, blocks: BlockRange) -> list[Any]:
        parameters = (blocks.kiosk, blocks.first_sequence, blocks.last_sequence)
        with self._database.connect() as cursor:
            return cursor.execute(query, parameters).fetchall()
