from kiosk.app.bootstrap import open_shop, seed_sample_catalogue
from kiosk.config.settings import Settings
from kiosk.demo.sample_produce import get_produce_samples
from kiosk.domain.recognition import Verdict, list_candidate_products, select_automatic_product
from tests.support.recognition import make_recognizer


def test_demo_samples_are_priced_automatically_except_last(data_directory):
    seed_sample_catalogue(data_directory, Settings())
    with open_shop(data_directory, Settings()) as shop:
        assert shop.prices.refresh_prices(timeout_s=60)
        recognizer, catalogue = make_recognizer(shop.examples), shop.prices.get_catalogue()
        *results, (_, last_recognition) = [
            (sample.name, recognizer.recognize_image(sample.image, catalogue))
            for sample in get_produce_samples()
        ]

    products_by_name = {
        name: product
        for name, recognition in results
        if (product := select_automatic_product(recognition, catalogue))
    }
    assert len(products_by_name) >= 5
    for name, product in products_by_name.items():
        assert name.lower().startswith(product.kind)
    assert last_recognition.verdict is Verdict.UNSURE
    assert len(list_candidate_products(last_recognition, catalogue)) >= 2
