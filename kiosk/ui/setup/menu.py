"""The set-up menu: every step, and whether it is done."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

from kiosk.app.setup.questions import Topic
from kiosk.app.setup.service import SetupStatus
from kiosk.app.staff_pin import MAX_PIN_DIGITS, MIN_PIN_DIGITS, validate_pin
from kiosk.config.schema import is_loopback
from kiosk.i18n import orders, setup, staff
from kiosk.i18n.message import Message
from kiosk.i18n.translator import get_language_name
from kiosk.ui.setup.camera import RegionScreen
from kiosk.ui.setup.navigator import SetupNavigator
from kiosk.ui.setup.office import show_office_setup
from kiosk.ui.setup.prices import show_starter_products
from kiosk.ui.setup.questions import show_topic
from kiosk.ui.setup.scale import show_scale_setup
from kiosk.ui.staff.input import NumberInputScreen
from kiosk.ui.toolkit.elements import Action, Elements, Text, TouchTarget
from kiosk.ui.toolkit.geometry import Rect
from kiosk.ui.toolkit.widgets import (
    PRIMARY,
    SUBTLE,
    SUCCESS,
    WARNING,
    build_badge,
    build_button,
    build_card,
    build_heading,
    split_heading,
)


class _Step(NamedTuple):
    title: Message
    icon_name: str
    show_screen: Callable[[SetupNavigator], None]
    is_done: bool
    is_required: bool = True
    summary: str = ""
    """The current value of a step that has a usable default; replaces the status caption."""


def build_menu(navigator: SetupNavigator, view: None, screen: Rect) -> Elements:
    translate, status = navigator.translator.translate, navigator.status
    heading_row, body = split_heading(screen)
    rotate_rect, heading_row = heading_row.split_right(230)
    yield from build_heading(heading_row.inset_by(4, 0), translate(setup.TITLE), None)
    rotate_action = Action(navigator.save_and_continue, navigator.service.rotate_screen)
    yield from build_button(rotate_rect, translate(setup.ROTATE), rotate_action, icon_name="rotate")
    finish_rect, body = body.split_bottom(60)
    finish_action = Action(_finish_setup, navigator)
    yield from build_button(
        finish_rect, translate(setup.FINISH), finish_action, PRIMARY, font_size=22
    )
    if status is None:
        return
    cells = body.split_grid(1, 9, gap=6) if screen.is_vertical else body.split_grid(3, 3)
    for cell, step in zip(cells, _iter_steps(navigator, status), strict=False):
        if step.is_done:
            caption, style = setup.IS_DONE, SUCCESS
        else:
            caption, style = (
                (setup.TO_DO, WARNING) if step.is_required else (setup.OPTIONAL, SUBTLE)
            )
        badge_rect, text_rect = cell.center_box(cell.w - 24, 54).split_left(54, gap=12)
        title_rect, caption_rect = text_rect.split_top(30, gap=0)
        yield build_card(cell)
        yield from build_badge(badge_rect, "check" if step.is_done else step.icon_name, style)
        yield Text(title_rect, translate(step.title), 21, bold=True)
        yield Text(caption_rect, step.summary or translate(caption), 16, style.foreground)
        yield TouchTarget(cell, translate(step.title), Action(step.show_screen, navigator))


def _iter_steps(navigator: SetupNavigator, status: SetupStatus) -> Iterator[_Step]:
    settings, translator = navigator.service.settings, navigator.translator
    language_name = get_language_name(settings.screen.language)
    has_region = any(entry.region for entry in status.history.entries)
    first_method = translator.translate(orders.METHODS[settings.payment.methods[0]])
    methods_text = first_method + (", …" if len(settings.payment.methods) > 1 else "")
    yield _Step(setup.SCREEN, "globe", _show_language, False, False, language_name)
    yield _Step(setup.SHOP, "basket", _show_shop, status.is_shop_configured)
    yield _Step(setup.PIN, "lock", _show_pin_input, status.has_pin)
    yield _Step(setup.SCALE, "scale", show_scale_setup, status.is_scale_ready)
    yield _Step(setup.CAMERA, "camera", _show_region, has_region, False)
    yield _Step(setup.PAYMENT, "bag", _show_payment, False, False, methods_text)
    yield _Step(setup.PRINTER, "printer", _show_printer, settings.label.printer != "none", False)
    if not status.is_paired:
        yield _Step(setup.PRICES, "tag", _show_prices, bool(status.catalogue.on_sale))
        is_exposed = not is_loopback(settings.office.listen)
        yield _Step(setup.OFFICE, "list", _show_office, is_exposed, False)


def _show_after_shop(
    show_screen: Callable[[SetupNavigator], None], navigator: SetupNavigator
) -> None:
    """Ask the shop's questions first if necessary, because the step needs the currency."""
    if navigator.status and navigator.status.is_shop_configured:
        show_screen(navigator)
    else:
        show_topic(navigator, Topic.SHOP, partial(show_screen, navigator))


_show_prices = partial(_show_after_shop, show_starter_products)
_show_office = partial(_show_after_shop, show_office_setup)
_show_language = partial(show_topic, topic=Topic.SCREEN)
_show_shop = partial(show_topic, topic=Topic.SHOP)
_show_payment = partial(_show_after_shop, partial(show_topic, topic=Topic.PAYMENT))


def _show_region(navigator: SetupNavigator) -> None:
    assert navigator.status
    navigator.push_screen(RegionScreen(navigator, navigator.status.history.region))


def _show_printer(navigator: SetupNavigator) -> None:
    def offer_test_label() -> None:
        if navigator.service.settings.label.printer != "none":
            title, hint = navigator.translator.translate_prompt(setup.TEST_LABEL_QUESTION)
            print_label = partial(navigator.run_modal_job, navigator.service.print_test_label)
            navigator.show_confirmation(title, hint, print_label)

    show_topic(navigator, Topic.PRINTER, offer_test_label)


def _show_pin_input(navigator: SetupNavigator, first_pin: str | None = None) -> None:
    """Prompt twice, because a mistyped PIN could be replaced only from a terminal."""
    translate = navigator.translator.translate

    def submit_pin(pin: str) -> None:
        input_screen.input_text = ""
        if first_pin is None:
            job = partial(validate_pin, pin)
            navigator.run_modal_job(job, lambda _: _show_pin_input(navigator, pin))
        elif pin == first_pin:
            navigator.save_and_continue(partial(navigator.service.pin.set_pin, pin))
        else:
            input_screen.error_message = translate(setup.PIN_MISMATCH)

    input_screen = NumberInputScreen(
        navigator,
        title=translate(setup.PIN),
        caption=translate(setup.REPEAT_PIN if first_pin else setup.CHOOSE_PIN),
        submit_label=translate(staff.SAVE if first_pin else staff.NEXT),
        on_submit=submit_pin,
        max_length=MAX_PIN_DIGITS,
        format_input=lambda digits: "•" * len(digits),
        is_valid=lambda digits: len(digits) >= MIN_PIN_DIGITS,
    )
    navigator.push_screen(input_screen)


def _finish_setup(navigator: SetupNavigator) -> None:
    if navigator.service.pin.is_set:
        navigator.pop_screen()
    else:
        _show_pin_input(navigator)
        navigator.show_message(*navigator.translator.translate_prompt(setup.PIN_REQUIRED))
