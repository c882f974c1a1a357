"""SQLAlchemy tables for building queries. The schema itself is defined by the migrations."""

from datetime import UTC, datetime
from typing import Any

from sqlalchemy import (
    Boolean,
    Column,
    Date,
    DateTime,
    Dialect,
    MetaData,
    Numeric,
    Table,
    TypeDecorator,
)

from kiosk.domain.price_row import COLUMNS

metadata = MetaData()


class UtcDateTime(TypeDecorator[datetime]):
    """An aware datetime, stored as naive UTC because neither MySQL nor SQLite stores a zone."""

    impl = DateTime
    cache_ok = True

    def process_bind_param(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return value and value.astimezone(UTC).replace(tzinfo=None)

    def process_result_value(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return value and value.replace(tzinfo=UTC)


def _define_table(name: str, untyped_columns: str, /, **column_types: Any) -> Table:
    """`untyped_columns` is a space-separated list of columns that get no type conversion."""
    return Table(
        name,
        metadata,
        *(Column(column) for column in untyped_columns.split()),
        *(Column(column, column_type) for column, column_type in column_types.items()),
    )


TOTAL_COLUMNS = ("items", "pieces", "net_mg", "total_minor")
_GRAMS_TYPE = Numeric(16, 8)

# Untyped, so that one invalid value written by a merchant's SQL cannot fail the whole query.
products = _define_table("products", " ".join(COLUMNS))
price_history = _define_table(
    "price_history",
    f"number changed_by action old_unit_price {' '.join(COLUMNS)}",
    changed_at=UtcDateTime,
)
revisions = _define_table("revisions", "id prices examples currency")
sales = _define_table(
    "sales",
    "number id kiosk sequence hour plu name unit unit_price_minor count total_minor currency"
    " model flag voids sent_by digest order_code saving_minor multi_buy_count"
    " multi_buy_price_minor",
    sold_at=UtcDateTime,
    day=Date,
    net_g=_GRAMS_TYPE,
    tare_g=_GRAMS_TYPE,
    on_offer=Boolean,
    time_in_doubt=Boolean,
    vat_rate=Numeric(6, 3),
    received_at=UtcDateTime,
)
time_corrections = _define_table(
    "time_corrections", "id kiosk sequence corrects uptime_ms hour", sold_at=UtcDateTime, day=Date
)
order_events = _define_table(
    "order_events",
    "id kiosk sequence order_code status method amount_minor tendered_minor",
    occurred_at=UtcDateTime,
    day=Date,
)
shop_settings = _define_table("shop_settings", "name value")
rejected_sales = _define_table(
    "rejected_sales",
    "digest sale_id sent_by reason record",
    received_at=UtcDateTime,
    dismissed=Boolean,
)
hour_totals = _define_table(
    "hour_totals", f"hour currency minor_per_major {' '.join(TOTAL_COLUMNS)}", day=Date
)
product_totals = _define_table(
    "product_totals", f"plu currency name minor_per_major {' '.join(TOTAL_COLUMNS)}", day=Date
)
unpaid_totals = _define_table(
    "unpaid_totals", f"currency minor_per_major {' '.join(TOTAL_COLUMNS)}", day=Date
)
reviews = _define_table("reviews", "sale_id outcome", sold_at=UtcDateTime)
examples = _define_table(
    "examples", "id revision plu origin approval sale_id jpeg product", taught_at=UtcDateTime
)
product_pictures = _define_table("product_pictures", "plu name digest jpeg")
kiosks = _define_table("kiosks", "id name key_digest health", revoked=Boolean, seen_at=UtcDateTime)
tickets = _define_table("tickets", "digest purpose", expires_at=UtcDateTime)
form_submissions = _define_table(
    "form_submissions", "digest attempt response", expires_at=UtcDateTime
)
api_tokens = _define_table(
    "api_tokens", "digest name access", created_at=UtcDateTime, used_at=UtcDateTime, revoked=Boolean
)
office_secrets = _define_table("office_secrets", "name value")
