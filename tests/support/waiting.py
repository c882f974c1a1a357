"""Polling for conditions that another thread or process makes true."""

import time


def wait_until(predicate, timeout_s=60.0, interval_s=0.005):
    """Return the first truthy result of `predicate`; fail the test after `timeout_s`."""
    deadline = time.monotonic() + timeout_s
    while not (result := predicate()):
        assert time.monotonic() < deadline, f"predicate still false after timeout_s={timeout_s}"
        time.sleep(interval_s)
    return result
