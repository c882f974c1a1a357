"""The footer's language button, and the dialog that it opens in a shop with several languages."""

from kiosk.domain.checkout.events import SetLanguage
from kiosk.domain.checkout.state import Page
from kiosk.domain.language import Language
from kiosk.i18n.translator import get_language_name
from kiosk.ui.toolkit.elements import Elements
from kiosk.ui.toolkit.geometry import Rect
from kiosk.ui.toolkit.widgets import PLAIN, PRIMARY, build_backdrop, build_button, build_card
from kiosk.ui.view_model import ViewModel

_ROW_HEIGHT = 84
_PADDING = 16


def build_language_button(view: ViewModel, row: Rect, is_compact: bool) -> tuple[Elements, Rect]:
    """Return the button at the left of `row` (none for one language), and the remainder.

    With two languages it switches to the other one, and with more it opens the dialog.
    """
    current_language = view.state.language
    match [language for language in _list_languages(view) if language is not current_language]:
        case []:
            return iter(()), row
        case [other_language]:
            label, action = (
                get_language_name(other_language),
                view.bind_event(SetLanguage(other_language)),
            )
            icon_name = None if is_compact else "globe"
        case _:
            label = "" if is_compact else get_language_name(current_language)
            action, icon_name = view.bind_page(Page.LANGUAGES), "globe"
    rect, remainder = row.split_left(88 if is_compact else 132, gap=4)
    return build_button(rect, label, action, icon_name=icon_name, font_size=17), remainder


def build_language_dialog(view: ViewModel, screen: Rect) -> Elements:
    languages = _list_languages(view)
    row_count = (len(languages) + 1) // 2
    card_rect = screen.center_box(440, row_count * _ROW_HEIGHT + 2 * _PADDING)
    yield from build_backdrop(screen)
    yield build_card(card_rect)
    cells = card_rect.inset_by(_PADDING).split_grid(2, row_count)
    for language, cell in zip(languages, cells, strict=False):
        style = PRIMARY if language is view.state.language else PLAIN
        action = view.bind_event(SetLanguage(language))
        yield from build_button(cell, get_language_name(language), action, style, font_size=24)


def _list_languages(view: ViewModel) -> list[Language]:
    return [
        language
        for language in view.state.offered_languages
        if view.has_chinese_font or language is not Language.CHINESE
    ]
