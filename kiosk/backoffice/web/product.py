"""Routes of the product form: add, edit and delete one product."""

from fastapi import APIRouter, HTTPException, Response

from kiosk.app.shop.price_history import describe_revisions
from kiosk.backoffice.web.context import (
    AuthenticatedContext,
    RequestContext,
    VerifiedForm,
    build_redirect,
    get_text_fields,
)
from kiosk.backoffice.web.product_fields import (
    FIELDS,
    Draft,
    ProductView,
    build_views,
    parse_drafts,
    parse_new_draft,
)
from kiosk.backoffice.web.product_saving import (
    SaveFailure,
    describe_conflict,
    list_known_kinds,
    save_drafts,
)
from kiosk.i18n import customer
from kiosk.storage.shop import pictures, products
from kiosk.storage.shop.currency import verify_currency
from kiosk.storage.shop.price_changes import StaleProductError, delete_product

MAX_HISTORY_ENTRIES = 30

router = APIRouter()


@router.get("/prices/product")
def show_product(context: AuthenticatedContext, plu: str = "") -> Response:
    return _render_product_page(context, Draft(plu, None, {}, {}), SaveFailure())


@router.post("/prices/product")
def save_product(context: AuthenticatedContext, form: VerifiedForm, plu: str = "") -> Response:
    """Update or delete the product `plu`, or create a product if `plu` is empty."""
    form_values = get_text_fields(form)
    draft = parse_drafts(form_values).get(plu) if plu else parse_new_draft(form_values)
    if not draft:
        raise HTTPException(404)
    if plu and "delete" in form_values:
        try:
            delete_product(context.database, plu, draft.version)
            return build_redirect("/prices", deleted=plu)
        except StaleProductError:
            failure = SaveFailure(conflicts={plu: describe_conflict(context, draft)})
            return _render_product_page(context, draft, failure)
    result = save_drafts(context, {plu: draft}, form_values.get("sure", ""))
    if not isinstance(result, SaveFailure):
        saved_plu = result.price_rows[0].plu
        query = "" if saved_plu == plu else saved_plu
        return build_redirect("/prices", saved=str(len(result.changes)), q=query)
    with context.database.connect() as connection:
        if plu and not products.get_product(connection, plu):
            # It was deleted meanwhile, so the input is offered as a new product.
            draft, result = parse_new_draft(form_values, plu), SaveFailure(conflicts={"": ""})
    return _render_product_page(context, draft, result)


def _render_product_page(context: RequestContext, draft: Draft, failure: SaveFailure) -> Response:
    with context.database.connect() as connection:
        verify_currency(connection, context.settings.shop.currency)
        row = products.get_product(connection, draft.plu)
        revisions = products.list_price_history(connection, draft.plu, MAX_HISTORY_ENTRIES + 1)
        categories = products.list_categories(connection)
        picture_digests = pictures.list_picture_digests(connection, draft.plu)
    if row:
        (view,) = build_views(context, [row], failure.rebase_drafts({draft.plu: draft}))
    elif draft.plu:
        raise HTTPException(404)
    else:
        defaults = {"unit": context.settings.scale.units, "active": "1"}
        view = ProductView("", dict.fromkeys(FIELDS, "") | defaults, changes=draft.changes)
    return context.render_page(
        "product",
        failure.status_code,
        view=view,
        failure=failure,
        unit_labels=customer.PER_UNIT,
        kinds=sorted(list_known_kinds(context)),
        categories=categories,
        picture_digest=picture_digests.get(draft.plu),
        history=list(describe_revisions(context.formatter, revisions))[:MAX_HISTORY_ENTRIES],
    )
