"""The currency of the stored prices, which changes only by an explicit conversion."""

from contextlib import suppress
from decimal import Decimal
from fractions import Fraction

from sqlalchemy import Connection, select, update

from kiosk.domain.money import Currency, describe_currency_mismatch, round_half_up
from kiosk.domain.price_row import MAX_PRICE, RawRow
from kiosk.storage.shop.database import DatabaseError, ShopDatabase
from kiosk.storage.shop.products import count_products, list_products, lock_prices
from kiosk.storage.shop.tables import products, revisions
from kiosk.util.errors import KioskError


def get_stored_currency(connection: Connection) -> str | None:
    """Return the ISO 4217 code of the prices; None if it is unrecorded or there is no product."""
    code = connection.scalar(select(revisions.c.currency))
    return str(code) if code and count_products(connection) else None


def save_currency(connection: Connection, currency_code: str | None) -> None:
    connection.execute(update(revisions).values(currency=currency_code))


def record_currency(database: ShopDatabase, configured_code: str) -> None:
    """Assign `configured_code` to prices that have no currency yet, as after an SQL INSERT."""
    with database.connect() as connection:
        if connection.scalar(select(revisions.c.currency)) or not count_products(connection):
            return
    # A read-only account cannot record it; the back office does.
    with suppress(DatabaseError), database.begin_transaction() as connection:
        statement = update(revisions).where(revisions.c.currency.is_(None))
        connection.execute(statement.values(currency=configured_code))


def resolve_currency(database: ShopDatabase, configured_code: str) -> str:
    """Like `record_currency`, and return the code of the prices."""
    record_currency(database, configured_code)
    with database.connect() as connection:
        return get_stored_currency(connection) or configured_code


def verify_currency(connection: Connection, configured_code: str) -> None:
    """Raise KioskError if the stored prices are not in `configured_code`."""
    stored_code = get_stored_currency(connection)
    if stored_code and stored_code != configured_code:
        raise KioskError(describe_currency_mismatch(stored_code, configured_code))


def convert_prices(database: ShopDatabase, currency: Currency, rate: Decimal) -> int:
    """Multiply every price by `rate`, record `currency`, and return the number of products.

    Raises KioskError, changing nothing, if the prices are already in `currency`, so that a
    repeated command does not convert twice.
    """
    with database.begin_transaction() as connection:
        lock_prices(connection)
        if get_stored_currency(connection) in (None, currency.code):
            raise KioskError(
                f"the prices are already in {currency.code}; to convert them, first set "
                "shop.currency to the new currency"
            )
        rows = list_products(connection)
        for row in rows:
            prices = {
                column: _convert_price(row, column, currency, rate)
                for column in ("unit_price", "offer_price", "multi_buy")
                if row[column]
            }
            if cost_price := row["cost_price"]:
                prices["cost_price"] = f"{Decimal(cost_price) * rate:.4f}"
            connection.execute(update(products).where(products.c.plu == row["plu"]).values(prices))
        save_currency(connection, currency.code)
    return len(rows)


def _convert_price(row: RawRow, column: str, currency: Currency, rate: Decimal) -> str:
    # A multi-buy's count precedes its price.
    *count_words, amount = str(row[column]).split()
    minor_units = round_half_up(Fraction(amount) * Fraction(rate) * 10**currency.digits)
    if not 0 < currency.to_major_units(minor_units) < MAX_PRICE:
        raise KioskError(
            f"nothing was changed: at rate {rate}, {column} {row[column]} of PLU {row['plu']} "
            f"becomes {currency.to_decimal_string(minor_units)} {currency.code}; check the rate"
        )
    return " ".join([*count_words, currency.to_decimal_string(minor_units)])
