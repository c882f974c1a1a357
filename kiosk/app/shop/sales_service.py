"""Records and queries this kiosk's sales and orders in the local journal."""

from collections.abc import Callable
from datetime import date, datetime, timedelta

from kiosk.app.shop.clock import ClockMonitor
from kiosk.app.shop.host_clock import TimeSource
from kiosk.domain.day_summary import DaySummary, summarize_day
from kiosk.domain.order import Order
from kiosk.domain.order_code import parse_code_prefix
from kiosk.domain.order_event import OrderStatus
from kiosk.domain.payment import PaymentMethod
from kiosk.domain.sale import Line, Sale
from kiosk.domain.time_correction import ClockStamp
from kiosk.storage.local.journal import Journal

DECLARED_ORDER_DAYS = 14
"""For how long an unconfirmed payment is listed. It can always be found by its code."""
RESTORED_RECORD_COUNT = 500
"""More records than are written while one order is on hold."""


class SalesService:
    """Thread-safe. `on_record` follows each write."""

    def __init__(
        self,
        journal: Journal,
        clock: ClockMonitor,
        currency_code: str,
        on_record: Callable[[], None],
    ) -> None:
        self._journal, self._clock, self._on_record = journal, clock, on_record
        self._currency_code = currency_code

    def record_sale(self, line: Line, order_code: str | None = None) -> Sale:
        """Append a sale to the journal. It is durable when this returns."""
        sale = self._journal.record_sale(line, *self._read_time(), order_code)
        self._on_record()
        return sale

    def void_sale(self, sale_id: str) -> Sale:
        """Append and return a void record; raise KioskError if `sale_id` cannot be voided."""
        void_record = self._journal.void_sale(sale_id, *self._read_time())
        self._on_record()
        return void_record

    def record_order_event(
        self,
        order_code: str,
        status: OrderStatus,
        method: PaymentMethod | None = None,
        tendered: int | None = None,
    ) -> Order:
        """Append a change of status, and return the order. It is durable when this returns."""
        now, _, _ = self._read_time()
        order = self._journal.record_order_event(order_code, status, method, tendered, now)
        self._on_record()
        return order

    def find_orders(self, code_text: str) -> list[Order]:
        """Return the orders whose code starts with `code_text`, newest first."""
        prefix = parse_code_prefix(code_text)
        return self._journal.find_orders(prefix) if prefix else []

    def list_current_orders(self) -> list[Order]:
        """Return today's orders and recent unconfirmed ones, newest first."""
        today = self._clock.get_now().date()
        return self._journal.list_orders(today, today - timedelta(DECLARED_ORDER_DAYS))

    def list_latest_orders(self, max_age_s: float) -> tuple[list[Order], list[Order]]:
        """Return the last orders, oldest first: those within `max_age_s`, and the others."""
        now = self._clock.get_now()
        recent_orders: list[Order] = []
        expired_orders: list[Order] = []
        for order in reversed(self._journal.list_latest_orders(RESTORED_RECORD_COUNT)):
            # The clock may be behind after a restart, so the age can be negative.
            is_recent = abs((now - order.sales[-1].sold_at).total_seconds()) <= max_age_s
            is_payable = order.currency == self._currency_code
            (recent_orders if is_recent and is_payable else expired_orders).append(order)
        return recent_orders, expired_orders

    def summarize_day(self, day: date | None = None) -> DaySummary:
        """Return the totals in the shop's currency of `day`, or by default of today."""
        day = day or self._clock.get_now().date()
        records = (*self._journal.list_sales(day), *self._journal.list_voids_around(day))
        sales = {sale.id: sale for sale in records if sale.line.currency == self._currency_code}
        events = self._journal.list_order_events({sale.order_code for sale in sales.values()})
        return summarize_day(day, list(sales.values()), events, self._clock.zone)

    def list_today_sales(self) -> list[Sale]:
        """Return today's sales and void records in the shop's currency, oldest first."""
        sales = self._journal.list_sales(self._clock.get_now().date())
        return [sale for sale in sales if sale.line.currency == self._currency_code]

    def get_today_total(self) -> int:
        """Return today's takings in minor units, net of voids and refunds."""
        return self.summarize_day().takings

    def count_pending(self) -> int:
        """Return the number of records that the shop database has not acknowledged."""
        return self._journal.count_pending()

    def _read_time(self) -> tuple[datetime, ClockStamp | None, bool]:
        """Return the local time, a stamp unless it is network time, and whether it is in doubt."""
        reading = self._clock.read_clock()
        stamp = None if reading.source is TimeSource.NETWORK else reading.stamp
        return reading.now.astimezone(reading.zone), stamp, not reading.is_trusted
