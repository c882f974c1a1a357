"""Makes every POST of a form that has `render_csrf_input` idempotent.

A submission is identified by the page's random `form_id`, the URL and the fields. Each of its
transactions first claims that identity, so a duplicate commits nothing, and receives the original's
response. The stored response is encrypted with a key that only the form yields, because a page can
show a secret such as a pairing code.
"""

import base64
import hashlib
import json
import secrets
import time
import zlib
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, cast
from urllib.parse import urlsplit

from cryptography.fernet import Fernet
from fastapi import Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import RedirectResponse
from sqlalchemy import Connection
from starlette.datastructures import FormData

from kiosk.storage.shop import form_submissions
from kiosk.storage.shop.database import DatabaseError, ShopDatabase, transaction_prologue
from kiosk.storage.shop.retry import retry_transient_errors
from kiosk.util.errors import KioskError

FORM_ID_FIELD = "form_id"
SUBMITTED_COOKIE_NAME = "kiosk_submitted"
"""Tells the page after a redirect to ignore the second half of a double tap."""
RESPONSE_TIMEOUT_S = 10
POLL_INTERVAL_S = 0.05
MAX_RESPONSE_BYTES = 8 << 20


@dataclass(slots=True)
class Submission:
    """One POST request. After a transient database error it has several attempts."""

    key: bytes = b""
    """Empty unless the form is verified and has a `form_id`."""
    attempts: list[str] = field(default_factory=list)

    @property
    def digest(self) -> str:
        return hashlib.sha256(self.key).hexdigest()

    async def begin_attempt(self, request: Request, form: FormData) -> None:
        """Derive `key` from the verified `form`."""
        if not form.get(FORM_ID_FIELD):
            return
        parts = [request.url.path, request.url.query]
        for name, value in form.multi_items():
            if not isinstance(value, str):
                parts += [name, hashlib.sha256(await value.read()).hexdigest()]
                await value.seek(0)
            elif name != "csrf":
                parts += [name, value]
        self.key = hashlib.sha256(json.dumps(parts).encode()).digest()
        self.attempts.append(secrets.token_hex(16))

    def claim_key(self, connection: Connection) -> None:
        """Raise KioskError if another attempt has committed this submission."""
        if self.key and not form_submissions.claim_submission(
            connection, self.digest, self.attempts[-1]
        ):
            raise KioskError("that form has already been saved")


async def deduplicate_submission(
    request: Request, call_next: Callable[[Request], Awaitable[Any]]
) -> Response:
    """HTTP middleware. It sets `request.state.submission` for `Submission.begin_attempt`."""
    if request.method != "POST":
        return cast(Response, await call_next(request))
    submission = request.state.submission = Submission()
    context_token = transaction_prologue.set(submission.claim_key)
    try:
        streamed_response = await call_next(request)
    finally:
        transaction_prologue.reset(context_token)
    body = b"".join([chunk async for chunk in streamed_response.body_iterator])
    response = Response(body, streamed_response.status_code, streamed_response.headers)
    if submission.key:
        with suppress(DatabaseError):
            response = await run_in_threadpool(_select_response, request, submission, response)
        if "location" in response.headers:
            response.set_cookie(SUBMITTED_COOKIE_NAME, "1", max_age=5, httponly=True)
    return response


@retry_transient_errors
def _select_response(request: Request, submission: Submission, response: Response) -> Response:
    """Store and return `response`, or return that of the attempt that committed the submission."""
    database: ShopDatabase = request.app.state.context.database
    cipher = Fernet(base64.urlsafe_b64encode(submission.key))
    deadline = time.monotonic() + RESPONSE_TIMEOUT_S
    while True:
        with database.connect() as connection:
            record = form_submissions.find_submission(connection, submission.digest)
        if not record:
            return response
        if record.response:
            return _deserialize_response(cipher.decrypt(record.response))
        if record.attempt in submission.attempts or time.monotonic() > deadline:
            break
        time.sleep(POLL_INTERVAL_S)
    if record.attempt != submission.attempts[-1]:
        # The change was committed and its response lost, so the form's page shows the result.
        page_url = urlsplit(request.headers.get("referer", ""))
        page_path = "/" + page_url.path.lstrip("/\\")
        response = RedirectResponse(f"{page_path}?{page_url.query}".rstrip("?"), 303)
    token = cipher.encrypt(_serialize_response(response))
    if response.status_code < 500 and len(token) <= MAX_RESPONSE_BYTES:
        with database.begin_transaction() as connection:
            form_submissions.save_response(connection, submission.digest, token)
    return response


def _serialize_response(response: Response) -> bytes:
    head = json.dumps([response.status_code, dict(response.headers)])
    return zlib.compress(head.encode() + b"\n" + response.body)


def _deserialize_response(content: bytes) -> Response:
    head, _, body = zlib.decompress(content).partition(b"\n")
    return Response(body, *json.loads(head))
