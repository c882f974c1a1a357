"""Opening the back office on a phone, by a QR code."""

from functools import partial

from PySide6.QtNetwork import QAbstractSocket, QNetworkInterface

from kiosk.app.setup.office import build_office_url
from kiosk.config.schema import is_loopback
from kiosk.i18n import customer, setup, staff
from kiosk.labels.order_codes import build_qr_matrix
from kiosk.ui import theme
from kiosk.ui.setup.inputs import FreeTextScreen
from kiosk.ui.setup.navigator import SetupNavigator
from kiosk.ui.toolkit.elements import START, Action, Elements, QrCode, Text
from kiosk.ui.toolkit.geometry import Rect
from kiosk.ui.toolkit.widgets import PRIMARY, build_button, build_card, build_heading, split_heading

_MAX_PASSWORD_LENGTH = 64


def show_office_setup(navigator: SetupNavigator) -> None:
    """Ask before opening the back office to the network, and never open it without a password."""
    service, translator = navigator.service, navigator.translator

    def check_password() -> None:
        navigator.run_modal_job(service.has_office_password, on_password_checked)

    def on_password_checked(has_password: bool) -> None:
        if has_password:
            _expose_office(navigator, None)
        else:
            _show_password_input(navigator)

    if is_loopback(service.settings.office.listen):
        navigator.show_confirmation(
            *translator.translate_prompt(setup.EXPOSE_QUESTION), check_password
        )
    else:
        check_password()


def _show_password_input(navigator: SetupNavigator) -> None:
    title, caption = navigator.translator.translate_prompt(setup.ASK_PASSWORD)
    input_screen = FreeTextScreen(
        navigator,
        title,
        submit_label=navigator.translator.translate(staff.SAVE),
        on_submit=lambda password: _expose_office(navigator, password.strip()),
        max_length=_MAX_PASSWORD_LENGTH,
        caption=caption,
    )
    navigator.push_screen(input_screen)


def _expose_office(navigator: SetupNavigator, password: str | None) -> None:
    def show_code() -> None:
        url = build_office_url(navigator.service.settings.office, _find_lan_address())
        navigator.push_screen(partial(_build_code_screen, navigator, url))

    navigator.save_and_continue(partial(navigator.service.expose_office, password), show_code)


def _find_lan_address() -> str | None:
    addresses = (
        address.toString()
        for address in QNetworkInterface.allAddresses()
        if address.protocol() == QAbstractSocket.NetworkLayerProtocol.IPv4Protocol
        and address.isGlobal()
    )
    return next(addresses, None)


def _build_code_screen(navigator: SetupNavigator, url: str, view: None, screen: Rect) -> Elements:
    translate = navigator.translator.translate
    heading_row, body = split_heading(screen)
    yield from build_heading(heading_row, translate(setup.OFFICE), navigator.back_action)
    code_rect, body = body.split_top(360) if screen.is_vertical else body.split_left(360, gap=20)
    yield build_card(code_rect)
    yield QrCode(code_rect.center_box(320), build_qr_matrix(url))
    done_rect, body = body.split_bottom(60)
    password_rect, body = body.split_bottom(theme.TOUCH_TARGET_SIZE)
    url_rect, hint_rect = body.split_top(48)
    yield Text(url_rect, url, 22, bold=True)
    yield Text(hint_rect, translate(setup.SCAN_OFFICE_CODE), 19, theme.MUTED, v_align=START)
    password_action = Action(_show_password_input, navigator)
    yield from build_button(password_rect, translate(setup.CHANGE_PASSWORD), password_action)
    done_action = Action(navigator.save_and_continue, navigator.service.release_devices)
    yield from build_button(done_rect, translate(customer.DONE), done_action, PRIMARY, font_size=22)
