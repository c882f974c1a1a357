from dataclasses import replace

import pytest
from PySide6.QtSvg import QSvgRenderer

from kiosk.ui.toolkit.icons import load_svg
from kiosk.ui.toolkit.kind_icons import KIND_ICONS, find_product_icon
from tests.support.checkout import GALA


def test_every_shape_is_valid_svg(qapp):
    for shape in {icon.shape for icon in KIND_ICONS.values()} - {""}:
        assert QSvgRenderer(load_svg(f"produce-{shape}").encode()).isValid(), shape


def test_kinds_that_are_only_alike_in_length_have_different_shapes():
    kinds = ("asparagus", "cucumber", "leek", "green-bean", "celery", "parsnip", "spring-onion")
    assert len({KIND_ICONS[kind].shape for kind in kinds}) == len(kinds)


@pytest.mark.parametrize(
    ("kind", "names"),
    [
        ("bell-pepper", ["Red peppers", "Green peppers", "Paprika, gelb"]),
        ("grape", ["Red grapes", "Uva blanca"]),
        ("onion", ["Brown onions", "Rote Zwiebeln", "Oignons blancs"]),
    ],
)
def test_colour_in_name_selects_icon(kind, names):
    icons = {find_product_icon(replace(GALA, name=name, kind=kind)) for name in names}
    assert len(icons) == len(names)
