"""Starts and stops the protocol server and, if its dependencies are installed, the web server."""

import asyncio
import os
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from datetime import tzinfo
from importlib.util import find_spec
from pathlib import Path

from babel.localtime import get_localzone

from kiosk.app.shop.clock import get_zone_name
from kiosk.app.shop.pairing import get_office_certificate
from kiosk.app.shop.totals_verifier import TotalsVerifier
from kiosk.backoffice.handler import KioskMessageHandler, SalesStoredCallback
from kiosk.config.settings import Settings
from kiosk.protocol.certificate import create_server_context
from kiosk.protocol.server import ProtocolServer, ServerLimits
from kiosk.storage.shop.database import ShopDatabase
from kiosk.storage.shop.retry import retry_transient_errors
from kiosk.storage.shop.shop_settings import get_setting, save_setting
from kiosk.util.errors import KioskError

TOTALS_INTERVAL_S = 10
_WEB_DEPENDENCIES = ("fastapi", "fastapi_offline", "jinja2", "python_multipart", "uvicorn")


@dataclass(frozen=True, slots=True)
class BackOffice:
    port: int
    web_url: str | None
    ping_event_loop: Callable[[], None]
    """Blocks until the protocol server's event loop runs a task: the watchdog's liveness check."""


def has_web_dependencies() -> bool:
    return all(map(find_spec, _WEB_DEPENDENCIES))


@contextmanager
def run_back_office(
    data_directory: Path,
    database: ShopDatabase,
    settings: Settings,
    *,
    enable_web: bool = True,
    on_stored: SalesStoredCallback | None = None,
    limits: ServerLimits | None = None,
    totals_interval_s: float = TOTALS_INTERVAL_S,
) -> Iterator[BackOffice]:
    """Run the servers on background threads until the context exits.

    `data_directory` locates the installed model, whose kinds the web interface suggests.
    Raises KioskError if `office.port` or `office.web_port` cannot be bound.
    """
    office_settings = settings.office
    certificate = get_office_certificate(database)
    zone = settings.shop.zone_info or get_localzone()
    # Also published before each check, because a restored dump may have another zone or none.
    totals_verifier = TotalsVerifier(lambda: _publish_zone(database, zone))
    _publish_zone(database, zone)
    handler = KioskMessageHandler(
        database, settings.shop.currency, zone, on_stored, totals_verifier.request_full_pass
    )
    server = ProtocolServer(
        handler,
        create_server_context(certificate),
        limits or ServerLimits(),
        addresses=office_settings.addresses,
    )
    with ExitStack() as stack:
        stack.callback(handler.close)
        totals_verifier.start(totals_interval_s)
        stack.callback(totals_verifier.stop)
        loop = stack.enter_context(_run_event_loop())
        stack.callback(lambda: asyncio.run_coroutine_threadsafe(server.close(), loop).result())
        host = office_settings.listen
        with _wrap_bind_error("office.port", host, office_settings.port):
            start_coroutine = server.start(host, office_settings.port)
            port = asyncio.run_coroutine_threadsafe(start_coroutine, loop).result()
        web_url = None
        if enable_web and has_web_dependencies():
            from kiosk.backoffice.web.context import AppContext
            from kiosk.backoffice.web.server import run_web_server

            app_context = AppContext(data_directory, database, settings, kiosk_port=port)
            with _wrap_bind_error("office.web_port", host, office_settings.web_port):
                web_url = stack.enter_context(run_web_server(app_context, certificate))

        def ping_event_loop() -> None:
            asyncio.run_coroutine_threadsafe(asyncio.sleep(0), loop).result()

        yield BackOffice(port, web_url, ping_event_loop)


@retry_transient_errors
def _publish_zone(database: ShopDatabase, zone: tzinfo) -> ShopDatabase:
    """Save `zone` for the kiosks that write to `database` directly, and return `database`."""
    with database.connect() as connection:
        is_current = get_setting(connection, "timezone") == get_zone_name(zone)
    if not is_current:
        with database.begin_transaction() as connection:
            save_setting(connection, "timezone", get_zone_name(zone))
    return database


@contextmanager
def _run_event_loop() -> Iterator[asyncio.AbstractEventLoop]:
    loop = asyncio.new_event_loop()
    thread = threading.Thread(target=loop.run_forever, name="back office", daemon=True)
    thread.start()
    try:
        yield loop
    finally:
        loop.call_soon_threadsafe(loop.stop)
        thread.join()
        loop.close()


@contextmanager
def _wrap_bind_error(settings_key: str, host: str, port: int) -> Iterator[None]:
    """Convert an OSError to a KioskError that names `host`, `port` and `settings_key`."""
    try:
        yield
    except OSError as error:
        error_message = os.strerror(error.errno) if error.errno and error.errno > 0 else error
        raise KioskError(
            f"cannot listen on {host} port {port}: {error_message}; "
            f"stop whatever is using it, or change office.listen or {settings_key}"
        ) from error
