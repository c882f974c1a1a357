"""Routes of the Review page: flagged sales with their images, and rejected sale records."""

from typing import Annotated

from fastapi import APIRouter, HTTPException, Query, Response
from sqlalchemy import Connection

from kiosk.backoffice.web.context import (
    AuthenticatedContext,
    VerifiedForm,
    build_redirect,
    get_text_fields,
)
from kiosk.domain.examples import Approval
from kiosk.domain.sale_record import ID_PATTERN
from kiosk.storage.shop import examples, reviews

PAGE_SIZE = 24

_APPROVAL_BY_FIELD = {"approve": Approval.APPROVED, "dismiss": Approval.WITHDRAWN, "undo": None}

router = APIRouter()


@router.get("/review")
def show_review_queue(
    context: AuthenticatedContext,
    sale_id: Annotated[str, Query(alias="sale", pattern=f"^$|{ID_PATTERN}")] = "",
    is_stale: Annotated[bool, Query(alias="stale")] = False,
    dismissed_digest: Annotated[str, Query(alias="seen", pattern="^[0-9a-f]{0,64}$")] = "",
) -> Response:
    """`sale_id` is the sale last acted on, which keeps its position even if it is resolved."""
    with context.database.connect() as connection:
        flagged_sales = reviews.list_flagged_sales(connection, PAGE_SIZE)
        if sale_id and all(flagged.sale.id != sale_id for flagged in flagged_sales):
            flagged_sales += reviews.load_flagged_sales(connection, [sale_id])
        rejections = reviews.list_rejections(connection, PAGE_SIZE)
    return context.render_page(
        "review",
        flagged_sales=sorted(flagged_sales, key=lambda flagged: flagged.sale.sold_at, reverse=True),
        rejections=rejections,
        current_sale_id=sale_id,
        is_stale=is_stale,
        dismissed_digest=dismissed_digest,
    )


@router.post("/review")
def resolve_review(context: AuthenticatedContext, form: VerifiedForm) -> Response:
    fields = get_text_fields(form)
    with context.database.begin_transaction() as connection:
        if digest := fields.get("seen") or fields.get("unseen"):
            reviews.set_rejection_dismissed(connection, digest, is_dismissed="seen" in fields)
        for field_name, approval in _APPROVAL_BY_FIELD.items():
            if sale_id := fields.get(field_name):
                version = fields.get(f"version:{sale_id}")
                is_saved = _save_decision(connection, sale_id, approval, version)
                return build_redirect("/review", sale=sale_id, stale=int(not is_saved))
    return build_redirect("/review", seen=fields.get("seen"))


def _save_decision(
    connection: Connection, sale_id: str, approval: Approval | None, version: str | None
) -> bool:
    """Return False, changing nothing, unless the review still has `version`."""
    flagged_sales = reviews.load_flagged_sales(connection, [sale_id]) if sale_id.isascii() else []
    if [flagged.version for flagged in flagged_sales] != [version]:
        return False
    if approval is None:
        return reviews.reopen_review(connection, sale_id)
    return reviews.resolve_review(connection, sale_id, approval)


@router.get("/review/photo")
def get_example_image(
    context: AuthenticatedContext, example_id: Annotated[str, Query(alias="id")]
) -> Response:
    with context.database.connect() as connection:
        jpeg = examples.get_jpeg(connection, example_id) if example_id.isascii() else None
    if not jpeg:
        raise HTTPException(404)
    return Response(jpeg, media_type="image/jpeg")
