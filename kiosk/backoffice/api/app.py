"""The API's FastAPI application, which is mounted at API_PATH, and its reference page."""

from pathlib import Path

from fastapi import FastAPI
from fastapi.exceptions import RequestValidationError
from fastapi.responses import FileResponse
from fastapi.staticfiles import StaticFiles
from starlette.exceptions import HTTPException
from starlette.middleware.body_limit import RequestBodyLimitMiddleware

from kiosk.backoffice.api import orders, products, sales
from kiosk.backoffice.api.auth import BURST_SIZE, REQUESTS_PER_SECOND, RateLimiter
from kiosk.backoffice.api.errors import ApiError, describe_errors, render_error
from kiosk.backoffice.api.fields import MAX_PAGE_SIZE
from kiosk.backoffice.web.context import AppContext
from kiosk.backoffice.web.replay import ReplayMiddleware, propagate_error
from kiosk.storage.shop.errors import TransientError
from kiosk.util.errors import KioskError

API_PATH = "/api"
MAX_BODY_BYTES = 16 * 1024

_STATIC_DIRECTORY = Path(__file__).with_name("static")
_DOCS_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; "
    "connect-src 'self'; frame-ancestors 'none'; base-uri 'none'"
)
_DESCRIPTION = f"""\
Products, orders and sales, for tills and scripts. Every request is safe to repeat.

Money is a decimal string in major units, such as "1.79". Ignore fields that you do not know.

| Limit | |
| --- | --- |
| Requests | {REQUESTS_PER_SECOND} a second for each token, after a burst of {BURST_SIZE} |
| Request body | {MAX_BODY_BYTES // 1024} KiB |
| Page | {MAX_PAGE_SIZE} items |
"""
_COMMON_RESPONSES = describe_errors(
    {
        400: "`bad-request`: the body cannot be parsed.",
        401: "`bad-token`: the token is missing, unknown or revoked.",
        403: "`forbidden`: the token's access level does not allow this.",
        404: "`not-found`: no such product, order or path.",
        422: "`invalid`: see `fields`.",
        429: "`too-fast`: wait for `Retry-After` seconds.",
        503: "`unavailable`: the shop database did not answer. Repeat the request.",
    }
) | {413: {"description": "The body is too large.", "content": {"text/plain": {}}}}


def build_api(app_context: AppContext) -> FastAPI:
    api = FastAPI(
        title="Produce kiosk API",
        version="1",
        description=_DESCRIPTION,
        servers=[{"url": API_PATH}],
        openapi_url=None,
        redirect_slashes=False,
        generate_unique_id_function=lambda route: route.name,
    )
    api.state.context = app_context
    api.state.rate_limiter = RateLimiter()
    for module in (orders, products, sales):
        api.include_router(module.router, prefix="/v1", responses=_COMMON_RESPONSES)
    api.add_api_route("/openapi.json", lambda: api.openapi(), include_in_schema=False)
    api.add_api_route("/docs", _show_docs, include_in_schema=False)
    api.mount(
        "/static",
        StaticFiles(directory=_STATIC_DIRECTORY, packages=[("fastapi_offline", "static")]),
    )
    api.add_middleware(ReplayMiddleware, render_error=render_error)
    api.add_middleware(RequestBodyLimitMiddleware, max_body_size=MAX_BODY_BYTES)
    api.add_exception_handler(TransientError, propagate_error)
    for error_type in (ApiError, KioskError, HTTPException, RequestValidationError):
        api.add_exception_handler(error_type, render_error)
    return api


def _show_docs() -> FileResponse:
    headers = {"Content-Security-Policy": _DOCS_POLICY}
    return FileResponse(_STATIC_DIRECTORY / "docs.html", headers=headers)
