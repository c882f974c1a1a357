"""Bearer authentication, access levels and the rate limit."""

import threading
import time
from collections import defaultdict
from collections.abc import Callable
from typing import Annotated, Any

from fastapi import Depends, Request
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer

from kiosk.backoffice.api.errors import ApiError
from kiosk.backoffice.web.context import AppContext
from kiosk.domain.api_access import ApiAccess
from kiosk.storage.shop.api_tokens import authenticate_token
from kiosk.util.token_bucket import TokenBucket

REQUESTS_PER_SECOND = 20
BURST_SIZE = 200

_BEARER_SCHEME = HTTPBearer(
    scheme_name="token",
    description="Create one with `kiosk token create`, or under Kiosks → API tokens.",
    auto_error=False,
)


class RateLimiter:
    """A thread-safe token bucket for each API token."""

    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self._lock = threading.Lock()
        self._buckets: dict[str, TokenBucket] = defaultdict(
            lambda: TokenBucket(BURST_SIZE, REQUESTS_PER_SECOND, clock)
        )

    def is_allowed(self, token_id: str) -> bool:
        with self._lock:
            return self._buckets[token_id].consume_token()


def require_access(*allowed_levels: ApiAccess) -> Any:
    """Return a dependency that yields the AppContext to a token with one of `allowed_levels`."""

    def authorize_request(
        request: Request,
        credentials: Annotated[HTTPAuthorizationCredentials | None, Depends(_BEARER_SCHEME)],
    ) -> AppContext:
        context: AppContext = request.app.state.context
        token = credentials and authenticate_token(
            context.database, credentials.credentials, context.formatter.get_now()
        )
        if not token:
            message = "the token is missing, unknown or revoked; send `Authorization: Bearer TOKEN`"
            raise ApiError(401, "bad-token", message, headers={"WWW-Authenticate": "Bearer"})
        if not request.app.state.rate_limiter.is_allowed(token.id):
            message = f"send at most {REQUESTS_PER_SECOND} requests per second with one token"
            raise ApiError(429, "too-fast", message, headers={"Retry-After": "1"})
        if token.access not in allowed_levels:
            message = (
                f"this token has {token.access} access; use one with "
                f"{' or '.join(allowed_levels)} access"
            )
            raise ApiError(403, "forbidden", message)
        return context

    return Depends(authorize_request)


AnyContext = Annotated[AppContext, require_access(*ApiAccess)]
SalesContext = Annotated[AppContext, require_access(ApiAccess.READ, ApiAccess.FULL)]
TillContext = Annotated[AppContext, require_access(ApiAccess.TILL, ApiAccess.FULL)]
FullContext = Annotated[AppContext, require_access(ApiAccess.FULL)]
