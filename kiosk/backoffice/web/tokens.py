"""Routes of the API tokens page."""

from fastapi import APIRouter, HTTPException, Response

from kiosk.backoffice.web.context import (
    AuthenticatedContext,
    RequestContext,
    VerifiedForm,
    build_redirect,
)
from kiosk.domain.api_access import ApiAccess
from kiosk.storage.shop import api_tokens

router = APIRouter()


@router.get("/kiosks/tokens")
def show_tokens(context: AuthenticatedContext) -> Response:
    return _render_tokens_page(context)


@router.post("/kiosks/tokens")
def create_token(context: AuthenticatedContext, form: VerifiedForm) -> Response:
    name, access = str(form.get("name", "")), str(form.get("access", ""))
    if access not in tuple(ApiAccess):
        raise HTTPException(400)
    new_token = api_tokens.create_token(
        context.database, name, ApiAccess(access), context.formatter.get_now()
    )
    return _render_tokens_page(context, new_token)


@router.post("/kiosks/tokens/revoke")
def revoke_token(context: AuthenticatedContext, form: VerifiedForm) -> Response:
    api_tokens.revoke_token(context.database, str(form.get("token", "")))
    return build_redirect("/kiosks/tokens")


def _render_tokens_page(
    context: RequestContext, new_token: tuple[api_tokens.ApiToken, str] | None = None
) -> Response:
    with context.database.connect() as connection:
        tokens = api_tokens.list_tokens(connection)
    return context.render_page(
        "tokens",
        tokens=tokens,
        new_token=new_token,
        max_name_length=api_tokens.MAX_NAME_LENGTH,
    )
