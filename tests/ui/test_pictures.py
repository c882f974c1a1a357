"""Pictures and sales counts travel from the shop database to the tiles."""

import io
from dataclasses import replace
from decimal import Decimal

import numpy as np
import pytest
from PIL import Image

from kiosk.app.bootstrap import Timing, open_shop, open_shop_database
from kiosk.app.shop.picture_upload import MAX_UPLOAD_BYTES, set_picture
from kiosk.config.settings import Settings
from kiosk.demo.backoffice import run_local_backoffice
from kiosk.domain.pictures import MAX_PICTURE_BYTES
from kiosk.domain.pricing import price_line
from kiosk.storage.shop.pictures import list_picture_digests
from kiosk.util.errors import KioskError
from tests.support.checkout import GALA, GRANNY, LEMON, PRICING, make_recognition

BLUE = (0, 0, 254)


def encode_image(image, image_format="PNG"):
    image.save(buffer := io.BytesIO(), image_format)
    return buffer.getvalue()


BLUE_PNG = encode_image(Image.new("RGB", (900, 600), BLUE))


def has_blue_pixels(harness, tile_name):
    tile_image = harness.canvas.grab(harness.find_target(tile_name).rect.qrect.toRect()).toImage()
    pixels = np.frombuffer(tile_image.constBits(), np.uint8).reshape(-1, 4)
    return (abs(pixels[:, 2::-1] - np.array(BLUE)).max(axis=1) < 8).sum() > 1000


@pytest.fixture
def database(data_directory):
    with open_shop(data_directory, Settings()) as shop:
        for product in (GALA, GRANNY, LEMON):
            shop.prices.save_product(product)
    with open_shop_database(data_directory, Settings()) as database:
        yield database


def test_picture_appears_on_running_kiosk_and_can_be_removed(start_kiosk, database):
    harness = start_kiosk(products=(), timing=Timing(tile_data_interval_s=0.1))
    harness.tap_buttons("Picture menu")
    set_picture(database, GALA.plu, BLUE_PNG)
    harness.wait_until(lambda: has_blue_pixels(harness, GALA.name), "the picture")
    assert not has_blue_pixels(harness, GRANNY.name)
    set_picture(database, GALA.plu, None)
    harness.wait_until(lambda: not has_blue_pixels(harness, GALA.name), "the drawing")


def test_paired_kiosk_keeps_pictures_offline_and_repairs_damaged_files(
    data_directory, database, tmp_path
):
    noise = np.random.default_rng(0).integers(0, 2, (288, 288, 3), np.uint8) * 255
    set_picture(database, GALA.plu, encode_image(Image.fromarray(noise)))
    (kiosk_directory := tmp_path / "kiosk").mkdir()
    with (
        run_local_backoffice(
            data_directory, Settings(), kiosk_directory=kiosk_directory, serve_web=False
        ),
        open_shop(kiosk_directory, Settings()) as shop,
    ):
        shop.tile_data.refresh_data()
        (path,) = (kiosk_directory / "pictures").iterdir()
        path.write_bytes(b"damaged")
        assert shop.tile_data.read_picture(path.stem) is None
        shop.tile_data.refresh_data()
    with open_shop(kiosk_directory, Settings()) as shop:
        jpeg = shop.tile_data.read_picture(shop.tile_data.picture_digests[GALA.plu])
    assert Image.open(io.BytesIO(jpeg)).size == (288, 288) and len(jpeg) <= MAX_PICTURE_BYTES


@pytest.mark.parametrize(("name", "is_shown"), [("Royal Gala", True), ("Mangoes", False)])
def test_picture_is_hidden_when_plu_denotes_another_product(
    data_directory, database, name, is_shown
):
    set_picture(database, GALA.plu, BLUE_PNG)
    with open_shop(data_directory, Settings()) as shop:
        shop.prices.save_product(replace(GALA, name=name))
    with database.connect() as connection:
        assert bool(list_picture_digests(connection)) is is_shown


@pytest.mark.parametrize(
    ("plu", "content", "expected_message"),
    [
        ("9999", BLUE_PNG, "no product has the PLU 9999"),
        (GALA.plu, b"", "choose a JPEG"),
        (GALA.plu, b"<svg/>", "choose a JPEG"),
        (GALA.plu, BLUE_PNG[:200], "choose a JPEG"),
        (GALA.plu, BLUE_PNG.ljust(MAX_UPLOAD_BYTES + 1), "at most 16 MB"),
    ],
    ids=["plu", "empty", "svg", "truncated", "large"],
)
def test_invalid_upload_keeps_earlier_picture(database, plu, content, expected_message):
    set_picture(database, GALA.plu, BLUE_PNG)
    with pytest.raises(KioskError, match=expected_message):
        set_picture(database, plu, content)
    with database.connect() as connection:
        assert list(list_picture_digests(connection)) == [GALA.plu]


def test_picture_command_sets_and_removes_picture(kiosk, database, tmp_path):
    (image_path := tmp_path / "gala.png").write_bytes(BLUE_PNG)
    assert "Saved the picture of Gala apples" in kiosk("picture", GALA.plu, image_path).stdout
    assert "Removed" in kiosk("picture", GALA.plu, "--remove").stdout
    with database.connect() as connection:
        assert list_picture_digests(connection) == {}


def test_best_sellers_come_first_in_tiles_and_menu(start_kiosk, data_directory, database):
    with open_shop(data_directory, Settings()) as shop:
        for product in (LEMON, LEMON, LEMON, GALA, GALA, GRANNY):
            shop.sales.record_sale(price_line(product, Decimal(100), PRICING))
        shop.sync.send_sales()
    harness = start_kiosk(products=())
    harness.wait_until(lambda: harness.state.sales_counts, "the sales counts")
    harness.stub_recognition(make_recognition("apple"))
    harness.weigh_item("Bananas", 500)
    assert harness.find_target(GALA.name).rect < harness.find_target(GRANNY.name).rect
    harness.tap_buttons("Something else")
    names = [LEMON.name, GALA.name, GRANNY.name]
    harness.wait_until(
        lambda: sorted(names, key=lambda name: harness.find_target(name).rect) == names, "the order"
    )
