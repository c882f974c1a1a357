"""Benchmarks `kiosk serve` and `kiosk prices import` in a temporary data directory."""

import asyncio
import os
import re
import subprocess
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import closing, contextmanager
from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from http.client import HTTPConnection
from itertools import islice
from multiprocessing import get_context
from pathlib import Path
from statistics import median, quantiles

import yaml
from sqlalchemy import func, select

from kiosk.app.bootstrap import open_shop
from kiosk.app.shop.pairing import create_pairing_code, pair_kiosk
from kiosk.benchmarks.fixtures import KIOSK_COMMAND, SalesGenerator, build_environment
from kiosk.benchmarks.load_generator import generate_load
from kiosk.config.settings import SETTINGS_FILE, Settings, load_settings
from kiosk.domain.price_row import build_catalogue
from kiosk.protocol.identity import load_identity
from kiosk.storage.local.database import LocalDatabase
from kiosk.storage.local.journal import Journal
from kiosk.storage.shop import tables
from kiosk.storage.shop.credentials import issue_ticket
from kiosk.storage.shop.database import ShopDatabase
from kiosk.storage.shop.fleet import register_kiosk
from kiosk.storage.shop.ingest import SalesBatch, ingest_sales
from kiosk.storage.shop.products import list_products
from kiosk.storage.spreadsheets.io import OutputCell, build_workbook, iter_csv_chunks
from kiosk.util.errors import KioskError

SOLD_PRODUCT_COUNT = 150
HISTORY_DAY_COUNT = 730
REQUESTS_PER_PAGE = 5
PAGE_PATHS = (
    *("/?days=1", "/?days=7", "/?days=28", "/?days=364", "/prices", "/prices?q=99"),
    *("/prices/product?plu=100000", "/prices/import", "/review", "/kiosks"),
    # A label ID, and the barcodes of the best seller at 1.00 and at 500 g.
    *("/find", "/find/day", "/find?q=abcdef", "/find?q=2010000001000", "/find?q=2310000005000"),
)


@dataclass
class BackOfficeBenchmark:
    """Each `measure_*` method returns metrics keyed by `--json` field. Import prices first."""

    data_directory: Path
    database: ShopDatabase
    server_process: subprocess.Popen[str]
    port: int
    web_port: int | None

    def measure_price_import(self, row_count: int) -> dict[str, float]:
        """Time inserting `row_count` products from CSV, then updating them from xlsx."""
        contents_by_format = {
            "csv": b"".join(iter_csv_chunks(_build_price_rows(row_count, base_cents=100))),
            "xlsx": build_workbook("Prices", _build_price_rows(row_count, base_cents=110), ()),
        }
        metrics = {}
        for file_format, content in contents_by_format.items():
            (path := self.data_directory / f"prices.{file_format}").write_bytes(content)
            started_at = time.perf_counter()
            subprocess.run(
                [*KIOSK_COMMAND, "prices", "import", str(path)],
                env=build_environment(self.data_directory),
                check=True,
                stdout=subprocess.DEVNULL,
            )
            metrics[f"import_{file_format}_s"] = round(time.perf_counter() - started_at, 2)
        return metrics

    def measure_throughput(self, kiosk_count: int, duration_s: float) -> dict[str, float]:
        with self.database.begin_transaction() as connection:
            keys_by_kiosk_id = {
                f"k{index}": register_kiosk(connection, f"k{index}", f"Scale {index}")
                for index in range(kiosk_count)
            }
        latencies_s, elapsed_s = asyncio.run(
            generate_load(self.port, keys_by_kiosk_id, self._create_generator(), duration_s)
        )
        return {
            "kiosks": kiosk_count,
            "sales_per_s": round(self._count_sales() / elapsed_s),
            "acknowledged_median_ms": round(1000 * median(latencies_s)),
            # The list is repeated because `quantiles` needs at least two values.
            "acknowledged_p95_ms": round(1000 * quantiles(latencies_s * 2, n=20)[-1]),
            "server_mb": _read_rss_mb(self.server_process.pid),
        }

    def measure_backlog(self, sale_count: int) -> dict[str, float]:
        """Time one kiosk sending `sale_count` pending sales, and sample both processes' RSS."""
        (kiosk_directory := self.data_directory / "kiosk").mkdir()
        pairing_code = create_pairing_code(self.database, "127.0.0.1", self.port)
        pair_kiosk(kiosk_directory, Settings().shop, pairing_code, "Backlog")
        generator, initial_count = self._create_generator(), self._count_sales()
        with closing(LocalDatabase(kiosk_directory)) as local_database:
            with local_database.connect() as cursor:
                cursor.execute("PRAGMA synchronous = OFF")
            journal = Journal(local_database, load_identity(kiosk_directory).kiosk)
            for _ in range(sale_count):
                journal.record_sale(generator.generate_line(), datetime.now(UTC))
        # A new process is used because this one's freed heap would mask any growth in RSS.
        with ProcessPoolExecutor(1, get_context("spawn")) as executor:
            kiosk_pid = executor.submit(os.getpid).result()
            send_future = executor.submit(_time_sales_upload, kiosk_directory)
            kiosk_rss_mb: list[int] = []
            server_rss_mb: list[int] = []
            while not (kiosk_rss_mb and send_future.done()):
                time.sleep(0.1)
                kiosk_rss_mb.append(_read_rss_mb(kiosk_pid))
                server_rss_mb.append(_read_rss_mb(self.server_process.pid))
        return {
            "backlog_stored": self._count_sales() - initial_count,
            "backlog_s": round(send_future.result(), 1),
            "kiosk_growth_after_first_fifth_mb": _compute_growth_mb(kiosk_rss_mb),
            "server_growth_after_first_fifth_mb": _compute_growth_mb(server_rss_mb),
        }

    def measure_pages(self, sale_count: int) -> dict[str, float]:
        """Fill the database to `sale_count` sales, and return each page's maximum latency."""
        missing_count = max(0, sale_count - self._count_sales())
        history = self._create_generator().generate_history(missing_count, HISTORY_DAY_COUNT)
        while records := list(islice(history, 2000)):
            ingest_sales(self.database, [SalesBatch("history", None, records)])
        metrics: dict[str, float] = {"sales_stored": self._count_sales()}
        if self.web_port is None:
            return metrics
        from kiosk.backoffice.web.context import SESSION_COOKIE_NAME

        with self.database.begin_transaction() as connection:
            token = issue_ticket(connection, "session", 32, timedelta(hours=1))
        cookie = f"{SESSION_COOKIE_NAME}={token}"
        for path in PAGE_PATHS:
            latencies_ms = [self._time_request(path, cookie) for _ in range(REQUESTS_PER_PAGE)]
            metrics[f"{path} ms"] = max(latencies_ms)
        return metrics

    def _time_request(self, path: str, cookie: str) -> int:
        """Return the latency of `GET path` in milliseconds."""
        with closing(HTTPConnection("127.0.0.1", self.web_port)) as connection:
            started_at = time.perf_counter()
            connection.request("GET", path, headers={"Cookie": cookie})
            response = connection.getresponse()
            if not response.read() or response.status != 200:
                raise KioskError(f"GET {path} returned {response.status}; see the server's log")
            return round(1000 * (time.perf_counter() - started_at))

    def _create_generator(self) -> SalesGenerator:
        currency = Settings().shop.currency_spec
        with self.database.connect() as connection:
            rows = list_products(connection, limit=SOLD_PRODUCT_COUNT)
        catalogue, _ = build_catalogue(date.today(), rows, currency)
        return SalesGenerator(catalogue.on_sale, currency.code)

    def _count_sales(self) -> int:
        with self.database.connect() as connection:
            return connection.scalar(select(func.count()).select_from(tables.sales)) or 0


@contextmanager
def start_backoffice_benchmark(database_url: str | None) -> Iterator[BackOfficeBenchmark]:
    """Start `kiosk serve` on `database_url`, which must be empty, or on SQLite if it is None."""
    with tempfile.TemporaryDirectory(prefix="kiosk-bench-") as temporary_directory:
        data_directory = Path(temporary_directory)
        settings = {"database": {"url": database_url}, "office": {"port": 0, "web_port": 0}}
        (data_directory / SETTINGS_FILE).write_text(yaml.safe_dump(settings))
        with ShopDatabase(data_directory, load_settings(data_directory).database) as database:
            database.initialize_schema()
            _assert_database_empty(database)
            with subprocess.Popen(
                [*KIOSK_COMMAND, "serve"],
                env=build_environment(data_directory),
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                text=True,
            ) as process:
                try:
                    banner = "".join(islice(process.stdout or (), 2))
                    port, *web_ports = map(int, re.findall(r"127\.0\.0\.1:(\d+)", banner))
                    web_port = next(iter(web_ports), None)
                    yield BackOfficeBenchmark(data_directory, database, process, port, web_port)
                finally:
                    process.terminate()


def _assert_database_empty(database: ShopDatabase) -> None:
    with database.connect() as connection:
        for table in (tables.price_history, tables.sales, tables.kiosks):
            if connection.execute(select(table).limit(1)).first():
                raise KioskError(f"{database.name} is in use; pass an empty database in --url")


def _build_price_rows(row_count: int, base_cents: int) -> list[tuple[OutputCell, ...]]:
    rows: list[tuple[OutputCell, ...]] = [("plu", "name", "kind", "unit", "price")]
    for index in range(row_count):
        price = Decimal(base_cents + index % 500) / 100
        rows.append((str(100_000 + index), f"Product {index}", "apple", "kg", price))
    return rows


def _time_sales_upload(data_directory: Path) -> float:
    with open_shop(data_directory, Settings()) as shop:
        started_at = time.perf_counter()
        shop.sync.send_sales()
        return time.perf_counter() - started_at


def _compute_growth_mb(rss_samples_mb: list[int]) -> int:
    """Return the peak RSS minus the RSS at 20% of the run, which excludes warm-up."""
    return max(rss_samples_mb) - rss_samples_mb[len(rss_samples_mb) // 5]


def _read_rss_mb(pid: int) -> int:
    page_count = int(Path(f"/proc/{pid}/statm").read_text().split()[1])
    return page_count * os.sysconf("SC_PAGE_SIZE") >> 20
