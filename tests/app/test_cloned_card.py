"""An SD card that is cloned, or moved to another machine, keeps its sales but not its identity."""

import json
import shutil

import pytest

from kiosk.app.bootstrap import open_shop
from kiosk.app.scale.load_cell_scale import LoadCellScale
from kiosk.config.settings import Settings
from kiosk.demo.backoffice import run_local_backoffice
from kiosk.devices.scale.simulated import SIMULATED_CALIBRATION, SimulatedLoadCell
from kiosk.domain.weighing.calibration import Region
from kiosk.domain.weighing.events import Fault, FaultReason
from kiosk.protocol.identity import IDENTITY_FILE, load_identity
from kiosk.storage.calibration_log import CalibrationLog
from kiosk.storage.shop.seed import load_sample_catalogue
from kiosk.util import machine_id
from kiosk.util.errors import KioskError
from tests.golden.support import V1_DIRECTORY
from tests.support.clone import clone_card, move_card
from tests.support.shop import BANANAS, execute_sql
from tests.support.waiting import wait_until


@pytest.fixture(autouse=True)
def serial_number_path(tmp_path, monkeypatch):
    (path := tmp_path / "serial-number").write_text("10000000a1b2c3d4")
    monkeypatch.setattr(machine_id, "MACHINE_ID_PATHS", (path,))
    return path


@pytest.fixture
def office(data_directory):
    with run_local_backoffice(data_directory, Settings(), serve_web=False) as office:
        yield office


@pytest.fixture
def original_directory(tmp_path, office):
    """A paired kiosk's data directory, with one sent and two unsent sales."""
    (directory := tmp_path / "original").mkdir()
    office.pair_kiosk(directory, "Original")
    sell_and_send(directory)
    with open_shop(directory, Settings()) as shop:
        shop.sales.record_sale(BANANAS)
        shop.sales.record_sale(BANANAS)
    return directory


def sell_and_send(directory):
    with open_shop(directory, Settings()) as shop:
        shop.sales.record_sale(BANANAS)
        shop.sync.send_sales()
        assert shop.sales.count_pending() == 0


def count_rows(office, table):
    return execute_sql(office.database, f"SELECT COUNT(*) FROM {table}")[0][0]


def test_clone_pairs_as_second_kiosk_and_doubles_no_sale(tmp_path, office, original_directory):
    clone_directory = clone_card(original_directory, tmp_path / "clone")
    office.pair_kiosk(clone_directory, "Clone")

    sell_and_send(clone_directory)
    sell_and_send(original_directory)

    assert load_identity(clone_directory).kiosk != load_identity(original_directory).kiosk
    assert count_rows(office, "sales") == 5
    assert count_rows(office, "rejected_sales") == 0


def test_moved_card_keeps_unsent_sales_until_paired(office, original_directory, serial_number_path):
    old_key = load_identity(original_directory).office.key
    serial_number_path.write_text("10000000ffffffff")

    with pytest.raises(KioskError, match=r"another machine.*kiosk pair"):
        sell_and_send(original_directory)
    assert count_rows(office, "sales") == 1
    assert old_key not in (original_directory / IDENTITY_FILE).read_text()

    office.pair_kiosk(original_directory, "Replacement")
    sell_and_send(original_directory)
    assert count_rows(office, "sales") == 5


def test_clone_has_no_prices_until_paired(tmp_path, office, original_directory):
    load_sample_catalogue(office.database)
    with open_shop(original_directory, Settings()) as shop:
        assert shop.prices.refresh_prices(timeout_s=60)
    clone_directory = clone_card(original_directory, tmp_path / "clone")

    with open_shop(clone_directory, Settings()) as shop:
        assert not shop.prices.refresh_prices(timeout_s=60)
        assert not shop.prices.get_catalogue().on_sale
        office.pair_kiosk(clone_directory, "Clone")
        assert shop.prices.refresh_prices(timeout_s=60)
        assert shop.prices.get_catalogue().on_sale


def test_clone_of_back_office_takes_prices_from_original(data_directory, tmp_path):
    with run_local_backoffice(data_directory, Settings(), serve_web=False) as office:
        load_sample_catalogue(office.database)
    clone_directory = clone_card(data_directory, tmp_path / "clone")

    with run_local_backoffice(data_directory, Settings(), serve_web=False) as office:
        office.pair_kiosk(clone_directory, "Clone")
        execute_sql(office.database, "UPDATE products SET unit_price = 3.21 WHERE plu = '4011'")
        with open_shop(clone_directory, Settings()) as shop:
            assert shop.prices.refresh_prices(timeout_s=60)
            assert shop.prices.get_catalogue().by_plu["4011"].unit_price == 321


def test_moved_lone_kiosk_keeps_every_sale(data_directory):
    sell_and_send(data_directory)
    with open_shop(data_directory, Settings()) as shop:
        shop.sales.record_sale(BANANAS)
    move_card(data_directory)

    sell_and_send(data_directory)

    with run_local_backoffice(data_directory, Settings(), serve_web=False) as office:
        assert count_rows(office, "sales") == 3


def test_card_cloned_before_binding_cannot_replace_original_key(
    tmp_path, office, original_directory
):
    identity = json.loads((original_directory / IDENTITY_FILE).read_text())
    released_identity = {key: identity[key] for key in ("format", "kiosk", "office")}
    (original_directory / IDENTITY_FILE).write_text(json.dumps(released_identity))
    clone_directory = clone_card(original_directory, tmp_path / "clone")

    office.pair_kiosk(clone_directory, "Clone")
    sell_and_send(original_directory)
    sell_and_send(clone_directory)

    assert load_identity(original_directory).kiosk == identity["kiosk"]
    assert count_rows(office, "sales") == 5


def read_first_scale_event(directory):
    scale, scale_events = LoadCellScale(directory, Settings().scale, SimulatedLoadCell()), []
    scale.start(scale_events.append, lambda: None)
    try:
        wait_until(lambda: scale_events, timeout_s=60)
    finally:
        scale.stop()
    return scale_events[0]


def test_cloned_calibration_needs_check_weighing(data_directory, tmp_path):
    CalibrationLog(data_directory).append_entry(SIMULATED_CALIBRATION)
    log = CalibrationLog(clone_directory := clone_card(data_directory, tmp_path / "clone"))

    event = read_first_scale_event(clone_directory)
    assert isinstance(event, Fault)
    assert event.reason is FaultReason.UNCHECKED
    log.append_entry(region=Region(10, 10, 90, 90))
    assert log.read_history().needs_check

    log.append_entry(log.read_history().latest_scale)
    assert not isinstance(read_first_scale_event(clone_directory), Fault)
    assert not isinstance(read_first_scale_event(data_directory), Fault)


def test_backup_of_unchecked_clone_stays_unchecked(data_directory, tmp_path):
    CalibrationLog(data_directory).append_entry(SIMULATED_CALIBRATION)
    move_card(data_directory)

    log = CalibrationLog(tmp_path)
    log.restore_entries(CalibrationLog(data_directory).read_history(), is_same_machine=True)

    assert log.read_history().needs_check


def test_released_directory_is_bound_at_first_start(tmp_path, serial_number_path):
    directory = shutil.copytree(V1_DIRECTORY / "data_directory", tmp_path / "released")
    released_id = json.loads((directory / IDENTITY_FILE).read_text())["kiosk"]

    LoadCellScale(directory, Settings().scale, SimulatedLoadCell())
    assert CalibrationLog(directory).read_history().scale
    assert load_identity(directory).kiosk == released_id

    serial_number_path.write_text("10000000ffffffff")
    assert CalibrationLog(directory).read_history().needs_check
    assert load_identity(directory).kiosk != released_id
