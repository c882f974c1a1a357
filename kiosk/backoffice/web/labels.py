"""Routes of the Labels page: shelf labels as a PDF, and the till's base codes."""

from datetime import datetime

from fastapi import APIRouter, Response

from kiosk.app.shop import base_codes
from kiosk.backoffice.web.context import AuthenticatedContext, RequestContext
from kiosk.domain.catalogue import Catalogue
from kiosk.domain.price_row import build_catalogue
from kiosk.labels.shelf_label import build_shelf_label_pdf, select_products
from kiosk.storage.shop.currency import verify_currency
from kiosk.storage.shop.products import list_products
from kiosk.util.errors import KioskError
from kiosk.util.message import Message

router = APIRouter()


@router.get("/labels")
def show_labels_page(context: AuthenticatedContext) -> Response:
    catalogue, layout = _load_catalogue(context), context.settings.label.barcode
    plu_codes = [product.plu for product in catalogue.on_sale]
    return context.render_page(
        "labels",
        categories=sorted({product.category for product in catalogue.on_sale if product.category}),
        layout=layout.value,
        warnings=base_codes.describe_unencodable_plu_codes(plu_codes, layout),
    )


@router.get("/labels/shelf.pdf")
def get_shelf_labels(context: AuthenticatedContext, category: str = "", plu: str = "") -> Response:
    catalogue, products = _load_catalogue(context), []
    for code in plu.replace(",", " ").split():
        if not (product := catalogue.find_by_plu(code)):
            raise KioskError(Message("no product has the PLU {plu}").format(plu=code))
        products.append(product)
    translator = context.app_context.translators[context.settings.screen.language]
    pdf = build_shelf_label_pdf(
        select_products(products or catalogue.on_sale, category), translator
    )
    return _build_download(pdf, "shelf-labels.pdf", "application/pdf")


@router.get("/labels/base-codes.csv")
def get_base_codes(context: AuthenticatedContext) -> Response:
    products = _load_catalogue(context).by_plu.values()
    codes = base_codes.iter_base_codes(products, context.settings.label.barcode)
    return _build_download(base_codes.build_base_code_csv(codes), "base-codes.csv", "text/csv")


def _load_catalogue(context: RequestContext) -> Catalogue:
    shop = context.settings.shop
    with context.database.connect() as connection:
        verify_currency(connection, shop.currency)
        rows = list_products(connection)
    return build_catalogue(datetime.now(shop.zone_info), rows, shop.currency_spec)[0]


def _build_download(content: bytes, file_name: str, media_type: str) -> Response:
    headers = {"Content-Disposition": f'attachment; filename="{file_name}"'}
    return Response(content, headers=headers, media_type=media_type)
