"""A column that decides a price, a unit or availability is used or asked about."""

import io
import zipfile

import pytest

from kiosk.util.errors import KioskError
from tests.storage.test_price_lists import (
    database,
    import_content,
    make_xlsx,
    migrated_directory,
    read_products,
)

__all__ = ["database", "migrated_directory"]

BASE_CSV = "plu,name,unit,price,offer\n4011,Banana,kg,1.79,1.50\n"
POLISH_CSV = "Cennik;;;\nKod;Nazwa;Koszt;Cena\n4011;Banan;0,90;1,79\n4048;Limonka;0,20;0,45\n"
POLISH_OPTIONS = ("--column", "Kod=plu", "--column", "nazwa=name", "--column", "D=price")


def make_formula_xlsx(result_xml, cell_type=""):
    """Return a workbook whose offer is a formula, with `result_xml` as its stored result."""
    source = zipfile.ZipFile(io.BytesIO(make_xlsx(A=[["plu", "offer"], [4011, "=1.2"]])))
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        for name in source.namelist():
            text = source.read(name).decode().replace('<c r="B2"', f'<c r="B2" {cell_type}')
            archive.writestr(name, text.replace("<v />", "<v></v>").replace("<v></v>", result_xml))
    return buffer.getvalue()


REFUSED_FILES = [
    ("PLU,Name,Tariff now\n4011,Banana,2.29", "'Tariff now' may be a price"),
    ("PLU,Name,Last price\n4011,Banana,2.29", "'Last price' may be a price"),
    ("PLU,Name,Cena\n4011,Banana,2.29", "'Cena' may be a price"),
    ("PLU,Name,\n4011,Banana,2.29", "under no heading"),
    ("PLU,,Name\n4011,2.29,Banana", "'B' may be a price"),
    ("PLU,Price,Weekend promo\n4011,2.29,1.99", "'Weekend promo' may be a price"),
    ("PLU,Price (ex VAT)\n4011,2.29", "may be a price"),
    ("PLU,Price [net]\n4011,2.29", "may be a price"),
    ("PLU,Price [pence]\n4011,229", "may be a price"),
    ("PLU,Price (€)\n4011,2.29", "may be a price"),
    ("PLU,Price per 250 g\n4011,2.29", "names no known unit"),
    ("PLU,Price per 2 kg\n4011,2.29", "names no known unit"),
    ("PLU,Price,Retail\n4011,0.90,2.29", "'Price', 'Retail' give the same field"),
    ("PLU,Price,Sale price\n4011,0.90,2.29", "give the same field"),
    ("All prices per lb\nPLU,Price\n4011,0.79", "says 'All prices per lb'"),
    ("PLU,Name,Price\n,,$/lb\n7,Fig,2.10", "says '$/lb'"),
    ("PLU,Name,Price\n7,Fig,2.10\nSold each\n8,Lime,0.45", "says 'Sold each'"),
    ("PLU,Price,Offer\n4011,2,19", "2,19 may be one price"),
    ("PLU,Price [Quay],Price [Hill]\n4011,2.29,2.39", "give the same field"),
    ("PLU,Price,Active [Quay],Active [Hill]\n4011,2.29,Y,N", "give the same field"),
    ("PLU,Price,Jednostka\n4011,2.29,each", "'Jednostka' may say how a product is sold"),
    ("PLU,Price,Size\n4011,2.29,250g", "'Size' may say how"),
    ("PLU,Price,Per\n4011,2.29,3", "'Per' may say how"),
    ("PLU,Price,Type\n4011,2.29,weight\n4048,0.45,count", "'Type' may say how"),
    ("PLU,Price,Stock\n4011,2.29,out", "'Stock' may say what is on sale"),
    ("PLU,Offer,Valid to\n4011,1.29,2020-03-01", "'Valid to' may be a price or an offer"),
    ("PLU,Price,Needs weighing\n4011,2.29,N", "may say how a product is sold"),
    ("PLU,Price,Hidden at till\n4011,2.29,Y", "may say what is on sale"),
    ("PLU,Price,Status\n4011,2.29,seasonal", "may say what is on sale"),
    ("PLU,Price,Remarks\n4011,2.29,sold out", "may say what is on sale"),
    ("PLU,Price,tareweight lb\n4011,2.29,0.01", "in grams"),
    ("PLU,Unit,Sold by weight\n4011,kg,N", "disagrees"),
    ("PLU,Name,Price,Sold by weight\n7,Fig,1.20,", "unit: 7 is new"),
    ("PLU,Notes\n4011,ripe", "no column names a field to change"),
    ("Name,Price\nBanana,2.29", "no column is known to hold the PLU"),
    ("4011,Banana,2.29\n4048,Lime,0.45", "--column A=FIELD"),
    ("PLU,Name,Price,Notes\n4011,Banana,1,79", "1,79 may be one price"),
    ("PLU,Name,Price,Notes\n4011,Banana,$2,5", "2,5 may be one price"),
    ("PLU,Name,Price,Notes\n4011,Banana,1,79,\n4048,Lime,0.45,new", "1,79 may be one price"),
    ("PLU,Price,Origin\n4011,1,79", "1,79 may be one price"),
    ("PLU,Price,Tare,Notes\n4011,1,79,,", "1,79 may be one price"),
    ("PLU,Price,Tare\n4011,1,79\n4011,2.10", "1,79 may be one price"),
    ('PLU,Price,Notes\n4011,2.29,"5 inch\n4048,0.45,\n', "line 2 has a quote that is not closed"),
    ('PLU,Price,Notes\n4011,2.29,"5\n4048,0.45,\n4053,0.50,6"\n', "quote that is not closed"),
    ("PLU,Name\n4011,#N/A", "its formula gives #N/A"),
    (make_formula_xlsx("<v></v>"), "line 2, offer_price: its formula has no stored result"),
    (make_formula_xlsx("<v>0</v>"), "its formula has no stored result"),
]


@pytest.mark.parametrize(
    ("content", "expected_message"), REFUSED_FILES, ids=range(len(REFUSED_FILES))
)
def test_unclear_file_is_refused(database, content, expected_message):
    import_content(database, BASE_CSV)
    original_rows = read_products(database)
    with pytest.raises(KioskError) as error_info:
        import_content(database, content)
    assert expected_message in str(error_info.value)
    assert read_products(database) == original_rows


@pytest.mark.parametrize(
    "content",
    [
        "PLU,Price,Old price,Supplier price,Margin,Stock,Organic,Notes\n"
        "4011,2,1.79,0.9,55%,40,Y,ripe",
        "All prices per kg\nPLU,Price\n4011,2",
        "PLU,Price,VAT,Picked\n4011,2,Standard,2020-03-01",
        "PLU,Price,Stock\n4011,2,40",
        "PLU,Price,Tare\n4011,2,10",
        "PLU,Price,In stock\n4011,2,40",
        "PLU,Price,Weekend promo\n4011,2,",
        "PLU,Price [Quay],Price [Hill]\n4011,2,2",
        "PLU,Name,Price,Bay\n4011,Banana,2,12\n4048,Lime,0.45,14",
        'PLU,Price,Notes\n4011,2,"ripe,\nyellow"',
    ],
)
def test_harmless_column_is_not_questioned(database, content):
    import_content(database, BASE_CSV)
    import_content(database, content)
    assert read_products(database, "unit_price", "active")[0] == ("2", "1")


@pytest.mark.parametrize(
    ("result_xml", "cell_type", "expected_offer"),
    [("<v>1.2</v>", "", "1.2"), ("<v></v>", 't="str"', None)],
)
def test_stored_formula_result_is_used(database, result_xml, cell_type, expected_offer):
    import_content(database, BASE_CSV)
    import_content(database, make_formula_xlsx(result_xml, cell_type))
    assert read_products(database, "offer_price") == [(expected_offer,)]


def test_chosen_branch_decides_price_and_availability(database):
    content = "SKU,Name,Active [A],Price [A],Active [B],Price [B]\n1,Fig,Y,1.10,N,1.20"
    import_content(database, content, field_choices={"Price [B]": "price"})
    assert read_products(database, "unit_price", "active") == [("1.2", "0")]


def test_file_without_headings_is_mapped_by_letter(database):
    choices = {"A": "plu", "B": "name", "C": "price"}
    import_content(database, "4011,Banana,1.79\n4048,Lime,0.45", field_choices=choices)
    assert read_products(database, "plu", "unit_price") == [("4011", "1.79"), ("4048", "0.45")]


def test_chosen_price_column_keeps_the_unit_in_its_heading(database):
    import_content(database, "PLU,Name,$/lb\n1,Fig,2.10", field_choices={"$/lb": "price"})
    assert read_products(database, "unit") == [("lb",)]


@pytest.mark.parametrize(
    ("choices", "expected_message"),
    [({"Cena": "price"}, "they are A 'plu', B 'name'"), ({"name": "colour"}, "is not a field")],
)
def test_invalid_choice_lists_the_valid_ones(database, choices, expected_message):
    with pytest.raises(KioskError, match=expected_message):
        import_content(database, BASE_CSV, field_choices=choices)


def test_command_remembers_and_forgets_mapping(kiosk, tmp_path):
    (path := tmp_path / "list.csv").write_text(POLISH_CSV)
    assert "Cena=FIELD" in kiosk.run_expecting_error("prices", "import", path)
    kiosk.run_json("prices", "import", path, *POLISH_OPTIONS)
    path.write_text("Nazwa;Kod;Cena;Koszt\nBanan;4011;1,99;0,90\n")
    assert "Cena 1.79 → 1.99" in kiosk("prices", "import", path).stdout
    error = kiosk.run_expecting_error("prices", "import", path, "--column", "Cena=auto")
    assert "'Cena' may be a price" in error


def test_command_remembers_sheet_and_takes_encoding(kiosk, tmp_path):
    sheets = {name: [["PLU", "Name", "Price"], [1, name, 2]] for name in ("Trade", "Shop")}
    (path := tmp_path / "list.xlsx").write_bytes(make_xlsx(**sheets))
    kiosk.run_json("prices", "import", path, "--sheet", "Shop")
    assert "Only the sheet 'Shop' is read" in kiosk("prices", "import", path).stdout
    path.write_bytes("plu;name;price\n2;Äpfel;1,79\n".encode("mac-roman"))
    assert kiosk.run_json("prices", "import", path, "--encoding", "mac-roman")[0]["name"] == "Äpfel"
