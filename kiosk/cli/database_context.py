"""The context of commands that use the shop database directly, bypassing the price cache."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from kiosk.app.bootstrap import open_shop_database
from kiosk.app.configuration import build_formatter
from kiosk.config.paths import get_data_directory
from kiosk.config.settings import Settings, load_settings
from kiosk.i18n.formatting import ReportFormatter
from kiosk.storage.shop.database import ShopDatabase


@dataclass(frozen=True, slots=True)
class DatabaseContext:
    data_directory: Path
    settings: Settings
    database: ShopDatabase
    formatter: ReportFormatter


@contextmanager
def open_database_context() -> Iterator[DatabaseContext]:
    data_directory = get_data_directory()
    settings = load_settings(data_directory)
    with open_shop_database(data_directory, settings) as database:
        yield DatabaseContext(data_directory, settings, database, build_formatter(settings))
