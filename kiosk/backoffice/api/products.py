"""Reading, creating and changing products."""

from typing import TYPE_CHECKING, Annotated, Any

from fastapi import APIRouter, Path, Query
from pydantic import BaseModel, ConfigDict, Field, create_model

from kiosk.backoffice.api.auth import AnyContext, FullContext
from kiosk.backoffice.api.errors import ApiError, build_validation_error, describe_errors
from kiosk.backoffice.api.fields import DEFAULT_PAGE_SIZE, CurrencyCode, Money, PageSize
from kiosk.backoffice.web.context import AppContext
from kiosk.config.schema import get_currency
from kiosk.domain.catalogue import Unit
from kiosk.domain.money import Currency
from kiosk.domain.price_row import (
    ABSENT_VERSION,
    COLUMNS,
    PLU_PATTERN,
    PriceRow,
    RawRow,
    compute_row_version,
)
from kiosk.domain.row_faults import InvalidRowError, RowFault
from kiosk.storage.shop import price_changes, products
from kiosk.storage.shop.currency import get_stored_currency
from kiosk.storage.shop.price_changes import (
    PriceJumpError,
    PriceValidationError,
    ProductEdit,
    apply_edits,
)

router = APIRouter(tags=["Products"])

_PLU_REGEX = f"^{PLU_PATTERN.pattern}$"
_TEXT_COLUMNS = [column for column in COLUMNS if column not in ("plu", "active")]
_COLUMN_DESCRIPTIONS = {
    "unit": f"One of {', '.join(Unit)}.",
    "unit_price": "The regular price per `unit`.",
    "offer_from": "`YYYY-MM-DD` or `YYYY-MM-DD HH:MM`, in the shop's time zone.",
    "offer_until": "Like `offer_from`. A bare date includes that day.",
    "multi_buy": "Such as `3 for 1.00`.",
    "markdown_day": "The only day on which `markdown_percent` applies.",
    "vat_rate": "In percent. Prices include it.",
}

Plu = Annotated[str, Path(pattern=_PLU_REGEX, examples=["4011"])]


def _create_columns_model(name: str, **field_options: Any) -> type[BaseModel]:
    """Return a model of the `products` table's columns as text, which `PriceRow` validates."""
    fields: dict[str, Any] = {
        column: (str | None, Field(description=_COLUMN_DESCRIPTIONS.get(column), **field_options))
        for column in _TEXT_COLUMNS
    }
    return create_model(name, **fields)


if TYPE_CHECKING:
    _StoredColumns = BaseModel
    _EditedColumns = BaseModel
else:
    _StoredColumns = _create_columns_model("StoredColumns")
    _EditedColumns = _create_columns_model("EditedColumns", default=None, max_length=200)


class ProductBody(_StoredColumns):
    plu: str
    active: bool = Field(description="Whether the merchant has it on sale.")
    current_price: Money | None = Field(
        description="What a kiosk charges per `unit` now, with any offer; null if it is not sold."
    )
    currency: CurrencyCode
    fault: str | None = Field(description="Why kiosks reject the row, after an edit in SQL.")
    version: str = Field(description="Changes whenever any column does.")


class ProductsPage(BaseModel):
    products: list[ProductBody]
    more: bool = Field(description="If true, ask again with the last PLU as `after`.")


class ProductPatch(_EditedColumns):
    """An omitted field is kept, and null clears one."""

    model_config = ConfigDict(
        extra="forbid", strict=True, json_schema_extra={"examples": [{"unit_price": "1.89"}]}
    )

    active: bool = True
    version: str | None = Field(
        default=None,
        min_length=1,
        max_length=64,
        description="The `version` that you read, so that another editor's change is not "
        f"overwritten; or `{ABSENT_VERSION}` to create only.",
    )
    confirm: bool = Field(default=False, description="Accept a change that gave `unconfirmed`.")


@router.get("/products")
def list_products(
    context: AnyContext,
    after: Annotated[str, Query(max_length=16, description="The last PLU that you have.")] = "",
    limit: PageSize = DEFAULT_PAGE_SIZE,
) -> ProductsPage:
    """Products in order of PLU, including those that are off sale."""
    with context.database.connect() as connection:
        rows = products.list_products(connection, after or None, limit + 1)
        currency = get_currency(get_stored_currency(connection) or context.settings.shop.currency)
    bodies = [_build_product_body(context, row, currency) for row in rows[:limit]]
    return ProductsPage(products=bodies, more=len(rows) > limit)


@router.get("/products/{plu}")
def get_product(context: AnyContext, plu: Plu) -> ProductBody:
    """One product, with the price that kiosks charge now."""
    with context.database.connect() as connection:
        row = products.get_product(connection, plu) or products.find_by_plu(connection, plu)
        currency = get_currency(get_stored_currency(connection) or context.settings.shop.currency)
    if not row:
        raise ApiError(404, "not-found", f"no product has the PLU {plu}; see /api/v1/products")
    return _build_product_body(context, row, currency)


@router.patch(
    "/products/{plu}",
    responses=describe_errors(
        {
            409: "`stale`: the product no longer has `version`. `unconfirmed`: the price looks "
            "like a mistake; send `confirm` if it is not. `conflict`: the prices are in another "
            "currency than the back office's."
        }
    ),
)
def save_product(context: FullContext, plu: Plu, patch: ProductPatch) -> ProductBody:
    """Change a product, or create it from at least `name`, `unit` and `unit_price`. The checks
    are those of the Prices page. Needs `full` access.
    """
    row = patch.model_dump(include=set(COLUMNS), exclude_unset=True) | {"plu": plu}
    if "active" in row:
        row["active"] = str(int(patch.active))
    edits = [ProductEdit(row, expected_version=patch.version)]
    currency, now = context.settings.shop.currency_spec, context.formatter.get_now()
    try:
        apply_edits(context.database, edits, currency, {}, patch.confirm, now)
    except PriceValidationError as error:
        raise build_validation_error({cell.column: cell.message for cell in error.errors}) from None
    except PriceJumpError as error:
        message = f"nothing was changed; if this is meant, send `confirm`: {error.warnings[0]}"
        raise ApiError(409, "unconfirmed", message) from None
    return get_product(context, plu)


@router.delete(
    "/products/{plu}",
    status_code=204,
    responses=describe_errors({409: "`stale`: the product no longer has `version`."}),
)
def delete_product(
    context: FullContext, plu: Plu, version: Annotated[str, Query(max_length=64)] = ""
) -> None:
    """Delete a product, if it exists. Its sales and history stay. Needs `full` access."""
    price_changes.delete_product(context.database, plu, version)


def _build_product_body(context: AppContext, row: RawRow, currency: Currency) -> ProductBody:
    values: dict[str, Any] = {**row, "active": row["active"] == "1"}
    values |= {"current_price": None, "fault": None}
    try:
        price_row = PriceRow.parse(row, currency)
    except InvalidRowError as error:
        values["fault"] = str(RowFault(error.faults))
    else:
        product = price_row.to_product(context.formatter.get_now())
        prices = {
            "unit_price": price_row.unit_price,
            "offer_price": price_row.offer_price,
            "current_price": product.unit_price if product.active else None,
        }
        values |= {
            name: price and currency.to_decimal_string(price) for name, price in prices.items()
        }
    return ProductBody(**values, currency=currency.code, version=compute_row_version(row))
