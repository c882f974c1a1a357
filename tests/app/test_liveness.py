"""Each worker thread must survive a failure, or else fail the watchdog's liveness check.

SystemExit is the injected failure because `except Exception` does not catch it.
"""

import threading

import pytest

from kiosk.app.shop.backend import BackendRouter
from kiosk.app.timers import TimerScheduler
from kiosk.domain.checkout import events
from kiosk.domain.checkout.state import Halted, Selecting
from tests.support.application import TIMEOUT_S, prepare_data_directory, run_application
from tests.support.recognition import get_sample_image
from tests.support.waiting import wait_until

pytestmark = pytest.mark.filterwarnings("ignore::pytest.PytestUnhandledThreadExceptionWarning")


@pytest.fixture
def driver(data_directory):
    prepare_data_directory(data_directory)
    with run_application(data_directory, get_sample_image("Bananas")) as driver:
        wait_until(driver.application.liveness.check_liveness)
        yield driver


def exit_thread(*_):
    raise SystemExit


def wait_for_scale_progress(application):
    heartbeat_at = application.scale.get_status().heartbeat_at
    wait_until(lambda: application.scale.get_status().heartbeat_at != heartbeat_at)


def kill_controller(driver, monkeypatch):
    driver.application.checkout.add_listener(exit_thread)
    driver.application.checkout.post_event(events.UserActivity())


def kill_timers(driver, monkeypatch):
    monkeypatch.setattr(TimerScheduler, "_wait_for_expiry", exit_thread)
    schedule_event = TimerScheduler.schedule_event
    monkeypatch.setattr(
        TimerScheduler, "schedule_event", lambda timers, event, _: schedule_event(timers, event, 0)
    )
    driver.send_event(events.UserActivity())


def kill_scale(driver, monkeypatch):
    monkeypatch.setattr(driver.load_cell, "read_sample", exit_thread)


def kill_camera(driver, monkeypatch):
    monkeypatch.setattr(driver.camera, "read_image", exit_thread)
    driver.application.camera.request_streaming()


def kill_prices(driver, monkeypatch):
    monkeypatch.setattr(BackendRouter, "get_price_backend", exit_thread)
    driver.application.shop.prices.request_refresh()


def kill_sync(driver, monkeypatch):
    monkeypatch.setattr(BackendRouter, "get_sales_backend", exit_thread)
    driver.application.shop.sync.request_sync()


KILL_FUNCTIONS = {
    "controller": kill_controller,
    "timers": kill_timers,
    "scale": kill_scale,
    "camera": kill_camera,
    "prices": kill_prices,
    "sync": kill_sync,
}


@pytest.mark.parametrize("worker_name", KILL_FUNCTIONS)
def test_dead_worker_fails_liveness_check(driver, monkeypatch, caplog, worker_name):
    liveness = driver.application.liveness
    KILL_FUNCTIONS[worker_name](driver, monkeypatch)

    assert wait_until(liveness.list_dead_workers) == [worker_name]
    if worker_name != "scale":
        wait_for_scale_progress(driver.application)
    assert not liveness.check_liveness()
    assert f"dead worker threads: {worker_name}" in caplog.text


def test_recognition_worker_survives_job_failure(driver, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(driver.application.recognition.recognizer, "recognize_image", exit_thread)
        driver.load_cell.set_load(500)
        driver.wait_for_phase(Selecting)
        driver.remove_item()

    driver.quote_item(500)
    assert driver.application.controller.state.item.recognition
    wait_until(driver.application.liveness.check_liveness)


def test_journal_worker_survives_job_failure(driver, monkeypatch):
    sales = driver.application.shop.sales
    sale = driver.sell_item(500)
    driver.remove_item()
    monkeypatch.setattr(sales, "void_sale", exit_thread)
    driver.send_event(events.RemoveSale(sale.id))

    next_sale = driver.sell_item(600)
    assert sales.list_today_sales() == [sale, next_sale]
    wait_until(driver.application.liveness.check_liveness)


def test_blocked_controller_fails_liveness_check(driver):
    application = driver.application
    blocked_event, release_event = threading.Event(), threading.Event()

    def block_controller():
        if threading.current_thread().name == "controller":
            blocked_event.set()
            release_event.wait(TIMEOUT_S)

    application.checkout.add_listener(block_controller)
    try:
        application.checkout.post_event(events.UserActivity())
        assert blocked_event.wait(TIMEOUT_S)
        application.checkout.post_event(events.UserActivity())
        application.liveness.check_liveness()
        wait_for_scale_progress(application)
        assert not application.liveness.check_liveness()
    finally:
        release_event.set()
    wait_until(application.liveness.check_liveness)


def test_device_faults_pass_liveness_check(driver):
    application = driver.application
    driver.load_cell.is_connected = driver.camera.is_connected = False
    application.camera.request_streaming()
    driver.wait_for_phase(Halted)
    wait_until(lambda: application.camera.get_status().fault)

    wait_until(application.liveness.check_liveness)
