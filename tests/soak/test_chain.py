"""Three Galera nodes and three `kiosk serve`, which fail under the load of 2,000 kiosks.

KIOSK_SOAK_KIOSKS sets another number of kiosks. Run with `-s` to see the sales per second.
"""

import os
import resource
import secrets
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from datetime import date
from itertools import cycle, pairwise

import httpx
import pytest

from kiosk.app.shop.pairing import get_office_certificate
from kiosk.backoffice.password import set_password
from kiosk.benchmarks.fixtures import SalesGenerator
from kiosk.config.paths import get_resource_directory
from kiosk.config.schema import get_currency
from kiosk.domain.price_row import build_catalogue
from kiosk.protocol.certificate import compute_fingerprint
from kiosk.protocol.identity import Pairing
from kiosk.storage.shop.database import ShopDatabase
from kiosk.storage.shop.fleet import register_kiosk
from kiosk.storage.shop.products import list_products
from kiosk.storage.shop.seed import load_sample_catalogue
from tests.support.api import NO_KEEP_ALIVE, FeedReader, create_client, create_secret
from tests.support.galera import GaleraNode, run_galera_cluster
from tests.support.mariadb import find_free_port
from tests.support.merchant import Merchant
from tests.support.shop import execute_sql, run_server_process, write_settings
from tests.support.simulated_kiosks import SimulatedKiosk
from tests.support.waiting import wait_until

pytestmark = [pytest.mark.soak, pytest.mark.timeout(3600)]

KIOSK_COUNT = int(os.environ.get("KIOSK_SOAK_KIOSKS", 2000))
SERVER_COUNT = 3
STEADY_PERIOD_S = 20
OUTAGE_S = 10
FREEZE_S = 25
PASSWORD = secrets.token_hex(8)


class Chain:
    """The servers, which use the `shop_office` role, and a `database` opened as root."""

    def __init__(self, stack, directory):
        self._stack = stack
        self.cluster = stack.enter_context(run_galera_cluster())
        scratch_database = self.cluster.create_database()
        scratch_database.run_script(
            (get_resource_directory("sql") / "grants.sql").read_text()
            + f"CREATE USER office@'127.0.0.1' IDENTIFIED BY '{PASSWORD}' REQUIRE SSL;"
            "GRANT shop_office TO office@'127.0.0.1';"
            "SET DEFAULT ROLE shop_office FOR office@'127.0.0.1';"
        )
        self._database_name = scratch_database.name
        self.database = self.open_database(self.cluster.nodes)
        load_sample_catalogue(self.database)
        set_password(self.database, PASSWORD)

        ports = [(find_free_port(), find_free_port()) for _ in range(SERVER_COUNT)]
        self.addresses = [f"127.0.0.1:{port}" for port, _ in ports]
        self.web_urls = [f"http://127.0.0.1:{web_port}/" for _, web_port in ports]
        self._directories = [directory / f"office{index}" for index in range(SERVER_COUNT)]
        database_settings = self.cluster.build_settings(
            self._database_name, self.cluster.nodes, f"office:{PASSWORD}"
        )
        for data_directory, (port, web_port) in zip(self._directories, ports, strict=True):
            write_settings(
                data_directory,
                database=database_settings.model_dump(mode="json"),
                office={"port": port, "web_port": web_port, "addresses": self.addresses},
            )
        with ThreadPoolExecutor(SERVER_COUNT) as executor:
            self.processes = list(executor.map(self.start_server, range(SERVER_COUNT)))

    def open_database(self, nodes):
        settings = self.cluster.build_settings(self._database_name, nodes)
        return self._stack.enter_context(ShopDatabase(self.cluster.ca_path.parent, settings))

    def start_server(self, index):
        return self._stack.enter_context(run_server_process(self._directories[index]))[0]

    def create_kiosks(self, load_event, stop_event):
        fingerprint = compute_fingerprint(get_office_certificate(self.database))
        with self.database.begin_transaction() as connection:
            catalogue, _ = build_catalogue(
                date.today(), list_products(connection), get_currency("USD")
            )
            keys = [
                register_kiosk(connection, f"k{index}", f"Scale {index}")
                for index in range(KIOSK_COUNT)
            ]
        generator = SalesGenerator(catalogue.on_sale, "USD")
        return [
            SimulatedKiosk(
                f"k{index}",
                Pairing(
                    address=self.addresses[index % SERVER_COUNT], fingerprint=fingerprint, key=key
                ),
                generator,
                load_event,
                stop_event,
            )
            for index, key in enumerate(keys)
        ]


def use_pages(web_urls, stop_event):
    """Change a price on one server and read it on the next; return each round's duration."""
    durations_s = []
    with httpx.Client(limits=NO_KEEP_ALIVE) as client:
        merchants = [Merchant(client, url) for url in web_urls]
        merchants[0].sign_in(PASSWORD)
        while not stop_event.is_set():
            index, started_at = len(durations_s), time.monotonic()
            editor, reader = merchants[index % 2], merchants[(index + 1) % 2]
            price = f"1.{61 + 2 * (index % 15)}"
            editor.submit_form(*editor.read_price_form("4011", price))
            assert f'value="{price}"' in reader.get_page("/prices/product?plu=4011").text
            reader.get_page(("/", "/prices", "/review", "/kiosks")[index % 4])
            durations_s.append(time.monotonic() - started_at)
    return durations_s


def follow_feed(clients, stop_event):
    """Read the sales feed from alternate servers until `stop_event`, and return the reader."""
    reader = FeedReader()
    for client in cycle(clients):
        reader.read_page(client)
        if stop_event.wait(0.5):
            break
    return reader


def inject_faults(chain):
    """Fail the node that takes the writes, four times; then kill a server."""
    cluster = chain.cluster
    for restart in (GaleraNode.restart, GaleraNode.restart, GaleraNode.restart_with_empty_disk):
        node = cluster.find_writing_node()
        node.kill_process()
        time.sleep(OUTAGE_S)
        restart(node)
        node.wait_until_synced()
        cluster.wait_until_synced()
    with cluster.find_writing_node().suspend_process():
        time.sleep(FREEZE_S)
    time.sleep(OUTAGE_S)
    cluster.wait_until_synced()
    chain.processes[-1].kill()
    time.sleep(OUTAGE_S)
    chain.start_server(SERVER_COUNT - 1)


def test_chain_loses_no_sale_and_shows_no_error_while_nodes_fail(tmp_path):
    _, max_file_count = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (max_file_count, max_file_count))
    load_event, stop_event = threading.Event(), threading.Event()
    with ExitStack() as stack:
        # Each thread that waits for the GIL wakes once per interval, which 2,000 cannot afford.
        stack.callback(sys.setswitchinterval, sys.getswitchinterval())
        sys.setswitchinterval(5)
        chain = Chain(stack, tmp_path)
        kiosks = chain.create_kiosks(load_event, stop_event)
        secret = create_secret(chain.database, "read")
        clients = [stack.enter_context(create_client(url, secret)) for url in chain.web_urls[:2]]
        executor = stack.enter_context(ThreadPoolExecutor())
        stack.callback(stop_event.set)
        merchant_future = executor.submit(use_pages, chain.web_urls[:2], stop_event)
        feed_future = executor.submit(follow_feed, clients, stop_event)
        for kiosk in kiosks:
            kiosk.start()
            stack.callback(kiosk.abort)
        wait_until(lambda: all(kiosk.is_connected for kiosk in kiosks), 600, 1)
        load_event.set()
        wait_until(lambda: all(kiosk.acknowledgement_times for kiosk in kiosks), 240, 1)
        steady_start = time.monotonic()
        time.sleep(STEADY_PERIOD_S)
        faults_start = time.monotonic()
        inject_faults(chain)
        faults_end = time.monotonic()
        stop_event.set()
        wait_until(lambda: not any(kiosk.is_alive() for kiosk in kiosks), 240, 1)

        times = sorted(moment for kiosk in kiosks for moment in kiosk.acknowledgement_times)

        def compute_rate(start, end):
            return round(sum(start <= moment < end for moment in times) / (end - start))

        print(
            f"\n{len(times)} sales from {KIOSK_COUNT} kiosks; "
            f"{compute_rate(steady_start, faults_start)} a second when healthy, and "
            f"{compute_rate(faults_start, faults_end)} over {faults_end - faults_start:.0f} s of "
            f"faults; longest pause {max(end - start for start, end in pairwise(times)):.1f} s; "
            f"{sum(kiosk.retry_count for kiosk in kiosks)} requests failed on every server"
        )
        expected_totals = {}
        for kiosk in kiosks:
            assert not kiosk.unexpected_responses
            expected_totals |= kiosk.totals_by_sale_id
        for node in chain.cluster.nodes:
            database = chain.open_database([node])
            rows = execute_sql(database, "SELECT id, total_minor FROM sales")
            assert len(rows) == len(expected_totals)
            assert dict(rows) == expected_totals
            for table in ("hour_totals", "product_totals"):
                totals = execute_sql(database, f"SELECT SUM(items), SUM(total_minor) FROM {table}")
                assert totals == [(len(rows), sum(expected_totals.values()))]
            # Otherwise a repair could have hidden a sale that was counted twice.
            repair_query = "SELECT value FROM shop_settings WHERE name = 'totals_rebuilt_at'"
            assert not execute_sql(database, repair_query)
        reader = feed_future.result()
        reader.read_all(clients[0])
        assert sorted(reader.sale_ids) == sorted(expected_totals)
        durations_s = merchant_future.result()
        print(f"{len(durations_s)} price changes; the slowest took {max(durations_s):.1f} s")
