"""Routes of the price list and its export."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Query, Response

from kiosk.app.shop.kind_report import build_kind_warnings
from kiosk.backoffice.web.context import (
    AuthenticatedContext,
    RequestContext,
    VerifiedForm,
    build_redirect,
    get_text_fields,
)
from kiosk.backoffice.web.product_fields import Draft, build_views, parse_drafts
from kiosk.backoffice.web.product_saving import SaveFailure, save_drafts
from kiosk.backoffice.web.product_search import search_rows
from kiosk.storage.shop import products
from kiosk.storage.shop.currency import verify_currency
from kiosk.storage.spreadsheets.price_list import export_price_list

PAGE_SIZE = 60
MAX_QUERY_LENGTH = 100

SearchQuery = Annotated[str, Query(alias="q")]
PageIndex = Annotated[int, Query(alias="page", ge=0, le=10**6)]

_CLEARED_FIELDS_BY_BUTTON = {
    "end_offer": ("offer_price", "offer_from", "offer_until"),
    "end_markdown": ("markdown_percent",),
}

router = APIRouter()


@router.get("/prices")
def show_price_list(
    context: AuthenticatedContext,
    query: SearchQuery = "",
    page_index: PageIndex = 0,
    saved_count: Annotated[int | None, Query(alias="saved")] = None,
    deleted_plu: Annotated[str, Query(alias="deleted", max_length=16)] = "",
) -> Response:
    kind_warnings = []
    if saved_count is not None:
        kind_warnings = build_kind_warnings(context.database, context.app_context.data_directory)
    return _render_list_page(
        *(context, query, page_index, {}, SaveFailure()),
        saved_count=saved_count,
        deleted_plu=deleted_plu,
        kind_warnings=kind_warnings,
    )


@router.post("/prices")
def submit_price_list(
    context: AuthenticatedContext,
    form: VerifiedForm,
    query: SearchQuery = "",
    page_index: PageIndex = 0,
) -> Response:
    """Save the changes, or carry them unsaved to another page or search result."""
    form_values = get_text_fields(form)
    all_drafts = parse_drafts(form_values)
    drafts = {plu: draft for plu, draft in all_drafts.items() if draft.changes}
    if destination := _find_destination(form_values, query, page_index):
        if drafts:
            return _render_list_page(context, *destination, drafts, SaveFailure())
        return build_redirect("/prices", q=destination[0], page=destination[1])

    drafts_to_save = dict(drafts)
    for button_name, fields in _CLEARED_FIELDS_BY_BUTTON.items():
        if draft := all_drafts.get(form_values.get(button_name, "")):
            changes = {**draft.changes, **dict.fromkeys(fields, "")}
            drafts_to_save[draft.plu] = replace(draft, changes=changes)
    result = save_drafts(context, drafts_to_save, form_values.get("sure", ""))
    if isinstance(result, SaveFailure):
        return _render_list_page(context, query, page_index, drafts, result)
    return build_redirect("/prices", q=query, page=page_index, saved=str(len(result.changes)))


@router.get("/prices.{extension}")
def download_price_list(
    context: AuthenticatedContext, extension: Literal["csv", "xlsx"]
) -> Response:
    with context.database.connect() as connection:
        verify_currency(connection, context.settings.shop.currency)
        rows = products.list_products(connection)
    return Response(
        export_price_list(rows, context.formatter.currency, as_workbook=extension == "xlsx"),
        media_type="text/csv" if extension == "csv" else "application/octet-stream",
        headers={"Content-Disposition": f'attachment; filename="prices.{extension}"'},
    )


def _find_destination(
    form_values: Mapping[str, str], query: str, page_index: int
) -> tuple[str, int] | None:
    """Return the query and page index that the pressed button shows, or None if it saves."""
    typed_query = form_values.get("q", query)
    action = form_values.get("action", "")
    if action == "enter" and typed_query != query:
        action = "find"
    return {
        "find": (typed_query, 0),
        "all": ("", 0),
        "next": (query, page_index + 1),
        "previous": (query, max(page_index - 1, 0)),
    }.get(action)


def _render_list_page(
    context: RequestContext,
    query: str,
    page_index: int,
    drafts: Mapping[str, Draft],
    failure: SaveFailure,
    **notices: Any,
) -> Response:
    """Render a page of products, preceded by any others that have `drafts`."""
    with context.database.connect() as connection:
        verify_currency(connection, context.settings.shop.currency)
        rows = search_rows(
            context,
            connection,
            query.strip()[:MAX_QUERY_LENGTH],
            page_index * PAGE_SIZE,
            PAGE_SIZE + 1,
        )
        page_plu_codes = {row["plu"] for row in rows[:PAGE_SIZE]}
        carried_rows = {
            plu: products.get_product(connection, plu)
            for plu in drafts
            if plu not in page_plu_codes
        }
    visible_rows = [*filter(None, carried_rows.values()), *rows[:PAGE_SIZE]]
    return context.render_page(
        "prices",
        failure.status_code,
        query=query,
        page_index=page_index,
        has_matches=bool(rows),
        has_next_page=len(rows) > PAGE_SIZE,
        views=build_views(context, visible_rows, failure.rebase_drafts(drafts)),
        deleted_drafts=[drafts[plu] for plu, row in carried_rows.items() if not row],
        failure=failure,
        **{"saved_count": None, "deleted_plu": "", "kind_warnings": [], **notices},
    )
