"""The merchant's pictures of products, and the sales counts that order the tiles."""

from collections.abc import Collection
from datetime import timedelta

from sqlalchemy import Connection, delete, func, select, update

from kiosk.domain.lexicon import CHINESE, ENGLISH, split_words, stem_word
from kiosk.domain.pictures import compute_picture_digest
from kiosk.storage.shop.tables import product_pictures, product_totals, products
from kiosk.storage.shop.upsert import upsert_rows

SALES_WINDOW_DAYS = 28


def save_picture(connection: Connection, plu: str, product_name: str, jpeg: bytes) -> None:
    row = {"plu": plu, "name": product_name, "digest": compute_picture_digest(jpeg), "jpeg": jpeg}
    upsert_rows(connection, product_pictures, [row], replace_columns=["name", "digest", "jpeg"])


def delete_picture(connection: Connection, plu: str) -> None:
    connection.execute(delete(product_pictures).where(product_pictures.c.plu == plu))


def move_picture(connection: Connection, old_plu: str, new_plu: str) -> None:
    delete_picture(connection, new_plu)
    statement = update(product_pictures).where(product_pictures.c.plu == old_plu)
    connection.execute(statement.values(plu=new_plu))


def list_picture_digests(connection: Connection, plu: str | None = None) -> dict[str, str]:
    """Return the digests by PLU, of all products or only of `plu`.

    A picture is omitted once its product's name shares no word with the name at the upload,
    because the PLU then denotes something else.
    """
    columns = product_pictures.c
    query = select(columns.plu, columns.digest, columns.name, products.c.name).join_from(
        product_pictures, products, columns.plu == products.c.plu
    )
    rows = connection.execute(query if plu is None else query.where(columns.plu == plu))
    return {
        row_plu: digest
        for row_plu, digest, old_name, name in rows
        if old_name == name or _list_stems(old_name) & _list_stems(str(name))
    }


def get_jpegs(connection: Connection, digests: Collection[str]) -> dict[str, bytes]:
    columns = product_pictures.c
    query = select(columns.digest, columns.jpeg).where(columns.digest.in_(digests))
    return {row.digest: row.jpeg for row in connection.execute(query)}


def count_recent_sales(connection: Connection, limit: int) -> dict[str, int]:
    """Return the sale counts of the `limit` best sellers, by PLU.

    The window ends at the last day with a sale, so that neither a closure nor the clock empties it.
    """
    columns = product_totals.c
    if (last_day := connection.scalar(select(func.max(columns.day)))) is None:
        return {}
    sale_count = func.sum(columns["items"])
    query = (
        select(columns.plu, sale_count)
        .where(columns.day > last_day - timedelta(SALES_WINDOW_DAYS))
        .group_by(columns.plu)
        .having(sale_count > 0)
        .order_by(sale_count.desc(), columns.plu)
        .limit(limit)
    )
    return {plu: int(count) for plu, count in connection.execute(query)}


def _list_stems(name: str) -> set[str]:
    stems = {stem_word(word, ENGLISH) for word in split_words(name, ENGLISH) if len(word) > 2}
    return stems | set(split_words(name, CHINESE))
