"""Synthetic sales, and a temporary data directory populated with them."""

import json
import os
import random
import sys
import tempfile
import uuid
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from itertools import accumulate, chain, cycle, islice
from pathlib import Path
from typing import Any

import numpy as np

from kiosk.app.bootstrap import (
    create_recognizer,
    open_shop,
    open_shop_database,
    seed_sample_catalogue,
)
from kiosk.app.shop.services import ShopServices
from kiosk.app.staff_pin import StaffPin
from kiosk.config.settings import SETTINGS_FILE, Settings
from kiosk.demo.sample_produce import get_produce_samples, render_empty_platter
from kiosk.devices.scale.simulated import SIMULATED_CALIBRATION
from kiosk.domain.catalogue import NOT_PRODUCE, Product
from kiosk.domain.examples import Approval, Example, Origin
from kiosk.domain.language import Language
from kiosk.domain.review_flag import FlagCode, ReviewFlag
from kiosk.domain.sale import Line, Sale
from kiosk.domain.sale_record import to_record
from kiosk.storage.calibration_log import CalibrationLog
from kiosk.storage.local.database import LocalDatabase
from kiosk.storage.local.journal import import_entries
from kiosk.storage.shop.price_changes import ProductEdit, apply_edits
from kiosk.util.errors import KioskError
from kiosk.vision.embedding import compute_embedding, encode_example_crop
from kiosk.vision.geometry import resize_image
from kiosk.vision.images import RgbImage, encode_jpeg, list_image_files, read_image

KIOSK_COMMAND = (sys.executable, "-m", "kiosk")
STAFF_PIN = "2580"
FIRST_SYNTHETIC_PLU = 10_000

# Counts at `size_factor` 1.
PRODUCT_COUNT = 500
SALES_PER_DAY = 500
TAUGHT_PRODUCT_COUNT = 50
UNREVIEWED_EXAMPLE_COUNT = 200

HISTORY_DAY_COUNT = 100
EXAMPLES_PER_PRODUCT = 10
FLAGGED_FRACTION = 0.01
MAX_FRAME_COUNT = 60
_NAME_PREFIXES = ("Organic", "Local", "Baby", "Large", "Heirloom", "Sweet", "Loose", "Premium")
_SETTINGS_YAML = "office: {port: 0, web_port: 0}\ncamera: {linger_s: 1}\n"


class SalesGenerator:
    """Generates seeded random sales, with Zipf-distributed popularity over `products`."""

    def __init__(self, products: Sequence[Product], currency_code: str) -> None:
        self._products = products
        self._currency_code = currency_code
        self._rng = random.Random(1)
        self._cumulative_weights = list(accumulate(1 / (rank + 3) for rank in range(len(products))))

    def generate_line(self) -> Line:
        (product,) = self._rng.choices(self._products, cum_weights=self._cumulative_weights)
        net_g, count = Decimal(2 * self._rng.randint(50, 900)), self._rng.randint(1, 3)
        is_flagged = self._rng.random() < FLAGGED_FRACTION
        return Line(
            plu=product.plu,
            name=product.name,
            unit=product.unit,
            unit_price=product.unit_price,
            net_g=net_g,
            tare_g=Decimal(0),
            count=count,
            total=product.compute_total(net_g, count),
            currency=self._currency_code,
            flag=ReviewFlag(FlagCode.MISMATCH, product.name, "mango") if is_flagged else None,
        )

    def generate_record(self, kiosk_id: str, sequence: int, sold_at: datetime) -> dict[str, Any]:
        sale_id, line = str(uuid.uuid4()), self.generate_line()
        sale = Sale(sale_id, kiosk_id, sequence, sold_at, sold_at.date(), sold_at.hour, line)
        return to_record(sale)

    def generate_history(self, sale_count: int, day_count: int) -> Iterator[dict[str, Any]]:
        """Yield `sale_count` records over the `day_count` days before today, oldest day first."""
        midnight = datetime.now(UTC).replace(hour=0, minute=0, second=0)
        for index in range(sale_count):
            day_start = midnight - timedelta(day_count - index * day_count // sale_count)
            sold_at = day_start + timedelta(hours=self._rng.triangular(7, 21, 12))
            yield self.generate_record("history", index, sold_at)


@dataclass(frozen=True, slots=True)
class ShopFixture:
    data_directory: Path

    @property
    def frame_paths(self) -> list[Path]:
        """Camera frames that show produce."""
        return list_image_files(self.data_directory / "frames")

    @property
    def empty_frame_path(self) -> Path:
        return self.data_directory / "empty.jpg"


def build_environment(data_directory: Path) -> dict[str, str]:
    """Return a subprocess environment without `NOTIFY_SOCKET`, so it cannot notify systemd."""
    environment = {name: value for name, value in os.environ.items() if name != "NOTIFY_SOCKET"}
    return environment | {"KIOSK_HOME": str(data_directory)}


def find_image_paths(image_directory: Path) -> list[Path]:
    """Return the images under `image_directory`; raise `KioskError` if there is none."""
    if image_paths := list_image_files(image_directory, "**/*"):
        return image_paths
    raise KioskError(f"no images in --photos {image_directory}; pass a directory of JPEGs or PNGs")


@contextmanager
def create_shop_fixture(size_factor: float, image_directory: Path | None) -> Iterator[ShopFixture]:
    """Populate a temporary data directory, which uses the shipped model.

    `size_factor` scales the product, sale and example counts. Frames come from
    `image_directory`, or from the rendered samples if it is None.
    """
    frames = _load_frames(image_directory)
    with tempfile.TemporaryDirectory(prefix="kiosk-bench-") as temporary_directory:
        fixture = ShopFixture(data_directory := Path(temporary_directory))
        (data_directory / SETTINGS_FILE).write_text(_SETTINGS_YAML)
        (data_directory / "frames").mkdir()
        for index, frame in enumerate(frames):
            (data_directory / f"frames/{index:03}.jpg").write_bytes(encode_jpeg(frame))
        fixture.empty_frame_path.write_bytes(encode_jpeg(render_empty_platter()))
        CalibrationLog(data_directory).ensure_scale_calibration(SIMULATED_CALIBRATION)
        StaffPin(data_directory).set_pin(STAFF_PIN)
        seed_sample_catalogue(data_directory, Settings())
        with open_shop(data_directory, Settings()) as shop:
            _add_products(data_directory, shop, max(round(size_factor * PRODUCT_COUNT), 1))
            _add_examples(data_directory, shop, frames[0], size_factor)
            _add_sales(data_directory, shop, max(round(size_factor * SALES_PER_DAY), 1))
            shop.sync.sync_all()
        yield fixture


def _load_frames(image_directory: Path | None) -> list[RgbImage]:
    if image_directory is None:
        return [sample.image for sample in get_produce_samples()[:-1]]
    image_paths = find_image_paths(image_directory)
    sampled_paths = random.Random(0).sample(image_paths, min(len(image_paths), MAX_FRAME_COUNT))
    return [resize_image(read_image(path), 640, 480) for path in sampled_paths]


def _add_products(data_directory: Path, shop: ShopServices, product_count: int) -> None:
    """Add products that match no kind, so that each sample still matches exactly one product."""
    shop.prices.refresh_prices()
    rng = random.Random(0)
    templates = islice(cycle(shop.prices.get_catalogue().on_sale), product_count)
    rows = (
        {
            "plu": str(FIRST_SYNTHETIC_PLU + index),
            "name": f"{rng.choice(_NAME_PREFIXES)} {template.name.lower()} {index}",
            "name_zh": template.names.get(Language.CHINESE),
            "kind": NOT_PRODUCE,
            "unit": "kg",
            "unit_price": "2.50",
        }
        for index, template in enumerate(templates)
    )
    with open_shop_database(data_directory, Settings()) as database:
        apply_edits(database, [ProductEdit(row) for row in rows], shop.currency, {})
    shop.prices.refresh_prices()


def _add_examples(
    data_directory: Path, shop: ShopServices, image: RgbImage, size_factor: float
) -> None:
    """Store one crop of `image` many times, with random embeddings that match no frame."""
    model = create_recognizer(data_directory, Settings(), shop.examples).model
    assert model.classifier
    crop_jpeg, now = encode_example_crop(model.run_inference(image)), datetime.now(UTC)
    product_count = max(round(size_factor * TAUGHT_PRODUCT_COUNT), 1)
    plu_codes = [str(FIRST_SYNTHETIC_PLU + index) for index in range(product_count)]
    examples = [
        Example(uuid.uuid4().hex, plu, Origin.STAFF, Approval.APPROVED, now)
        for plu in plu_codes * EXAMPLES_PER_PRODUCT
    ] + [
        Example(uuid.uuid4().hex, plu, Origin.CUSTOMER, Approval.UNREVIEWED, now)
        for plu in islice(cycle(plu_codes), round(size_factor * UNREVIEWED_EXAMPLE_COUNT))
    ]
    shape = len(examples), len(compute_embedding(model.classifier, crop_jpeg))
    embeddings = np.random.default_rng(0).standard_normal(shape, np.float32)
    embeddings /= np.linalg.norm(embeddings, axis=1, keepdims=True)
    shop.examples.add_examples((example, crop_jpeg) for example in examples)
    embeddings_by_id = {
        example.id: embedding.tobytes()
        for example, embedding in zip(examples, embeddings, strict=True)
    }
    shop.examples.save_embeddings(model.checksum, embeddings_by_id)


def _add_sales(data_directory: Path, shop: ShopServices, sales_per_day: int) -> None:
    generator = SalesGenerator(shop.prices.get_catalogue().on_sale, shop.currency.code)
    now = datetime.now(UTC)
    records = chain(
        generator.generate_history(sales_per_day * HISTORY_DAY_COUNT, HISTORY_DAY_COUNT),
        (generator.generate_record("today", index, now) for index in range(sales_per_day)),
    )
    entries = (
        (record["id"], record["day"], record["total"], json.dumps(record)) for record in records
    )
    with closing(LocalDatabase(data_directory)) as local_database:
        import_entries(local_database, entries)
