"""`kiosk prices`: list, edit, import and export products, and show their history."""

import re
import sys
from collections import Counter
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from kiosk.cli.output import JsonFlag, print_json_line, print_result, print_table
from kiosk.cli.product_edits import (
    AllowJumpsFlag,
    print_changes,
    print_summary,
    remove_product,
    set_price,
)
from kiosk.util.errors import KioskError

if TYPE_CHECKING:
    pass

app = typer.Typer(name="prices", help="See and change what the shop sells.", no_args_is_help=True)

MAX_HISTORY_ENTRIES = 10_000


@app.command("list")
def list_prices(as_json: JsonFlag = False) -> None:
    """List the products as this kiosk sells them now."""
    from kiosk.cli.context import open_command_context
    from kiosk.domain.price_row import NAME_COLUMNS, format_multi_buy

    with open_command_context() as context:
        currency, row_faults = context.shop.currency, context.shop.get_status().invalid_products
        suspended_teachings = context.shop.examples.list_suspended()
    suspended_counts = Counter(
        example.plu for teaching in suspended_teachings for example in teaching.examples
    )
    rows = []
    for product in context.catalogue.by_plu.values():
        fault = row_faults.get(product.plu)
        unit_price = None if fault else currency.to_decimal_string(product.unit_price)
        multi_buy = format_multi_buy(product.multi_buy, currency) if product.multi_buy else None
        if as_json:
            print_json_line(
                plu=product.plu,
                name=product.name,
                **{column: product.names.get(code) for code, column in NAME_COLUMNS.items()},
                kind=None if product.is_kind_matched else product.kind,
                suggested_kind=product.kind if product.is_kind_matched else None,
                unit=product.unit,
                unit_price=unit_price,
                tare_g=product.tare_g,
                active=product.active,
                on_offer=product.on_offer,
                multi_buy=multi_buy,
                markdown_percent=product.markdown_percent,
                category=product.category,
                origin=product.origin,
                quality_class=product.quality_class,
                vat_rate=product.vat_rate,
                shelf_life_days=product.shelf_life_days,
                fault=str(fault) if fault else None,
                suspended_photos=suspended_counts[product.plu],
            )
        status = "off sale" if not product.active else "on offer" if product.on_offer else ""
        status = ", ".join(filter(None, (status, multi_buy)))
        rows.append(
            (
                product.plu,
                product.name,
                f"{product.kind} (matched)" if product.is_kind_matched else product.kind or "",
                unit_price or "",
                product.unit,
                f"{product.tare_g} g" if product.tare_g else "",
                f"{status}: {fault}" if fault else status,
            )
        )
    if as_json:
        return
    if rows:
        print_table(("PLU", "Name", "Kind", f">{currency.code}", "Per", ">Tare", ""), rows)
    else:
        print("No products yet. Try `kiosk prices import FILE` or `kiosk db init --sample`.")
    for teaching in suspended_teachings:
        plu = teaching.product.plu
        print(
            f"{len(teaching.examples)} photos of {plu} are suspended: they were taught as "
            f"{teaching.previous_name or 'an unknown product'}. If they show "
            f"{teaching.product.name}, run `kiosk teach {plu} --confirm`; otherwise --discard."
        )


app.command("set")(set_price)
app.command("delete")(remove_product)


@app.command("import")
def import_file(
    input_path: Annotated[
        Path, typer.Argument(metavar="file", help="CSV or xlsx, with a header row.")
    ],
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Show what would change.")] = False,
    allow_jumps: AllowJumpsFlag = False,
    accept_kinds: Annotated[
        bool,
        typer.Option(
            "--accept-kinds", help="Store the matched kinds, so that renaming keeps them."
        ),
    ] = False,
    sheet_name: Annotated[
        str | None, typer.Option("--sheet", help="The name of the worksheet to read.")
    ] = None,
    column_choices: Annotated[
        list[str] | None,
        typer.Option(
            "--column",
            metavar="HEADING=FIELD",
            help="What a column holds: a heading of `kiosk prices export`, or variation, "
            "sold_by_weight, quantity, compare_at_price, inactive, currency or ignore. HEADING may "
            "be the column's letter. It is remembered; the FIELD auto forgets it.",
        ),
    ] = None,
    encoding: Annotated[
        str | None,
        typer.Option(help="Such as mac-roman. By default, Unicode or shop.locale's code page."),
    ] = None,
    as_json: JsonFlag = False,
) -> None:
    """Add and update products from a price list. Nothing is saved if any row is invalid."""
    from kiosk.app.shop.kind_report import list_model_kinds
    from kiosk.app.shop.price_import import import_prices, load_import_choices, save_import_choices
    from kiosk.cli.database_context import open_database_context
    from kiosk.storage.shop.errors import DatabaseError
    from kiosk.storage.spreadsheets.io import MAX_FILE_BYTES
    from kiosk.storage.spreadsheets.layout import ImportOptions
    from kiosk.storage.spreadsheets.price_list import read_price_list

    try:
        with input_path.open("rb") as stream:
            content = stream.read(MAX_FILE_BYTES + 1)
    except OSError as error:
        raise KioskError(f"cannot read {input_path}: {error.strerror}; check the path") from error
    options = ImportOptions(sheet_name, encoding, dict(map(_split_choice, column_choices or ())))

    def load_choices(keys: Collection[str]) -> dict[str, str]:
        # A merchant's MySQL role from an older grants.sql cannot read them.
        with suppress(DatabaseError):
            return load_import_choices(context.database, keys)
        return {}

    with open_database_context() as context:
        shop = context.settings.shop
        price_list = read_price_list(content, input_path.name, shop, options, load_choices)
        result = import_prices(
            context.database,
            context.settings,
            price_list,
            list_model_kinds(context.data_directory),
            dry_run=dry_run,
            allow_jumps=allow_jumps,
            accept_kinds=accept_kinds,
        )
        try:
            save_import_choices(context.database, {} if dry_run else price_list.choices_by_key)
        except DatabaseError as error:
            result.warnings.append(f"The choices are not remembered: {error}.")
        print_changes(result, context.formatter, as_json, price_list.headings_by_column)
        print_summary(result, context, as_json, dry_run)


@app.command("export")
def export_file(
    output_path: Annotated[
        Path | None,
        typer.Argument(metavar="file", help=".csv or .xlsx; by default, CSV on standard output."),
    ] = None,
) -> None:
    """Write the price list in a format that `import` accepts."""
    from kiosk.cli.database_context import open_database_context
    from kiosk.storage.shop.currency import verify_currency
    from kiosk.storage.shop.products import list_products
    from kiosk.storage.spreadsheets.price_list import export_price_list
    from kiosk.util.atomic_file import save_atomically

    with open_database_context() as context, context.database.connect() as connection:
        verify_currency(connection, context.settings.shop.currency)
        rows = list_products(connection)
    as_workbook = bool(output_path and output_path.suffix.lower() == ".xlsx")
    content = export_price_list(rows, context.formatter.currency, as_workbook)
    if not output_path:
        sys.stdout.buffer.write(content)
        return
    try:
        save_atomically(output_path, content)
    except OSError as error:
        raise KioskError(
            f"cannot write {output_path}: {error.strerror}; choose another path"
        ) from error
    print(f"Wrote {len(rows)} products to {output_path}.")


@app.command("currency")
def convert_currency(
    rate_text: Annotated[
        str | None,
        typer.Option("--rate", help="Units of shop.currency per unit of the prices' currency."),
    ] = None,
    as_json: JsonFlag = False,
) -> None:
    """Show the currency of the prices, or with --rate convert them all to shop.currency."""
    from decimal import Decimal

    from kiosk.cli.database_context import open_database_context
    from kiosk.domain.money import describe_currency_mismatch
    from kiosk.storage.shop.currency import convert_prices, resolve_currency

    # A comma before exactly three digits could be a thousands separator.
    if rate_text is not None and not re.fullmatch(r"\d{1,9}(\.\d+|,(?!\d{3}$)\d+)?", rate_text):
        raise KioskError(f"--rate {rate_text!r} is not a number such as 7.25 or 1400")
    with open_database_context() as context:
        currency = context.settings.shop.currency_spec
        if rate_text is not None:
            rate = Decimal(rate_text.replace(",", "."))
            count = convert_prices(context.database, currency, rate)
            text = f"Converted {count} products to {currency.code}; check `kiosk prices list`."
            print_result(as_json, text, currency=currency.code, converted=count)
            return
        code = resolve_currency(context.database, currency.code)
    if code != currency.code:
        raise KioskError(describe_currency_mismatch(code, currency.code))
    print_result(as_json, f"The prices are in {code}.", currency=code, converted=0)


@app.command("history")
def show_history(plu: str, as_json: JsonFlag = False) -> None:
    """Show every change to a product, from any source, newest first."""
    from kiosk.app.shop.price_history import describe_revisions
    from kiosk.cli.database_context import open_database_context
    from kiosk.storage.shop.products import list_price_history

    with open_database_context() as context, context.database.connect() as connection:
        revisions = list_price_history(connection, plu, limit=MAX_HISTORY_ENTRIES)
    if not revisions:
        raise KioskError(f"no product has ever had the PLU {plu}; see `kiosk prices list`")
    for revision, description in describe_revisions(context.formatter, revisions):
        changed_at = revision.changed_at.astimezone(context.formatter.zone)
        print_result(
            as_json,
            f"{changed_at:%Y-%m-%d %H:%M}  {description}  {revision.changed_by}".rstrip(),
            changed_at=changed_at.isoformat(),
            changed_by=revision.changed_by,
            action=revision.action,
            **context.formatter.serialize_row(revision.row),
        )


def _split_choice(text: str) -> tuple[str | int, str]:
    heading, _, field_name = text.rpartition("=")
    if not heading:
        raise KioskError(f"--column {text!r} is not HEADING=FIELD, such as 'Cena=price'")
    return heading.strip(), field_name.strip()
