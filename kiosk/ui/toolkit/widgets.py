"""Buttons, headings, pagination and keyboards, shared by all screens."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Generic, NamedTuple, TypeVar

from kiosk.ui import theme
from kiosk.ui.toolkit.elements import (
    CENTER,
    END,
    START,
    Action,
    Elements,
    Panel,
    SvgImage,
    Text,
    TouchTarget,
)
from kiosk.ui.toolkit.geometry import Rect
from kiosk.ui.toolkit.icons import load_svg
from kiosk.ui.toolkit.text_layout import measure_width

Item = TypeVar("Item")
KeyHandler = Callable[[str], object]

BACKSPACE = "\b"
KEYBOARD_HEIGHT = 4 * theme.TOUCH_TARGET_SIZE + 14
_KEYBOARD_ROWS = ("1234567890", "qwertyuiop", "asdfghjkl" + BACKSPACE, "zxcvbnm ")
_PAGE_CONTROLS_WIDTH = 2 * theme.TOUCH_TARGET_SIZE + 52


class Style(NamedTuple):
    background: str
    foreground: str
    border: str | None = None


PRIMARY = Style(theme.GREEN, theme.WHITE)
DARK = Style(theme.DARK_SURFACE, theme.WHITE)
PLAIN = Style(theme.WHITE, theme.TEXT, theme.BORDER)
SUBTLE = Style(theme.BACKGROUND, theme.MUTED)
DISABLED = Style(theme.BACKGROUND, theme.MUTED, theme.BORDER)
SUCCESS = Style(theme.SUCCESS_SURFACE, theme.GREEN)
WARNING = Style(theme.WARNING_SURFACE, theme.AMBER)
DANGER = Style(theme.ERROR_SURFACE, theme.RED)


class ButtonSpec(NamedTuple):
    label: str
    action: Action | None
    style: Style


def build_icon(rect: Rect, name: str, color: str, size: float = 22) -> SvgImage:
    return SvgImage(rect.center_box(size), load_svg(name, color))


def build_card(rect: Rect) -> Panel:
    return Panel(rect, theme.WHITE, border=theme.BORDER, border_width=1)


def build_badge(rect: Rect, icon_name: str, style: Style) -> Elements:
    diameter = min(rect.w, rect.h)
    yield Panel(rect.center_box(diameter), style.background, diameter / 2)
    yield build_icon(rect, icon_name, style.foreground, diameter * 0.52)


def build_button(
    rect: Rect,
    label: str,
    action: Action | None,
    style: Style = PLAIN,
    *,
    icon_name: str | None = None,
    font_size: int = 18,
    trailing_text: str = "",
    is_repeatable: bool = False,
) -> Elements:
    """Build a button, disabled if `action` is None. `trailing_text` is right-aligned."""
    background, foreground, border = style if action else DISABLED
    yield Panel(rect, background, min(14, rect.h / 4), border)
    content_rect = rect.inset_by(min(16, rect.w / 14), 2)
    if trailing_text:
        width = min(measure_width(trailing_text, font_size, True) + 2, content_rect.w / 2)
        trailing_rect, content_rect = content_rect.split_right(width)
        yield Text(trailing_rect, trailing_text, font_size, foreground, bold=True, h_align=END)
    if icon_name and not label:
        yield build_icon(rect, icon_name, foreground, 24)
    else:
        icon_width = font_size + 11 if icon_name else 0
        width = min(icon_width + measure_width(label, font_size, True) + 2, content_rect.w)
        if trailing_text:
            label_rect = content_rect._replace(w=width)
        else:
            label_rect = content_rect.center_box(width, content_rect.h)
        if icon_name:
            icon_rect, label_rect = label_rect.split_left(font_size + 3, gap=8)
            yield build_icon(icon_rect, icon_name, foreground, font_size + 3)
        h_align = START if icon_name else CENTER
        yield Text(label_rect, label, font_size, foreground, bold=True, h_align=h_align)
    yield TouchTarget(rect, label or icon_name or "", action, is_repeatable)


def build_chip(row: Rect, label: str, style: Style, icon_name: str) -> tuple[Elements, Rect]:
    """Return a chip at the left of `row`, and the remainder of `row`."""
    rect, remainder = row.split_left(min(measure_width(label, 13, True) + 35, row.w), gap=4)
    icon_rect, label_rect = rect.inset_by(6, 0).split_left(16, gap=3)
    elements = (
        Panel(rect, style.background, rect.h / 2),
        build_icon(icon_rect, icon_name, style.foreground, 15),
        Text(label_rect, label, 13, style.foreground, bold=True),
    )
    return iter(elements), remainder


def split_heading(screen: Rect) -> tuple[Rect, Rect]:
    """Return the heading row and the body of a full-screen page, inside the margins."""
    return screen.inset_by(theme.MARGIN, 10).split_top(theme.TOUCH_TARGET_SIZE)


def build_heading(row: Rect, title: str, back_action: Action | None) -> Elements:
    if back_action:
        back_rect, row = row.split_left(theme.TOUCH_TARGET_SIZE + 12)
        yield from build_button(back_rect, "", back_action, icon_name="back")
    yield Text(row, title, 24, bold=True)


def build_backdrop(screen: Rect) -> Elements:
    """Dim the screen behind a modal dialog, and block taps on it."""
    yield Panel(screen, theme.MODAL_BACKDROP, 0)
    yield TouchTarget(screen, "", None)


def build_prompt(
    rect: Rect,
    title: str,
    hint: str,
    icon_name: str,
    style: Style = SUCCESS,
    buttons: Sequence[ButtonSpec] = (),
) -> Elements:
    """Build a card with a centred icon, `title` and `hint`, above a row of `buttons`."""
    yield build_card(rect)
    content_rect = rect.inset_by(16)
    if buttons:
        row, content_rect = content_rect.split_bottom(54)
        row = row.center_box(min(row.w, 300 * len(buttons)), row.h)
        for button_rect, button in zip(row.split_grid(len(buttons)), buttons, strict=True):
            yield from build_button(button_rect, *button)
    badge_size = min(content_rect.h * 0.27, 72)
    max_text_rect = content_rect._replace(h=(content_rect.h - badge_size - 18) / 2)
    title_text = Text(max_text_rect, title, 28, bold=True)
    hint_text = Text(max_text_rect, hint, 18, theme.MUTED)
    total_height = badge_size + 18 + title_text.height + hint_text.height
    block = content_rect.center_box(content_rect.w, total_height)
    badge_rect, block = block.split_top(badge_size, gap=12)
    yield from build_badge(badge_rect, icon_name, style)
    for text in (title_text, hint_text):
        text_rect, block = block.split_top(text.height, gap=6)
        yield Text(text_rect, text.text, text.layout.font_size, text.color, text.bold, CENTER)


@dataclass(frozen=True, slots=True)
class ListPage(Generic[Item]):
    """One page of a list: `entries` pairs each visible item with its rectangle."""

    entries: list[tuple[Item, Rect]]
    page_index: int
    page_count: int
    previous_action: Action
    next_action: Action

    def build_controls(self, row: Rect) -> tuple[Elements, Rect]:
        """Return page buttons at the right of `row` (none for one page), and the remainder."""
        if self.page_count == 1:
            return iter(()), row
        controls_rect, remainder = row.split_right(_PAGE_CONTROLS_WIDTH)
        previous_rect, controls_rect = controls_rect.split_left(theme.TOUCH_TARGET_SIZE, gap=2)
        next_rect, label_rect = controls_rect.split_right(theme.TOUCH_TARGET_SIZE, gap=2)
        label = f"{self.page_index + 1}/{self.page_count}"
        controls = chain(
            build_button(
                previous_rect, "", self.previous_action, icon_name="back", is_repeatable=True
            ),
            [Text(label_rect, label, 14, theme.MUTED, h_align=CENTER)],
            build_button(next_rect, "", self.next_action, icon_name="next", is_repeatable=True),
        )
        return controls, remainder


class Paginator:
    """The page index of a list. Lists do not scroll, as cheap touchscreens track drags badly."""

    def __init__(self) -> None:
        self._page_index = 0

    def reset(self) -> None:
        self._page_index = 0

    def get_page(self, items: Sequence[Item], slots: Sequence[Rect]) -> ListPage[Item]:
        """Assign the current page of `items` to `slots`; use the last page if the list shrank."""
        page_size = len(slots)
        page_count = max(math.ceil(len(items) / page_size), 1)
        page_index = min(self._page_index, page_count - 1)
        visible_items = items[page_index * page_size : (page_index + 1) * page_size]
        return ListPage(
            list(zip(visible_items, slots, strict=False)),
            page_index,
            page_count,
            previous_action=Action(self._change_page, -1, page_count),
            next_action=Action(self._change_page, 1, page_count),
        )

    def _change_page(self, offset: int, page_count: int) -> None:
        self._page_index = (min(self._page_index, page_count - 1) + offset) % page_count


def build_text_field(
    rect: Rect, text: str, placeholder: str = "", icon_name: str | None = None
) -> Elements:
    yield Panel(rect, theme.WHITE, 12, theme.GREEN, 2)
    text_rect = rect.inset_by(12, 3)
    if icon_name:
        icon_rect, text_rect = text_rect.split_left(22)
        yield build_icon(icon_rect, icon_name, theme.MUTED)
    if text:
        yield Text(text_rect, text, 22, bold=True)
    else:
        yield Text(text_rect, placeholder, 18, theme.MUTED)


def build_keyboard(rect: Rect, on_key: KeyHandler, space_label: str) -> Elements:
    key_width = rect.w / 10
    for row, keys in zip(rect.split_grid(1, 4, gap=0), _KEYBOARD_ROWS, strict=True):
        for column, key in enumerate(keys):
            width = 3 * key_width if key == " " else key_width
            cell = Rect(row.x + column * key_width, row.y, width, row.h)
            yield from build_key(cell, key, on_key, space_label)


def build_number_pad(rect: Rect, on_key: KeyHandler) -> Elements:
    keys = [*"123456789", "", "0", BACKSPACE]
    for cell, key in zip(rect.split_grid(3, 4, gap=0), keys, strict=True):
        if key:
            yield from build_key(cell, key, on_key)


def build_key(cell: Rect, key: str, on_key: KeyHandler, space_label: str = "") -> Elements:
    """The touch target fills `cell`, so that a tap in the gap between two keys hits one."""
    key_rect = cell.inset_by(2.5)
    yield Panel(key_rect, theme.WHITE if key.isalnum() else theme.BORDER, 9, theme.BORDER, 1)
    if key == BACKSPACE:
        yield build_icon(key_rect, "erase", theme.TEXT, 24)
    elif key == " ":
        yield Text(key_rect, space_label, 16, h_align=CENTER)
    else:
        label = key if key == "ß" else key.upper()  # Its upper case is two letters.
        yield Text(key_rect, label, 22, bold=True, h_align=CENTER)
    yield TouchTarget(cell, key, Action(on_key, key), is_repeatable=True)


def apply_key(text: str, key: str, max_length: int) -> str:
    """Return `text` after pressing `key`, without leading spaces and within `max_length`."""
    return text[:-1] if key == BACKSPACE else (text + key).lstrip()[:max_length]
