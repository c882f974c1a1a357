"""Handles the protocol requests that kiosks send to the back office."""

import asyncio
from collections.abc import Callable
from datetime import tzinfo
from itertools import compress

from kiosk.app.shop.clock import get_zone_name
from kiosk.app.shop.request_handler import RequestHandler, build_sales_response
from kiosk.backoffice.batcher import Batcher
from kiosk.domain.sale import Sale
from kiosk.protocol.framing import ProtocolError
from kiosk.protocol.messages import (
    BestSellersRequest,
    HeartbeatRequest,
    HelloRequest,
    Message,
    OkResponse,
    PairRequest,
    PairResponse,
    PicturesRequest,
    PricesRequest,
    Request,
    SalesRequest,
    TeachRequest,
)
from kiosk.storage.shop import credentials, fleet
from kiosk.storage.shop.database import ShopDatabase
from kiosk.storage.shop.ingest import IngestResult, SalesBatch, ingest_sales
from kiosk.storage.shop.retry import retry_transient_errors
from kiosk.util.message import Message as TextMessage

RECORDS_PER_COMMIT = 2000
REQUESTS_PER_BATCH = 500

SalesStoredCallback = Callable[[list[Sale]], None]


class KioskMessageHandler:
    """The back office's implementation of `kiosk.protocol.server.Handler`.

    The kiosk's key is verified on every request, so a revocation applies immediately on every
    server. `zone` is the shop's time zone. On the writer thread, `on_stored` receives the new sales
    after each commit, and `on_records_lost` is called on evidence that the database was restored.
    """

    def __init__(
        self,
        database: ShopDatabase,
        currency_code: str,
        zone: tzinfo,
        on_stored: SalesStoredCallback | None,
        on_records_lost: Callable[[], None],
    ) -> None:
        self._database = database
        self._currency_code = currency_code
        self._zone = zone
        self._on_stored = on_stored
        self._on_records_lost = on_records_lost
        # Each has its own thread, so that sales never queue behind example or price requests.
        self._upload_batcher = Batcher("sales", self._commit_uploads, RECORDS_PER_COMMIT)
        self._key_batcher = Batcher("keys", self._verify_keys, REQUESTS_PER_BATCH)
        self._heartbeat_batcher = Batcher("heartbeats", self._save_heartbeats, REQUESTS_PER_BATCH)
        self._poll_batcher = Batcher("polls", self._answer_polls, REQUESTS_PER_BATCH)

    def close(self) -> None:
        self._upload_batcher.close()
        self._key_batcher.close()
        self._heartbeat_batcher.close()
        self._poll_batcher.close()

    async def handle_pairing(self, request: PairRequest) -> Message:
        return await asyncio.to_thread(self._register_kiosk, request)

    async def authenticate_kiosk(self, hello: HelloRequest) -> None:
        if not await self._key_batcher.submit_item(hello):
            raise _build_invalid_key_error()

    async def handle_request(self, hello: HelloRequest, request: Request) -> Message:
        if isinstance(request, SalesRequest):
            result = await self._upload_batcher.submit_item(
                (hello, request), 1 + len(request.sales)
            )
            if result is None:
                raise _build_invalid_key_error()
            return build_sales_response(result, get_zone_name(self._zone))
        await self.authenticate_kiosk(hello)
        match request:
            case HeartbeatRequest():
                return await self._heartbeat_batcher.submit_item((hello, request))
            case (
                PricesRequest(after=None)
                | TeachRequest(examples=[], lookups=[])
                | PicturesRequest(digests=[])
                | BestSellersRequest()
            ):
                return await self._poll_batcher.submit_item((hello, request))
        return await asyncio.to_thread(self._dispatch_request, hello, request)

    @retry_transient_errors
    def _register_kiosk(self, request: PairRequest) -> PairResponse:
        with self._database.begin_transaction() as connection:
            if not credentials.consume_ticket(connection, "pairing", request.secret):
                raise ProtocolError(
                    "bad-code", "that code is wrong, used or expired; get a new one"
                )
            if request.currency != self._currency_code:
                raise ProtocolError(
                    "currency",
                    f"this shop sells in {self._currency_code}; set shop.currency to that on the "
                    "kiosk, then use the same code",
                )
            return PairResponse(key=fleet.register_kiosk(connection, request.kiosk, request.name))

    @retry_transient_errors
    def _verify_keys(self, hellos: list[HelloRequest]) -> list[bool]:
        keys = [(hello.kiosk, hello.key) for hello in hellos]
        with self._database.connect() as connection:
            valid_keys = fleet.verify_keys(connection, keys)
        return [key in valid_keys for key in keys]

    @retry_transient_errors
    def _dispatch_request(self, hello: HelloRequest, request: Request) -> Message:
        handler = RequestHandler(self._database, self._currency_code, hello.kiosk)
        return handler.handle_request(request)

    @retry_transient_errors
    def _save_heartbeats(
        self, heartbeats: list[tuple[HelloRequest, HeartbeatRequest]]
    ) -> list[Message]:
        health_by_kiosk = {hello.kiosk: request.model_dump() for hello, request in heartbeats}
        fleet.record_heartbeats(self._database, health_by_kiosk)
        return [OkResponse()] * len(heartbeats)

    def _answer_polls(self, polls: list[tuple[HelloRequest, Request]]) -> list[Message]:
        """Execute each distinct request once. Its response must not depend on the kiosk."""
        keys = [request.model_dump_json() for _, request in polls]
        distinct_polls = dict(zip(keys, polls, strict=True))
        responses = {key: self._dispatch_request(*poll) for key, poll in distinct_polls.items()}
        return [responses[key] for key in keys]

    def _commit_uploads(
        self, uploads: list[tuple[HelloRequest, SalesRequest]]
    ) -> list[IngestResult | None]:
        """Store `uploads` together. Return a result for each, or None where its key is invalid."""
        key_validities = self._verify_keys([hello for hello, _ in uploads])
        batches = [
            SalesBatch(hello.kiosk, request.after, request.sales)
            for hello, request in compress(uploads, key_validities)
        ]
        results = ingest_sales(self._database, batches, self._zone)
        if any(
            result.has_gap or (result.stored_records and batch.previous_id is None)
            for batch, result in zip(batches, results, strict=True)
        ):
            self._on_records_lost()
        stored_records = [record for result in results for record in result.stored_records]
        if self._on_stored and stored_records:
            self._on_stored([record.to_sale() for record in stored_records])
        result_iterator = iter(results)
        return [next(result_iterator) if is_valid else None for is_valid in key_validities]


def _build_invalid_key_error() -> ProtocolError:
    return ProtocolError(
        "bad-key",
        TextMessage("this kiosk's key is unknown or revoked; run `kiosk pair` again").format(),
    )
