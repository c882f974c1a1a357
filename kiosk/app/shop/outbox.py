"""The batch transfer loops for journal records and taught examples."""

from collections.abc import Callable

from kiosk.app.shop.backend import Backend
from kiosk.protocol.messages import (
    MAX_EXAMPLES,
    MAX_JPEG_BYTES,
    MAX_SALES,
    ExamplePayload,
    SalesRequest,
    SalesResponse,
    TeachRequest,
    TeachResponse,
    truncate_to_message_limits,
)
from kiosk.storage.local.examples import ExampleStore
from kiosk.storage.local.journal import Journal

# Half of the limit, because JSON escapes each non-ASCII character of a name as six bytes.
DEFAULT_BATCH_SIZE = MAX_SALES // 2


def upload_sales(
    backend: Backend,
    journal: Journal,
    batch_size: int,
    on_gap: Callable[[], None],
    is_cancelled: Callable[[], bool],
) -> SalesResponse | None:
    """Upload the pending records; if there are none, verify that the shop has the last one.

    Each batch carries the ID of the preceding record. A shop that lacks that record was restored
    from a backup or is new to this kiosk: call `on_gap`, then rewind by a doubling number of
    records until the shop reports no gap. Returns the last response, or None if cancelled.
    """
    sequence, rewind_count = journal.delivered_sequence, 1
    while not is_cancelled():
        batch = journal.read_batch(sequence, batch_size)
        request = SalesRequest(after=batch.previous_id, sales=batch.records)
        response = backend.send_request(request, SalesResponse)
        if response.gap:
            if rewind_count == 1:
                on_gap()
            sequence, rewind_count = max(0, sequence - rewind_count), rewind_count * 2
            continue
        if batch.records:
            journal.mark_delivered(batch.last_sequence)
        if len(batch.records) < batch_size:
            return response
        sequence, rewind_count = batch.last_sequence, 1
    return None


def sync_examples(
    backend: Backend, example_store: ExampleStore, is_cancelled: Callable[[], bool]
) -> None:
    """Upload unshared examples and merge the shop's changes, until neither side has more."""
    while not is_cancelled():
        unshared_examples = example_store.list_unshared(MAX_EXAMPLES)
        # A JPEG above MAX_JPEG_BYTES stays local, so that it does not block later examples.
        payloads = truncate_to_message_limits(
            [
                ExamplePayload.from_example(
                    example, jpeg if len(jpeg or b"") <= MAX_JPEG_BYTES else None
                )
                for example, jpeg in unshared_examples
            ]
        )
        revision = example_store.synced_revision
        request = TeachRequest(since=revision, examples=payloads)
        response = backend.send_request(request, TeachResponse)
        if response.up_to < revision:
            example_store.reset_sync_state()
            continue
        if payloads:
            example_store.mark_shared(example for example, _ in unshared_examples[: len(payloads)])
        if response.examples:
            remote_examples = [payload.to_example() for payload in response.examples]
            example_store.merge_examples(remote_examples, response.up_to)
        if not payloads and not response.more:
            return
