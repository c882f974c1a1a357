"""`kiosk prices set` and `delete`, and the report of changes that `import` shares."""

import sys
from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Annotated

import typer

from kiosk.cli.output import JsonFlag, print_json_line, print_result
from kiosk.util.errors import KioskError

if TYPE_CHECKING:
    from kiosk.app.shop.price_import import ImportResult
    from kiosk.cli.database_context import DatabaseContext
    from kiosk.i18n.formatting import ReportFormatter

AllowJumpsFlag = Annotated[
    bool, typer.Option("--yes", "-y", help="Accept the prices that are questioned.")
]
DateOption = Annotated[str | None, typer.Option(metavar="'YYYY-MM-DD [HH:MM]'")]


def set_price(
    plu: str,
    price: Annotated[str | None, typer.Argument(help="Such as 3.20.")] = None,
    name: str | None = None,
    name_en: str | None = None,
    name_zh: str | None = None,
    name_de: str | None = None,
    name_es: str | None = None,
    name_fr: str | None = None,
    name_pt: str | None = None,
    kind: Annotated[
        str | None,
        typer.Option(help="What the camera sees, such as apple or not-produce; `none` clears it."),
    ] = None,
    unit: Annotated[
        str | None,
        typer.Option(help="kg, 100g, lb, oz, jin, each, bunch, head, punnet, box, and so on."),
    ] = None,
    tare_g: str | None = None,
    is_active: Annotated[bool | None, typer.Option("--on-sale/--off-sale")] = None,
    offer_price: Annotated[
        str | None, typer.Option("--offer", help="A lower price; `none` ends the offer.")
    ] = None,
    offer_from: DateOption = None,
    offer_until: DateOption = None,
    multi_buy: Annotated[
        str | None, typer.Option(help="Such as '3 for 1.00'; `none` ends it.")
    ] = None,
    markdown_percent: Annotated[
        str | None, typer.Option("--markdown", help="Percent off until midnight; `none` ends it.")
    ] = None,
    category: str | None = None,
    origin: str | None = None,
    quality_class: Annotated[
        str | None, typer.Option("--class", help="Such as Extra, I or II.")
    ] = None,
    vat_rate: Annotated[str | None, typer.Option("--vat", help="Such as 20%.")] = None,
    shelf_life_days: str | None = None,
    cost_price: Annotated[str | None, typer.Option("--cost", help="The purchase price.")] = None,
    new_plu: Annotated[str | None, typer.Option(help="Correct the PLU.")] = None,
    allow_jumps: AllowJumpsFlag = False,
    as_json: JsonFlag = False,
) -> None:
    """Add a product, or update the specified fields of an existing one."""
    from kiosk.app.shop.kind_report import list_model_kinds
    from kiosk.app.shop.price_import import import_prices
    from kiosk.cli.database_context import open_database_context
    from kiosk.storage.spreadsheets.price_list import PriceList, parse_product_edit

    if offer_price is not None:
        # A new offer does not inherit the previous offer's dates.
        offer_from, offer_until = offer_from or "", offer_until or ""
    option_values = {
        "unit_price": price,
        "name": name,
        "name_en": name_en,
        "name_zh": name_zh,
        "name_de": name_de,
        "name_es": name_es,
        "name_fr": name_fr,
        "name_pt": name_pt,
        "kind": kind,
        "unit": unit,
        "tare_g": tare_g,
        "active": None if is_active is None else str(is_active),
        "offer_price": offer_price,
        "offer_from": offer_from,
        "offer_until": offer_until,
        "multi_buy": multi_buy,
        "markdown_percent": markdown_percent,
        "category": category,
        "origin": origin,
        "quality_class": quality_class,
        "vat_rate": vat_rate,
        "shelf_life_days": shelf_life_days,
        "cost_price": cost_price,
    }
    fields = {column: text for column, text in option_values.items() if text is not None}
    if not fields and new_plu is None:
        raise KioskError(
            f"no field to set for PLU {plu}; for example, run "
            f"`kiosk prices set {plu} 3.20 --name Banana`"
        )
    with open_database_context() as context:
        if markdown_percent is not None:
            fields["markdown_day"] = context.formatter.get_today().isoformat()
        edit = parse_product_edit({"plu": plu, **fields}, context.settings.shop)
        result = import_prices(
            context.database,
            context.settings,
            PriceList([replace(edit, new_plu=new_plu)], []),
            list_model_kinds(context.data_directory),
            allow_jumps=allow_jumps,
        )
        print_changes(result, context.formatter, as_json, {})
        print_summary(result, context, as_json, dry_run=False)


def remove_product(plu: str, as_json: JsonFlag = False) -> None:
    """Delete a product. Its sales and history are kept."""
    from kiosk.cli.database_context import open_database_context
    from kiosk.storage.shop.price_changes import delete_product

    with open_database_context() as context:
        if not delete_product(context.database, plu):
            raise KioskError(f"no product has the PLU {plu}; see `kiosk prices list`")
    print_result(as_json, f"Deleted {plu}.", action="removed", plu=plu)


def print_changes(
    result: "ImportResult",
    formatter: "ReportFormatter",
    as_json: bool,
    headings_by_column: Mapping[str, str],
) -> None:
    from kiosk.app.shop.import_preview import describe_imported_change

    for change in result.plan.changes:
        plu = change.price_row.plu
        if as_json:
            print_json_line(
                action="changed" if change.old_row else "added",
                **formatter.serialize_row(change.new_row),
                before=change.old_row and formatter.serialize_row(change.old_row),
                suggested_kind=result.suggested_kinds.get(plu),
                question=change.warning,
            )
        else:
            kind = result.suggested_kinds.get(plu)
            description = describe_imported_change(formatter, change, headings_by_column, kind)
            print(f"{plu}  {change.price_row.name}: {description}")


def print_summary(
    result: "ImportResult", context: "DatabaseContext", as_json: bool, dry_run: bool
) -> None:
    """Print warnings and row counts, to stderr if `as_json` is true."""
    from kiosk.app.shop.kind_report import build_kind_warnings

    plan, messages = result.plan, list(result.warnings)
    new_rows = (change.new_row for change in plan.changes)
    messages += build_kind_warnings(context.database, context.data_directory, new_rows)
    if dry_run:
        messages += [
            f"Check this, and add --yes if it is meant: {warning}" for warning in plan.warnings
        ]
    added_count = sum(change.old_row is None for change in plan.changes)
    summary = (
        f"{added_count} added, {len(plan.changes) - added_count} changed, "
        f"{len(plan.unchanged_price_rows)} unchanged"
    )
    messages.append(f"Dry run, so nothing was saved: {summary}." if dry_run else f"{summary}.")
    print("\n".join(messages), file=sys.stderr if as_json else sys.stdout)
