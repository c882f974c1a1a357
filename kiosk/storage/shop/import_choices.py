"""The sheets and column mappings that the merchant chose for price lists, in `shop_settings`."""

from collections.abc import Collection, Mapping

from sqlalchemy import Connection, select

from kiosk.storage.shop.tables import shop_settings
from kiosk.storage.shop.upsert import upsert_rows

_NAME_PREFIX = "import:"


def load_choices(connection: Connection, keys: Collection[str]) -> dict[str, str]:
    query = select(shop_settings.c.name, shop_settings.c.value).where(
        shop_settings.c.name.startswith(_NAME_PREFIX), shop_settings.c.value.is_not(None)
    )
    choices = {name.removeprefix(_NAME_PREFIX): value for name, value in connection.execute(query)}
    return {key: choices[key] for key in keys if key in choices}


def save_choices(connection: Connection, choices_by_key: Mapping[str, str | None]) -> None:
    rows = [{"name": _NAME_PREFIX + key, "value": value} for key, value in choices_by_key.items()]
    upsert_rows(connection, shop_settings, rows, replace_columns=["value"])
