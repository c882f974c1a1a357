"""A running application with its real window. Only the load cell and camera are simulated."""

from contextlib import ExitStack
from dataclasses import replace

import pytest

from kiosk.app.bootstrap import DEFAULT_TIMING, open_application, open_shop
from kiosk.app.staff_pin import StaffPin
from kiosk.config.settings import Settings
from kiosk.demo.items import list_sample_items
from kiosk.demo.simulator import Simulator
from kiosk.demo.ui_driver import UiDriver
from kiosk.devices.camera.simulated import SimulatedCamera
from kiosk.devices.scale.simulated import SimulatedLoadCell
from kiosk.domain.checkout.events import Timer, TimerExpired
from kiosk.domain.checkout.state import Idle, Priced, Rejected, Selecting, Sold
from kiosk.storage.calibration_log import CalibrationLog
from kiosk.ui.window import STATUS_INTERVAL_S, KioskWindow
from tests.support.checkout import PRODUCTS

SAMPLE_ITEMS = {item.name: item for item in list_sample_items()}
STAFF_PIN = "2580"

_BAG_SETTINGS = {"name": "Paper bag", "name_zh": "纸袋", "tare_g": 8}
_SEARCH_BUTTONS = ("Not this?", "Something else", "Find by name or number", "It's all one kind")


class KioskHarness(UiDriver):
    """`sections` are settings. A fixed `camera_image` disables `simulator`."""

    def __init__(
        self,
        data_directory,
        products=PRODUCTS,
        load_cell=None,
        camera_image=None,
        calibrate=True,
        timing=DEFAULT_TIMING,
        status_interval_s=STATUS_INTERVAL_S,
        **sections,
    ):
        # Long timeouts, so that a loaded test machine does not change the flow.
        screen = {"look_s": 60, "handover_s": 3600, "containers": [_BAG_SETTINGS]}
        screen |= sections.pop("screen", {})
        self.settings = Settings.model_validate({"screen": screen, **sections})
        self.data_directory = data_directory
        self.shutdown_requests = []
        self.load_cell = load_cell or SimulatedLoadCell(rate_hz=80)
        self.camera = SimulatedCamera(camera_image)
        if calibrate:
            CalibrationLog(data_directory).ensure_scale_calibration(self.load_cell.calibration)
        with open_shop(data_directory, self.settings) as shop:
            for product in products:
                shop.prices.save_product(replace(product, on_offer=False))
            shop.prices.refresh_prices(timeout_s=30)

        with ExitStack() as exit_stack:
            self.application = exit_stack.enter_context(
                open_application(
                    data_directory,
                    self.settings,
                    self.load_cell,
                    self.camera,
                    shut_down=lambda: self.shutdown_requests.append(True),
                    timing=timing,
                )
            )
            self.shop = self.application.shop
            if camera_image is None:
                self.simulator = Simulator(self.application.controller, self.load_cell, self.camera)
            window = KioskWindow(
                self.application.checkout, self.application.staff, status_interval_s
            )
            super().__init__(exit_stack.enter_context(window))
            exit_stack.callback(window.hide)
            window.resize(800, 480)
            window.show()
            self.wait_until(self.application.recognition.load_finished.is_set, "the model")
            self._exit_stack = exit_stack.pop_all()

    def close(self):
        self._exit_stack.close()

    @property
    def state(self):
        """The controller's state, which may be newer than `displayed_state`."""
        return self.application.controller.state

    @property
    def displayed_state(self):
        return self.canvas.snapshot.state

    def wait_for_phase(self, *phase_types):
        """Wait until a phase of one of `phase_types` is painted, and return it."""

        def get_painted_phase():
            phase = self.displayed_state.phase
            return phase if self.canvas.is_painted() and isinstance(phase, phase_types) else None

        return self.wait_until(get_painted_phase, str(phase_types))

    def place_item(self, name, grams):
        self.simulator.place_item(replace(SAMPLE_ITEMS[name], grams=grams))

    def weigh_item(self, name, grams):
        """Place a sample item, and return the phase that follows its recognition."""
        previous_id = self.state.weighing_id
        self.place_item(name, grams)
        self.wait_until(lambda: self.displayed_state.weighing_id > previous_id, "a new weighing")
        return self.wait_for_phase(Priced, Selecting, Rejected)

    def remove_item(self):
        self.simulator.remove_item()
        self.wait_for_phase(Idle)

    def select_by_search(self, keys, product_name):
        """Navigate to the search from any phase, type `keys`, and tap `product_name`."""

        def find_search_button():
            return next(filter(self.find_target, _SEARCH_BUTTONS), None)

        while not self.find_target("q"):
            self.tap_buttons(self.wait_until(find_search_button, "a button that opens the search"))
        self.tap_buttons(*keys, product_name)

    def stub_recognition(self, recognition):
        """Make the recogniser return `recognition`, for cases that no sample image produces."""
        self.application.recognition.recognizer.recognize_image = lambda *_: recognition

    def confirm_sale(self, button_name="Add to basket"):
        """Tap `button_name`, unless a tile has already made the sale, and wait for the record."""
        if not isinstance(self.wait_for_phase(Priced, Sold), Sold):
            self.tap_buttons(button_name)
        self.wait_for_texts("Added")

    def list_sale_totals(self):
        return [sale.line.total for sale in self.shop.sales.list_today_sales()]

    def get_product(self, plu):
        return self.shop.prices.get_catalogue().by_plu[plu]

    def expire_inactivity_timer(self, timer=Timer.INACTIVITY):
        controller = self.application.controller
        controller.wait_until_drained()
        controller.post_event(TimerExpired(timer, self.state.activity_id))

    def set_staff_pin(self):
        StaffPin(self.data_directory).set_pin(STAFF_PIN)


@pytest.fixture
def start_kiosk(qapp, data_directory):
    """A factory of harnesses. It waits for `initial_phase`, unless that is None."""
    with ExitStack() as exit_stack:

        def start_kiosk(initial_phase=Idle, **options):
            harness = KioskHarness(data_directory, **options)
            exit_stack.callback(harness.close)
            if initial_phase:
                harness.wait_for_phase(initial_phase)
            return harness

        yield start_kiosk


@pytest.fixture
def harness(start_kiosk):
    return start_kiosk()
