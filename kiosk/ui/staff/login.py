"""The PIN screen that guards the staff panel."""

import math
from functools import partial

from kiosk.app.staff_pin import MAX_PIN_DIGITS, MIN_PIN_DIGITS
from kiosk.app.staff_service import PinResult
from kiosk.i18n import customer, setup, staff
from kiosk.ui import theme
from kiosk.ui.staff.home import HomeScreen
from kiosk.ui.staff.input import NumberInputScreen
from kiosk.ui.staff.navigator import StaffNavigator
from kiosk.ui.toolkit.elements import Action, Elements
from kiosk.ui.toolkit.geometry import Rect
from kiosk.ui.toolkit.widgets import PLAIN, PRIMARY, WARNING, ButtonSpec, build_prompt
from kiosk.ui.view_model import ViewModel


def show_login(navigator: StaffNavigator) -> None:
    """Show the PIN pad, or the way to set-up if there is none."""
    if not navigator.service.has_pin:
        navigator.set_root(partial(_build_no_pin_screen, navigator))
        return
    translate = navigator.translator.translate

    def submit_pin(pin: str) -> None:
        pin_screen.input_text = ""
        navigator.run_modal_job(partial(navigator.service.verify_pin, pin), handle_result)

    def handle_result(result: PinResult) -> None:
        if result.is_accepted:
            home_screen = HomeScreen(navigator)
            navigator.set_root(home_screen)
            home_screen.request_overview()
        elif result.lockout_s:
            minutes = math.ceil(result.lockout_s / 60)
            pin_screen.error_message = translate(staff.PIN_LOCKED, minutes=minutes)
        else:
            pin_screen.error_message = translate(staff.WRONG_PIN)

    pin_screen = NumberInputScreen(
        navigator,
        title=translate(staff.TITLE),
        caption=translate(staff.ENTER_PIN),
        submit_label=translate(staff.UNLOCK),
        on_submit=submit_pin,
        max_length=MAX_PIN_DIGITS,
        format_input=lambda digits: "•" * len(digits),
        is_valid=lambda digits: len(digits) >= MIN_PIN_DIGITS,
    )
    navigator.set_root(pin_screen)


def _build_no_pin_screen(navigator: StaffNavigator, view: ViewModel, screen: Rect) -> Elements:
    title, hint = view.translator.translate_prompt(staff.NO_PIN)
    back_button = ButtonSpec(view.translator.translate(customer.BACK), navigator.back_action, PLAIN)
    setup_label = view.translator.translate(setup.TITLE)
    buttons = [
        back_button,
        ButtonSpec(setup_label, Action(_open_unguarded_setup, navigator), PRIMARY),
    ]
    return build_prompt(screen.inset_by(theme.MARGIN), title, hint, "lock", WARNING, buttons)


def _open_unguarded_setup(navigator: StaffNavigator) -> None:
    """A PIN may have been set from a terminal since this screen was opened."""
    if navigator.service.has_pin:
        show_login(navigator)
    else:
        navigator.open_setup()
