"""Taps per sale: a scripted customer buys the produce in labelled images, on the real screen.

An image's directory names its kind. The customer wants one product of that kind, drawn uniformly,
so a different variety counts as a miss. The shop is new: nothing is taught, and it learns nothing.
"""

import math
import random
import re
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from kiosk.app.bootstrap import Application, open_application, open_shop
from kiosk.config.settings import Settings
from kiosk.demo.customer import ScriptedCustomer
from kiosk.demo.items import DemoItem, make_image_item
from kiosk.demo.shop import import_price_file
from kiosk.demo.simulator import Simulator
from kiosk.devices.camera.simulated import SimulatedCamera
from kiosk.devices.scale.simulated import SimulatedLoadCell
from kiosk.domain.catalogue import Catalogue, Product
from kiosk.domain.checkout.events import EndSession
from kiosk.domain.piece_weights import get_default_count, get_piece_range_g
from kiosk.storage.calibration_log import CalibrationLog
from kiosk.ui.window import KioskWindow
from kiosk.util.errors import KioskError
from kiosk.vision.images import list_image_files

TARGET_TAPS_PER_SALE = 1.2
_DEFAULT_RANGE_G = 150, 400
_WEIGHED_RANGE_G = 200, 1200
_COUNT_PATTERN = re.compile(r"(?:bagged|loose)-(\d\d?)-")


@dataclass(frozen=True, slots=True)
class TappedSale:
    image_path: Path
    product: Product
    taps: tuple[str, ...]
    """The name of each touch target that was tapped."""
    is_count_assumed: bool
    """True if `product` sells by the piece, and the detected count was taken to be correct."""


@dataclass(frozen=True, slots=True)
class TapsShop:
    application: Application
    customer: ScriptedCustomer

    def list_sellable_images(self, image_directories: Sequence[Path]) -> tuple[list[Path], int]:
        """Return the images whose kind is on sale in a seeded order, and the number of others."""
        paths = [path for root in image_directories for path in list_image_files(root, "**/*")]
        sellable_paths = [path for path in paths if self._list_products(path.parent.name)]
        if not sellable_paths:
            raise KioskError(
                f"none of the {len(paths)} images in --photos is in a directory named after a kind "
                "on the price list, such as DIR/banana/1.jpg"
            )
        random.Random(0).shuffle(sellable_paths)
        return sellable_paths, len(paths) - len(sellable_paths)

    def sell_image(self, image_path: Path) -> TappedSale:
        rng = random.Random("/".join(image_path.parts[-2:]))
        product = rng.choice(self._list_products(image_path.parent.name))
        item, count, is_count_assumed = make_image_item(image_path), 1, False
        grams = rng.uniform(*_WEIGHED_RANGE_G)
        if product.unit.is_by_piece:
            match = _COUNT_PATTERN.match(image_path.name)
            is_count_assumed = match is None
            count = get_default_count(product, int(match[1]) if match else self._detect_count(item))
            piece_g = _get_typical_piece_g(product)
            count = min(count, int(self._max_g // piece_g))
            grams = count * piece_g
        self.customer.place_item(DemoItem(item.name, grams, item.load_image))
        taps = self.customer.buy_load(product, count)
        self.customer.remove_item()
        # Each sale is a new order. Finishing one is not counted, as its sales share that cost.
        self.application.checkout.post_event(EndSession())
        self.application.checkout.wait_until_drained()
        return TappedSale(image_path, product, taps, is_count_assumed)

    @property
    def _catalogue(self) -> Catalogue:
        return self.application.shop.prices.get_catalogue()

    @property
    def _max_g(self) -> float:
        return float(self.application.scale.limits.max_g)

    def _list_products(self, kind: str) -> list[Product]:
        """Return the active products of `kind` that fit on the scale."""
        return [
            product
            for product in self._catalogue.find_by_kind(kind)
            if product.active
            and (not product.unit.is_by_piece or _get_typical_piece_g(product) <= self._max_g)
        ]

    def _detect_count(self, item: DemoItem) -> int:
        recognizer = self.application.recognition.recognizer
        assert recognizer and item.load_image
        return recognizer.recognize_image(item.load_image(), self._catalogue).count


def _get_typical_piece_g(product: Product) -> float:
    return math.sqrt(math.prod(get_piece_range_g(product) or _DEFAULT_RANGE_G))


@contextmanager
def open_taps_shop(
    price_list_path: Path,
    currency_code: str,
    window_size: tuple[int, int],
    model_directory: Path | None,
) -> Iterator[TapsShop]:
    """Run a kiosk in a temporary data directory, with the products of `price_list_path`."""
    settings = Settings.model_validate(
        {
            "shop": {"currency": currency_code},
            "recognition": {"learn_from_choices": False},
            # Long timeouts, so that the result does not depend on the machine's speed.
            "screen": {"look_s": 120, "abandon_s": 3600, "handover_s": 600},
        }
    )
    load_cell, camera = SimulatedLoadCell(rate_hz=80), SimulatedCamera()
    with tempfile.TemporaryDirectory(prefix="kiosk-bench-") as temporary_directory:
        data_directory = Path(temporary_directory)
        CalibrationLog(data_directory).ensure_scale_calibration(load_cell.calibration)
        import_price_file(data_directory, settings, price_list_path)
        with open_shop(data_directory, settings) as shop:
            shop.prices.refresh_prices()
        with (
            open_application(
                data_directory, settings, load_cell, camera, model_directory=model_directory
            ) as application,
            KioskWindow(application.checkout, application.staff) as window,
        ):
            window.resize(*window_size)
            window.show()
            customer = ScriptedCustomer(
                window, Simulator(application.controller, load_cell, camera)
            )
            recognition = application.recognition
            customer.wait_until(recognition.load_finished.is_set, "the model to load")
            if recognition.error_message:
                raise KioskError(recognition.error_message)
            customer.remove_item()
            yield TapsShop(application, customer)
            window.hide()
