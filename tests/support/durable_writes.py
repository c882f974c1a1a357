"""Performs each type of durable write once, and prints its name as soon as the call returns."""

import os

from kiosk.app.backup.archive import create_backup
from kiosk.app.backup.restore import restore_backup
from kiosk.app.bootstrap import open_shop, seed_sample_catalogue
from kiosk.app.staff_pin import StaffPin
from kiosk.config.paths import get_data_directory
from kiosk.config.settings import Settings
from kiosk.devices.scale.simulated import SIMULATED_CALIBRATION
from kiosk.domain.examples import Approval
from kiosk.storage.calibration_log import CalibrationLog
from tests.support.shop import BANANAS, make_example


def perform_writes(data_directory):
    with open_shop(data_directory, Settings()) as shop:
        yield "identity"
        sale = shop.sales.record_sale(BANANAS)
        yield "sale"
        shop.sales.void_sale(sale.id)
        yield "void"
        seed_sample_catalogue(data_directory, Settings())
        yield "catalogue"
        shop.prices.set_price(BANANAS.plu, 123)
        yield "price"
        shop.sync.send_sales()
        yield "upload"
        example = make_example()
        shop.examples.add_examples([(example, b"jpeg")])
        yield "example"
        shop.examples.set_approval([example.id], Approval.WITHDRAWN)
        yield "withdrawal"
    entry = CalibrationLog(data_directory).append_entry(SIMULATED_CALIBRATION)
    yield "calibration"
    CalibrationLog(data_directory).save_zero(entry, 4.0)
    yield "zero"
    StaffPin(data_directory).set_pin("2580")
    yield "pin"
    backup_path = create_backup(data_directory, data_directory.parent / "backups")
    yield "backup"
    list(restore_backup(data_directory.parent / "restore-target", backup_path))
    yield "restore"


if __name__ == "__main__":
    for write_name in perform_writes(get_data_directory()):
        os.write(1, f"saved {write_name}\n".encode())
