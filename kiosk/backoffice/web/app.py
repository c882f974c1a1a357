"""The FastAPI application: routers, security headers and exception handlers."""

from collections.abc import Awaitable, Callable
from pathlib import Path

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.staticfiles import StaticFiles
from starlette.exceptions import HTTPException

from kiosk.backoffice.api.app import API_PATH, build_api
from kiosk.backoffice.api.errors import render_error
from kiosk.backoffice.web import (
    auth,
    kiosks,
    labels,
    localization,
    orders,
    picture,
    price_import,
    prices,
    product,
    review,
    sales,
    tokens,
)
from kiosk.backoffice.web.context import (
    AppContext,
    AuthenticationRequiredError,
    RequestContext,
)
from kiosk.backoffice.web.form_recovery import get_pending_form, retain_form
from kiosk.backoffice.web.replay import ReplayMiddleware, propagate_error
from kiosk.backoffice.web.submissions import deduplicate_submission
from kiosk.storage.shop.errors import DatabaseError, TransientError
from kiosk.util.errors import KioskError
from kiosk.util.message import Message

_SECURITY_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; style-src 'self'; img-src 'self'; "
    "script-src 'self'; "
    "form-action 'self'; frame-ancestors 'none'; base-uri 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
}


def build_app(app_context: AppContext) -> FastAPI:
    app = FastAPI(openapi_url=None)
    app.state.context = app_context
    app.state.rate_limiter = auth.SignInRateLimiter()
    for module in (
        auth,
        sales,
        orders,
        picture,
        price_import,
        prices,
        product,
        review,
        labels,
        kiosks,
        tokens,
        localization,
    ):
        app.include_router(module.router)
    app.mount(API_PATH, build_api(app_context))
    app.mount("/static", StaticFiles(directory=Path(__file__).with_name("static")))
    app.add_middleware(ReplayMiddleware, render_error=_handle_error)
    app.add_exception_handler(TransientError, propagate_error)
    for middleware in (deduplicate_submission, retain_form, _add_headers):
        app.middleware("http")(middleware)
    app.add_exception_handler(AuthenticationRequiredError, auth.request_sign_in)
    for error_type in (KioskError, HTTPException, RequestValidationError):
        app.add_exception_handler(error_type, _handle_error)
    return app


async def _add_headers(
    request: Request, call_next: Callable[[Request], Awaitable[Response]]
) -> Response:
    response = await call_next(request)
    for name, value in _SECURITY_HEADERS.items():
        response.headers.setdefault(name, value)
    is_static_file = request.url.path.startswith(("/static/", f"{API_PATH}/static/"))
    response.headers["Cache-Control"] = "max-age=3600" if is_static_file else "no-store"
    return response


def _handle_error(request: Request, error: Exception) -> Response:
    context = RequestContext(request)
    message: str
    # A path that contains a line feed matches no mount, so the API does not see it.
    if request.url.path.startswith(f"{API_PATH}/"):
        return render_error(request, error)
    match error:
        case HTTPException(status_code=404):
            status_code, message = 404, Message("There is no such page.").format()
        case HTTPException():
            status_code, message = error.status_code, error.detail
        case DatabaseError():
            # str(error) contains host and account names, and the client may be unauthenticated.
            status_code = 503
            message = Message(
                "The shop's database is not answering. The kiosks keep selling, and will send "
                "their sales when it is back. On the server, `kiosk doctor` says what is wrong."
            ).format()
        case KioskError():
            status_code, message = 400, context.translator.format_sentence(str(error))
        case _:
            status_code = 400
            message = Message("Part of that address or form is not valid.").format()
    if status_code in (403, 503) and (pending_form := get_pending_form(request)):
        return context.render_page(
            "resume",
            status_code,
            pending_form=pending_form,
            message=message if status_code == 503 else None,
        )
    return context.render_page("error", status_code, message=message)
