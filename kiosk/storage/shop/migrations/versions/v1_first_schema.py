"""Create the tables for products, price history, sales, totals, kiosks and examples.

MySQL cannot roll back DDL statements, so every step is idempotent.
"""

from collections.abc import Sequence
from textwrap import dedent, indent

from alembic import op

revision = "1"
down_revision = None

_MYSQL_SYNTAX = {
    "id": "VARCHAR(36) CHARACTER SET ascii COLLATE ascii_bin",
    "digest": "CHAR(64) CHARACTER SET ascii COLLATE ascii_bin",
    "plu": "VARCHAR(16) COLLATE utf8mb4_bin",
    "serial": "BIGINT NOT NULL AUTO_INCREMENT PRIMARY KEY",
    "length": "CHAR_LENGTH",
    "now": "UTC_TIMESTAMP(6)",
    "user": "USER()",
    "random": "UUID()",
    "ignore": "IGNORE",
    "from_dual": " FROM DUAL",
    "is_equal": "CAST(OLD.{0} AS BINARY) <=> CAST(NEW.{0} AS BINARY)",
    "trigger": "{0}",
    "options": " ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_unicode_ci",
}
_SQLITE_SYNTAX = {
    "id": "TEXT",
    "digest": "TEXT",
    "plu": "TEXT",
    "serial": "INTEGER PRIMARY KEY",
    "length": "LENGTH",
    "now": "STRFTIME('%Y-%m-%d %H:%M:%f000', 'now')",
    "user": "''",
    "random": "HEX(RANDOMBLOB(16))",
    "ignore": "OR IGNORE",
    "from_dual": "",
    "is_equal": "OLD.{0} IS NEW.{0}",
    "trigger": "BEGIN {0}; END",
    "options": "",
}

_TOTAL_COLUMNS = """
        items BIGINT NOT NULL,
        pieces BIGINT NOT NULL,
        net_mg BIGINT NOT NULL,
        total_minor BIGINT NOT NULL,
        minor_per_major INT NOT NULL,"""

_TABLES = {
    "products": """
        plu {plu} NOT NULL PRIMARY KEY,
        name VARCHAR(100) NOT NULL,
        name_zh VARCHAR(100),
        kind VARCHAR(40),
        unit VARCHAR(8) NOT NULL DEFAULT 'kg',
        unit_price DECIMAL(12, 4) NOT NULL,
        tare_g DECIMAL(8, 3) NOT NULL DEFAULT 0,
        active BOOLEAN NOT NULL DEFAULT 1,
        offer_price DECIMAL(12, 4),
        offer_from DATE,
        offer_until DATE,
        CONSTRAINT price_is_above_zero CHECK (unit_price > 0 AND unit_price < 100000000),
        CONSTRAINT offer_is_above_zero CHECK (offer_price > 0 AND offer_price < 100000000),
        CONSTRAINT tare_is_not_negative CHECK (tare_g >= 0 AND tare_g < 100000),
        CONSTRAINT unit_is_known CHECK (LOWER(unit) IN ('kg', '100g', 'lb', 'jin', 'each')),
        CONSTRAINT names_fit CHECK ({length}(name) <= 100 AND {length}(name_zh) <= 100)""",
    "price_history": """
        number {serial},
        changed_at DATETIME(6) NOT NULL,
        changed_by VARCHAR(300) NOT NULL,
        action VARCHAR(8) NOT NULL,
        old_unit_price DECIMAL(12, 4),
        plu {plu} NOT NULL,
        name VARCHAR(100) NOT NULL,
        name_zh VARCHAR(100),
        kind VARCHAR(40),
        unit VARCHAR(8) NOT NULL,
        unit_price DECIMAL(12, 4) NOT NULL,
        tare_g DECIMAL(8, 3) NOT NULL,
        active BOOLEAN NOT NULL,
        offer_price DECIMAL(12, 4),
        offer_from DATE,
        offer_until DATE""",
    "revisions": """
        id INT NOT NULL PRIMARY KEY,
        prices VARCHAR(36) NOT NULL,
        examples BIGINT NOT NULL""",
    "sales": """
        number {serial},
        id {id} NOT NULL UNIQUE,
        kiosk {id} NOT NULL,
        sequence BIGINT NOT NULL,
        sold_at DATETIME(6) NOT NULL,
        day DATE NOT NULL,
        hour SMALLINT NOT NULL,
        plu {plu} NOT NULL,
        name VARCHAR(200) NOT NULL,
        unit VARCHAR(8) NOT NULL,
        unit_price_minor BIGINT NOT NULL,
        net_g DECIMAL(16, 8) NOT NULL,
        tare_g DECIMAL(16, 8) NOT NULL,
        count INT NOT NULL,
        total_minor BIGINT NOT NULL,
        currency CHAR(3) NOT NULL,
        on_offer BOOLEAN NOT NULL,
        model VARCHAR(128) NOT NULL,
        flag VARCHAR(500),
        voids {id},
        sent_by {id} NOT NULL,
        digest {digest} NOT NULL""",
    "rejected_sales": """
        digest {digest} NOT NULL PRIMARY KEY,
        sale_id {id},
        sent_by {id} NOT NULL,
        received_at DATETIME(6) NOT NULL,
        reason VARCHAR(500) NOT NULL,
        record MEDIUMTEXT NOT NULL,
        dismissed BOOLEAN NOT NULL DEFAULT 0""",
    "hour_totals": """
        day DATE NOT NULL,
        hour SMALLINT NOT NULL,
        currency CHAR(3) NOT NULL,"""
    + _TOTAL_COLUMNS
    + """
        PRIMARY KEY (day, hour, currency)""",
    "product_totals": """
        day DATE NOT NULL,
        plu {plu} NOT NULL,
        currency CHAR(3) NOT NULL,
        name VARCHAR(200) NOT NULL,"""
    + _TOTAL_COLUMNS
    + """
        PRIMARY KEY (day, plu, currency)""",
    "reviews": """
        sale_id {id} NOT NULL PRIMARY KEY,
        sold_at DATETIME(6) NOT NULL,
        outcome VARCHAR(10)""",
    "examples": """
        id {id} NOT NULL PRIMARY KEY,
        revision BIGINT NOT NULL UNIQUE,
        plu {plu} NOT NULL,
        origin VARCHAR(10) NOT NULL,
        approval VARCHAR(10) NOT NULL,
        taught_at DATETIME(6) NOT NULL,
        sale_id {id},
        jpeg MEDIUMBLOB""",
    "kiosks": """
        id {id} NOT NULL PRIMARY KEY,
        name VARCHAR(100) NOT NULL,
        key_digest {digest},
        revoked BOOLEAN NOT NULL DEFAULT 0,
        seen_at DATETIME(6),
        health TEXT""",
    "tickets": """
        digest {digest} NOT NULL PRIMARY KEY,
        purpose VARCHAR(10) NOT NULL,
        expires_at DATETIME(6) NOT NULL""",
    "office_secrets": """
        name VARCHAR(20) NOT NULL PRIMARY KEY,
        value TEXT NOT NULL""",
}
_INDEXES = {
    "price_history": "plu",
    "sales": "day",
    "rejected_sales": "sale_id",
    "reviews": "outcome, sold_at",
    "examples": "sale_id",
}
_VIEWS = {
    "sales_by_day": ("hour_totals", "day", ""),
    "sales_by_hour": ("hour_totals", "day, hour", ""),
    "sales_by_product": ("product_totals", "day, plu", " MAX(name) AS name,"),
}
PRODUCT_COLUMNS = (
    *("plu", "name", "name_zh", "kind", "unit", "unit_price", "tare_g", "active"),
    *("offer_price", "offer_from", "offer_until"),
)


def upgrade() -> None:
    syntax = _get_syntax()
    for table in _TABLES:
        _create_table(table, syntax)
    op.execute(
        f"INSERT {syntax['ignore']} INTO revisions (id, prices, examples)"
        f" VALUES (1, {syntax['random']}, 0)"
    )
    create_triggers(PRODUCT_COLUMNS)
    for view, (totals_table, key_columns, name_column) in _VIEWS.items():
        op.execute(f"DROP VIEW IF EXISTS {view}")
        op.execute(
            f"CREATE VIEW {view} AS\n"
            f"SELECT {key_columns},{name_column} currency,"
            " SUM(items) AS items, SUM(pieces) AS pieces,\n"
            "  ROUND(SUM(net_mg) / 1000000.0, 3) AS kilograms,\n"
            "  ROUND(SUM(total_minor) * 1.0 / MAX(minor_per_major), 3) AS takings\n"
            f"FROM {totals_table} GROUP BY {key_columns}, currency"
        )


def _create_table(table: str, syntax: dict[str, str]) -> None:
    body = indent(dedent(_TABLES[table]), "  ").format_map(syntax)
    index_columns = _INDEXES.get(table)
    if index_columns and syntax is _MYSQL_SYNTAX:
        body += f",\n  INDEX {table}_lookup ({index_columns})"
    op.execute(f"CREATE TABLE IF NOT EXISTS {table} ({body}\n){syntax['options']}")
    if index_columns and syntax is _SQLITE_SYNTAX:
        op.execute(f"CREATE INDEX {table}_lookup ON {table} ({index_columns})")


def _get_syntax() -> dict[str, str]:
    return _SQLITE_SYNTAX if op.get_context().dialect.name == "sqlite" else _MYSQL_SYNTAX


def create_triggers(columns: Sequence[str]) -> None:
    """Create or replace the triggers that copy `columns` of `products` to `price_history`."""
    syntax = _get_syntax()

    def create_trigger(name: str, event: str, statement: str) -> None:
        op.execute(f"DROP TRIGGER IF EXISTS {name}")
        body = syntax["trigger"].format(statement)
        op.execute(f"CREATE TRIGGER {name} AFTER {event} FOR EACH ROW\n{body}")

    def build_history_insert(action: str, old_price: str, row_alias: str) -> str:
        return (
            "INSERT INTO price_history (changed_at, changed_by, action, old_unit_price,\n"
            f"  {', '.join(columns)})\n"
            f"SELECT {syntax['now']}, {syntax['user']}, '{action}', {old_price},\n"
            f"  {', '.join(f'{row_alias}.{column}' for column in columns)}"
        )

    is_unchanged = "\n  AND ".join(syntax["is_equal"].format(column) for column in columns)
    update_statement = (
        build_history_insert("changed", "OLD.unit_price", "NEW")
        + f"{syntax['from_dual']}\nWHERE NOT ({is_unchanged})"
    )
    create_trigger(
        "product_added", "INSERT ON products", build_history_insert("added", "NULL", "NEW")
    )
    create_trigger("product_changed", "UPDATE ON products", update_statement)
    create_trigger(
        "product_removed",
        "DELETE ON products",
        build_history_insert("removed", "OLD.unit_price", "OLD"),
    )
    # The version is random, because a counter could repeat after a restore from a backup.
    version_statement = f"UPDATE revisions SET prices = {syntax['random']} WHERE id = 1"
    create_trigger("prices_revised", "INSERT ON price_history", version_statement)
