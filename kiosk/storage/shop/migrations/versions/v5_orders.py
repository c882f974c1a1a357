"""Add orders' status events, each sale's order, VAT rate and multi-buy, and unpaid totals.

Every step is idempotent: loading an older dump replaces `sales` but leaves the new tables.
"""

from alembic import op
from sqlalchemy import inspect

revision = "5"
down_revision = "4"

_MYSQL_SYNTAX = {
    "id": "VARCHAR(36) CHARACTER SET ascii COLLATE ascii_bin",
    "code": "CHAR(12) CHARACTER SET ascii COLLATE ascii_bin",
    "options": " ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_unicode_ci",
}
_SQLITE_SYNTAX = {"id": "TEXT", "code": "TEXT", "options": ""}

_CREATE_ORDER_EVENTS = """\
CREATE TABLE IF NOT EXISTS order_events (
  id {id} NOT NULL PRIMARY KEY,
  kiosk {id} NOT NULL,
  sequence BIGINT NOT NULL,
  order_code {code} NOT NULL,
  status VARCHAR(10) NOT NULL,
  method VARCHAR(10),
  amount_minor BIGINT NOT NULL,
  tendered_minor BIGINT,
  occurred_at DATETIME(6) NOT NULL,
  day DATE NOT NULL{indexes}
){options}"""
_EVENT_INDEXES = {
    "order_events_origin": "kiosk, sequence, id",
    "order_events_order": "order_code, status, method",
    "order_events_status": "status, day",
}
_CREATE_UNPAID_TOTALS = """\
CREATE TABLE IF NOT EXISTS unpaid_totals (
  day DATE NOT NULL,
  currency CHAR(3) NOT NULL,
  items BIGINT NOT NULL,
  pieces BIGINT NOT NULL,
  net_mg BIGINT NOT NULL,
  total_minor BIGINT NOT NULL,
  minor_per_major INT NOT NULL,
  PRIMARY KEY (day, currency)
){options}"""
_SALES_COLUMNS = (
    "order_code {code}",
    "saving_minor BIGINT NOT NULL DEFAULT 0",
    "vat_rate DECIMAL(6, 3)",
    "multi_buy_count INT",
    "multi_buy_price_minor BIGINT",
)
_SALES_INDEXES = {"sales_order": "order_code", "sales_barcode": "plu, total_minor, net_g"}


def upgrade() -> None:
    if op.get_context().dialect.name == "sqlite":
        _upgrade_sqlite()
    else:
        _upgrade_mysql()


def _upgrade_sqlite() -> None:
    op.execute(_CREATE_UNPAID_TOTALS.format_map(_SQLITE_SYNTAX))
    op.execute(_CREATE_ORDER_EVENTS.format(indexes="", **_SQLITE_SYNTAX))
    for column in () if _has_order_column() else _SALES_COLUMNS:
        op.execute(f"ALTER TABLE sales ADD COLUMN {column.format_map(_SQLITE_SYNTAX)}")
    for table, indexes in (("order_events", _EVENT_INDEXES), ("sales", _SALES_INDEXES)):
        for name, columns in indexes.items():
            op.execute(f"CREATE INDEX IF NOT EXISTS {name} ON {table} ({columns})")


def _upgrade_mysql() -> None:
    op.execute(_CREATE_UNPAID_TOTALS.format_map(_MYSQL_SYNTAX))
    indexes = "".join(f",\n  INDEX {name} ({columns})" for name, columns in _EVENT_INDEXES.items())
    op.execute(_CREATE_ORDER_EVENTS.format(indexes=indexes, **_MYSQL_SYNTAX))
    if not _has_order_column():
        # One statement, so that the first column implies the rest.
        clauses = [f"ADD COLUMN {column.format_map(_MYSQL_SYNTAX)}" for column in _SALES_COLUMNS]
        clauses += [f"ADD INDEX {name} ({columns})" for name, columns in _SALES_INDEXES.items()]
        op.execute("ALTER TABLE sales\n  " + ",\n  ".join(clauses))


def _has_order_column() -> bool:
    columns = [] if op.get_context().as_sql else inspect(op.get_bind()).get_columns("sales")
    return any(column["name"] == "order_code" for column in columns)
