import json

import pytest
from PIL import Image

from kiosk.config.paths import get_resource_directory
from kiosk.demo.sample_produce import render_empty_platter
from tests.support.recognition import draw_novel_fruit, get_sample_image

PRICE_LIST_CSV = """plu,name,kind,unit,unit_price,tare_g
4011,Banana,banana,kg,4.10,0
4072,Potato,potato,kg,1.20,4
4064,Tomato,tomato,each,0.50,0
4051,Mango,mango,kg,5.00,0
7001,Blue gourd,,kg,8.00,0
"""


def save_image(directory, image):
    path = directory / f"{len(list(directory.iterdir()))}.png"
    Image.fromarray(image).save(path)
    return path


@pytest.fixture
def imported_prices(kiosk, tmp_path):
    (tmp_path / "prices.csv").write_text(PRICE_LIST_CSV)
    kiosk.run_json("prices", "import", tmp_path / "prices.csv")


def test_recognize_reports_each_image_and_unreadable_file(kiosk, tmp_path):
    banana_path = save_image(tmp_path, get_sample_image("Bananas"))
    carrot_path = save_image(tmp_path, get_sample_image("Carrots"))

    result = kiosk("recognize", banana_path, "missing.jpg", carrot_path, "--json")

    banana_result, carrot_result = map(json.loads, result.stdout.splitlines())
    assert (banana_result["photo"], banana_result["verdict"]) == (str(banana_path), "certain")
    first_box = banana_result["boxes"][0]
    assert (first_box["kind"], len(first_box["xyxy"])) == ("banana", 4)
    assert carrot_result["candidates"][0]["kind"] == "carrot"
    assert result.returncode == 1
    assert result.stderr.startswith("kiosk: cannot read missing.jpg")


def test_price_uses_net_weight_or_piece_count(kiosk, imported_prices, tmp_path):
    def run_price(*arguments):
        [line] = kiosk.run_json("price", *arguments)
        return line["plu"], line["net_g"], line["total"]

    banana_path = save_image(tmp_path, get_sample_image("Bananas"))
    tomato_path = save_image(tmp_path, get_sample_image("Tomatoes"))

    # The blue gourd has no kind and no examples, so any load may be one.
    assert "total" not in kiosk.run_json("price", banana_path, "--grams", 250)[0]
    kiosk.run_json("teach", 7001, save_image(tmp_path, draw_novel_fruit(0)))
    assert run_price(banana_path, "--grams", 250) == ("4011", 250, "1.03")
    assert run_price("--plu", 4072, "--grams", 504) == ("4072", 500, "0.60")
    assert run_price(tomato_path, "--grams", 380) == ("4064", 380, "1.50")
    assert run_price("--plu", 4064, "--grams", 380, "--count", 4) == ("4064", 380, "2.00")


def test_price_omits_total_for_unsold_kind(kiosk, imported_prices, tmp_path):
    carrot_path = save_image(tmp_path, get_sample_image("Carrots"))

    [result] = kiosk.run_json("price", carrot_path, "--grams", 250)

    assert result["verdict"] == "unsure"
    assert "total" not in result
    assert "carrot, which has no price" in result["message"]


def test_price_rejects_invalid_weight_and_unknown_plu(kiosk, imported_prices):
    assert "0.040" in kiosk.run_expecting_error("price", "--plu", 4011, "--grams", 10)
    assert "5.000" in kiosk.run_expecting_error("price", "--plu", 4011, "--grams", 6000)
    assert "PLU 1234" in kiosk.run_expecting_error("price", "--plu", 1234, "--grams", 250)
    assert "not a weight" in kiosk.run_expecting_error("price", "--plu", 4011, "--grams", "nan")


def test_teach_enables_pricing_until_undo(kiosk, imported_prices, tmp_path):
    example_paths = [save_image(tmp_path, draw_novel_fruit(seed)) for seed in range(5)]
    query_path = save_image(tmp_path, draw_novel_fruit(9))
    assert "missing.jpg" in kiosk.run_expecting_error("teach", 7001, *example_paths, "missing.jpg")
    assert "nothing has been taught" in kiosk.run_expecting_error("teach", 7001, "--undo")

    assert kiosk.run_json("teach", 7001, *example_paths)[0]["learned"] == 5
    assert kiosk.run_json("price", query_path, "--grams", 500)[0]["total"] == "4.00"

    assert kiosk.run_json("teach", 7001, "--undo")[0]["forgotten"] == 5
    assert "total" not in kiosk.run_json("price", query_path, "--grams", 500)[0]


def test_bench_times_stages_and_reference_network(kiosk):
    classifier_path = get_resource_directory("models") / "namer.onnx"

    [metrics] = kiosk.run_json("bench", "--rounds", 1, "--taught", 3, "--against", classifier_path)

    assert metrics["decision_ms"] > metrics["detector_ms"] > 0
    assert metrics["against_ms"] > 0


def test_unknown_setting_error_names_key(kiosk, data_directory):
    (data_directory / "settings.yaml").write_text("recognition:\n  treads: 2\n")

    assert "recognition.treads: no such key" in kiosk.run_expecting_error("recognize", "photo.jpg")


def test_teach_reports_skipped_images(kiosk, imported_prices, tmp_path):
    paths = [save_image(tmp_path, image) for image in (draw_novel_fruit(0), render_empty_platter())]

    result = kiosk("teach", 7001, *paths, "--json")

    assert json.loads(result.stdout)["learned"] == 1
    assert "skipped 1 photos" in result.stderr
