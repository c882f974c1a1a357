"""The preview of a price import: its description, and saving exactly the changes in it."""

from collections.abc import Mapping
from datetime import datetime
from typing import Annotated, NamedTuple, Self

from pydantic import BaseModel, StringConstraints

from kiosk.app.shop.price_history import describe_change, format_stored_value
from kiosk.config.schema import ShopSettings
from kiosk.domain.price_row import COLUMNS, RawRow, compute_row_version
from kiosk.i18n.formatting import COLUMN_LABELS, ReportFormatter
from kiosk.storage.shop.database import ShopDatabase
from kiosk.storage.shop.price_changes import (
    ProductChange,
    ProductEdit,
    StaleProductError,
    apply_edits,
)
from kiosk.storage.shop.products import list_products

# Each of these changes the meaning of the others, so they are compared as one value.
_PRICING_COLUMNS = {"unit", "unit_price", "offer_price", "offer_from", "offer_until", "multi_buy"}
_DEFAULT_VALUES = {"tare_g": "0", "active": "1"}

_Text = Annotated[str, StringConstraints(max_length=200)]


class FieldChange(NamedTuple):
    column: str
    label: str
    old_text: str | None
    """None for a new product."""
    new_text: str


def list_field_changes(
    formatter: ReportFormatter, change: ProductChange, headings_by_column: Mapping[str, str]
) -> list[FieldChange]:
    """Return each changed field, labelled with the file's heading if it has one.

    For a new product, return each field but its PLU, its name and the defaults it was not given.
    """
    old_row, new_row = change.old_row, change.new_row

    def format_value(row: RawRow, column: str) -> str:
        if column in ("unit_price", "offer_price") and row[column]:
            return formatter.format_row_price({**row, "unit_price": row[column]})
        return format_stored_value(formatter, row, column)

    return [
        FieldChange(
            column,
            headings_by_column.get(column, COLUMN_LABELS[column]),
            format_value(old_row, column) if old_row else None,
            format_value(new_row, column),
        )
        for column in change.changed_columns
        if old_row
        or not (
            column in ("plu", "name")
            or (new_row[column] == _DEFAULT_VALUES.get(column) and column not in headings_by_column)
        )
    ]


def describe_imported_change(
    formatter: ReportFormatter,
    change: ProductChange,
    headings_by_column: Mapping[str, str],
    matched_kind: str | None,
) -> str:
    """Describe every field of `change` in one line, for the command line."""
    if change.old_row:
        return describe_change(formatter, change, matched_kind, headings_by_column)
    other_fields = [
        f"{field.label} {field.new_text}"
        for field in list_field_changes(formatter, change, headings_by_column)
        if field.column not in ("kind", "unit", "unit_price")
    ]
    return ", ".join([describe_change(formatter, change, matched_kind), *other_fields])


class PreviewedChange(BaseModel):
    plu: _Text
    old_values: dict[str, _Text | None] | None
    """The stored values that the change depends on. None for a new product."""
    new_values: dict[str, _Text | None]

    @classmethod
    def from_change(cls, change: ProductChange) -> Self:
        columns = set(change.changed_columns)
        new_values = {column: change.new_row[column] for column in columns}
        columns |= {"name", "unit"} | (_PRICING_COLUMNS if columns & _PRICING_COLUMNS else set())
        old_row = change.old_row
        old_values = {column: old_row[column] for column in columns} if old_row else None
        return cls(plu=change.price_row.plu, old_values=old_values, new_values=new_values)


def apply_previewed_changes(
    database: ShopDatabase, shop: ShopSettings, changes: list[PreviewedChange]
) -> None:
    """Save `changes` in one transaction, and leave every other field as it is now.

    A change that is already saved is skipped, so the call is idempotent. Raises StaleProductError,
    without saving anything, if a value that a change depends on is no longer as previewed.
    """
    with database.connect() as connection:
        rows_by_plu = {row["plu"]: row for row in list_products(connection)}
    edits, stale_plu_codes = [], []
    for line_number, change in enumerate(changes, 1):
        row = rows_by_plu.get(change.plu)
        if row and _has_values(row, (change.old_values or {}) | change.new_values):
            continue
        if row and change.old_values and _has_values(row, change.old_values):
            new_row = {**row, **change.new_values}
        elif row is None and change.old_values is None:
            new_row = {**dict.fromkeys(COLUMNS), **change.new_values}
        else:
            stale_plu_codes.append(change.plu)
            continue
        # With a line number it is validated as a file's row, as it was for the preview.
        edits.append(ProductEdit(new_row, line_number, expected_version=compute_row_version(row)))
    if stale_plu_codes:
        raise StaleProductError(stale_plu_codes)
    now = datetime.now(shop.zone_info)
    apply_edits(database, edits, shop.currency_spec, {}, allow_jumps=True, today=now)


def _has_values(row: RawRow, values: RawRow) -> bool:
    return all(row.get(column) == value for column, value in values.items())
