"""A scripted customer, who buys a given product by tapping only what the screen shows."""

from kiosk.demo.items import DemoItem
from kiosk.demo.simulator import Simulator
from kiosk.demo.ui_driver import DEFAULT_TIMEOUT_S, UiDriver
from kiosk.domain.catalogue import Product
from kiosk.domain.checkout.events import ConfirmCount, ConfirmQuote
from kiosk.domain.checkout.state import (
    CheckoutState,
    Halted,
    Idle,
    Page,
    Priced,
    Rejected,
    Selecting,
    Sold,
)
from kiosk.domain.menu import build_menu
from kiosk.i18n import customer, tiles
from kiosk.i18n.message import Message
from kiosk.ui.customer.choices import format_section_name
from kiosk.ui.window import KioskWindow
from kiosk.util.errors import KioskError

MAX_TAPS_PER_SALE = 120
_MENU_BUTTONS = (customer.OTHER_PRODUCT, customer.CHANGE_PRODUCT, customer.ALL_ONE_KIND, tiles.MENU)


class ScriptedCustomer(UiDriver):
    """Looks through every page of candidates, and then at the product's category in the menu."""

    def __init__(
        self, window: KioskWindow, simulator: Simulator, timeout_s: float = DEFAULT_TIMEOUT_S
    ) -> None:
        super().__init__(window, timeout_s)
        self._window, self._simulator = window, simulator

    @property
    def state(self) -> CheckoutState:
        """The state that is on the screen."""
        return self._window.snapshot.state

    def wait_for_phase(self, *phase_types: type) -> None:
        self.wait_until(
            lambda: self._window.is_painted() and isinstance(self.state.phase, phase_types),
            " or ".join(phase_type.__name__ for phase_type in phase_types),
        )

    def place_item(self, item: DemoItem) -> None:
        self._simulator.place_item(item)
        self.wait_for_phase(Priced, Selecting, Rejected, Halted)

    def remove_item(self) -> None:
        self._simulator.remove_item()
        self.wait_for_phase(Idle)

    def buy_load(self, product: Product, count: int) -> tuple[str, ...]:
        """Buy the load as `count` of `product`, and return the name of each target tapped.

        Raises KioskError if the screen offers no way to, or if it records anything else.
        """
        taps: list[str] = []
        first_page_texts = None
        while not isinstance(self.state.phase, Sold):
            if len(taps) == MAX_TAPS_PER_SALE:
                raise KioskError(f"{product.name} was not sold after these taps: {taps}")
            texts, more_label = self.get_texts(), self._get_label(tiles.MORE)
            if name := self._find_product_target(product, count):
                taps.append(name)
            elif self.find_target(more_label) and texts != first_page_texts:
                first_page_texts = first_page_texts or texts
                taps.append(more_label)
            else:
                taps.append(self._find_menu_target(product))
            self.tap_buttons(taps[-1])
        self.wait_until(lambda: not self.state.is_saving, "the sale to be saved")
        phase = self.state.phase
        line = phase.line if isinstance(phase, Sold) and phase.sale else None
        if not line or (line.plu, line.count) != (product.plu, count):
            raise KioskError(f"expected a sale of {count} × {product.name}, but got {line}")
        return tuple(taps)

    def _find_product_target(self, product: Product, count: int) -> str | None:
        """Return the next target to tap if the screen shows `product`, and otherwise None."""
        state, name = self.state, self._window.snapshot.translator.get_name(product)
        quote = state.phase if isinstance(state.phase, Priced) and state.page is Page.SALE else None
        if quote and quote.product.plu != product.plu:
            return None
        if not quote and not self.find_target(name):
            return None
        if product.unit.is_by_piece and (difference := count - state.get_count(product)):
            return "plus" if difference > 0 else "minus"
        if not quote:
            return name
        return self.get_button_name(ConfirmCount if quote.count_conflict else ConfirmQuote)

    def _find_menu_target(self, product: Product) -> str:
        names = list(map(self._get_label, _MENU_BUTTONS))
        if self.state.page is Page.MENU:
            (section,) = build_menu([product])
            names = [format_section_name(self._window.snapshot.translator, section), "next"]
        if not (name := next(filter(self.find_target, names), None)):
            raise KioskError(f"no way to buy {product.name} from a screen of {self.get_texts()}")
        return name

    def _get_label(self, message: Message) -> str:
        return self._window.snapshot.translator.translate(message)
