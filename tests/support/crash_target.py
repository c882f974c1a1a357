"""The process that the SIGKILL test kills. It logs each write that was acknowledged to it."""

import logging
import os
import random

from kiosk.devices.scale.simulated import SIMULATED_CALIBRATION
from kiosk.domain.weighing.calibration import ScaleCalibration
from kiosk.storage.calibration_log import CalibrationLog
from tests.support.application import BANANA_PLU, LEMON_PLU, run_application

ACKNOWLEDGEMENT_LOG_FILE = "acknowledgements"
EXAMPLE_BATCH_SIZE = 2


def run_until_killed(data_directory, workload, seed, image, connection):
    """Repeat `workload`. Sends on `connection` before start-up, and after the first iteration."""
    logging.disable(logging.WARNING)
    rng = random.Random(seed)
    log_descriptor = os.open(
        data_directory.parent / ACKNOWLEDGEMENT_LOG_FILE, os.O_WRONLY | os.O_APPEND | os.O_CREAT
    )

    def log_acknowledgement(record_type, *fields):
        os.write(log_descriptor, f"{record_type} {' '.join(map(str, fields))}\n".encode())

    def sell_item():
        sale = driver.sell_item(rng.randrange(100, 3000, 2), rng.choice([BANANA_PLU, LEMON_PLU]))
        log_acknowledgement("sale", sale.id, sale.line.total)
        driver.remove_item()

    def calibrate_scale():
        zero_counts = SIMULATED_CALIBRATION.zero_counts + rng.randrange(-50, 50)
        calibration = ScaleCalibration(zero_counts, SIMULATED_CALIBRATION.counts_per_gram)
        entry = CalibrationLog(data_directory).append_entry(calibration)
        log_acknowledgement("calibration", entry.number, entry.scale.zero_counts)

    def teach_product():
        product = driver.application.controller.state.catalogue.by_plu[BANANA_PLU]
        recognizer = driver.application.recognition.recognizer
        for example in recognizer.teach_product(product, [image] * EXAMPLE_BATCH_SIZE):
            log_acknowledgement("example", example.id, example.plu)

    connection.send("starting")
    with run_application(data_directory, image) as driver:
        sell_item()
        workloads = {"calibration": calibrate_scale, "teaching": teach_product}
        run_iteration = workloads.get(workload, sell_item)
        run_iteration()
        connection.send("running")
        while True:
            run_iteration()
