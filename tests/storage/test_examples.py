from contextlib import closing
from dataclasses import replace

import pytest

from kiosk.domain.examples import Approval
from kiosk.storage.local.database import LocalDatabase
from kiosk.storage.local.examples import ExampleStore
from tests.support.shop import make_example


@pytest.fixture
def store(data_directory):
    with closing(LocalDatabase(data_directory)) as database:
        yield ExampleStore(database)


def test_store_round_trips_examples_and_embeddings(store):
    staff_example, flagged_example = make_example(), make_example(Approval.FLAGGED, "sale")
    store.add_examples([(staff_example, b"one"), (flagged_example, b"two")])
    store.save_embeddings("old", {staff_example.id: b"a", flagged_example.id: b"b"})
    store.save_embeddings("new", {staff_example.id: b"c", "deleted-id": b"d"})
    assert store.list_examples() == [staff_example, flagged_example]
    assert store.get_jpeg(flagged_example.id) == b"two"
    assert store.get_embeddings("new") == {staff_example.id: b"c"}


def test_withdrawal_keeps_tombstone_and_deletion_does_not(store):
    withdrawn_example, deleted_example = make_example(), make_example()
    store.add_examples([(withdrawn_example, b"one"), (deleted_example, b"two")])
    store.save_embeddings("model", {withdrawn_example.id: b"a", deleted_example.id: b"b"})
    store.set_approval([withdrawn_example.id], Approval.WITHDRAWN)
    store.set_approval([withdrawn_example.id], Approval.APPROVED)
    store.delete_examples([deleted_example.id])
    assert store.list_examples() == [replace(withdrawn_example, approval=Approval.WITHDRAWN)]
    assert store.get_jpeg(withdrawn_example.id) is None
    assert store.get_jpeg(deleted_example.id) is None
    assert store.get_embeddings("model") == {}


def test_revision_changes_across_connections_only_on_modification(data_directory, store):
    example = make_example(Approval.UNREVIEWED)
    with closing(LocalDatabase(data_directory)) as database:
        second_store = ExampleStore(database)
        for should_change, operation in [
            (True, lambda: store.add_examples([(example, b"jpeg")])),
            (False, lambda: store.save_embeddings("model", {example.id: b"a"})),
            (True, lambda: store.set_approval([example.id], Approval.APPROVED)),
            (False, lambda: store.set_approval([example.id], Approval.APPROVED)),
            (True, lambda: store.delete_examples([example.id])),
        ]:
            previous_revision = second_store.get_revision()
            operation()
            assert (second_store.get_revision() != previous_revision) == should_change
