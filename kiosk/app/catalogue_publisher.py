"""Publishes the catalogue and the sales counts to the checkout controller and the search index."""

import threading
import time
from collections.abc import Callable

from kiosk.app.controller import CheckoutController
from kiosk.app.shop.price_service import PriceService
from kiosk.app.shop.tile_data import TileDataService
from kiosk.domain.catalogue import Catalogue
from kiosk.domain.checkout.events import CatalogueUpdated, SalesCountsUpdated
from kiosk.domain.recognition import NO_SALES, SalesCounts
from kiosk.domain.search import ProductSearch
from kiosk.util.serial_executor import SerialExecutor


class CataloguePublisher:
    """Thread-safe. Calls `on_change` on `executor`'s thread after rebuilding `search`."""

    def __init__(
        self,
        prices: PriceService,
        tile_data: TileDataService,
        controller: CheckoutController,
        executor: SerialExecutor,
        on_change: Callable[[], None],
        price_wait_s: float,
    ) -> None:
        self._prices, self._tile_data, self._controller = prices, tile_data, controller
        self._executor, self._on_change = executor, on_change
        self._lock = threading.Lock()
        self._published_catalogue: Catalogue | None = None
        self._published_counts: SalesCounts = NO_SALES
        self._refresh_deadline = 0.0
        self.price_wait_s = price_wait_s
        self.search = ProductSearch(())

    def request_refresh(self) -> None:
        """Start a price refresh without blocking."""
        self._refresh_deadline = time.monotonic() + self.price_wait_s
        self._prices.request_refresh()
        # The catalogue also depends on the date: an offer may have ended at midnight.
        self._executor.submit(self.publish_catalogue)

    def wait_for_catalogue(self) -> Catalogue:
        """Wait until `price_wait_s` after `request_refresh` for new prices, then publish them."""
        self._prices.wait_for_refresh(max(self._refresh_deadline - time.monotonic(), 0))
        return self.publish_catalogue()

    def publish_catalogue(self) -> Catalogue:
        """Return the current catalogue, posting `CatalogueUpdated` first if it has changed.

        An event that the caller posts afterwards is therefore applied with this catalogue or a
        newer one.
        """
        with self._lock:
            catalogue = self._prices.get_catalogue()
            sales_counts = self._tile_data.sales_counts or NO_SALES
            has_new_catalogue = catalogue is not self._published_catalogue
            has_new_counts = sales_counts is not self._published_counts
            self._published_catalogue, self._published_counts = catalogue, sales_counts
            if has_new_catalogue:
                self._controller.post_event(CatalogueUpdated(catalogue))
            if has_new_counts:
                self._controller.post_event(SalesCountsUpdated(sales_counts))
            if has_new_catalogue or has_new_counts:
                self._executor.submit(self._rebuild_search_index, catalogue)
            return catalogue

    def _rebuild_search_index(self, catalogue: Catalogue) -> None:
        if catalogue is self._published_catalogue:
            self.search = ProductSearch(catalogue.by_plu.values(), self._published_counts)
            self._on_change()
