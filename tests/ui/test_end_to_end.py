"""Sales from recorded ADC counts and a real image, through the window and protocol, to MariaDB."""

from decimal import Decimal

from kiosk.app.bootstrap import DEFAULT_TIMING, Timing, seed_sample_catalogue
from kiosk.config.settings import Settings
from kiosk.demo.backoffice import run_local_backoffice
from kiosk.devices.scale.recording import read_recording
from kiosk.domain.checkout.state import Priced, Selecting
from kiosk.vision.images import read_image
from tests.support.devices import RecordedLoadCell

UPDATE_PRICE_SQL = "UPDATE products SET unit_price = 3.20 WHERE plu = '4011'"


def test_recorded_weighing_is_stored_in_mariadb(
    start_kiosk, data_directory, dataset_directory, mariadb, tmp_path
):
    # The recording adds 1,378 g at 3 s; it is truncated before the load is removed.
    recording = read_recording(dataset_directory.parent / "traces/clean.csv")
    samples = [sample for sample in recording if sample.seconds < 7]
    image = read_image(min((dataset_directory / "test/platter/banana").iterdir()))
    database = {"url": mariadb.url}
    (office_directory := tmp_path / "office").mkdir()
    settings = Settings.model_validate({"database": database})
    seed_sample_catalogue(office_directory, settings)
    mariadb.run_script(UPDATE_PRICE_SQL)

    with run_local_backoffice(
        office_directory, settings, kiosk_directory=data_directory, serve_web=False
    ):
        harness = start_kiosk(
            initial_phase=None,
            products=(),
            load_cell=RecordedLoadCell(samples),
            camera_image=image,
            database=database,
        )
        assert isinstance(harness.wait_for_phase(Priced, Selecting), Priced)
        harness.wait_for_texts("Banana", "1.378", "3.20", "4.41")
        assert harness.state.item.recognition.boxes
        harness.confirm_sale()
        harness.wait_until(
            lambda: harness.shop.get_status().pending_sale_count == 0, "the acknowledgement"
        )
        (sale,) = harness.state.basket
        harness.close()

    columns = "id, plu, name, net_g, unit_price_minor, total_minor, currency, model, flag"
    checksum = harness.application.recognition.recognizer.checksum
    assert mariadb.execute_sql(f"SELECT {columns} FROM sales") == [
        (sale.id, "4011", "Banana", Decimal(1378), 320, 441, "USD", checksum, None)
    ]
    count_sql = "SELECT count(*) FROM sales JOIN kiosks ON kiosks.id = sent_by"
    assert mariadb.execute_sql(count_sql) == [(1,)]


def test_weighing_uses_updated_price_and_survives_frozen_database(start_kiosk, mariadb):
    harness = start_kiosk(database={"url": mariadb.url}, timing=Timing(price_wait_s=30))
    mariadb.run_script(UPDATE_PRICE_SQL)
    assert harness.weigh_item("Bananas", 500).line.total == 160
    harness.remove_item()

    harness.application.catalogue_publisher.price_wait_s = DEFAULT_TIMING.price_wait_s
    with mariadb.server.suspend_process():
        harness.weigh_item("Bananas", 1000)
        harness.confirm_sale()
        assert harness.list_sale_totals() == [320]
        assert harness.shop.get_status().pending_sale_count == 1
