"""Compares the journal with the shop database by content, and resends what the shop lacks."""

import json
from collections.abc import Callable

from kiosk.app.shop.backend import Backend
from kiosk.domain.checksums import BlockChecksum, BlockRange
from kiosk.protocol.messages import (
    ChecksumsRequest,
    ChecksumsResponse,
    SalesRequest,
    SalesResponse,
)
from kiosk.storage.local.journal_checksums import JournalChecksums


def reconcile_journal(
    backend: Backend, journal: JournalChecksums, batch_size: int, is_cancelled: Callable[[], bool]
) -> int:
    """Resend each delivered block whose checksum differs; return the number of records restored.

    A block also differs if the shop has more than the journal, as after a restore of the kiosk.
    Such a pair of checksums is saved once a resend has stored nothing, and is not resent again.
    """
    known_supersets, supersets = journal.load_known_supersets(), set()
    restored_count = 0
    for page in journal.iter_pages():
        shop_checksums = _fetch_checksums(backend, page)
        for block, checksum in journal.compute_checksums(page).items():
            if is_cancelled():
                return restored_count
            shop_checksum = shop_checksums.get(block)
            if shop_checksum == checksum:
                continue
            comparison = json.dumps([page.kiosk, block, checksum, shop_checksum])
            if comparison not in known_supersets:
                single_block = BlockRange(page.kiosk, block, block_count=1)
                stored_count = _resend_block(backend, journal, single_block, batch_size)
                restored_count += stored_count
                # Fetch again, because the shop may have changed before the resend.
                if stored_count or shop_checksum != _fetch_checksums(backend, single_block).get(
                    block
                ):
                    continue
            supersets.add(comparison)
    if supersets != known_supersets:
        journal.save_known_supersets(supersets)
    return restored_count


def _fetch_checksums(backend: Backend, blocks: BlockRange) -> dict[int, BlockChecksum]:
    response = backend.send_request(ChecksumsRequest.model_validate(blocks), ChecksumsResponse)
    return {block: BlockChecksum(count, crc_sum) for block, count, crc_sum in response.blocks}


def _resend_block(
    backend: Backend, journal: JournalChecksums, block: BlockRange, batch_size: int
) -> int:
    """Return the number of records that the shop stored as new."""
    records = journal.read_records(block)
    requests = (
        SalesRequest(sales=records[start : start + batch_size])
        for start in range(0, len(records), batch_size)
    )
    return sum(
        backend.send_request(request, SalesResponse).outcomes.count("stored")
        for request in requests
    )
