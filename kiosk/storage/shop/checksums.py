"""The shop database's side of reconciliation: checksums of the records that it stores."""

from sqlalchemy import Connection, func, select

from kiosk.domain.checksums import BLOCK_SIZE, BlockChecksum, BlockRange
from kiosk.storage.shop.tables import order_events, sales, time_corrections


def compute_checksums(connection: Connection, blocks: BlockRange) -> dict[int, BlockChecksum]:
    """Return the checksum of each non-empty block in `blocks`, by block number."""
    checksums: dict[int, BlockChecksum] = {}
    for columns in (sales.c, time_corrections.c, order_events.c):
        block_start = (columns.sequence - columns.sequence % BLOCK_SIZE).label("block_start")
        query = (
            select(block_start, func.count(), func.sum(func.crc32(columns.id)))
            .where(columns.kiosk == blocks.kiosk)
            .where(columns.sequence.between(blocks.first_sequence, blocks.last_sequence))
            .group_by(block_start)
        )
        for first_sequence, record_count, crc_sum in connection.execute(query):
            block = first_sequence // BLOCK_SIZE
            subtotal = checksums.get(block, BlockChecksum(0, 0))
            checksums[block] = BlockChecksum(
                subtotal.record_count + record_count, subtotal.crc_sum + int(crc_sum)
            )
    return checksums
