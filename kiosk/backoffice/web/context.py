"""Application and request contexts, and the FastAPI dependencies for sessions and forms."""

import hmac
import secrets
from collections.abc import AsyncIterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any
from urllib.parse import urlencode

from fastapi import Depends, HTTPException, Request
from fastapi.responses import HTMLResponse, RedirectResponse
from jinja2 import Environment, PackageLoader, StrictUndefined
from starlette.datastructures import FormData

from kiosk import __version__
from kiosk.app.configuration import build_formatter, build_translator
from kiosk.backoffice.web.form_recovery import MAX_FORM_BYTES
from kiosk.backoffice.web.localization import (
    TEMPLATE_GLOBALS,
    negotiate_language,
    translate_output,
)
from kiosk.backoffice.web.submissions import SUBMITTED_COOKIE_NAME
from kiosk.config.settings import Settings
from kiosk.domain.language import Language
from kiosk.i18n.formatting import COLUMN_LABELS, format_percent_change, format_unit_suffix
from kiosk.storage.shop import credentials, reviews
from kiosk.storage.shop.database import ShopDatabase
from kiosk.storage.spreadsheets.io import MAX_FILE_BYTES
from kiosk.util.message import Message

SESSION_COOKIE_NAME = "kiosk_office"
MAX_FORM_FIELDS = 10_000
# The preview's form resubmits the file and its changes in base64, so the server stays stateless.
MAX_UPLOAD_BYTES = 2 * MAX_FILE_BYTES * 4 // 3 + MAX_FORM_BYTES
UPLOAD_PATH = "/prices/import"
PICTURE_PATH = "/prices/picture"
MAX_BADGE_COUNT = 99


def build_url(path: str, /, **query: object) -> str:
    """Return `path` with a query string of the truthy values in `query`."""
    parameters = {key: value for key, value in query.items() if value}
    return f"{path}?{urlencode(parameters)}" if parameters else path


def build_redirect(path: str, /, **query: object) -> RedirectResponse:
    return RedirectResponse(build_url(path, **query), 303)


_JINJA_ENVIRONMENT = Environment(
    loader=PackageLoader(__package__),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    finalize=translate_output,
)
_JINJA_ENVIRONMENT.globals |= {
    **TEMPLATE_GLOBALS,
    "build_url": build_url,
    "format_unit_suffix": format_unit_suffix,
    "format_percent_change": format_percent_change,
    "column_labels": COLUMN_LABELS,
    "software_version": __version__,
}


class AppContext:
    """Dependencies shared by all requests. `kiosk_port` is the protocol server's bound port."""

    def __init__(
        self, data_directory: Path, database: ShopDatabase, settings: Settings, kiosk_port: int
    ) -> None:
        self.data_directory = data_directory
        self.database = database
        self.settings = settings
        self.kiosk_port = kiosk_port
        self.formatter = build_formatter(settings)
        # The back office may have no scale, so the limits come from settings, not a calibration.
        limits = settings.scale.limits
        self.translators = {
            language: build_translator(settings, limits, language) for language in Language
        }


class AuthenticationRequiredError(Exception):
    """The request has no valid session. Its handler redirects to `/sign-in`."""


class RequestContext:
    def __init__(self, request: Request) -> None:
        self.request = request
        self.app_context: AppContext = request.app.state.context
        self.database = self.app_context.database
        self.settings = self.app_context.settings
        self.language = negotiate_language(request, self.settings.screen.language)
        self.translator = self.app_context.translators[self.language]
        self.formatter = replace(
            self.app_context.formatter, language=self.language, locale=self.translator.locale
        )
        self.session_token = request.cookies.get(SESSION_COOKIE_NAME, "")
        self.is_authenticated = False

    @property
    def csrf_token(self) -> str:
        """An HMAC keyed by the session cookie, so that another site cannot compute it."""
        return hmac.new(self.session_token.encode(), b"form", "sha256").hexdigest()

    def render_page(
        self, template_name: str, /, status_code: int = 200, **variables: Any
    ) -> HTMLResponse:
        """Render `<template_name>.html` with `variables` and those that `base.html` requires."""
        review_count = 0
        if self.is_authenticated:
            with self.database.connect() as connection:
                review_count = reviews.count_pending(connection, MAX_BADGE_COUNT + 1)
        has_submitted_cookie = SUBMITTED_COOKIE_NAME in self.request.cookies
        html = _JINJA_ENVIRONMENT.get_template(f"{template_name}.html").render(
            shop_name=self.settings.shop.name or Message("Back office"),
            language=self.language,
            request_path=self.request.url.path,
            is_authenticated=self.is_authenticated,
            review_badge=f"{MAX_BADGE_COUNT}+" if review_count > MAX_BADGE_COUNT else review_count,
            csrf_token=self.csrf_token,
            form_id=secrets.token_hex(16),
            follows_submission=has_submitted_cookie or self.request.method == "POST",
            formatter=self.formatter,
            translator=self.translator,
            **variables,
        )
        response = HTMLResponse(html, status_code)
        if has_submitted_cookie and self.request.method == "GET":
            response.delete_cookie(SUBMITTED_COOKIE_NAME)
        return response


def _require_session(request: Request) -> RequestContext:
    context = RequestContext(request)
    with context.database.connect() as connection:
        if not credentials.is_ticket_valid(connection, "session", context.session_token):
            raise AuthenticationRequiredError
    context.is_authenticated = True
    return context


AnonymousContext = Annotated[RequestContext, Depends(RequestContext)]
AuthenticatedContext = Annotated[RequestContext, Depends(_require_session)]


async def _parse_form(request: Request) -> AsyncIterator[FormData]:
    """Yield the form. Raises HTTP 413 if the body is too large, or 403 if the CSRF check fails."""
    max_bytes = (
        MAX_UPLOAD_BYTES if request.url.path in (UPLOAD_PATH, PICTURE_PATH) else MAX_FORM_BYTES
    )
    content_length = request.headers.get("content-length", "")
    if (
        not content_length.isdigit()
        or int(content_length) > max_bytes
        or "transfer-encoding" in request.headers
    ):
        message = Message("That is too large. A file may be {megabytes} MB.")
        raise HTTPException(413, message.format(megabytes=MAX_FILE_BYTES >> 20))
    context = RequestContext(request)
    async with request.form(
        max_files=1, max_fields=MAX_FORM_FIELDS, max_part_size=max_bytes
    ) as form:
        # A server on another port of this host can set the cookie, so check Sec-Fetch-Site too.
        is_same_origin = request.headers.get("sec-fetch-site", "same-origin") == "same-origin"
        submitted_token = str(form.get("csrf", "")).encode()
        is_token_valid = hmac.compare_digest(submitted_token, context.csrf_token.encode())
        if not (is_same_origin and context.session_token and is_token_valid):
            message = Message("That form is out of date. Go back, reload it and try again.")
            raise HTTPException(403, message.format())
        await request.state.submission.begin_attempt(request, form)
        yield form


VerifiedForm = Annotated[FormData, Depends(_parse_form)]
"""Declare it after `AuthenticatedContext`, so that an unauthenticated upload is never read."""


def get_text_fields(form: FormData) -> Mapping[str, str]:
    return {name: value for name, value in form.items() if isinstance(value, str)}
