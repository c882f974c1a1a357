"""The HTTP API, through a real server."""

import json
import threading
from concurrent.futures import ThreadPoolExecutor, wait
from dataclasses import replace

import httpx
import pytest

from kiosk.backoffice.api.app import MAX_BODY_BYTES
from kiosk.backoffice.api.auth import BURST_SIZE, REQUESTS_PER_SECOND, RateLimiter
from kiosk.config.schema import DatabaseSettings
from kiosk.config.settings import Settings
from kiosk.demo.backoffice import run_local_backoffice
from kiosk.storage.restore import restore_shop_database
from kiosk.storage.shop import sales_feed
from kiosk.storage.shop.api_tokens import authenticate_token, revoke_token
from kiosk.storage.shop.database import ShopDatabase
from kiosk.storage.shop.seed import load_sample_catalogue
from tests.support.api import ORDER_CODE, FeedReader, create_client, create_secret, store_order
from tests.support.mariadb import ScratchDatabase
from tests.support.shop import NOON, execute_sql, make_sale, store_sales, write_settings
from tests.support.statements import fail_statement, listen_to_statements

PAYMENT_PATH = f"/orders/{ORDER_CODE}/payment"


@pytest.fixture(scope="module")
def scratch_database(mariadb_server):
    return ScratchDatabase(mariadb_server).initialize_schema()


@pytest.fixture(scope="module")
def running_office(tmp_path_factory, scratch_database):
    settings = Settings(database={"url": scratch_database.url}, shop={"timezone": "UTC"})
    with run_local_backoffice(tmp_path_factory.mktemp("office"), settings) as office:
        yield office


@pytest.fixture
def office(running_office):
    """The back office, with the sample catalogue and no sales."""
    totals_tables = ("hour_totals", "product_totals", "unpaid_totals")
    for table in ("products", "sales", "order_events", *totals_tables):
        execute_sql(running_office.database, f"DELETE FROM {table}")
    load_sample_catalogue(running_office.database)
    return running_office


@pytest.fixture
def client(office):
    with create_client(office.page_url, create_secret(office.database)) as client:
        yield client


def get_error(response):
    return response.status_code, response.json()["code"]


def test_token_commands_grant_and_revoke_access(office, scratch_database, data_directory, kiosk):
    write_settings(data_directory, database={"url": scratch_database.url})
    [token] = kiosk.run_json("token", "create", "Till  1", "--access", "till")
    assert token["token"] not in scratch_database.dump_sql()
    with create_client(office.page_url, token["token"]) as client:
        assert client.get("/products").status_code == 200
        assert kiosk.run_json("token", "revoke", "Till 1") == [{"id": token["id"]}]
        assert get_error(client.get("/products")) == (401, "bad-token")
    listed_token = kiosk.run_json("token", "list")[-1]
    assert listed_token["revoked"] and listed_token["used_at"]


@pytest.mark.parametrize(
    ("access", "expected_statuses"),
    [
        (None, [401] * 7),
        ("read", [200, 200, 200, 403, 200, 403, 403]),
        ("till", [200, 200, 200, 200, 403, 403, 403]),
        ("full", [200, 200, 200, 200, 200, 200, 204]),
    ],
)
def test_access_level_limits_operations(office, access, expected_statuses):
    store_order(office.database)
    secret = create_secret(office.database, access) if access else "kiosk_unknown"
    with create_client(office.page_url, secret) as client:
        responses = [
            client.get("/products"),
            client.get("/products/4011"),
            client.get(f"/orders/{ORDER_CODE}"),
            client.put(PAYMENT_PATH, json={"amount": "2.06"}),
            client.get("/sales"),
            client.patch("/products/4011", json={"unit_price": "1.80"}),
            client.delete("/products/4011"),
        ]
    assert [response.status_code for response in responses] == expected_statuses


def test_unsupported_method_lists_every_allowed_method(client):
    response = client.options("products/4011")

    assert (response.status_code, response.headers["Allow"]) == (405, "DELETE, GET, PATCH")


def test_products_are_paged_in_plu_order(office, client):
    plu_codes, page = [], {"more": True}
    while page["more"]:
        parameters = {"limit": 7, "after": plu_codes[-1] if plu_codes else ""}
        page = client.get("/products", params=parameters).json()
        plu_codes += [product["plu"] for product in page["products"]]
    stored_rows = execute_sql(office.database, "SELECT plu FROM products ORDER BY plu")
    assert plu_codes == [plu for (plu,) in stored_rows]


def test_product_is_created_changed_and_deleted(client):
    assert set(client.patch("/products/77", json={}).json()["fields"]) == {
        *("name", "unit", "unit_price")
    }
    fields = {"name": "Leek", "unit": "kg", "unit_price": "3.2", "offer_price": "2.5"}
    product = client.patch("/products/77", json=fields).json()
    assert (product["unit_price"], product["current_price"]) == ("3.20", "2.50")
    product = client.patch("/products/77", json={"offer_price": None}).json()
    assert (product["name"], product["current_price"]) == ("Leek", "3.20")
    assert client.patch("/products/77", json={"active": False}).json()["current_price"] is None
    response = client.delete("/products/77", params={"version": product["version"]})
    assert get_error(response) == (409, "stale")
    assert [client.delete("/products/77").status_code for _ in range(2)] == [204, 204]
    assert get_error(client.get("/products/77")) == (404, "not-found")


@pytest.mark.parametrize(
    "fields",
    [
        *({"unit_price": price} for price in ("0", "1.799", "1,79", "NaN", 1.79, None)),
        *({"price": "1.79"}, {"unit": "stone"}, {"active": "no"}, {"name": "\ud800"}),
    ],
    ids=ascii,
)
def test_invalid_field_is_named_and_changes_nothing(client, fields):
    product = client.get("/products/4011").json()
    headers = {"Content-Type": "application/json"}
    response = client.patch("/products/4011", content=json.dumps(fields), headers=headers)
    assert get_error(response) == (422, "invalid")
    assert response.json()["fields"].keys() == fields.keys()
    assert client.get("/products/4011").json() == product


def test_stale_or_suspect_price_is_refused(client):
    version = client.get("/products/4011").json()["version"]
    for _ in range(2):
        response = client.patch("/products/4011", json={"unit_price": "1.85", "version": version})
        assert response.status_code == 200
    response = client.patch("/products/4011", json={"unit_price": "1.95", "version": version})
    assert get_error(response) == (409, "stale")
    response = client.patch("/products/4011", json={"unit_price": "185"})
    assert get_error(response) == (409, "unconfirmed")
    assert client.get("/products/4011").json()["unit_price"] == "1.85"
    response = client.patch("/products/4011", json={"unit_price": "185", "confirm": True})
    assert response.json()["unit_price"] == "185.00"


def test_product_that_sql_made_invalid_has_no_current_price(office, client):
    execute_sql(office.database, "UPDATE products SET unit_price = 1.795 WHERE plu = '4011'")
    product = client.get("/products/4011").json()
    assert product["current_price"] is None
    assert "1.795" in product["fault"]


def test_order_is_paid_once_and_only_in_full(office, client):
    sales = store_order(office.database)
    order = client.get("/orders/7k2m-9qw4-xroi").json()
    assert (order["code"], order["status"], order["total"]) == (ORDER_CODE, "finished", "2.06")
    assert [sale["id"] for sale in order["sales"]] == [sale.id for sale in sales]
    assert get_error(client.put(PAYMENT_PATH, json={"amount": "1.03"})) == (409, "conflict")
    assert get_error(client.put(PAYMENT_PATH, json={"amount": "2.061"})) == (422, "invalid")
    with fail_statement("FROM api_tokens"):
        for _ in range(2):
            assert client.put(PAYMENT_PATH, json={"amount": "2.06"}).json()["status"] == "paid"
    paid_query = "SELECT amount_minor FROM order_events WHERE status = 'paid'"
    assert execute_sql(office.database, paid_query) == [(206,)]


def test_open_or_unknown_order_cannot_be_paid(office, client):
    assert get_error(client.put(PAYMENT_PATH, json={"amount": "2.06"})) == (404, "not-found")
    store_order(office.database, is_finished=False)
    assert get_error(client.put(PAYMENT_PATH, json={"amount": "2.06"})) == (409, "conflict")


def test_feed_pages_sales_voids_and_late_arrivals(office, client):
    sales = [make_sale(sequence=sequence) for sequence in range(5)]
    store_sales(office.database, *sales)
    reader = FeedReader(limit=2)
    reader.read_all(client)
    late_records = [make_sale(NOON.replace(year=2026)), sales[0].create_void("till", 9, NOON)]
    store_sales(office.database, sales[1], *late_records)
    reader.read_all(client)
    assert reader.sale_ids == [sale.id for sale in sales + late_records]
    void = client.get("/sales").json()["sales"][-1]
    assert (void["voids"], void["amount"], void["net_g"]) == (sales[0].id, "-1.03", "-250")


def test_feed_does_not_skip_sale_that_commits_slowly(office, client):
    # The sales share no row of the totals, whose locks would otherwise order the commits.
    slow_sale, fast_sale = make_sale(), make_sale(NOON.replace(year=2026))
    has_inserted, may_commit = threading.Event(), threading.Event()

    def pause_first_writer(statement):
        if "INSERT INTO hour_totals" in statement and not has_inserted.is_set():
            has_inserted.set()
            may_commit.wait()

    reader = FeedReader()
    with listen_to_statements(pause_first_writer), ThreadPoolExecutor(2) as executor:
        futures = [executor.submit(store_sales, office.database, slow_sale)]
        assert has_inserted.wait(60)
        futures.append(executor.submit(store_sales, office.database, fast_sale))
        wait(futures[1:], timeout=0.5)
        try:
            reader.read_all(client)
        finally:
            may_commit.set()
    assert all(future.result().statuses == ["stored"] for future in futures)
    reader.read_all(client)
    assert reader.sale_ids == [slow_sale.id, fast_sale.id]


def test_feed_refuses_cursor_whose_history_was_replaced(office, client):
    first_sale, lost_sale, last_sale, unseen_sale = (make_sale() for _ in range(4))
    store_sales(office.database, first_sale)
    surviving_cursor = client.get("/sales").json()["cursor"]
    store_sales(office.database, lost_sale, last_sale)
    cursor = client.get("/sales").json()["cursor"]
    execute_sql(office.database, f"DELETE FROM sales WHERE id <> '{first_sale.id}'")
    assert get_error(client.get("/sales", params={"cursor": cursor})) == (410, "cursor-lost")
    store_sales(office.database, unseen_sale, last_sale)
    assert get_error(client.get("/sales", params={"cursor": cursor})) == (410, "cursor-lost")
    assert len(client.get("/sales", params={"cursor": surviving_cursor}).json()["sales"]) == 2


def test_feed_pages_on_each_back_end(shop_database):
    sales = [replace(make_sale(), sequence=sequence) for sequence in range(3)]
    store_sales(shop_database, *sales)
    with shop_database.connect() as connection:
        _, cursor, has_more = sales_feed.read_sales_after(connection, sales_feed.START_CURSOR, 2)
        assert has_more
        assert sales_feed.read_sales_after(connection, cursor, 2)[::2] == (sales[2:], False)


def test_oversized_and_malformed_requests_are_refused(client):
    headers = {"Content-Type": "application/json"}
    for content, expected_status in (
        (b" " * (MAX_BODY_BYTES + 1), 413),
        (iter([b" " * MAX_BODY_BYTES, b"{}"]), 413),
        (b"[" * 10_000, 400),
        (b"{", 422),
    ):
        response = client.patch("/products/4011", content=content, headers=headers)
        assert response.status_code == expected_status
    assert "limit" in client.get("/sales", params={"limit": 1001}).json()["fields"]
    assert "cursor" in client.get("/sales", params={"cursor": "12"}).json()["fields"]
    for path in ("/customers", "/products/4%0A1"):
        assert get_error(client.get(path)) == (404, "not-found")


def test_rate_limit_is_per_token_and_refills():
    now_s = 0
    limiter = RateLimiter(lambda: now_s)
    assert sum(limiter.is_allowed("a") for _ in range(2 * BURST_SIZE)) == BURST_SIZE
    assert limiter.is_allowed("b")
    now_s = 1
    assert sum(limiter.is_allowed("a") for _ in range(BURST_SIZE)) == REQUESTS_PER_SECOND


def test_rate_limited_request_says_when_to_retry(client, monkeypatch):
    monkeypatch.setattr(RateLimiter, "is_allowed", lambda *_: False)
    response = client.get("/products")
    assert (*get_error(response), response.headers["Retry-After"]) == (429, "too-fast", "1")


def test_request_without_token_is_refused(office):
    assert get_error(httpx.get(f"{office.page_url}api/v1/sales")) == (401, "bad-token")


def test_restore_adds_tokens_and_keeps_later_revocations(data_directory, tmp_path):
    with (
        ShopDatabase(tmp_path, DatabaseSettings()) as backup,
        ShopDatabase(data_directory, DatabaseSettings()) as database,
    ):
        secret = create_secret(backup)
        restore_shop_database(backup, database)
        revoke_token(database, authenticate_token(database, secret, NOON).id)
        restore_shop_database(backup, database)
        assert authenticate_token(database, secret, NOON) is None
