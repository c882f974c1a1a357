"""Examples taught for one product are not used once their PLU may denote another."""

import sqlite3
import tempfile
from contextlib import closing
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from kiosk.app.bootstrap import open_shop
from kiosk.app.shop.teaching import CatalogueExampleStore
from kiosk.config.settings import Settings
from kiosk.demo.backoffice import run_local_backoffice
from kiosk.domain.catalogue import Catalogue, Product, Unit
from kiosk.storage.local.database import LocalDatabase
from tests.support.recognition import draw_novel_fruit
from tests.support.shop import execute_sql, make_example

INSERT_PAPAYA = (
    "INSERT INTO products (plu, name, name_zh, kind, unit_price)"
    " VALUES ('4011', 'Papaya', '木瓜', 'melon', 4)"
)
RENAME = "UPDATE products SET name = 'Chanterelles', unit_price = 29"


def teach_example(shop):
    assert shop.prices.refresh_prices(30)
    example = replace(make_example(), taught_at=datetime.now(UTC))
    shop.examples.add_examples([(example, b"jpeg")])
    return example


def list_usable_examples(shop):
    assert shop.prices.refresh_prices(30)
    return shop.examples.list_examples()


@pytest.mark.parametrize(
    ("statements", "is_suspended"),
    [
        ([RENAME], True),
        (["UPDATE products SET kind = 'mushroom'"], True),
        (["UPDATE products SET name_zh = '鸡油菌'"], True),
        (["DELETE FROM products", INSERT_PAPAYA.replace("Papaya", "Chanterelles")], True),
        (["UPDATE products SET name = 'PAPAYA.', unit = 'each', unit_price = 2"], False),
        (["UPDATE products SET kind = NULL, name_zh = NULL, active = 0"], False),
        ([RENAME, "UPDATE products SET name = 'Papaya'"], False),
    ],
)
def test_sql_change_of_identity_suspends_examples(data_directory, statements, is_suspended):
    with (
        open_shop(data_directory, Settings()) as shop,
        closing(sqlite3.connect(data_directory / "shop.db", isolation_level=None)) as connection,
    ):
        assert shop.prices.refresh_prices(30)
        connection.execute(INSERT_PAPAYA)
        example = teach_example(shop)
        initial_revision = shop.examples.get_revision()
        for statement in statements:
            connection.execute(statement)
            examples = list_usable_examples(shop)
        assert examples == ([] if is_suspended else [example])
        assert not is_suspended or shop.examples.get_revision() > initial_revision


def test_suspension_and_confirmation_replicate(data_directory, backend_settings, tmp_path):
    directories = [tmp_path / "first", tmp_path / "second"]
    with run_local_backoffice(data_directory, backend_settings, serve_web=False) as office:
        for directory in directories:
            directory.mkdir()
            office.pair_kiosk(directory, directory.name)
        execute_sql(office.database, INSERT_PAPAYA)
        with (
            open_shop(directories[0], Settings()) as first_shop,
            open_shop(directories[1], Settings()) as second_shop,
        ):
            teach_example(first_shop)
            execute_sql(office.database, RENAME)
            # Taught after the rename, by a kiosk that still has the previous price list.
            first_shop.examples.add_examples([(make_example(), b"jpeg")])
            for shop in (first_shop, second_shop):
                shop.sync.sync_all()
                assert list_usable_examples(shop) == []
            (teaching,) = second_shop.examples.list_suspended()
            assert (teaching.previous_name, len(teaching.examples)) == ("Papaya", 2)
            second_shop.examples.resolve_teaching(teaching, is_confirmed=True)
            for shop in (second_shop, first_shop):
                shop.sync.sync_all()
                assert len(list_usable_examples(shop)) == 2


def test_released_examples_take_identity_from_history(
    data_directory, backend_settings, shop_database
):
    execute_sql(shop_database, INSERT_PAPAYA)
    with open_shop(data_directory, backend_settings) as shop:
        papaya_example = teach_example(shop)
        execute_sql(shop_database, RENAME)
        chanterelle_example = teach_example(shop)
    with closing(LocalDatabase(data_directory)) as database, database.connect() as cursor:
        cursor.execute("UPDATE examples SET product = NULL")
    with open_shop(data_directory, backend_settings) as shop:
        assert list_usable_examples(shop) == []
        shop.sync.sync_all()
        assert list_usable_examples(shop) == [chanterelle_example]
        assert shop.examples.list_suspended()[0].examples == (papaya_example,)


@settings(max_examples=25)
@given(st.lists(st.sampled_from(["teach", "confirm", "forget", "Papaya", "Fig", "Kale", None])))
def test_usable_examples_always_match_current_name(actions):
    catalogue, names_by_id = Catalogue([Product("4011", "Papaya", Unit.KG, 1)]), {}
    with tempfile.TemporaryDirectory() as path, closing(LocalDatabase(Path(path))) as database:
        store = CatalogueExampleStore(database, lambda: catalogue)
        for action in actions:
            product = catalogue.by_plu.get("4011")
            if action == "teach" and product:
                store.add_examples([(example := make_example(), b"jpeg")])
                names_by_id[example.id] = product.name
            elif action in ("confirm", "forget"):
                for teaching in store.list_suspended()[:1]:
                    store.resolve_teaching(teaching, action == "confirm")
                    name = product.name if action == "confirm" else None
                    names_by_id |= {example.id: name for example in teaching.examples}
            elif action != "teach":
                catalogue = Catalogue([Product("4011", action, Unit.KG, 1)] if action else [])
            if product := catalogue.by_plu.get("4011"):
                usable_ids = {item.id for item in store.list_examples() if store.get_jpeg(item.id)}
                assert usable_ids == {
                    key for key in names_by_id if names_by_id[key] == product.name
                }


def test_imported_product_is_not_priced_from_previous_teaching(kiosk, tmp_path):
    image_paths = [tmp_path / f"{seed}.png" for seed in range(6)]
    for seed, path in enumerate(image_paths):
        Image.fromarray(draw_novel_fruit(seed)).save(path)
    price_arguments = ("price", image_paths[-1], "--grams", "1000")
    kiosk.run_json("prices", "set", "9001", "4.00", "--name", "Odd fruit")
    kiosk.run_json("teach", "9001", *image_paths[:-1])
    (list_path := tmp_path / "list.csv").write_text("plu,name,price\n9001,Oddity,29.00\n")

    assert "was Odd fruit" in kiosk("prices", "import", list_path).stdout

    assert "total" not in kiosk.run_json(*price_arguments)[0]
    assert kiosk.run_json("prices", "list")[0]["suspended_photos"] == 5
    assert kiosk.run_json("teach", "9001", "--confirm")[0]["confirmed"] == 5
    assert kiosk.run_json(*price_arguments)[0]["total"] == "29.00"
