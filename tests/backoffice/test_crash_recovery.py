"""Fault injection: kills kiosks, two servers and their database at random, and drops responses."""

import random
import select
import socket
import socketserver
import sqlite3
import threading
import time
from collections import Counter
from contextlib import ExitStack, closing, suppress
from functools import partial
from pathlib import Path
from signal import SIGKILL
from subprocess import DEVNULL

import pytest

from kiosk.app.bootstrap import open_shop
from kiosk.config.settings import load_settings
from kiosk.demo.backoffice import run_local_backoffice
from kiosk.util.errors import KioskError
from tests.support.mariadb import find_free_port
from tests.support.shop import start_python, write_settings
from tests.support.waiting import wait_until

PROJECT_ROOT = Path(__file__).parents[2]


class LossyProxy(socketserver.ThreadingTCPServer):
    """A TCP proxy that forwards every request, and randomly disconnects instead of responding."""

    daemon_threads = True

    def __init__(self, upstream_port, rng, fault_counts):
        super().__init__(("127.0.0.1", 0), None)
        self.upstream_port, self.rng, self.fault_counts = upstream_port, rng, fault_counts
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def finish_request(self, client_socket, _):
        upstream_address = ("127.0.0.1", self.upstream_port)
        with suppress(OSError), socket.create_connection(upstream_address) as server_socket:
            response_count = 0
            while True:
                source_socket = select.select([client_socket, server_socket], [], [])[0][0]
                if not (chunk := source_socket.recv(65536)):
                    return
                is_response = source_socket is server_socket
                response_count += is_response
                if is_response and response_count > 3 and self.rng.random() < 0.1:
                    self.fault_counts["dropped responses"] += 1
                    return
                (client_socket if is_response else server_socket).sendall(chunk)


class RestartableProcess:
    def __init__(self, start_process):
        self.start_process = start_process
        self.process = start_process()

    def kill_process(self):
        self.process.kill()
        self.process.wait()

    def ensure_running(self):
        if self.process.poll() is not None:
            self.process = self.start_process()


def read_confirmed_sales(kiosk_directories):
    """Return totals by sale id from the `selling_process` logs, ignoring a partial last line."""
    paths = [directory / "confirmed" for directory in kiosk_directories]
    lines = [line for path in paths if path.exists() for line in path.read_text().split("\n")[:-1]]
    return {sale_id: int(total) for sale_id, total in map(str.split, lines)}


def read_journal_rows(kiosk_directory):
    with closing(sqlite3.connect(kiosk_directory / "kiosk.db")) as connection:
        return connection.execute("SELECT id, total FROM journal").fetchall()


@pytest.mark.parametrize(
    ("sale_count", "kiosk_count", "round_count"),
    [
        (300, 2, 1),
        pytest.param(10_000, 4, 15, marks=[pytest.mark.soak, pytest.mark.timeout(1800)]),
    ],
)
def test_confirmed_sales_stored_exactly_once(
    data_directory, tmp_path, mariadb, sale_count, kiosk_count, round_count
):
    rng, fault_counts = random.Random(sale_count), Counter()
    kiosk_directories = [tmp_path / f"kiosk{index}" for index in range(kiosk_count)]
    ports = [find_free_port(), find_free_port()]

    def start_server(port):
        arguments = ("-m", "kiosk", "serve", "--no-web", "--port", port)
        return start_python(data_directory, *arguments, stdout=DEVNULL, stderr=DEVNULL)

    def start_kiosk(directory):
        arguments = ("-m", "tests.support.selling_process", rng.random(), 0.05)
        return start_python(directory, *arguments, cwd=PROJECT_ROOT)

    def count_stored_sales():
        return mariadb.execute_sql("SELECT COUNT(*) FROM sales")[0][0]

    with ExitStack() as stack:
        proxies = [stack.enter_context(LossyProxy(port, rng, fault_counts)) for port in ports]
        for proxy in proxies:
            stack.callback(proxy.shutdown)
        addresses = [f"127.0.0.1:{proxy.server_address[1]}" for proxy in proxies]
        settings = write_settings(data_directory, database={"url": mariadb.url})
        with run_local_backoffice(data_directory, settings, serve_web=False) as office:
            for directory in kiosk_directories:
                addresses.reverse()
                write_settings(directory, office={"addresses": addresses})
                office.pair_kiosk(directory)
        servers = [RestartableProcess(partial(start_server, port)) for port in ports]
        kiosks = [RestartableProcess(partial(start_kiosk, path)) for path in kiosk_directories]
        for process in servers + kiosks:
            stack.callback(process.kill_process)

        def restart_and_check_progress(initial_count):
            exit_codes = {kiosk.process.poll() for kiosk in kiosks}
            assert exit_codes <= {None, -SIGKILL}, f"a kiosk crashed: exit_codes={exit_codes}"
            for process in servers + kiosks:
                process.ensure_running()
            return count_stored_sales() > initial_count + 5

        while (
            fault_counts["database"] < round_count
            or len(read_confirmed_sales(kiosk_directories)) < sale_count
        ):
            for target in rng.sample(["kiosk", "kiosk", "server", "server", "database"], 5):
                # A kill tests recovery only if it interrupts traffic, so wait for new sales.
                wait_until(partial(restart_and_check_progress, count_stored_sales()), 120)
                time.sleep(rng.random())
                fault_counts[target] += 1
                if target == "database":
                    mariadb.server.kill_process()
                    mariadb.server.start()
                else:
                    rng.choice(kiosks if target == "kiosk" else servers).kill_process()

        def try_drain_journal(shop):
            for server in servers:
                server.ensure_running()
            with suppress(KioskError):
                shop.sync.send_sales()
            return shop.get_status().pending_sale_count == 0

        for kiosk in kiosks:
            kiosk.kill_process()
        for directory in kiosk_directories:
            with open_shop(directory, load_settings(directory)) as shop:
                wait_until(partial(try_drain_journal, shop), 120)

    stored_rows = mariadb.execute_sql("SELECT id, total_minor FROM sales")
    confirmed_sales = read_confirmed_sales(kiosk_directories)
    assert confirmed_sales.items() <= set(stored_rows)
    journal_rows = [row for directory in kiosk_directories for row in read_journal_rows(directory)]
    assert sorted(stored_rows) == sorted(journal_rows)
    takings = sum(total for _, total in stored_rows)
    for table in ("hour_totals", "product_totals"):
        assert mariadb.execute_sql(f"SELECT SUM(total_minor) FROM {table}") == [(takings,)]
    assert mariadb.execute_sql("SELECT * FROM rejected_sales") == []
    assert fault_counts["dropped responses"]
    print(
        f"{len(confirmed_sales)} confirmed, {len(stored_rows)} stored, {takings} cents; "
        f"{dict(fault_counts)}"
    )
