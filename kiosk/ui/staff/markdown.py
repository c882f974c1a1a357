"""Screens for a closing-time markdown: select the products, then the percentage."""

from collections.abc import Sequence
from functools import partial

from kiosk.domain import markdown
from kiosk.domain.catalogue import Product
from kiosk.i18n import markdown as messages
from kiosk.ui import theme
from kiosk.ui.staff.navigator import StaffNavigator
from kiosk.ui.staff.products import show_product_search
from kiosk.ui.toolkit.elements import CENTER, Action, Elements, Text
from kiosk.ui.toolkit.geometry import Rect
from kiosk.ui.toolkit.widgets import DANGER, PLAIN, build_button, build_heading, split_heading
from kiosk.ui.view_model import ViewModel

_PERCENTAGES = (10, 20, 25, 30, 50, 75)
_CATEGORIES_PER_PAGE = 5


def show_markdown(navigator: StaffNavigator) -> None:
    navigator.push_screen(_MarkdownFlow(navigator).build_group_screen)


class _MarkdownFlow:
    def __init__(self, navigator: StaffNavigator) -> None:
        self._navigator = navigator
        self._page_index = 0

    def build_group_screen(self, view: ViewModel, screen: Rect) -> Elements:
        translate, catalogue = view.translator.translate, view.state.catalogue
        heading_row, body = split_heading(screen)
        yield from build_heading(
            heading_row, translate(messages.TITLE), self._navigator.back_action
        )

        def describe_group(name: str, products: list[Product]) -> tuple[str, Action | None]:
            action = Action(self._show_percentages, name, tuple(products)) if products else None
            return translate(messages.GROUP, name=name, count=len(products)), action

        buttons = [
            describe_group(
                translate(messages.ALL_PRODUCE), markdown.list_fresh_products(catalogue)
            ),
            (
                translate(messages.ONE_PRODUCT),
                Action(show_product_search, self._navigator, self._select_product),
            ),
        ]
        if perishable_products := markdown.list_perishable_products(catalogue):
            buttons.append(describe_group(translate(messages.PERISHABLE), perishable_products))
        categories = list(markdown.group_by_category(catalogue).items())
        start_index = self._page_index * _CATEGORIES_PER_PAGE
        end_index = start_index + _CATEGORIES_PER_PAGE
        buttons += [describe_group(*group) for group in categories[start_index:end_index]]
        if len(categories) > _CATEGORIES_PER_PAGE:
            next_index = self._page_index + 1 if end_index < len(categories) else 0
            buttons.append((translate(messages.MORE), Action(self._show_page, next_index)))

        end_rect, body = body.split_bottom(64)
        row_count = max((len(buttons) + 1) // 2, 3) if screen.is_vertical else 3
        column_count = 2 if screen.is_vertical or len(buttons) <= 6 else 3
        cells = body.split_grid(column_count, row_count)
        for rect, (label, action) in zip(cells, buttons, strict=False):
            yield from build_button(rect, label, action, PLAIN, font_size=20)
        marked_down_products = tuple(markdown.list_marked_down_products(catalogue))
        label = translate(
            messages.GROUP, name=translate(messages.END), count=len(marked_down_products)
        )
        action = Action(self._save, marked_down_products, None) if marked_down_products else None
        yield from build_button(end_rect, label, action, DANGER, font_size=20)

    def _show_page(self, page_index: int) -> None:
        self._page_index = page_index

    def _select_product(self, navigator: StaffNavigator, product: Product) -> None:
        self._show_percentages(navigator.translator.get_name(product), (product,))

    def _show_percentages(self, title: str, products: Sequence[Product]) -> None:
        def build_screen(view: ViewModel, screen: Rect) -> Elements:
            translate = view.translator.translate
            heading_row, body = split_heading(screen)
            yield from build_heading(heading_row, title, self._navigator.back_action)
            hint_rect, body = body.split_top(56)
            yield Text(hint_rect, translate(messages.DURATION), 19, theme.MUTED, h_align=CENTER)
            cells = body.split_grid(2, 3) if screen.is_vertical else body.split_grid(3, 2)
            for rect, percent in zip(cells, _PERCENTAGES, strict=True):
                label = translate(messages.PERCENT_OFF, percent=percent)
                action = Action(self._save, products, percent)
                yield from build_button(rect, label, action, font_size=30)

        self._navigator.push_screen(build_screen)

    def _save(self, products: Sequence[Product], percent: int | None) -> None:
        navigator = self._navigator

        def on_saved(_: None) -> None:
            navigator.pop_to_root()
            message = messages.STARTED if percent else messages.ENDED
            navigator.show_message(
                navigator.translator.translate(message, count=len(products), percent=percent)
            )

        plu_codes = [product.plu for product in products]
        navigator.run_modal_job(
            partial(navigator.service.set_markdown, plu_codes, percent), on_saved
        )
