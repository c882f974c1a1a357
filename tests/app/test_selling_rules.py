"""Selling rules through plain SQL, the command line, spreadsheets and the protocol."""

import shutil
from datetime import UTC, datetime, timedelta
from decimal import Decimal

import pytest

from kiosk.app.bootstrap import open_shop, seed_sample_catalogue
from kiosk.app.shop.request_handler import RequestHandler
from kiosk.config.schema import get_currency
from kiosk.config.settings import Settings
from kiosk.domain.catalogue import Unit
from kiosk.domain.price_row import ABSENT_VERSION, COLUMNS, compute_row_version
from kiosk.domain.released_rows import downgrade_row, get_validity_key
from kiosk.protocol.messages import PRICE_RULES_VERSION, PricesRequest, PricesResponse
from kiosk.storage.shop.currency import convert_prices
from kiosk.storage.shop.database import DatabaseError, ShopDatabase
from kiosk.storage.shop.price_changes import ProductEdit, StaleProductError, apply_edits
from kiosk.storage.shop.products import get_product, list_price_history
from kiosk.storage.shop.seed import load_sample_catalogue
from tests.golden.support import V1_DIRECTORY
from tests.support.shop import NOON, execute_sql, write_settings

USD = get_currency("USD")
ROW = dict.fromkeys(COLUMNS) | {"plu": "1", "name": "Kiwi", "unit": "each", "unit_price": "0.4"}


def update_product(database, assignments, plu="4011"):
    execute_sql(database, f"UPDATE products SET {assignments} WHERE plu = '{plu}'")
    with database.connect() as connection:
        return get_product(connection, plu)


def test_sql_offer_times_apply_in_shop_zone(data_directory, backend_settings, shop_database):
    seed_sample_catalogue(data_directory, backend_settings)
    period = "offer_from = '2027-03-10 21:30', offer_until = '2027-03-10 22:30:00'"
    update_product(shop_database, f"offer_price = 0.99, {period}")
    now, prices = NOON, []
    settings = Settings(database=backend_settings.database, shop={"timezone": "Asia/Tokyo"})
    with open_shop(data_directory, settings, clock=lambda: now.timestamp()) as shop:
        assert shop.prices.refresh_prices(30)
        for _ in range(4):
            prices.append(shop.prices.get_catalogue().by_plu["4011"].unit_price)
            assert shop.prices.get_catalogue() is shop.prices.get_catalogue()
            now += timedelta(minutes=30)
    assert prices == [179, 99, 99, 179]


def test_offer_end_is_announced_without_price_change(data_directory):
    settings, now, prices = Settings(shop={"timezone": "UTC"}), NOON, []
    seed_sample_catalogue(data_directory, settings)
    with ShopDatabase(data_directory, settings.database) as database:
        update_product(database, "offer_price = 0.99, offer_until = '2027-03-10 12:30'")
    with open_shop(data_directory, settings, clock=lambda: now.timestamp()) as shop:
        service = shop.prices
        service.start(
            3600, lambda: prices.append(service.get_catalogue().by_plu["4011"].unit_price)
        )
        for _ in range(4):
            assert service.refresh_prices(30)
            now += timedelta(minutes=20)
    assert prices == [99, 179]


def test_released_database_gains_units_and_keeps_triggers(data_directory):
    shutil.copy(V1_DIRECTORY / "data_directory/shop.db", data_directory)
    with ShopDatabase(data_directory, Settings().database) as database:
        row = update_product(database, "unit = 'punnet'", plu="4012")
        assert (row["name"], row["unit"], row["offer_price"]) == ("Orange", "punnet", None)
        with pytest.raises(DatabaseError, match="price_is_above_zero"):
            update_product(database, "unit_price = 0")


def test_sql_accepts_every_unit_and_rejects_invalid_rules(shop_database):
    load_sample_catalogue(shop_database)
    for unit in Unit:
        assert update_product(shop_database, f"unit = '{unit}'")["unit"] == unit
    for assignment in ("multi_buy = 'three'", "vat_rate = 120", "markdown_percent = 0"):
        with pytest.raises(DatabaseError):
            update_product(shop_database, assignment)


def test_mysql_rejects_invalid_offer_date(mariadb):
    statement = "INSERT INTO products (plu, name, unit_price, offer_from) VALUES ('1', 'x', 1, {})"
    with pytest.raises(Exception, match=r"offer_from|datetime"):
        mariadb.execute_sql(statement.format("'next week'"))
    mariadb.execute_sql(statement.format("CURDATE() + INTERVAL 17 HOUR"))


def test_sql_unit_change_clears_multi_buy(shop_database):
    load_sample_catalogue(shop_database)
    assert update_product(shop_database, "unit = 'each', multi_buy = '3 for 1'")["multi_buy"]
    assert update_product(shop_database, "unit = 'box'")["multi_buy"] is None


def test_sql_edit_changes_version_and_history(shop_database):
    load_sample_catalogue(shop_database)
    old_version = compute_row_version(update_product(shop_database, "name = name"))
    new_version = compute_row_version(update_product(shop_database, "origin = 'Ecuador'"))
    with shop_database.connect() as connection:
        assert list_price_history(connection, "4011", 1)[0].row["origin"] == "Ecuador"

    def save_price(version):
        edit = ProductEdit({"plu": "4011", "unit_price": "2"}, expected_version=version)
        return apply_edits(shop_database, [edit], USD, {})

    for stale_version in (old_version, ABSENT_VERSION):
        with pytest.raises(StaleProductError):
            save_price(stale_version)
    assert save_price(new_version).changes


def test_currency_conversion_includes_multi_buy_and_cost(shop_database):
    load_sample_catalogue(shop_database, "USD")
    update_product(shop_database, "unit = 'each', multi_buy = '3 for 1.00', cost_price = 0.125")
    convert_prices(shop_database, get_currency("EUR"), Decimal(2))
    row = update_product(shop_database, "name = name")
    assert (row["multi_buy"], row["cost_price"]) == ("3 for 2.00", "0.25")


def test_commands_set_price_and_export_every_field(data_directory, kiosk, tmp_path):
    write_settings(data_directory, shop={"currency": "GBP", "locale": "en_GB"})
    kiosk.run_json(
        *("prices", "set", "4246", "3", "--name", "Strawberries", "--unit", "punnets"),
        *("--multi-buy", "2 for £5", "--vat", "0.9%", "--class", "I", "--origin", "Spain"),
        *("--category", "Berries", "--shelf-life-days", "2", "--name-de", "Erdbeeren"),
        *("--offer", "2", "--offer-from", "2099-01-01 5pm", "--cost", "1.125"),
    )
    (row,) = kiosk.run_json("prices", "list")
    expected_fields = {"unit": "punnet", "multi_buy": "2 for 5.00", "vat_rate": 0.9}
    expected_fields |= {"name_de": "Erdbeeren", "shelf_life_days": 2, "on_offer": False}
    assert row.items() >= expected_fields.items()
    result = kiosk("price", "--plu", "4246", "--grams", "1200", "--count", "3")
    assert "3 punnets × £3.00/punnet − £1.00 = £8.00" in result.stdout
    kiosk("prices", "export", tmp_path / "prices.xlsx")
    assert "1 unchanged" in kiosk("prices", "import", tmp_path / "prices.xlsx").stdout


def test_commands_mark_down_renumber_and_delete(data_directory, kiosk):
    seed_sample_catalogue(data_directory, Settings())
    (row,) = kiosk.run_json("prices", "set", "4011", "--new-plu", "4186", "--markdown", "50")
    assert (row["plu"], row["markdown_percent"]) == ("4186", "50")
    assert row["markdown_day"]
    assert "no product has the PLU" in kiosk.run_expecting_error("prices", "delete", "4011")
    assert kiosk.run_json("prices", "delete", "4186") == [{"action": "removed", "plu": "4186"}]


def test_greengrocer_list_imports_with_every_column(data_directory, kiosk, dataset_directory):
    write_settings(data_directory, shop={"currency": "GBP"})
    path = dataset_directory.parent / "price-lists" / "greengrocer.csv"
    rows = {row["plu"]: row for row in kiosk.run_json("prices", "import", path)}
    columns = ("unit", "origin", "quality_class", "vat_rate", "cost_price", "multi_buy")
    expected_values = ["punnet", "Spain", "I", "0", "1.80", "2 for 5.00"]
    assert (len(rows), [rows["4246"][column] for column in columns]) == (120, expected_values)


def test_released_kiosk_gets_unknown_rule_off_sale(shop_database):
    load_sample_catalogue(shop_database)
    update_product(shop_database, "multi_buy = '3 for 1', unit = 'each'")
    handler = RequestHandler(shop_database, "USD", "till")

    def fetch_banana(**fields):
        response = handler.send_request(PricesRequest(**fields), PricesResponse)
        return response.stamp, next(row for row in response.products if row["plu"] == "4011")

    released_stamp, released_row = fetch_banana()
    assert (released_row["active"], released_row["kind"]) == ("0", "banana")
    # After an upgrade, the cached rows are replaced although no product has changed.
    _, row = fetch_banana(stamp=released_stamp, rules=PRICE_RULES_VERSION)
    assert (row["active"], row["multi_buy"]) == ("1", "3 for 1")


@pytest.mark.parametrize(
    ("columns", "expected_columns"),
    [
        ({"unit": "punnet"}, {"unit": "each", "active": "0"}),
        (
            {"unit": "oz", "offer_price": "0.3"},
            {"unit": "lb", "unit_price": "6.40", "offer_price": "4.80"},
        ),
        ({"offer_price": "0.3", "offer_from": "2027-03-10 12:01"}, {"offer_price": None}),
        (
            {"offer_price": "0.3", "offer_from": "2027-03-10 12:00"},
            {"offer_price": "0.3", "offer_from": "2027-03-10", "offer_until": "2027-03-10"},
        ),
        (
            {"markdown_percent": "50", "markdown_day": "2027-03-10"},
            {"offer_price": "0.20", "offer_until": "2027-03-10"},
        ),
        ({"markdown_percent": "50", "markdown_day": "2027-03-09"}, {"offer_price": None}),
        ({"multi_buy": "0 for 0"}, {"active": "0"}),
    ],
)
def test_released_row_is_priced_by_office(columns, expected_columns):
    assert downgrade_row(ROW | columns, USD, NOON).items() >= expected_columns.items()


def test_released_stamp_changes_with_offer_time_and_day():
    rows = [ROW | {"offer_price": "0.3", "offer_from": "2027-03-10 17:00"}]
    moments = [
        datetime(2027, 3, day, hour, tzinfo=UTC)
        for day, hour in [(10, 9), (10, 16), (10, 17), (11, 9)]
    ]
    first, second, third, fourth = (get_validity_key(rows, now) for now in moments)
    assert first == second != third != fourth
