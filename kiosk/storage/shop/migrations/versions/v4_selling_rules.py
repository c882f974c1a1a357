"""Add units, multi-buys, offer times, markdowns, product details and names in more languages.

MySQL cannot roll back DDL statements, so every step is idempotent.
"""

from alembic import op
from sqlalchemy import inspect

from kiosk.storage.shop.migrations.versions import v1_first_schema, v3_price_meaning

revision = "4"
down_revision = "3"

_NEW_COLUMNS = {
    **{f"name_{language}": "VARCHAR(100)" for language in ("en", "de", "es", "fr", "pt")},
    "multi_buy": "VARCHAR(40)",
    "markdown_percent": "INT",
    "markdown_day": "DATE",
    "category": "VARCHAR(40)",
    "origin": "VARCHAR(60)",
    "quality_class": "VARCHAR(20)",
    "vat_rate": "DECIMAL(6, 3)",
    "shelf_life_days": "INT",
    "cost_price": "DECIMAL(12, 4)",
}
_UNIT_CHECK = """\
CONSTRAINT unit_is_supported CHECK (LOWER(unit) IN (
    'kg', '100g', 'lb', 'oz', 'jin', 'each', 'bunch', 'head', 'punnet', 'box', 'bag', 'pack',
    'tray', 'sack', 'bottle', 'jar', 'net', 'pot', 'tub', 'carton', 'crate', 'basket', 'bowl',
    'bundle', 'bulb', 'stalk', 'loaf', 'tin', 'pint', 'dozen'))"""
_CHECKS = (
    "CONSTRAINT markdown_is_a_percentage CHECK (markdown_percent BETWEEN 1 AND 99)",
    "CONSTRAINT vat_is_a_percentage CHECK (vat_rate >= 0 AND vat_rate < 100)",
    "CONSTRAINT shelf_life_is_in_days CHECK (shelf_life_days BETWEEN 1 AND 9999)",
    "CONSTRAINT cost_is_not_negative CHECK (cost_price >= 0 AND cost_price < 100000000)",
)
_MULTI_BUY_CHECK = "CONSTRAINT multi_buy_is_count_for_price CHECK (multi_buy {})"
_MYSQL_CHECKS = (
    _MULTI_BUY_CHECK.format("REGEXP '^[0-9]+ for [0-9]+([.][0-9]+)?$'"),
    *(
        f"CONSTRAINT {column}_is_a_date CHECK (\n"
        f"    {column} IS NULL OR CAST({column} AS DATETIME) IS NOT NULL)"
        for column in ("offer_from", "offer_until")
    ),
)
_SQLITE_CHECKS = (_MULTI_BUY_CHECK.format("GLOB '[0-9]* for [0-9]*'"),)
# Text, because MySQL drops the time from a DATE, and a DATETIME cannot hold a bare date.
_OFFER_BOUND_CHANGES = ("MODIFY offer_from VARCHAR(26)", "MODIFY offer_until VARCHAR(26)")

# An UPDATE that changes `unit` but not `multi_buy` would charge the bundle in the new unit.
_IS_MULTI_BUY_REINTERPRETED = (
    "LOWER(TRIM(NEW.unit)) <> LOWER(TRIM(OLD.unit)) AND NEW.multi_buy = OLD.multi_buy"
)
_MYSQL_TRIGGER = f"""\
CREATE TRIGGER multi_buy_unit_changed BEFORE UPDATE ON products FOR EACH ROW
SET NEW.multi_buy = IF(
  {_IS_MULTI_BUY_REINTERPRETED},
  NULL, NEW.multi_buy)"""
_SQLITE_TRIGGER = f"""\
CREATE TRIGGER multi_buy_unit_changed AFTER UPDATE ON products FOR EACH ROW
WHEN {_IS_MULTI_BUY_REINTERPRETED}
BEGIN UPDATE products SET multi_buy = NULL WHERE plu = NEW.plu; END"""


def upgrade() -> None:
    is_sqlite = op.get_context().dialect.name == "sqlite"
    if is_sqlite:
        _upgrade_sqlite_tables()
    else:
        _upgrade_mysql_tables()
    v1_first_schema.create_triggers((*v1_first_schema.PRODUCT_COLUMNS, *_NEW_COLUMNS))
    op.execute("DROP TRIGGER IF EXISTS multi_buy_unit_changed")
    op.execute(_SQLITE_TRIGGER if is_sqlite else _MYSQL_TRIGGER)


def _upgrade_mysql_tables() -> None:
    additions = [f"ADD COLUMN {name} {sql_type}" for name, sql_type in _NEW_COLUMNS.items()]
    constraint_changes = [
        "DROP CONSTRAINT unit_is_known",
        *(f"ADD {check}" for check in (_UNIT_CHECK, *_CHECKS, *_MYSQL_CHECKS)),
    ]
    for table, changes in (("price_history", []), ("products", constraint_changes)):
        if not _has_new_columns(table):
            # One statement, so that the columns imply the constraints.
            clauses = ",\n  ".join([*_OFFER_BOUND_CHANGES, *additions, *changes])
            op.execute(f"ALTER TABLE {table}\n  {clauses}")


def _upgrade_sqlite_tables() -> None:
    """SQLite cannot alter a constraint, so `products` is copied to a new table."""
    if _has_new_columns("products"):
        return
    for name, sql_type in _NEW_COLUMNS.items():
        for table in ("products", "price_history"):
            op.execute(f"ALTER TABLE {table} ADD COLUMN {name} {sql_type}")
    query = "SELECT sql FROM sqlite_master WHERE name = 'products'"
    statement = op.get_bind().exec_driver_sql(query).scalar_one()
    old_check = (
        "CONSTRAINT unit_is_known CHECK (LOWER(unit) IN ('kg', '100g', 'lb', 'jin', 'each'))"
    )
    new_checks = ",\n  ".join((_UNIT_CHECK, *_CHECKS, *_SQLITE_CHECKS))
    op.execute("CREATE TEMPORARY TABLE old_products AS SELECT * FROM products")
    op.execute("DROP TABLE products")
    op.execute(statement.replace(old_check, new_checks))
    op.execute("INSERT INTO products SELECT * FROM old_products")
    op.execute("DROP TABLE old_products")
    op.execute(v3_price_meaning.SQLITE_TRIGGER)


def _has_new_columns(table: str) -> bool:
    columns = [] if op.get_context().as_sql else inspect(op.get_bind()).get_columns(table)
    return any(column["name"] == "multi_buy" for column in columns)
