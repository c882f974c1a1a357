"""Queries for the `products` table and its price history, which database triggers maintain."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from datetime import date, datetime
from decimal import Decimal
from typing import Any

from sqlalchemy import Connection, Select, delete, func, or_, select

from kiosk.domain.catalogue import build_plu_aliases
from kiosk.domain.examples import Approval
from kiosk.domain.money import Currency
from kiosk.domain.offer_period import format_offer_bound
from kiosk.domain.price_row import (
    COLUMNS,
    MAX_KIND_LENGTH,
    PriceRow,
    RawRow,
    float_to_decimal,
    format_canonical_decimal,
    format_multi_buy,
    normalize_kind,
)
from kiosk.domain.product_identity import ProductIdentity
from kiosk.storage.shop.database import verify_table
from kiosk.storage.shop.tables import examples, price_history, products, revisions
from kiosk.storage.shop.upsert import upsert_rows

_COUNT_QUERY = select(func.count()).select_from(products)
_HISTORY_QUERY = select(
    *price_history.c["changed_at", "changed_by", "action", "old_unit_price", *COLUMNS]
)


@dataclass(frozen=True, slots=True)
class PriceHistoryEntry:
    changed_at: datetime
    changed_by: str
    action: str
    old_unit_price: str | None
    row: RawRow


def get_prices_version(connection: Connection) -> str:
    """Return an opaque version that changes whenever any product changes.

    It includes the row count, because TRUNCATE fires no trigger.
    """
    query = select(revisions.c.prices, _COUNT_QUERY.scalar_subquery())
    return "{}/{}".format(*connection.execute(query).one())


def lock_prices(connection: Connection) -> None:
    """Block other transactions from changing products until this transaction ends."""
    connection.execute(select(revisions.c.id).with_for_update())


def count_products(connection: Connection) -> int:
    return connection.execute(_COUNT_QUERY).scalar_one()


def list_products(
    connection: Connection, after_plu: str | None = None, limit: int | None = None
) -> list[RawRow]:
    """Return up to `limit` products in PLU order, starting after `after_plu`."""
    query = select(products).order_by(products.c.plu).limit(limit)
    if after_plu is not None:
        query = query.where(products.c.plu > after_plu)
    else:
        verify_table(connection, products.name)
    return [_build_row(values) for values in connection.execute(query)]


def list_scheduled_products(connection: Connection) -> list[RawRow]:
    """Return the products whose price depends on the time of day or on a markdown."""
    columns = products.c
    has_time = or_(columns.offer_from.contains(":"), columns.offer_until.contains(":"))
    query = select(products).where(has_time | columns.markdown_percent.is_not(None))
    return [_build_row(values) for values in connection.execute(query)]


def get_product(connection: Connection, plu: str) -> RawRow | None:
    """Return the product whose PLU is exactly `plu`, or None."""
    values = connection.execute(select(products).where(products.c.plu == plu)).first()
    return _build_row(values) if values else None


def find_by_plu(connection: Connection, plu: str) -> RawRow | None:
    """Return the product that an edit of `plu` would update, allowing for omitted leading zeros."""
    stored_plu_codes = [str(value) for value in connection.scalars(select(products.c.plu))]
    return get_product(connection, build_plu_aliases(stored_plu_codes).get(plu, plu))


def list_products_by_name(connection: Connection, offset: int, limit: int) -> list[RawRow]:
    query = select(products).order_by(func.lower(products.c.name), products.c.plu)
    return [_build_row(values) for values in connection.execute(query.offset(offset).limit(limit))]


def list_taught_plu_codes(connection: Connection) -> set[str]:
    """Return the PLUs that have an approved example."""
    query = select(examples.c.plu).where(examples.c.approval == Approval.APPROVED.value)
    return set(connection.scalars(query.distinct()))


def save_products(connection: Connection, rows: Iterable[RawRow]) -> None:
    upsert_rows(connection, products, list(rows), replace_columns=COLUMNS[1:])


def remove_product(connection: Connection, plu: str) -> None:
    connection.execute(delete(products).where(products.c.plu == plu))


def list_categories(connection: Connection) -> list[str]:
    query = select(products.c.category).where(products.c.category != "").distinct()
    return sorted(map(str, connection.scalars(query)))


def list_price_history(connection: Connection, plu: str, limit: int) -> list[PriceHistoryEntry]:
    """Return the last `limit` history entries for `plu`, newest first."""
    columns = price_history.c
    query = _HISTORY_QUERY.where(columns.plu == plu).order_by(columns.number.desc()).limit(limit)
    return _read_history(connection, query)


def list_revisions_since(
    connection: Connection, plu_codes: Collection[str], start: datetime
) -> list[PriceHistoryEntry]:
    """Return each product's entry that was in force at `start`, then all later ones in order."""
    columns = price_history.c
    is_listed = columns.plu.in_(plu_codes)
    numbers_query = select(func.max(columns.number)).where(is_listed, columns.changed_at < start)
    initial_numbers = connection.scalars(numbers_query.group_by(columns.plu)).all()
    conditions = (columns.number.in_(initial_numbers), is_listed & (columns.changed_at >= start))
    return [
        entry
        for condition in conditions
        for entry in _read_history(
            connection, _HISTORY_QUERY.where(condition).order_by(columns.number)
        )
    ]


def _read_history(
    connection: Connection, query: Select[*tuple[Any, ...]]
) -> list[PriceHistoryEntry]:
    return [
        PriceHistoryEntry(changed_at, user, action, _format_value(old_price), _build_row(values))
        for changed_at, user, action, old_price, *values in connection.execute(query)
    ]


def find_identity_at(connection: Connection, plu: str, moment: datetime) -> ProductIdentity | None:
    """Return the product that `plu` denoted at `moment`, or else its first; None if it has none."""
    columns = price_history.c
    query = select(columns.name, columns.name_zh, columns.kind).where(columns.plu == plu).limit(1)
    latest_query = query.where(columns.changed_at <= moment).order_by(
        columns.changed_at.desc(), columns.number.desc()
    )
    row = (
        connection.execute(latest_query).first()
        or connection.execute(query.order_by(columns.changed_at, columns.number)).first()
    )
    if not row:
        return None
    name, name_zh, kind = (_format_value(value) or "" for value in row)
    return ProductIdentity(0, name, name_zh.strip(), normalize_kind(kind)[:MAX_KIND_LENGTH])


def price_row_to_row(price_row: PriceRow, currency: Currency) -> RawRow:
    """Return `price_row` in the canonical text form that `list_products` returns."""
    prices = {
        "unit_price": currency.to_major_units(price_row.unit_price),
        "offer_price": price_row.offer_price and currency.to_major_units(price_row.offer_price),
        "multi_buy": price_row.multi_buy and format_multi_buy(price_row.multi_buy, currency),
    }
    return _build_row(prices.get(column) or getattr(price_row, column) for column in COLUMNS)


def _build_row(values: Iterable[object]) -> RawRow:
    return dict(zip(COLUMNS, map(_format_value, values), strict=True))


def _format_value(value: object) -> str | None:
    match value:
        case None:
            return None
        case Decimal():
            return format_canonical_decimal(value)
        case float():
            return format_canonical_decimal(float_to_decimal(value))
        case bool():
            return str(int(value))
        case date():
            return format_offer_bound(value)
    return str(value)
