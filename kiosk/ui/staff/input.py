"""Single-field input screens, with a number pad or a keyboard."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from kiosk.i18n import customer
from kiosk.i18n.message import Message
from kiosk.ui import theme
from kiosk.ui.staff.navigator import Navigator
from kiosk.ui.toolkit.accents import build_accent_row
from kiosk.ui.toolkit.elements import CENTER, START, Action, Elements, Panel, Text
from kiosk.ui.toolkit.geometry import Rect
from kiosk.ui.toolkit.widgets import (
    BACKSPACE,
    KEYBOARD_HEIGHT,
    PRIMARY,
    apply_key,
    build_button,
    build_heading,
    build_keyboard,
    build_number_pad,
    build_text_field,
    split_heading,
)

_ACCENT_HINT = Message("For an accent, type the plain letter first")


@dataclass(eq=False)
class InputScreen:
    """The submit button is enabled while `is_valid(input_text)`; it calls `on_submit` with it."""

    navigator: Navigator[Any]
    title: str
    submit_label: str
    on_submit: Callable[[str], object]
    max_length: int
    input_text: str = ""
    caption: str = ""
    error_message: str = ""
    format_input: Callable[[str], str] = str
    is_valid: Callable[[str], bool] = bool

    def _handle_key(self, key: str) -> None:
        self.input_text = apply_key(self.input_text, key, self.max_length)
        self.error_message = ""

    def _build_submit_button(self, rect: Rect) -> Elements:
        action = Action(self.on_submit, self.input_text) if self.is_valid(self.input_text) else None
        return build_button(rect, self.submit_label, action, PRIMARY, font_size=22)


class NumberInputScreen(InputScreen):
    def __call__(self, view: object, screen: Rect) -> Elements:
        heading_row, body = split_heading(screen)
        yield from build_heading(heading_row, self.title, self.navigator.back_action)
        if screen.is_vertical:
            submit_rect, body = body.split_bottom(64)
            pad_rect, body = body.split_bottom(340)
        else:
            pad_rect, body = body.split_right(340, gap=24)
            submit_rect, body = body.split_bottom(64)
        yield from build_number_pad(pad_rect, self._handle_key)
        caption_rect, remainder = body.center_box(body.w, 230).split_top(60)
        field_rect, error_rect = remainder.split_top(90)
        yield Text(caption_rect, self.caption, 22, theme.MUTED, h_align=CENTER)
        yield Panel(field_rect, theme.WHITE, border=theme.GREEN, border_width=2)
        displayed_text = self.format_input(self.input_text)
        yield Text(field_rect.inset_by(12), displayed_text, 48, bold=True, h_align=CENTER)
        yield Text(
            error_rect, self.error_message, 19, theme.RED, bold=True, h_align=CENTER, v_align=START
        )
        yield from self._build_submit_button(submit_rect)


class TextInputScreen(InputScreen):
    def _handle_accent(self, letter: str) -> None:
        self._handle_key(BACKSPACE)
        self._handle_key(letter)

    def __call__(self, view: object, screen: Rect) -> Elements:
        heading_row, body = split_heading(screen)
        yield from build_heading(heading_row, self.title, self.navigator.back_action)
        translate = self.navigator.translator.translate
        keyboard_rect, body = body.split_bottom(KEYBOARD_HEIGHT + 24, gap=0)
        accent_row, body = body.split_bottom(keyboard_rect.h / 4)
        yield from build_keyboard(keyboard_rect, self._handle_key, translate(customer.SPACE))
        yield from build_accent_row(
            accent_row,
            self.input_text,
            translate(_ACCENT_HINT),
            self._handle_key,
            self._handle_accent,
        )
        submit_rect, field_rect = body.center_box(body.w, 64).split_right(140)
        yield from build_text_field(field_rect, self.format_input(self.input_text))
        yield from self._build_submit_button(submit_rect)
