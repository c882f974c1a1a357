"""ASGI middleware that replays a request after a deadlock or the failure of a database node."""

from collections import deque
from collections.abc import Callable

from starlette.requests import Request
from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from kiosk.storage.shop.errors import TransientError
from kiosk.storage.shop.retry import retry_transient_errors


class ReplayMiddleware:
    """Runs `app` again while it raises TransientError, so every route must be idempotent.

    It keeps only as much of the body as `app` has read, so the routes' size limits bound its
    memory. `render_error` builds the response if the error persists.
    """

    def __init__(
        self, app: ASGIApp, render_error: Callable[[Request, Exception], Response]
    ) -> None:
        self._app = app
        self._render_error = render_error

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        received_messages: list[Message] = []
        has_response_started = False

        async def send_message(message: Message) -> None:
            nonlocal has_response_started
            has_response_started = True
            await send(message)

        @retry_transient_errors
        async def run_app() -> None:
            unread_messages = deque(received_messages)

            async def receive_message() -> Message:
                if unread_messages:
                    return unread_messages.popleft()
                received_messages.append(message := await receive())
                return message

            try:
                await self._app(dict(scope), receive_message, send_message)
            except TransientError as error:
                if has_response_started:
                    raise ConnectionAbortedError(f"response interrupted: {error}") from error
                raise

        try:
            await run_app()
        except TransientError as error:
            await self._render_error(Request(scope), error)(scope, receive, send)


def propagate_error(_: Request, error: Exception) -> Response:
    """An exception handler that leaves `error` to ReplayMiddleware."""
    raise error
