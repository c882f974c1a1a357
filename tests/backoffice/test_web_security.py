import re
import ssl
from contextlib import contextmanager

import httpx
import pytest

from kiosk.app.shop.pairing import get_office_certificate
from kiosk.backoffice.password import set_password
from kiosk.backoffice.service import run_back_office
from kiosk.backoffice.web import auth, kiosks, price_import, prices, product, review, sales, server
from kiosk.config.settings import Settings
from kiosk.storage.shop.database import ShopDatabase
from tests.support.shop import execute_sql

SETTINGS = Settings(office={"port": 0, "web_port": 0})
PASSWORD = "correct horse"
PROTECTED_ROUTES = [
    (method, route.path.replace("{extension}", "csv"))
    for module in (sales, prices, product, price_import, review, kiosks)
    for route in module.router.routes
    for method in route.methods
]


@pytest.fixture
def database(data_directory):
    with ShopDatabase(data_directory, SETTINGS.database) as database:
        yield database


@contextmanager
def open_client(data_directory, database, **client_options):
    with run_back_office(data_directory, database, SETTINGS) as office:
        url = office.web_url.replace("https://127.0.0.1", "https://localhost")
        with httpx.Client(base_url=url, trust_env=False, timeout=60, **client_options) as client:
            yield client


@pytest.fixture
def client(data_directory, database):
    set_password(database, PASSWORD)
    with open_client(data_directory, database) as client:
        yield client


def get_csrf_token(client, path):
    return re.search(r'name="csrf" value="(\w+)"', client.get(path).text)[1]


def submit_password(client, password=PASSWORD):
    form = {"csrf": get_csrf_token(client, "/sign-in"), "password": password}
    return client.post("/sign-in", data=form)


def test_sign_in_requires_password_to_be_set(data_directory, database, kiosk):
    with open_client(data_directory, database) as client:
        assert "--set-password" in client.get("/sign-in").text
        assert "at least 8" in kiosk("serve", "--set-password", input="short\n").stderr
        kiosk("serve", "--set-password", input=f"{PASSWORD}\n")
        assert submit_password(client, "").status_code == 401
        assert submit_password(client).status_code == 303


def test_routes_require_session(client):
    form = {"csrf": get_csrf_token(client, "/sign-in")}
    for method, path in PROTECTED_ROUTES:
        response = client.request(method, path, data=form)
        assert response.headers.get("location") == "/sign-in", path


def test_forms_require_csrf_token_and_same_origin(client):
    submit_password(client)
    valid_token = get_csrf_token(client, "/")
    post_paths = [path for method, path in PROTECTED_ROUTES if method == "POST"]
    cases = [("", "same-origin"), ("é", "same-origin"), (valid_token, "same-site")]
    for path in [*post_paths, "/sign-out", "/sign-in"]:
        for token, fetch_site in cases:
            headers = {"Sec-Fetch-Site": fetch_site}
            assert client.post(path, data={"csrf": token}, headers=headers).status_code == 403, path


def test_sign_in_is_rate_limited(client):
    assert [submit_password(client, "wrong").status_code for _ in range(5)] == [401] * 5
    assert submit_password(client).status_code == 429


def test_rate_limiter_total_limit_expires_after_window():
    now_s = 0.0
    rate_limiter = auth.SignInRateLimiter(clock=lambda: now_s)
    for index in range(auth.MAX_TOTAL_FAILURES):
        rate_limiter.record_failure(f"client{index}")

    now_s = auth.RATE_LIMIT_WINDOW_S - 1
    assert not rate_limiter.is_allowed("new client")
    now_s = auth.RATE_LIMIT_WINDOW_S + 1
    assert rate_limiter.is_allowed("new client")


@pytest.mark.parametrize("cause", ["password change", "expiry"])
def test_session_is_invalidated(database, client, cause):
    cookie = submit_password(client).headers["set-cookie"].lower()
    assert "httponly" in cookie
    assert client.get("/").status_code == 200
    if cause == "expiry":
        execute_sql(database, "UPDATE tickets SET expires_at = '2001-01-01 00:00:00'")
    else:
        set_password(database, "another password")
    assert client.get("/").status_code == 303


def test_error_page_handles_invalid_requests_and_database_errors(database, client):
    submit_password(client)
    for path, expected_status in [
        ("/?first=2027-02-01&last=2027-01-01", 400),
        ("/?days=99999999999", 400),
        ("/?last=soon", 400),
        ("/?last=0001-01-01", 400),
        ("/prices?page=-1", 400),
        ("/prices/product?plu=0", 404),
        ("/review/photo?id=é", 404),
        ("/nowhere", 404),
    ]:
        response = client.get(path)
        assert response.status_code == expected_status, path
        assert "did not work" in response.text, path
    assert client.post("/sign-in", data={"password": "x" * 300_000}).status_code == 413
    execute_sql(database, "DROP TABLE hour_totals")
    assert "kiosks keep selling" in client.get("/").text


def test_web_server_uses_tls_on_non_loopback_address(data_directory, database, monkeypatch):
    assert Settings().office.listen == "127.0.0.1"
    monkeypatch.setattr(server, "is_loopback", lambda host: False)
    set_password(database, PASSWORD)
    certificate = get_office_certificate(database)
    ssl_context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    ssl_context.load_verify_locations(cadata=certificate[certificate.index("-----BEGIN CERT") :])
    with open_client(data_directory, database, verify=ssl_context) as client:
        assert client.base_url.scheme == "https"
        assert "secure" in submit_password(client).headers["set-cookie"].lower()


def test_new_product_rejects_plu_that_differs_by_leading_zeros(client, database):
    execute_sql(database, "INSERT INTO products (plu, name, unit_price) VALUES ('0042', 'Leek', 2)")
    submit_password(client)
    form = {"plu:": "42", "name:": "Lime", "unit:": "kg", "unit_price:": "3"}
    csrf_token = get_csrf_token(client, "/prices")
    response = client.post("/prices/product", data={"csrf": csrf_token, **form})
    assert execute_sql(database, "SELECT plu, name FROM products") == [("0042", "Leek")]
    assert "Leek already has this PLU" in response.text
