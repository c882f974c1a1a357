"""Repeating days of sales, of products in the sample catalogue."""

from datetime import datetime, time, timedelta

from sqlalchemy import update

from kiosk.storage.shop.tables import price_history
from tests.support.shop import execute_sql, make_sale

BANANA, CARROT, LEMON = "4011", "4562", "4053"


def edit_product(database, plu, assignments, changed_at):
    execute_sql(database, f"UPDATE products SET {assignments} WHERE plu = '{plu}'")
    ((number,),) = execute_sql(database, "SELECT MAX(number) FROM price_history")
    statement = update(price_history).where(price_history.c.number == number)
    with database.begin_transaction() as connection:
        connection.execute(statement.values(changed_at=changed_at))


def make_daily_sales(now, days_ago, plu, times, **line_fields):
    """Return a sale at each local `HH:MM` in `times` on each of `days_ago`, up to `now`."""
    moments = (
        datetime.combine(now.date() - timedelta(offset), time.fromisoformat(text), now.tzinfo)
        for offset in days_ago
        for text in times
    )
    return [make_sale(moment, plu=plu, **line_fields) for moment in moments if moment <= now]
