"""Diagnostic checks of the model, the database, the back office and the printer."""

import time
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

import numpy as np

from kiosk.app.bootstrap import create_recognizer, open_shop
from kiosk.app.diagnostics.result import CheckResult, Status, build_result
from kiosk.app.shop.backend import BackendRouter
from kiosk.config.schema import LabelSettings
from kiosk.config.settings import Settings
from kiosk.devices.printer.client import probe_printer
from kiosk.protocol.identity import load_identity
from kiosk.protocol.messages import PricesRequest, PricesResponse
from kiosk.vision.geometry import get_image_box
from kiosk.vision.model import Model

DATABASE_TIMEOUT_S = 15
MAX_INFERENCE_MS = 1000


def check_model(data_directory: Path, settings: Settings) -> Iterator[CheckResult]:
    with open_shop(data_directory, settings) as shop:
        recognizer = create_recognizer(data_directory, settings, shop.examples)
        recognizer.sync_embeddings()
    _measure_inference_ms(recognizer.model)  # Warm-up: the first run allocates buffers.
    elapsed_ms = _measure_inference_ms(recognizer.model)
    summary = (
        f"model {recognizer.checksum[:12]} knows {len(recognizer.kinds)} kinds, "
        f"and took {elapsed_ms:.0f} ms"
    )
    hint = "that is slow, so check the Pi's cooling and supply"
    yield build_result(summary, elapsed_ms < MAX_INFERENCE_MS, Status.WARNING, hint)


def _measure_inference_ms(model: Model) -> float:
    """Time one run of each network on a blank image.

    The classifier is called directly, because a blank image has no detections to classify.
    """
    image = np.full((480, 640, 3), 128, np.uint8)
    start_time = time.perf_counter()
    model.detector.detect_objects(image)
    if model.classifier:
        model.classifier.classify_crop(image, get_image_box(image))
    return 1000 * (time.perf_counter() - start_time)


def check_database(data_directory: Path, settings: Settings) -> Iterator[CheckResult]:
    from kiosk.app.backup.repair import verify_databases

    verify_databases(data_directory)
    yield from _check_cluster(data_directory, settings)
    with open_shop(data_directory, settings) as shop:
        is_current = shop.prices.refresh_prices(DATABASE_TIMEOUT_S)
        status, product_count = shop.get_status(), len(shop.prices.get_catalogue().on_sale)
    if not is_current:
        timeout_message = "the price refresh timed out; check the database server and the network"
        yield CheckResult(Status.FAILED, status.price_error_message or timeout_message)
    if is_current or product_count:
        summary = f"{product_count} products on sale"
        if not is_current:
            summary += ", from this kiosk's own copy"
        hint = "add some with `kiosk prices import FILE`"
        yield build_result(summary, product_count > 0, Status.FAILED, hint)
    for plu, fault in status.invalid_products.items():
        hint = f"correct it with `kiosk prices set {plu}`"
        yield CheckResult(Status.WARNING, f"product {plu} is off sale: {fault}; {hint}")


def _check_cluster(data_directory: Path, settings: Settings) -> Iterator[CheckResult]:
    from kiosk.storage.shop.database import ShopDatabase

    with ShopDatabase(data_directory, settings.database) as database:
        faults = database.check_cluster()
    for address, fault in faults.items():
        summary = f"cluster node {address}: {fault or 'synchronised'}"
        hint = "start it, or wait for it to rejoin, before another node fails"
        yield build_result(summary, fault is None, Status.WARNING, hint)


def check_office(data_directory: Path, settings: Settings) -> Iterator[CheckResult]:
    with open_shop(data_directory, settings) as shop:
        pending_count = shop.sales.count_pending()
    hint = "they are safe here, and a running kiosk sends them as soon as it can"
    yield build_result(f"{pending_count} sales waiting", not pending_count, Status.WARNING, hint)
    if load_identity(data_directory).office is None:
        yield CheckResult(Status.OK, "not paired, so sales go straight to the shop's database")
        return
    with closing(BackendRouter(data_directory, settings)) as router:
        router.get_sales_backend().send_request(PricesRequest(), PricesResponse)
    yield CheckResult(Status.OK, "the back office answers, and knows this kiosk")


def check_printer(settings: LabelSettings) -> Iterator[CheckResult]:
    if settings.printer == "none":
        yield CheckResult(Status.OK, "none is set up, so no labels are printed")
    else:
        probe_printer(settings)
        yield CheckResult(Status.OK, f"{settings.address} is connected, and reports no fault")
