"""Runs the web application under uvicorn on a background thread."""

import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager

import uvicorn

from kiosk.app.shop.pairing import get_office_host
from kiosk.backoffice.web.app import build_app
from kiosk.backoffice.web.context import AppContext
from kiosk.config.schema import is_loopback
from kiosk.protocol.certificate import create_server_context, load_server_context
from kiosk.protocol.identity import join_address

MAX_CONNECTIONS = 200


@contextmanager
def run_web_server(app_context: AppContext, certificate: str) -> Iterator[str]:
    """Serve until the context exits, and yield the base URL.

    TLS uses `office.web_certificate` if it is set. Otherwise it uses the PEM `certificate`,
    unless `office.listen` is a loopback address, where the server uses plain HTTP.
    """
    office_settings = app_context.settings.office
    config = uvicorn.Config(
        build_app(app_context),
        log_config=None,
        access_log=False,
        lifespan="off",
        ws="none",
        proxy_headers=False,
        server_header=False,
        limit_concurrency=MAX_CONNECTIONS,
        timeout_graceful_shutdown=1,
    )
    config.load()
    host = office_settings.listen
    if office_settings.web_certificate:
        config.ssl = load_server_context(office_settings.web_certificate)
    elif not is_loopback(host):
        config.ssl = create_server_context(certificate)
    address_family = socket.AF_INET6 if ":" in host else socket.AF_INET
    with socket.create_server((host, office_settings.web_port), family=address_family) as listener:
        # Accepted sockets inherit this. Without it, Nagle's algorithm can delay a body by 40 ms.
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        address = join_address(get_office_host(office_settings), listener.getsockname()[1])
        server = uvicorn.Server(config)
        thread = threading.Thread(target=server.run, args=([listener],), name="web", daemon=True)
        thread.start()
        try:
            yield f"{'https' if config.ssl else 'http'}://{address}/"
        finally:
            server.should_exit = True
            thread.join()
