"""Serves the catalogue from the local price cache, refreshes the cache, and edits products."""

import time
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from datetime import datetime

from kiosk.app.health import HealthCode, HealthFault, build_fault
from kiosk.app.shop.backend import BackendRouter
from kiosk.app.shop.clock import ClockMonitor
from kiosk.app.shop.price_cache import PriceCache
from kiosk.domain.catalogue import Catalogue, Product
from kiosk.domain.money import Currency
from kiosk.domain.price_row import CLEARED_KIND, NAME_COLUMNS, RawRow, format_canonical_decimal
from kiosk.domain.row_faults import RowFault
from kiosk.util.errors import KioskError
from kiosk.util.message import Message
from kiosk.util.periodic_task import PeriodicTask

REFRESH_INTERVAL_S = 10
LOCAL_REFRESH_TIMEOUT_S = 60
STOP_TIMEOUT_S = 2


class PriceService:
    """Thread-safe. Getters never contact a server; edits block, and raise KioskError on failure."""

    def __init__(
        self,
        router: BackendRouter,
        cache: PriceCache,
        clock_monitor: ClockMonitor,
        currency: Currency,
    ) -> None:
        self._router, self._cache = router, cache
        self._clock_monitor, self._currency = clock_monitor, currency
        self._refresh_task = PeriodicTask("price list", self._run_refresh)
        self._on_change: Callable[[], object] | None = None
        self._announced_catalogue: Catalogue | None = None

    @property
    def is_alive(self) -> bool:
        return self._refresh_task.is_alive

    def start(self, interval_s: float, on_change: Callable[[], object] | None = None) -> None:
        """Refresh every `interval_s`, calling `on_change` on the worker thread after a change."""
        self._on_change, self._announced_catalogue = on_change, self.get_catalogue()
        self._refresh_task.start(interval_s)

    def stop(self) -> None:
        self._on_change = None
        self._refresh_task.stop(STOP_TIMEOUT_S)
        with suppress(KioskError):
            self._cache.save_changes()

    def get_catalogue(self) -> Catalogue:
        """Return the cached catalogue: the same object until a product or a price changes."""
        return self._cache.get_prices(self._get_offer_time()).catalogue

    def get_invalid_products(self) -> Mapping[str, RowFault]:
        return self._cache.get_prices(self._get_offer_time()).faults

    def get_age_s(self) -> float | None:
        """Return the time since the last successful refresh; None if there has been none."""
        checked_at = self._cache.checked_at
        return checked_at and max(0.0, time.time() - checked_at)

    def get_faults(self) -> tuple[HealthFault, ...]:
        faults = (
            HealthFault(HealthCode.CLOCK_UNTRUSTED) if self.is_clock_in_doubt() else None,
            build_fault(
                HealthCode.PRICE_REFRESH_FAILED,
                self._cache.get_currency_error() or self._refresh_task.error_message,
            ),
        )
        return tuple(filter(None, faults))

    def is_clock_in_doubt(self) -> bool:
        return not self._clock_monitor.is_trusted()

    def is_withholding_offers(self) -> bool:
        """Return True if dated offers exist and the clock is untrusted. Has no side effects."""
        return self._cache.has_dated_offers and self.is_clock_in_doubt()

    def request_refresh(self) -> None:
        self._refresh_task.request_run()

    def wait_for_refresh(self, timeout_s: float) -> bool:
        """Return whether the last requested refresh succeeds within `timeout_s`.

        Returns False without waiting if the previous refresh failed or timed out.
        """
        return not self._refresh_task.error_message and self._refresh_task.wait_for_run(timeout_s)

    def refresh_prices(self, timeout_s: float = 2.0) -> bool:
        """Refresh the cache and return True on success; on failure `get_faults` has the cause.

        `timeout_s` applies to a server. A local database gets at least `LOCAL_REFRESH_TIMEOUT_S`,
        because timing out on a slow machine would quote a stale price.
        """
        with suppress(KioskError):
            if self._router.has_local_prices():
                timeout_s = max(timeout_s, LOCAL_REFRESH_TIMEOUT_S)
        self._refresh_task.request_run()
        return self._refresh_task.wait_for_run(timeout_s)

    def set_price(self, plu: str, unit_price: int, allow_jump: bool = False) -> None:
        """Set the regular price to `unit_price`, in minor units.

        Raises PriceJumpError, unless `allow_jump`, if the change needs confirmation.
        """
        row = {"plu": plu, "unit_price": self._currency.to_decimal_string(unit_price)}
        self._edit_products([row], allow_jump)

    def set_sold_out(self, plu: str, is_sold_out: bool) -> None:
        self._edit_products([{"plu": plu, "active": "0" if is_sold_out else "1"}])

    def set_markdown(self, plu_codes: Iterable[str], percent: int | None) -> None:
        """Reduce the products by `percent` until midnight; None ends their markdown."""
        if percent and self.is_clock_in_doubt():
            message = Message("a markdown needs today's date; set the clock first")
            raise KioskError(message.format())
        markdown = {
            "markdown_percent": str(percent) if percent else None,
            "markdown_day": self._clock_monitor.get_now().date().isoformat() if percent else None,
        }
        self._edit_products([{"plu": plu, **markdown} for plu in plu_codes])

    def save_product(self, product: Product) -> None:
        """Insert or update `product`. If it is on offer, both stored prices are left unchanged."""
        row = {
            "plu": product.plu,
            "name": product.name,
            **{column: product.names.get(code) for code, column in NAME_COLUMNS.items()},
            "kind": CLEARED_KIND if product.is_kind_cleared else product.kind,
            "unit": product.unit.value,
            "tare_g": format_canonical_decimal(product.tare_g),
            "active": str(int(product.active)),
        }
        if not product.on_offer:
            row["unit_price"] = self._currency.to_decimal_string(product.unit_price)
        self._edit_products([row])

    def _edit_products(self, rows: list[RawRow], allow_jump: bool = False) -> None:
        from kiosk.storage.shop.price_changes import ProductEdit, apply_edits
        from kiosk.storage.shop.retry import retry_transient_errors

        database, now = self._router.get_database(), self._clock_monitor.get_now()
        edits = [ProductEdit(row) for row in rows]
        retry_transient_errors(apply_edits)(database, edits, self._currency, {}, allow_jump, now)
        self.refresh_prices()

    def _get_offer_time(self) -> datetime | None:
        monitor = self._clock_monitor
        return monitor.get_now() if monitor.is_trusted() else None

    def _announce_catalogue(self) -> None:
        if not (on_change := self._on_change):
            return
        if (catalogue := self.get_catalogue()) is not self._announced_catalogue:
            self._announced_catalogue = catalogue
            on_change()

    def _run_refresh(self) -> None:
        try:
            backend = self._router.get_price_backend()
            self._cache.update(backend, self._get_offer_time())
            if error_message := self._cache.get_currency_error():
                raise KioskError(error_message)
        finally:
            # Also after a failed fetch: an offer may have ended, or an earlier write failed.
            self._announce_catalogue()
            self._cache.save_changes()
            self._clock_monitor.record_time()
