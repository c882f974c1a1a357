"""Records sales until killed, and logs each to the file `confirmed` once the journal has it.

Usage: python -m tests.support.selling_process SEED INTERVAL_S
"""

import os
import random
import sys
import time
from dataclasses import replace

from kiosk.app.bootstrap import open_shop
from kiosk.config.paths import get_data_directory
from kiosk.config.settings import load_settings
from tests.support.shop import BANANAS

VOID_PROBABILITY = 0.03

seed, interval_s = sys.argv[1], float(sys.argv[2])
rng, data_directory = random.Random(seed), get_data_directory()
log_descriptor = os.open(data_directory / "confirmed", os.O_WRONLY | os.O_APPEND | os.O_CREAT)
with open_shop(data_directory, load_settings(data_directory)) as shop:
    shop.start_sync()
    while True:
        line = replace(BANANAS, plu=str(rng.randrange(9)), total=rng.randrange(1, 5000))
        sale = shop.sales.record_sale(line)
        os.write(log_descriptor, f"{sale.id} {sale.line.total}\n".encode())
        if rng.random() < VOID_PROBABILITY:
            void = shop.sales.void_sale(sale.id)
            os.write(log_descriptor, f"{void.id} {void.line.total}\n".encode())
        time.sleep(interval_s)
