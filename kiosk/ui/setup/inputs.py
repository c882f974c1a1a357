"""Input screens for a choice, for free text and for a weight."""

from collections.abc import Callable, Mapping, Sequence
from decimal import Decimal

from anyascii import anyascii

from kiosk.domain.weighing.limits import GRAMS_PER_UNIT
from kiosk.i18n import customer, setup, staff
from kiosk.i18n.formatting import format_fixed_point
from kiosk.i18n.message import Message
from kiosk.ui import theme
from kiosk.ui.setup.navigator import SetupNavigator
from kiosk.ui.staff.input import InputScreen, NumberInputScreen
from kiosk.ui.toolkit.elements import CENTER, Action, Elements, Panel, Text, TouchTarget
from kiosk.ui.toolkit.geometry import Rect
from kiosk.ui.toolkit.widgets import (
    BACKSPACE,
    DARK,
    KEYBOARD_HEIGHT,
    PLAIN,
    PRIMARY,
    Paginator,
    apply_key,
    build_button,
    build_heading,
    build_icon,
    build_keyboard,
    build_text_field,
    split_heading,
)

_MAX_QUERY_LENGTH = 24
_MIN_SEARCHABLE_COUNT = 13
_WEIGHT_DECIMALS = 3
_LETTER_ROWS = ("1234567890", "qwertyuiop", "asdfghjkl-", "zxcvbnm.@/")
_SYMBOL_ROWS = ("&'\",:;!?#%", "+=_*(){}$~", "áàâãäçéèêë", "íîñóôõöúüß")


class ChoiceScreen:
    """Calls `on_submit` with the tapped key, or if `is_multiple` with the keys in tapped order."""

    def __init__(
        self,
        navigator: SetupNavigator,
        title: str,
        choices: Mapping[str, Message | str],
        on_submit: Callable[[str], object],
        selected_keys: Sequence[str] = (),
        is_multiple: bool = False,
        is_optional: bool = False,
    ) -> None:
        self._navigator, self._title, self._on_submit = navigator, title, on_submit
        self._labels = {
            key: label if isinstance(label, str) else navigator.translator.translate(label)
            for key, label in choices.items()
        }
        self._selected_keys = [key for key in selected_keys if key in choices]
        self._is_multiple, self._is_optional = is_multiple, is_optional
        self._is_searchable = len(choices) >= _MIN_SEARCHABLE_COUNT
        self._query, self._paginator = "", Paginator()

    def __call__(self, view: None, screen: Rect) -> Elements:
        translate = self._navigator.translator.translate
        heading_row, body = split_heading(screen)
        yield from build_heading(heading_row, self._title, self._navigator.back_action)
        if self._is_searchable:
            yield from self._build_search(body, screen.is_vertical)
            return
        if self._is_multiple:
            submit_rect, body = body.split_bottom(60)
            answer = ",".join(self._selected_keys)
            action = Action(self._on_submit, answer) if answer or self._is_optional else None
            yield from build_button(submit_rect, translate(staff.NEXT), action, PRIMARY)
        column_count = 1 if screen.is_vertical else 2 + (len(self._labels) > 8)
        row_count = max(-(-len(self._labels) // column_count), 6 if screen.is_vertical else 3)
        slots = body.split_grid(column_count, row_count)
        for key, rect in zip(self._labels, slots, strict=False):
            yield from self._build_choice(rect, key)

    def _build_search(self, body: Rect, is_vertical: bool) -> Elements:
        translate = self._navigator.translator.translate
        keyboard_rect, body = body.split_bottom(KEYBOARD_HEIGHT - 10, gap=4)
        yield from build_keyboard(keyboard_rect, self._handle_key, translate(customer.SPACE))
        query_row, grid_rect = body.split_bottom(theme.TOUCH_TARGET_SIZE, gap=8)
        query = anyascii(self._query).lower()
        keys = [key for key, label in self._labels.items() if query in anyascii(label).lower()]
        keys.sort(key=lambda key: key not in self._selected_keys)
        slots = grid_rect.split_grid(*((2, 6) if is_vertical else (3, 2)), gap=8)
        page = self._paginator.get_page(keys, slots)
        page_controls, query_row = page.build_controls(query_row)
        yield from page_controls
        yield from build_text_field(
            query_row, self._query.upper(), translate(setup.SEARCH), "search"
        )
        for key, rect in page.entries:
            yield from self._build_choice(rect, key)

    def _build_choice(self, rect: Rect, key: str) -> Elements:
        action = Action(self._toggle_choice if self._is_multiple else self._on_submit, key)
        is_selected = key in self._selected_keys
        return build_button(
            rect,
            self._labels[key],
            action,
            DARK if is_selected else PLAIN,
            icon_name="check" if is_selected else None,
        )

    def _toggle_choice(self, key: str) -> None:
        if key in self._selected_keys:
            self._selected_keys.remove(key)
        else:
            self._selected_keys.append(key)

    def _handle_key(self, key: str) -> None:
        self._query = apply_key(self._query, key, _MAX_QUERY_LENGTH)
        self._paginator.reset()


class FreeTextScreen(InputScreen):
    """Has both cases and symbols, which names, passwords and addresses need."""

    _is_shifted = False
    _shows_symbols = False

    def __call__(self, view: None, screen: Rect) -> Elements:
        heading_row, body = split_heading(screen)
        yield from build_heading(heading_row, self.title, self.navigator.back_action)
        keyboard_rect, body = body.split_bottom(5 * 52)
        field_row, caption_rect = body.split_top(64, gap=4)
        submit_rect, field_rect = field_row.split_right(140)
        yield from build_text_field(field_rect, self.input_text)
        yield from self._build_submit_button(submit_rect)
        yield Text(caption_rect._replace(h=56), self.caption, 17, theme.MUTED)

        *key_rows, control_row = keyboard_rect.split_grid(1, 5, gap=0)
        key_names = _SYMBOL_ROWS if self._shows_symbols else _LETTER_ROWS
        for row, keys in zip(key_rows, key_names, strict=True):
            for cell, key in zip(row.split_grid(len(keys), gap=0), keys, strict=True):
                character = key.upper() if self._is_shifted and key != "ß" else key
                yield from _build_key(cell, character, Action(self._type_character, character))
        shift_cell, layer_cell, space_cell, erase_cell = control_row.split_grid(4, gap=0)
        space_label = self.navigator.translator.translate(customer.SPACE)
        shift_label = "abc" if self._is_shifted else "ABC"
        layer_label = "a–z" if self._shows_symbols else "&é#"
        yield from _build_key(shift_cell, shift_label, Action(self._toggle_shift), theme.BORDER)
        yield from _build_key(layer_cell, layer_label, Action(self._toggle_symbols), theme.BORDER)
        yield from _build_key(space_cell, space_label, Action(self._type_character, " "))
        yield from _build_key(
            erase_cell, BACKSPACE, Action(self._handle_key, BACKSPACE), theme.BORDER
        )

    def _type_character(self, character: str) -> None:
        self._handle_key(character)
        self._is_shifted = False

    def _toggle_shift(self) -> None:
        self._is_shifted = not self._is_shifted

    def _toggle_symbols(self) -> None:
        self._shows_symbols = not self._shows_symbols


def _build_key(cell: Rect, label: str, action: Action, fill: str = theme.WHITE) -> Elements:
    key_rect = cell.inset_by(2.5)
    yield Panel(key_rect, fill, 9, theme.BORDER, 1)
    if label == BACKSPACE:
        yield build_icon(key_rect, "erase", theme.TEXT, 24)
    else:
        yield Text(key_rect, label, 20, bold=True, h_align=CENTER)
    yield TouchTarget(cell, label, action, is_repeatable=True)


def show_weight_input(
    navigator: SetupNavigator,
    title: Message,
    on_submit: Callable[[Decimal], object],
    default_g: Decimal | None = None,
    caption: str = "",
) -> None:
    """Prompt for thousandths of the scale's unit, and pass grams to `on_submit`.

    Until a digit is typed, `default_g` is displayed and submitted.
    """
    translator = navigator.translator
    units = translator.limits.units

    def parse_grams(digits: str) -> Decimal:
        if not digits:
            return default_g or Decimal(0)
        return Decimal(digits).scaleb(-_WEIGHT_DECIMALS) * GRAMS_PER_UNIT[units]

    def format_input(digits: str) -> str:
        weight = round(parse_grams(digits) / GRAMS_PER_UNIT[units], _WEIGHT_DECIMALS)
        return f"{format_fixed_point(weight, _WEIGHT_DECIMALS, translator.locale)} {units}"

    input_screen = NumberInputScreen(
        navigator,
        title=translator.translate(title),
        caption=caption,
        submit_label=translator.translate(staff.NEXT),
        on_submit=lambda digits: on_submit(parse_grams(digits)),
        max_length=6,
        format_input=format_input,
        is_valid=lambda digits: parse_grams(digits) > 0,
    )
    navigator.push_screen(input_screen)
