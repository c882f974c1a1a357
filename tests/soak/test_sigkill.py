"""SIGKILL at a random time must not lose any acknowledged write."""

import multiprocessing
import random
import sqlite3
import time
from collections import Counter
from contextlib import closing
from signal import SIGKILL

import pytest

from kiosk.domain.examples import Approval, Origin
from kiosk.storage.calibration_log import CalibrationLog
from kiosk.storage.local.database import LOCAL_DATABASE_FILE
from kiosk.storage.shop.database import SHOP_DATABASE_FILE
from kiosk.storage.sqlite_files import is_corrupt
from tests.support.application import TIMEOUT_S, prepare_data_directory, run_application
from tests.support.crash_target import (
    ACKNOWLEDGEMENT_LOG_FILE,
    EXAMPLE_BATCH_SIZE,
    run_until_killed,
)
from tests.support.recognition import get_sample_image

MAX_KILL_DELAY_S = {"startup": 0.4, "sales": 0.4, "calibration": 0.03, "teaching": 0.3}

# Each process opens the data directory and the model itself; only imports are preloaded.
PROCESS_CONTEXT = multiprocessing.get_context("forkserver")
PROCESS_CONTEXT.set_forkserver_preload(
    [
        "pytest",
        "kiosk.app.bootstrap",
        "kiosk.app.checkout_client",
        "kiosk.app.staff_service",
        "kiosk.app.recognition.recognizer",
        "kiosk.app.shop.request_handler",
    ]
)


def kill_during_workload(workload, data_directory, rng):
    receiver, sender = PROCESS_CONTEXT.Pipe(duplex=False)
    arguments = (data_directory, workload, rng.random(), get_sample_image("Bananas"), sender)
    process = PROCESS_CONTEXT.Process(target=run_until_killed, args=arguments)
    process.start()
    sender.close()
    try:
        for _ in range(1 if workload == "startup" else 2):
            assert receiver.poll(TIMEOUT_S), f"the kiosk did not start in timeout_s={TIMEOUT_S}"
            receiver.recv()
        time.sleep(rng.uniform(0, MAX_KILL_DELAY_S[workload]))
    finally:
        process.kill()
        process.join()
        receiver.close()
    assert process.exitcode == -SIGKILL, "the kiosk exited before SIGKILL"


def read_acknowledgements(data_directory, record_type):
    lines = (data_directory.parent / ACKNOWLEDGEMENT_LOG_FILE).read_text().split("\n")[:-1]
    records = map(str.split, lines)
    return {tuple(fields) for line_type, *fields in records if line_type == record_type}


def stringify_rows(rows):
    return {tuple(map(str, row)) for row in rows}


def fetch_rows(database_path, query):
    with closing(sqlite3.connect(database_path)) as connection:
        return connection.execute(query).fetchall()


@pytest.mark.parametrize(
    "kill_counts",
    [
        {"startup": 1, "sales": 2, "calibration": 2, "teaching": 2},
        pytest.param(
            {"startup": 20, "sales": 100, "calibration": 50, "teaching": 50},
            marks=[pytest.mark.soak, pytest.mark.timeout(1800)],
        ),
    ],
    ids=["few", "many"],
)
def test_sigkill_preserves_acknowledged_writes(data_directory, kill_counts):
    rng, workloads = random.Random(7), list(Counter(kill_counts).elements())
    rng.shuffle(workloads)
    prepare_data_directory(data_directory)
    for workload in workloads:
        kill_during_workload(workload, data_directory, rng)

    with run_application(data_directory, get_sample_image("Bananas")) as driver:
        driver.sell_item(500)
        driver.application.shop.sync.send_sales()
        example_store = driver.application.shop.examples
        staff_examples = [
            example for example in example_store.list_examples() if example.origin is Origin.STAFF
        ]
        assert all(
            example_store.get_jpeg(example.id)
            for example in staff_examples
            if example.approval is Approval.APPROVED
        )

    local_path = data_directory / LOCAL_DATABASE_FILE
    shop_path = data_directory / SHOP_DATABASE_FILE
    assert not is_corrupt(local_path) and not is_corrupt(shop_path)
    assert not list(data_directory.glob("*damaged*"))
    acknowledgements = {
        record_type: read_acknowledgements(data_directory, record_type)
        for record_type in ("sale", "calibration", "example")
    }
    journal_rows = fetch_rows(local_path, "SELECT id, total FROM journal")
    assert len(acknowledgements["sale"]) >= len(workloads) - kill_counts["startup"]
    assert acknowledgements["sale"] <= stringify_rows(journal_rows)
    shop_rows = fetch_rows(shop_path, "SELECT id, total_minor FROM sales")
    shop_rows += fetch_rows(shop_path, "SELECT id, 0 FROM order_events")
    assert sorted(shop_rows) == sorted(journal_rows)

    entries = CalibrationLog(data_directory).read_history().entries
    assert [entry.number for entry in entries] == list(range(1, len(entries) + 1))
    expected_calibrations = {
        (int(number), float(zero_counts)) for number, zero_counts in acknowledgements["calibration"]
    }
    assert expected_calibrations <= {(entry.number, entry.scale.zero_counts) for entry in entries}

    example_rows = stringify_rows((example.id, example.plu) for example in staff_examples)
    assert acknowledgements["example"] <= example_rows
    batch_sizes = Counter(example.taught_at for example in staff_examples)
    assert set(batch_sizes.values()) <= {EXAMPLE_BATCH_SIZE}, "an example batch is incomplete"
    record_counts = {record_type: len(rows) for record_type, rows in acknowledgements.items()}
    assert all(record_counts.values())
    print(
        f"{len(workloads)} kills {kill_counts}; acknowledged and preserved: {record_counts}; "
        f"journal records: {len(journal_rows)}"
    )
