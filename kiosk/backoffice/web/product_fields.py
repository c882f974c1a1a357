"""Conversion between product rows and the fields of the price list and product forms.

A field is named `<column>:<plu>`, with an empty PLU for a new product. The hidden fields
`was:<column>:<plu>` and `version:<plu>` hold the value and the row version that were rendered.
"""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace

from kiosk.backoffice.web.context import RequestContext
from kiosk.domain.kind_matching import KindMatcher
from kiosk.domain.offer_period import format_offer_bound, parse_offer_bound
from kiosk.domain.offer_status import OfferStatus, get_offer_status
from kiosk.domain.price_row import ABSENT_VERSION, COLUMNS, PriceRow, RawRow, compute_row_version
from kiosk.domain.row_faults import InvalidRowError, RowFault
from kiosk.storage.shop import products
from kiosk.storage.shop.price_changes import ProductEdit
from kiosk.storage.spreadsheets.price_list import parse_product_edit
from kiosk.util.message import Message

_TIME_FIELDS = {"offer_from": "offer_from_time", "offer_until": "offer_until_time"}
FIELDS = (*COLUMNS, *_TIME_FIELDS.values())


@dataclass(frozen=True, slots=True)
class Draft:
    """The unsaved input for one product."""

    plu: str
    version: str | None
    values: Mapping[str, str]
    """Every submitted field."""
    changes: Mapping[str, str]
    """The fields that differ from what was rendered."""


@dataclass(frozen=True, slots=True)
class ProductView:
    """What a template needs to render one product's fields."""

    plu: str
    stored_values: Mapping[str, str]
    version: str = ""
    changes: Mapping[str, str] = field(default_factory=dict)
    price_row: PriceRow | None = None
    """None for a new product, or one that has a `fault`."""
    fault: RowFault | None = None
    offer_status: OfferStatus = OfferStatus.NONE
    is_kind_matched: bool = False

    def get_value(self, column: str) -> str:
        return self.changes.get(column, self.stored_values[column])


def parse_drafts(form_values: Mapping[str, str]) -> dict[str, Draft]:
    """Return, by PLU, a draft for every existing product that the form rendered."""
    initial_values: dict[str, dict[str, str]] = {}
    for field_name, value in form_values.items():
        column, _, plu = field_name.removeprefix("was:").partition(":")
        if field_name.startswith("was:") and column in FIELDS:
            initial_values.setdefault(plu, {})[column] = value
    drafts = {}
    for plu, initial_row in initial_values.items():
        values = {
            # Browsers do not submit an unchecked checkbox.
            column: form_values.get(f"{column}:{plu}", "0" if column == "active" else value)
            for column, value in initial_row.items()
        }
        changes = {column: text for column, text in values.items() if text != initial_row[column]}
        drafts[plu] = Draft(plu, form_values.get(f"version:{plu}"), values, changes)
    return drafts


def parse_new_draft(form_values: Mapping[str, str], form_plu: str = "") -> Draft:
    """Return the draft of a new product, from the fields whose names end in `form_plu`."""
    values = {column: form_values.get(f"{column}:{form_plu}", "") for column in FIELDS}
    values["active"] = values["active"] or "0"
    # An empty kind would be stored as cleared, which prevents matching.
    changes = {column: text for column, text in values.items() if text.strip()}
    return Draft("", ABSENT_VERSION, values, changes)


def build_edit(context: RequestContext, draft: Draft) -> ProductEdit:
    """Return the edit that saves only the changed fields of `draft`."""
    fields = {"plu": draft.plu, **draft.changes}
    parse_errors = {}
    for column, time_field in _TIME_FIELDS.items():
        if fields.pop(time_field, None) is not None or column in fields:
            day, time = draft.values.get(column, ""), draft.values.get(time_field, "")
            fields[column] = f"{day} {time}" if day else ""
            if time and not day:
                parse_errors[column] = Message("the time needs a day").format()
    if "markdown_percent" in fields:
        today = context.formatter.get_today().isoformat()
        fields["markdown_day"] = today if fields["markdown_percent"].strip() else ""
    edit = parse_product_edit(fields, context.settings.shop)
    is_renumbered = draft.plu and "plu" in draft.changes
    return replace(
        edit,
        row={**edit.row, "plu": draft.plu} if draft.plu else edit.row,
        new_plu=edit.row.get("plu") or "" if is_renumbered else None,
        parse_errors={**edit.parse_errors, **parse_errors},
        expected_version=draft.version,
        requires_effective_offer=True,
    )


def build_views(
    context: RequestContext, rows: list[RawRow], drafts: Mapping[str, Draft]
) -> list[ProductView]:
    """Return `rows` as they are now stored, overlaid with the changes and versions of `drafts`."""
    matcher = None
    if any(row["kind"] is None for row in rows):
        with context.database.connect() as connection:
            matcher = KindMatcher(products.list_products(connection))
    formatter, views = context.formatter, []
    for row in rows:
        plu = row["plu"] or ""
        matched_kind = matcher.match_row(row) if matcher and row["kind"] is None else None
        values = _format_values(context, row) | {"kind": row["kind"] or matched_kind or ""}
        draft = drafts.get(plu) or Draft(plu, None, {}, {})
        version = draft.version or compute_row_version(row)
        view = ProductView(plu, values, version, draft.changes, is_kind_matched=bool(matched_kind))
        try:
            price_row = PriceRow.parse(row, formatter.currency)
        except InvalidRowError as error:
            views.append(replace(view, fault=RowFault(error.faults)))
        else:
            status = get_offer_status(price_row, formatter.get_now())
            views.append(replace(view, price_row=price_row, offer_status=status))
    return views


def _format_values(context: RequestContext, row: RawRow) -> dict[str, str]:
    values = {column: row[column] or "" for column in COLUMNS}
    for column in ("unit_price", "offer_price", "cost_price"):
        values[column] = context.formatter.format_price(row[column])
    for column, time_field in _TIME_FIELDS.items():
        text = values[column]
        with suppress(ValueError):
            text = format_offer_bound(parse_offer_bound(text, is_end=column == "offer_until"))
        values[column], _, values[time_field] = text.partition(" ")
    if row["markdown_day"] != context.formatter.get_today().isoformat():
        values["markdown_percent"] = ""
    values["vat_rate"] += "%" if row["vat_rate"] else ""
    return values
