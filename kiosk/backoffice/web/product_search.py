"""Applies the kiosk's product search to the rows of the shop database."""

from dataclasses import dataclass
from datetime import date
from weakref import WeakKeyDictionary

from sqlalchemy import Connection

from kiosk.backoffice.web.context import RequestContext
from kiosk.domain.price_row import RawRow, build_catalogue
from kiosk.domain.search import ProductSearch
from kiosk.storage.shop import products
from kiosk.storage.shop.database import ShopDatabase


@dataclass(frozen=True, slots=True)
class _SearchIndex:
    prices_version: str
    search: ProductSearch
    rows_by_plu: dict[str, RawRow]


_index_by_database: WeakKeyDictionary[ShopDatabase, _SearchIndex] = WeakKeyDictionary()


def search_rows(
    context: RequestContext, connection: Connection, query: str, offset: int, limit: int
) -> list[RawRow]:
    """Return a page of the rows that match `query`, best first; with no query, all by name."""
    if not query:
        return products.list_products_by_name(connection, offset, limit)
    version = products.get_prices_version(connection)
    index = _index_by_database.get(context.database)
    if index is None or index.prices_version != version:
        rows = products.list_products(connection)
        catalogue, _ = build_catalogue(date.min, rows, context.formatter.currency)
        # A product's PLU is stripped of whitespace only if its row is valid.
        rows_by_plu = {(row["plu"] or "").strip(): row for row in rows}
        index = _SearchIndex(version, ProductSearch(catalogue.by_plu.values()), rows_by_plu)
        _index_by_database[context.database] = index
    matches = index.search.find_products(query)[offset : offset + limit]
    return [index.rows_by_plu[product.plu.strip()] for product in matches]
