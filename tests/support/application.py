"""Runs the real application on simulated devices, and drives sales through it without a UI."""

import threading
import time
from contextlib import contextmanager

from kiosk.app.bootstrap import open_application, seed_sample_catalogue
from kiosk.config.settings import load_settings
from kiosk.devices.camera.simulated import SimulatedCamera
from kiosk.devices.scale.simulated import SIMULATED_CALIBRATION, SimulatedLoadCell
from kiosk.domain.checkout import events
from kiosk.domain.checkout.state import Idle, Page, Priced, Rejected, Selecting
from kiosk.storage.calibration_log import CalibrationLog
from tests.support.shop import write_settings

BANANA_PLU, LEMON_PLU = "4011", "4053"
TIMEOUT_S = 120


class FastLoadCell(SimulatedLoadCell):
    """Delivers a burst of samples after each load change, so that the weight settles at once.

    Its timestamps start far in the past, so a burst never overtakes the monotonic clock.
    """

    BURST_SAMPLE_COUNT = 8

    def __init__(self):
        super().__init__()
        self._burst_semaphore = threading.Semaphore(0)
        self._next_sample_at = time.monotonic() - 10**6

    def open(self):
        self._burst_semaphore.release(self.BURST_SAMPLE_COUNT)

    def set_load(self, grams):
        self.set_static_load(grams)
        self._burst_semaphore.release(self.BURST_SAMPLE_COUNT)

    def read_sample(self, timeout_s):
        self._burst_semaphore.acquire(timeout=0.01)
        return self._generate_sample() if self.is_connected else None


def prepare_data_directory(data_directory, **sections):
    """Write the settings `sections`, the sample catalogue and the simulated scale's calibration."""
    screen = {"look_s": 120, "abandon_s": 3600, "handover_s": 3600}
    settings = write_settings(data_directory, screen=screen, **sections)
    seed_sample_catalogue(data_directory, settings)
    CalibrationLog(data_directory).ensure_scale_calibration(SIMULATED_CALIBRATION)


@contextmanager
def run_application(data_directory, image=None, **options):
    """Yield an `ApplicationDriver` once the kiosk is idle. `options` go to `open_application`."""
    settings = load_settings(data_directory)
    load_cell, camera = FastLoadCell(), SimulatedCamera(image, rate_hz=50)
    with open_application(data_directory, settings, load_cell, camera, **options) as application:
        assert not list(data_directory.glob("damaged-*")), "kiosk.db needed recovery at start-up"
        yield ApplicationDriver(application, load_cell, camera)


class ApplicationDriver:
    def __init__(self, application, load_cell, camera):
        self.application, self.load_cell, self.camera = application, load_cell, camera
        self.on_phase = lambda: None
        """Called each time `wait_for_phase` returns."""
        self._change_event = threading.Event()
        application.checkout.add_listener(self._change_event.set)
        assert application.recognition.load_finished.wait(TIMEOUT_S)
        assert application.recognition.error_message is None
        self.wait_for_state(lambda state: state.catalogue.by_plu)
        self.wait_for_phase(Idle)

    def send_event(self, event):
        """Post `event`, and block until the controller has applied it."""
        self.application.controller.post_event(event)
        self.application.controller.wait_until_drained(TIMEOUT_S)

    def wait_for_state(self, predicate):
        deadline = time.monotonic() + TIMEOUT_S
        while not predicate(state := self.application.controller.state):
            assert time.monotonic() < deadline, (
                f"timed out in phase={state.phase}, {self.application.health.get_status_strings()}"
            )
            self._change_event.wait(0.05)
            self._change_event.clear()
        return state

    def wait_for_phase(self, *phase_types):
        phase = self.wait_for_state(lambda state: isinstance(state.phase, phase_types)).phase
        self.on_phase()
        return phase

    def quote_item(self, grams, plu=BANANA_PLU):
        """Load `grams`, select `plu` unless it is recognised, and return the `Priced` phase."""
        self.load_cell.set_load(grams)
        phase = self.wait_for_phase(Priced, Selecting, Rejected)
        if self.application.controller.state.page is Page.HELD:  # A restart left an order open.
            self.send_event(events.OpenPage(Page.SALE))
        if not (isinstance(phase, Priced) and phase.product.plu == plu):
            self.send_event(events.SelectProduct(plu))
        if (quote := self.wait_for_phase(Priced)).count_conflict:
            self.send_event(events.ConfirmCount(quote.quote_id))
            return self.wait_for_phase(Priced)
        return quote

    def sell_item(self, grams, plu=BANANA_PLU):
        """Confirm a quote, and return the sale as soon as the state reports it as saved."""
        self.send_event(events.ConfirmQuote(self.quote_item(grams, plu).quote_id))
        return self.wait_for_state(lambda state: not state.is_saving).phase.sale

    def remove_item(self):
        self.load_cell.set_load(0)
        self.wait_for_phase(Idle)
