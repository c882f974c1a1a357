"""Screens for editing a product, and the wizard that adds one."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from kiosk.app.staff_service import PluError
from kiosk.domain.catalogue import NOT_PRODUCE, Product, Unit
from kiosk.domain.lexicon import get_kind_name
from kiosk.i18n import customer, staff
from kiosk.i18n.message import Message
from kiosk.ui import theme
from kiosk.ui.customer.selection import build_search_screen
from kiosk.ui.customer.tiles import build_product_tile
from kiosk.ui.staff.input import NumberInputScreen, TextInputScreen
from kiosk.ui.staff.navigator import Navigator, StaffNavigator
from kiosk.ui.staff.teaching import TeachScreen, show_teach_screen
from kiosk.ui.toolkit.elements import CENTER, Action, Elements, Text
from kiosk.ui.toolkit.geometry import Rect
from kiosk.ui.toolkit.widgets import (
    DANGER,
    build_button,
    build_card,
    build_chip,
    build_heading,
    split_heading,
)
from kiosk.ui.view_model import ViewModel
from kiosk.vision.images import RgbImage

_MAX_PRICE_DIGITS = 7
_MAX_PLU_DIGITS = 6
_MAX_NAME_LENGTH = 60


def show_product_search(
    navigator: StaffNavigator, on_select: Callable[[StaffNavigator, Product], None] | None = None
) -> None:
    """A tap on a product calls `on_select`, which by default shows it for editing."""

    def build_screen(view: ViewModel, screen: Rect) -> Elements:
        def build_tiles(entries: Sequence[tuple[Product, Rect]]) -> Elements:
            for product, rect in entries:
                action = Action(on_select or _show_product, navigator, product)
                yield from build_product_tile(view, rect, product, action)

        return build_search_screen(view, screen, build_tiles, navigator.back_action)

    navigator.push_screen(build_screen)


def show_new_product_wizard(navigator: StaffNavigator) -> None:
    _NewProductWizard(navigator).show_name_input()


def _show_product(navigator: StaffNavigator, product: Product) -> None:
    navigator.push_screen(ProductScreen(navigator, product))


_OFFERED_UNITS = (
    *(Unit.KG, Unit.HUNDRED_G, Unit.LB, Unit.OZ, Unit.JIN),
    *(Unit.EACH, Unit.BUNCH, Unit.HEAD, Unit.PUNNET, Unit.BOX),
)


class ProductScreen:
    def __init__(self, navigator: StaffNavigator, product: Product) -> None:
        self._navigator, self._initial_product = navigator, product

    def __call__(self, view: ViewModel, screen: Rect) -> Elements:
        translate = view.translator.translate
        product = view.state.catalogue.by_plu.get(self._initial_product.plu, self._initial_product)
        heading_row, body = split_heading(screen)
        title = translate(customer.PLU, plu=product.plu)
        yield from build_heading(heading_row, title, self._navigator.back_action)
        card_rect, menu_rect = body.split_top(380) if screen.is_vertical else body.split_left(400)
        yield from _build_product_card(view, card_rect, product)

        sold_out_message = staff.MARK_SOLD_OUT if product.active else staff.BACK_ON_SALE
        menu_items = (
            (staff.CHANGE_PRICE, "tag", self._change_price),
            (sold_out_message, "basket", self._toggle_sold_out),
            (staff.TEACH, "camera", self._show_teach_screen),
            (staff.UNDO_TEACHING, "bin", self._confirm_undo_teaching),
        )
        slots = menu_rect.split_grid(1, len(menu_items))
        for rect, (message, icon_name, handler) in zip(slots, menu_items, strict=True):
            yield from build_button(
                rect,
                translate(message),
                Action(handler, product),
                icon_name=icon_name,
                font_size=20,
            )

    def _change_price(self, product: Product) -> None:
        navigator, translator = self._navigator, self._navigator.translator
        old_price = product.regular_price or product.unit_price

        def save_price(unit_price: int, is_confirmed: bool = False) -> None:
            job = partial(navigator.service.set_price, product.plu, unit_price, is_confirmed)
            navigator.run_modal_job(job, partial(on_result, unit_price))

        def on_result(unit_price: int, is_saved: bool) -> None:
            if is_saved:
                navigator.pop_screen()
                return
            title, hint = translator.translate_prompt(
                staff.PRICE_JUMP_QUESTION,
                old_price=translator.format_money(old_price),
                new_price=translator.format_money(unit_price),
            )
            navigator.show_confirmation(title, hint, partial(save_price, unit_price, True))

        show_price_input(navigator, product, staff.SAVE, save_price)

    def _toggle_sold_out(self, product: Product) -> None:
        service = self._navigator.service
        self._navigator.run_modal_job(partial(service.set_sold_out, product.plu, product.active))

    def _show_teach_screen(self, product: Product) -> None:
        show_teach_screen(self._navigator, product)

    def _confirm_undo_teaching(self, product: Product) -> None:
        navigator, translator = self._navigator, self._navigator.translator

        def on_withdrawn(image_count: int) -> None:
            navigator.show_message(translator.translate(staff.WITHDRAWN_COUNT, count=image_count))

        job = partial(navigator.service.undo_teaching, product)
        navigator.show_confirmation(
            translator.translate(staff.UNDO_QUESTION),
            translator.get_name(product),
            partial(navigator.run_modal_job, job, on_withdrawn),
        )


def _build_product_card(view: ViewModel, rect: Rect, product: Product) -> Elements:
    translator = view.translator
    yield build_card(rect)
    chip_row, remainder = rect.inset_by(16).split_top(26)
    price_rect, remainder = remainder.split_bottom(50)
    name_rect, image_rect = remainder.split_bottom(80)
    yield from view.build_product_image(image_rect.inset_by(0, 12), product)
    yield Text(name_rect, translator.get_name(product), 28, bold=True, h_align=CENTER)
    unit_price = translator.format_unit_price(product.unit_price, product.unit)
    yield Text(price_rect, unit_price, 32, theme.GREEN, bold=True, h_align=CENTER)
    for is_visible, message in (
        (not product.active, staff.SOLD_OUT),
        (product.on_offer, customer.OFFER),
    ):
        if is_visible:
            chip, chip_row = build_chip(chip_row, translator.translate(message), DANGER, "tag")
            yield from chip


def show_price_input(
    navigator: Navigator[Any],
    product: Product,
    submit_message: Message,
    on_submit: Callable[[int], None],
) -> None:
    """Prompt for a unit price in minor units, so that there is no decimal point to misplace."""
    translator = navigator.translator
    title_message = staff.REGULAR_PRICE if product.on_offer else staff.PRICE
    unit_label = translator.translate(customer.PER_UNIT[product.unit])
    caption = translator.get_name(product)
    if old_price := product.regular_price or product.unit_price:
        price_text = translator.format_money(old_price)
        caption = translator.translate(staff.CURRENT_PRICE, name=caption, price=price_text)
    input_screen = NumberInputScreen(
        navigator,
        title=translator.translate(title_message, per=unit_label),
        caption=caption,
        submit_label=translator.translate(submit_message),
        on_submit=lambda digits: on_submit(int(digits)),
        max_length=_MAX_PRICE_DIGITS,
        format_input=lambda digits: translator.format_money(int(digits or 0)),
        is_valid=lambda digits: int(digits or 0) > 0,
    )
    navigator.push_screen(input_screen)


class _NewProductWizard:
    """Prompts for the name, PLU, unit, price and images, and saves only after the last step.

    Each step pushes the next screen, so the back button returns to the previous step.
    """

    def __init__(self, navigator: StaffNavigator) -> None:
        self._navigator = navigator
        self._translator, self._service = navigator.translator, navigator.service
        self._draft = Product("", "", Unit.KG, 0)

    def show_name_input(self) -> None:
        input_screen = TextInputScreen(
            self._navigator,
            title=self._translator.translate(staff.NAME),
            submit_label=self._translator.translate(staff.NEXT),
            on_submit=self._on_name_submitted,
            max_length=_MAX_NAME_LENGTH,
            format_input=str.capitalize,
        )
        self._navigator.push_screen(input_screen)

    def _on_name_submitted(self, input_text: str) -> None:
        translate = self._translator.translate
        name = " ".join(input_text.split()).capitalize()

        def submit_plu(digits: str) -> None:
            validation = self._service.validate_plu(digits)
            if validation.conflicting_product:
                conflicting_name = self._translator.get_name(validation.conflicting_product)
                input_screen.error_message = translate(staff.PLU_TAKEN, name=conflicting_name)
            elif validation.error is PluError.EXCEEDS_BARCODE:
                input_screen.error_message = translate(staff.PLU_NOT_ENCODABLE)
            else:
                self._draft = replace(self._draft, plu=validation.plu, name=name)
                self._navigator.push_screen(self._build_unit_screen)

        input_screen = NumberInputScreen(
            self._navigator,
            title=translate(staff.PLU),
            caption=name,
            submit_label=translate(staff.NEXT),
            on_submit=submit_plu,
            max_length=_MAX_PLU_DIGITS,
            input_text=self._service.suggest_plu(),
        )
        self._navigator.push_screen(input_screen)

    def _build_unit_screen(self, view: ViewModel, screen: Rect) -> Elements:
        translate = view.translator.translate
        heading_row, body = split_heading(screen)
        yield from build_heading(heading_row, translate(staff.UNIT), self._navigator.back_action)
        slots = body.split_grid(2, 5) if screen.is_vertical else body.split_grid(4, 3)
        for unit, rect in zip(_OFFERED_UNITS, slots, strict=False):
            yield from build_button(
                rect,
                translate(customer.PER_UNIT[unit]),
                Action(self._on_unit_selected, unit),
                icon_name="basket" if unit.is_by_piece else "scale",
                font_size=24,
            )

    def _on_unit_selected(self, unit: Unit) -> None:
        self._draft = replace(self._draft, unit=unit)
        show_price_input(self._navigator, self._draft, staff.NEXT, self._on_price_submitted)

    def _on_price_submitted(self, unit_price: int) -> None:
        self._draft = replace(self._draft, unit_price=unit_price)
        self._navigator.push_screen(
            TeachScreen(self._navigator, self._draft, self._confirm_kind, is_optional=True)
        )

    def _confirm_kind(self, images: list[RgbImage]) -> None:
        """Suggest a kind: a variety without one would be priced as another product of that kind."""

        def on_suggestions(kinds: list[str]) -> None:
            if kinds:
                self._offer_kinds(images, kinds)
            else:
                self._save_product(images, self._draft)

        job = partial(self._service.suggest_kinds, self._draft, images)
        self._navigator.run_modal_job(job, on_suggestions)

    def _offer_kinds(self, images: list[RgbImage], kinds: list[str]) -> None:
        """Ask about each of `kinds` in turn. Refusing all of them clears the product's kind."""
        if not kinds:
            self._save_product(images, replace(self._draft, is_kind_cleared=True))
            return
        kind, *other_kinds = kinds
        question = staff.NOT_PRODUCE_QUESTION if kind == NOT_PRODUCE else staff.KIND_QUESTION
        kind_name = get_kind_name(kind, self._translator.language).replace("-", " ")
        title, hint = self._translator.translate_prompt(question, kind=kind_name)
        self._navigator.show_confirmation(
            title,
            hint,
            on_yes=partial(self._save_product, images, replace(self._draft, kind=kind)),
            on_no=partial(self._offer_kinds, images, other_kinds),
        )

    def _save_product(self, images: list[RgbImage], product: Product) -> None:
        navigator, translate = self._navigator, self._translator.translate

        def on_added(_: None) -> None:
            # Leave the wizard first, so that a teaching error cannot lead to a second insert.
            navigator.pop_to_root()
            _show_product(navigator, product)
            navigator.run_modal_job(teach_product, on_taught)

        def teach_product() -> str:
            image_count = self._service.teach_product(product, images) if images else 0
            if self._service.is_identifiable(product):
                return translate(staff.TAUGHT_COUNT, count=image_count)
            return translate(staff.PRODUCT_UNIDENTIFIED)

        def on_taught(hint: str) -> None:
            navigator.show_message(translate(staff.PRODUCT_ADDED), hint)

        navigator.run_modal_job(partial(self._service.add_product, product), on_added)
