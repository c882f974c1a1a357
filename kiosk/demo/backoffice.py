"""An in-process back office with a paired kiosk, for the demo and tests."""

import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from kiosk.app.shop.pairing import create_pairing_code, pair_kiosk
from kiosk.backoffice.handler import SalesStoredCallback
from kiosk.backoffice.password import set_password
from kiosk.backoffice.service import run_back_office
from kiosk.config.schema import OfficeSettings
from kiosk.config.settings import Settings
from kiosk.domain.sale import Sale
from kiosk.storage.shop.database import ShopDatabase
from kiosk.storage.shop.sales import list_latest_sales


@dataclass(frozen=True, slots=True)
class LocalBackOffice:
    database: ShopDatabase
    settings: Settings
    port: int
    page_url: str | None
    password: str

    def pair_kiosk(self, kiosk_directory: Path, name: str = "Scale 1") -> None:
        pairing_code = create_pairing_code(self.database, self.settings.office.listen, self.port)
        pair_kiosk(kiosk_directory, self.settings.shop, pairing_code, name)

    def get_latest_sales(self, count: int) -> list[Sale]:
        """Return the last `count` stored sales, newest first."""
        with self.database.connect() as connection:
            return list_latest_sales(connection, count)


@contextmanager
def run_local_backoffice(
    data_directory: Path,
    settings: Settings,
    *,
    kiosk_directory: Path | None = None,
    serve_web: bool = True,
    on_stored: SalesStoredCallback | None = None,
) -> Iterator[LocalBackOffice]:
    """Serve the shop database of `data_directory` on ephemeral loopback ports.

    Sets a random web password, and pairs `kiosk_directory` (default: `data_directory`).
    """
    settings = settings.model_copy(update={"office": OfficeSettings(port=0, web_port=0)})
    with (
        ShopDatabase(data_directory, settings.database) as database,
        run_back_office(
            data_directory, database, settings, enable_web=serve_web, on_stored=on_stored
        ) as server,
    ):
        password = secrets.token_hex(5)
        if server.web_url:
            set_password(database, password)
        backoffice = LocalBackOffice(database, settings, server.port, server.web_url, password)
        backoffice.pair_kiosk(kiosk_directory or data_directory)
        yield backoffice
