"""The persistent local cache of the shop's price rows, from which the kiosk sells."""

import json
import threading
import time
from bisect import bisect_right
from dataclasses import dataclass
from datetime import date, datetime

from kiosk.app.shop.backend import Backend
from kiosk.domain.catalogue import Catalogue
from kiosk.domain.money import Currency, describe_currency_mismatch
from kiosk.domain.offer_period import get_period_start
from kiosk.domain.price_row import RawRow, build_catalogue, list_price_boundaries
from kiosk.domain.row_faults import RowFault
from kiosk.protocol.messages import PRICE_RULES_VERSION, PricesRequest, PricesResponse
from kiosk.storage.local.database import LocalDatabase
from kiosk.util.errors import KioskError
from kiosk.util.message import Message

SAVE_INTERVAL_S = 3600
"""Minimum interval between saves of `checked_at` with unchanged prices, to limit SD card wear."""
MAX_FETCH_ATTEMPTS = 3


@dataclass(frozen=True, slots=True)
class CurrentPrices:
    period_index: int | None
    """The number of price boundaries that have passed; None for an untrusted clock."""
    catalogue: Catalogue
    faults: dict[str, RowFault]


class _CurrencyMismatchError(Exception):
    def __init__(self, price_currency: str) -> None:
        self.price_currency = price_currency


class PriceCache:
    """Any thread may read; only one may call `update`. Prices in another currency are not used."""

    def __init__(self, database: LocalDatabase, currency: Currency, use_saved: bool = True) -> None:
        """If `use_saved` is False, the cache is empty until the first successful `update`."""
        self._database = database
        self._currency = currency
        self._lock, self._save_lock = threading.Lock(), threading.Lock()
        self._prices: CurrentPrices | None = None
        document = json.loads(database.get_metadata("prices") or "{}")
        self._price_currency: str = document.get("currency", currency.code)
        if not use_saved or self._price_currency != currency.code:
            document = {}
        self._version: str | None = document.get("stamp")
        self._rows: list[RawRow] = document.get("products", [])
        self._saved_rows = self._rows
        self._saved_at = float(database.get_metadata("prices_checked_at") or 0) if document else 0
        self.checked_at = self._saved_at or None
        """Unix time of the last successful `update`."""
        self._boundaries = list_price_boundaries(self._rows)

    @property
    def has_dated_offers(self) -> bool:
        return bool(self._boundaries)

    def get_currency_error(self) -> str | None:
        """Return a message if the shop's prices were last seen in another currency."""
        if self._price_currency == self._currency.code:
            return None
        return describe_currency_mismatch(self._price_currency, self._currency.code)

    def get_prices(self, now: date | None) -> CurrentPrices:
        """Return the prices at local time `now`; None (untrusted clock) omits dated offers."""
        with self._lock:
            period_index = _find_period_index(self._boundaries, now)
            if not self._prices or self._prices.period_index != period_index:
                self._prices = self._build_prices(now, self._rows, self._boundaries)
            return self._prices

    def update(self, backend: Backend, now: date | None) -> None:
        """Fetch the prices from `backend` into memory."""
        try:
            price_list = self._fetch_price_list(backend)
        except _CurrencyMismatchError as error:
            self._discard_prices(error.price_currency)
            return
        self.checked_at = time.time()
        if price_list:
            version, rows = price_list
            self._price_currency = self._currency.code
            boundaries = list_price_boundaries(rows)
            prices = self._build_prices(now, rows, boundaries)
            with self._lock:
                self._version, self._rows, self._prices = version, rows, prices
                self._boundaries = boundaries

    def save_changes(self) -> None:
        """Write whatever differs from the stored copy. After a KioskError, a later call retries."""
        with self._save_lock:
            with self._lock:
                version, rows, checked_at = self._version, self._rows, self.checked_at or 0
                currency_code = self._price_currency
            metadata = {}
            if rows is not self._saved_rows:
                document = {"currency": currency_code, "stamp": version, "products": rows}
                metadata["prices"] = json.dumps(document)
            if metadata or abs(checked_at - self._saved_at) > SAVE_INTERVAL_S:
                self._database.set_metadata(prices_checked_at=str(checked_at), **metadata)
                self._saved_rows, self._saved_at = rows, checked_at

    def _discard_prices(self, price_currency: str) -> None:
        """Stop selling, also after a restart with no connection."""
        with self._lock:
            if price_currency == self._price_currency:
                return
            self._price_currency, self._version = price_currency, None
            self._rows, self._prices, self._boundaries = [], None, []

    def _build_prices(
        self, now: date | None, rows: list[RawRow], boundaries: list[datetime]
    ) -> CurrentPrices:
        period_index = _find_period_index(boundaries, now)
        if self.get_currency_error():
            return CurrentPrices(period_index, Catalogue(has_wrong_currency=True), {})
        if now is None:
            rows = [{**row, "offer_price": None} if _has_dated_offer(row) else row for row in rows]
        return CurrentPrices(period_index, *build_catalogue(now or date.min, rows, self._currency))

    def _fetch_price_list(self, backend: Backend) -> tuple[str, list[RawRow]] | None:
        """Return (version, rows), or None if the cached version is current."""
        for _ in range(MAX_FETCH_ATTEMPTS):
            first_page = backend.send_request(
                PricesRequest(stamp=self._version, rules=PRICE_RULES_VERSION), PricesResponse
            )
            if first_page.currency != self._currency.code:
                raise _CurrencyMismatchError(first_page.currency)
            if first_page.products is None:
                return None
            rows: list[RawRow] = list(first_page.products)
            page = first_page
            while page.more and page.stamp == first_page.stamp:
                page = backend.send_request(
                    PricesRequest(after=rows[-1]["plu"], rules=PRICE_RULES_VERSION), PricesResponse
                )
                rows += page.products or []
            if page.stamp == first_page.stamp:
                return first_page.stamp, rows
        raise KioskError(
            Message(
                "the prices changed during each of {max_fetch_attempts} fetch attempts; the "
                "next refresh will retry"
            ).format(max_fetch_attempts=MAX_FETCH_ATTEMPTS)
        )


def _find_period_index(boundaries: list[datetime], now: date | None) -> int | None:
    return None if now is None else bisect_right(boundaries, get_period_start(now))


def _has_dated_offer(row: RawRow) -> bool:
    has_dates = bool(row.get("offer_from") or row.get("offer_until"))
    return has_dates and row.get("offer_price") is not None
