"""Exports of other shop software, and lists in other languages, import without a question."""

import tomllib
from collections import Counter
from importlib.resources import files

import pytest

from kiosk.config.schema import ShopSettings
from kiosk.domain.barcodes import BarcodeLayout, is_plu_encodable
from kiosk.domain.language import Language
from kiosk.storage.spreadsheets.fields import FIELDS, IGNORE
from kiosk.storage.spreadsheets.price_list import read_price_list
from kiosk.storage.spreadsheets.vocabulary import build_key
from tests.storage.test_price_lists import (
    database,
    import_content,
    migrated_directory,
    read_products,
)

__all__ = ["database", "migrated_directory"]

# Each expected product is `plu|name|unit|unit_price|offer_price|active`.
EXPORTS = {
    "Square": (
        "Reference Handle,Token,Item Name,Variation Name,Unit and Precision,SKU,Description,"
        "Categories,Square Online Item Visibility,Item Type,Weight (kg),Price,Online Sale Price,"
        "Archived,Sellable,Option Name 1,Option Value 1,Default Unit Cost,Enabled Main St,"
        "Current Quantity Main St,Stock Alert Enabled Main St,Price Main St,Tax - VAT (20%)\n"
        "#a,T1,Pear,Comice,Kilogram,4414,Soft,Fruit > Pears,hidden,Physical,1,3.10,2,"
        "N,,,,1,Y,4,N,,Y\n"
        "#b,T2,Melon,Regular,,4326,,Fruit,visible,Physical,,2.00,,Y,Y,,,,Y,0,N,,N\n"
        "#c,T3,Lime,Regular,,4048,,Fruit,visible,Physical,,0.40,,N,Y,,,,N,0,N,,N\n"
        "#d,T4,Delivery,Regular,,,,,hidden,Physical,,variable,,N,Y,,,,Y,0,N,,N\n",
        ["4048|Lime|each|0.4||0", "4326|Melon|each|2||0", "4414|Pear (Comice)|kg|3.1||1"],
    ),
    "Loyverse": (
        "Handle,SKU,Name,Category,Sold by weight,Option 1 name,Option 1 value,Cost,Barcode,"
        "SKU of included item,Track stock,Available for sale [Quay],Price [Quay],In stock [Quay],"
        'Low stock [Quay],"Tax - ""VAT"" (20%)"\n'
        "pear,10001,Pear,Fruit,Y,Variety,Comice,1.20,,,N,Y,3.10,0,,Y\n"
        "pear,10002,,,,,Conference,1.10,,,,N,2.50,0,,\n"
        "lime,10003,Lime,Fruit,N,,,0.20,2.00001E+12,,Y,Y,0.40,1,,N\n"
        ",,,,,,,,,10001,,,,,,N\n",
        [
            "10001|Pear (Comice)|kg|3.1||1",
            "10002|Pear (Conference)|kg|2.5||0",
            "10003|Lime|each|0.4||1",
        ],
    ),
    "Loyverse in Spanish": (
        "Handle,REF,Nombre,Vendido por peso,Coste,Precio [Tienda]\nlima,7,Lima,N,0.20,0.40\n",
        ["7|Lima|each|0.4||1"],
    ),
    "WooCommerce": (
        "ID,Type,SKU,Name,Published,Visibility in catalog,Description,Date sale price starts,"
        "Date sale price ends,Tax status,In stock?,Stock,Sold individually?,Weight (kg),Sale price,"
        "Regular price,Categories,Attribute 1 visible\n"
        '1,variable,,Pear,1,visible,"Soft,\nsweet",,,taxable,1,,0,,,,Fruit,1\n'
        "2,variation,4414,Pear - Comice,1,visible,,2020-06-01 0:00:00,2020-06-07 23:59:59,"
        'taxable,backorder,5,0,1,2.99,3.10,"Fruit > Pears, Local",\n'
        "3,simple,4048,Lime,-1,visible,,,,taxable,1,,0,,,0.40,Fruit,\n"
        "4,simple,4326,Melon,1,visible,,,,taxable,0,0,1,,1.50,2,Fruit,\n",
        ["4048|Lime|kg|0.4||0", "4326|Melon|kg|2|1.5|0", "4414|Pear - Comice|kg|3.1|2.99|1"],
    ),
    "WooCommerce in German": (
        "ID,Typ,Artikelnummer,Name,Veröffentlicht,Sichtbarkeit im Katalog,Steuerstatus,Vorrätig?,"
        "Gewicht (kg),Angebotspreis,Regulärer Preis\n"
        '1,simple,4414,Birne,1,visible,taxable,1,1,"2,99","3,10"\n',
        ["4414|Birne|kg|3.1|2.99|1"],
    ),
    "Shopify": (
        "Handle,Title,Body (HTML),Vendor,Published,Option1 Name,Option1 Value,Variant SKU,"
        "Variant Grams,Variant Price,Variant Compare At Price,Variant Barcode,Image Src,"
        "Variant Weight Unit,Cost per item,Price / International,Status\n"
        "pear,Pear,<p>Soft</p>,Farm,false,Variety,Comice,'4414,100,2.99,3.10,,a.jpg,g,1,9,active\n"
        "pear,,,,,,Conference,3017,100,2.50,,,,g,1,,\n"
        "pear,,,,,,,,,,,,b.jpg,,,,\n"
        "lime,Lime,,Farm,true,Title,Default Title,4048,0,0.40,0.00,,,kg,,,draft\n",
        [
            "3017|Pear (Conference)|kg|2.5||1",
            "4048|Lime|kg|0.4||0",
            "4414|Pear (Comice)|kg|3.1|2.99|1",
        ],
    ),
    "Odoo": (
        "Name,Internal Reference,Sales Price,Cost,Quantity On Hand,Unit of Measure,Can be Sold,"
        "Product Category,To Weigh With Scale,Activity State\n"
        "Pear,4414,3.10,1.20,4.5,kg,True,All / Fruit,False,\n"
        "Lime,4048,0.40,0.2,9,Units,False,All,False,\n",
        ["4048|Lime|each|0.4||0", "4414|Pear|kg|3.1||1"],
    ),
    "Odoo, by field name": (
        "id,name,default_code,list_price,standard_price,to_weight\nx.1,Lime,4048,0.4,0.2,False\n",
        ["4048|Lime|each|0.4||1"],
    ),
    "Odoo, with only a sale price": (
        "Name,Internal Reference,Sale Price,Cost\nPear,4414,3.10,1.20\n",
        ["4414|Pear|kg|3.1||1"],
    ),
    "ERPNext": (
        "ID,Item Code,Item Name,Item Group,Default Unit of Measure,Disabled,Has Variants,"
        "Valuation Rate,Standard Selling Rate,Shelf Life In Days,Weight UOM,Is Sales Item\n"
        "PEAR,PEAR,Pears,Fruit,Kg,0,1,0,0,0,,1\n4414,4414,Pear,Fruit,Kg,0,0,1.2,3.1,0,,1\n"
        "4048,4048,Lime,Fruit,Nos,1,0,0.2,0.4,9,Gram,1\n",
        ["4048|Lime|each|0.4||0", "4414|Pear|kg|3.1||1"],
    ),
    "ERPNext item prices": (
        "Item Code,Item Name,UOM,Price List,Currency,Rate\n"
        "4414,Pear,Kg,Standard Buying,USD,1.2\n4414,Pear,Kg,Standard Selling,USD,3.1\n",
        ["4414|Pear|kg|3.1||1"],
    ),
    "OSPOS": (
        "Id,Barcode,Item Name,Category,Supplier ID,Cost Price,Unit Price,Tax 1 Name,Tax 1 Percent,"
        "Reorder Level,Description,Allow Alt Description,location_stock\n"
        "9,4414,Pear,Fruit,2,1.20,3.10,VAT,5,1,Soft,0,12\n",
        ["4414|Pear|kg|3.1||1"],
    ),
    "CORE-POS": (
        "upc,description,normal_price,pricemethod,groupprice,special_price,start_date,end_date,"
        "department,scale,scaleprice,tareweight,discount,discounttype,unitofmeasure,cost,inUse\n"
        "0000000004414,Pear,3.10,0,0.00,2.99,2020-06-01 00:00:00,2099-06-07 00:00:00,"
        "3,1,0,0,1,1,,1,1\n"
        "0000000004048,Lime,0.40,0,0.00,0.00,0000-00-00 00:00:00,1900-01-01,3,0,0,0,1,0,OZ,0,0\n"
        "0000000004326,Melon,2.00,0,0.00,1.50,,,3,0,0,0,1,0,,0,1\n",
        ["4048|Lime|each|0.4||0", "4326|Melon|each|2||1", "4414|Pear|kg|3.1|2.99|1"],
    ),
    "Open Food Network": (
        "producer,sku,name,display_name,category,units,unit_type,variant_unit_name,price,on_hand\n"
        "Farm,1,Pear,Comice,Fruit,1,kg,,3.10,4\nFarm,2,Cep,,Veg,100,g,,4.50,4\n"
        "Farm,3,Okra,,Veg,250,g,,1.50,4\nFarm,4,Potato,,Veg,3,kg,,2.00,4\n"
        "Farm,5,Dill,,Veg,1,,bunch,0.90,4\nFarm,6,Juice,,Veg,750,ml,,3.00,4\n",
        [
            *("1|Pear (Comice)|kg|3.1||1", "2|Cep|100g|4.5||1", "3|Okra|kg|6||1"),
            *("4|Potato 3 kg|pack|2||1", "5|Dill|bunch|0.9||1", "6|Juice 750 ml|pack|3||1"),
        ],
    ),
    "a price column for each unit": (
        "PLU,Name,Price per kg,Price each\n1,Pear,3.10,\n2,Lime,,0.40\n",
        ["1|Pear|kg|3.1||1", "2|Lime|each|0.4||1"],
    ),
    "weight as a unit": (
        "PLU,Name,Sold by,Price\n1,Pear,Weight,3.10\n2,Lime,Each,0.40\n",
        ["1|Pear|kg|3.1||1", "2|Lime|each|0.4||1"],
    ),
    "an offer of zero": ("plu,name,price,special_price\n1,Pear,3.10,0\n", ["1|Pear|kg|3.1||1"]),
}
LANGUAGE_LISTS = {
    Language(
        "en"
    ): "Code;Product;Billing unit;Selling price;Offer;Cost;Available\n1;X;Piece;3.10;2.99;1;no",
    Language("zh"): "编码;商品名称;单位;零售价;促销价;进价;上架\n1;X;个;3.10;2.99;1;否",
    Language(
        "de"
    ): "Art.-Nr.;Bezeichnung;Einheit;VK in $;Angebot;EK;Aktiv\n1;X;Stück;3,10;2,99;1;nein",
    Language("es"): "Código;Producto;Unidad;PVP;Oferta;Coste;Activo\n1;X;ud.;3,10;2,99;1;No",
    Language(
        "fr"
    ): "Référence;Désignation;Prix à la pièce;Prix promo;Prix d'achat;Actif\n1;X;3,10;2,99;1;non",
    Language("pt"): "Codigo;Descrição;Unidade;Preço;Promoção;Custo;Ativo\n1;X;UN;3,10;2,99;1;Não",
}


def describe_products(database):
    rows = read_products(database, "plu", "name", "unit", "unit_price", "offer_price", "active")
    return ["|".join(value or "" for value in row) for row in rows]


def load_table(name):
    return tomllib.loads((files("kiosk.storage.spreadsheets") / name).read_text("utf-8"))


@pytest.mark.parametrize(("content", "expected_products"), EXPORTS.values(), ids=EXPORTS)
def test_export_is_imported_and_is_idempotent(database, content, expected_products):
    import_content(database, content)
    assert describe_products(database) == expected_products
    assert import_content(database, content).plan.changes == []


@pytest.mark.parametrize("language", Language)
def test_headings_are_read_in_every_language(database, language):
    import_content(database, LANGUAGE_LISTS[language])
    assert describe_products(database) == ["1|X|each|3.1|2.99|0"]


@pytest.mark.parametrize(
    ("currency", "heading", "expected_unit"),
    [
        ("CNY", "单价（元/斤）", "jin"),
        ("EUR", "Preis in € pro 100 g", "100g"),
        ("BRL", "Preço (R$/kg)", "kg"),
    ],
)
def test_heading_may_name_currency_and_unit(currency, heading, expected_unit):
    content = f"PLU;{heading}\n1;2,60\n".encode()
    (edit,) = read_price_list(content, "list", ShopSettings(currency=currency)).edits
    assert edit.row == {"plu": "1", "unit_price": "2.6", "unit": expected_unit}


def test_woocommerce_offer_keeps_its_dates_and_category(database):
    import_content(database, EXPORTS["WooCommerce"][0])
    pear = read_products(database, "offer_from", "offer_until", "category")[-1]
    assert pear == ("2020-06-01", "2020-06-07", "Pears")


def test_sold_by_weight_keeps_a_stored_unit_that_agrees(database):
    import_content(database, "plu,name,unit,price\n1,A,100g,1\n2,B,bunch,1\n3,C,kg,1\n4,D,each,1\n")
    result = import_content(database, "sku,sold by weight,price\n1,Y,2\n2,N,2\n3,N,2\n4,Y,2\n")
    assert read_products(database, "unit") == [("100g",), ("bunch",), ("each",), ("kg",)]
    assert "per kg" in result.warnings[-1]


def test_padded_plu_identifies_the_same_product(database):
    import_content(database, "plu,name,price\n4011,Banana,1\n0042,Fig,1\n")
    import_content(database, "plu,price\n04011,2\n0000000000042,3\n")
    assert read_products(database, "plu", "unit_price") == [("0042", "3"), ("4011", "2")]
    assert is_plu_encodable("0000000004011", BarcodeLayout.GERMAN_PRICE)


def test_new_plu_that_no_barcode_can_hold_is_reported(database):
    result = import_content(database, "sku,name,unit,price\nBAN-1,Banana,kg,1\n")
    assert "PLU BAN-1 does not fit" in result.warnings[-1]


def test_tables_name_only_known_fields_and_give_each_heading_one_meaning():
    texts_by_field = load_table("headings.toml")["fields"]
    software_fields = {
        name for entry in load_table("software.toml").values() for name in entry["fields"]
    }
    assert {*texts_by_field, *software_fields} == {*FIELDS, "sale_price", IGNORE}
    key_counts = Counter(
        key
        for texts in texts_by_field.values()
        for key in set(map(build_key, ",".join(texts.values()).replace("|", ",").split(",")))
    )
    assert [key for key, count in key_counts.items() if key and count > 1] == []
