"""Wire-level tests that send raw JSON lines as specified in docs/protocol.md."""

import asyncio
import base64
import hashlib
import json
import re
import socket
import ssl
from contextlib import ExitStack
from pathlib import Path
from unittest.mock import AsyncMock, Mock

import pytest
from hypothesis import given
from hypothesis import strategies as st

from kiosk.app.shop.pairing import create_pairing_code
from kiosk.backoffice.service import run_back_office
from kiosk.config.settings import Settings
from kiosk.protocol.certificate import create_server_context, generate_certificate
from kiosk.protocol.client import create_client_context
from kiosk.protocol.framing import ProtocolError, decode_line, parse_message
from kiosk.protocol.identity import PairingCode
from kiosk.protocol.messages import OkResponse, Request
from kiosk.protocol.server import ProtocolServer, ServerLimits
from kiosk.storage.shop.database import ShopDatabase
from kiosk.storage.shop.fleet import register_kiosk, revoke_kiosk
from kiosk.storage.shop.seed import load_sample_catalogue
from kiosk.util.errors import KioskError
from tests.support.shop import execute_sql

SETTINGS = Settings(office={"port": 0}, shop={"timezone": "America/New_York"})
EMPTY_SALES_REQUEST = {"type": "sales", "sales": []}


class RawClient:
    def __init__(self, exit_stack, port):
        tcp_socket = socket.create_connection(("127.0.0.1", port), timeout=60)
        self.socket = exit_stack.enter_context(create_client_context().wrap_socket(tcp_socket))
        self.reader = exit_stack.enter_context(self.socket.makefile("rb"))

    def read_response(self):
        return json.loads(self.reader.readline())

    def send_request(self, request):
        self.socket.sendall(request if isinstance(request, bytes) else json.dumps(request).encode())
        self.socket.sendall(b"\n")
        return self.read_response()


class ServerHarness:
    """A running back office with one registered kiosk, whose ID is `till`."""

    def __init__(self, exit_stack, data_directory, limits):
        self._exit_stack = exit_stack
        self.database = exit_stack.enter_context(ShopDatabase(data_directory, SETTINGS.database))
        self.port = exit_stack.enter_context(
            run_back_office(
                data_directory, self.database, SETTINGS, enable_web=False, limits=limits
            )
        ).port
        with self.database.begin_transaction() as connection:
            key = register_kiosk(connection, "till", "Till")
        self.hello_request = {"type": "hello", "version": 1, "kiosk": "till", "key": key}

    def connect_client(self):
        return RawClient(self._exit_stack, self.port)

    def connect_authenticated_client(self):
        client = self.connect_client()
        assert client.send_request(self.hello_request) == {"type": "ok"}
        return client


@pytest.fixture
def server_factory(data_directory):
    with ExitStack() as exit_stack:
        yield lambda **limits: ServerHarness(exit_stack, data_directory, ServerLimits(**limits))


def test_server_matches_documented_transcript(server_factory):
    server = server_factory()
    load_sample_catalogue(server.database)
    execute_sql(server.database, "DELETE FROM products WHERE plu != '4011'")
    code_text = str(create_pairing_code(server.database, "127.0.0.1", server.port))
    code_bytes = base64.b32decode(code_text.partition("/")[2].replace("-", ""))
    client = server.connect_client()
    assert hashlib.sha256(client.socket.getpeercert(True)).digest()[:15] == code_bytes[:15]

    document = (Path(__file__).parents[2] / "docs" / "protocol.md").read_text(encoding="utf-8")
    exchanges = re.findall(r"^→ (\{.*?)\n← (\{.*?\})\n(?! )", document, re.MULTILINE | re.DOTALL)
    assert len(exchanges) >= 6
    credentials = {"secret": code_bytes[15:].hex()}
    for request_json, response_json in exchanges:
        request, expected_response = json.loads(request_json), json.loads(response_json)
        request |= {name: credentials[name] for name in request.keys() & credentials}
        response = client.send_request(request)
        nondeterministic_keys = expected_response.keys() & {"key", "stamp", "up_to"}
        assert response == expected_response | {key: response[key] for key in nondeterministic_keys}
        if response["type"] == "paired":
            credentials["key"], client = response["key"], server.connect_client()


@pytest.mark.parametrize(
    ("line", "expected_code"),
    [
        (b"hello", "malformed"),
        (b"\xff", "malformed"),
        (b"[]", "malformed"),
        ({"type": ["sales"]}, "malformed"),
        ({"type": "sales", "sales": [{}] * 501}, "malformed"),
        (b'{"type":"sales","sales":' + b"[" * 8 + b"]" * 8 + b"}", "too-deep"),
        (b"[" * 100_000, "too-deep"),
        (b" " * 1024 * 1024, "too-large"),
    ],
    ids=range(8),
)
def test_invalid_line_closes_only_its_connection(server_factory, line, expected_code):
    server = server_factory()
    other_client = server.connect_authenticated_client()
    client = server.connect_authenticated_client()
    assert client.send_request(line)["code"] == expected_code
    assert client.reader.readline() == b""
    assert other_client.send_request(EMPTY_SALES_REQUEST)["type"] == "stored"


def test_server_rejects_invalid_handshakes(server_factory):
    server = server_factory()
    for request, expected_code in [
        (EMPTY_SALES_REQUEST | {"version": 1}, "malformed"),
        (server.hello_request | {"key": "0" * 64}, "bad-key"),
        (server.hello_request | {"kiosk": "other"}, "bad-key"),
        (server.hello_request | {"version": 2}, "version"),
        (server.hello_request | {"padding": " " * 5000}, "too-large"),
    ]:
        assert server.connect_client().send_request(request)["code"] == expected_code


def test_server_rejects_tls_1_2(server_factory):
    port, context = server_factory().port, create_client_context()
    context.minimum_version = context.maximum_version = ssl.TLSVersion.TLSv1_2
    with socket.create_connection(("127.0.0.1", port)) as tcp_socket, pytest.raises(OSError):
        context.wrap_socket(tcp_socket)


def test_server_closes_idle_connection(server_factory):
    client = server_factory(idle_timeout_s=0.05).connect_authenticated_client()
    assert client.read_response()["code"] == "idle"


def test_rate_limit_rejects_requests_beyond_burst(server_factory):
    client = server_factory(burst_size=3, requests_per_second=0.001).connect_authenticated_client()
    error_codes = [client.send_request(EMPTY_SALES_REQUEST).get("code") for _ in range(4)]
    assert error_codes == [None, None, None, "too-fast"]


def test_rate_limit_refills_up_to_burst_size():
    clock = Mock(return_value=0.0)
    handler = Mock(
        authenticate_kiosk=AsyncMock(), handle_request=AsyncMock(return_value=OkResponse())
    )
    limits = ServerLimits(burst_size=2, requests_per_second=1)
    server = ProtocolServer(handler, create_server_context(generate_certificate()), limits, clock)

    def collect_error_codes(port):
        error_codes = []
        with ExitStack() as exit_stack:
            client = RawClient(exit_stack, port)
            client.send_request({"type": "hello", "version": 1, "kiosk": "till", "key": "key"})
            for now_s in (0, 0, 100, 100, 100):
                clock.return_value = now_s
                error_codes.append(client.send_request(EMPTY_SALES_REQUEST).get("code"))
        return error_codes

    async def run_scenario():
        try:
            return await asyncio.to_thread(collect_error_codes, await server.start("127.0.0.1", 0))
        finally:
            await server.close()

    assert asyncio.run(run_scenario()) == [None, None, None, None, "too-fast"]


def test_server_enforces_connection_limit(server_factory):
    server = server_factory(max_connections=1)
    server.connect_authenticated_client()
    assert server.connect_client().read_response()["code"] == "busy"


@pytest.mark.parametrize("message", [EMPTY_SALES_REQUEST, {"type": "get_prices"}])
def test_key_revocation_applies_to_open_connection(server_factory, message):
    server = server_factory()
    client = server.connect_authenticated_client()
    with server.database.begin_transaction() as connection:
        revoke_kiosk(connection, "till")
    assert client.send_request(message)["code"] == "bad-key"


def test_failed_transaction_is_not_acknowledged(server_factory):
    server = server_factory()
    client = server.connect_authenticated_client()
    execute_sql(server.database, "DROP TABLE rejected_sales")
    assert client.send_request({"type": "sales", "sales": [None]})["code"] == "unavailable"


JSON_VALUES = st.recursive(
    st.none() | st.integers() | st.floats() | st.text(max_size=5),
    lambda children: st.lists(children, max_size=2) | st.dictionaries(st.just("jpeg"), children),
    max_leaves=4,
)


@given(
    st.sampled_from(["sales", "heartbeat", "get_prices", "teach"]),
    st.dictionaries(
        st.sampled_from(["after", "sales", "since", "examples", "devices"]), JSON_VALUES
    ),
)
def test_parser_raises_only_protocol_error(message_type, fields):
    line = json.dumps(fields | {"type": message_type}).encode()
    try:
        request = parse_message(decode_line(line), Request)
    except ProtocolError as error:
        assert error.code in ("malformed", "too-deep")
    else:
        assert request.type == message_type


@given(st.binary(min_size=25, max_size=25))
def test_pairing_code_tolerates_transcription_errors(payload):
    code = PairingCode("[::1]:7450", payload[:15].hex(), payload[15:].hex())
    address, base32_text = str(code).split("/")
    input_text = base32_text.replace("O", "0").replace("I", "1").replace("-", " ").lower()
    assert PairingCode.parse(f" {address}/{input_text}\n") == code
    with pytest.raises(KioskError, match="copy all of it"):
        PairingCode.parse(str(code)[:-1])
