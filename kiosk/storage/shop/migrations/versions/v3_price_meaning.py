"""Record the currency of the prices and the product of each example; bind offers to their unit.

MySQL cannot roll back DDL statements, so every step is idempotent.
"""

from alembic import op
from sqlalchemy import inspect

revision = "3"
down_revision = "2"

# Without a sale, the first machine to read the prices records its own shop.currency.
_INFER_CURRENCY = """\
UPDATE revisions SET currency = (
  SELECT currency FROM sales WHERE voids IS NULL ORDER BY number DESC LIMIT 1
) WHERE currency IS NULL"""

# An UPDATE that changes `unit` but not `offer_price` would charge the offer per the new unit.
_IS_OFFER_REINTERPRETED = (
    "LOWER(TRIM(NEW.unit)) <> LOWER(TRIM(OLD.unit)) AND NEW.offer_price = OLD.offer_price"
)
_MYSQL_TRIGGER = f"""\
CREATE TRIGGER unit_changed BEFORE UPDATE ON products FOR EACH ROW
SET NEW.offer_price = IF(
  {_IS_OFFER_REINTERPRETED},
  NULL, NEW.offer_price)"""
SQLITE_TRIGGER = f"""\
CREATE TRIGGER unit_changed AFTER UPDATE ON products FOR EACH ROW WHEN {_IS_OFFER_REINTERPRETED}
BEGIN UPDATE products SET offer_price = NULL WHERE plu = NEW.plu; END"""


def upgrade() -> None:
    _add_column("revisions", "currency", "CHAR(3)")
    op.execute(_INFER_CURRENCY)
    _add_column("examples", "product", "TEXT")
    op.execute("DROP TRIGGER IF EXISTS unit_changed")
    op.execute(SQLITE_TRIGGER if op.get_context().dialect.name == "sqlite" else _MYSQL_TRIGGER)


def _add_column(table: str, name: str, column_type: str) -> None:
    columns = [] if op.get_context().as_sql else inspect(op.get_bind()).get_columns(table)
    if all(column["name"] != name for column in columns):
        op.execute(f"ALTER TABLE {table} ADD COLUMN {name} {column_type}")
