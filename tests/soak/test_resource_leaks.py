"""Memory, thread and file descriptor usage must not grow as devices disconnect and reconnect."""

import json
import sqlite3
from contextlib import closing
from statistics import median
from subprocess import PIPE

import pytest

from tests.support.shop import start_python


@pytest.mark.parametrize(
    ("round_count", "sales_per_round", "max_growth_mb"),
    [
        (4, 30, 30),
        pytest.param(40, 500, 10, marks=[pytest.mark.soak, pytest.mark.timeout(3600)]),
    ],
)
def test_resource_usage_is_bounded(
    data_directory, request, round_count, sales_per_round, max_growth_mb
):
    arguments = ("-m", "tests.support.leak_probe", round_count, sales_per_round)
    project_root = request.config.rootpath
    with start_python(data_directory, *arguments, cwd=project_root, stdout=PIPE) as process:
        request.addfinalizer(process.kill)
        measurements = []
        for line in process.stdout:
            measurements.append(json.loads(line))
            print(len(measurements) * sales_per_round, measurements[-1], flush=True)
    assert process.returncode == 0
    with closing(sqlite3.connect(data_directory / "kiosk.db")) as connection:
        query = "SELECT COUNT(*) FROM journal WHERE total > 0"
        (sale_count,) = connection.execute(query).fetchone()
    assert sale_count == round_count * sales_per_round
    assert measurements[-1]["label_count"] >= round_count

    # The first quarter is warm-up: it fills the caches, which are bounded.
    window_size = round_count // 4
    baseline_window = measurements[window_size : 2 * window_size]
    final_window = measurements[-window_size:]

    def compute_growth(metric):
        baseline = median(measurement[metric] for measurement in baseline_window)
        return median(measurement[metric] for measurement in final_window) - baseline

    assert compute_growth("thread_count") <= 0
    # The connection pool grows by two descriptors at a time, for up to three concurrent threads.
    assert compute_growth("descriptor_count") <= 4
    assert compute_growth("resident_mb") < max_growth_mb
    assert compute_growth("python_block_count") < 5000
