"""The database client against three real Galera nodes."""

import time
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from itertools import cycle

import pytest

from kiosk.app.backup.secrets import redact_url
from kiosk.config.schema import DatabaseSettings
from kiosk.storage.shop import credentials
from kiosk.storage.shop.database import DatabaseError, ShopDatabase
from kiosk.storage.shop.mysql_nodes import parse_node_urls
from kiosk.storage.shop.sales_feed import START_CURSOR, read_sales_after
from kiosk.util.errors import KioskError
from tests.support.galera import run_galera_cluster
from tests.support.shop import BANANAS, execute_sql, make_sale, store_sales, write_settings


@pytest.fixture(scope="module")
def cluster():
    with run_galera_cluster() as cluster:
        yield cluster


@pytest.fixture(scope="module")
def database_name(cluster):
    return cluster.create_database().name


@pytest.fixture
def node_databases(cluster, database_name, data_directory):
    """One ShopDatabase for each node, which cannot fail over."""
    databases = [
        ShopDatabase(data_directory, cluster.build_settings(database_name, [node]))
        for node in cluster.nodes
    ]
    yield databases
    for database in databases:
        database.close()


def test_url_lists_nodes_with_shared_login():
    text = "mysql://office:p%40s,s@db1, db2:3307,[::1]:3308/shop"
    assert [(url.host, url.port, url.password, url.database) for url in parse_node_urls(text)] == [
        ("db1", None, "p@s,s", "shop"),
        ("db2", 3307, "p@s,s", "shop"),
        ("::1", 3308, "p@s,s", "shop"),
    ]
    assert redact_url(text) == "mysql://office@db1,db2:3307,[::1]:3308/shop"


@pytest.mark.parametrize("hosts", ["db1,", "db1,,db3", "db1:port,db2"])
def test_invalid_node_list_is_rejected_without_password(hosts):
    with pytest.raises(KioskError, match="HOST1,HOST2,HOST3") as error:
        parse_node_urls(f"mysql://office:secret@{hosts}/shop")
    assert "secret" not in str(error.value)


def test_node_list_rejects_server_without_galera(mariadb, data_directory):
    address = f"127.0.0.1:{mariadb.server.port}"
    settings = DatabaseSettings(url=mariadb.url.replace(address, f"{address},{address}"))
    with (
        ShopDatabase(data_directory, settings) as database,
        pytest.raises(DatabaseError, match="not a Galera node"),
    ):
        execute_sql(database, "SELECT 1")


def test_writers_on_every_node_store_each_sale_once_in_feed_order(node_databases):
    def write_sales(index):
        previous_id = None
        for sequence in range(15):
            sale = make_sale(kiosk_id=f"writer{index}", sequence=sequence)
            database = node_databases[(index + sequence) % len(node_databases)]
            assert store_sales(database, sale, previous_id=previous_id).statuses == ["stored"]
            previous_id = sale.id

    cursor, feed_ids = START_CURSOR, []
    with ThreadPoolExecutor(6) as executor:
        futures = [executor.submit(write_sales, index) for index in range(6)]
        for database in cycle(node_databases):
            is_finished = all(future.done() for future in futures)
            with database.connect() as connection:
                sales, cursor, _ = read_sales_after(connection, cursor, 100)
            feed_ids += [sale.id for sale in sales]
            if is_finished:
                break
    assert [future.exception() for future in futures] == [None] * 6
    assert len(set(feed_ids)) == len(feed_ids) == 90
    for database in node_databases:
        assert execute_sql(database, "SELECT COUNT(*), MAX(number) FROM sales") == [(90, 90)]
        totals = execute_sql(database, "SELECT SUM(total_minor) FROM hour_totals")
        assert totals == [(90 * BANANAS.total,)]


def test_lagging_node_does_not_return_stale_session(cluster, node_databases):
    writer, _, reader = node_databases

    def is_session_valid(token):
        with reader.connect() as connection:
            return credentials.is_ticket_valid(connection, "session", token)

    with cluster.nodes[2].open_connection() as admin, ThreadPoolExecutor(1) as executor:
        admin.query("SET GLOBAL wsrep_sync_wait = 0")
        assert not is_session_valid("unknown")
        admin.query("FLUSH TABLES WITH READ LOCK")  # The node applies no commit until UNLOCK.
        with writer.begin_transaction() as connection:
            token = credentials.issue_ticket(connection, "session", 8, timedelta(hours=1))
        future = executor.submit(is_session_valid, token)
        time.sleep(0.3)
        admin.query("UNLOCK TABLES")
        assert future.result()


def test_client_fails_over_when_its_node_is_killed(cluster, database_name, data_directory, kiosk):
    settings = cluster.build_settings(database_name, cluster.nodes)
    write_settings(data_directory, database=settings.model_dump(mode="json"))
    with ShopDatabase(data_directory, settings) as database:
        store_sales(database, first_sale := make_sale())
        assert execute_sql(database, "SELECT @@wsrep_node_name") == [("node0",)]
        cluster.nodes[0].kill_process()
        assert store_sales(database, make_sale(), previous_id=first_sale.id).statuses == ["stored"]
        assert execute_sql(database, "SELECT @@wsrep_node_name") == [("node1",)]
    report = kiosk("doctor", "database").stdout
    assert f"{cluster.nodes[0].port}: Can't connect" in report
    assert report.count("synchronised") == 2
