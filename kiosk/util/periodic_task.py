"""A job that runs on a background thread, on request and at intervals."""

import logging
import threading
from collections.abc import Callable

from kiosk.util.errors import KioskError

logger = logging.getLogger(__name__)


class PeriodicTask:
    """Runs `job` after each `request_run` and, after `start`, at a fixed interval.

    An exception in `job` is logged and stored in `error_message`. A started task then retries
    with exponential backoff, from `initial_retry_s` up to the interval.
    """

    def __init__(self, name: str, job: Callable[[], None], initial_retry_s: float = 0.25) -> None:
        self.error_message: str | None = None
        """The error of the last run, or None if it succeeded."""
        self._name = name
        self._job = job
        self._initial_retry_s = initial_retry_s
        self._condition = threading.Condition()
        self._request_count = self._completed_request_count = 0
        self._interval_s: float | None = None
        self._thread: threading.Thread | None = None

    @property
    def is_alive(self) -> bool:
        """False only if the thread has exited without a call to `stop`."""
        with self._condition:
            return self._thread is None or self._thread.is_alive()

    def start(self, interval_s: float) -> None:
        """Run the job now, and again `interval_s` after each run."""
        self._interval_s = interval_s
        self.request_run()

    def request_run(self) -> None:
        """Schedule a run and return immediately. Pending requests are coalesced."""
        with self._condition:
            self._request_count += 1
            if not self._thread:
                # A daemon thread, so that a job blocked on a server cannot prevent process exit.
                self._thread = threading.Thread(target=self._run_loop, name=self._name, daemon=True)
                self._thread.start()
            self._condition.notify_all()

    def wait_for_run(self, timeout_s: float) -> bool:
        """Return whether a run that began after the last request succeeds within `timeout_s`."""
        with self._condition:
            request_count = self._request_count
            is_complete = self._condition.wait_for(
                lambda: self._completed_request_count >= request_count, timeout_s
            )
            if not is_complete and not self.error_message:
                self.error_message = f"the shop's {self._name} did not answer in {timeout_s:g} s"
            return is_complete and not self.error_message

    def stop(self, timeout_s: float) -> None:
        """Stop the thread, waiting up to `timeout_s` for it unless the last run failed."""
        with self._condition:
            thread, self._thread, self._interval_s = self._thread, None, None
            self._condition.notify_all()
        if thread and not self.error_message:
            thread.join(timeout_s)

    def _run_loop(self) -> None:
        thread = threading.current_thread()
        retry_s = self._initial_retry_s

        def should_wake() -> bool:
            return self._thread is not thread or self._request_count > self._completed_request_count

        while True:
            with self._condition:
                delay_s = self._interval_s
                if delay_s and self.error_message:
                    delay_s, retry_s = min(delay_s, retry_s), min(delay_s, retry_s * 2)
                else:
                    retry_s = self._initial_retry_s
                self._condition.wait_for(should_wake, delay_s)
                if self._thread is not thread:
                    return
                request_count = self._request_count
            error_message = self._run_job()
            with self._condition:
                self._completed_request_count = max(self._completed_request_count, request_count)
                self.error_message = error_message
                self._condition.notify_all()

    def _run_job(self) -> str | None:
        """Return the job's error message, or None. A repeated error is logged only once."""
        try:
            self._job()
        except (KioskError, OSError) as error:
            if str(error) != self.error_message:
                logger.info("%s: %s", self._name, error)
            return str(error)
        except Exception as error:
            # The thread must survive a bug in the job, or synchronisation would stop silently.
            if repr(error) != self.error_message:
                logger.exception("task %r failed", self._name)
            return repr(error)
        return None
