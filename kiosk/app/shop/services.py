"""The group of shop services that `bootstrap.open_shop` builds, and their combined status."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from kiosk.app.health import STATUS_OK, HealthFault
from kiosk.app.shop.clock import ClockMonitor
from kiosk.app.shop.price_service import REFRESH_INTERVAL_S, PriceService
from kiosk.app.shop.sales_service import SalesService
from kiosk.app.shop.sync_service import SYNC_INTERVAL_S, SyncService
from kiosk.app.shop.teaching import CatalogueExampleStore
from kiosk.app.shop.tile_data import TileDataService
from kiosk.domain.money import Currency
from kiosk.domain.row_faults import RowFault


@dataclass(frozen=True, slots=True)
class ShopStatus:
    prices_age_s: float | None
    """Time since the last successful price refresh; None if there has been none."""
    pending_sale_count: int
    price_faults: tuple[HealthFault, ...]
    sync_fault: HealthFault | None
    invalid_products: Mapping[str, RowFault]
    """The validation fault of each product that is off sale because of one, by PLU."""

    @property
    def price_error_message(self) -> str | None:
        return _join_messages(self.price_faults) or None

    @property
    def sync_error_message(self) -> str | None:
        return self.sync_fault.message if self.sync_fault else None


@dataclass(frozen=True)
class ShopServices:
    """Thread-safe. Selling needs only the local disk; background threads contact the servers."""

    kiosk_id: str
    currency: Currency
    prices: PriceService
    sales: SalesService
    sync: SyncService
    examples: CatalogueExampleStore
    clock: ClockMonitor
    tile_data: TileDataService

    def start_sync(
        self,
        get_health: Callable[[], Mapping[str, str]] = dict,
        on_prices_changed: Callable[[], object] | None = None,
        price_interval_s: float = REFRESH_INTERVAL_S,
        sync_interval_s: float = SYNC_INTERVAL_S,
    ) -> None:
        """Start the periodic price refresh and sales upload.

        `get_health` returns the heartbeat's status string for each device. Both callbacks run on
        worker threads.
        """

        def get_heartbeat_statuses() -> dict[str, str]:
            return {**get_health(), "prices": _join_messages(self.prices.get_faults()) or STATUS_OK}

        self.prices.start(price_interval_s, on_prices_changed)
        self.sync.start(sync_interval_s, get_heartbeat_statuses)

    def stop_sync(self) -> None:
        self.prices.stop()
        self.sync.stop()
        self.tile_data.stop()

    def get_status(self) -> ShopStatus:
        return ShopStatus(
            prices_age_s=self.prices.get_age_s(),
            pending_sale_count=self.sales.count_pending(),
            price_faults=self.prices.get_faults(),
            sync_fault=self.sync.get_fault(),
            invalid_products=self.prices.get_invalid_products(),
        )


def _join_messages(faults: Sequence[HealthFault]) -> str:
    return "; ".join(fault.message for fault in faults)
