"""The API's error response, and the mapping of exceptions to it."""

import logging
from collections.abc import Mapping
from http import HTTPStatus
from typing import Any

from fastapi import Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from pydantic import BaseModel, Field
from starlette.exceptions import HTTPException
from starlette.routing import compile_path

from kiosk.storage.shop.errors import DatabaseError
from kiosk.storage.shop.price_changes import StaleProductError

DATABASE_RETRY_AFTER_S = 5
MAX_REPORTED_FIELDS = 50

logger = logging.getLogger(__name__)


class ErrorBody(BaseModel):
    code: str = Field(description="Stable, for programs.")
    message: str = Field(description="The cause and what to do, in English.")
    fields: dict[str, str] = Field(description="What is wrong with each invalid field.")


class ApiError(Exception):
    def __init__(
        self,
        status_code: int,
        code: str,
        message: str,
        fields: Mapping[str, str] | None = None,
        headers: Mapping[str, str] | None = None,
    ) -> None:
        super().__init__(message)
        self.status_code = status_code
        self.body = ErrorBody(
            code=code,
            message=_escape_surrogates(message),
            fields={
                _escape_surrogates(name): _escape_surrogates(text)
                for name, text in list((fields or {}).items())[:MAX_REPORTED_FIELDS]
            },
        )
        self.headers = headers


def build_validation_error(fields: Mapping[str, str]) -> ApiError:
    return ApiError(422, "invalid", "nothing was changed; correct `fields` and try again", fields)


def describe_errors(descriptions: Mapping[int, str]) -> dict[int | str, dict[str, Any]]:
    """Return a route's `responses` argument for error descriptions by status code."""
    return {
        status_code: {"model": ErrorBody, "description": description}
        for status_code, description in descriptions.items()
    }


def render_error(request: Request, error: Exception) -> JSONResponse:
    api_error = _convert_error(error)
    # Starlette lists only the methods of the first route that matches the path.
    if api_error.status_code == HTTPStatus.METHOD_NOT_ALLOWED and (
        methods := _list_methods(request)
    ):
        api_error.headers = {"Allow": ", ".join(methods)}
    return JSONResponse(api_error.body.model_dump(), api_error.status_code, api_error.headers)


def _list_methods(request: Request) -> list[str]:
    """Return the documented methods of the request's path."""
    path = request.url.path.removeprefix(request.scope["root_path"])
    return sorted(
        method.upper()
        for template, operations in request.app.openapi()["paths"].items()
        if compile_path(template)[0].match(path)
        for method in operations
    )


def _convert_error(error: Exception) -> ApiError:
    match error:
        case ApiError():
            return error
        case HTTPException():
            code = HTTPStatus(error.status_code).name.lower().replace("_", "-")
            message = f"{error.detail}; see /api/docs"
            return ApiError(error.status_code, code, message, headers=error.headers)
        case RequestValidationError():
            return build_validation_error(
                {_format_location(details): details["msg"] for details in error.errors()}
            )
        case StaleProductError():
            return ApiError(409, "stale", str(error))
        case DatabaseError():
            # str(error) contains host and account names, and the client may be unauthenticated.
            logger.warning("%s", error)
            headers = {"Retry-After": str(DATABASE_RETRY_AFTER_S)}
            message = "the shop database is unavailable; repeat the request later"
            return ApiError(503, "unavailable", message, headers=headers)
    return ApiError(409, "conflict", str(error))


def _format_location(details: Mapping[str, Any]) -> str:
    source, *path = details["loc"]
    return str(path[0] if path and isinstance(path[0], str) else source)


def _escape_surrogates(text: str) -> str:
    """JSON can encode a lone surrogate, which an error may quote, but UTF-8 cannot."""
    return text.encode(errors="backslashreplace").decode()
