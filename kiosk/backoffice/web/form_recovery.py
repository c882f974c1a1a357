"""Carries a form's input through a sign-in or an error page, in hidden fields."""

import re
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Self
from urllib.parse import parse_qsl

from fastapi import Request, Response
from starlette.datastructures import FormData

MAX_FORM_BYTES = 256 * 1024
FIELD_PREFIX = "resume:"
URL_FIELD = "resume_url"
_LOCAL_URL_PATTERN = re.compile(r"/(?![/\\])[!-~]*")


@dataclass(frozen=True, slots=True)
class PendingForm:
    """A submission that was not processed. Only an explicit button submits it again."""

    url: str
    fields: list[tuple[str, str]]

    @classmethod
    def from_sign_in_form(cls, form: FormData) -> Self | None:
        url = str(form.get(URL_FIELD, ""))
        fields = [
            (name.removeprefix(FIELD_PREFIX), str(value))
            for name, value in form.multi_items()
            if name.startswith(FIELD_PREFIX)
        ]
        return cls(url, fields) if _LOCAL_URL_PATTERN.fullmatch(url) else None


def get_pending_form(request: Request) -> PendingForm | None:
    return getattr(request.state, "pending_form", None)


async def retain_form(
    request: Request, call_next: Callable[[Request], Awaitable[Response]]
) -> Response:
    """HTTP middleware that keeps a small same-origin form for `get_pending_form`."""
    headers, url = request.headers, request.url
    content_length = headers.get("content-length", "")
    if (
        request.method == "POST"
        and not url.path.startswith("/sign-")
        # The CSRF token cannot be verified once its session cookie has expired.
        and headers.get("sec-fetch-site") == "same-origin"
        and headers.get("content-type") == "application/x-www-form-urlencoded"
        and "transfer-encoding" not in headers
        and content_length.isdecimal()
        and int(content_length) <= MAX_FORM_BYTES
    ):
        pairs = parse_qsl((await request.body()).decode("latin-1"), keep_blank_values=True)
        fields = [(name, value) for name, value in pairs if name != "csrf"]
        local_url = f"{url.path}?{url.query}".rstrip("?")
        if _LOCAL_URL_PATTERN.fullmatch(local_url):
            request.state.pending_form = PendingForm(local_url, fields)
    return await call_next(request)
