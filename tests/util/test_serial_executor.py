import pytest

from kiosk.util.serial_executor import SerialExecutor


@pytest.mark.parametrize("error", [ValueError("job error"), SystemExit("job error")])
def test_executor_logs_exception_and_runs_later_jobs_in_order(error, caplog):
    def raise_error():
        raise error

    executor, results = SerialExecutor("test"), []
    executor.submit(results.append, 1)
    executor.submit(raise_error)
    executor.submit(results.append, 2)
    executor.close(drain=True)

    assert results == [1, 2]
    assert "job error" in caplog.text


def test_executor_discards_jobs_after_close():
    executor, results = SerialExecutor("test"), []
    assert executor.is_alive
    executor.close()
    executor.submit(results.append, 1)
    assert (executor.is_alive, results) == (False, [])
