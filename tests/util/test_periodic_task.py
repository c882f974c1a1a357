import sys
import threading

import pytest

from kiosk.util.periodic_task import PeriodicTask
from tests.support.waiting import wait_until


def test_task_logs_repeated_exception_once_and_retries(caplog):
    errors = [ValueError("job error")] * 3

    def run_job():
        if errors:
            raise errors.pop()

    task = PeriodicTask("test", run_job, initial_retry_s=0.001)
    task.start(interval_s=3600)
    wait_until(lambda: not errors and task.error_message is None)

    assert task.is_alive
    assert [record.exc_info[1].args for record in caplog.records] == [("job error",)]
    task.stop(timeout_s=10)


def test_wait_for_run_reports_timeout():
    unblock_event = threading.Event()
    task = PeriodicTask("price list", unblock_event.wait)
    task.request_run()
    assert not task.wait_for_run(timeout_s=0)
    assert "price list did not answer" in task.error_message

    unblock_event.set()
    assert task.wait_for_run(timeout_s=10)
    task.stop(timeout_s=10)


@pytest.mark.filterwarnings("ignore::pytest.PytestUnhandledThreadExceptionWarning")
def test_is_alive_is_false_after_thread_exits():
    task = PeriodicTask("test", sys.exit)
    assert task.is_alive
    task.request_run()
    wait_until(lambda: not task.is_alive)
