"""Repeats idempotent work after a deadlock or the failure of a database node."""

from collections.abc import Callable
from typing import ParamSpec, TypeVar

from tenacity import retry, retry_if_exception_type, stop_after_delay, wait_random_exponential

from kiosk.storage.shop.errors import TransientError

RETRY_TIMEOUT_S = 25
"""Exceeds the query timeout plus a cluster's time to evict a node, but not a kiosk's timeout."""

_Parameters = ParamSpec("_Parameters")
_Result = TypeVar("_Result")


def retry_transient_errors(
    function: Callable[_Parameters, _Result],
) -> Callable[_Parameters, _Result]:
    """Decorate a function or coroutine function, to repeat it while it raises TransientError.

    It must be idempotent, because a failed call may have committed.
    """
    return retry(
        retry=retry_if_exception_type(TransientError),
        wait=wait_random_exponential(multiplier=0.01, max=1),
        stop=stop_after_delay(RETRY_TIMEOUT_S),
        reraise=True,
    )(function)
