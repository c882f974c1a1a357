"""Failover between back offices, and the replay of web requests, on one MariaDB server."""

import asyncio
from contextlib import ExitStack, closing, contextmanager
from datetime import UTC

import httpx
import pytest

from kiosk.app.bootstrap import open_shop
from kiosk.app.shop.pairing import create_pairing_code, pair_kiosk
from kiosk.backoffice.handler import KioskMessageHandler
from kiosk.backoffice.service import run_back_office
from kiosk.config.settings import Settings
from kiosk.demo.backoffice import run_local_backoffice
from kiosk.protocol.messages import HeartbeatRequest, HelloRequest, PricesRequest
from kiosk.storage.shop.database import ShopDatabase
from kiosk.storage.shop.fleet import list_kiosks, register_kiosk
from kiosk.storage.shop.seed import load_sample_catalogue
from tests.support.mariadb import find_free_port
from tests.support.merchant import Merchant
from tests.support.shop import BANANAS, execute_sql
from tests.support.statements import fail_statement, listen_to_statements


@pytest.mark.parametrize("is_restarted", [False, True])
def test_kiosk_fails_over_to_announced_server(data_directory, tmp_path, mariadb, is_restarted):
    ports = [find_free_port(), find_free_port()]
    addresses = [f"127.0.0.1:{port}" for port in ports]

    @contextmanager
    def run_server(port):
        office = {"port": port, "addresses": addresses}
        settings = Settings(database={"url": mariadb.url}, office=office)
        with (
            ShopDatabase(data_directory, settings.database) as database,
            run_back_office(data_directory, database, settings, enable_web=False),
        ):
            yield database

    with run_server(ports[1]) as database, ExitStack() as stack:
        with run_server(ports[0]):
            code = create_pairing_code(database, "127.0.0.1", ports[0])
            pair_kiosk(tmp_path, Settings().shop, code, "till")
            shop = stack.enter_context(open_shop(tmp_path, Settings()))
            shop.sync.sync_all()
        if is_restarted:
            stack.close()
            shop = stack.enter_context(open_shop(tmp_path, Settings()))
        sale = shop.sales.record_sale(BANANAS)
        shop.sync.sync_all()
    assert mariadb.execute_sql("SELECT id FROM sales") == [(sale.id,)]


@pytest.mark.parametrize("statement", ["FROM tickets", "INSERT INTO products"])
def test_form_is_replayed_after_transient_error(data_directory, mariadb, statement):
    settings = Settings(database={"url": mariadb.url})
    with run_local_backoffice(data_directory, settings) as office, httpx.Client() as client:
        load_sample_catalogue(office.database)
        merchant = Merchant(client, office.page_url)
        merchant.sign_in(office.password)
        form = merchant.read_price_form("4011", "1.85")
        with fail_statement(statement):
            merchant.submit_form(*form)
        history_query = "SELECT COUNT(*) FROM price_history WHERE unit_price = 1.85"
        assert execute_sql(office.database, history_query + " AND plu = '4011'") == [(1,)]


def test_concurrent_polls_and_heartbeats_share_queries(data_directory, mariadb):
    kiosk_count, statements = 100, []
    with (
        ShopDatabase(data_directory, Settings(database={"url": mariadb.url}).database) as database,
        closing(KioskMessageHandler(database, "USD", UTC, None, bool)) as handler,
    ):
        load_sample_catalogue(database)
        with database.begin_transaction() as connection:
            keys = [register_kiosk(connection, f"k{index}", "") for index in range(kiosk_count)]
        keys[0] = "unknown"

        async def run_kiosk(index):
            hello = HelloRequest(version=1, kiosk=f"k{index}", key=keys[index])
            heartbeat = HeartbeatRequest(software="", sales_waiting=index, devices={})
            await handler.handle_request(hello, heartbeat)
            return await handler.handle_request(hello, PricesRequest())

        async def run_kiosks():
            return await asyncio.gather(*map(run_kiosk, range(kiosk_count)), return_exceptions=True)

        with listen_to_statements(statements.append):
            rejection, *responses = asyncio.run(run_kiosks())
        with database.connect() as connection:
            pending_counts = {
                kiosk.id: kiosk.pending_sale_count for kiosk in list_kiosks(connection)
            }
    assert rejection.code == "bad-key"
    assert all(response.products for response in responses)
    assert pending_counts == {f"k{index}": index for index in range(kiosk_count)}
    assert len(statements) < kiosk_count / 4
