"""The flat JSON form of a sale, shared by the journal and the protocol."""

from dataclasses import fields
from datetime import UTC, date, datetime
from decimal import Decimal
from typing import Annotated, Any, Self

from pydantic import AwareDatetime, BaseModel, ConfigDict, Field, model_validator

from kiosk.domain.catalogue import Unit
from kiosk.domain.multi_buy import MultiBuy
from kiosk.domain.order_code import CODE_PATTERN
from kiosk.domain.review_flag import parse_flag, serialize_flag
from kiosk.domain.sale import Line, Sale

ID_PATTERN = r"^[0-9A-Za-z_-]{1,36}$"
MIN_DAY = date(1969, 1, 1)

RecordId = Annotated[str, Field(pattern=ID_PATTERN)]
OrderCode = Annotated[str, Field(pattern=CODE_PATTERN)]
Plu = Annotated[str, Field(min_length=1, max_length=16)]
Timestamp = Annotated[
    AwareDatetime,
    Field(ge=datetime(1969, 1, 1, tzinfo=UTC), lt=datetime(9000, 1, 1, tzinfo=UTC)),
]
_BigInteger = Annotated[int, Field(strict=True, gt=-(10**12), lt=10**12)]
_Grams = Annotated[Decimal, Field(gt=-(10**7), lt=10**7)]
_LINE_FIELDS = [field.name for field in fields(Line) if field.name != "multi_buy"]


class SaleRecord(BaseModel):
    """Validates a record against the database's bounds, so that it cannot fail a batch insert."""

    model_config = ConfigDict(defer_build=True, from_attributes=True)

    id: RecordId
    kiosk: RecordId
    sequence: _BigInteger
    sold_at: Timestamp
    day: date = Field(ge=MIN_DAY)
    hour: int = Field(ge=0, le=23)
    plu: Plu
    name: str = Field(max_length=200)
    unit: Unit
    unit_price: _BigInteger = Field(ge=0)
    net_g: _Grams
    tare_g: _Grams
    count: int = Field(gt=-(10**6), lt=10**6)
    total: _BigInteger
    currency: str = Field(pattern="^[A-Z]{3}$")
    on_offer: bool = False
    model: str = Field("", max_length=128)
    flag: str | None = Field(None, max_length=500)
    voids: RecordId | None = None
    time_in_doubt: bool = False
    order_code: OrderCode | None = None
    saving: _BigInteger = 0
    vat_rate: Decimal | None = Field(None, ge=0, lt=100, decimal_places=3)
    multi_buy_count: int | None = Field(None, ge=1, lt=10**6)
    multi_buy_price: _BigInteger | None = None

    @model_validator(mode="after")
    def _validate_signs(self) -> Self:
        sign = -1 if self.voids else 1
        if sign * self.total < 0 or sign * self.net_g < 0 or sign * self.count < 0:
            raise ValueError(
                f"total={self.total}, net_g={self.net_g} and count={self.count} must not be "
                + ("positive in a void" if self.voids else "negative except in a void")
            )
        return self

    def to_sale(self) -> Sale:
        line_fields = {name: getattr(self, name) for name in _LINE_FIELDS}
        line_fields["flag"] = parse_flag(self.flag)
        if self.multi_buy_count and self.multi_buy_price is not None:
            line_fields["multi_buy"] = MultiBuy(self.multi_buy_count, self.multi_buy_price)
        header = (self.id, self.kiosk, self.sequence, self.sold_at, self.day, self.hour)
        line = Line(**line_fields)
        return Sale(*header, line, self.voids, self.time_in_doubt, self.order_code, self.saving)


def to_record(sale: Sale) -> dict[str, Any]:
    vat_rate, multi_buy = sale.line.vat_rate, sale.line.multi_buy
    optional_fields = {
        "time_in_doubt": sale.time_in_doubt or None,
        "order_code": sale.order_code,
        "saving": sale.saving or None,
        "vat_rate": None if vat_rate is None else f"{vat_rate:f}",
        "multi_buy_count": multi_buy and multi_buy.count,
        "multi_buy_price": multi_buy and multi_buy.price,
    }
    return {
        "id": sale.id,
        "kiosk": sale.kiosk,
        "sequence": sale.sequence,
        "sold_at": sale.sold_at.isoformat(),
        "day": sale.day.isoformat(),
        "hour": sale.hour,
        **{name: getattr(sale.line, name) for name in _LINE_FIELDS if name not in optional_fields},
        "net_g": f"{sale.line.net_g:f}",
        "tare_g": f"{sale.line.tare_g:f}",
        "flag": serialize_flag(sale.line.flag),
        "voids": sale.voids,
        **{name: value for name, value in optional_fields.items() if value is not None},
    }
