"""The asyncio protocol server. It enforces framing and limits; a Handler builds the responses."""

import asyncio
import logging
import ssl
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Protocol

from kiosk.protocol.framing import (
    MAX_HANDSHAKE_BYTES,
    MAX_LINE_BYTES,
    ProtocolError,
    decode_line,
    encode_message,
    parse_message,
)
from kiosk.protocol.messages import (
    PROTOCOL_VERSION,
    ErrorResponse,
    HandshakeRequest,
    HelloRequest,
    HelloResponse,
    Message,
    OkResponse,
    PairRequest,
    Request,
)
from kiosk.util.errors import KioskError
from kiosk.util.token_bucket import TokenBucket

ACCEPTS_PER_ITERATION = 8
"""Bounds the TLS handshakes in each iteration of the event loop, so that a flood of connections
does not delay connected kiosks until they too time out and reconnect."""
LISTEN_BACKLOG = 128

logger = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class ServerLimits:
    """`requests_per_second` and `burst_size` define a token bucket for each connection."""

    tls_timeout_s: float = 30
    handshake_timeout_s: float = 10
    idle_timeout_s: float = 120
    requests_per_second: float = 200
    burst_size: int = 1000
    max_connections: int = 2000


class Handler(Protocol):
    """Methods raise ProtocolError to reject a request, or KioskError on a transient failure."""

    async def handle_pairing(self, request: PairRequest) -> Message: ...

    async def authenticate_kiosk(self, hello: HelloRequest) -> None: ...

    async def handle_request(self, hello: HelloRequest, request: Request) -> Message: ...


class ProtocolServer:
    """`addresses` are the servers that kiosks are told to fail over to, as HOST:PORT."""

    def __init__(
        self,
        handler: Handler,
        ssl_context: ssl.SSLContext,
        limits: ServerLimits,
        clock: Callable[[], float] = time.monotonic,
        addresses: Sequence[str] = (),
    ) -> None:
        self._handler = handler
        self._hello_response = (
            HelloResponse(addresses=list(addresses)) if addresses else OkResponse()
        )
        self._ssl_context = ssl_context
        self._limits = limits
        self._clock = clock
        self._connection_tasks: set[asyncio.Task[None]] = set()
        self._listener: asyncio.Server | None = None

    async def start(self, host: str, port: int) -> int:
        """Start listening and return the bound port, which is ephemeral if `port` is 0."""
        self._listener = await asyncio.start_server(
            self._on_connect,
            host,
            port,
            ssl=self._ssl_context,
            ssl_handshake_timeout=self._limits.tls_timeout_s,
            ssl_shutdown_timeout=1,
            limit=MAX_HANDSHAKE_BYTES,
            backlog=ACCEPTS_PER_ITERATION,
        )
        # asyncio also passes `backlog` to listen(2), for which it is too small.
        for listening_socket in self._listener.sockets:
            with listening_socket.dup() as duplicate_socket:
                duplicate_socket.listen(LISTEN_BACKLOG)
        return int(self._listener.sockets[0].getsockname()[1])

    async def close(self) -> None:
        if self._listener:
            self._listener.close()
        for task in self._connection_tasks:
            task.cancel()
        await asyncio.gather(*self._connection_tasks, return_exceptions=True)

    def _on_connect(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        task = asyncio.create_task(self._serve_connection(reader, writer))
        self._connection_tasks.add(task)
        task.add_done_callback(self._connection_tasks.discard)

    async def _serve_connection(
        self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter
    ) -> None:
        try:
            with suppress(OSError, EOFError):
                try:
                    final_response = await self._run_session(reader, writer)
                except KioskError as error:
                    final_response = _make_error_response(error)
                await self._send_message(writer, final_response)
                writer.close()
                await writer.wait_closed()
        finally:
            writer.transport.abort()

    async def _run_session(
        self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter
    ) -> Message:
        """Return the response to a `pair` handshake, or serve requests until an exception."""
        limits = self._limits
        if len(self._connection_tasks) > limits.max_connections:
            raise ProtocolError(
                "busy", f"limit of {limits.max_connections} connections reached; try another server"
            )
        handshake = await _read_handshake(reader, limits.handshake_timeout_s)
        if isinstance(handshake, PairRequest):
            return await self._handler.handle_pairing(handshake)
        await self._handler.authenticate_kiosk(handshake)
        await self._send_message(writer, self._hello_response)

        rate_limiter = TokenBucket(limits.burst_size, limits.requests_per_second, self._clock)
        while True:
            line = await _read_line(reader, MAX_LINE_BYTES, limits.idle_timeout_s)
            if not rate_limiter.consume_token():
                raise ProtocolError(
                    "too-fast", f"send at most {limits.requests_per_second:g} requests per second"
                )
            request = parse_message(decode_line(line), Request)
            await self._send_message(writer, await self._handler.handle_request(handshake, request))

    async def _send_message(self, writer: asyncio.StreamWriter, message: Message) -> None:
        writer.write(encode_message(message))
        async with asyncio.timeout(self._limits.idle_timeout_s):
            await writer.drain()


async def _read_handshake(reader: asyncio.StreamReader, timeout_s: float) -> HandshakeRequest:
    fields = decode_line(await _read_line(reader, MAX_HANDSHAKE_BYTES, timeout_s))
    if fields.get("version") != PROTOCOL_VERSION:
        raise ProtocolError(
            "version", f"expected protocol version {PROTOCOL_VERSION}; upgrade the older machine"
        )
    handshake: HandshakeRequest = parse_message(fields, HandshakeRequest)
    return handshake


async def _read_line(reader: asyncio.StreamReader, max_bytes: int, timeout_s: float) -> bytes:
    """Read one line; raise ProtocolError if it exceeds `max_bytes` or `timeout_s`.

    The reader's buffer limit stays at MAX_HANDSHAKE_BYTES, which bounds the memory used by an
    unauthenticated client, so longer lines are read in chunks.
    """
    line = bytearray()
    try:
        async with asyncio.timeout(timeout_s):
            while not line.endswith(b"\n"):
                try:
                    line += await reader.readuntil()
                except asyncio.LimitOverrunError as error:
                    line += await reader.readexactly(error.consumed)
                if len(line) > max_bytes:
                    raise ProtocolError("too-large", f"line exceeds the limit of {max_bytes} bytes")
    except TimeoutError:
        raise ProtocolError("idle", f"no complete message within {timeout_s:g} s") from None
    return bytes(line)


def _make_error_response(error: KioskError) -> ErrorResponse:
    """Only a ProtocolError's text is sent to the client; other errors are logged."""
    if isinstance(error, ProtocolError):
        return ErrorResponse(code=error.code, message=str(error))
    logger.warning("%s", error)
    return ErrorResponse(
        code="unavailable", message="the shop database is unavailable; retry later"
    )
