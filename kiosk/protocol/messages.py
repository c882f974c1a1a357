"""Request and response models. Field names are the JSON keys specified in docs/protocol.md."""

import base64
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, PlainSerializer

from kiosk.domain.checksums import BLOCKS_PER_PAGE
from kiosk.domain.examples import Approval, Example, Origin
from kiosk.domain.order_event import OrderEvent
from kiosk.domain.pictures import DIGEST_LENGTH
from kiosk.domain.product_identity import ProductIdentity
from kiosk.domain.sale_record import OrderCode, Plu, RecordId, Timestamp

PROTOCOL_VERSION = 1
PRICE_RULES_VERSION = 1
"""Incremented with each new product column or value that affects the amount charged."""
MAX_SALES = 500
MAX_ORDER_CODES = 300
MAX_PRODUCTS = 500
MAX_EXAMPLES = 50
MAX_LOOKUPS = 200
MAX_PICTURES = 8
MAX_BEST_SELLERS = 2000
MAX_IDENTITY_BYTES = 2000
MAX_JPEG_BYTES = 512 * 1024
"""Maximum total size of the JPEG images in one message."""

_ShortString = Annotated[str, Field(max_length=100)]
_UnsignedInt = Annotated[int, Field(ge=0, lt=2**62)]
_Digest = Annotated[str, Field(pattern=f"^[0-9a-f]{{{DIGEST_LENGTH}}}$")]
_Base64Jpeg = Annotated[
    bytes,
    BeforeValidator(lambda value: base64.b64decode(value) if isinstance(value, str) else value),
    PlainSerializer(lambda jpeg: base64.b64encode(jpeg).decode()),
    Field(max_length=MAX_JPEG_BYTES),
]


class Message(BaseModel):
    """Base class. Unknown fields are ignored, so adding one needs no new protocol version."""

    model_config = ConfigDict(defer_build=True, from_attributes=True)


class PairRequest(Message):
    type: Literal["pair"] = "pair"
    version: int
    secret: _ShortString
    kiosk: RecordId
    name: _ShortString
    currency: _ShortString


class PairResponse(Message):
    type: Literal["paired"] = "paired"
    key: str


class HelloRequest(Message):
    type: Literal["hello"] = "hello"
    version: int
    kiosk: RecordId
    key: _ShortString


class OkResponse(Message):
    type: Literal["ok"] = "ok"


class HelloResponse(OkResponse):
    addresses: list[str] = Field(default_factory=list)
    """Every server of this back office, as HOST:PORT."""


class ErrorResponse(Message):
    type: Literal["error"] = "error"
    code: str
    message: str


class SalesRequest(Message):
    type: Literal["sales"] = "sales"
    after: RecordId | None = None
    """ID of the journal record that precedes `sales`."""
    sales: list[Any] = Field(max_length=MAX_SALES)
    """Validated individually on ingest, so that an invalid record does not fail the request."""


class SalesResponse(Message):
    type: Literal["stored"] = "stored"
    gap: bool
    """True if the shop database lacks the request's `after` record, and so stored nothing."""
    outcomes: list[str]
    timezone: str | None = None
    """IANA name of the shop's time zone, if the shop database has one."""
    checksums: bool = False
    """True if the server accepts ChecksumsRequest."""


class ChecksumsRequest(Message):
    type: Literal["get_checksums"] = "get_checksums"
    kiosk: RecordId
    first_block: int = Field(ge=0, lt=10**12)
    block_count: int = Field(ge=1, le=BLOCKS_PER_PAGE)


class ChecksumsResponse(Message):
    type: Literal["checksums"] = "checksums"
    blocks: list[tuple[int, int, int]]
    """Block number, record count and CRC sum of each non-empty block."""


class PaymentsRequest(Message):
    type: Literal["get_payments"] = "get_payments"
    orders: list[OrderCode] = Field(max_length=MAX_ORDER_CODES)


class PaymentsResponse(Message):
    type: Literal["payments"] = "payments"
    events: list[OrderEvent]
    """The events of the request's `orders` that the back office created."""


class HeartbeatRequest(Message):
    type: Literal["heartbeat"] = "heartbeat"
    software: _ShortString
    sales_waiting: _UnsignedInt
    devices: dict[_ShortString, Annotated[str, Field(max_length=300)]] = Field(max_length=12)
    """`ok` or an error message, by device name."""


class PricesRequest(Message):
    type: Literal["get_prices"] = "get_prices"
    stamp: _ShortString | None = None
    """Version of the kiosk's cached price list."""
    after: _ShortString | None = None
    """Last PLU of the previous page."""
    rules: int = 0
    """The kiosk's PRICE_RULES_VERSION; 0 for the first release, which does not send it."""


class PricesResponse(Message):
    type: Literal["prices"] = "prices"
    stamp: str
    currency: str
    products: list[dict[str, str | None]] | None
    """None if the request's `stamp` is the current version."""
    more: bool = False


def _validate_identity_size(identity: ProductIdentity) -> ProductIdentity:
    if len(identity.to_json().encode()) > MAX_IDENTITY_BYTES:
        raise ValueError(f"identity exceeds {MAX_IDENTITY_BYTES} bytes")
    return identity


class ExamplePayload(Message):
    """A taught example and its JPEG image, which is None for a withdrawn example."""

    id: RecordId
    plu: Plu
    origin: Origin
    approval: Approval
    taught_at: Timestamp
    sale_id: RecordId | None = None
    identity: Annotated[ProductIdentity, AfterValidator(_validate_identity_size)] | None = None
    jpeg: _Base64Jpeg | None = None

    @classmethod
    def from_example(cls, example: Example, jpeg: bytes | None) -> Self:
        return cls.model_validate(example).model_copy(update={"jpeg": jpeg})

    def to_example(self) -> tuple[Example, bytes | None]:
        fields = (self.id, self.plu, self.origin, self.approval, self.taught_at, self.sale_id)
        return Example(*fields, self.identity), self.jpeg


class IdentityLookup(Message):
    """Asks which product `plu` denoted when the example `id` was taught."""

    id: RecordId
    plu: Plu
    taught_at: Timestamp


class TeachRequest(Message):
    type: Literal["teach"] = "teach"
    since: _UnsignedInt
    """The last example revision that the kiosk has merged."""
    examples: list[ExamplePayload] = Field(max_length=MAX_EXAMPLES)
    lookups: list[IdentityLookup] = Field(default_factory=list, max_length=MAX_LOOKUPS)


class TeachResponse(Message):
    type: Literal["taught"] = "taught"
    up_to: int
    """The revision to send as `since` in the next request."""
    examples: list[ExamplePayload]
    more: bool
    identities: dict[str, ProductIdentity] = Field(default_factory=dict)
    """Results of the request's `lookups` by example ID, omitting any PLU that has no history."""


class BestSellersRequest(Message):
    type: Literal["get_best_sellers"] = "get_best_sellers"


class BestSellersResponse(Message):
    type: Literal["best_sellers"] = "best_sellers"
    counts: dict[str, _UnsignedInt]
    """The number of recent sales, by PLU."""


class PicturesRequest(Message):
    """Requests the images that have `digests` or, if there are none, the list of pictures."""

    type: Literal["get_pictures"] = "get_pictures"
    stamp: _ShortString | None = None
    """Version of the kiosk's list of pictures."""
    digests: list[_Digest] = Field(default_factory=list, max_length=MAX_PICTURES)


class PicturesResponse(Message):
    type: Literal["pictures"] = "pictures"
    stamp: str | None = None
    digests: dict[str, _Digest] | None = None
    """By PLU; None if the request's `stamp` is the current version."""
    jpegs: list[_Base64Jpeg] = Field(default_factory=list)


HandshakeRequest = PairRequest | HelloRequest
Request = (
    SalesRequest
    | HeartbeatRequest
    | PricesRequest
    | TeachRequest
    | ChecksumsRequest
    | PaymentsRequest
    | BestSellersRequest
    | PicturesRequest
)


def truncate_to_message_limits(payloads: list[ExamplePayload]) -> list[ExamplePayload]:
    """Return the longest prefix of `payloads` within MAX_EXAMPLES and MAX_JPEG_BYTES.

    The first payload is always included.
    """
    total_bytes = 0
    for index, payload in enumerate(payloads):
        total_bytes += len(payload.jpeg or b"")
        if index == MAX_EXAMPLES or (index and total_bytes > MAX_JPEG_BYTES):
            return payloads[:index]
    return payloads
