import secrets
import sqlite3
from contextlib import closing
from decimal import Decimal
from pathlib import Path

import pymysql
import pytest
from sqlalchemy import inspect

from kiosk.app.bootstrap import open_shop
from kiosk.backoffice.password import set_password
from kiosk.config.paths import get_resource_directory
from kiosk.config.schema import DatabaseSettings
from kiosk.config.settings import Settings
from kiosk.demo.backoffice import run_local_backoffice
from kiosk.domain.examples import Approval
from kiosk.domain.language import Language
from kiosk.domain.review_flag import parse_flag
from kiosk.protocol.certificate import generate_certificate
from kiosk.storage.shop import tables
from kiosk.storage.shop.database import DatabaseError, ShopDatabase
from kiosk.storage.shop.migrate import generate_schema_sql
from kiosk.storage.shop.products import get_product, list_price_history
from kiosk.storage.shop.reviews import resolve_review
from kiosk.storage.shop.seed import load_sample_catalogue
from kiosk.util.errors import KioskError
from tests.support.mariadb import ScratchDatabase, run_database_server
from tests.support.shop import (
    BANANAS,
    execute_sql,
    make_example,
    make_sale,
    store_sales,
    write_settings,
)


def read_script(file_name):
    return (get_resource_directory("sql") / file_name).read_text(encoding="utf-8")


def create_account(mariadb, role):
    """Create a database user with `role`, and return Settings that log in as that user."""
    user, password = f"u{secrets.token_hex(4)}", secrets.token_hex(8)
    keyword = "TO" if mariadb.server.is_mysql else "FOR"
    mariadb.run_script(
        f"CREATE USER {user}@localhost IDENTIFIED BY '{password}';"
        f"GRANT {role} TO {user}@localhost; SET DEFAULT ROLE {role} {keyword} {user}@localhost"
    )
    return Settings(database={"url": mariadb.build_url(f"{user}:{password}")})


def test_schema_file_matches_migrations():
    assert read_script("schema.sql") == generate_schema_sql(), (
        "run: kiosk db schema > sql/schema.sql"
    )


def test_sql_scripts_create_usable_database(data_directory, mariadb):
    database = ScratchDatabase(mariadb.server)
    mariadb.execute_sql(f"CREATE DATABASE {database.name}")
    database.run_script(read_script("schema.sql") + read_script("sample_catalogue.sql"))
    settings = write_settings(data_directory, database={"url": database.url})
    with open_shop(data_directory, settings) as shop:
        assert shop.prices.refresh_prices(30)
        assert shop.prices.get_catalogue().by_plu["4011"].names[Language.CHINESE] == "香蕉"


def test_table_metadata_matches_schema(shop_database):
    with shop_database.connect() as connection:
        for name, table in tables.metadata.tables.items():
            column_names = {column["name"] for column in inspect(connection).get_columns(name)}
            assert column_names == set(table.c.keys()), name


def test_db_init_creates_database_idempotently(data_directory, kiosk, mariadb):
    database = ScratchDatabase(mariadb.server)
    write_settings(data_directory, database={"url": database.url})
    assert "kiosk db init" in kiosk.run_expecting_error("report")
    assert "Added the sample" in kiosk("db", "init", "--sample").stdout
    database.run_script("UPDATE products SET unit_price = 3.20 WHERE plu = '4011'")
    assert "left out" in kiosk("db", "init", "--sample").stdout
    rows = database.execute_sql("SELECT unit_price FROM products WHERE plu = '4011'")
    assert rows == [(Decimal("3.2"),)]


def test_migration_resumes_after_interruption(mariadb):
    mariadb.run_script(
        "DELETE FROM alembic_version; DROP TRIGGER product_added; DROP TABLE tickets"
    )
    mariadb.initialize_schema().run_script(read_script("sample_catalogue.sql"))
    assert mariadb.execute_sql("SELECT COUNT(*) FROM price_history WHERE plu = '4011'") == [(1,)]


@pytest.mark.parametrize("price", ["0", "-1", "'ask'"])
def test_constraints_reject_invalid_values(shop_database, price):
    load_sample_catalogue(shop_database)
    assignments = (f"unit_price = {price}", f"offer_price = {price}", "unit = 'cup'", "tare_g = -1")
    for assignment in assignments:
        with pytest.raises(DatabaseError):
            execute_sql(shop_database, f"UPDATE products SET {assignment} WHERE plu = '4011'")


def test_constraint_error_names_constraint(mariadb):
    with pytest.raises(pymysql.DatabaseError, match="price_is_above_zero"):
        mariadb.run_script("INSERT INTO products (plu, name, unit_price) VALUES ('1', 'x', 0)")


def test_price_history_records_direct_sql_changes(shop_database):
    load_sample_catalogue(shop_database)
    for assignment in ("unit_price = unit_price + 0.11", "name = name", "name = 'BANANA'"):
        execute_sql(shop_database, f"UPDATE products SET {assignment} WHERE plu = '4011'")
    execute_sql(shop_database, "DELETE FROM products WHERE plu = '4011'")
    with shop_database.connect() as connection:
        history = list_price_history(connection, "4011", 10)
    assert [
        (entry.action, entry.old_unit_price, entry.row["unit_price"], entry.row["name"])
        for entry in history
    ] == [
        ("removed", "1.9", "1.9", "BANANA"),
        ("changed", "1.9", "1.9", "BANANA"),
        ("changed", "1.79", "1.9", "Banana"),
        ("added", None, "1.79", "Banana"),
    ]


def test_shop_database_rejects_newer_schema(data_directory, backend_settings, shop_database):
    execute_sql(shop_database, "UPDATE alembic_version SET version_num = '99'")
    with ShopDatabase(data_directory, backend_settings.database) as database:
        for operation in (database.initialize_schema, lambda: store_sales(database, make_sale())):
            with pytest.raises(KioskError, match="newer release"):
                operation()
    assert execute_sql(shop_database, "SELECT COUNT(*) FROM sales") == [(0,)]


@pytest.mark.parametrize("expected_message", ["newer release", "kiosk db repair"])
def test_newer_or_corrupt_local_database_is_not_modified(data_directory, expected_message):
    path = data_directory / "kiosk.db"
    if expected_message == "newer release":
        with closing(sqlite3.connect(path)) as connection:
            connection.execute("PRAGMA user_version = 99")
    else:
        path.write_bytes(b"not a database" * 100)
    original_content = path.read_bytes()
    with pytest.raises(KioskError, match=expected_message), open_shop(data_directory, Settings()):
        pass
    assert path.read_bytes() == original_content


@pytest.mark.parametrize("url", ["postgresql://a:hunter2@localhost/shop", "hunter2", "mysql://a"])
def test_invalid_url_error_omits_password(data_directory, url):
    with pytest.raises(KioskError, match="must look like") as error_info:
        ShopDatabase(data_directory, DatabaseSettings(url=url))
    assert "hunter2" not in str(error_info.value)


def test_roles_have_least_privilege(data_directory, tmp_path, mariadb):
    mariadb.run_script(read_script("grants.sql") + read_script("sample_catalogue.sql"))
    office_settings = create_account(mariadb, "shop_office")
    kiosk_settings = create_account(mariadb, "shop_kiosk")
    merchant_settings = create_account(mariadb, "shop_merchant")
    with (
        run_local_backoffice(
            tmp_path, office_settings, kiosk_directory=data_directory, serve_web=False
        ) as office,
        open_shop(data_directory, kiosk_settings) as kiosk_shop,
        open_shop(tmp_path, office_settings) as office_shop,
        ShopDatabase(data_directory, merchant_settings.database) as merchant_database,
        ShopDatabase(data_directory, kiosk_settings.database) as kiosk_database,
    ):
        execute_sql(merchant_database, "UPDATE products SET unit_price = 3.20 WHERE plu = '4011'")
        office_shop.prices.set_sold_out("4011", True)
        assert kiosk_shop.prices.refresh_prices(30)
        banana = kiosk_shop.prices.get_catalogue().by_plu["4011"]
        assert (banana.unit_price, banana.active) == (320, False)
        kiosk_shop.sales.record_sale(BANANAS)
        flagged_sale = make_sale(flag=parse_flag("test flag"))
        store_sales(office.database, flagged_sale, "not a sale")
        example = make_example(Approval.FLAGGED, flagged_sale.id)
        kiosk_shop.examples.add_examples([(example, b"jpeg")])
        kiosk_shop.sync.sync_all()
        set_password(office.database, "long enough")
        with office.database.begin_transaction() as connection:
            resolve_review(connection, flagged_sale.id, Approval.APPROVED)
        rows = execute_sql(merchant_database, "SELECT SUM(takings) FROM sales_by_day")
        assert rows == [(Decimal("2.06"),)]
        with pytest.raises(KioskError, match=r"grants\.sql"):
            kiosk_shop.prices.set_price("4011", 300)
        for database, forbidden_statement in [
            (kiosk_database, "SELECT * FROM sales"),
            (merchant_database, "SELECT * FROM office_secrets"),
            (merchant_database, "DELETE FROM price_history"),
            (office.database, "UPDATE sales SET total_minor = 0"),
        ]:
            with pytest.raises(DatabaseError, match="denied"):
                execute_sql(database, forbidden_statement)


def test_tls_connection_verifies_server_certificate(data_directory, tmp_path, mariadb):
    server_pem_path, other_pem_path = tmp_path / "server.pem", tmp_path / "other.pem"
    for path in (server_pem_path, other_pem_path):
        path.write_text(generate_certificate())

    def get_tls_cipher(scratch_database, ca_path):
        url = scratch_database.url.replace("127.0.0.1", "localhost")
        with ShopDatabase(data_directory, DatabaseSettings(url=url, ca=ca_path)) as database:
            return execute_sql(database, "SHOW STATUS LIKE 'Ssl_cipher'")[0][1]

    with pytest.raises(DatabaseError, match="SSL"):
        get_tls_cipher(mariadb, server_pem_path)
    tls_options = (f"--ssl-cert={server_pem_path}", f"--ssl-key={server_pem_path}")
    with run_database_server(*tls_options) as server:
        tls_database = ScratchDatabase(server).initialize_schema()
        assert get_tls_cipher(tls_database, server_pem_path)
        with pytest.raises(DatabaseError, match="certificate"):
            get_tls_cipher(tls_database, other_pem_path)


def test_documented_sql_executes(shop_database):
    load_sample_catalogue(shop_database)
    manual = (Path(__file__).parents[2] / "docs" / "merchant.md").read_text(encoding="utf-8")
    for statement in manual.partition("```sql\n")[2].partition("```")[0].splitlines():
        execute_sql(shop_database, statement)
    with shop_database.connect() as connection:
        assert get_product(connection, "4011")["unit_price"] == "3.2"
        assert get_product(connection, "4629")["name"] == "Leek"
