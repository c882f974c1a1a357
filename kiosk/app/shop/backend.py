"""Selects the backend for price requests and for sales, heartbeat and example requests.

| Configuration  | Prices from     | Sales, heartbeats and examples to |
| -------------- | --------------- | --------------------------------- |
| default        | local SQLite    | local SQLite                      |
| `database.url` | MySQL           | MySQL                             |
| a pairing      | the back office | the back office                   |
| both           | MySQL           | the back office                   |

The backend is selected on every call, so `kiosk pair` takes effect on a running kiosk. SQLAlchemy
and TLS are imported on first use, which happens on a worker thread.
"""

import threading
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Protocol, TypeVar

from kiosk.config.settings import Settings
from kiosk.protocol.identity import Pairing, load_identity, save_failover_addresses
from kiosk.protocol.messages import Message, Request
from kiosk.util.errors import KioskError

if TYPE_CHECKING:
    from kiosk.protocol.client import OfficeClient
    from kiosk.storage.shop.database import ShopDatabase

ResponseT = TypeVar("ResponseT", bound=Message)


class Backend(Protocol):
    def send_request(self, request: Request, response_type: type[ResponseT]) -> ResponseT: ...


class BackendRouter:
    def __init__(self, data_directory: Path, settings: Settings) -> None:
        self._data_directory = data_directory
        self._settings = settings
        self._lock = threading.Lock()
        self._database: ShopDatabase | None = None
        self._client: OfficeClient | None = None
        self._is_local_by_fingerprint: dict[str, bool] = {}

    def get_price_backend(self) -> Backend:
        identity = load_identity(self._data_directory)
        if identity.office and self._has_remote_database(identity.office):
            return self._get_office_client(identity.kiosk, identity.office)
        return self._create_request_handler(identity.kiosk)

    def get_sales_backend(self) -> Backend:
        identity = load_identity(self._data_directory)
        if identity.office:
            return self._get_office_client(identity.kiosk, identity.office)
        return self._create_request_handler(identity.kiosk)

    def get_sales_database(self) -> "ShopDatabase | None":
        """Return the database that this kiosk writes its sales to; None if it is paired."""
        return None if load_identity(self._data_directory).office else self._open_database()

    def has_local_prices(self) -> bool:
        """Return True if prices come from the local SQLite file.

        Also triggers the backend's slow imports, so that they are excluded from a server timeout.
        """
        return self.get_price_backend() is not self._client and not self._settings.database.url

    def get_database(self) -> "ShopDatabase":
        """Return the shop database; raise KioskError if only a remote back office can reach it."""
        pairing = load_identity(self._data_directory).office
        if pairing and self._has_remote_database(pairing):
            raise KioskError(
                f"this shop's prices and sales are kept by the back office at {pairing.address}; "
                "use its web page or its command line, or set database.url here"
            )
        return self._open_database()

    def close(self) -> None:
        if self._client:
            self._client.close()
        if self._database:
            self._database.close()

    def _has_remote_database(self, pairing: Pairing) -> bool:
        """Return True if the shop database is reachable only through the paired back office."""
        if pairing.is_database_separate:
            return True
        if self._settings.database.url:
            return False
        fingerprint = pairing.fingerprint
        if fingerprint not in self._is_local_by_fingerprint:
            is_local = self._read_local_fingerprint() == fingerprint
            self._is_local_by_fingerprint[fingerprint] = is_local
        return not self._is_local_by_fingerprint[fingerprint]

    def _read_local_fingerprint(self) -> str | None:
        """Return the fingerprint of the back office certificate in the local database, if any."""
        from kiosk.protocol.certificate import compute_fingerprint
        from kiosk.storage.shop.credentials import get_secret
        from kiosk.storage.shop.database import SHOP_DATABASE_FILE

        if not (self._data_directory / SHOP_DATABASE_FILE).exists():
            return None
        with self._open_database().connect() as connection:
            certificate = get_secret(connection, "certificate")
        return None if certificate is None else compute_fingerprint(certificate)

    def _open_database(self) -> "ShopDatabase":
        with self._lock:
            from kiosk.storage.shop.database import ShopDatabase

            if self._database is None:
                self._database = ShopDatabase(self._data_directory, self._settings.database)
            return self._database

    def _create_request_handler(self, kiosk_id: str) -> Backend:
        database = self._open_database()
        from kiosk.app.shop.request_handler import RequestHandler

        return RequestHandler(database, self._settings.shop.currency, kiosk_id)

    def _get_office_client(self, kiosk_id: str, pairing: Pairing) -> Backend:
        with self._lock:
            from kiosk.protocol.client import OfficeClient

            if self._client and self._client.pairing.key != pairing.key:
                self._client.close()
                self._client = None
            if self._client is None:
                self._client = OfficeClient(
                    kiosk_id,
                    pairing,
                    self._settings.office.addresses,
                    partial(save_failover_addresses, self._data_directory, pairing.key),
                )
            return self._client
