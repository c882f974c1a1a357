"""Validating product edits and applying them atomically, with a check for large price changes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date

from kiosk.domain.catalogue import Unit, build_plu_aliases
from kiosk.domain.money import Currency
from kiosk.domain.offer_status import find_ineffective_offers
from kiosk.domain.price_edit import describe_suspect_price, list_reinterpreted_columns, merge_edit
from kiosk.domain.price_row import COLUMNS, PriceRow, RawRow, compute_row_version
from kiosk.domain.row_faults import InvalidRowError
from kiosk.storage.shop.currency import save_currency, verify_currency
from kiosk.storage.shop.database import ShopDatabase
from kiosk.storage.shop.examples import move_examples
from kiosk.storage.shop.pictures import delete_picture, move_picture
from kiosk.storage.shop.products import (
    get_product,
    list_products,
    lock_prices,
    price_row_to_row,
    remove_product,
    save_products,
)
from kiosk.util.errors import KioskError
from kiosk.util.message import Message

MAX_REPORTED_ERRORS = 200


@dataclass(frozen=True, slots=True)
class ProductEdit:
    """New values for a subset of one product's columns."""

    row: RawRow
    line_number: int | None = None
    """Line in the imported file, or None for an edit from a form or command line."""
    parse_errors: Mapping[str, str] = field(default_factory=dict)
    """Error messages by column, for cells that could not be parsed."""
    use_defaults: bool = True
    offer_unit: Unit | None = None
    """The unit stated for `offer_price`; None means the product's unit."""
    expected_version: str | None = None
    """The `compute_row_version` that the editor saw; None applies the edit to any version."""
    new_plu: str | None = None
    """Replaces the PLU of an existing product."""
    requires_effective_offer: bool = False
    """Whether to refuse an offer that has ended, or that has dates and no price."""


@dataclass(frozen=True, slots=True)
class CellError:
    line_number: int | None
    plu: str
    column: str
    message: str

    def __str__(self) -> str:
        prefix = f"line {self.line_number}, " if self.line_number else ""
        return f"{prefix}{self.column}: {self.message}"


class PriceValidationError(KioskError):
    """At least one edit is invalid. `errors` lists every invalid cell."""

    def __init__(self, errors: Sequence[CellError]) -> None:
        lines = [f"  {error}" for error in errors[:MAX_REPORTED_ERRORS]]
        if len(errors) > MAX_REPORTED_ERRORS:
            lines.append(f"  and {len(errors) - MAX_REPORTED_ERRORS} more")
        super().__init__("\n".join(["nothing was changed; correct these and try again:", *lines]))
        self.errors = errors


class PriceJumpError(KioskError):
    """At least one price needs confirmation; see `describe_suspect_price`."""

    def __init__(self, warnings: Sequence[str]) -> None:
        heading = "nothing was changed; if these prices are meant, run it again with --yes:"
        super().__init__("\n  ".join([heading, *warnings[:MAX_REPORTED_ERRORS]]))
        self.warnings = warnings


class StaleProductError(KioskError):
    """The products `plu_codes` no longer have their edits' `expected_version`."""

    def __init__(self, plu_codes: Sequence[str]) -> None:
        listed_codes = ", ".join(plu_codes[:MAX_REPORTED_ERRORS])
        message = Message(
            "nothing was changed; PLU {plu} changed after it was read, so check it and try again"
        )
        super().__init__(message.format(plu=listed_codes))
        self.plu_codes = plu_codes


@dataclass(frozen=True, slots=True)
class ProductChange:
    old_row: RawRow | None
    """None for a new product."""
    new_row: RawRow
    price_row: PriceRow
    warning: str | None = None
    """Description of a price jump that needs confirmation."""

    @property
    def changed_columns(self) -> list[str]:
        old_row = self.old_row or {}
        return [column for column in COLUMNS if old_row.get(column) != self.new_row[column]]


@dataclass(frozen=True, slots=True)
class ChangePlan:
    changes: list[ProductChange]
    unchanged_price_rows: list[PriceRow]

    @property
    def price_rows(self) -> list[PriceRow]:
        return [change.price_row for change in self.changes] + self.unchanged_price_rows

    @property
    def warnings(self) -> list[str]:
        return [change.warning for change in self.changes if change.warning]


def preview_edits(
    database: ShopDatabase,
    edits: Sequence[ProductEdit],
    currency: Currency,
    defaults: RawRow,
    today: date | None = None,
) -> ChangePlan:
    """Return the plan that `apply_edits` would save, or raise PriceValidationError."""
    with database.connect() as connection:
        verify_currency(connection, currency.code)
        return _build_plan(list_products(connection), edits, currency, defaults, today)


def apply_edits(
    database: ShopDatabase,
    edits: Sequence[ProductEdit],
    currency: Currency,
    defaults: RawRow,
    allow_jumps: bool = False,
    today: date | None = None,
) -> ChangePlan:
    """Validate and save all `edits` in one transaction. Every interface but SQL calls this.

    `defaults` fills the omitted columns of new products. `today` is the shop's date or time, by
    default the system's date; an offer that ended before it has expired.

    Raises StaleProductError, PriceValidationError, or PriceJumpError unless `allow_jumps`, without
    saving anything.
    """
    with database.begin_transaction() as connection:
        lock_prices(connection)
        verify_currency(connection, currency.code)
        plan = _build_plan(list_products(connection), edits, currency, defaults, today)
        if plan.warnings and not allow_jumps:
            raise PriceJumpError(plan.warnings)
        for change in plan.changes:
            if change.old_row and "plu" in change.changed_columns:
                old_plu = str(change.old_row["plu"])
                remove_product(connection, old_plu)
                move_examples(connection, old_plu, change.price_row.plu)
                move_picture(connection, old_plu, change.price_row.plu)
        # Change the unit first: a trigger clears an offer or multi-buy that keeps its amount.
        unit_rows = [
            {**change.new_row, "offer_price": None, "multi_buy": None}
            for change in plan.changes
            if change.old_row and list_reinterpreted_columns(change.old_row, change.new_row)
        ]
        save_products(connection, unit_rows)
        save_products(connection, (change.new_row for change in plan.changes))
        save_currency(connection, currency.code)
    return plan


def delete_product(database: ShopDatabase, plu: str, expected_version: str | None = None) -> bool:
    """Delete the product, keeping its sales and history; return False if it does not exist.

    Raises StaleProductError if it does not have `expected_version`.
    """
    with database.begin_transaction() as connection:
        lock_prices(connection)
        if not (row := get_product(connection, plu)):
            return False
        if expected_version and expected_version != compute_row_version(row):
            raise StaleProductError([plu])
        remove_product(connection, plu)
        delete_picture(connection, plu)
    return True


def describe_taken_plu(owner_row: RawRow) -> str:
    return Message("{name} already has this PLU").format(name=owner_row["name"])


def _build_plan(
    current_rows: list[RawRow],
    edits: Sequence[ProductEdit],
    currency: Currency,
    defaults: RawRow,
    today: date | None,
) -> ChangePlan:
    today = today or date.today()
    rows_by_plu = {str(row["plu"]): row for row in current_rows}
    plu_aliases = build_plu_aliases(rows_by_plu)
    plan, cell_errors = ChangePlan([], []), []
    stale_plu_codes = []
    first_line_by_plu: dict[str, int | None] = {}
    for edit in edits:
        plu = edit.row.get("plu") or ""
        plu = plu_aliases.get(plu, plu)
        old_row = rows_by_plu.get(plu)
        messages = dict(edit.parse_errors)
        if plu and plu in first_line_by_plu:
            message = Message("{plu} is a duplicate of line {line}")
            messages["plu"] = message.format(plu=plu, line=first_line_by_plu[plu])
        first_line_by_plu.setdefault(plu, edit.line_number)
        new_plu = plu if edit.new_plu is None else edit.new_plu
        if edit.new_plu and (owner_plu := plu_aliases.get(new_plu, plu)) != plu:
            messages["plu"] = describe_taken_plu(rows_by_plu[owner_plu])
        base_row = old_row or (defaults if edit.use_defaults else {})
        merged = merge_edit(base_row, edit.row, edit.offer_unit, currency, today)
        messages = messages or dict(merged.errors)
        try:
            price_row = PriceRow.parse({**merged.row, "plu": new_plu}, currency)
        except InvalidRowError as error:
            for column, fault in error.faults.items():
                is_missing = plu and not old_row and column not in edit.row
                missing_text = Message("{plu} is new, so it needs one").format(plu=plu)
                messages.setdefault(column, missing_text if is_missing else str(fault))
        if not messages:
            if (new_row := price_row_to_row(price_row, currency)) == old_row:
                # Not a conflict even if it is stale, so that a repeated edit succeeds.
                plan.unchanged_price_rows.append(price_row)
                continue
            warning = describe_suspect_price(old_row, new_row, edit.row)
            plan.changes.append(change := ProductChange(old_row, new_row, price_row, warning))
            # A file may restate an offer that has no effect, as exports do.
            if edit.line_number is None:
                now = today if edit.requires_effective_offer else None
                messages = find_ineffective_offers(price_row, change.changed_columns, now)
        if edit.expected_version and edit.expected_version != compute_row_version(old_row):
            stale_plu_codes.append(plu)
        cell_errors += [
            CellError(edit.line_number, plu, column, text) for column, text in messages.items()
        ]
    if stale_plu_codes:
        raise StaleProductError(stale_plu_codes)
    if cell_errors:
        raise PriceValidationError(cell_errors)
    return plan
