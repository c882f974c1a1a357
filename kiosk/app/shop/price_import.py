"""Price list import, shared by the command line and the back office's web page."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime

from kiosk.app.shop.base_codes import describe_unencodable_plu_codes
from kiosk.app.shop.kind_report import merge_rows
from kiosk.config.settings import Settings
from kiosk.domain.catalogue import NOT_PRODUCE, build_plu_aliases
from kiosk.domain.kind_matching import KindMatcher, match_misspelling
from kiosk.domain.lexicon import list_kinds
from kiosk.domain.price_edit import get_unit
from kiosk.domain.price_row import RawRow
from kiosk.domain.product_identity import ProductIdentity
from kiosk.storage.shop import import_choices
from kiosk.storage.shop.database import ShopDatabase
from kiosk.storage.shop.price_changes import (
    ChangePlan,
    ProductChange,
    ProductEdit,
    apply_edits,
    preview_edits,
)
from kiosk.storage.shop.products import list_products
from kiosk.storage.shop.retry import retry_transient_errors
from kiosk.storage.spreadsheets.price_list import PriceList
from kiosk.util.errors import KioskError
from kiosk.util.message import Message

MAX_PLU_DIGITS = 5
MAX_KIND_WARNINGS = 20
MAX_RENAME_WARNINGS = 20


@dataclass(frozen=True, slots=True)
class ImportResult:
    plan: ChangePlan
    warnings: list[str]
    suggested_kinds: dict[str, str]
    """By PLU, the kinds that the kiosk matches to the listed products whose kind is NULL."""


@retry_transient_errors
def import_prices(
    database: ShopDatabase,
    settings: Settings,
    price_list: PriceList,
    model_kinds: tuple[str, ...],
    *,
    dry_run: bool = False,
    allow_jumps: bool = False,
    accept_kinds: bool = False,
) -> ImportResult:
    """Apply `price_list` to `database`, or with `dry_run` only compute the changes.

    `accept_kinds` stores the suggested kinds, and keeps a stored kind whose cell is blank.
    """
    currency = settings.shop.currency_spec
    defaults: RawRow = {"unit": settings.scale.units}
    now = datetime.now(settings.shop.zone_info)
    with database.connect() as connection:
        stored_rows = {str(row["plu"]): row for row in list_products(connection)}
    edits = _strip_plu_padding(price_list.edits, stored_rows)
    edits, weighed_plu_codes = _resolve_units(edits, price_list, stored_rows, settings.scale.units)
    _verify_default_unit(price_list, edits, stored_rows, settings.scale.units)
    if accept_kinds:
        edits = [_remove_blank_kind(edit) for edit in edits]
        initial_plan = preview_edits(database, edits, currency, defaults, now)
        edits = _add_suggested_kinds(edits, _suggest_kinds(database, initial_plan), initial_plan)
    if dry_run:
        plan = preview_edits(database, edits, currency, defaults, now)
    else:
        plan = apply_edits(database, edits, currency, defaults, allow_jumps, now)

    warnings = list(price_list.warnings)
    unitless_plu_codes = {edit.row["plu"] for edit in edits if "unit" not in edit.row}
    if any(
        not change.old_row and change.price_row.plu in unitless_plu_codes for change in plan.changes
    ):
        message = Message("No unit is given, so new products sell by the {unit}.")
        warnings.append(message.format(unit=defaults["unit"]))
    elif any(change.price_row.plu in weighed_plu_codes for change in plan.changes):
        message = Message("Prices by weight are taken to be per {unit}, the scale's unit.")
        warnings.append(message.format(unit=defaults["unit"]))
    new_plu_codes = (change.price_row.plu for change in plan.changes if not change.old_row)
    warnings += describe_unencodable_plu_codes(new_plu_codes, settings.label.barcode)
    warnings += _build_rename_warnings(plan.changes)
    warnings += _build_unknown_kind_warnings(plan.changes, model_kinds)
    return ImportResult(plan, warnings, _suggest_kinds(database, plan))


@retry_transient_errors
def load_import_choices(database: ShopDatabase, keys: Collection[str]) -> dict[str, str]:
    with database.connect() as connection:
        return import_choices.load_choices(connection, keys)


@retry_transient_errors
def save_import_choices(database: ShopDatabase, choices_by_key: Mapping[str, str | None]) -> None:
    if choices_by_key:
        with database.begin_transaction() as connection:
            import_choices.save_choices(connection, choices_by_key)


def _strip_plu_padding(
    edits: Sequence[ProductEdit], stored_plu_codes: Collection[str]
) -> list[ProductEdit]:
    """Read a new `0000000004011` as 4011, and a new `04011` too if 4011 is already stored."""
    listed_plu_codes = {edit.row.get("plu") for edit in edits}

    def strip_padding(edit: ProductEdit) -> ProductEdit:
        plu = edit.row.get("plu") or ""
        code = plu.lstrip("0")
        if plu in stored_plu_codes or not code.isdigit() or code in listed_plu_codes:
            return edit
        is_padded = len(code) <= MAX_PLU_DIGITS < len(plu) or code in stored_plu_codes
        return replace(edit, row={**edit.row, "plu": code}) if is_padded else edit

    return [strip_padding(edit) for edit in edits]


def _resolve_units(
    edits: Sequence[ProductEdit],
    price_list: PriceList,
    stored_rows: Mapping[str, RawRow],
    weight_unit: str,
) -> tuple[list[ProductEdit], set[str]]:
    """Give a unit to each edit that says only whether its product is sold by weight.

    A stored unit that agrees is kept. Also return the PLUs that were given `weight_unit`.
    """
    plu_aliases = build_plu_aliases(stored_rows)
    resolved_edits, weighed_plu_codes = [], set()
    for edit in edits:
        is_by_weight = price_list.is_by_weight_by_line.get(edit.line_number)
        plu = edit.row.get("plu") or ""
        plu = plu_aliases.get(plu, plu)
        stored_unit = get_unit(stored_rows.get(plu, {})) if is_by_weight is not None else None
        if is_by_weight is not None and (
            not stored_unit or stored_unit.is_by_piece == is_by_weight
        ):
            edit = replace(edit, row={**edit.row, "unit": weight_unit if is_by_weight else "each"})
            if is_by_weight:
                weighed_plu_codes.add(plu)
        resolved_edits.append(edit)
    return resolved_edits, weighed_plu_codes


def _verify_default_unit(
    price_list: PriceList,
    edits: Sequence[ProductEdit],
    stored_rows: Mapping[str, RawRow],
    weight_unit: str,
) -> None:
    """Raise KioskError if a note names a unit other than the one that a price would be given."""
    plu_aliases = build_plu_aliases(stored_rows)
    assumed_units = {
        get_unit(stored_rows.get(plu_aliases.get(edit.row.get("plu") or "", ""), {})) or weight_unit
        for edit in (edits if price_list.notes_by_unit else ())
        if "unit" not in edit.row and "unit_price" in edit.row
    }
    for unit, note in price_list.notes_by_unit.items():
        if assumed_units and unit not in assumed_units:
            message = Message(
                "nothing was changed; the list says {note!r}, but not of which products; add a "
                "Unit column, or put the unit in the price's heading, as in `Price per {unit}`"
            )
            raise KioskError(message.format(note=note, unit=unit))


def _add_suggested_kinds(
    edits: Sequence[ProductEdit], suggested_kinds: dict[str, str], plan: ChangePlan
) -> list[ProductEdit]:
    plu_aliases = build_plu_aliases([price_row.plu for price_row in plan.price_rows])

    def add_kind(edit: ProductEdit) -> ProductEdit:
        kind = suggested_kinds.get(plu_aliases.get(edit.row["plu"] or "", ""))
        return replace(edit, row={**edit.row, "kind": kind}) if kind else edit

    return [add_kind(edit) for edit in edits]


def _remove_blank_kind(edit: ProductEdit) -> ProductEdit:
    row = {key: value for key, value in edit.row.items() if (key, value) != ("kind", None)}
    return replace(edit, row=row)


def _suggest_kinds(database: ShopDatabase, plan: ChangePlan) -> dict[str, str]:
    """Return the kinds that `build_catalogue` will match, which depend on the whole price list."""
    plu_codes = [price_row.plu for price_row in plan.price_rows if price_row.kind is None]
    if not plu_codes:
        return {}
    with database.connect() as connection:
        rows = merge_rows(list_products(connection), (change.new_row for change in plan.changes))
    matcher, rows_by_plu = KindMatcher(rows), {row["plu"]: row for row in rows}
    return {plu: kind for plu in plu_codes if (kind := matcher.match_row(rows_by_plu.get(plu, {})))}


def _build_rename_warnings(changes: Iterable[ProductChange]) -> list[str]:
    message = Message(
        "{plu} was {name}: any photos taught for it are suspended until you run "
        "`kiosk teach {plu} --confirm`."
    )
    warnings: list[str] = [
        message.format(plu=change.price_row.plu, name=old_name)
        for change in changes
        if change.old_row
        and (old_name := str(change.old_row["name"]))
        and not ProductIdentity(0, old_name).is_same_product(
            ProductIdentity(0, change.price_row.name)
        )
    ]
    return warnings[:MAX_RENAME_WARNINGS]


def _build_unknown_kind_warnings(
    changes: Iterable[ProductChange], model_kinds: tuple[str, ...]
) -> list[str]:
    if not model_kinds:
        return []
    changed_kinds = {
        change.price_row.kind for change in changes if "kind" in change.changed_columns
    }
    known_kinds = {*model_kinds, *list_kinds(), NOT_PRODUCE}
    warnings: list[str] = []
    for kind in sorted(filter(None, changed_kinds - known_kinds))[:MAX_KIND_WARNINGS]:
        correction = match_misspelling(kind, known_kinds)
        message = (
            Message("The camera does not know the kind {kind!r}; did you mean {correction!r}?")
            if correction
            else Message("The camera does not know the kind {kind!r}; teach it with `kiosk teach`.")
        )
        warnings.append(message.format(kind=kind, correction=correction))
    return warnings
