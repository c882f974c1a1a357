import pytest
import zxingcpp
from PIL import Image

from kiosk.app.bootstrap import open_shop, seed_sample_catalogue
from kiosk.config.settings import Settings
from tests.support.printer import MockPrinter


@pytest.fixture(autouse=True)
def sample_catalogue(data_directory):
    seed_sample_catalogue(data_directory, Settings())


def test_label_saves_and_prints_without_recording_sale(kiosk, data_directory, tmp_path):
    output_path = tmp_path / "label.png"
    with MockPrinter("escpos") as printer:
        label_settings = printer.settings | {"barcode": "uk-price"}
        (data_directory / "settings.yaml").write_text(f"label: {label_settings}")
        [result] = kiosk.run_json(
            "label", "--plu", 4135, "--grams", 250, "--out", output_path, "--print"
        )
        assert printer.request_semaphore.acquire(timeout=30)
        assert len(printer.jobs) == 1
    digits = result["barcode"]
    assert (digits[:7], digits[8:12], result["total"]) == ("2004135", "0103", "1.03")
    [decoded_barcode] = zxingcpp.read_barcodes(Image.open(output_path).convert("L"))
    assert decoded_barcode.text == digits
    with open_shop(data_directory, Settings()) as shop:
        assert shop.sales.list_today_sales() == []


def test_label_reports_disabled_barcode(kiosk, data_directory):
    (data_directory / "settings.yaml").write_text("label: {barcode: none}")
    assert kiosk("label", "--plu", 4011, "--grams", 250).stdout.endswith("; no barcode\n")


@pytest.mark.parametrize(
    ("arguments", "expected_message"),
    [
        (["--grams", "10"], "too light"),
        ([], "give --grams"),
        (["--grams", "250", "--print"], "no printer"),
        (["--grams", "250", "--out", "nowhere/label.png"], "directory nowhere does not exist"),
    ],
)
def test_label_rejects_invalid_arguments(kiosk, arguments, expected_message):
    assert expected_message in kiosk.run_expecting_error("label", "--plu", 4011, *arguments)
