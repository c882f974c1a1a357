"""The staff panel's operations on this kiosk's orders."""

from datetime import date
from functools import partial

from kiosk.app.controller import CheckoutController
from kiosk.app.print_queue import PrintQueue
from kiosk.app.shop.sales_service import SalesService
from kiosk.domain.checkout.events import OrderUpdated, SaleVoided
from kiosk.domain.day_summary import DaySummary
from kiosk.domain.order import Order
from kiosk.domain.order_event import OrderStatus
from kiosk.domain.payment import PaymentMethod
from kiosk.domain.sale import Sale
from kiosk.i18n import orders
from kiosk.util.errors import KioskError


class StaffOrders:
    """Methods may block and raise KioskError, so the UI calls them on a worker thread."""

    def __init__(
        self, sales: SalesService, controller: CheckoutController, print_queue: PrintQueue
    ) -> None:
        self._sales, self._controller, self._print_queue = sales, controller, print_queue

    @property
    def can_print(self) -> bool:
        return self._print_queue.prints_receipts

    def list_orders(self) -> list[Order]:
        """Return the orders that await confirmation, then today's others, each newest first."""
        current_orders = [order for order in self._sales.list_current_orders() if _is_shown(order)]
        return sorted(current_orders, key=lambda order: order.status is not OrderStatus.DECLARED)

    def find_orders(self, code_text: str) -> list[Order]:
        """Return the orders of any day whose code starts with `code_text`; there must be one."""
        if matches := self._sales.find_orders(code_text):
            return matches
        raise KioskError(orders.ORDER_NOT_FOUND.format(code=code_text.upper()))

    def find_order_of(self, sale: Sale) -> Order | None:
        return self.find_orders(sale.order_code)[0] if sale.order_code else None

    def confirm_payment(self, order: Order, method: PaymentMethod) -> Order:
        return self._publish_order(
            self._sales.record_order_event(order.code, OrderStatus.PAID, method)
        )

    def reject_payment(self, order: Order) -> Order:
        status = OrderStatus.REJECTED
        return self._publish_order(self._sales.record_order_event(order.code, status, order.method))

    def void_sale(self, sale_id: str) -> Order | None:
        """Void or refund a sale, and return its order, if it has one."""
        void = self._sales.void_sale(sale_id)
        self._controller.post_event(SaleVoided(sale_id))
        order = self.find_order_of(void)
        return order and self._publish_order(order)

    def print_receipt(self, order: Order) -> None:
        render = partial(self._print_queue.render_receipt, order)
        self._print_queue.print_now(render, self._controller.state)

    def summarize_day(self, day: date | None = None) -> DaySummary:
        """Return the totals of `day`, or by default of today."""
        return self._sales.summarize_day(day)

    def print_summary(self, summary: DaySummary) -> None:
        render = partial(self._print_queue.render_summary, summary)
        self._print_queue.print_now(render, self._controller.state)

    def _publish_order(self, order: Order) -> Order:
        self._controller.post_event(OrderUpdated(order))
        return order


def _is_shown(order: Order) -> bool:
    """Hide an order whose only lines were removed before payment, as after an undo."""
    return order.is_takings or bool(order.remaining_sales)
