"""A whole shop under random faults, and a model of what its reports must show."""

import json
import shutil
import sqlite3
from collections import Counter, defaultdict
from contextlib import closing, suppress
from dataclasses import dataclass, field
from datetime import date, datetime
from pathlib import Path
from zoneinfo import ZoneInfo

import pymysql

from kiosk.app.backup.archive import create_backup
from kiosk.app.backup.restore import restore_backup
from kiosk.app.shop.host_clock import TimeSource
from kiosk.app.shop.pairing import create_pairing_code
from kiosk.domain.order_code import generate_order_code
from kiosk.domain.order_event import OrderStatus
from kiosk.domain.payment import PaymentMethod
from kiosk.domain.sale import Sale
from kiosk.domain.sale_record import SaleRecord
from kiosk.storage.shop.database import ShopDatabase
from kiosk.storage.shop.orders import sum_unpaid
from kiosk.storage.shop.reports import Period, build_report
from kiosk.storage.shop.sales import iter_sales
from kiosk.storage.shop.seed import load_sample_catalogue
from kiosk.util.errors import KioskError
from tests.support.clocks import SimulatedClock
from tests.support.clone import clone_card
from tests.support.mariadb import find_free_port
from tests.support.shop import NOON, write_settings
from tests.support.shop_processes import ChildProcess, ProcessKilledError, serve_kiosk, serve_office

SHOP_ZONE = ZoneInfo("America/New_York")
PERIOD = Period(date(2024, 1, 1), date(2031, 1, 1))
PLUS = ("4011", "4048", "4062")
CLOCK_ERRORS_S = [hours * 3600 for hours in (-9000, -49, -13, -1, 1, 11, 800)]
MAX_KIOSKS = 3
ORDER_UPDATES = [
    *[("finished", "till"), ("paid", "cash"), ("declared", "pix")] * 2,
    *[("finished", "pix"), ("rejected", "pix"), ("abandoned", "pix")],
]
TABLE_MARKER = "\n-- Table structure for table"


@dataclass
class ExpectedSale:
    sale: Sale
    true_time: float
    boot_id: str
    allowed_times: set[float]
    """More than one after a kill that may have preceded or followed a correction."""
    is_final: bool | None
    """True once checked against network time; None if a kill makes that unknown."""
    must_be_marked: bool
    is_voided: bool = False


@dataclass
class Kiosk:
    directory: Path
    settings: dict
    clock: SimulatedClock
    is_paired: bool
    was_verified: bool = False
    process: ChildProcess | None = None
    order_code: str | None = None
    """None sells as the first release did, with no order."""
    sale_ids: list[str] = field(default_factory=list)
    backups: list[tuple[Path, list[str]]] = field(default_factory=list)
    unrestored_backups: list[tuple[Path, list[str]]] = field(default_factory=list)
    """The last backups of replaced cards, which may hold the only copy of a sale."""

    def run_command(self, *command, io_call_limit=None):
        self.process = self.process or ChildProcess(serve_kiosk, self.directory, self.clock)
        try:
            return self.process.send_request(self.clock, io_call_limit, *command)
        except ProcessKilledError:
            self.kill_process()
            raise

    def kill_process(self):
        if self.process:
            self.process.kill_process()
            self.process = None

    def read_last_record(self):
        with closing(sqlite3.connect(self.directory / "kiosk.db")) as connection:
            query = "SELECT record FROM journal ORDER BY sequence DESC LIMIT 1"
            return next((json.loads(record) for (record,) in connection.execute(query)), {})


class ShopModel:
    """A paired kiosk, a kiosk with `database.url`, and a back office, each in another time zone."""

    def __init__(self, directory, mariadb, random):
        self.directory, self.mariadb, self.random = directory, mariadb, random
        self.sales: dict[str, ExpectedSale] = {}
        self.order_updates = defaultdict(set)
        self.office = None
        self.port = find_free_port()
        settings = write_settings(
            directory / "office",
            database={"url": mariadb.url},
            office={"port": self.port},
            shop={"timezone": SHOP_ZONE.key},
        )
        self.database = ShopDatabase(directory / "office", settings.database)
        load_sample_catalogue(self.database)
        paired_settings = {"shop": {"timezone": "Asia/Kolkata"}}
        direct_settings = {
            "shop": {"timezone": "Pacific/Auckland"},
            "database": {"url": mariadb.url},
        }
        self.kiosks = [
            Kiosk(directory / name, sections, SimulatedClock(NOON.timestamp()), name == "paired")
            for name, sections in (("paired", paired_settings), ("direct", direct_settings))
        ]

    def open_shop(self):
        self.start_office()
        for kiosk in self.kiosks:
            self._install_card(kiosk)
        self.dumps = [self.mariadb.dump_sql()]

    def close(self):
        for kiosk in self.kiosks:
            kiosk.kill_process()
        self.kill_office()
        self.database.close()

    def run_step(self, name):
        """Advance the time, then run the action `name` on a random kiosk."""
        elapsed_s = self.random.choice((1, 60, 1800, 30_000))
        for kiosk in self.kiosks:
            kiosk.clock.advance_time(elapsed_s)
        getattr(self, name)(self.random.choice(self.kiosks))

    def sell_item(self, kiosk, io_call_limit=None):
        command = ("sell", self.random.choice(PLUS), self.random.randint(1, 40), kiosk.order_code)
        try:
            sale = kiosk.run_command(*command, io_call_limit=io_call_limit)
        except KioskError as error:
            assert "no cached price" in str(error)
            return
        except ProcessKilledError:
            # An unconfirmed sale counts if, and only if, it reached the journal.
            record = kiosk.read_last_record()
            if "total" not in record or record["voids"] or record["id"] in self.sales:
                return
            sale = SaleRecord.model_validate(record).to_sale()
        clock = kiosk.clock
        kiosk.sale_ids.append(sale.id)
        self.sales[sale.id] = ExpectedSale(
            sale,
            clock.true_time,
            clock.boot_id,
            allowed_times={clock.get_time()},
            is_final=clock.source is TimeSource.NETWORK,
            must_be_marked=not (clock.has_rtc or kiosk.was_verified),
        )

    def void_sale(self, kiosk, io_call_limit=None):
        if not kiosk.sale_ids:
            return
        expected = self.sales[self.random.choice(kiosk.sale_ids)]
        try:
            kiosk.run_command("void", expected.sale.id, io_call_limit=io_call_limit)
            expected.is_voided = True
        except KioskError:
            assert expected.is_voided
        except ProcessKilledError:
            expected.is_voided |= kiosk.read_last_record().get("voids") == expected.sale.id

    def update_order(self, kiosk, io_call_limit=None):
        """Change the status of the open order or an earlier one, then start a new order."""
        earlier_codes = [self.sales[sale_id].sale.order_code for sale_id in kiosk.sale_ids]
        code = self.random.choice([kiosk.order_code, *earlier_codes[-2:]])
        status, method = self.random.choice(ORDER_UPDATES)
        kiosk.order_code = generate_order_code()
        if code is None:
            return
        command = ("update_order", code, OrderStatus(status), PaymentMethod(method))
        try:
            kiosk.run_command(*command, io_call_limit=io_call_limit)
        except KioskError as error:
            assert "has no order" in str(error) or ("paid", "cash") in self.order_updates[code]
            return
        except ProcessKilledError:
            record = kiosk.read_last_record()
            if [record.get(key) for key in ("order_code", "status", "method")] != list(command[1:]):
                return
        self.order_updates[code].add((status, method))

    def is_takings(self, sale):
        updates = self.order_updates[sale.order_code]
        if sale.order_code is None or ("paid", "cash") in updates:
            return True
        is_settled = bool(updates & {("finished", "till"), ("declared", "pix")})
        return is_settled and ("rejected", "pix") not in updates

    def sync_kiosk(self, kiosk, io_call_limit=None):
        is_complete = True
        try:
            kiosk.run_command("sync", io_call_limit=io_call_limit)
        except KioskError:
            pass  # An outage; corrections are journalled before any request.
        except ProcessKilledError:
            is_complete = False
        if kiosk.clock.source:
            self._expect_corrections(kiosk.clock, is_complete)

    def edit_price(self, kiosk):
        price, plu = self.random.randint(5, 999) / 100, self.random.choice(PLUS)
        self.mariadb.execute_sql("UPDATE products SET unit_price = %s WHERE plu = %s", price, plu)
        kiosk.run_command("refresh_prices")

    def kill_during_write(self, kiosk):
        write_record = self.random.choice((self.sell_item, self.void_sale, self.update_order))
        write_record(kiosk, self.random.randint(1, 12))
        kiosk.kill_process()

    def kill_during_sync(self, kiosk):
        self.sync_kiosk(kiosk, self.random.randint(1, self.random.choice((15, 150))))
        kiosk.kill_process()

    def kill_office(self, _kiosk=None):
        if self.office:
            self.office.kill_process()
            self.office = None

    def start_office(self, _kiosk=None):
        self.office = self.office or ChildProcess(serve_office, self.directory / "office")

    def kill_database(self, kiosk):
        self.mariadb.server.kill_process()
        try:
            self.sell_item(kiosk)
            self.sync_kiosk(kiosk)
        finally:
            self.mariadb.server.start()

    def reboot_kiosk(self, kiosk):
        kiosk.kill_process()
        error_s, has_rtc = self.random.choice([0, *CLOCK_ERRORS_S]), self.random.random() < 0.3
        kiosk.clock = SimulatedClock(kiosk.clock.true_time, error_s, has_rtc=has_rtc)
        kiosk.was_verified = False

    def step_clock(self, kiosk):
        """The clock jumps to a wrong time, either unnoticed or because staff typed it."""
        source = self.random.choice((None, TimeSource.STAFF))
        kiosk.clock.set_time(source, self.random.choice(CLOCK_ERRORS_S))
        kiosk.was_verified |= bool(source)

    def verify_clock(self, kiosk):
        kiosk.clock.set_time(self.random.choice(list(TimeSource)))
        kiosk.was_verified = True

    def back_up_kiosk(self, kiosk):
        kiosk.run_command("count_pending")
        (backup_directory := self.directory / "backups").mkdir(exist_ok=True)
        kiosk.backups.append((create_backup(kiosk.directory, backup_directory), [*kiosk.sale_ids]))

    def restore_kiosk(self, kiosk):
        if kiosk.unrestored_backups or kiosk.backups:
            unrestored = kiosk.unrestored_backups
            path, sale_ids = unrestored.pop() if unrestored else self.random.choice(kiosk.backups)
            kiosk.kill_process()
            list(restore_backup(kiosk.directory, path))
            kiosk.sale_ids += [sale_id for sale_id in sale_ids if sale_id not in kiosk.sale_ids]

    def replace_card(self, kiosk):
        self.back_up_kiosk(kiosk)
        kiosk.unrestored_backups.append(kiosk.backups[-1])
        self.reboot_kiosk(kiosk)
        shutil.rmtree(kiosk.directory)
        kiosk.sale_ids = []
        self._install_card(kiosk)

    def clone_card(self, kiosk):
        if len(self.kiosks) == MAX_KIOSKS:
            return
        kiosk.kill_process()
        directory = clone_card(kiosk.directory, self.directory / "clone")
        clone = Kiosk(directory, kiosk.settings, kiosk.clock, kiosk.is_paired)
        clone.sale_ids = [*kiosk.sale_ids]
        self.reboot_kiosk(clone)
        self.kiosks.append(clone)

    def pair_kiosk(self, kiosk):
        if kiosk.is_paired:
            self.start_office()
            kiosk.run_command("pair", create_pairing_code(self.database, "127.0.0.1", self.port))
        kiosk.run_command("refresh_prices")

    def dump_database(self, _kiosk):
        self.dumps.append(self.mariadb.dump_sql())

    def restore_database(self, _kiosk):
        """Load any earlier dump, while the kiosks sell and upload between its tables."""
        header, *tables = self.random.choice(self.dumps).split(TABLE_MARKER)
        split_indexes = sorted(self.random.sample(range(1, len(tables)), self.random.randint(0, 2)))
        for start, end in zip([0, *split_indexes], [*split_indexes, None], strict=True):
            self._load_script(TABLE_MARKER.join([header, *tables[start:end]]))
            for kiosk in self.kiosks if end else ():
                self.sell_item(kiosk)
                self.sync_kiosk(kiosk)

    def settle_shop(self):
        """Do what the manual asks of staff, then leave the rest to the background services."""
        self.start_office()
        for kiosk in self.kiosks:
            while kiosk.unrestored_backups:
                self.restore_kiosk(kiosk)
            self.pair_kiosk(kiosk)
            self.sync_kiosk(kiosk)
            assert kiosk.run_command("count_pending") == 0
            kiosk.run_command("start_sync")

    def check_records(self):
        """Assert that the shop has exactly the expected records; return the unvoided sales."""
        records = list(iter_sales(self.database, PERIOD.first_day, PERIOD.last_day))
        sales = {record.id: record for record in records if not record.voids}
        voids = {record.voids: record for record in records if record.voids}
        assert len(records) == len(sales) + len(voids)
        assert sales.keys() == self.sales.keys()
        assert voids.keys() == {key for key, expected in self.sales.items() if expected.is_voided}
        for sale in sales.values():
            expected, local_time = self.sales[sale.id], sale.sold_at.astimezone(SHOP_ZONE)
            assert sale.line == expected.sale.line
            assert sale.sold_at.timestamp() in expected.allowed_times
            assert sale.time_in_doubt or not expected.must_be_marked
            if void := voids.get(sale.id):
                assert (void.day, void.hour) == (sale.day, sale.hour)
            else:
                assert (sale.day, sale.hour) == (local_time.date(), local_time.hour)
        return [sale for sale in sales.values() if sale.id not in voids]

    def find_report_errors(self, sales):
        """Return the report's nonzero differences from `sales`, by day, hour and PLU."""
        with self.database.connect() as connection:
            report = build_report(connection, PERIOD, "USD", datetime.now(SHOP_ZONE))
            unpaid_total = sum_unpaid(connection, PERIOD.first_day, PERIOD.last_day, "USD")
        unpaid_total -= sum(sale.line.total for sale in sales if not self.is_takings(sale))
        sales = list(filter(self.is_takings, sales))
        totals_by_plu = {product.plu: product.totals for product in report.products}
        totals_by_key = report.by_day | report.by_hour | totals_by_plu
        errors = Counter({key: totals.takings for key, totals in totals_by_key.items()})
        errors["unpaid"] = unpaid_total
        errors["items"] = report.totals.items - len(sales)
        for sale in sales:
            errors.subtract(dict.fromkeys((sale.day, sale.hour, sale.line.plu), sale.line.total))
        return {key: error for key, error in errors.items() if error}

    def _install_card(self, kiosk):
        write_settings(kiosk.directory, **kiosk.settings)
        self.pair_kiosk(kiosk)

    def _load_script(self, script):
        # A write between a table's CREATE and LOCK statements fails the load visibly; repeat it.
        with suppress(pymysql.DatabaseError):
            return self.mariadb.run_script(script)
        return self.mariadb.run_script(script)

    def _expect_corrections(self, clock, is_complete):
        for expected in self.sales.values():
            if expected.boot_id != clock.boot_id or expected.is_final:
                continue
            if is_complete and (expected.is_final is False or clock.source is TimeSource.NETWORK):
                expected.allowed_times.clear()
            expected.allowed_times.add(expected.true_time + clock.error_s)
            expected.must_be_marked = False
            if clock.source is TimeSource.NETWORK:
                expected.is_final = is_complete or None
