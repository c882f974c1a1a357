"""`kiosk serve`: run the back office until SIGINT or SIGTERM."""

import logging
import signal
import sys
import time
from collections.abc import Mapping
from contextlib import suppress
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from kiosk.cli.database_context import DatabaseContext

app = typer.Typer()


@app.command("serve")
def serve_back_office(
    listen_host: Annotated[
        str | None, typer.Option("--listen", help="Overrides office.listen.")
    ] = None,
    port: Annotated[int | None, typer.Option(min=0, max=65535, help="The kiosks' port.")] = None,
    web_port: Annotated[
        int | None, typer.Option(min=0, max=65535, help="The web page's port.")
    ] = None,
    enable_web: Annotated[
        bool, typer.Option("--web/--no-web", help="Serve the merchant's web page.")
    ] = True,
    should_set_password: Annotated[
        bool, typer.Option("--set-password", help="Set the web page's password, then exit.")
    ] = False,
) -> None:
    """Run the back office: it stores the kiosks' sales, and serves the merchant's web page."""
    from kiosk.backoffice.password import has_password, set_password
    from kiosk.backoffice.service import has_web_dependencies
    from kiosk.cli.database_context import open_database_context

    logging.basicConfig(format="%(asctime)s %(message)s")
    with open_database_context() as context:
        database = context.database
        needs_password = enable_web and has_web_dependencies() and not has_password(database)
        if should_set_password or (needs_password and sys.stdin.isatty()):
            set_password(database, _read_new_password())
            print("The password is set.")
            if should_set_password:
                return
    option_values = {"listen": listen_host, "port": port, "web_port": web_port}
    overrides = {key: value for key, value in option_values.items() if value is not None}
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt):
        while True:
            with open_database_context() as context:
                _serve_until_settings_change(context, overrides, enable_web)


def _serve_until_settings_change(
    context: "DatabaseContext", overrides: Mapping[str, object], enable_web: bool
) -> None:
    """Set-up on the kiosk's screen changes the settings, and may not restart this service."""
    from kiosk.app.shop.pairing import get_office_host
    from kiosk.backoffice.password import has_password
    from kiosk.backoffice.service import run_back_office
    from kiosk.protocol.identity import join_address
    from kiosk.util.sd_notify import WATCHDOG_INTERVAL_S, notify_watchdog

    office_settings = context.settings.office.model_copy(update=overrides)
    settings = context.settings.model_copy(update={"office": office_settings})
    with run_back_office(
        context.data_directory, context.database, settings, enable_web=enable_web
    ) as back_office:
        address = join_address(get_office_host(office_settings), back_office.port)
        print(f"Kiosks connect to {address}; `kiosk pair --new` gives a code for one.")
        if back_office.web_url:
            print(f"The web page is at {back_office.web_url}")
            if not has_password(context.database):
                print("It is locked until you run `kiosk serve --set-password`.")
        elif enable_web:
            print("For the web page, install the `office` extra: produce-kiosk[office].")
        sys.stdout.flush()
        while not _have_settings_changed(context):
            back_office.ping_event_loop()
            notify_watchdog()
            time.sleep(WATCHDOG_INTERVAL_S)


def _have_settings_changed(context: "DatabaseContext") -> bool:
    """An invalid or missing file, as during an edit, does not count as a change."""
    from kiosk.config.settings import SETTINGS_FILE, Settings, read_yaml
    from kiosk.util.errors import KioskError

    try:
        return read_yaml(context.data_directory / SETTINGS_FILE, Settings) != context.settings
    except KioskError:
        return False


def _read_new_password() -> str:
    if not sys.stdin.isatty():
        return sys.stdin.readline().rstrip("\r\n")
    prompt = "New password for the web page"
    return str(typer.prompt(prompt, hide_input=True, confirmation_prompt=True))
