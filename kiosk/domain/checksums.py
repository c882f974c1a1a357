"""Order-independent checksums of blocks of records, for comparing a journal with the shop.

A record's block is given by its own `kiosk` and `sequence` fields, which no restore changes.
"""

import zlib
from dataclasses import dataclass
from typing import NamedTuple

BLOCK_SIZE = 256
"""Sequence numbers per block."""
BLOCKS_PER_PAGE = 64
"""Blocks per request, which bounds the duration of each query."""


class BlockChecksum(NamedTuple):
    record_count: int
    crc_sum: int
    """Sum of `compute_crc` over the IDs of the block's records."""


@dataclass(frozen=True, slots=True)
class BlockRange:
    """`block_count` consecutive blocks of the records that were created by `kiosk`."""

    kiosk: str
    first_block: int
    block_count: int = BLOCKS_PER_PAGE

    @property
    def first_sequence(self) -> int:
        return self.first_block * BLOCK_SIZE

    @property
    def last_sequence(self) -> int:
        return (self.first_block + self.block_count) * BLOCK_SIZE - 1


def compute_crc(record_id: str) -> int:
    """Return the same value as MySQL's CRC32(). A shop in SQLite registers it by that name."""
    return zlib.crc32(str(record_id).encode())
