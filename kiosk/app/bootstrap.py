"""The composition root: builds the application's objects and owns their lifetimes.

The data and model directories are parameters here; nothing below reads them from the environment.
Camera, model and SQLAlchemy imports are deferred to the functions that need them, to keep short
commands fast.
"""

import logging
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from kiosk.app.health import HealthCode, HealthFault, HealthMonitor, build_fault
from kiosk.app.shop.backend import BackendRouter
from kiosk.app.shop.clock import ClockMonitor
from kiosk.app.shop.host_clock import HostClock
from kiosk.app.shop.price_cache import PriceCache
from kiosk.app.shop.price_service import REFRESH_INTERVAL_S, PriceService
from kiosk.app.shop.sales_service import SalesService
from kiosk.app.shop.services import ShopServices
from kiosk.app.shop.sync_service import SYNC_INTERVAL_S, SyncService
from kiosk.app.shop.teaching import CatalogueExampleStore
from kiosk.app.shop.tile_data import TILE_DATA_INTERVAL_S, TileDataService
from kiosk.config.settings import Settings
from kiosk.protocol.identity import load_identity
from kiosk.storage.local.database import IMAGE_TABLES, LocalDatabase
from kiosk.storage.local.examples import ExampleStore
from kiosk.storage.local.journal import Journal
from kiosk.storage.local.journal_checksums import JournalChecksums
from kiosk.util.file_lock import lock_directory

if TYPE_CHECKING:
    from kiosk.app.camera.worker import CameraWorker
    from kiosk.app.catalogue_publisher import CataloguePublisher
    from kiosk.app.checkout_client import CheckoutClient
    from kiosk.app.controller import CheckoutController
    from kiosk.app.journal_writer import JournalWriter
    from kiosk.app.liveness import LivenessMonitor
    from kiosk.app.print_queue import PrintQueue
    from kiosk.app.recognition.recognizer import Recognizer
    from kiosk.app.recognition.worker import RecognitionWorker
    from kiosk.app.staff_service import StaffService
    from kiosk.devices.camera.base import Camera
    from kiosk.devices.printer.base import PrinterTimeouts
    from kiosk.devices.scale.base import LoadCell, Scale
    from kiosk.storage.shop.database import ShopDatabase

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Timing:
    """Intervals and timeouts that have no key in the settings file."""

    price_wait_s: float = 0.4
    """Maximum wait for new prices after a load arrives; shorter than the scale's settling time."""
    price_interval_s: float = REFRESH_INTERVAL_S
    sync_interval_s: float = SYNC_INTERVAL_S
    tile_data_interval_s: float = TILE_DATA_INTERVAL_S
    hand_timeout_s: float | None = None
    """Overrides `CheckoutConfig.hand_timeout_s` unless None."""
    printer_timeouts: "PrinterTimeouts | None" = None


DEFAULT_TIMING = Timing()


@dataclass(frozen=True)
class Application:
    """A running kiosk without its window.

    The UI receives only `checkout`, `staff` and `liveness`. The other components are exposed for
    the demo, the benchmarks and the tests.
    """

    data_directory: Path
    settings: Settings
    checkout: "CheckoutClient"
    staff: "StaffService"
    liveness: "LivenessMonitor"
    health: HealthMonitor
    controller: "CheckoutController"
    shop: ShopServices
    scale: "Scale"
    camera: "CameraWorker"
    recognition: "RecognitionWorker"
    print_queue: "PrintQueue"
    catalogue_publisher: "CataloguePublisher"


@contextmanager
def open_shop(
    data_directory: Path,
    settings: Settings,
    clock: Callable[[], float] = time.time,
    host_clock: HostClock | None = None,
) -> Iterator[ShopServices]:
    """Open the price, sales and sync services. `clock` returns the Unix time in seconds."""
    with lock_directory(data_directory):
        identity = load_identity(data_directory)
    kiosk_id, currency, zone = identity.kiosk, settings.shop.currency_spec, settings.shop.zone_info
    with (
        closing(LocalDatabase(data_directory)) as database,
        # Separate connections, so that reading every embedding or sale ID never delays a sale.
        closing(LocalDatabase(data_directory)) as examples_database,
        closing(LocalDatabase(data_directory)) as checksums_database,
        closing(BackendRouter(data_directory, settings)) as router,
    ):
        journal = Journal(database, kiosk_id)
        clock_monitor = ClockMonitor(database, clock, zone, host_clock)
        # A cloned card cannot refresh its prices until it is paired, so it must not sell at them.
        cache = PriceCache(database, currency, use_saved=not identity.needs_pairing)
        prices = PriceService(router, cache, clock_monitor, currency)
        examples = CatalogueExampleStore(examples_database, prices.get_catalogue)
        sync = SyncService(
            router, journal, JournalChecksums(checksums_database), examples, clock_monitor
        )
        sales = SalesService(journal, clock_monitor, currency.code, on_record=sync.request_sync)
        tile_data = TileDataService(router, database)
        shop = ShopServices(
            kiosk_id, currency, prices, sales, sync, examples, clock_monitor, tile_data
        )
        try:
            yield shop
        finally:
            shop.stop_sync()


@contextmanager
def open_shop_database(data_directory: Path, settings: Settings) -> Iterator["ShopDatabase"]:
    """Open the shop database for direct access.

    Raises KioskError if a remote back office owns it, because local edits would have no effect.
    """
    with closing(BackendRouter(data_directory, settings)) as router:
        yield router.get_database()


def seed_sample_catalogue(data_directory: Path, settings: Settings) -> bool:
    """Insert the sample products; return False and change nothing if the shop has products."""
    from kiosk.storage.shop.seed import load_sample_catalogue

    with open_shop_database(data_directory, settings) as database:
        return load_sample_catalogue(database, settings.shop.currency)


def create_recognizer(
    data_directory: Path,
    settings: Settings,
    example_store: ExampleStore,
    model_directory: Path | None = None,
) -> "Recognizer":
    """Load the model in `model_directory`, or by default the one installed in `data_directory`."""
    from kiosk.app.recognition.recognizer import Recognizer
    from kiosk.vision.manifest import resolve_model_directory

    return Recognizer(
        settings.recognition,
        example_store,
        lambda: model_directory or resolve_model_directory(data_directory),
    )


@contextmanager
def open_application(
    data_directory: Path,
    settings: Settings,
    load_cell: "LoadCell",
    camera: "Camera",
    *,
    shut_down: Callable[[], None] | None = None,
    model_directory: Path | None = None,
    timing: Timing = DEFAULT_TIMING,
) -> Iterator[Application]:
    """Lock `data_directory` and start every worker thread; stop them on exit.

    `shut_down` handles the staff panel's shutdown button, and defaults to running
    `screen.shutdown_command`. Raises KioskError if another kiosk holds the lock.
    """
    from kiosk.app.camera.worker import CameraWorker
    from kiosk.app.scale.factory import create_scale
    from kiosk.app.startup import hold_instance_lock
    from kiosk.app.system_command import run_system_command
    from kiosk.storage.local.recovery import recover_if_corrupt

    with hold_instance_lock(data_directory):
        if recovery_message := recover_if_corrupt(data_directory, IMAGE_TABLES):
            logger.warning(recovery_message)
        with open_shop(data_directory, settings) as shop, ExitStack() as exit_stack:
            yield _start_application(
                exit_stack,
                data_directory,
                settings,
                timing,
                shop,
                create_scale(data_directory, settings.scale, load_cell),
                CameraWorker(data_directory, settings.camera, camera),
                partial(
                    create_recognizer, data_directory, settings, shop.examples, model_directory
                ),
                shut_down or partial(run_system_command, settings.screen.shutdown_command),
            )


def _start_application(
    exit_stack: ExitStack,
    data_directory: Path,
    settings: Settings,
    timing: Timing,
    shop: ShopServices,
    scale: "Scale",
    camera: "CameraWorker",
    recognizer_factory: Callable[[], "Recognizer"],
    shut_down: Callable[[], None],
) -> Application:
    """Connect and start the workers, registering their shutdown with `exit_stack`."""
    from kiosk.app.catalogue_publisher import CataloguePublisher
    from kiosk.app.change_notifier import ChangeNotifier
    from kiosk.app.checkout_client import CheckoutClient
    from kiosk.app.configuration import build_checkout_config
    from kiosk.app.controller import CheckoutController
    from kiosk.app.device_events import DeviceEventHandler
    from kiosk.app.effect_runner import EffectRunner
    from kiosk.app.journal_writer import JournalWriter
    from kiosk.app.liveness import LivenessMonitor
    from kiosk.app.print_queue import PrintQueue
    from kiosk.app.recognition.thumbnail_cache import ThumbnailCache
    from kiosk.app.recognition.worker import RecognitionWorker
    from kiosk.app.staff_pin import StaffPin
    from kiosk.app.staff_service import StaffService
    from kiosk.app.timers import TimerScheduler
    from kiosk.domain.checkout.state import CheckoutState
    from kiosk.util.serial_executor import SerialExecutor

    config = build_checkout_config(settings, scale.limits)
    if timing.hand_timeout_s is not None:
        config = replace(config, hand_timeout_s=timing.hand_timeout_s)
    notifier = ChangeNotifier()
    on_change = notifier.notify_listeners
    controller = CheckoutController(
        CheckoutState(config, config.language, shop.prices.get_catalogue()), on_change
    )
    executor = SerialExecutor("background")
    publisher = CataloguePublisher(
        shop.prices, shop.tile_data, controller, executor, on_change, timing.price_wait_s
    )
    recognition = RecognitionWorker(
        camera, publisher.wait_for_catalogue, controller.post_event, settings.screen.look_s
    )
    thumbnails = ThumbnailCache(shop.examples, shop.tile_data, executor, on_change)
    journal_writer = JournalWriter(shop.sales, shop.examples, controller, recognition, executor)
    print_queue = PrintQueue(settings, timing.printer_timeouts)
    timers = TimerScheduler(controller.post_event)
    effect_runner = EffectRunner(
        controller, camera, recognition, publisher, thumbnails, journal_writer, print_queue, timers
    )
    device_events = DeviceEventHandler(controller, scale, camera, on_change)
    health = _build_health_monitor(scale, camera, recognition, journal_writer, print_queue)

    # Shutdown runs from the bottom up, so a sale that is confirmed just before it is still
    # journalled and printed.
    exit_stack.callback(executor.close, drain=True)
    exit_stack.callback(print_queue.close)
    exit_stack.callback(camera.stop)
    exit_stack.callback(recognition.close)
    exit_stack.callback(controller.stop)
    exit_stack.callback(journal_writer.close)
    exit_stack.callback(_drain_events, controller)
    exit_stack.callback(timers.stop)
    exit_stack.callback(scale.stop)

    timers.start()
    controller.start(effect_runner.run_effect)
    publisher.publish_catalogue()
    shop.start_sync(
        health.get_status_strings,
        publisher.publish_catalogue,
        timing.price_interval_s,
        timing.sync_interval_s,
    )

    def on_tile_data_changed() -> None:
        publisher.publish_catalogue()
        thumbnails.request_refresh()

    shop.tile_data.start(timing.tile_data_interval_s, on_tile_data_changed)
    recognition.start(recognizer_factory)
    thumbnails.request_refresh()
    camera.start(device_events.handle_frame)
    scale.start(device_events.handle_scale_event, device_events.handle_load_onset)

    worker_probes = {
        "timers": lambda: timers.is_alive,
        "camera": lambda: camera.get_status().is_alive,
        "recognition": lambda: recognition.is_alive,
        "journal": lambda: journal_writer.is_alive,
        "printer": lambda: print_queue.is_alive,
        "background": lambda: executor.is_alive,
        "prices": lambda: shop.prices.is_alive,
        "sync": lambda: shop.sync.is_alive,
    }
    return Application(
        data_directory=data_directory,
        settings=settings,
        checkout=CheckoutClient(
            settings=settings,
            controller=controller,
            notifier=notifier,
            catalogue_publisher=publisher,
            prices=shop.prices,
            camera=camera,
            thumbnails=thumbnails,
            print_queue=print_queue,
        ),
        staff=StaffService(
            settings=settings,
            pin=StaffPin(data_directory),
            shop=shop,
            controller=controller,
            scale=scale,
            camera=camera,
            recognition=recognition,
            thumbnails=thumbnails,
            print_queue=print_queue,
            health=health,
            shut_down=shut_down,
        ),
        liveness=LivenessMonitor(controller, scale, worker_probes),
        health=health,
        controller=controller,
        shop=shop,
        scale=scale,
        camera=camera,
        recognition=recognition,
        print_queue=print_queue,
        catalogue_publisher=publisher,
    )


def _build_health_monitor(
    scale: "Scale",
    camera: "CameraWorker",
    recognition: "RecognitionWorker",
    journal_writer: "JournalWriter",
    print_queue: "PrintQueue",
) -> HealthMonitor:
    def get_scale_fault() -> HealthFault | None:
        fault = scale.get_status().fault
        return build_fault(HealthCode.SCALE_FAULT, fault and (fault.cause or fault.reason))

    probes: dict[str, Callable[[], HealthFault | None]] = {
        "scale": get_scale_fault,
        "camera": lambda: build_fault(HealthCode.CAMERA_FAULT, camera.get_status().fault),
        "model": lambda: build_fault(HealthCode.MODEL_UNAVAILABLE, recognition.error_message),
        "journal": lambda: build_fault(
            HealthCode.JOURNAL_WRITE_FAILED, journal_writer.error_message
        ),
    }
    if print_queue.has_printer:
        probes["printer"] = lambda: build_fault(HealthCode.PRINT_FAILED, print_queue.error_message)
    return HealthMonitor(probes)


def _drain_events(controller: "CheckoutController") -> None:
    # A dead or blocked controller must not prevent the rest of the shutdown.
    with suppress(TimeoutError):
        controller.wait_until_drained()
