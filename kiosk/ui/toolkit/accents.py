"""A keyboard row with the accented forms of the letter just typed, and punctuation."""

import unicodedata

from kiosk.ui import theme
from kiosk.ui.toolkit.elements import Elements, Text
from kiosk.ui.toolkit.geometry import Rect
from kiosk.ui.toolkit.widgets import KeyHandler, build_key

_ACCENTED_LETTERS = {
    "a": "àáâãäå",
    "c": "ç",
    "e": "éèêë",
    "i": "íìîï",
    "n": "ñ",
    "o": "óòôõöœ",
    "s": "ß",
    "u": "úùûü",
}
_PUNCTUATION = "'-.&"
_KEY_COUNT = 10


def build_accent_row(
    row: Rect, text: str, hint: str, on_key: KeyHandler, on_accent: KeyHandler
) -> Elements:
    """`on_accent` must replace the last letter of `text`. `hint` shows while it has no accents."""
    base_letter = unicodedata.normalize("NFD", text[-1:].lower())[:1]
    letters = _ACCENTED_LETTERS.get(base_letter, "")
    cells = row.split_grid(_KEY_COUNT, gap=0)
    punctuation_cells = cells[-len(_PUNCTUATION) :]
    for cell, letter in zip(cells, letters, strict=False):
        yield from build_key(cell, letter, on_accent)
    if not letters:
        hint_rect = row._replace(w=punctuation_cells[0].x - row.x)
        yield Text(hint_rect.inset_by(6, 2), hint, 15, theme.MUTED)
    for cell, mark in zip(punctuation_cells, _PUNCTUATION, strict=True):
        yield from build_key(cell, mark, on_key)
