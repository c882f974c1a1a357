"""End-to-end UI latency, with the simulated load cell at 10 samples per second."""

import gc
import socket
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from itertools import cycle, islice

from kiosk.app.bootstrap import open_application
from kiosk.app.recognition.recognizer import Recognizer
from kiosk.benchmarks.fixtures import STAFF_PIN, ShopFixture
from kiosk.benchmarks.harness import BenchmarkHarness, PriceLatency
from kiosk.benchmarks.results import Measurements, Metric
from kiosk.config.settings import Settings
from kiosk.devices.camera.simulated import SimulatedCamera
from kiosk.devices.scale.simulated import SimulatedLoadCell
from kiosk.domain.catalogue import Catalogue
from kiosk.domain.recognition import Recognition
from kiosk.ui.window import KioskWindow
from kiosk.util.errors import KioskError
from kiosk.vision.images import RgbImage
from kiosk.vision.manifest import resolve_model_directory

WARM_CAMERA_LATENCY = Metric("Placed to price, camera awake", 1000, is_target=True)
SLOW_MODEL_LATENCY = Metric("Placed to price, inference slowed twelvefold", 1200, is_target=True)
COLD_CAMERA_LATENCY = Metric(
    "Placed to price, camera asleep, 1.5 s of exposure ramp", 1800, is_target=True
)
STABLE_TO_PRICE_LATENCY = Metric("Stable weight to price", 30, is_target=True)
HUNG_DATABASE_LATENCY = Metric("Placed to price, database frozen", 1000)

SLOWDOWN_FACTOR = 12
EXPOSURE_RAMP_S = 1.5
WINDOW_SIZE = 1280, 720
MAX_SECONDARY_ROUND_COUNT = 5
MAX_ATTEMPTS_PER_SALE = 10


class _ThrottledRecognizer(Recognizer):
    """Takes `SLOWDOWN_FACTOR` times as long as `Recognizer`, to model a slower CPU."""

    def recognize_image(self, image: RgbImage, catalogue: Catalogue) -> Recognition:
        started_at = time.monotonic()
        recognition = super().recognize_image(image, catalogue)
        time.sleep((SLOWDOWN_FACTOR - 1) * (time.monotonic() - started_at))
        return recognition


def measure_screen(fixture: ShopFixture, sale_count: int) -> Measurements:
    """Time `sale_count` sales under each condition, and the customer and staff pages."""
    secondary_round_count = min(sale_count, MAX_SECONDARY_ROUND_COUNT)
    latencies: dict[Metric, list[PriceLatency]] = {}

    with _start_kiosk(fixture, Settings()) as harness:
        with harness.measure_stalls("Screen: longest stall in a second of selling"):
            latencies[WARM_CAMERA_LATENCY] = _time_sales(harness, fixture, sale_count)
        application = harness.application
        application.recognition.recognizer = _ThrottledRecognizer(
            application.settings.recognition,
            application.shop.examples,
            partial(resolve_model_directory, fixture.data_directory),
        )
        latencies[SLOW_MODEL_LATENCY] = _time_sales(harness, fixture, sale_count)
        for _ in range(secondary_round_count):
            harness.measure_customer_pages(fixture.frame_paths[0])
            harness.measure_staff_pages(STAFF_PIN)
        ui_measurements = harness.measurements

    no_linger_settings = Settings.model_validate({"camera": {"linger_s": 0}})
    with _start_kiosk(fixture, no_linger_settings, EXPOSURE_RAMP_S) as harness:
        latencies[COLD_CAMERA_LATENCY] = _time_sales(
            harness, fixture, sale_count, is_camera_cold=True
        )

    # This socket completes the TCP handshake and never responds, like a hung database server.
    with socket.create_server(("127.0.0.1", 0)) as listener:
        url = f"mysql://kiosk:none@127.0.0.1:{listener.getsockname()[1]}/shop"
        with (
            _start_kiosk(fixture, Settings.model_validate({"database": {"url": url}})) as harness,
            harness.measure_stalls("Screen: longest stall in a second, database frozen"),
        ):
            latencies[HUNG_DATABASE_LATENCY] = _time_sales(harness, fixture, secondary_round_count)

    measurements = {
        metric: [latency.since_placed_ms for latency in metric_latencies]
        for metric, metric_latencies in latencies.items()
    }
    measurements[STABLE_TO_PRICE_LATENCY] = [
        latency.since_stable_ms for latency in latencies[WARM_CAMERA_LATENCY]
    ]
    return measurements | harness.measurements | ui_measurements


def _time_sales(
    harness: BenchmarkHarness, fixture: ShopFixture, sale_count: int, is_camera_cold: bool = False
) -> list[PriceLatency]:
    camera, latencies = harness.application.camera, []
    max_attempt_count = MAX_ATTEMPTS_PER_SALE * sale_count
    for frame_path in islice(cycle(fixture.frame_paths), max_attempt_count):
        if is_camera_cold:
            harness.driver.wait_until(
                lambda: not camera.get_status().is_streaming, "the camera to stop streaming"
            )
        else:
            camera.request_streaming()
            harness.driver.wait_until(
                lambda: (frame := camera.get_latest_frame()) and frame.is_settled, "a settled frame"
            )
        if latency := harness.sell_item(frame_path):
            latencies.append(latency)
        if len(latencies) == sale_count:
            return latencies
    raise KioskError(
        f"only {len(latencies)} of {max_attempt_count} frames were priced automatically, and "
        f"{sale_count} are needed; pass other images in --photos"
    )


@contextmanager
def _start_kiosk(
    fixture: ShopFixture, settings: Settings, exposure_ramp_s: float = 0
) -> Iterator[BenchmarkHarness]:
    load_cell, camera = SimulatedLoadCell(), SimulatedCamera(exposure_ramp_s=exposure_ramp_s)
    with (
        open_application(
            fixture.data_directory, settings, load_cell, camera, shut_down=lambda: None
        ) as application,
        KioskWindow(application.checkout, application.staff) as window,
    ):
        window.resize(*WINDOW_SIZE)
        window.show()
        harness = BenchmarkHarness(
            application, window, load_cell.set_load, camera, fixture.empty_frame_path
        )
        harness.wait_until_ready()
        gc.freeze()  # `kiosk run` also freezes the heap after start-up.
        yield harness
        window.hide()
