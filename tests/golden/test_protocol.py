"""The current server accepts a released client, and the current client a released server."""

import json
import shutil
import socketserver
import sqlite3
import ssl
import threading
from contextlib import ExitStack, closing

import pytest

from kiosk.app.bootstrap import open_shop
from kiosk.config.settings import load_settings
from tests.golden.matching import has_shape, is_superset
from tests.golden.support import (
    REPORT_COMMAND,
    V1_DIRECTORY,
    connect_client,
    get_pairing_secret,
    read_golden_json,
    run_json_command,
)
from tests.support.shop import run_server_process

TRANSCRIPT = read_golden_json("protocol_transcript.json")
HANDSHAKE_TYPES = ("pair", "hello")
# Each response field whose value the server chooses, and the request field that returns it.
TOKEN_FIELDS = {"key": "key", "stamp": "stamp", "up_to": "since"}


def find_exchange(request_type):
    return next(exchange for exchange in TRANSCRIPT if exchange["request"]["type"] == request_type)


def copy_paired_kiosk(directory, port):
    """Copy the released paired kiosk to `directory`, with its back office's port replaced."""
    shutil.copytree(V1_DIRECTORY / "paired_kiosk", directory)
    identity = json.loads((directory / "identity.json").read_text())
    identity["office"]["address"] = f"127.0.0.1:{port}"
    (directory / "identity.json").write_text(json.dumps(identity))
    return directory


def sync_kiosk(directory):
    """Fetch prices, send the journal and the examples, and return the PLUs on sale."""
    with open_shop(directory, load_settings(directory)) as shop:
        assert shop.sales.count_pending() == 1
        assert shop.prices.refresh_prices(timeout_s=30)
        shop.sync.sync_all()
        assert shop.sales.count_pending() == 0
        return {product.plu for product in shop.prices.get_catalogue().on_sale}


@pytest.fixture
def server_port(released_directory):
    with run_server_process(released_directory, "--port", "0", "--no-web") as (_, port):
        yield port


@pytest.fixture
def mock_server(tmp_path):
    """Replies with the transcript's first response to each request type; `requests` logs them."""
    database_path = shutil.copy(V1_DIRECTORY / "data_directory/shop.db", tmp_path)
    with closing(sqlite3.connect(database_path)) as connection:
        query = "SELECT value FROM office_secrets WHERE name = 'certificate'"
        (tmp_path / "office.pem").write_text(connection.execute(query).fetchone()[0])
    ssl_context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    ssl_context.load_cert_chain(tmp_path / "office.pem")

    def handle_connection(tls_socket, _address, server):
        with tls_socket.makefile("rb") as stream:
            for line in stream:
                server.requests.append(request := json.loads(line))
                response = find_exchange(request["type"])["response"]
                if request["type"] == "sales":
                    response = response | {"outcomes": ["stored"] * len(request["sales"])}
                tls_socket.sendall(json.dumps(response).encode() + b"\n")

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), handle_connection) as server:
        server.socket = ssl_context.wrap_socket(server.socket, server_side=True)
        server.requests = []
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


def test_server_replays_transcript(server_port):
    (pairing,) = run_json_command("pair --new")
    released_secret = find_exchange("pair")["request"]["secret"]
    substitutions = {("secret", released_secret): get_pairing_secret(pairing["code"])}
    with ExitStack() as stack:
        for exchange in TRANSCRIPT:
            request, expected = dict(exchange["request"]), exchange["response"]
            if request["type"] in HANDSHAKE_TYPES:
                client = stack.enter_context(connect_client(server_port))
            for (field, released_value), value in substitutions.items():
                if exchange["request"].get(field) == released_value:
                    request[field] = value

            response = client.send_request(request)

            assert is_superset(response, expected, [*TOKEN_FIELDS, "message"]), (request, response)
            for field in TOKEN_FIELDS.keys() & expected.keys():
                substitutions[TOKEN_FIELDS[field], expected[field]] = response[field]


def test_paired_kiosk_delivers_unsent_sale(server_port, tmp_path):
    initial_totals = run_json_command(REPORT_COMMAND)[0]

    sync_kiosk(copy_paired_kiosk(tmp_path / "paired_kiosk", server_port))

    totals = run_json_command(REPORT_COMMAND)[0]
    assert totals["items"] == initial_totals["items"] + 1
    assert totals["kilograms"] == pytest.approx(initial_totals["kilograms"] + 1)


def test_client_syncs_with_released_server(mock_server, tmp_path):
    directory = copy_paired_kiosk(tmp_path / "paired_kiosk", mock_server.server_address[1])

    assert sync_kiosk(directory) == {"4011", "4012", "4062", "4664", "7001"}

    requests = {request["type"]: request for request in mock_server.requests}
    assert requests.keys() >= {"hello", "get_prices", "sales", "teach"}
    assert requests["hello"]["version"] == 1
    assert has_shape(requests["hello"], find_exchange("hello")["request"])
    assert has_shape(requests["get_prices"], find_exchange("get_prices")["request"])
    assert has_shape(requests["sales"], find_exchange("sales")["request"])
    assert has_shape(requests["teach"], find_exchange("teach")["request"] | {"examples": []})
