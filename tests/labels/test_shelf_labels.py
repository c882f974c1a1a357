from dataclasses import replace

import httpx
import pytest
from PIL.PdfParser import PdfParser

from kiosk.demo.backoffice import run_local_backoffice
from kiosk.domain.language import Language
from kiosk.domain.money import Currency
from kiosk.i18n.translator import Translator
from kiosk.labels.canvas import LabelCanvas
from kiosk.labels.shelf_label import MAX_LABEL_COUNT, build_shelf_label_pdf
from kiosk.storage.shop.seed import load_sample_catalogue
from kiosk.util.errors import KioskError
from tests.support.checkout import BANANA, PRICING
from tests.support.merchant import Merchant
from tests.support.shop import write_settings

TRANSLATOR = Translator(Language.ENGLISH, "en_GB", Currency("GBP", 2), PRICING.limits)


def list_page_sizes(pdf):
    """Return the width and height of each page, in points."""
    parser = PdfParser(buf=pdf)
    boxes = (parser.read_indirect(page)[b"MediaBox"] for page in parser.pages)
    return [(round(box[2]), round(box[3])) for box in boxes]


def test_shelf_label_shows_offer_but_not_markdown(monkeypatch):
    drawn_texts = []
    monkeypatch.setattr(LabelCanvas, "draw_text", lambda _, text, *a, **k: drawn_texts.append(text))
    offer = replace(BANANA, unit_price=150, regular_price=199, origin="Ecuador", quality_class="I")
    markdown = replace(BANANA, unit_price=100, regular_price=200, markdown_percent=50)

    pdf = build_shelf_label_pdf([offer, markdown], TRANSLATOR)

    assert list_page_sizes(pdf) == [(595, 842)]
    assert {"£1.50/kg", "Was £1.99", "Origin: Ecuador · Class I", "£2.00/kg"} <= set(drawn_texts)
    assert "£1.00/kg" not in drawn_texts


@pytest.mark.parametrize("product_count", [0, MAX_LABEL_COUNT + 1])
def test_shelf_label_pdf_rejects_product_count_out_of_range(product_count):
    with pytest.raises(KioskError, match="choose a category"):
        build_shelf_label_pdf([BANANA] * product_count, TRANSLATOR)


def test_shelf_labels_from_command_and_back_office(kiosk, data_directory, tmp_path):
    settings = write_settings(data_directory)
    with (
        run_local_backoffice(data_directory, settings) as office,
        httpx.Client(base_url=office.page_url, timeout=60, trust_env=False) as client,
    ):
        load_sample_catalogue(office.database)
        assert client.get("/labels/shelf.pdf").status_code == 303
        Merchant(client, office.page_url).sign_in(office.password)
        assert "Shelf labels" in client.get("/labels").text
        assert len(list_page_sizes(client.get("/labels/shelf.pdf?plu=4011,4135").content)) == 1
        assert "No product has the PLU 77" in client.get("/labels/shelf.pdf?plu=77").text
        assert "4011,Banana,2304011000003,price" in client.get("/labels/base-codes.csv").text

    (result,) = kiosk.run_json("shelf-labels", "--out", tmp_path / "shelf.pdf")

    assert result["labels"] == 30
    assert list_page_sizes((tmp_path / "shelf.pdf").read_bytes()) == [(612, 792)] * 2
