"""Sells through the real application and window while devices disconnect and reconnect.

Prints one JSON line of resource usage per round. Runs as a separate process, so that the
measurements exclude pytest.
"""

import gc
import json
import logging
import random
import sys
import time
from pathlib import Path

from kiosk.config.paths import get_data_directory
from kiosk.devices.device_lock import DeviceLock
from kiosk.domain.checkout import events
from kiosk.domain.checkout.state import Halted, Idle
from kiosk.ui.application import start_qt
from kiosk.ui.window import KioskWindow
from tests.support.application import (
    BANANA_PLU,
    LEMON_PLU,
    TIMEOUT_S,
    prepare_data_directory,
    run_application,
)
from tests.support.printer import NO_PAPER_STATUS, READY_STATUS, MockPrinter
from tests.support.recognition import get_sample_image

FULL_SALE_FRACTION = 0.1
"""Fraction of sales that include recognition, drawing and printing, which dominate the run time."""


def measure_resources():
    gc.collect()
    status = dict(line.split(":", 1) for line in Path("/proc/self/status").read_text().splitlines())
    return {
        "resident_mb": round(int(status["VmRSS"].split()[0]) / 1024, 1),
        "python_block_count": sys.getallocatedblocks(),
        "thread_count": int(status["Threads"]),
        "descriptor_count": count_descriptors(),
    }


def count_descriptors():
    """Return the minimum of several samples, to exclude a printer connection that is closing."""
    descriptor_counts = []
    for _ in range(10):
        time.sleep(0.01)
        descriptor_counts.append(len(list(Path("/proc/self/fd").iterdir())))
    return min(descriptor_counts)


class SalesWorkload:
    def __init__(self, driver, printer, qt_application):
        self.driver, self.application = driver, driver.application
        self.printer, self.qt_application = printer, qt_application
        self.rng = random.Random(0)
        self.images = [get_sample_image(name) for name in ("Bananas", "Lemons", "Something odd")]
        self.label_count = 0

    def run_round(self, sale_count):
        full_sale_count = round(sale_count * FULL_SALE_FRACTION)
        self.set_camera_connected(True)
        self.application.print_queue.has_printer = True
        self.driver.on_phase = self.qt_application.processEvents
        for index in range(full_sale_count):
            self.printer.status = (NO_PAPER_STATUS if index % 4 == 3 else READY_STATUS)["escpos"]
            self.driver.camera.set_image(self.images[index % len(self.images)])
            self.sell_random_item()
            assert self.printer.request_semaphore.acquire(timeout=TIMEOUT_S)
        self.label_count += len(self.printer.jobs)
        self.printer.jobs.clear()
        self.application.print_queue.has_printer = False
        self.driver.on_phase = lambda: None
        self.interrupt_scale()
        self.set_camera_connected(False)
        for _ in range(sale_count - full_sale_count):
            self.sell_random_item()
        self.driver.send_event(events.EndSession())
        self.qt_application.processEvents()
        self.application.shop.sync.send_sales()

    def sell_random_item(self):
        grams, plu = self.rng.randrange(100, 3000, 2), self.rng.choice([BANANA_PLU, LEMON_PLU])
        self.driver.sell_item(grams, plu)
        self.driver.remove_item()
        if self.rng.random() < 0.3:
            self.driver.send_event(events.EndSession())

    def set_camera_connected(self, is_connected):
        camera_worker = self.application.camera
        self.driver.camera.is_connected = is_connected
        camera_worker.request_streaming()
        self.driver.wait_for_state(
            lambda _: (camera_worker.get_status().fault is None) == is_connected
        )

    def interrupt_scale(self):
        """Disconnect the load cell, then borrow the scale's device lock; recover after each."""
        self.driver.load_cell.is_connected = False
        self.driver.wait_for_phase(Halted)
        self.driver.load_cell.is_connected = True
        self.driver.wait_for_phase(Idle)
        with DeviceLock(self.application.data_directory, "scale").borrow():
            self.driver.wait_for_phase(Halted)
        self.driver.wait_for_phase(Idle)


def main(round_count, sales_per_round):
    logging.disable(logging.WARNING)
    qt_application, data_directory = start_qt(), get_data_directory()
    with MockPrinter("escpos") as printer:
        prepare_data_directory(data_directory, label=printer.settings)
        with (
            run_application(data_directory) as driver,
            KioskWindow(driver.application.checkout, driver.application.staff) as window,
        ):
            window.resize(800, 480)
            window.show()
            workload = SalesWorkload(driver, printer, qt_application)
            for _ in range(round_count):
                workload.run_round(sales_per_round)
                measurement = {**measure_resources(), "label_count": workload.label_count}
                print(json.dumps(measurement), flush=True)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
