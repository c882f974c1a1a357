"""Executes a kiosk's protocol requests against the shop database.

The back office uses it for requests from the network; an unpaired kiosk calls it in-process.
"""

import json
from datetime import UTC, datetime

from kiosk.app.shop.backend import ResponseT
from kiosk.app.shop.clock import load_zone
from kiosk.config.schema import get_currency
from kiosk.domain.checksums import BlockRange
from kiosk.domain.order_event import OFFICE_ID
from kiosk.domain.pictures import compute_picture_digest
from kiosk.domain.released_rows import downgrade_row, get_validity_key
from kiosk.protocol.messages import (
    MAX_BEST_SELLERS,
    MAX_EXAMPLES,
    MAX_PRODUCTS,
    BestSellersRequest,
    BestSellersResponse,
    ChecksumsRequest,
    ChecksumsResponse,
    ExamplePayload,
    HeartbeatRequest,
    Message,
    OkResponse,
    PaymentsRequest,
    PaymentsResponse,
    PicturesRequest,
    PicturesResponse,
    PricesRequest,
    PricesResponse,
    Request,
    SalesRequest,
    SalesResponse,
    TeachRequest,
    TeachResponse,
    truncate_to_message_limits,
)
from kiosk.storage.shop import examples, fleet, pictures, products
from kiosk.storage.shop.checksums import compute_checksums
from kiosk.storage.shop.currency import get_stored_currency, record_currency
from kiosk.storage.shop.database import ShopDatabase
from kiosk.storage.shop.ingest import IngestResult, SalesBatch, ingest_sales
from kiosk.storage.shop.order_events import list_order_events
from kiosk.storage.shop.shop_settings import get_setting


def build_sales_response(result: IngestResult, zone_name: str | None) -> SalesResponse:
    outcomes = [status.value for status in result.statuses]
    return SalesResponse(gap=result.has_gap, outcomes=outcomes, timezone=zone_name, checksums=True)


class RequestHandler:
    def __init__(self, database: ShopDatabase, currency_code: str, kiosk_id: str) -> None:
        self._database = database
        self._currency_code = currency_code
        self._kiosk_id = kiosk_id

    def send_request(self, request: Request, response_type: type[ResponseT]) -> ResponseT:
        """Implement the `Backend` protocol with a direct call to `handle_request`."""
        response = self.handle_request(request)
        assert isinstance(response, response_type)
        return response

    def handle_request(self, request: Request) -> Message:
        match request:
            case SalesRequest():
                return self._handle_sales_request(request)
            case ChecksumsRequest():
                return self._handle_checksums_request(request)
            case PaymentsRequest():
                with self._database.connect() as connection:
                    events = list_order_events(connection, request.orders)
                return PaymentsResponse(events=[item for item in events if item.kiosk == OFFICE_ID])
            case HeartbeatRequest():
                fleet.record_heartbeats(self._database, {self._kiosk_id: request.model_dump()})
                return OkResponse()
            case PricesRequest():
                return self._handle_prices_request(request)
            case TeachRequest():
                return self._handle_teach_request(request)
            case BestSellersRequest():
                with self._database.connect() as connection:
                    counts = pictures.count_recent_sales(connection, MAX_BEST_SELLERS)
                return BestSellersResponse(counts=counts)
            case PicturesRequest():
                return self._handle_pictures_request(request)

    def _handle_pictures_request(self, request: PicturesRequest) -> PicturesResponse:
        with self._database.connect() as connection:
            if request.digests:
                jpegs = pictures.get_jpegs(connection, request.digests)
                return PicturesResponse(jpegs=list(jpegs.values()))
            digests = pictures.list_picture_digests(connection)
        stamp = compute_picture_digest(json.dumps(digests, sort_keys=True).encode())
        return PicturesResponse(stamp=stamp, digests=None if stamp == request.stamp else digests)

    def _handle_sales_request(self, request: SalesRequest) -> SalesResponse:
        """Book by the back office's time zone on a shared server, and otherwise by the kiosk's."""
        with self._database.connect() as connection:
            is_shared = connection.dialect.name != "sqlite"
            zone_name = get_setting(connection, "timezone") if is_shared else None
        batch = SalesBatch(self._kiosk_id, request.after, request.sales)
        (result,) = ingest_sales(self._database, [batch], load_zone(zone_name))
        return build_sales_response(result, zone_name)

    def _handle_checksums_request(self, request: ChecksumsRequest) -> ChecksumsResponse:
        blocks = BlockRange(request.kiosk, request.first_block, request.block_count)
        with self._database.connect() as connection:
            checksums = compute_checksums(connection, blocks)
        return ChecksumsResponse(blocks=[(block, *checksums[block]) for block in sorted(checksums)])

    def _handle_prices_request(self, request: PricesRequest) -> PricesResponse:
        record_currency(self._database, self._currency_code)
        with self._database.connect() as connection:
            version = products.get_prices_version(connection)
            currency_code = get_stored_currency(connection) or self._currency_code
            if not request.rules:
                now = datetime.now(UTC).astimezone(load_zone(get_setting(connection, "timezone")))
                version += "/" + get_validity_key(products.list_scheduled_products(connection), now)
            if version == request.stamp:
                return PricesResponse(stamp=version, currency=currency_code, products=None)
            rows = products.list_products(connection, request.after, MAX_PRODUCTS)
            # Read again, in case a conversion committed between the queries.
            currency_code = get_stored_currency(connection) or self._currency_code
        if not request.rules:
            currency = get_currency(currency_code)
            rows = [downgrade_row(row, currency, now) for row in rows]
        return PricesResponse(
            stamp=version,
            currency=currency_code,
            products=[dict(row) for row in rows],
            more=len(rows) == MAX_PRODUCTS,
        )

    def _handle_teach_request(self, request: TeachRequest) -> TeachResponse:
        if request.examples:
            kiosk_examples = [payload.to_example() for payload in request.examples]
            with self._database.begin_transaction() as connection:
                examples.merge_examples(connection, kiosk_examples)
        with self._database.connect() as connection:
            latest_revision = examples.get_latest_revision(connection)
            changes = examples.list_changes_since(connection, request.since, MAX_EXAMPLES + 1)
            identities = {
                lookup.id: identity
                for lookup in request.lookups
                if (identity := products.find_identity_at(connection, lookup.plu, lookup.taught_at))
            }
        payloads = truncate_to_message_limits(
            [ExamplePayload.from_example(example, jpeg) for _, (example, jpeg) in changes]
        )
        if payloads:
            revision, _ = changes[len(payloads) - 1]
        else:
            revision = min(request.since, latest_revision)
        return TeachResponse(
            up_to=revision,
            examples=payloads,
            more=len(payloads) < len(changes),
            identities=identities,
        )
