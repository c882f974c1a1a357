"""`kiosk pair`: pair a kiosk with a back office, and list or revoke paired kiosks."""

import socket
import sys
from typing import Annotated

import typer

from kiosk.cli.output import JsonFlag, print_json_line, print_result, print_table
from kiosk.util.errors import KioskError

app = typer.Typer()

_OFFICE_HELP_PANEL = "At the back office"


@app.command("pair")
def manage_pairing(
    code: Annotated[str | None, typer.Argument(help="The back office's pairing code.")] = None,
    kiosk_name: Annotated[
        str | None, typer.Option("--name", help="This kiosk's name; by default, its host name.")
    ] = None,
    should_create_code: Annotated[
        bool,
        typer.Option("--new", help="Create a pairing code.", rich_help_panel=_OFFICE_HELP_PANEL),
    ] = False,
    should_list: Annotated[
        bool, typer.Option("--list", help="List the kiosks.", rich_help_panel=_OFFICE_HELP_PANEL)
    ] = False,
    kiosk_to_revoke: Annotated[
        str | None,
        typer.Option("--revoke", help="A kiosk's name or id.", rich_help_panel=_OFFICE_HELP_PANEL),
    ] = None,
    as_json: JsonFlag = False,
) -> None:
    """Pair this kiosk with a back office, using a single-use code."""
    if sum(map(bool, (code, should_create_code, should_list, kiosk_to_revoke))) != 1:
        raise KioskError(
            "expected exactly one of CODE, --new, --list and --revoke; "
            "run `kiosk pair --new` at the back office, then `kiosk pair CODE` on the kiosk"
        )
    if code:
        _pair_with_office(code, (kiosk_name or socket.gethostname())[:100], as_json)
    elif should_create_code:
        _issue_pairing_code(as_json)
    elif kiosk_to_revoke:
        _revoke_kiosk(kiosk_to_revoke, as_json)
    else:
        _print_kiosks(as_json)


def _pair_with_office(code_text: str, kiosk_name: str, as_json: bool) -> None:
    from kiosk.app.bootstrap import open_shop
    from kiosk.app.shop.pairing import pair_kiosk
    from kiosk.config.paths import get_data_directory
    from kiosk.config.settings import load_settings
    from kiosk.protocol.identity import PairingCode

    data_directory, code = get_data_directory(), PairingCode.parse(code_text)
    settings = load_settings(data_directory)
    pair_kiosk(data_directory, settings.shop, code, kiosk_name)
    with open_shop(data_directory, settings) as shop:
        if not shop.prices.refresh_prices(timeout_s=10):
            print(f"kiosk: no prices yet: {shop.get_status().price_error_message}", file=sys.stderr)
        product_count = len(shop.prices.get_catalogue().on_sale)
    text = f"Paired with {code.address} as {kiosk_name}; {product_count} products are on sale."
    print_result(as_json, text, kiosk=shop.kiosk_id, name=kiosk_name, office=code.address)


def _issue_pairing_code(as_json: bool) -> None:
    from kiosk.app.shop.pairing import CODE_LIFETIME_MINUTES, create_pairing_code, get_office_host
    from kiosk.cli.database_context import open_database_context

    with open_database_context() as context:
        office_settings = context.settings.office
        host = get_office_host(office_settings)
        code = create_pairing_code(context.database, host, office_settings.port)
    text = f"On the kiosk, within {CODE_LIFETIME_MINUTES} minutes, run:\n\n  kiosk pair {code}\n"
    print_result(as_json, text, code=str(code))


def _revoke_kiosk(name_or_id: str, as_json: bool) -> None:
    from kiosk.cli.database_context import open_database_context
    from kiosk.storage.shop import fleet

    with open_database_context() as context, context.database.begin_transaction() as connection:
        matches = [
            kiosk
            for kiosk in fleet.list_kiosks(connection)
            if kiosk.is_paired and name_or_id in (kiosk.id, kiosk.name)
        ]
        if len(matches) != 1:
            raise KioskError(
                f"--revoke {name_or_id!r} matches {len(matches)} paired kiosks; "
                "use an id from `kiosk pair --list`"
            )
        [kiosk] = matches
        fleet.revoke_kiosk(connection, kiosk.id)
    text = f"Revoked {kiosk.name}. It keeps its sales until it is paired again."
    print_result(as_json, text, kiosk=kiosk.id)


def _print_kiosks(as_json: bool) -> None:
    from kiosk.cli.database_context import open_database_context
    from kiosk.storage.shop import fleet

    with open_database_context() as context, context.database.connect() as connection:
        kiosks = fleet.list_kiosks(connection)
    rows = []
    for kiosk in kiosks:
        status = kiosk.get_status(context.formatter.get_now())
        last_seen_at = kiosk.last_seen_at and kiosk.last_seen_at.astimezone(context.formatter.zone)
        if as_json:
            print_json_line(
                kiosk=kiosk.id,
                name=kiosk.name,
                state=status,
                seen_at=last_seen_at and last_seen_at.isoformat(),
                devices=kiosk.devices,
            )
        last_seen_text = f"{last_seen_at:%F %R}" if last_seen_at else "never"
        fault_text = "; ".join(f"{device}: {fault}" for device, fault in kiosk.faults.items())
        rows.append((kiosk.id, kiosk.name, status, last_seen_text, fault_text))
    if not as_json:
        print_table(("Id", "Name", "State", "Last heard", ""), rows)
