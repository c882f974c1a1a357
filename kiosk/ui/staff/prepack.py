"""Pre-packing: staff weigh packs of one product and print their labels. No sale is recorded."""

from decimal import Decimal
from functools import partial

from kiosk.domain.catalogue import Product
from kiosk.domain.pricing import MAX_COUNT, RejectReason, price_line
from kiosk.domain.sale import Line
from kiosk.i18n import labels
from kiosk.ui import theme
from kiosk.ui.staff.navigator import StaffNavigator
from kiosk.ui.staff.products import show_product_search
from kiosk.ui.toolkit.elements import CENTER, Action, Elements, Panel, Text
from kiosk.ui.toolkit.geometry import Rect
from kiosk.ui.toolkit.widgets import (
    DARK,
    PLAIN,
    PRIMARY,
    build_button,
    build_heading,
    split_heading,
)
from kiosk.ui.view_model import ViewModel


def show_prepack_search(navigator: StaffNavigator) -> None:
    show_product_search(navigator, _show_prepack_screen)


def _show_prepack_screen(navigator: StaffNavigator, product: Product) -> None:
    navigator.push_screen(_PrepackScreen(navigator, product))


class _PrepackScreen:
    """The piece count and the container apply to every pack, until they are changed."""

    def __init__(self, navigator: StaffNavigator, product: Product) -> None:
        self._navigator, self._initial_product = navigator, product
        self._piece_count, self._printed_count = 1, 0
        self._container_index: int | None = None

    def __call__(self, view: ViewModel, screen: Rect) -> Elements:
        state, translator = view.state, view.translator
        product = state.catalogue.by_plu.get(self._initial_product.plu, self._initial_product)
        heading_row, body = split_heading(screen)
        name = translator.get_name(product)
        yield from build_heading(heading_row, name, self._navigator.back_action)
        status_rect, body = body.split_bottom(28)
        print_rect, body = body.split_bottom(72)
        options_row, card_rect = body.split_bottom(56)
        if product.unit.is_by_piece:
            yield from self._build_count_buttons(options_row)
        else:
            yield from self._build_container_buttons(view, options_row)

        pricing, index = state.config.pricing, self._container_index
        container_g = Decimal(0) if index is None else state.config.containers[index].tare_g
        result = price_line(product, state.gross_g, pricing, self._piece_count, container_g)
        if isinstance(result, Line):
            title, hint = (
                translator.format_money(result.total),
                translator.format_calculation(result),
            )
        elif result is RejectReason.NO_WEIGHT:
            title = translator.translate(labels.PLACE_PACK)
            hint = translator.format_unit_price(product.unit_price, product.unit)
        else:
            title, hint = translator.format_rejection(result, product, pricing, container_g)
        yield Panel(card_rect, theme.DARK_SURFACE)
        title_rect, hint_rect = card_rect.center_box(card_rect.w - 32, 170).split_top(100)
        title_size = 72 if isinstance(result, Line) else 32
        yield Text(title_rect, title, title_size, theme.ACCENT, bold=True, h_align=CENTER)
        yield Text(hint_rect, hint, 24, theme.WHITE, h_align=CENTER)

        action = Action(self._print_label, result) if isinstance(result, Line) else None
        label = translator.translate(labels.PRINT_LABEL)
        yield from build_button(
            print_rect, label, action, PRIMARY, icon_name="printer", font_size=24
        )
        status = translator.translate(labels.PRINTED_COUNT, count=self._printed_count)
        yield Text(status_rect, status, 17, theme.MUTED, h_align=CENTER)

    def _build_count_buttons(self, row: Rect) -> Elements:
        for rect, icon_name, offset in zip(
            row.split_grid(2), ("minus", "plus"), (-1, 1), strict=True
        ):
            is_in_range = 1 <= self._piece_count + offset <= MAX_COUNT
            action = Action(self._adjust_count, offset) if is_in_range else None
            yield from build_button(rect, "", action, icon_name=icon_name, is_repeatable=True)

    def _build_container_buttons(self, view: ViewModel, row: Rect) -> Elements:
        containers = view.state.config.containers
        for index, rect in enumerate(row.split_grid(len(containers)) if containers else ()):
            style, icon_name = (DARK, "check") if index == self._container_index else (PLAIN, "bag")
            name = view.translator.get_name(containers[index])
            action = Action(self._toggle_container, index)
            yield from build_button(rect, name, action, style, icon_name=icon_name)

    def _adjust_count(self, offset: int) -> None:
        self._piece_count += offset

    def _toggle_container(self, index: int) -> None:
        self._container_index = None if index == self._container_index else index

    def _print_label(self, line: Line) -> None:
        job = partial(self._navigator.service.print_prepack_label, line)
        self._navigator.run_modal_job(job, self._on_printed)

    def _on_printed(self, _: None) -> None:
        self._printed_count += 1
