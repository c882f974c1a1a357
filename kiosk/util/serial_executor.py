"""A single-threaded job queue."""

import logging
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import ParamSpec

P = ParamSpec("P")

logger = logging.getLogger(__name__)


class SerialExecutor:
    """Runs jobs in submission order on one thread. A job's exception is logged, not propagated."""

    def __init__(self, name: str) -> None:
        self._name = name
        self._pool = ThreadPoolExecutor(max_workers=1, thread_name_prefix=name)
        self._is_closed = False

    @property
    def is_alive(self) -> bool:
        """Whether submitted jobs will run. No job can end the thread, so only `close` clears it."""
        return not self._is_closed

    def submit(self, job: Callable[P, object], *args: P.args, **kwargs: P.kwargs) -> None:
        """Queue `job` and return immediately. After `close`, the job is discarded."""

        def run_job() -> None:
            try:
                job(*args, **kwargs)
            except BaseException:
                logger.exception("executor %r: job %r failed", self._name, job)

        with suppress(RuntimeError):
            self._pool.submit(run_job)

    def close(self, drain: bool = False) -> None:
        """Wait for the running job. Queued jobs run first if `drain`, and are cancelled if not."""
        self._is_closed = True
        self._pool.shutdown(cancel_futures=not drain)
