"""An idle kiosk must not write to disk, because every write wears the SD card."""

from kiosk.app.bootstrap import Timing
from kiosk.app.shop.request_handler import RequestHandler
from kiosk.protocol.messages import HeartbeatRequest, PricesRequest, TeachRequest
from tests.support.application import prepare_data_directory, run_application
from tests.support.waiting import wait_until

IDLE_CYCLE_COUNT = 60
PERIODIC_REQUEST_TYPES = (HeartbeatRequest, PricesRequest, TeachRequest)


def test_idle_kiosk_writes_nothing(data_directory, monkeypatch):
    request_types, handle_request = [], RequestHandler.handle_request

    def record_request(handler, request):
        response = handle_request(handler, request)
        request_types.append(type(request))
        return response

    def wait_for_cycles(cycle_count):
        request_types.clear()
        wait_until(
            lambda: min(map(request_types.count, PERIODIC_REQUEST_TYPES)) >= cycle_count,
            timeout_s=60,
        )

    def read_file_metadata():
        # Readers modify SQLite's shared-memory index, which is never synced to disk.
        paths = (path for path in data_directory.rglob("*") if not path.name.endswith("-shm"))
        return {path.name: (path.stat().st_mtime_ns, path.stat().st_size) for path in paths}

    monkeypatch.setattr(RequestHandler, "handle_request", record_request)
    prepare_data_directory(data_directory)
    timing = Timing(price_interval_s=0.01, sync_interval_s=0.015)
    with run_application(data_directory, timing=timing) as driver:
        wait_for_cycles(3)
        initial_metadata = read_file_metadata()
        wait_for_cycles(IDLE_CYCLE_COUNT)
        assert read_file_metadata() == initial_metadata
        driver.sell_item(500)
        assert read_file_metadata() != initial_metadata
