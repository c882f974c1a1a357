"""The protocol client. Its calls block, so run them on a worker thread."""

import hashlib
import random
import socket
import ssl
import threading
from collections.abc import Callable, Sequence
from contextlib import closing, suppress
from typing import TypeVar

from kiosk.protocol.framing import (
    MAX_LINE_BYTES,
    ProtocolError,
    decode_line,
    encode_message,
    parse_message,
)
from kiosk.protocol.identity import Pairing, PairingCode, split_address
from kiosk.protocol.messages import (
    PROTOCOL_VERSION,
    ErrorResponse,
    HelloRequest,
    HelloResponse,
    Message,
    PairRequest,
    PairResponse,
    Request,
)
from kiosk.util.message import Message as TextMessage

CONNECT_TIMEOUT_S = 3
RESPONSE_TIMEOUT_S = 30
CLOSE_TIMEOUT_S = 0.5

ResponseT = TypeVar("ResponseT", bound=Message)


def create_client_context() -> ssl.SSLContext:
    """Return a TLS 1.3 client context with certificate verification disabled.

    A back office's certificate is self-signed, so the caller must verify its fingerprint.
    """
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.minimum_version = ssl.TLSVersion.TLSv1_3
    context.check_hostname = False
    context.verify_mode = ssl.CERT_NONE
    return context


class Connection:
    """A TLS connection to the back office at `address` (HOST:PORT).

    The constructor raises ProtocolError, before any message is sent, if the server is unreachable
    or its certificate's fingerprint does not start with `fingerprint_prefix`.
    """

    def __init__(self, address: str, fingerprint_prefix: str) -> None:
        self.address = address
        try:
            with socket.create_connection(split_address(address), CONNECT_TIMEOUT_S) as tcp_socket:
                tcp_socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                # A failed server's kiosks arrive at once. If they gave up sooner, the next server
                # would spend all its time on handshakes that nobody completes.
                tcp_socket.settimeout(RESPONSE_TIMEOUT_S)
                self._socket = create_client_context().wrap_socket(tcp_socket)
        except (OSError, ValueError, OverflowError) as error:
            raise self._make_unreachable_error(error) from error
        self._reader = self._socket.makefile("rb")
        self.fingerprint = hashlib.sha256(self._socket.getpeercert(True) or b"").hexdigest()
        if not self.fingerprint.startswith(fingerprint_prefix):
            self.close()
            raise ProtocolError(
                "wrong-office",
                TextMessage(
                    "{address} does not have the expected back office's certificate; check the "
                    "address, or run `kiosk pair` with a new code"
                ).format(address=address),
            )

    def send_request(self, request: Message, response_type: type[ResponseT]) -> ResponseT:
        """Send `request` and return its response.

        Raises ProtocolError on a network failure, an `error` response or an invalid response.
        """
        try:
            self._socket.sendall(encode_message(request))
            line = self._reader.readline(MAX_LINE_BYTES)
        except OSError as error:
            raise self._make_unreachable_error(error) from error
        if not line.endswith(b"\n"):
            raise self._make_unreachable_error(TextMessage("connection closed").format())
        response: ResponseT | ErrorResponse = parse_message(
            decode_line(line), response_type | ErrorResponse
        )
        if isinstance(response, ErrorResponse):
            raise ProtocolError(
                response.code,
                TextMessage("the back office at {address} says: {message}").format(
                    address=self.address, message=response.message
                ),
            )
        return response

    def cancel_request(self) -> None:
        """Make a blocked `send_request` fail immediately. Safe to call from any thread."""
        with suppress(OSError):
            socket.socket.shutdown(self._socket, socket.SHUT_RDWR)

    def close(self) -> None:
        self._reader.close()
        self._socket.close()

    def _make_unreachable_error(self, reason: Exception | str) -> ProtocolError:
        return ProtocolError(
            "unreachable",
            TextMessage(
                "no answer from the back office at {address} ({reason}); check that `kiosk "
                "serve` is running"
            ).format(address=self.address, reason=getattr(reason, "strerror", None) or reason),
        )


def request_pairing(code: PairingCode, kiosk_id: str, name: str, currency: str) -> Pairing:
    """Exchange the single-use secret in `code` for this kiosk's key."""
    request = PairRequest(
        version=PROTOCOL_VERSION, secret=code.secret, kiosk=kiosk_id, name=name, currency=currency
    )
    with closing(Connection(code.address, code.fingerprint_prefix)) as connection:
        key = connection.send_request(request, PairResponse).key
        return Pairing(address=code.address, fingerprint=connection.fingerprint, key=key)


class OfficeClient:
    """A thread-safe, persistent connection that fails over between `addresses` in order.

    With no `addresses`, it tries `pairing.address` and then the servers that the back office
    announces. `on_addresses_changed` receives those when they differ from the pairing's.
    """

    def __init__(
        self,
        kiosk_id: str,
        pairing: Pairing,
        addresses: Sequence[str] = (),
        on_addresses_changed: Callable[[tuple[str, ...]], None] | None = None,
    ) -> None:
        self.pairing = pairing
        self._hello_request = HelloRequest(
            version=PROTOCOL_VERSION, kiosk=kiosk_id, key=pairing.key
        )
        self._addresses = list(addresses) or self._list_addresses(pairing.address)
        self._is_order_configured = bool(addresses)
        self._on_addresses_changed = on_addresses_changed
        self._connection: Connection | None = None
        self._lock = threading.Lock()
        self._is_closed = False

    def send_request(self, request: Request, response_type: type[ResponseT]) -> ResponseT:
        """Return the response to `request`; raise the last ProtocolError if every address fails."""
        if not self.pairing.key:
            raise ProtocolError(
                "bad-key",
                TextMessage(
                    "this SD card was paired on another machine; run `kiosk pair --new` at the "
                    "back office, then `kiosk pair CODE` here"
                ).format(),
            )
        with self._lock:
            # Requests are idempotent. An open connection may be stale, so it adds one attempt.
            remaining_attempts = len(self._addresses) + bool(self._connection)
            while True:
                try:
                    return self._ensure_connection().send_request(request, response_type)
                except ProtocolError:
                    self._close_connection()
                    self._addresses.append(self._addresses.pop(0))
                    remaining_attempts -= 1
                    if self._is_closed or not remaining_attempts:
                        raise

    def close(self) -> None:
        self._is_closed = True
        if connection := self._connection:
            connection.cancel_request()
        if self._lock.acquire(timeout=CLOSE_TIMEOUT_S):
            self._close_connection()
            self._lock.release()

    def _ensure_connection(self) -> Connection:
        if not self._connection:
            self._connection = Connection(self._addresses[0], self.pairing.fingerprint)
            response = self._connection.send_request(self._hello_request, HelloResponse)
            if response.addresses and not self._is_order_configured:
                self._update_addresses(tuple(response.addresses))
        return self._connection

    def _update_addresses(self, addresses: tuple[str, ...]) -> None:
        if addresses != self.pairing.failover_addresses:
            self.pairing = self.pairing.model_copy(update={"failover_addresses": addresses})
            self._addresses = self._list_addresses(self._addresses[0])
            if self._on_addresses_changed:
                self._on_addresses_changed(addresses)

    def _list_addresses(self, first_address: str) -> list[str]:
        """The other addresses are shuffled, to spread a failed server's kiosks over the rest."""
        others = list({self.pairing.address, *self.pairing.failover_addresses} - {first_address})
        random.shuffle(others)
        return [first_address, *others]

    def _close_connection(self) -> None:
        if self._connection:
            self._connection.close()
            self._connection = None
