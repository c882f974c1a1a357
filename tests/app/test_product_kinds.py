"""Matching, clearing and reporting kinds, through the price import and the command line."""

import pytest

from kiosk.app.bootstrap import open_shop
from kiosk.app.diagnostics.kinds import check_kinds
from kiosk.app.shop.kind_report import ProductKind, build_kind_warnings, find_unidentified_products
from kiosk.app.shop.price_import import import_prices
from kiosk.config.settings import Settings
from kiosk.domain.examples import Approval
from kiosk.storage.shop.database import ShopDatabase
from kiosk.storage.shop.products import list_products
from kiosk.storage.spreadsheets.price_list import export_price_list, read_price_list
from tests.support.shop import make_example

SETTINGS = Settings()
PRICE_LIST = (
    "PLU,Product,Sold by,Price\n4662,Banana shallots,kg,4\n20,Apple juice,bottle,3\n"
    "21,Samphire,punnet,2\n22,Leeks,bunch,1\n"
)


@pytest.fixture
def database(data_directory):
    with ShopDatabase(data_directory, SETTINGS.database) as database:
        yield database


def import_text(database, text, **options):
    price_list = read_price_list(text.encode(), "list", SETTINGS.shop)
    return import_prices(database, SETTINGS, price_list, ("apple",), **options)


def read_rows(database):
    with database.connect() as connection:
        return list_products(connection)


def test_commands_show_match_and_clear_kinds(kiosk, data_directory, tmp_path):
    (path := tmp_path / "list.csv").write_text(PRICE_LIST)
    output = kiosk("prices", "import", path).stdout
    assert "Banana shallots: new at 4.00/kg, kind shallot" in output
    assert "No kind: 21 Samphire. Until each is given a kind or taught" in output
    output = kiosk("prices", "set", "22", "--kind", "").stdout
    assert "No kind: 21 Samphire, 22 Leeks." in output
    rows = kiosk.run_json("prices", "list")
    assert {row["plu"]: (row["kind"], row["suggested_kind"], row["unit"]) for row in rows} == {
        "4662": (None, "shallot", "kg"),
        "20": (None, "not-produce", "bottle"),
        "21": (None, None, "punnet"),
        "22": (None, None, "bunch"),
    }


@pytest.mark.parametrize(("stored_kind", "cell"), [("leek", ""), ("", "None"), ("leek", "none")])
def test_cleared_kind_survives_imports(shop_database, stored_kind, cell):
    import_text(shop_database, f"plu,name,price,kind\n22,Leeks,1,{stored_kind}\n")
    import_text(shop_database, f"plu,price,kind\n22,1,{cell}\n")
    for text in ("plu,name,price\n22,Baby leeks,2\n", "plu,price,kind\n22,3,\n"):
        for accept_kinds in (False, True):
            assert import_text(shop_database, text, accept_kinds=accept_kinds).suggested_kinds == {}
            assert read_rows(shop_database)[0]["kind"] == ""


def test_export_keeps_unset_and_cleared_kinds_apart(database):
    import_text(database, "plu,name,price,kind\n1,Leeks,1,\n2,Leeks,1,none\n")
    text = export_price_list(read_rows(database), SETTINGS.shop.currency_spec, False).decode()
    import_text(database, text.replace("\n1,", "\n3,").replace("\n2,", "\n4,"))
    assert [row["kind"] for row in read_rows(database)] == [None, "", None, ""]
    assert import_text(database, text).plan.changes == []


def test_accept_kinds_is_repeatable_with_blank_cells(database):
    for _ in range(2):
        import_text(database, "plu,name,price,kind\n22,Leeks,1,\n", accept_kinds=True)
        assert read_rows(database)[0]["kind"] == "leek"


def test_suggestion_uses_products_outside_the_file(database):
    import_text(database, "plu,name,price\n4011,Bananas,1\n4053,Lemons,1\n4062,Cucumber,1\n")
    result = import_text(database, "plu,name,price\n4135,House special,1\n", dry_run=True)
    assert result.suggested_kinds == {"4135": "apple"}


def test_kinds_that_the_model_lacks_are_not_misspellings(database):
    text = "plu,name,unit,price,kind\n1,A,kg,1,not-produce\n2,B,kg,1,tinda\n"
    assert import_text(database, text).warnings == []


def test_unidentified_products_lack_known_kind_and_examples():
    kinds = ["apple", "shallot", "not-produce", "tinda", None, "salak", "salak", None]
    products = [ProductKind(str(index), "", kind) for index, kind in enumerate(kinds)]
    assert find_unidentified_products(products, ["apple", "onion"], ["5", "7"]) == products[3:5]


def test_warnings_end_when_product_is_taught(database, data_directory):
    example = make_example(Approval.APPROVED)
    import_text(database, f"plu,name,price,active\n{example.plu},Samphire,1,1\n9,Sage,1,0\n")
    with open_shop(data_directory, SETTINGS) as shop:
        assert shop.prices.refresh_prices()
    (warning,) = build_kind_warnings(database, data_directory)
    assert warning.startswith(f"No kind: {example.plu} Samphire.")
    assert list(check_kinds(data_directory, SETTINGS)) == [("warning", warning)]
    with open_shop(data_directory, SETTINGS) as shop:
        shop.examples.add_examples([(example, b"jpeg")])
    assert build_kind_warnings(database, data_directory) == []
    assert list(check_kinds(data_directory, SETTINGS)) == []
