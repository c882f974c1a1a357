"""Choosing a language, typing accents and reading faults, with real Qt events."""

from dataclasses import replace

import pytest

from kiosk.domain.language import Language, list_offered_languages
from tests.support.checkout import BANANA
from tests.support.harness import STAFF_PIN
from tests.support.screens import assert_valid_layout

UNTRANSLATED_BANANA = replace(BANANA, names={})


@pytest.mark.parametrize(
    ("default", "configured", "name_languages", "expected"),
    [
        ("en", None, [], ["en"]),
        ("en", None, ["zh"], ["en", "zh"]),
        ("zh", None, [], ["zh", "en"]),
        ("en", [], ["zh"], ["en"]),
        ("de", ["fr", "de", "en"], ["zh"], ["de", "fr", "en"]),
    ],
)
def test_offered_languages(default, configured, name_languages, expected):
    assert list_offered_languages(Language(default), configured, name_languages) == expected


def test_english_shop_has_no_language_button(start_kiosk):
    harness = start_kiosk(products=[UNTRANSLATED_BANANA])
    assert not {"中文", "English"} & set(harness.get_texts())


def test_customer_selects_language_from_dialog(start_kiosk):
    banana = replace(BANANA, names={"fr": "Bananes"})
    harness = start_kiosk(products=[banana], screen={"languages": ["de", "fr"]})
    harness.tap_buttons("English")
    harness.wait_for_texts("Deutsch", "Français")
    assert "中文" not in harness.get_texts()
    harness.tap_buttons("Français")
    harness.wait_for_texts("Posez vos fruits ou légumes sur la balance")
    harness.weigh_item("Bananas", 500)
    harness.wait_for_texts("Bananes")
    assert any("0,500" in text or "2,05" in text for text in harness.get_texts())


def test_staff_read_fault_and_type_accents_in_german(start_kiosk):
    label = {"printer": "zpl", "address": "/nowhere/lp0"}
    harness = start_kiosk(products=[UNTRANSLATED_BANANA], screen={"language": "de"}, label=label)
    harness.weigh_item("Bananas", 500)
    harness.tap_buttons("In den Warenkorb")
    harness.wait_until(lambda: harness.state.has_print_failure, "the print failure")
    harness.set_staff_pin()
    harness.tap_buttons("lock", *STAFF_PIN, "Entsperren", "Drucker")
    harness.wait_for_texts(
        "Drucken auf /nowhere/lp0 nicht möglich: Datei oder Verzeichnis nicht gefunden; prüfen Sie "
        "Strom, Kabel und `label.address` und drucken Sie das Etikett erneut"
    )
    harness.tap_buttons("OK", "Neuer Artikel", *"suúüsße-aä")
    harness.wait_for_texts("Süße-ä")
    assert_valid_layout(harness.canvas, "accents")
