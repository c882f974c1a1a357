"""The headless demo: drives an order through the off-screen window and prints each step."""

from collections.abc import Sequence
from pathlib import Path

from PySide6.QtGui import QPixmap

from kiosk.demo.customer import ScriptedCustomer
from kiosk.demo.items import DemoItem
from kiosk.demo.shop import Demo
from kiosk.demo.ui_driver import DEFAULT_TIMEOUT_S
from kiosk.domain.catalogue import Product
from kiosk.domain.checkout.selection import preview_sale
from kiosk.domain.checkout.state import Idle, Priced, Selecting
from kiosk.domain.language import Language
from kiosk.domain.order_event import OrderStatus
from kiosk.i18n import customer, orders
from kiosk.storage.shop.orders import find_order
from kiosk.util.errors import KioskError

LEADING_ITEM_COUNT = 3
MAX_PRINTED_TILE_COUNT = 3


def run_script(
    demo: Demo,
    items: Sequence[DemoItem],
    screenshot_path: Path,
    timeout_s: float = DEFAULT_TIMEOUT_S,
) -> None:
    """Buy the first `LEADING_ITEM_COUNT` items, weigh the last one, pay, and save a screenshot."""
    product_count = len(demo.application.shop.prices.get_catalogue().on_sale)
    print(
        f"There is no display, so here is one order in a shop of {product_count} products, "
        "on the real screen, drawn off-screen.\n"
    )
    demo.window.show()
    runner = _ScriptRunner(demo, timeout_s)
    runner.wait_until_ready()
    screenshot: QPixmap | None = None
    for index, item in enumerate([*items[:LEADING_ITEM_COUNT], *items[LEADING_ITEM_COUNT:][-1:]]):
        if (product := runner.weigh_item(item)) and index < LEADING_ITEM_COUNT:
            screenshot = demo.window.grab()
            runner.buy_load(product)
        runner.customer.remove_item()
    if runner.customer.state.basket:
        runner.pay_order()
    if not (screenshot or demo.window.grab()).save(str(screenshot_path), "PNG"):
        raise KioskError(f"cannot save {screenshot_path}; pass a writable path in --screenshot")
    print(
        f"\nThe screen is saved in {screenshot_path}. On a desktop, `kiosk demo` opens it to touch."
    )


class _ScriptRunner:
    def __init__(self, demo: Demo, timeout_s: float) -> None:
        self._demo = demo
        self._translator = demo.application.checkout.get_translator(Language.ENGLISH)
        self.customer = ScriptedCustomer(demo.kiosk_window, demo.simulator, timeout_s)

    def wait_until_ready(self) -> None:
        recognition_worker = self._demo.application.recognition
        self.customer.wait_until(recognition_worker.load_finished.is_set, "the model to load")
        if error_message := recognition_worker.error_message:
            print(f"The kiosk can only sell by search: {error_message}\n")
        self.customer.wait_for_phase(Idle)

    def weigh_item(self, item: DemoItem) -> Product | None:
        """Place `item`, and return the first product that the screen prices it as, if any."""
        print(f"On the scale: {item.name}, {item.grams:g} g")
        try:
            self.customer.place_item(item)
        except KioskError as error:
            print(f"  {error}")
            return None
        self._demo.control_panel.refresh_elements()
        state = self.customer.state
        if isinstance(state.phase, Priced):
            print(f"  priced with no tap: {state.phase.line.name}")
            return state.phase.product
        if not isinstance(state.phase, Selecting):
            print("  not for sale at this weight")
            return None
        previews = (preview_sale(state, product) for product in state.candidate_products)
        quotes = list(filter(None, previews))[:MAX_PRINTED_TILE_COUNT]
        options = [
            f"{quote.line.name} {self._translator.format_money(quote.line.total)}"
            for quote in quotes
        ]
        print(f"  the screen asks instead of guessing: {', '.join([*options, 'the picture menu'])}")
        return quotes[0].product if quotes else None

    def buy_load(self, product: Product) -> None:
        """Buy the load as `product`, and wait until the back office has stored the sale."""
        count = self.customer.state.get_count(product) if product.unit.is_by_piece else 1
        tap_count = len(self.customer.buy_load(product, count))
        sale = self.customer.state.basket[-1]
        self.customer.wait_until(
            lambda: any(row.id == sale.id for row in self._demo.backoffice.get_latest_sales(1)),
            "the back office to store the sale",
        )
        line, translator = sale.line, self._translator
        print(
            f"  {tap_count} tap{'s' if tap_count > 1 else ''}: {line.name}, "
            f"{translator.format_calculation(line)} = {translator.format_money(line.total)}, "
            f"stored by the back office as sale {sale.sequence}"
        )

    def pay_order(self) -> None:
        translate, state = self._translator.translate, self.customer.state
        total, code = self._translator.format_money(state.basket_total), state.order_code or ""
        self.customer.tap_buttons(translate(customer.FINISH))
        self.customer.locate_button(translate(orders.DECLARE_PAID))
        print(f"Finish: the screen shows a QR code that pays {total}")
        self.customer.tap_buttons(translate(orders.DECLARE_PAID))

        def is_declared() -> bool:
            with self._demo.backoffice.database.connect() as connection:
                order = find_order(connection, code)
            return order is not None and order.status is OrderStatus.DECLARED

        self.customer.wait_until(is_declared, "the back office to store the payment")
        print(f"  order {code} is declared paid in the back office, until staff confirm the money")
