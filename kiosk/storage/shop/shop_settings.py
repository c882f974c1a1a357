"""Values that apply to every machine that uses the shop database."""

from typing import Literal

from sqlalchemy import Connection, select

from kiosk.storage.shop.tables import shop_settings
from kiosk.storage.shop.upsert import upsert_rows

SettingName = Literal["sales_lock", "timezone", "totals_rebuilt_at"]


def get_setting(connection: Connection, name: SettingName) -> str | None:
    query = select(shop_settings.c.value).where(shop_settings.c.name == name)
    return connection.execute(query).scalar()


def save_setting(connection: Connection, name: SettingName, value: str | None) -> None:
    row = {"name": name, "value": value}
    upsert_rows(connection, shop_settings, [row], replace_columns=["value"])
