"""Sign-in and sign-out routes, and the rate limit on failed passwords."""

import re
import secrets
import threading
import time
from collections import Counter, deque
from collections.abc import Callable
from datetime import timedelta

from fastapi import APIRouter, Request, Response

from kiosk.backoffice.password import has_password, verify_password
from kiosk.backoffice.web.context import (
    SESSION_COOKIE_NAME,
    AnonymousContext,
    AuthenticatedContext,
    RequestContext,
    VerifiedForm,
    build_redirect,
)
from kiosk.backoffice.web.form_recovery import PendingForm, get_pending_form
from kiosk.storage.shop import credentials
from kiosk.util.message import Message

SESSION_LIFETIME = timedelta(days=14)
SESSION_TOKEN_BYTES = 32
RATE_LIMIT_WINDOW_S = 60
MAX_FAILURES_PER_ADDRESS = 5
MAX_TOTAL_FAILURES = 30

router = APIRouter()


class SignInRateLimiter:
    """Limits failed sign-ins in a sliding window, per client address and in total."""

    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self.lock = threading.Lock()
        """Held while a password is verified, so that concurrent attempts are all counted."""
        self._clock = clock
        self._failures: deque[tuple[float, str]] = deque()

    def is_allowed(self, client_address: str) -> bool:
        while self._failures and self._failures[0][0] < self._clock() - RATE_LIMIT_WINDOW_S:
            self._failures.popleft()
        failure_counts = Counter(address for _, address in self._failures)
        return (
            failure_counts[client_address] < MAX_FAILURES_PER_ADDRESS
            and failure_counts.total() < MAX_TOTAL_FAILURES
        )

    def record_failure(self, client_address: str) -> None:
        self._failures.append((self._clock(), client_address))


def request_sign_in(request: Request, _: Exception) -> Response:
    """Handle AuthenticationRequiredError, keeping the input of a submitted form."""
    if pending_form := get_pending_form(request):
        return _render_sign_in_form(RequestContext(request), 401, pending_form=pending_form)
    return build_redirect("/sign-in")


@router.get("/sign-in")
def show_sign_in_form(context: AnonymousContext) -> Response:
    return _render_sign_in_form(context)


@router.post("/sign-in")
def create_session(context: AnonymousContext, form: VerifiedForm) -> Response:
    rate_limiter: SignInRateLimiter = context.request.app.state.rate_limiter
    client_address = context.request.client.host if context.request.client else ""
    pending_form = PendingForm.from_sign_in_form(form)
    with rate_limiter.lock:
        if not rate_limiter.is_allowed(client_address):
            error_message = Message("Too many wrong passwords. Wait a minute and try again.")
            return _render_sign_in_form(context, 429, error_message, pending_form)
        if not verify_password(context.database, str(form.get("password", ""))):
            rate_limiter.record_failure(client_address)
            return _render_sign_in_form(
                context, 401, Message("That is not the password."), pending_form
            )
    with context.database.begin_transaction() as connection:
        context.session_token = credentials.issue_ticket(
            connection, "session", SESSION_TOKEN_BYTES, SESSION_LIFETIME
        )
    if pending_form:
        page = context.render_page("resume", pending_form=pending_form, message=None)
        return _set_session_cookie(context, page)
    return _set_session_cookie(context, build_redirect("/"))


@router.post("/sign-out")
def delete_session(context: AuthenticatedContext, _: VerifiedForm) -> Response:
    with context.database.begin_transaction() as connection:
        credentials.consume_ticket(connection, "session", context.session_token)
    return build_redirect("/sign-in")


def _render_sign_in_form(
    context: RequestContext,
    status_code: int = 200,
    error_message: Message | None = None,
    pending_form: PendingForm | None = None,
) -> Response:
    # This token is not stored, so it grants no access: it only keys the form's CSRF token.
    if not re.fullmatch("[0-9a-f]{64}", context.session_token):
        context.session_token = secrets.token_hex(SESSION_TOKEN_BYTES)
    response = context.render_page(
        "sign_in",
        status_code,
        has_password=has_password(context.database),
        error_message=error_message,
        pending_form=pending_form,
    )
    return _set_session_cookie(context, response)


def _set_session_cookie(context: RequestContext, response: Response) -> Response:
    response.set_cookie(
        SESSION_COOKIE_NAME,
        context.session_token,
        max_age=int(SESSION_LIFETIME.total_seconds()),
        httponly=True,
        samesite="lax",
        secure=context.request.url.scheme == "https",
    )
    return response
