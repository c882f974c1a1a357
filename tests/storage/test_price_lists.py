import io
import shutil
from datetime import date, datetime
from decimal import Decimal

import openpyxl
import pytest
from babel.numbers import format_currency
from hypothesis import given
from hypothesis import strategies as st

from kiosk.app.shop.price_import import import_prices
from kiosk.config.schema import DatabaseSettings, ShopSettings
from kiosk.config.settings import Settings
from kiosk.storage.shop.database import ShopDatabase
from kiosk.storage.shop.price_changes import PriceJumpError, PriceValidationError
from kiosk.storage.shop.products import list_products
from kiosk.storage.spreadsheets.io import MAX_FILE_BYTES, MAX_ROWS, build_workbook
from kiosk.storage.spreadsheets.layout import ImportOptions
from kiosk.storage.spreadsheets.price_list import (
    export_price_list,
    parse_product_edit,
    read_price_list,
)
from kiosk.util.errors import KioskError

SETTINGS = Settings()
MODEL_KINDS = ("banana", "lemon", "lime", "potato", "tomato")
BASE_CSV = "plu,name,unit,price,tare_g\n4053,Crème lemon,kg,3.80,4\n4048,Lime,each,0.45,0\n"


@pytest.fixture(scope="module")
def migrated_directory(tmp_path_factory):
    """A data directory with an empty shop, which is quicker to copy than to migrate."""
    directory = tmp_path_factory.mktemp("migrated")
    with ShopDatabase(directory, SETTINGS.database) as database:
        read_products(database)
    return directory


@pytest.fixture
def database(data_directory, migrated_directory):
    shutil.copytree(migrated_directory, data_directory, dirs_exist_ok=True)
    with ShopDatabase(data_directory, SETTINGS.database) as database:
        yield database


def import_content(database, content, sheet_name=None, field_choices=None, **options):
    content = content.encode() if isinstance(content, str) else content
    price_list = read_price_list(
        content, "list", SETTINGS.shop, ImportOptions(sheet_name, None, field_choices or {})
    )
    return import_prices(database, SETTINGS, price_list, MODEL_KINDS, **options)


def read_products(database, *columns):
    """Return each product's `columns` as a tuple, or its whole row if no column is given."""
    with database.connect() as connection:
        rows = list_products(connection)
    return [tuple(row[column] for column in columns) for row in rows] if columns else rows


def make_xlsx(**rows_by_title):
    workbook = openpyxl.Workbook()
    for title, rows in rows_by_title.items():
        sheet = workbook.create_sheet(title)
        for row in rows:
            sheet.append(row)
    workbook.save(buffer := io.BytesIO())
    return buffer.getvalue()


@pytest.mark.parametrize(
    "content",
    [
        BASE_CSV,
        BASE_CSV.encode("utf-16"),
        BASE_CSV.encode("cp1252"),
        BASE_CSV.replace("\n", "\r"),
        BASE_CSV.replace("è", "e\u0300").replace("tare_g\n", "tare_g\n,,,$,g\n"),
        BASE_CSV.replace("3.80", "3.8000000000000003").replace("0.45", "4.5E-01"),
        BASE_CSV.replace(",", "\t"),
        "sep=;\n" + BASE_CSV.replace(",", ";").replace(".", ","),
        "Week 9, prices\n\n PLU ,Product,Sold by,Cost,Price ($),Tare (g)\nCitrus\n"
        "4053.0, Crème lemon ,per KG,$1,$3.8,4 g\n,,,,,\n"
        "'4048,Lime,pc,$0.10,.45,\nTotal,,,,4.25,\n",
        make_xlsx(
            Notes=[["Ring the market"]],
            Prices=[
                ["Week 9"],
                [None, "Price", "PLU", "Name", "Unit", "Tare"],
                [None, 3.7 + 0.1, 4053, "Crème lemon", "Kg", 4],
                [None, "0,45", "4048", "Lime", "Each"],
            ],
        ),
    ],
    ids=range(10),
)
def test_import_accepts_equivalent_formats(database, content):
    import_content(database, content)
    assert read_products(database, "plu", "name", "unit", "unit_price", "tare_g") == [
        ("4048", "Lime", "each", "0.45", "0"),
        ("4053", "Crème lemon", "kg", "3.8", "4"),
    ]


def test_import_distinguishes_cp1252_from_gbk(database):
    cp1252_content = "plu,name,price\n1,Piña,2\n".encode("cp1252")
    plan = import_content(database, cp1252_content, dry_run=True).plan
    assert plan.changes[0].price_row.name == "Piña"
    import_content(database, "编码,名称,单位,单价\n4552,大白菜,斤,2.60\n".encode("gbk"))
    assert read_products(database, "name", "unit", "unit_price") == [("大白菜", "jin", "2.6")]


@given(
    st.integers(1, 10**9),
    st.sampled_from(["en_US", "de_DE", "fr_FR", "de_CH", "en_IN", "pt_BR"]),
    st.sampled_from(["USD", "EUR", "JPY", "KWD"]),
)
def test_price_parser_accepts_locale_formats(minor_units, locale, currency):
    shop = ShopSettings(currency=currency, locale=locale)
    price = shop.currency_spec.to_major_units(minor_units)
    for pattern in ("#,##0.00", "¤¤ #,##0.00"):
        price_text = format_currency(price, currency, pattern, locale)
        edit = parse_product_edit({"unit_price": price_text}, shop)
        assert Decimal(edit.row["unit_price"]) == price


@given(st.binary(max_size=60) | st.text(',;"\n 019.-/$é\0', max_size=60).map(str.encode))
def test_reader_raises_only_kiosk_error(suffix):
    for content in (suffix, b"PK" + suffix, b"plu,price,offer_from,active\n1," + suffix):
        try:
            assert read_price_list(content, "list", SETTINGS.shop).edits
        except KioskError as error:
            assert "list" in str(error)


@pytest.mark.parametrize(
    ("content", "expected_message"),
    [
        ("plu,price\n4053,1.234\n", "line 2, unit_price: '1.234' could be 1234 or 1.234"),
        ("plu,price\n4053,0.999\n", "line 2, unit_price: USD has 2 decimal places"),
        ("plu,price\n4053,3,90\n", "line 2, row: '90' is under no heading"),
        ("plu,price\n4053,3 90\n", "'3 90' is not a number"),
        ("plu,price\n4053,89¢\n", "'89¢' is not a number"),
        ("plu,price\n4053,\n", "line 2, unit_price: it is empty"),
        ("plu,price\n7,1\n", "line 2, name: 7 is new, so it needs one"),
        ("plu,name,unit,price\n7,Fig,,1\n", "line 2, unit: 7 is new"),
        ("plu,price,offer_until\n4053,3,01/02/2027\n", "day or the month first"),
        ("plu,price,Price\n4053,3,4\n", "'price', 'Price' give the same"),
        ("plu,price,Tare (oz)\n4053,3,1\n", "in grams"),
        ("plu,supplier\n4053,1\n", "no column names a field to change"),
        ("plu,price\n", "no product below"),
        ("", "it has no table"),
        (b"PK\x03\x04 truncated", "damaged"),
        (make_xlsx(A=[["plu", "price"], [4053, datetime(2027, 3, 8)]]), "made it a date"),
        (make_xlsx(A=[["plu", "price"], [4053, 3]], B=[["plu", "price"], [4053, 4]]), "'A', 'B'"),
    ],
    ids=range(17),
)
def test_import_rejects_invalid_or_ambiguous_input(database, content, expected_message):
    import_content(database, BASE_CSV)
    original_rows = read_products(database)
    with pytest.raises(KioskError) as error_info:
        import_content(database, content)
    assert expected_message in str(error_info.value)
    assert read_products(database) == original_rows


def test_import_infers_formats_from_other_cells(database):
    content = "plu;name;price;offer until\n1;A;1.200;01/02/2027\n2;B;0,5;25/02/2027\n"
    import_content(database, content)
    assert read_products(database, "unit_price", "offer_until")[0] == ("1200", "2027-02-01")


def test_import_uses_heading_unit_and_named_sheet(database):
    sheets = {name: [["PLU", "Name", "Price per lb"], [1, name, 2]] for name in "AB"}
    import_content(database, make_xlsx(**sheets), sheet_name="B")
    assert read_products(database, "name", "unit") == [("B", "lb")]


def test_import_reports_all_errors_and_saves_nothing(shop_database):
    with pytest.raises(PriceValidationError) as error_info:
        import_content(shop_database, 'plu,name,unit,price\n1,"A\nB",kg,1\n2,B,litre,0\n1,C,kg,1\n')
    locations = [(error.line_number, error.column) for error in error_info.value.errors]
    assert locations == [(4, "unit"), (4, "unit_price"), (5, "plu")]
    assert read_products(shop_database) == []


def test_import_updates_only_given_columns_unless_dry_run(shop_database):
    import_content(shop_database, BASE_CSV.replace("4053", "0053"))
    plan = import_content(shop_database, "plu,price\n53,4\n4048,0.45\n", dry_run=True).plan
    assert [change.changed_columns for change in plan.changes] == [["unit_price"]]
    assert read_products(shop_database, "unit_price") == [("3.8",), ("0.45",)]
    import_content(shop_database, "plu,price\n53,4\n")
    assert read_products(shop_database, "plu", "unit_price", "tare_g")[0] == ("0053", "4", "4")


@pytest.mark.parametrize("row", ["380,kg,", "0.04,kg,", "3.8,kg,0.03"])
def test_price_jump_requires_confirmation(database, row):
    import_content(database, BASE_CSV)
    content = f"plu,price,unit,offer\n4053,{row}\n"
    with pytest.raises(PriceJumpError, match="4053"):
        import_content(database, content)
    assert import_content(database, content, allow_jumps=True).plan.changes


def test_import_updates_mysql_row_with_padded_unit(data_directory, mariadb):
    mariadb.run_script(
        "INSERT INTO products (plu, name, unit, unit_price) VALUES (1, 'x', 'kg ', 2)"
    )
    with ShopDatabase(data_directory, DatabaseSettings(url=mariadb.url)) as database:
        import_content(database, "plu,price\n1,3\n")
        assert read_products(database, "unit", "unit_price") == [("kg", "3")]


def test_suggested_kind_is_saved_only_when_accepted(database):
    content = "plu,name,price,kind\n1,Vine tomatoes,2,\n2,Cavendish,1,bananna\n"
    result = import_content(database, content)
    assert result.suggested_kinds == {"1": "tomato"}
    assert "did you mean 'banana'" in result.warnings[-1]
    assert read_products(database, "kind")[0] == (None,)
    import_content(database, content, accept_kinds=True)
    assert read_products(database, "kind")[0] == ("tomato",)


def test_suggested_kind_applies_to_plu_without_leading_zeros(database):
    import_content(database, "plu,name,price\n0042,Vine tomatoes,2\n")
    import_content(database, "plu,price\n42,3\n", accept_kinds=True)
    assert read_products(database, "plu", "kind") == [("0042", "tomato")]


@pytest.mark.parametrize("as_workbook", [False, True])
def test_export_escapes_formulas_and_round_trips(shop_database, as_workbook):
    names = ["=1+2", "'=x", "-", "@a", 'a "b", c', "白菜", "007", "Total"]
    rows = [
        [f"0{index}", name, 1.5, 1.25, date(2027, 3, 1), 2.125] for index, name in enumerate(names)
    ]
    header = ["plu", "name", "price", "offer", "offer from", "tare"]
    import_content(shop_database, build_workbook("Prices", [header, *rows], ()))
    assert read_products(shop_database, "name") == [(name,) for name in names]
    currency = SETTINGS.shop.currency_spec
    content = export_price_list(read_products(shop_database), currency, as_workbook)
    if as_workbook:
        assert openpyxl.load_workbook(io.BytesIO(content)).active["B2"].data_type == "s"
    else:
        assert b",'=1+2," in content
    assert import_content(shop_database, content).plan.changes == []


def test_import_enforces_size_limits(database):
    with pytest.raises(KioskError, match="over 20 MB"):
        import_content(database, b" " * (MAX_FILE_BYTES + 1))
    with pytest.raises(KioskError, match="over 200,000 rows"):
        import_content(database, BASE_CSV + "\n" * MAX_ROWS)


def test_prices_commands_work_in_new_data_directory(kiosk, tmp_path):
    (path := tmp_path / "list.csv").write_text(BASE_CSV)
    assert [line["action"] for line in kiosk.run_json("prices", "import", path)] == ["added"] * 2
    assert "--yes" in kiosk.run_expecting_error("prices", "set", "4053", "380")
    kiosk.run_json("prices", "set", "4053", "--offer", "3,10")
    lemon = kiosk.run_json("prices", "list")[1]
    assert (lemon["plu"], lemon["unit_price"], lemon["tare_g"]) == ("4053", "3.10", 4)
    assert "offer none → 3.10" in kiosk("prices", "history", "4053").stdout
    assert "cannot read" in kiosk.run_expecting_error("prices", "import", tmp_path / "missing.csv")


def test_import_accepts_sample_price_lists(database, dataset_directory):
    def import_sample(name):
        path = dataset_directory.parent / "price-lists" / f"{name}.csv"
        return import_content(database, path.read_bytes())

    assert len(import_sample("semicolons").plan.changes) == 4
    assert import_sample("clean").plan.changes == []
    changes = import_sample("title-and-cost").plan.changes
    assert [change.changed_columns for change in changes] == [["cost_price"]] * 4
    with pytest.raises(PriceValidationError) as error_info:
        import_sample("bad-rows")
    assert [error.line_number for error in error_info.value.errors] == [3, 4, 5]
    changes = import_sample("prices-only").plan.changes
    assert [change.changed_columns for change in changes] == [["unit_price"]] * 2
