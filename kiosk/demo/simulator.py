"""Keeps the simulated load cell and camera consistent with the item on the platter."""

from kiosk.app.controller import CheckoutController
from kiosk.demo.items import DemoItem
from kiosk.demo.sample_produce import render_empty_platter
from kiosk.devices.camera.simulated import SimulatedCamera
from kiosk.devices.scale.simulated import SimulatedLoadCell
from kiosk.domain.weighing.events import Fault, FaultReason, Loaded, Stable


class Simulator:
    """Places and removes items. `camera` is None when the kiosk uses a real camera."""

    def __init__(
        self,
        controller: CheckoutController,
        load_cell: SimulatedLoadCell,
        camera: SimulatedCamera | None,
    ) -> None:
        self.controller = controller
        self.load_cell = load_cell
        self.camera = camera
        self.current_item: DemoItem | None = None
        self._load_g = 0.0
        self._empty_platter_image = render_empty_platter()
        self.remove_item()

    @property
    def is_platter_clear(self) -> bool:
        """Whether the checkout state reflects the removal of the previous item."""
        match self.controller.state.platter:
            case None | Loaded() | Stable():
                return False
            case Fault(reason):
                return reason not in (FaultReason.OVERLOAD, FaultReason.CLEAR_PLATTER)
        return True

    def place_item(self, item: DemoItem) -> None:
        """Load the platter with `item`; raise `KioskError` if its image cannot be read."""
        if self.camera and item.load_image:
            self.camera.set_image(item.load_image())
        self.current_item, self._load_g = item, item.grams
        self.load_cell.set_load(self._load_g)

    def add_weight(self, grams: float) -> None:
        """Change the load by `grams`, removing the item if the result is not positive."""
        self._load_g += grams
        if self._load_g > 0:
            self.load_cell.set_load(self._load_g)
        else:
            self.remove_item()

    def remove_item(self) -> None:
        if self.camera:
            self.camera.set_image(self._empty_platter_image)
        self.current_item, self._load_g = None, 0
        self.load_cell.set_load(0)
