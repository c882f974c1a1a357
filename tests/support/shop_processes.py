"""Kiosks and back offices as real processes that a test drives through a pipe and can SIGKILL."""

import multiprocessing
import os
import signal
import sys
from decimal import Decimal

# Imported here, so that each forked process starts without importing them.
import kiosk.storage.shop.migrate  # noqa: F401
from kiosk.app.bootstrap import open_shop
from kiosk.app.shop.pairing import pair_kiosk
from kiosk.backoffice.service import run_back_office
from kiosk.config.settings import load_settings
from kiosk.domain.catalogue import Unit
from kiosk.domain.sale import Line
from kiosk.storage.shop.database import ShopDatabase
from kiosk.util.errors import KioskError

POLL_INTERVAL_S = 0.3
RESPONSE_TIMEOUT_S = 120
_IO_FUNCTION_NAMES = {"execute", "executemany", "sendall", "write", "read", "recv_into"}

_CONTEXT = multiprocessing.get_context("forkserver")
_CONTEXT.set_forkserver_preload([__name__, "sqlalchemy.dialects.mysql", "pymysql"])


class ProcessKilledError(Exception):
    pass


class ChildProcess:
    """Runs `target(pipe, *arguments)`, and waits for its first message."""

    def __init__(self, target, *arguments):
        self._pipe, child_pipe = _CONTEXT.Pipe()
        self._process = _CONTEXT.Process(target=target, args=(child_pipe, *arguments), daemon=True)
        self._process.start()
        child_pipe.close()
        self._receive_response()

    def send_request(self, *request):
        self._pipe.send(request)
        return self._receive_response()

    def kill_process(self):
        self._process.kill()
        self._process.join()
        self._pipe.close()

    def _receive_response(self):
        assert self._pipe.poll(RESPONSE_TIMEOUT_S), f"no response in {RESPONSE_TIMEOUT_S} s"
        try:
            response = self._pipe.recv()
        except EOFError:
            self._process.join()
            assert self._process.exitcode == -signal.SIGKILL, "the child process crashed"
            raise ProcessKilledError from None
        if isinstance(response, KioskError):
            raise response
        return response


def serve_office(pipe, data_directory):
    settings = load_settings(data_directory)
    with (
        ShopDatabase(data_directory, settings.database) as database,
        run_back_office(
            data_directory, database, settings, enable_web=False, totals_interval_s=POLL_INTERVAL_S
        ),
    ):
        pipe.send(None)
        pipe.poll(None)


def serve_kiosk(pipe, data_directory, clock):
    """Serve requests of (clock state, I/O calls until SIGKILL or None, command, *arguments)."""
    settings = load_settings(data_directory)
    with open_shop(data_directory, settings, clock.get_time, clock) as shop:
        commands = {
            "sell": lambda *arguments: _sell_product(shop, *arguments),
            "update_order": shop.sales.record_order_event,
            "void": shop.sales.void_sale,
            "sync": shop.sync.sync_all,
            "refresh_prices": lambda: shop.prices.refresh_prices(RESPONSE_TIMEOUT_S),
            "pair": lambda code: pair_kiosk(data_directory, settings.shop, code, "till"),
            "start_sync": lambda: shop.start_sync(sync_interval_s=POLL_INTERVAL_S),
            "count_pending": shop.sales.count_pending,
        }
        pipe.send(None)
        while True:
            clock_state, io_call_limit, command, *arguments = pipe.recv()
            vars(clock).update(vars(clock_state))
            sys.setprofile(io_call_limit and _create_kill_hook(io_call_limit))
            try:
                response = commands[command](*arguments)
            except KioskError as error:
                response = KioskError(str(error))
            sys.setprofile(None)
            pipe.send(response)


def _sell_product(shop, plu, quantity, order_code):
    """Sell `quantity` pieces, or `quantity` times 37 g, at the cached price."""
    if not (product := shop.prices.get_catalogue().by_plu.get(plu)):
        raise KioskError(f"no cached price for plu={plu}")
    net_g, count = Decimal(37 * quantity), quantity if product.unit is Unit.EACH else 1
    total = round(product.unit_price * (count if product.unit is Unit.EACH else net_g / 1000))
    fields = (plu, product.name, product.unit, product.unit_price, net_g, Decimal(0), count, total)
    return shop.sales.record_sale(Line(*fields, shop.currency.code), order_code)


def _create_kill_hook(io_call_limit):
    remaining_calls = io_call_limit

    def on_profile_event(_frame, event, function):
        nonlocal remaining_calls
        if event == "c_return" and function.__name__ in _IO_FUNCTION_NAMES:
            remaining_calls -= 1
            if not remaining_calls:
                os.kill(os.getpid(), signal.SIGKILL)

    return on_profile_event
