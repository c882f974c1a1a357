"""Renders and prints labels and receipts on a worker thread, so that no sale waits for them."""

import logging
import time
from collections.abc import Callable
from concurrent.futures import Future, wait
from functools import partial

from PIL.Image import Image

from kiosk.app.configuration import build_translator
from kiosk.config.settings import Settings
from kiosk.devices.printer.base import PrinterError, PrinterTimeouts
from kiosk.devices.printer.client import print_label
from kiosk.domain.checkout.state import CheckoutState
from kiosk.domain.day_summary import DaySummary
from kiosk.domain.language import Language
from kiosk.domain.order import Order
from kiosk.domain.sale import Sale
from kiosk.i18n import orders
from kiosk.i18n.statements import format_order_status, iter_day_rows, iter_receipt_rows
from kiosk.i18n.translator import Translator
from kiosk.labels.order_codes import build_order_barcode
from kiosk.labels.receipt import render_statement
from kiosk.labels.renderer import render_label
from kiosk.util.errors import KioskError
from kiosk.util.message import Message
from kiosk.util.serial_executor import SerialExecutor

JOB_EXPIRY_S = 15.0
"""Age at which a queued label is dropped, because the next customer would receive it."""
WAIT_TIMEOUT_S = 20

Renderer = Callable[[CheckoutState, Translator], Image]

logger = logging.getLogger(__name__)


class PrintQueue:
    def __init__(self, settings: Settings, timeouts: PrinterTimeouts | None = None) -> None:
        self._settings, self._timeouts = settings, timeouts
        self._executor = SerialExecutor("labels")
        self.has_printer = settings.label.printer != "none"
        self.prints_receipts = self.has_printer and settings.label.paper == "continuous"
        self.error_message: str | None = None
        """The last printer error; cleared when a label is printed."""

    @property
    def is_alive(self) -> bool:
        return self._executor.is_alive

    def submit_job(
        self,
        render: Renderer,
        state: CheckoutState,
        language: Language,
        on_done: Callable[[bool], object] = bool,
    ) -> None:
        """Queue the image that `render` makes from the catalogue and weighing limits in `state`.

        `on_done` is called on the worker thread, with True if the printer accepted the image.
        """
        translator = build_translator(self._settings, state.config.pricing.limits, language)
        deadline = time.monotonic() + JOB_EXPIRY_S
        self._executor.submit(self._run_job, partial(render, state, translator), on_done, deadline)

    def print_now(self, render: Renderer, state: CheckoutState) -> None:
        """Block until the printer accepts the image; raise KioskError if it does not."""
        future: Future[bool] = Future()
        self.submit_job(render, state, state.language, future.set_result)
        wait([future], WAIT_TIMEOUT_S)
        if not (future.done() and future.result()):
            raise KioskError(
                self.error_message or Message("the printer is busy; try again").format()
            )

    def close(self) -> None:
        """Complete the pending jobs."""
        self._executor.close(drain=True)

    def render_label(self, sale: Sale, state: CheckoutState, translator: Translator) -> Image:
        settings = self._settings
        product_name = translator.get_line_name(sale.line, state.catalogue)
        product = state.catalogue.by_plu.get(sale.line.plu)
        if product and product.name != sale.line.name:
            product = None  # The PLU may now belong to another product.
        return render_label(
            sale, product_name, settings.shop.name, translator, settings.label, product
        )

    def render_receipt(self, order: Order, state: CheckoutState, translator: Translator) -> Image:
        settings, sold_at = self._settings, order.sales[0].sold_at
        headings = (
            settings.shop.name or translator.translate(orders.RECEIPT),
            f"{translator.format_date(sold_at.date())}, {sold_at:%H:%M}",
            format_order_status(translator, order),
        )
        rows = list(iter_receipt_rows(translator, order, state.catalogue))
        barcode = build_order_barcode(order.code)
        return render_statement(headings, rows, barcode, settings.label.width_px)

    def render_summary(
        self, summary: DaySummary, _: CheckoutState, translator: Translator
    ) -> Image:
        title = translator.translate(orders.DAY_TITLE, date=translator.format_date(summary.day))
        rows, settings = list(iter_day_rows(translator, summary)), self._settings
        return render_statement((settings.shop.name, title), rows, None, settings.label.width_px)

    def _run_job(
        self, render: Callable[[], Image], on_done: Callable[[bool], object], deadline: float
    ) -> None:
        is_printed = False
        try:
            if time.monotonic() < deadline:
                print_label(render(), self._settings.label, self._timeouts)
                is_printed, self.error_message = True, None
        except PrinterError as error:
            self.error_message = str(error)
            logger.warning("printer: %s", error)
        finally:
            on_done(is_printed)
