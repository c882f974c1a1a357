"""A token bucket rate limiter."""

from collections.abc import Callable


class TokenBucket:
    """Not thread-safe. It starts full."""

    def __init__(self, capacity: int, tokens_per_second: float, clock: Callable[[], float]) -> None:
        self._capacity = capacity
        self._tokens_per_second = tokens_per_second
        self._clock = clock
        self._token_count = float(capacity)
        self._refilled_at_s = clock()

    def consume_token(self) -> bool:
        """Remove one token; return False if none was available."""
        now_s = self._clock()
        refill_count = (now_s - self._refilled_at_s) * self._tokens_per_second
        self._token_count = min(self._capacity, self._token_count + refill_count)
        self._refilled_at_s = now_s
        if self._token_count < 1:
            return False
        self._token_count -= 1
        return True
