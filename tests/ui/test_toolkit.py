from importlib.resources import files

from PySide6.QtCore import QByteArray
from PySide6.QtSvg import QSvgRenderer

from kiosk.ui.toolkit import icons
from kiosk.ui.toolkit.geometry import Rect
from kiosk.ui.toolkit.text_layout import fit_text
from kiosk.ui.toolkit.widgets import Paginator

SLOTS = Rect(0, 0, 100, 100).split_grid(2)


def list_page_items(paginator, items):
    return [item for item, _ in paginator.get_page(items, SLOTS).entries]


def test_fit_text_elides_overlong_text(qapp):
    layout = fit_text("Very long name " * 40, 160, 40, 19, True)
    assert layout.is_elided
    assert len(layout.lines) == 3
    assert layout.qt_layout.text().endswith("…")


def test_icon_files_are_valid_svg(qapp):
    paths = [path for path in files(icons).iterdir() if path.name.endswith(".svg")]
    assert paths
    fixed_color_names = {"welcome.svg", "produce-leek.svg", "produce-spring-onion.svg"}
    for path in paths:
        svg = icons.load_svg(path.name.removesuffix(".svg"), "#123456")
        assert QSvgRenderer(QByteArray(svg.encode())).isValid(), path.name
        assert ("#123456" in svg) == (path.name not in fixed_color_names), path.name


def test_paginator_wraps_around():
    paginator = Paginator()
    page = paginator.get_page("abcde", SLOTS)
    page.previous_action()
    assert list_page_items(paginator, "abcde") == ["e"]
    page.next_action()
    assert list_page_items(paginator, "abcde") == ["a", "b"]


def test_paginator_clamps_index_without_mutation():
    paginator = Paginator()
    paginator.get_page("abcde", SLOTS).previous_action()
    assert list_page_items(paginator, "abc") == ["c"]
    assert list_page_items(paginator, "abcde") == ["e"]

    paginator.get_page("abc", SLOTS).previous_action()
    assert list_page_items(paginator, "abc") == ["a", "b"]
