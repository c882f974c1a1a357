"""Merging a backup's databases (`source`) into the live databases (`target`).

Records are only added, so those created since the backup are preserved and an interrupted
restore can be repeated. Only the price list is replaced.
"""

from contextlib import closing

from sqlalchemy import Connection, Table, bindparam, delete, exists, func, insert, select, update

from kiosk.domain.price_row import COLUMNS
from kiosk.storage.local.database import LocalDatabase
from kiosk.storage.local.examples import ExampleStore
from kiosk.storage.local.journal import import_entries
from kiosk.storage.shop import tables
from kiosk.storage.shop.corrections import restore_corrections
from kiosk.storage.shop.credentials import get_secret, save_secret
from kiosk.storage.shop.currency import get_stored_currency, save_currency
from kiosk.storage.shop.database import ShopDatabase
from kiosk.storage.shop.examples import iter_examples, merge_examples
from kiosk.storage.shop.ingest import restore_sale_rows
from kiosk.storage.shop.order_totals import restore_order_events
from kiosk.storage.shop.upsert import upsert_rows

BATCH_SIZE = 500


def restore_local_database(source: LocalDatabase, target: LocalDatabase) -> None:
    """Merge the journal, examples and embeddings, and copy the price cache if `target` has none."""
    with source.connect() as cursor:
        query = "SELECT id, day, total, record FROM journal ORDER BY sequence"
        import_entries(target, cursor.execute(query))
    source_store, target_store = ExampleStore(source), ExampleStore(target)
    target_store.merge_examples(
        ((example, source_store.get_jpeg(example.id)) for example in source_store.list_examples()),
        synced_revision=0,
    )
    target_store.reset_sync_state()
    with source.connect() as cursor:
        model_rows = cursor.execute("SELECT DISTINCT model FROM vectors").fetchall()
    for (model_id,) in model_rows:
        target_store.save_embeddings(model_id, source_store.get_embeddings(model_id))
    if not target.get_metadata("prices") and (prices := source.get_metadata("prices")):
        checked_at = source.get_metadata("prices_checked_at") or "0"
        target.set_metadata(prices=prices, prices_checked_at=checked_at)


def restore_shop_database(source: ShopDatabase, target: ShopDatabase) -> None:
    """Restore prices, sales, examples and credentials in one transaction on `target`."""
    with source.connect() as source_connection, target.begin_transaction() as target_connection:
        _restore_price_history(source_connection, target_connection)
        _restore_prices(source_connection, target_connection)
        _restore_sales(source_connection, target_connection)
        merge_examples(target_connection, iter_examples(source_connection))
        _restore_credentials(source_connection, target_connection)


def _restore_price_history(source: Connection, target: Connection) -> None:
    """Append the entries that `target` lacks, one batch at a time. Both databases are SQLite."""
    history = tables.price_history
    columns = [column for column in history.c if column.name != "number"]
    values = [bindparam(column.name, type_=column.type) for column in columns]
    last_number = target.scalar(select(func.max(history.c.number))) or 0
    is_present = exists().where(
        history.c.number + 0 <= last_number,
        *(
            column.is_not_distinct_from(value)
            for column, value in zip(columns, values, strict=True)
        ),
    )
    statement = insert(history).from_select(columns, select(*values).where(~is_present))
    target.exec_driver_sql("CREATE INDEX restore_lookup ON price_history (plu, changed_at)")
    with closing(source.execute(select(*columns).order_by(history.c.number))) as result:
        for batch in result.mappings().partitions(BATCH_SIZE):
            target.execute(statement, [dict(row) for row in batch])
    target.exec_driver_sql("DROP INDEX restore_lookup")


def _restore_prices(source: Connection, target: Connection) -> None:
    products = tables.products
    # A backup with no products is from a kiosk whose prices were in another database.
    if product_rows := [dict(row) for row in source.execute(select(products)).mappings()]:
        source_plu_codes = {row["plu"] for row in product_rows}
        for plu in set(target.scalars(select(products.c.plu))) - source_plu_codes:
            target.execute(delete(products).where(products.c.plu == plu))
        upsert_rows(target, products, product_rows, replace_columns=COLUMNS)
        save_currency(target, get_stored_currency(source))


def _restore_sales(source: Connection, target: Connection) -> None:
    sales, reviews = tables.sales, tables.reviews
    with closing(source.execute(select(sales).order_by(sales.c.number))) as result:
        for batch in result.mappings().partitions(BATCH_SIZE):
            restore_sale_rows(target, [dict(row) for row in batch])
    restore_corrections(source, target)
    restore_order_events(source, target)
    _copy_missing_rows(source, target, tables.rejected_sales, "digest")
    for review in source.execute(select(reviews).where(reviews.c.outcome.is_not(None))):
        is_pending = (reviews.c.sale_id == review.sale_id) & reviews.c.outcome.is_(None)
        target.execute(update(reviews).where(is_pending).values(outcome=review.outcome))


def _restore_credentials(source: Connection, target: Connection) -> None:
    """Add missing secrets, kiosks and tokens, preserving later password changes and revocations."""
    paired_kiosks_query = select(tables.kiosks).where(tables.kiosks.c.key_digest.is_not(None))
    certificate = get_secret(source, "certificate")
    if certificate and not target.execute(paired_kiosks_query).first():
        # No kiosk has pinned the target's certificate, but the backup's kiosks pinned the source's.
        save_secret(target, "certificate", certificate)
    _copy_missing_rows(source, target, tables.office_secrets, "name")
    _copy_missing_rows(source, target, tables.kiosks, "id")
    _copy_missing_rows(source, target, tables.api_tokens, "digest")


def _copy_missing_rows(
    source: Connection, target: Connection, table: Table, key_column: str
) -> None:
    with closing(source.execute(select(table))) as result:
        for batch in result.mappings().partitions(BATCH_SIZE):
            upsert_rows(target, table, [dict(row) for row in batch], replace_columns=[key_column])
